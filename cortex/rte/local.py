"""A vision-language model that runs here, through transformers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from PIL import Image

from cortex.data.predictions.cleaning import REASONING, without_reasoning
from cortex.encoders.devices import on_accelerator, on_zero_gpu
from cortex.encoders.hub import hub_errors, model_digest
from cortex.errors import CortexError, require
from cortex.rte.server import THINKING_ROOM
from cortex.rte.splitting import whole_sentences
from cortex.storage.digests import code_digest, fingerprint

# The paper's model needs remote code that fails on transformers 5. This is its successor, at the same size.
NATIVE_INTERNVL = "OpenGVLab/InternVL3-8B-hf"
GPU_BATCH = 8
GPU_SECONDS = 20  # asked of ZeroGPU for a call, of a visitor's 120 a day; ZeroGPU adds half
UNFINISHED = "…"  # ends an answer that reached its token limit within its first sentence


class LocalVlm:
    remote = False

    def __init__(self, name: str, device: str) -> None:
        transformers = require("transformers", "paper", "A vision-language model")
        self.name, self.device, self.dtype = name, device, _precision(device)
        self.batch = 1 if device == "cpu" else GPU_BATCH  # a CPU gains nothing from a batch, and shows progress later
        with hub_errors(name):
            _refuse_remote_code(name)
            self.processor = transformers.AutoProcessor.from_pretrained(name, trust_remote_code=False)
            load = transformers.AutoModelForImageTextToText.from_pretrained
            self.model = load(name, dtype=self.dtype, trust_remote_code=False).to(device).eval()
            self._template_options, self._always_thinks = self._thinking()
        self.id = fingerprint(model_digest(name), self.dtype, code_digest(__name__))
        self.processor.tokenizer.padding_side = "left"  # every row's answer must start at the same position
        self._run = on_accelerator(self._generate, seconds=GPU_SECONDS)

    def ask(self, questions: Sequence[Sequence[Image.Image]], prompt: str, max_tokens: int) -> list[str]:
        if self._always_thinks:
            max_tokens += THINKING_ROOM
        answers = []
        for start in range(0, len(questions), self.batch):
            for text, finished in self._run(list(questions[start : start + self.batch]), prompt, max_tokens):
                answers.append(without_reasoning(text) if finished else self._usable_part(text, max_tokens))
        return answers

    def _thinking(self) -> tuple[dict[str, Any], bool]:
        """What turns thinking off, and whether the chat template opens a block of reasoning all the same."""
        options = {"enable_thinking": False} if "enable_thinking" in str(self.processor.chat_template) else {}
        prompt = self.processor.apply_chat_template(_chat([], "?"), add_generation_prompt=True, **options)
        return options, prompt.rstrip().endswith("<think>")

    def _usable_part(self, cut_off: str, max_tokens: int) -> str:
        text = without_reasoning(cut_off)
        reasoning_seen = bool(REASONING.search(cut_off))
        if (reasoning_seen and not text) or (self._always_thinks and not reasoning_seen):
            raise CortexError(
                f"{self.name}: spent all its {max_tokens:,} tokens on reasoning. Choose a model that does not think."
            )
        return whole_sentences(text) or text + UNFINISHED

    def _generate(self, questions: list[Sequence[Image.Image]], prompt: str, max_tokens: int) -> list[tuple[str, bool]]:
        """Each answer, and whether the model ended it."""
        inputs = self.processor.apply_chat_template(
            [_chat(images, prompt) for images in questions],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"padding": True},
            **self._template_options,
        ).to(self.device, dtype=self.dtype)
        tokens = self.model.generate(**inputs, max_new_tokens=max_tokens, do_sample=False)
        answers = tokens[:, inputs["input_ids"].shape[1] :].tolist()
        end = self.model.generation_config.eos_token_id
        ends = set(end) if isinstance(end, list) else {end}
        texts = self.processor.batch_decode(answers, skip_special_tokens=True)
        return [(text, not ends.isdisjoint(answer)) for text, answer in zip(texts, answers, strict=True)]


def weight_gigabytes(name: str, device: str) -> float:
    """What the model's weights would take on `device`. Only its config is downloaded."""
    import torch

    transformers = require("transformers", "paper", "A vision-language model")
    with hub_errors(name), torch.device("meta"):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModelForImageTextToText.from_config(config)
    bytes_each = torch.float32.itemsize if device == "cpu" else torch.float16.itemsize
    return float(model.num_parameters() * bytes_each / 1e9)


def _precision(device: str) -> Any:
    import torch

    if device == "cpu":
        return torch.float32
    if device.startswith("cuda") and (on_zero_gpu() or torch.cuda.is_bf16_supported(including_emulation=False)):
        return torch.bfloat16
    return torch.float16


def _refuse_remote_code(name: str) -> None:
    import transformers

    config, _ = transformers.PretrainedConfig.get_config_dict(name)
    if config.get("auto_map") and config.get("model_type") not in transformers.CONFIG_MAPPING:
        raise CortexError(
            f"{name}: needs its authors' own code, which CORTEX does not run. Use a checkpoint that is native to "
            f"transformers. For InternVL, one is {NATIVE_INTERNVL}."
        )


def _chat(images: Sequence[Image.Image], prompt: str) -> list[dict[str, Any]]:
    content: list[dict[str, Any]] = [{"type": "image", "image": image} for image in images]
    return [{"role": "user", "content": [*content, {"type": "text", "text": prompt}]}]
