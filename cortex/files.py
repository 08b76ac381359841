"""Where things live on disk, and writing files so that a crash never leaves half of one."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import PlatformDirs
from platformdirs.unix import Unix

from cortex.errors import CortexError

DEFAULT_SYSTEMS = ("cortex", "dirl")


@cache
def bundled(name: str) -> Path:
    """`checkpoints`, `examples` or a file of the Space: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    packaged = package / "bundled" / name
    return packaged if packaged.exists() else package.parent / name


def bundled_systems() -> list[str]:
    """CORTEX and DIRL first. A system is a folder of `checkpoints` with a model card."""
    names = (card.parent.name for card in bundled("checkpoints").glob("*/README.md"))
    return sorted(
        names, key=lambda name: (name not in DEFAULT_SYSTEMS, "objects" in name, name.split("-")[-1], -len(name))
    )


def cache_dir() -> Path:
    """What can be computed again."""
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
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise CortexError(f"{path}: cannot be written ({error.strerror or error}).") from error
    finally:
        if scratch.parent.is_dir():
            scratch.unlink(missing_ok=True)


def check_writable(path: str | Path) -> None:
    """Fail before a long computation, not after it."""
    path = Path(path)
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if path.is_dir():
        raise CortexError(f"{path}: is a folder. Name a file to write.")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise CortexError(f"{path}: cannot be written, because {folder} is not a writable folder.")


def write_text(path: str | Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_bytes(path: str | Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: str | Path, value: Any, indent: int | None = None) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def check_version(path: str | Path, found: object, supported: int) -> None:
    if str(found) != str(supported):
        advice = "Upgrade CORTEX." if isinstance(found, int) and found > supported else "Is it damaged?"
        raise CortexError(f"{path}: has format version {found}, and this release reads version {supported}. {advice}")
