"""Files that people send. Only these are ever opened for a visitor.

Each lies in a folder named by a hash of its content, which only its sender can know. Gradio receives it, and empties
its own folder when the app stops. So a file in use is copied: the owner's for good, and a visitor's until it expires.
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gradio.utils import get_upload_folder

from cortex.data.images.loading import read_image_file
from cortex.errors import CortexError
from cortex.files import atomic, cache_dir, data_dir, write_bytes

MAX_UPLOAD_MB = 100
MAX_PATH = 4096
KEEP_SECONDS = 3600  # after the last use of a visitor's file, or after the owner removed theirs
HASH = "[0-9a-f]{64}"


class Folders(NamedTuple):
    """In the order in which an upload is looked for."""

    kept: Path
    kept_by_0_3: Path
    expiring: Path
    gradios: Path


def uploaded(path: object) -> Path:
    """By the last two parts of `path`, since the file moves."""
    parent, name = os.path.split(str(path)[:MAX_PATH].replace("\0", ""))
    content_hash = os.path.basename(parent)
    if not re.fullmatch(HASH, content_hash):
        raise CortexError("Only uploaded files can be opened here.")
    for folder in _folders():
        if os.path.isfile(file := os.path.join(folder, content_hash, name)):
            return Path(file)
    raise CortexError(f"{name}: is no longer on the server, so it was closed. Upload it again.")


def keep(paths: Iterable[str], for_owner: bool) -> None:
    """Call at each use. Raises if one is gone."""
    for file in list(map(uploaded, paths)):
        with suppress(CortexError, OSError):  # on a full disk it still opens from where it is
            if _is_kept(file):
                continue
            copy = _copied(file, _folders().kept if for_owner else _folders().expiring)
            copy.parent.touch()


def release(paths: Iterable[str]) -> None:
    """The owner's files expire like a visitor's. Until then, removing them can be undone."""
    for path in paths:
        with suppress(CortexError, OSError):
            if _is_kept(file := uploaded(path)):
                _copied(file, _folders().expiring).parent.touch()
                file.unlink()
                file.parent.rmdir()


def delete_expired() -> None:
    for folder in _folders().expiring.glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > KEEP_SECONDS:
                shutil.rmtree(folder)


def without_upload_folder(message: str) -> str:
    for folder in map(str, _folders()):
        if folder in message:  # the pattern is slow on a page of images
            message = re.sub(rf"{re.escape(folder)}[/\\]{HASH}[/\\]", "", message)
    return message


def as_upload(file: Path) -> str:
    """A copy of one of the server's own files, as if the visitor had sent it."""
    content = read_image_file(file)
    copy = _folders().expiring / hashlib.sha256(content).hexdigest() / file.name
    write_bytes(copy, content)
    return str(copy)


def _copied(file: Path, folder: Path) -> Path:
    copy = folder / file.parent.name / file.name
    if copy != file:
        with atomic(copy) as scratch:
            shutil.copyfile(file, scratch)
    return copy


def _is_kept(file: Path) -> bool:
    return file.parent.parent in (_folders().kept, _folders().kept_by_0_3)


def _folders() -> Folders:
    return _folders_for(*map(os.environ.get, ("CORTEX_HOME", "CORTEX_CACHE", "GRADIO_TEMP_DIR")))


@cache  # a page names each upload many times
def _folders_for(*_settings: str | None) -> Folders:
    return Folders(
        data_dir() / "uploads", data_dir() / "predictions", cache_dir() / "uploads", Path(get_upload_folder())
    )
