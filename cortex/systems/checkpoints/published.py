"""Downloads the authors' published CORTEX checkpoint, and verifies it."""

from __future__ import annotations

import hashlib
from pathlib import Path

import httpx
from tqdm import tqdm

from cortex.errors import CortexError
from cortex.files import atomic

_COMMIT = "VisualAIKHU/CORTEX/37ad359595337972bed794048783838faf7cf6c1"
CHECKPOINT_URL = f"https://media.githubusercontent.com/media/{_COMMIT}/checkpoint/CORTEX_checkpoint.pt"
CHECKPOINT_SHA256 = "f88f4933c73595edbcd45ef547da56583d4113b0b0282a70dea6f91cd0eaea54"
VOCABULARY_URL = f"https://raw.githubusercontent.com/{_COMMIT}/data/transformer_vocab.json"
MAX_BYTES = 2**28


def fetch(folder: Path) -> tuple[Path, Path]:
    """The checkpoint and its vocabulary. A verified earlier download is used again."""
    checkpoint, vocabulary = folder / "CORTEX_checkpoint.pt", folder / "transformer_vocab.json"
    _download(VOCABULARY_URL, vocabulary, None)
    if not checkpoint.is_file() or hashlib.sha256(checkpoint.read_bytes()).hexdigest() != CHECKPOINT_SHA256:
        _download(CHECKPOINT_URL, checkpoint, CHECKPOINT_SHA256)
    return checkpoint, vocabulary


def _download(url: str, path: Path, sha256: str | None) -> None:
    digest = hashlib.sha256()
    try:
        with (
            atomic(path) as scratch,
            scratch.open("wb") as file,
            httpx.stream("GET", url, follow_redirects=True, timeout=60) as response,
        ):
            if not response.is_success:
                raise CortexError(f"{url}: the server answered HTTP {response.status_code}.")
            size = int(response.headers.get("content-length", 0)) or None
            with tqdm(total=size, desc=path.name, unit="B", unit_scale=True) as progress:
                for chunk in response.iter_bytes():
                    digest.update(chunk)
                    progress.update(file.write(chunk))
                    if file.tell() > MAX_BYTES:
                        raise CortexError(f"{url}: is larger than the published file.")
            if sha256 and digest.hexdigest() != sha256:
                raise CortexError(f"{url}: the download has the wrong checksum, and was discarded. Try again.")
    except httpx.HTTPError as error:
        raise CortexError(f"{url}: the download failed ({error}). Nothing was kept; try again.") from error
