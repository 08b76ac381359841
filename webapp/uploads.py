"""Files that visitors send. Only what Gradio stored as an upload is ever opened for them."""

from __future__ import annotations

import re
from pathlib import Path

from gradio.utils import get_upload_folder

from cortex.errors import CortexError

MAX_UPLOAD_MB = 100
KEEP_SECONDS = 3600


def uploaded(path: object) -> Path:
    """Each upload is in a folder named by a hash of its content, which only its sender can know."""
    root, file = Path(get_upload_folder()).resolve(), Path(str(path).replace("\0", "")).resolve()
    if file.parent.parent != root or not re.fullmatch("[0-9a-f]{64}", file.parent.name):
        raise CortexError("Only uploaded files can be opened here.")
    if not file.is_file():
        raise CortexError(f"{file.name}: has expired; uploads are kept for an hour. Upload it again.")
    return file


def without_upload_folder(message: str) -> str:
    return re.sub(re.escape(str(Path(get_upload_folder()).resolve())) + r"[/\\][0-9a-f]{64}[/\\]", "", message)
