"""From what a user types after --system to a loaded system, which stays loaded until its files change."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cortex.errors import CortexError
from cortex.explanation import System
from cortex.files import bundled, bundled_systems
from cortex.parts.hub import HUB_ID, hub_errors
from cortex.systems import function
from cortex.systems.options import RunOptions

AUTHORS_PROTOCOL = "+authors-protocol"
SPOTTER = "spotter"


_locks: dict[str, threading.Lock] = {}
_loaded: dict[tuple[str, RunOptions], tuple[object, System]] = {}  # each with the state of its files


def load_system(spec: str | Path, options: RunOptions | None = None, allow_code: bool = False) -> System:
    """A bundled name, a folder of ours, an authors' checkpoint, a Hub id, "spotter", "vlm" or "vlm:MODEL".

    Also `FILE.py:NAME` or `MODULE:NAME`, with `allow_code`, which is for the person who started the program.
    """
    spec, options = str(spec), options or RunOptions()
    if spec.endswith(AUTHORS_PROTOCOL):
        spec, options = spec.removesuffix(AUTHORS_PROTOCOL), replace(options, authors_protocol=True)
    kind = kind_of(spec, allow_code)
    with _locks.setdefault(spec, threading.Lock()):
        state = files_state(spec, kind)
        if (spec, options) not in _loaded or _loaded[spec, options][0] != state:
            _loaded[spec, options] = state, _load(spec, kind, options)
        return _loaded[spec, options][1]


def load_systems(specs: Sequence[str | Path], options: RunOptions, allow_code: bool = False) -> dict[str, System]:
    specs = list(dict.fromkeys(map(str, specs)))
    return {n: load_system(spec, options, allow_code) for n, spec in zip(system_names(specs), specs, strict=True)}


def system_names(specs: Sequence[str | Path]) -> list[str]:
    """Short names, or the specs in full where two would be alike."""
    short = [_short_name(str(spec)) for spec in specs]
    return [str(spec) if short.count(name) > 1 else name for spec, name in zip(specs, short, strict=True)]


def kind_of(spec: str, allow_code: bool = False) -> str:
    """What a spec names, without loading it: "bundled", "spotter", "vlm", "folder", "file", "function" or "hub"."""
    spec = spec.removesuffix(AUTHORS_PROTOCOL)
    path = os.path.expanduser(spec)
    if spec.lower() in bundled_systems():
        return "bundled"
    if spec.lower() == SPOTTER and not os.path.isfile(os.path.join(path, "config.json")):
        return SPOTTER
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
        f"{spec}: no such system. Use one of {', '.join(bundled_systems())}, spotter, vlm, a checkpoint's folder or "
        "file, a Hugging Face Hub id, or FILE.py:NAME."
    )


def files_state(spec: str, kind: str) -> object:
    """Changes when the files behind a spec do."""
    if kind == "function":
        return (source := function.source_of(spec)) and source.read_bytes()
    path = Path(os.path.expanduser(spec.removesuffix(AUTHORS_PROTOCOL)))
    files = [path] if kind == "file" else [*path.glob("config.json"), *path.glob("**/model.safetensors")]
    found = [(file.resolve(), file.stat()) for file in files if file.is_file()] if kind in ("file", "folder") else []
    return [(file, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for file, status in found]


def _short_name(spec: str) -> str:
    stem = spec.removesuffix(AUTHORS_PROTOCOL)
    path = Path(stem)
    if stem.startswith("vlm:"):
        return "vlm" if "://" in stem else f"vlm:{path.name}"
    if not os.path.exists(stem) and (found := function.SPEC.fullmatch(stem)):
        return found["name"]
    return (path.stem if os.path.isfile(stem) else path.absolute().name) + spec[len(stem) :]


def _load(spec: str, kind: str, options: RunOptions) -> System:
    """torch is imported only by the kinds that need it."""
    path = Path(os.path.expanduser(spec))
    if kind == "function":
        return function.load_function(spec)
    if kind == SPOTTER:
        from cortex.systems.spotter.system import Spotter

        return Spotter.load(options.device)
    if kind == "vlm":
        from cortex.rte.vlm import load_vlm
        from cortex.systems.vlm_baseline import VlmBaseline

        return VlmBaseline(load_vlm(spec.partition(":")[2], options.device))
    from cortex.systems.checkpoint import load_authors_file, load_folder

    if kind == "file":
        return load_authors_file(path, Path(options.vocab) if options.vocab else None, options)
    if kind == "hub":
        from huggingface_hub import snapshot_download

        with hub_errors(spec, "found as a folder or on the Hugging Face Hub"):
            path = Path(snapshot_download(spec, allow_patterns=["*config.json", "*model.safetensors"]))
    return load_folder(bundled("checkpoints") / spec.lower() if kind == "bundled" else path, options)
