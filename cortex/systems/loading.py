"""From what a user types after --system to a loaded system, which stays loaded until its files change."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cortex.data.text import read_json
from cortex.encoders.hub import HUB_ID, hub_errors, model_state
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.extensions import EXTENSIONS, extension
from cortex.files import bundled
from cortex.storage.digests import until_changed
from cortex.storage.memory import forget, if_loaded, keep_loaded
from cortex.systems.adapters import function
from cortex.systems.names import AUTHORS_PROTOCOL, bundled_systems
from cortex.systems.options import RunOptions

EXTRAS = EXTENSIONS["system"]


def load_system(
    spec: str | Path, options: RunOptions | None = None, allow_code: bool = False, again: bool = False
) -> System:
    """A bundled name, a folder of ours, an authors' checkpoint, a Hub id, an extra's name, "vlm" or "vlm:MODEL".

    Also `FILE.py:NAME` or `MODULE:NAME`, with `allow_code`, which is for the person who started the program.
    `again` loads it even if its files are unchanged, as after a download that failed.
    """
    spec, options = _with_protocol_as_option(str(spec), options or RunOptions())
    kind = kind_of(spec, allow_code)
    if again:
        forget((spec, options))
    return keep_loaded((spec, options), files_state(spec, kind, options), lambda: _load(spec, kind, options))


def loaded_system(spec: str, options: RunOptions, kind: str) -> System | None:
    """What `load_system` would give at once, or None where it would have to load. It never waits."""
    spec, options = _with_protocol_as_option(spec, options)
    system: System | None = if_loaded((spec, options), files_state(spec, kind, options))
    return system


def load_systems(specs: Sequence[str | Path], options: RunOptions, allow_code: bool = False) -> dict[str, System]:
    specs = list(dict.fromkeys(map(str, specs)))
    named = zip(system_names(specs), specs, strict=True)
    return {name: load_system(spec, options, allow_code) for name, spec in named}


def system_names(specs: Sequence[str | Path]) -> list[str]:
    """Short names, or the specs in full where two would be alike."""
    short = [_short_name(str(spec)) for spec in specs]
    return [str(spec) if short.count(name) > 1 else name for spec, name in zip(specs, short, strict=True)]


def kind_of(spec: str, allow_code: bool = False) -> str:
    """What a spec names, without loading it: "bundled", "vlm", "folder", "file", "function", "hub" or an extra."""
    spec = spec.removesuffix(AUTHORS_PROTOCOL)
    path = os.path.expanduser(spec)
    if spec.lower() in bundled_systems():
        return "bundled"
    if spec.lower() in EXTRAS and not os.path.isfile(os.path.join(path, "config.json")):
        return spec.lower()
    if spec.partition(":")[0] == "vlm":
        return "vlm"
    if spec.endswith(".py"):
        raise CortexError(f"{spec}: name the function too, as in {spec}:caption.")
    if os.path.exists(path):
        return "folder" if os.path.isdir(path) else "file"
    if function.SPEC.fullmatch(spec):
        if not allow_code:
            raise CortexError(f"{spec}: code is run only when it is named at the start: cortex app --system {spec}")
        return "function"
    if re.fullmatch(HUB_ID, spec) and not spec.endswith((".pt", ".pth")) and not Path(path).parent.exists():
        return "hub"
    raise CortexError(
        f"{spec}: no such system. Use one of {', '.join([*bundled_systems(), *EXTRAS])}, vlm, a checkpoint's folder "
        "or file, a Hugging Face Hub id, or FILE.py:NAME."
    )


def files_state(spec: str, kind: str, options: RunOptions | None = None) -> object:
    """Changes when the files behind a system do: its own, its parts', and those that `options` name."""
    if kind == "function":
        source = function.source_of(spec)
        return source and source.read_bytes()
    options = options or RunOptions()
    path = Path(os.path.expanduser(spec.removesuffix(AUTHORS_PROTOCOL)))
    models: list[str | Path | None] = [options.rte, options.vocab]
    if kind == "vlm":
        models.append(spec.partition(":")[2])
    elif kind == "file":
        models.append(path)
    elif kind == "folder":
        models += [path, *_parts_named_in(path)]
    return [model_state(model) for model in models if model]


@until_changed
def _record_in(file: Path) -> dict[str, Any]:
    """Empty where the file is absent or damaged: loading will say what is wrong."""
    try:
        record = read_json(file)
    except CortexError:
        return {}
    return record if isinstance(record, dict) else {}


def _parts_named_in(folder: Path) -> list[str | Path]:
    parts = [part for part in _record_in(folder / "config.json").values() if isinstance(part, dict)]
    small = [folder / str(part["path"]) for part in parts if "path" in part]
    return [*small, *(str(part["model"]) for part in parts if "model" in part)]


def _with_protocol_as_option(spec: str, options: RunOptions) -> tuple[str, RunOptions]:
    if spec.endswith(AUTHORS_PROTOCOL):
        return spec.removesuffix(AUTHORS_PROTOCOL), replace(options, authors_protocol=True)
    return spec, options


def _short_name(spec: str) -> str:
    plain = spec.removesuffix(AUTHORS_PROTOCOL)
    path = Path(plain)
    if plain.startswith("vlm:"):
        return "vlm" if "://" in plain else f"vlm:{path.name}"
    code = function.SPEC.fullmatch(plain)
    if code and not os.path.exists(plain):
        return code["name"]
    name = path.stem if os.path.isfile(plain) else path.absolute().name
    if plain.lower() not in bundled_systems():
        about = _record_in(Path(os.path.expanduser(plain), "config.json")).get("about")
        name = str(about.get("name") or name) if isinstance(about, dict) else name
    return name + spec.removeprefix(plain)


def _load(spec: str, kind: str, options: RunOptions) -> System:
    """torch is imported only by the kinds that need it."""
    path = Path(os.path.expanduser(spec))
    if kind == "function":
        return function.load_function(spec)
    if kind in EXTRAS:
        extra: System = extension("system", kind).load(options.device)
        return extra
    if kind == "vlm":
        from cortex.rte.vlm import load_vlm
        from cortex.systems.adapters.vlm_baseline import VlmBaseline

        return VlmBaseline(load_vlm(spec.partition(":")[2], options.device), options.detail)
    from cortex.encoders.weights import CONFIG, SENTENCE_MATCH, WEIGHTS
    from cortex.systems.checkpoints.folder import load_authors_file, load_folder

    if kind == "file":
        return load_authors_file(path, Path(options.vocab) if options.vocab else None, options)
    if kind == "hub":
        from huggingface_hub import snapshot_download

        with hub_errors(spec, "found as a folder or on the Hugging Face Hub"):
            path = Path(snapshot_download(spec, allow_patterns=[f"*{CONFIG}", f"*{WEIGHTS}", SENTENCE_MATCH]))
    if kind == "bundled":
        path = bundled("checkpoints") / spec.lower()
    system = load_folder(path, options)
    splits = _record_in(path.resolve().parent / "splits.json")  # as `cortex fit` writes it
    system.training_ids = frozenset(map(str, splits.get("train", ())))
    system.sentence_match = _record_in(path / SENTENCE_MATCH)
    return system
