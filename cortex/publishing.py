"""Assembles a Space or a system in a scratch folder, and uploads it to the Hugging Face Hub."""

from __future__ import annotations

import glob
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cortex.data.app_config import AppConfig
from cortex.data.dataset import Dataset
from cortex.data.layouts.folders import open_dataset
from cortex.data.readers.rows import pair_files
from cortex.data.text import files_read, read_json
from cortex.encoders.hub import HUB_ID, hub_errors
from cortex.errors import CortexError
from cortex.extensions import EXTENSIONS
from cortex.files import EXAMPLES, bundled, check_version, write_json, write_text
from cortex.plurals import counted, some
from cortex.storage.disk_cache import images_folder
from cortex.systems.names import AUTHORS_PROTOCOL, bundled_systems

SPACE_FILES = ("app.py", "requirements.txt", "packages.txt", "README.md", "LICENSE")
PACKAGE_FILES = ("**/*.py", "**/*.html", "**/*.css", "**/*.js", "**/photos/*.jpg", "extras/*/things.*")
CHECKPOINT_FILES = ("config.json", "model.safetensors", "README.md")
VOCABULARY = "transformer_vocab.json"  # beside a checkpoint of the authors' code
MANIFEST, MANIFEST_VERSION = ".cortex-upload.json", 1  # lists an upload's files, which the next one may delete
REMARKS = {  # by key of a checkpoint's "about"
    "grounded": "Our addition, and not the paper's: its maps were supervised by scene graphs.",
    "sentence_grounding": "Our addition, and not the paper's: ITDA's maps were learnt from the sentences.",
    "trained_with_leak": "Trained under the authors' protocol, which gives away the no-change label.",
}


@dataclass(frozen=True)
class Upload:
    repository: str
    kind: str  # "model" or "space"
    private: bool = False
    dry_run: bool = False
    hardware: str | None = None

    def send(self, assemble: Callable[[Path], None]) -> str:
        if not re.fullmatch(HUB_ID, self.repository):
            raise CortexError(f"{self.repository}: expected USER/NAME.")
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve()
            assemble(folder)
            names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
            amount = f"{len(names)} files ({sum((folder / name).stat().st_size for name in names) / 1e6:.1f} MB)"
            if self.dry_run:
                return self._plan(names, amount)
            write_json(folder / MANIFEST, {"version": MANIFEST_VERSION, "files": names}, indent=1)
            with hub_errors(self.repository, "uploaded (are you logged in? run: hf auth login)"):
                return self._upload(folder, names, amount)

    def _plan(self, names: list[str], amount: str) -> str:
        lines = [f"upload  {name}" for name in names]
        summary = f"Dry run: would upload {amount} to the {self.kind} {self.repository}"
        try:
            with hub_errors(self.repository, "read"):
                outdated, others = self._left_over(names)
        except CortexError as error:
            return "\n".join([*lines, f"{summary}. What it would delete is not known. {error}"])
        lines += [f"delete  {name}" for name in outdated]
        return "\n".join([*lines, f"{summary}, and delete {len(outdated)}.{_staying(others)}"])

    def _upload(self, folder: Path, names: list[str], amount: str) -> str:
        from huggingface_hub import HfApi
        from huggingface_hub.errors import HfHubHTTPError

        api = HfApi()
        space: dict[str, Any] = {"space_sdk": "gradio", "space_hardware": self.hardware} if self.kind == "space" else {}
        try:
            # None leaves an organisation's own default in force.
            private = self.private or None
            url = api.create_repo(self.repository, repo_type=self.kind, private=private, exist_ok=True, **space)
        except HfHubHTTPError as error:
            if error.response.status_code == 402 and self.kind == "space":
                raise CortexError(
                    f"{self.repository}: this hardware needs a paid plan. Free accounts get Gradio Spaces on "
                    "ZeroGPU only: add --hardware zero-a10g."
                ) from error
            raise
        if self.private and not api.repo_info(self.repository, repo_type=self.kind).private:
            raise CortexError(
                f"{self.repository}: exists and is public, so nothing was uploaded. Make it private first."
            )
        outdated, others = self._left_over(names)
        patterns = list(map(glob.escape, outdated)) or None
        api.upload_folder(repo_id=self.repository, repo_type=self.kind, folder_path=folder, delete_patterns=patterns)
        return f"Uploaded {amount} to {url} and deleted {len(outdated)}.{_staying(others)}"

    def _left_over(self, names: list[str]) -> tuple[list[str], list[str]]:
        """The repository's files that are not among `names`: those of the last upload, and all others."""
        from huggingface_hub import HfApi

        api = HfApi()
        if not api.repo_exists(self.repository, repo_type=self.kind):
            return [], []
        present, ours = set(api.list_repo_files(self.repository, repo_type=self.kind)), set()
        if MANIFEST in present:
            manifest = read_json(api.hf_hub_download(self.repository, MANIFEST, repo_type=self.kind))
            check_version(f"{self.repository}/{MANIFEST}", manifest["version"], MANIFEST_VERSION)
            ours = set(manifest["files"])
        left_over = present - {*names, MANIFEST, ".gitattributes"}
        return sorted(left_over & ours), sorted(left_over - ours)


def _staying(others: list[str]) -> str:
    return f" {counted(len(others), 'other file stays', 'other files stay')} there: {some(others)}." if others else ""


