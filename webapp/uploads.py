"""Files that visitors send. Only what Gradio stored as an upload is ever opened for them."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from gradio.utils import get_upload_folder

from cortex.data.images import read_image_file
from cortex.errors import CortexError
from cortex.files import atomic

MAX_UPLOAD_MB = 100
KEEP_SECONDS = 3600  # on a shared server


def uploaded(path: object) -> Path:
    """Each upload is in a folder named by a hash of its content, which only its sender can know."""
    root, file = Path(get_upload_folder()).resolve(), Path(str(path).replace("\0", "")).resolve()
    if file.parent.parent != root or not re.fullmatch("[0-9a-f]{64}", file.parent.name):
        raise CortexError("Only uploaded files can be opened here.")
    if not file.is_file():
        raise CortexError(f"{file.name}: is no longer on the server, so it was closed. Upload it again.")
    return file


def without_upload_folder(message: str) -> str:
    folder = str(Path(get_upload_folder()).resolve())
    return re.sub(re.escape(folder) + r"[/\\][0-9a-f]{64}[/\\]", "", message) if folder in message else message


def as_upload(file: Path) -> str:
    """A copy of one of the server's own files, as if the visitor had sent it."""
    content = read_image_file(file)
    copy = Path(get_upload_folder()).resolve() / hashlib.sha256(content).hexdigest() / file.name
    with atomic(copy) as scratch:
        scratch.write_bytes(content)
    return str(copy)
