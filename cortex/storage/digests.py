"""Digests for cache keys. Each one changes when the thing that it covers does: values, files, or our own code."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from importlib import metadata
from importlib.util import resolve_name
from pathlib import Path
from typing import TypeVar

from cortex.files import content_digest

SOURCE_ROOT = Path(__file__).resolve().parents[2]  # the folder that holds the package
LIBRARIES = ("numpy", "pillow", "torch", "transformers")  # another version may give other numbers
_IMPORT = re.compile(r"^[ \t]*(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)
Value = TypeVar("Value")


def fingerprint(*values: object) -> str:
    """Of bytes, or of values whose `repr` says all about them."""
    digest = hashlib.blake2b(digest_size=16)
    for value in values:
        digest.update(value if isinstance(value, bytes) else repr(value).encode())
    return digest.hexdigest()


def file_state(path: str | Path | None) -> tuple[int, ...]:
    """The one way to tell that a file changed. It does not read the file, and is empty where there is none."""
    try:
        status = os.stat(path or "")
    except (OSError, ValueError):
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def files_state(paths: Iterable[str | Path]) -> str:
    """`file_state` of many files, with their paths. For files that are too many to read, such as saved features."""
    return fingerprint([(str(path), file_state(path)) for path in sorted(paths)])


def until_changed(read: Callable[[Path], Value]) -> Callable[[str | Path], Value]:
    """A decorator: a file is read again only after it has changed."""
    remembered = lru_cache(maxsize=50_000)(lambda path, _state: read(Path(path)))
    return lambda path: remembered(str(path), file_state(path))


file_digest = until_changed(content_digest)


@cache
def code_digest(*modules: str) -> str:
    """Of these modules or packages of ours, of all of ours that they import, and of the libraries' versions."""
    sources: dict[Path, str] = {}
    waiting = [file for module in modules for file in _module_file(module)]
    waiting += [file for package in modules for file in SOURCE_ROOT.joinpath(*package.split(".")).rglob("*.py")]
    while waiting:
        file = waiting.pop()
        if file not in sources:
            sources[file] = file.read_text(encoding="utf-8", errors="replace")
            waiting += _imported_files(file, sources[file])
    return fingerprint([sources[file] for file in sorted(sources)], _library_versions())


@cache
def _module_file(module: str) -> tuple[Path, ...]:
    """Empty for another package's module, and for a name that is no module."""
    if not module.startswith("cortex."):
        return ()
    path = SOURCE_ROOT.joinpath(*module.split("."))
    return tuple(file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file())


def _imported_files(file: Path, source: str) -> list[Path]:
    package = ".".join(file.parent.relative_to(SOURCE_ROOT).parts)
    modules = []
    for origin, imported in _IMPORT.findall(source):
        names = re.findall(r"\w[\w.]*", imported)
        if origin:
            origin = resolve_name(origin, package)
            names = [origin, *(f"{origin}.{name}" for name in names)]  # a name may itself be a module
        modules += names
    return [found for module in modules for found in _module_file(module)]


@cache
def _library_versions() -> list[str]:
    # Without the build's label, as in 2.8.0+cpu, so that a cache serves machines with and without a GPU.
    return [found.version.partition("+")[0] for name in LIBRARIES for found in metadata.distributions(name=name)]
