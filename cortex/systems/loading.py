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
from cortex.parts.devices import pick_device
from cortex.parts.hub import HUB_ID, hub_errors
from cortex.parts.weights import WEIGHTS
from cortex.rte.vlm import default_vlm
from cortex.systems.assembly import RunOptions, load_vlm
from cortex.systems.checkpoint import load_authors_file, load_folder
from cortex.systems.vlm_baseline import VlmBaseline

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


def kind_of(spec: str) -> str:
    """What a spec names, without loading it: "bundled", "vlm", "folder", "file" or "hub"."""
    spec = spec.removesuffix(AUTHORS_PROTOCOL)
    path = Path(spec).expanduser()
    if spec.lower() in bundled_systems():
        return "bundled"
    if spec.partition(":")[0] == "vlm":
        return "vlm"
    if path.exists():
        return "folder" if path.is_dir() else "file"
    if re.fullmatch(HUB_ID, spec) and path.suffix not in (".pt", ".pth") and not path.parent.exists():
        return "hub"
    raise CortexError(
        f"{spec}: no such system. Use one of {', '.join(bundled_systems())}, vlm, a checkpoint's folder or file, "
        "or a Hugging Face Hub id."
    )


@cache
def _load(spec: str, options: RunOptions, _modified: int) -> System:
    kind, path = kind_of(spec), Path(spec).expanduser()
    if kind == "vlm":
        device = pick_device(options.device)
        return VlmBaseline(load_vlm(spec.partition(":")[2] or default_vlm(device), device))
    if kind == "file":
        return load_authors_file(path, Path(options.vocab) if options.vocab else None, options)
    if kind == "hub":
        from huggingface_hub import snapshot_download

        with hub_errors(spec, "found as a folder or on the Hugging Face Hub"):
            path = Path(snapshot_download(spec, allow_patterns=["*config.json", "*model.safetensors"]))
    return load_folder(bundled("checkpoints") / spec.lower() if kind == "bundled" else path, options)
