"""Downloads the authors' published CORTEX checkpoint, and verifies it."""

from __future__ import annotations

import hashlib
from http.client import HTTPException
from pathlib import Path

from torch.hub import download_url_to_file

from cortex.errors import CortexError

_COMMIT = "VisualAIKHU/CORTEX/37ad359595337972bed794048783838faf7cf6c1"
CHECKPOINT_URL = f"https://media.githubusercontent.com/media/{_COMMIT}/checkpoint/CORTEX_checkpoint.pt"
CHECKPOINT_SHA256 = "f88f4933c73595edbcd45ef547da56583d4113b0b0282a70dea6f91cd0eaea54"
VOCABULARY_URL = f"https://raw.githubusercontent.com/{_COMMIT}/data/transformer_vocab.json"


def fetch(folder: Path) -> tuple[Path, Path]:
    """The checkpoint and its vocabulary. A verified earlier download is used again."""
    checkpoint, vocabulary = folder / "CORTEX_checkpoint.pt", folder / "transformer_vocab.json"
    _download(VOCABULARY_URL, vocabulary, None)
    if not checkpoint.is_file() or hashlib.sha256(checkpoint.read_bytes()).hexdigest() != CHECKPOINT_SHA256:
        _download(CHECKPOINT_URL, checkpoint, CHECKPOINT_SHA256)
    return checkpoint, vocabulary


def _download(url: str, path: Path, sha256: str | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        download_url_to_file(url, str(path), hash_prefix=sha256)
    except RuntimeError as error:
        raise CortexError(f"{url}: the download has the wrong checksum, and was discarded. Try again.") from error
    except (OSError, HTTPException) as error:
        raise CortexError(f"{url}: the download failed ({error}). Nothing was kept; try again.") from error
