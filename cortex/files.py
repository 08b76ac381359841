"""Where things live on disk, and writing files so that a crash never leaves half of one."""

from __future__ import annotations

import hashlib
import json
import os
import re
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from platformdirs import PlatformDirs
from platformdirs.unix import Unix
from safetensors import SafetensorError

from cortex.errors import CortexError

EXAMPLES = "examples"  # names the bundled dataset, wherever a path is asked for
READ_SIZE = 2**22
_SCRATCH = re.compile(r"\.(.+)\.[0-9a-f]{8}\.part")
_STARTED = time.time()


@cache
def bundled(name: str) -> Path:
    """`checkpoints`, `examples` or a file of the Space: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    packaged = package / "bundled" / name
    return packaged if packaged.exists() else package.parent / name


def cache_dir() -> Path:
    """What can be computed again."""
    if folder := os.environ.get("CORTEX_CACHE"):
        return Path(folder).expanduser() / "cortex"
    return _user_dir("cache")


def data_dir() -> Path:
    """What cannot: notes, and what was added to the app."""
    return _user_dir("data")


def _user_dir(part: str) -> Path:
    if home := os.environ.get("CORTEX_HOME"):
        return Path(home) / part
    # Release 0.1 used the Unix folders on every platform, and what it stored stays there.
    old, new = (Path(getattr(dirs("cortex", False), f"user_{part}_dir")) for dirs in (Unix, PlatformDirs))
    return old if old.is_dir() else new


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yields a scratch path beside `path`, which takes its place when the block ends well."""
    path = Path(path)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_leftovers(path)
        yield scratch
        scratch.replace(path)
    except (OSError, SafetensorError) as error:
        raise CortexError(f"{path}: cannot be written ({getattr(error, 'strerror', None) or error}).") from error
    finally:
        if scratch.parent.is_dir():
            scratch.unlink(missing_ok=True)


def _remove_leftovers(path: Path) -> None:
    """Scratch files for `path` that a killed run left. One that changed since we started may be a living run's."""
    for leftover in _leftovers_in(path.absolute().parent).pop(path.name, ()):
        with suppress(OSError):
            if leftover.stat().st_mtime < _STARTED:
                leftover.unlink()


@lru_cache(maxsize=1024)  # a folder of many thousand files is listed once
def _leftovers_in(folder: Path) -> dict[str, list[Path]]:
    """By the name of the file that each was to become."""
    leftovers: dict[str, list[Path]] = {}
    for file in folder.glob(".*.part"):
        if scratch := _SCRATCH.fullmatch(file.name):
            leftovers.setdefault(scratch[1], []).append(file)
    return leftovers


def _check_writable(path: Path) -> None:
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise CortexError(f"{path}: is a folder. Name a file to write.")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise CortexError(f"{path}: cannot be written, because {folder} is not a writable folder.")


class Output:
    """A file that the user named for a command to write. Make it before the work, since it refuses at once.

    It replaces only what the same command wrote and nobody changed since. That is known by content, so it may move.
    """

    def __init__(self, path: str | Path, command: str, inputs: Iterable[str | Path | None] = ()) -> None:
        self.path, self.command = Path(path), command
        _check_writable(self.path)
        _check_no_input(self.path, inputs)
        self._check_replaceable()

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """As `atomic`."""
        with atomic(self.path) as scratch:
            yield scratch
            self._check_replaceable()
            with suppress(OSError):  # without its receipt, the file is only safer
                receipt = self._receipt(scratch)
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()

    def write(self, content: str | bytes) -> None:
        with self.writing() as scratch:
            scratch.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)

    def _check_replaceable(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_file() or (self.path.stat().st_size and not self._receipt(self.path).exists()):
            raise CortexError(
                f"{self.path}: already exists, and is not as `cortex {self.command}` wrote it. "
                "Name another file, or delete this one."
            )

    def _receipt(self, file: Path) -> Path:
        return data_dir() / "written" / self.command / content_digest(file)


def check_output_folder(
    folder: Path, names: Iterable[str], inputs: Iterable[str | Path | None] = (), *, is_own: bool = False
) -> None:
    """For a command that writes the files and folders `names`. `is_own` where it found its own earlier record there."""
    inputs = list(inputs)
    _check_writable(folder / ".cortex")
    for path in filter(Path.exists, (folder / name for name in names)):
        _check_no_input(path, inputs)
        if not is_own and not (path.is_dir() and not any(path.iterdir())):
            raise CortexError(f"{path}: already exists, and this command did not make it. Name another folder.")


def _check_no_input(path: Path, inputs: Iterable[str | Path | None]) -> None:
    for source in (Path(source).resolve() for source in inputs if source and os.path.exists(source)):
        if path.exists() and any(map(path.samefile, (source, *source.parents))):
            raise CortexError(f"{path}: would be written over, and this command reads {source}. Name another output.")


def content_digest(path: str | Path) -> str:
    digest = hashlib.blake2b(digest_size=16)
    with open(path, "rb") as file:
        while chunk := file.read(READ_SIZE):
            digest.update(chunk)
    return digest.hexdigest()


def write_text(path: str | Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_bytes(path: str | Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: str | Path, value: Any, indent: int | None = None) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def check_version(path: str | Path, found: object, supported: int) -> None:
    if str(found) != str(supported):
        advice = "Upgrade CORTEX." if isinstance(found, int) and found > supported else "Is it damaged?"
        raise CortexError(f"{path}: has format version {found}, and this release reads version {supported}. {advice}")