def assemble_space(folder: Path, config: Path | None = None) -> None:
    """The app, and the files that it reads of what its config names."""
    config = config or (Path("cortex.yaml") if Path("cortex.yaml").is_file() else bundled("cortex.yaml"))
    contents, home = AppConfig.read(config, resolve=False), config.parent.resolve()
    systems = [spec.removesuffix(AUTHORS_PROTOCOL) for spec in (*contents.systems, *contents.gpu_systems)]
    for name in (*contents.datasets, *contents.predictions, *systems):
        if Path(name).expanduser().is_absolute() or ".." in Path(name).parts:
            raise CortexError(f"{config}: {name} is outside its folder, and would not exist on the Space.")
    _add_app(folder)
    _copy(config, folder / "cortex.yaml")
    for name in set(contents.datasets) - {EXAMPLES}:
        _add_dataset(name, home, folder)
    for name in contents.predictions:
        source = home / (name if (home / name).exists() else name.rpartition("#")[0] or name)
        for file in pair_files(source) if source.is_dir() else [source]:
            _copy(file, folder / file.relative_to(home))
    for name in set(systems):
        if (home / name / "config.json").is_file():
            assemble_system(str(home / name), folder / name)
        elif (home / name).is_file():
            for file in filter(Path.is_file, (home / name, (home / name).with_name(VOCABULARY))):
                _copy(file, folder / file.relative_to(home))


def _add_app(folder: Path) -> None:
    root = Path(__file__).parents[1]
    for file in (file for name in ("cortex", "webapp") for kind in PACKAGE_FILES for file in (root / name).glob(kind)):
        if not file.is_relative_to(root / "cortex/bundled"):  # a wheel's copy of what a Space keeps at its top
            _copy(file, folder / file.relative_to(root))
    for name in SPACE_FILES:
        _copy(bundled(name), folder / name)
    checkpoints = bundled("checkpoints")
    for config in checkpoints.glob("*/config.json"):
        if config.parent.name in bundled_systems() or read_json(config)["format"] in EXTENSIONS["part"]:
            for file in (file for name in CHECKPOINT_FILES for file in config.parent.rglob(name)):
                _copy(file, folder / file.relative_to(checkpoints.parent))
    _add_dataset(EXAMPLES, bundled(EXAMPLES).parent, folder)


def _add_dataset(name: str, home: Path, folder: Path) -> None:
    """`name` is relative to `home`, and may be two folders with a comma between."""
    parts = [name] if (home / name).exists() else [part.strip() for part in name.split(",", 1)]
    with files_read() as files:
        dataset = open_dataset(",".join(str(home / part) for part in parts))
        if dataset.annotations:  # they are read on first use
            dataset.annotations.facets(dataset.pairs[0], dataset.scene(dataset.pairs[0]))
    linked = (home / name).resolve()  # the dataset's folder may be a link to another disk
    for file in {Path(os.path.abspath(file)) for file in files} | _images(dataset):
        if file.is_relative_to(linked):
            _copy(file, folder / name / file.relative_to(linked))
        elif file.is_relative_to(home):
            _copy(file, folder / file.relative_to(home))
    copied = _images(open_dataset(",".join(str(folder / part) for part in parts)))
    if len(copied) < len(_images(dataset)) or not all(image.is_relative_to(folder) for image in copied):
        raise CortexError(
            f"{home / name}: its images would not be found on the Space. Keep them under {home}, and name them by "
            "relative paths."
        )


def _images(dataset: Dataset) -> set[Path]:
    """Without those that were unpacked from a Parquet file, which travel in it."""
    named = {path for pair in dataset.pairs for path in (pair.before, pair.after, pair.mask) if path}
    return {Path(os.path.abspath(path)) for path in named if not path.startswith(str(images_folder()))}


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def assemble_system(name: str, folder: Path) -> None:
    """The system with its own copies of the small parts, so that it loads from this folder alone."""
    from cortex.encoders.weights import CONFIG, SENTENCE_MATCH, read_config
    from cortex.systems.checkpoints.folder import copy_part, gather_parts

    source = bundled("checkpoints") / name if name in bundled_systems() else Path(name)
    config = read_config(source, "system")
    copy_part(source, folder)
    write_json(folder / CONFIG, gather_parts(config, source, folder, share=False), indent=1)
    if (source / SENTENCE_MATCH).is_file():
        _copy(source / SENTENCE_MATCH, folder / SENTENCE_MATCH)
    card = source / "README.md"
    write_text(folder / "README.md", card.read_text(encoding="utf-8") if card.is_file() else _card(source.name, config))


def _card(name: str, config: dict[str, Any]) -> str:
    model, about = config["model"], config["about"]
    lines = [
        f"# {name}\n\nA change captioner for the CORTEX workbench. Load it with `cortex app --system USER/NAME`.\n",
        f"- Detector: {model['detector'].upper()}, width {model['width']}",
        f"- CORTEX: {'RTE' if model['rte'] else 'no'}"
        + (f", with ITDA as in the {model['itda']}" if model["itda"] else ""),
        f"- Trained on: {about['trained_on']}",
        *(f"- Validation {key}: {value:g}" for key, value in config.get("validation", {}).items()),
        *(f"- {remark}" for key, remark in REMARKS.items() if about.get(key)),
    ]
    return "---\ntags: [change-captioning]\n---\n\n" + "\n".join(lines) + "\n"
