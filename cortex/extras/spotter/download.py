"""Fetches the spotter's two pretrained models on first use, and counts the bytes for the app's progress bar."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cortex.encoders.hub import hub_errors
from cortex.storage.digests import file_state

NAMER = "google/siglip-base-patch16-224"
FEATURES = "facebook/dinov2-small"
GIGABYTES = 0.9  # both together
WEIGHTS = "model.safetensors"


@dataclass
class Download:
    done: int = 0  # bytes


DOWNLOAD = Download()


def fetch(model: str) -> Path:
    """The model's folder. The network is asked only if the weights, which come last, are not there yet."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    path = try_to_load_from_cache(model, WEIGHTS)
    if not isinstance(path, str):
        print(f"Fetching {model}. The spotter's models take {GIGABYTES} GB, once.", file=sys.stderr)
        earlier = DOWNLOAD.done
        try:
            with hub_errors(model, "downloaded"):
                hf_hub_download(model, "config.json")
                path = hf_hub_download(model, WEIGHTS, tqdm_class=counting_bar(earlier))
        except BaseException:
            DOWNLOAD.done = earlier  # the next try counts this file again
            raise
    return Path(path).parent


def downloaded_share() -> float:
    """Of both models, as the Hub's cache holds them now."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folders = [Path(HF_HUB_CACHE, f"models--{model.replace('/', '--')}") for model in (NAMER, FEATURES)]
    sizes = [size for folder in folders for file in folder.glob("blobs/*") for size in file_state(file)[:1]]
    return sum(sizes) / (GIGABYTES * 1e9)


def counting_bar(earlier: int) -> type:
    """A Xet download has two bars for one file: bytes received and bytes written. The one that is ahead counts."""
    from huggingface_hub.utils import tqdm

    class CountingBar(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            self.counted = options.get("initial", 0)  # tqdm's own count stands still while it is hidden
            super().__init__(*arguments, **options)

        def update(self, n: Any = 1) -> Any:
            self.counted += int(n or 0)
            DOWNLOAD.done = max(DOWNLOAD.done, earlier + self.counted)
            return super().update(n)

    return CountingBar
