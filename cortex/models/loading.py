"""From what a user types after --system to a loaded system, which then stays loaded."""

from __future__ import annotations

import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from cortex.errors import CortexError
from cortex.explanation import System
from cortex.files import bundled, bundled_systems
from cortex.models.checkpoint import load_authors_file, load_folder
from cortex.models.devices import pick_device
from cortex.models.hub import hub_errors
from cortex.models.parts import RunOptions, load_vlm
from cortex.models.vlm_baseline import VlmBaseline
from cortex.models.weights import WEIGHTS
from cortex.rte.vlm import default_vlm

AUTHORS_PROTOCOL = "+authors-protocol"
_locks: dict[str, threading.Lock] = {}


def load_system(spec: str | Path, options: RunOptions | None = None) -> System:
    """A bundled name, a folder of ours, an authors' checkpoint, a Hub id, "vlm" or "vlm:MODEL"."""
    spec, options = str(spec), options or RunOptions()
    if spec.endswith(AUTHORS_PROTOCOL):
        spec, options = spec.removesuffix(AUTHORS_PROTOCOL), replace(options, authors_protocol=True)
    path = Path(spec).expanduser()
    weights = path / WEIGHTS if path.is_dir() else path
    with _locks.setdefault(spec, threading.Lock()):
        return _load(spec, options, weights.stat().st_mtime_ns if weights.is_file() else 0)


def load_systems(specs: Sequence[str | Path], options: RunOptions) -> dict[str, System]:
    specs = list(dict.fromkeys(map(str, specs)))
    return {name: load_system(spec, options) for name, spec in zip(system_names(specs), specs, strict=True)}


def system_names(specs: Sequence[str | Path]) -> list[str]:
    """Short names, or the specs in full where two would be alike."""
    short = [_short_name(str(spec)) for spec in specs]
    return [str(spec) if short.count(name) > 1 else name for spec, name in zip(specs, short, strict=True)]


def _short_name(spec: str) -> str:
    stem = spec.removesuffix(AUTHORS_PROTOCOL)
    path = Path(stem)
    if stem.startswith("vlm:"):
        return "vlm" if "://" in stem else f"vlm:{path.name}"
    return (path.stem if path.is_file() else path.absolute().name) + spec[len(stem) :]


@cache
def _load(spec: str, options: RunOptions, _modified: int) -> System:
    path = Path(spec).expanduser()
    if spec.lower() in bundled_systems():
        return load_folder(bundled("checkpoints") / spec.lower(), options)
    if spec == "vlm" or spec.startswith("vlm:"):
        device = pick_device(options.device)
        return VlmBaseline(load_vlm(spec[4:] or default_vlm(device), device))
    if path.is_dir():
        return load_folder(path, options)
    if path.is_file():
        return load_authors_file(path, Path(options.vocab) if options.vocab else None, options)
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", spec) and path.suffix not in (".pt", ".pth") and not path.parent.exists():
        from huggingface_hub import snapshot_download

        with hub_errors(spec, "found as a folder or on the Hugging Face Hub"):
            folder = snapshot_download(spec, allow_patterns=["*config.json", "*model.safetensors"])
        return load_folder(Path(folder), options)
    raise CortexError(
        f"{spec}: no such system. Use one of {', '.join(bundled_systems())}, vlm, a checkpoint's folder or file, "
        "or a Hugging Face Hub id."
    )
