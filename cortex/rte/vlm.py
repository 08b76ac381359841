"""Vision-language models: loading one, running one here through transformers, and one as an RTE source."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import Protocol

from PIL import Image

from cortex.data.inputs import InputImage, per_image
from cortex.data.store import fingerprint
from cortex.errors import CortexError, require
from cortex.parts.devices import gpu_gigabytes, on_accelerator, on_zero_gpu, pick_device
from cortex.parts.hub import hub_errors
from cortex.rte.server import ServerVlm
from cortex.rte.source import PROMPTS, Description, SentenceSource
from cortex.rte.splitting import split_sentences

PAPER_VLM = "InternVL2-8B"
# The paper's model needs remote code that fails on transformers 5. This is its successor, at the same size.
GPU_VLM = "OpenGVLab/InternVL3-8B-hf"
GPU_VLM_GIGABYTES = 20  # 16 for its weights, and room to work
CPU_VLM = "HuggingFaceTB/SmolVLM-Instruct"
BATCH = 8
RTE_TOKENS = 384


class Vlm(Protocol):
    id: str
    remote: bool
    name: str

    def ask(self, questions: Sequence[Sequence[Image.Image]], prompt: str, max_tokens: int) -> list[str]:
        """One answer to `prompt` for each group of images."""


def default_vlm(device: str) -> str:
    """The large one where it fits, and where torchvision, which its processor needs, is installed."""
    return GPU_VLM if gpu_gigabytes(device) >= GPU_VLM_GIGABYTES and find_spec("torchvision") else CPU_VLM


def load_vlm(name: str, device: str | None) -> Vlm:
    """A Hub id, a folder, "URL#MODEL", or nothing for the default."""
    if re.match(r"https?://", name):
        url, _, model = name.partition("#")
        if not model:
            raise CortexError(f"{name}: name the server's model after a #, as in http://localhost:8000/v1#MODEL.")
        return ServerVlm(url, model)
    device = pick_device(device)
    return _local_vlm(name or default_vlm(device), device)


def vlm_label(name: str) -> str:
    return name if name.split("/")[-1] == PAPER_VLM else f"{name} (a substitute for the paper's {PAPER_VLM})"


class LocalVlm:
    remote = False

    def __init__(self, name: str, device: str) -> None:
        import torch

        transformers = require("transformers", "paper", "A vision-language model")
        self.id, self.name, self.device, self.dtype = name, name, device, torch.float32
        if device != "cpu":
            native = device.startswith("cuda") and (
                on_zero_gpu() or torch.cuda.is_bf16_supported(including_emulation=False)
            )
            self.dtype = torch.bfloat16 if native else torch.float16
        with hub_errors(name):
            config, _ = transformers.PretrainedConfig.get_config_dict(name)
            if config.get("auto_map") and config.get("model_type") not in transformers.CONFIG_MAPPING:
                raise CortexError(
                    f"{name}: needs its authors' own code, which CORTEX does not run. Use a checkpoint that is native "
                    f"to transformers, such as {GPU_VLM}."
                )
            self.processor = transformers.AutoProcessor.from_pretrained(name, trust_remote_code=False)
            load = transformers.AutoModelForImageTextToText.from_pretrained
            self.model = load(name, dtype=self.dtype, trust_remote_code=False).to(device).eval()
        self.processor.tokenizer.padding_side = "left"  # every row's answer must start at the same position
        self._run = on_accelerator(self._generate, seconds=20)  # of a visitor's 120 a day; ZeroGPU adds half

    def ask(self, questions: Sequence[Sequence[Image.Image]], prompt: str, max_tokens: int) -> list[str]:
        batches = (questions[start : start + BATCH] for start in range(0, len(questions), BATCH))
        return [answer for batch in batches for answer in self._run(list(batch), prompt, max_tokens)]

    def _generate(self, questions: list[Sequence[Image.Image]], prompt: str, max_tokens: int) -> list[str]:
        chats = [
            [{"role": "user", "content": [*({"type": "image", "image": i} for i in images), _text(prompt)]}]
            for images in questions
        ]
        inputs = self.processor.apply_chat_template(
            chats,
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"padding": True},
        ).to(self.device, dtype=self.dtype)
        tokens = self.model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        return list(self.processor.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True))


_local_vlm = cache(LocalVlm)


class VlmSource(SentenceSource):
    """RTE as in the paper. `prompt` is a name in PROMPTS, or the user's own text."""

    reads_pixels = True

    def __init__(self, vlm: Vlm, prompt: str = "compositional", max_tokens: int = RTE_TOKENS) -> None:
        self.vlm, self.prompt, self.max_tokens = vlm, PROMPTS.get(prompt, prompt), max_tokens
        self.remote = vlm.remote
        self.id = f"vlm-{fingerprint(vlm.id, self.prompt, max_tokens)}"
        self.label = f"{vlm_label(vlm.name)}, with {f'the {prompt}' if prompt in PROMPTS else 'a custom'} prompt"

    def describe(self, views: Sequence[InputImage]) -> list[Description]:
        answers = per_image(
            self.id, views, lambda new: self.vlm.ask([[v.image] for v in new], self.prompt, self.max_tokens)
        )
        return [Description(split_sentences(answer)) for answer in answers]


def _text(prompt: str) -> dict[str, str]:
    return {"type": "text", "text": prompt}
