"""Assembles a Space or a system in a scratch folder, and uploads it to the Hugging Face Hub."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cortex.data.app_config import AppConfig
from cortex.encoders.hub import HUB_ID, hub_errors
from cortex.errors import CortexError
from cortex.files import bundled, bundled_systems, write_json, write_text

SPACE_FILES = ("app.py", "cortex.yaml", "requirements.txt", "packages.txt", "README.md", "LICENSE")
LEFT_OUT = shutil.ignore_patterns("__pycache__", ".*", "logs", "training-state.safetensors")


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
            folder = Path(scratch)
            assemble(folder)
            files = sorted(path for path in folder.rglob("*") if path.is_file())
            amount = f"{len(files)} files ({sum(file.stat().st_size for file in files) / 1e6:.1f} MB)"
            if self.dry_run:
                names = (file.relative_to(folder).as_posix() for file in files)
                return "\n".join([*names, f"Dry run: would upload {amount} to the {self.kind} {self.repository}."])
            return f"Uploaded {amount} to {self._upload(folder)}"

    def _upload(self, folder: Path) -> str:
        from huggingface_hub import HfApi
        from huggingface_hub.errors import HfHubHTTPError

        api = HfApi()
        space: dict[str, Any] = {"space_sdk": "gradio", "space_hardware": self.hardware} if self.kind == "space" else {}
        with hub_errors(self.repository, "uploaded (are you logged in? run: hf auth login)"):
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
            # A Space is replaced whole, so that a removed dataset does not stay public. A model's repository may hold
            # its owner's other files, so there only the parts of an earlier push go.
            outdated = ["*"] if self.kind == "space" else [f"{part}/*" for part in ("backbone", "rte", "text")]
            api.upload_folder(
                repo_id=self.repository, repo_type=self.kind, folder_path=folder, delete_patterns=outdated
            )
        return str(url)


def assemble_space(folder: Path, config: Path | None = None) -> None:
    """The app, and whatever its config names by a relative path."""
    package = Path(__file__).parent
    for name in ("cortex", "webapp"):
        shutil.copytree(package.parent / name, folder / name, ignore=LEFT_OUT)
    shutil.rmtree(folder / "cortex/bundled", ignore_errors=True)  # a wheel's copy of what a Space keeps at its top
    for name in ("checkpoints", "examples"):
        shutil.copytree(bundled(name), folder / name, ignore=LEFT_OUT)
    for name in SPACE_FILES:
        shutil.copyfile(bundled(name), folder / name)
    config = config or (Path("cortex.yaml") if Path("cortex.yaml").is_file() else bundled("cortex.yaml"))
    contents = AppConfig.read(config, resolve=False)
    shutil.copyfile(config, folder / "cortex.yaml")
    for name in (*contents.datasets, *contents.predictions, *contents.systems, *contents.gpu_systems):
        source = config.parent / name
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise CortexError(f"{config}: {name} is outside its folder, and would not exist on the Space.")
        if (folder / name).exists() or not source.exists():
            continue
        if (source / "model.safetensors").is_file():
            assemble_system(str(source), folder / name)
        elif source.is_dir():
            shutil.copytree(source, folder / name, ignore=LEFT_OUT)
        else:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)


def assemble_system(name: str, folder: Path) -> None:
    """The system with its own copies of the small parts, so that it loads from this folder alone."""
    from cortex.encoders.weights import CONFIG, read_config
    from cortex.systems.checkpoints.folder import copy_part, gather_parts

    source = bundled("checkpoints") / name if name in bundled_systems() else Path(name)
    config = read_config(source, "system")
    copy_part(source, folder)
    write_json(folder / CONFIG, gather_parts(config, source, folder, share=False), indent=1)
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
    ]
    if about.get("trained_with_leak"):
        lines.append("- Trained under the authors' protocol, which gives away the no-change label.")
    return "---\ntags: [change-captioning]\n---\n\n" + "\n".join(lines) + "\n"
