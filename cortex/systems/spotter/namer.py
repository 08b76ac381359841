"""Names a thing with SigLIP, a small pretrained vision-language model. It is fetched on first use.

SigLIP puts images and phrases in one space. The vectors of our list of things ship with the code, because working them
out takes minutes, so only its image half is ever loaded.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from PIL import Image

from cortex.parts.hub import hub_errors

NAMER = "google/siglip-base-patch16-224"
GIGABYTES = 0.8
WEIGHTS = "model.safetensors"
SIDE = 224
THINGS, THING_VECTORS = (Path(__file__).with_name(f"things.{suffix}") for suffix in ("txt", "safetensors"))
CONTRAST = 0.5  # how much of what the other image shows there counts against a name


@dataclass
class Download:
    done: int = 0  # bytes


DOWNLOAD = Download()


def known_things() -> list[tuple[str, str]]:
    """What is looked for, and what is then said."""
    lines = (line for line in THINGS.read_text(encoding="utf-8").splitlines() if not line.startswith("#"))
    entries = (entry.split("/") for line in lines for entry in line.split(", "))
    return [(sought, entry[0]) for entry in entries for sought in entry]


def fetch() -> str:
    """The model's folder. The network is asked only if the weights, which come last, are not there yet."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.utils import tqdm

    class Counting(tqdm):
        def update(self, n: Any = 1) -> Any:
            DOWNLOAD.done += int(n or 0)
            return super().update(n)

    if not isinstance(path := try_to_load_from_cache(NAMER, WEIGHTS), str):
        print(f"Fetching {NAMER}, with which the spotter names things: {GIGABYTES} GB, once.", file=sys.stderr)
        with hub_errors(NAMER, "downloaded"):
            hf_hub_download(NAMER, "config.json")
            path = hf_hub_download(NAMER, WEIGHTS, tqdm_class=Counting)
    return str(Path(path).parent)


class Namer:
    def __init__(self, device: str) -> None:
        folder = Path(fetch())
        from transformers import SiglipVisionConfig, SiglipVisionModel

        class ImageHalf(SiglipVisionModel):
            _keys_to_ignore_on_load_unexpected = ("text_model", "logit_")

        with hub_errors(NAMER):
            config = SiglipVisionConfig.from_pretrained(folder)
            self.model = ImageHalf.from_pretrained(folder, config=config).to(device).eval()
        self.names = [said for _, said in known_things()]
        self.vectors = _of_unit_length(safetensors.numpy.load_file(THING_VECTORS)["vectors"].astype(np.float32))

    def name(self, views: Sequence[Image.Image], without: Sequence[Image.Image] = ()) -> str:
        """`without` show the same place without the thing, so that a larger neighbour in both is not named."""
        looks = self._looks([*views, *without])
        wanted = looks[: len(views)].sum(0) - CONTRAST * looks[len(views) :].sum(0)
        return self.names[int((self.vectors @ wanted).argmax())]

    def _looks(self, images: Sequence[Image.Image]) -> np.ndarray:
        """(images, 768)."""
        import torch

        pixels = np.stack([np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BICUBIC)) for image in images])
        with torch.inference_mode():
            inputs = torch.from_numpy(pixels).to(self.model.device).permute(0, 3, 1, 2) / 127.5 - 1
            return _of_unit_length(self.model(inputs).pooler_output.cpu().numpy())


def _of_unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
