"""Vision-language models, run here through transformers or behind an OpenAI-compatible server."""

from __future__ import annotations

import base64
import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from PIL import Image

from cortex.data.images import encode_jpeg
from cortex.data.store import fingerprint
from cortex.data.views import View, per_view
from cortex.errors import CortexError, require
from cortex.parts.devices import on_accelerator
from cortex.parts.hub import hub_errors
from cortex.rte.source import PROMPTS, Description, SentenceSource
from cortex.rte.splitting import split_sentences

PAPER_VLM = "InternVL2-8B"
# The paper's model needs remote code that fails on transformers 5. This is its successor, at the same size.
GPU_VLM = "OpenGVLab/InternVL3-8B-hf"
CPU_VLM = "HuggingFaceTB/SmolVLM-Instruct"
BATCH = 8
RTE_TOKENS = 384


class Vlm(Protocol):
    name: str

    def ask(self, questions: Sequence[Sequence[Image.Image]], prompt: str, max_tokens: int) -> list[str]:
        """One answer to `prompt` for each group of images."""


def default_vlm(device: str) -> str:
    return GPU_VLM if device.startswith("cuda") else CPU_VLM


def vlm_label(name: str) -> str:
    return name if name.split("/")[-1] == PAPER_VLM else f"{name} (a substitute for the paper's {PAPER_VLM})"


class LocalVlm:
    def __init__(self, name: str, device: str) -> None:
        import torch

        transformers = require("transformers", "paper", "A vision-language model")
        self.name, self.device, self.dtype = name, device, torch.float32
        if device != "cpu":
            self.dtype = (
                torch.bfloat16 if device.startswith("cuda") and torch.cuda.is_bf16_supported() else torch.float16
            )
        with hub_errors(name):
            self.processor = transformers.AutoProcessor.from_pretrained(name)
            self.model = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=self.dtype)
        self.model.to(device).eval()
        self.processor.tokenizer.padding_side = "left"  # every row's answer must start at the same position
        self._run = on_accelerator(self._generate, seconds=45)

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


class ServerVlm:
    """vLLM, Ollama and their like. CORTEX_API_KEY, if set, is sent as the bearer token."""

    def __init__(self, url: str, name: str, timeout: float = 120, attempts: int = 3, pause: float = 1) -> None:
        self.url = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self.name, self.timeout, self.attempts, self.pause = name, timeout, attempts, pause

    def ask(self, questions: Sequence[Sequence[Image.Image]], prompt: str, max_tokens: int) -> list[str]:
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda images: self._ask(images, prompt, max_tokens), questions))

    def _ask(self, images: Sequence[Image.Image], prompt: str, max_tokens: int) -> str:
        urls = ["data:image/jpeg;base64," + base64.b64encode(encode_jpeg(image, 1024, 95)).decode() for image in images]
        content = [*({"type": "image_url", "image_url": {"url": url}} for url in urls), _text(prompt)]
        body = {"model": self.name, "messages": [{"role": "user", "content": content}]}
        response = self._post({**body, "max_tokens": max_tokens, "temperature": 0})
        try:
            return str(response.json()["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError) as error:
            raise CortexError(f"{self.url}: did not answer with a chat completion: {response.text[:200]}") from error

    def _post(self, body: dict[str, Any]) -> Any:
        import httpx

        headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("CORTEX_API_KEY")) else {}
        for attempt in range(self.attempts):
            time.sleep(self.pause * (2**attempt - 1))
            try:
                response = httpx.post(self.url, json=body, headers=headers, timeout=self.timeout)
            except httpx.TimeoutException:
                cause = f"no answer within {self.timeout:g} s"
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                cause = str(error)
            else:
                if response.is_success:
                    return response
                cause = f"HTTP {response.status_code}: {response.text[:200]}"
                if response.status_code < 500 and response.status_code not in (408, 429):
                    raise CortexError(f"{self.url}: refused the request ({cause}).")
        raise CortexError(f"{self.url}: failed {self.attempts} times ({cause}).")


class VlmSource(SentenceSource):
    """RTE as in the paper. `prompt` is a name in PROMPTS, or the user's own text."""

    reads_pixels = True

    def __init__(self, vlm: Vlm, prompt: str = "compositional", max_tokens: int = RTE_TOKENS) -> None:
        self.vlm, self.prompt, self.max_tokens = vlm, PROMPTS.get(prompt, prompt), max_tokens
        self.id = f"vlm-{fingerprint(vlm.name, self.prompt, max_tokens)}"
        self.label = f"{vlm_label(vlm.name)}, with {f'the {prompt}' if prompt in PROMPTS else 'a custom'} prompt"

    def describe(self, views: Sequence[View]) -> list[Description]:
        answers = per_view(
            self.id, views, lambda new: self.vlm.ask([[v.image] for v in new], self.prompt, self.max_tokens)
        )
        return [Description(split_sentences(answer)) for answer in answers]


def _text(prompt: str) -> dict[str, str]:
    return {"type": "text", "text": prompt}
