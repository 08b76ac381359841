"""Files that people send. Only these are ever opened for a visitor.

Each lies in a folder named by a hash of its content, which only its sender can know. Gradio receives it, and empties
its own folder when the app stops. So a file in use is copied: the owner's for good, and a visitor's until it expires.
"""

from __future__ import annotations

import hashlib
import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from gradio.utils import get_upload_folder

from cortex.data.images.loading import read_image_file
from cortex.errors import CortexError
from cortex.files import atomic, cache_dir, data_dir, write_bytes

MAX_UPLOAD_MB = 100
MAX_PATH = 4096
KEEP_SECONDS = 3600  # after the last use of a visitor's file, or after the owner removed theirs
HASH = "[0-9a-f]{64}"


def uploaded(path: object) -> Path:
    """By the last two parts of `path`, since the file moves."""
    given = Path(str(path)[:MAX_PATH].replace("\0", ""))
    if not re.fullmatch(HASH, given.parent.name):
        raise CortexError("Only uploaded files can be opened here.")
    for folder in _folders():
        if (file := folder / given.parent.name / given.name).is_file():
            return file
    raise CortexError(f"{given.name}: is no longer on the server, so it was closed. Upload it again.")


def keep(paths: Iterable[str], for_owner: bool) -> None:
    """Call at each use. Raises if one is gone."""
    for file in list(map(uploaded, paths)):
        with suppress(CortexError, OSError):  # on a full disk it still opens from where it is
            if _is_kept(file):
                continue
            copy = _copied(file, _kept_folders()[0] if for_owner else _expiring_folder())
            copy.parent.touch()


def release(paths: Iterable[str]) -> None:
    """The owner's files expire like a visitor's. Until then, removing them can be undone."""
    for path in paths:
        with suppress(CortexError, OSError):
            if _is_kept(file := uploaded(path)):
                _copied(file, _expiring_folder()).parent.touch()
                file.unlink()
                file.parent.rmdir()


def delete_expired() -> None:
    for folder in _expiring_folder().glob("*"):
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
    copy = _expiring_folder() / hashlib.sha256(content).hexdigest() / file.name
    write_bytes(copy, content)
    return str(copy)


def _copied(file: Path, folder: Path) -> Path:
    copy = folder / file.parent.name / file.name
    if copy != file:
        with atomic(copy) as scratch:
            shutil.copyfile(file, scratch)
    return copy


def _is_kept(file: Path) -> bool:
    return file.parent.parent in _kept_folders()


def _folders() -> list[Path]:
    return [*_kept_folders(), _expiring_folder(), Path(get_upload_folder())]


def _kept_folders() -> list[Path]:
    return [data_dir() / "uploads", data_dir() / "predictions"]  # release 0.3 wrote into the second


def _expiring_folder() -> Path:
    return cache_dir() / "uploads"
