"""Vision-language models (VLMs): choosing and loading one, and one as an RTE source."""

from __future__ import annotations

import re
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Protocol

from PIL import Image

from cortex.data.inputs import InputImage, per_image
from cortex.encoders.devices import gpu_gigabytes, pick_device
from cortex.encoders.hub import shared_model
from cortex.errors import CortexError
from cortex.rte.local import NATIVE_INTERNVL, LocalVlm
from cortex.rte.server import ServerVlm
from cortex.rte.source import PROMPTS, Description, SentenceSource
from cortex.rte.splitting import split_sentences
from cortex.storage.digests import code_digest, fingerprint

PAPER_VLM = "InternVL2-8B"
GPU_VLM = NATIVE_INTERNVL
GPU_VLM_GIGABYTES = 20  # 16 for its weights, and room to work
CPU_VLM = "HuggingFaceTB/SmolVLM-Instruct"
RTE_TOKENS = 384


class Vlm(Protocol):
    id: str  # changes with its weights; a server's cannot be seen, so there the model's name stands for them
    remote: bool
    name: str
    batch: int  # how many questions keep it busy

    def ask(self, questions: Sequence[Sequence[Image.Image]], prompt: str, max_tokens: int) -> list[str]:
        """One answer to `prompt` for each group of images, without reasoning and without a cut-off sentence."""


def default_vlm(device: str) -> str:
    """The large one where it fits, and where torchvision, which its processor needs, is installed."""
    return GPU_VLM if gpu_gigabytes(device) >= GPU_VLM_GIGABYTES and find_spec("torchvision") else CPU_VLM


def is_server(name: str) -> bool:
    return bool(re.match(r"https?://", name))


def load_vlm(name: str, device: str | None) -> Vlm:
    """A Hub id, a folder, "URL#MODEL", or nothing for the default."""
    if is_server(name):
        url, _, model = name.partition("#")
        if not model:
            raise CortexError(f"{name}: name the server's model after a #, as in http://localhost:8000/v1#MODEL.")
        return ServerVlm(url, model)
    device = pick_device(device)
    return shared_model(LocalVlm, name or default_vlm(device), device)


def vlm_label(name: str) -> str:
    return name if name.split("/")[-1] == PAPER_VLM else f"{name} (a substitute for the paper's {PAPER_VLM})"


class VlmSource(SentenceSource):
    """RTE as in the paper. `prompt` is a name in PROMPTS, or the user's own text."""

    reads_pixels = True

    def __init__(self, vlm: Vlm, prompt: str = "compositional", max_tokens: int = RTE_TOKENS) -> None:
        self.vlm, self.prompt, self.max_tokens = vlm, PROMPTS.get(prompt, prompt), max_tokens
        self.remote, self.batch = vlm.remote, vlm.batch
        self.id = f"vlm-{fingerprint(vlm.id, self.prompt, max_tokens, code_digest(__name__))}"
        which_prompt = f"the {prompt}" if prompt in PROMPTS else "a custom"
        self.label = f"{vlm_label(vlm.name)}, with {which_prompt} prompt"

    def describe(self, images: Sequence[InputImage]) -> list[Description]:
        return [Description(split_sentences(answer)) for answer in per_image(self.id, images, self._ask)]

    def _ask(self, images: Sequence[InputImage]) -> list[str]:
        return self.vlm.ask([[image.image] for image in images], self.prompt, self.max_tokens)
