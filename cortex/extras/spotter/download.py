"""The spotter's two pretrained models, which come from the Hugging Face Hub on first use."""

from __future__ import annotations

import sys
from pathlib import Path

from cortex.encoders.hub import hub_errors
from cortex.storage.digests import file_state

NAMER = "google/siglip-base-patch16-224"
FEATURES = "facebook/dinov2-small"
GIGABYTES = 0.9  # both together
FILES = ("config.json", "model.safetensors")


def fetch(model: str) -> Path:
    """The model's folder. The network is asked only if a file is not there yet."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    is_cached = all(isinstance(try_to_load_from_cache(model, name), str) for name in FILES)
    if not is_cached:
        print(f"Fetching {model}. The spotter's models take {GIGABYTES} GB, once.", file=sys.stderr)
    with hub_errors(model, "downloaded"):
        paths = [hf_hub_download(model, name, local_files_only=is_cached) for name in FILES]
    return Path(paths[0]).parent


def downloaded_share() -> float:
    """Of both models, as the Hub's cache holds them now."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folders = [Path(HF_HUB_CACHE, f"models--{model.replace('/', '--')}") for model in (NAMER, FEATURES)]
    sizes = [size for folder in folders for file in folder.glob("blobs/*") for size in file_state(file)[:1]]
    return sum(sizes) / (GIGABYTES * 1e9)
