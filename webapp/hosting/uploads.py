"""Files that visitors send. Only what Gradio stored as an upload is ever opened for them."""

from __future__ import annotations

import hashlib
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cachetools import LRUCache
from gradio.utils import get_upload_folder

from cortex.data.images.loading import read_image_file
from cortex.errors import CortexError
from cortex.files import atomic

MAX_UPLOAD_MB = 100
MAX_PATH = 4096
KEEP_SECONDS = 3600  # on a shared server
MAX_TRACKED = 10_000  # uploads whose senders are known


class Senders:
    """Who uses each upload. Equal files share one path, so a file is deleted when its last sender lets it go."""

    def __init__(self) -> None:
        self._senders: LRUCache[str, set[str]] = LRUCache(MAX_TRACKED)
        self._lock = threading.Lock()

    def hold(self, paths: Iterable[str], sender: str) -> None:
        with self._lock:
            for path in paths:
                self._senders.setdefault(path, set()).add(sender)

    def release(self, paths: Iterable[str], sender: str) -> None:
        with self._lock:
            for path in paths:
                senders = self._senders.get(path, set())
                senders.discard(sender)
                if not senders:
                    with suppress(CortexError, OSError):
                        file = uploaded(path)
                        file.unlink()
                        file.parent.rmdir()


def uploaded(path: object) -> Path:
    """Each upload is in a folder named by a hash of its content, which only its sender can know."""
    file = _resolved(str(path)[:MAX_PATH].replace("\0", ""))
    if file.parent.parent != _resolved(get_upload_folder()) or not re.fullmatch("[0-9a-f]{64}", file.parent.name):
        raise CortexError("Only uploaded files can be opened here.")
    if not file.is_file():
        raise CortexError(f"{file.name}: is no longer on the server, so it was closed. Upload it again.")
    return file


def without_upload_folder(message: str) -> str:
    folder = str(_resolved(get_upload_folder()))
    return re.sub(re.escape(folder) + r"[/\\][0-9a-f]{64}[/\\]", "", message) if folder in message else message


def as_upload(file: Path) -> str:
    """A copy of one of the server's own files, as if the visitor had sent it."""
    content = read_image_file(file)
    copy = _resolved(get_upload_folder()) / hashlib.sha256(content).hexdigest() / file.name
    with atomic(copy) as scratch:
        scratch.write_bytes(content)
    return str(copy)


@lru_cache(1024)  # a page names each upload several times
def _resolved(path: str) -> Path:
    return Path(path).resolve()
