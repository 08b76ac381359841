"""The small pretrained VLM that names things. It is fetched on first use."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from cortex.parts.hub import hub_errors

NAMER = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
PROCESSOR = "HuggingFaceTB/SmolVLM-256M-Instruct"  # the namer's own needs torchvision; the two read the same tokens
GIGABYTES = 2
SETTINGS, WEIGHTS = ["*.json", "merges.txt"], "model.safetensors"
QUESTION, OPENING = "What is in this image?", " The main object in the center of this image is a"


@dataclass
class Download:
    done: int = 0  # bytes


DOWNLOAD = Download()


def fetch(model: str, weights: bool = True) -> str:
    """The model's folder. The network is asked only for what is not there yet."""
    from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils import tqdm

    class Counting(tqdm):
        def update(self, n: Any = 1) -> Any:
            DOWNLOAD.done += int(n or 0)
            return super().update(n)

    # The last file that is fetched stands for them all.
    last = WEIGHTS if weights else "README.md"
    if not isinstance(path := try_to_load_from_cache(model, last), str):
        print(f"Fetching {model}. The spotter's model takes {GIGABYTES} GB, once.", file=sys.stderr)
        with hub_errors(model, "downloaded"):
            snapshot_download(model, allow_patterns=SETTINGS)
            path = hf_hub_download(model, last, tqdm_class=Counting)
    return str(Path(path).parent)


class Namer:
    """Asked for a name, so small a VLM repeats the question. So its answer is begun for it."""

    def __init__(self, device: str, model: str = NAMER) -> None:
        import torch
        from transformers import AutoModelForImageTextToText, AutoProcessor

        self.name, dtype = model, torch.float32 if device == "cpu" else torch.float16
        with hub_errors(model):
            self.processor = AutoProcessor.from_pretrained(fetch(PROCESSOR, weights=False), do_image_splitting=False)
            self.model = AutoModelForImageTextToText.from_pretrained(fetch(model), dtype=dtype).to(device).eval()

    def describe(self, crop: Image.Image) -> str:
        return self.answer([crop], QUESTION, OPENING, 10)

    def answer(self, images: list[Image.Image], question: str, opening: str, max_tokens: int) -> str:
        chat = [{"role": "user", "content": [*({"type": "image"} for _ in images), {"type": "text", "text": question}]}]
        text = self.processor.apply_chat_template(chat, add_generation_prompt=True) + opening
        inputs = self.processor(text=text, images=images, return_tensors="pt").to(self.model.device, self.model.dtype)
        tokens = self.model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        return str(self.processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True))
