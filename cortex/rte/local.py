"""A vision-language model that runs here, through transformers."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from PIL import Image

from cortex.data.predictions.cleaning import REASONING, without_reasoning
from cortex.encoders.batches import HalvingBatch
from cortex.encoders.devices import on_accelerator, on_zero_gpu
from cortex.encoders.hub import hub_errors, import_transformers
from cortex.errors import CortexError
from cortex.rte.asking import THINKING_ROOM, UNFINISHED, Asking, Questions, VlmAnswer, spent_on_reasoning
from cortex.rte.splitting import repeats, whole_sentences
from cortex.rte.tiles import fitted, keeping_size
from cortex.storage.digests import fingerprint

if TYPE_CHECKING:
    from cortex.storage.disk_cache import DiskCache

# The paper's model needs remote code that fails on transformers 5. This is its successor, at the same size.
NATIVE_INTERNVL = "OpenGVLab/InternVL3-8B-hf"
BATCH = 16  # each step reads all the weights, whatever the batch, so even a CPU gains
GPU_SECONDS = 20  # asked of ZeroGPU for a call, of a visitor's 120 a day; ZeroGPU adds half
CHECK_EVERY = 4  # tokens between two looks for a repeat
PURPOSE = "A vision-language model"


class LocalVlm:
    """The weights load when the first answer is needed, so a machine that cannot hold them can use a full cache."""

    remote = False
    batch = BATCH

    def __init__(self, name: str, device: str, weights: str, float32: bool = False) -> None:
        """`weights` is its `model_revision`. `float32` is for a CPU."""
        self.name, self.device, self.weights, self.float32 = name, device, weights, float32
        self.usual_detail = "low" if device == "cpu" else "medium"
        self._source = {"trust_remote_code": False} | ({} if os.path.exists(name) else {"revision": weights})
        with hub_errors(name):
            _refuse_remote_code(name, self._source)
        self.id = fingerprint(self.weights)
        self.model: Any = None
        self._loading = threading.Lock()
        self._batches: dict[int | None, HalvingBatch] = {}  # by the number of tiles
        self._run = on_accelerator(self._generate, seconds=GPU_SECONDS)
        if on_zero_gpu():  # its workers see only the weights that were there at the start
            self.load()

    def revision(self, store: DiskCache | None) -> str:
        return ""

    def load(self) -> None:
        transformers = import_transformers(PURPOSE)
        with self._loading, hub_errors(self.name):
            if self.model is not None:
                return
            config = transformers.AutoConfig.from_pretrained(self.name, **self._source)
            self.dtype = _precision(self.device, self.float32)
            if self.device == "cpu":
                _check_memory(self.name, _gigabytes(config, self.dtype))
            self.processor = _image_processor_class(config).from_pretrained(self.name, **self._source)
            self.processor.tokenizer.padding_side = "left"  # every row's answer must start at the same position
            self._template_options, self._always_thinks = self._thinking()
            load = transformers.AutoModelForImageTextToText.from_pretrained
            settings = {"dtype": self.dtype, **self._source, **self._attention(config)}
            self.model = load(self.name, **settings).to(self.device).eval()

    def answers(self, questions: Questions, asking: Asking) -> Iterator[tuple[int, VlmAnswer]]:
        self.load()
        tiles = asking.detail.tiles
        # A CPU gives no warning before its memory is full, and tiles take much of it.
        size = BATCH if self.device != "cpu" else max(1, BATCH // (tiles or BATCH))
        batches = self._batches.setdefault(tiles, HalvingBatch(size))
        yield from enumerate(batches.map(partial(self._answer_batch, asking), questions))

    def _answer_batch(self, asking: Asking, questions: Questions) -> list[VlmAnswer]:
        limit = asking.detail.max_tokens + (THINKING_ROOM if self._always_thinks else 0)
        replies = self._run(list(questions), asking, limit)
        return [
            VlmAnswer(without_reasoning(text)) if ended else self._usable_part(text, limit) for text, ended in replies
        ]

    def _attention(self, config: Any) -> dict[str, str]:
        import torch

        from cortex.rte.cpu_attention import MODEL_TYPES, NAME

        gains = self.device == "cpu" and self.dtype == torch.bfloat16 and config.model_type in MODEL_TYPES
        return {"attn_implementation": NAME} if gains else {}

    def _thinking(self) -> tuple[dict[str, Any], bool]:
        """What turns thinking off, and whether the chat template opens a block of reasoning all the same."""
        options = {"enable_thinking": False} if "enable_thinking" in str(self.processor.chat_template) else {}
        prompt = self.processor.apply_chat_template(_chat([], "?"), add_generation_prompt=True, **options)
        return options, prompt.rstrip().endswith("<think>")

    def _usable_part(self, cut_off: str, limit: int) -> VlmAnswer:
        text = without_reasoning(cut_off)
        reasoning_seen = bool(REASONING.search(cut_off))
        if (reasoning_seen and not text) or (self._always_thinks and not reasoning_seen):
            return spent_on_reasoning(self.name, limit)
        return VlmAnswer(whole_sentences(text) or text + UNFINISHED)

    def _generate(self, questions: Questions, asking: Asking, limit: int) -> list[tuple[str, bool]]:
        """Each answer, and whether the model ended it."""
        settings = {"padding": True}
        if tiles := asking.detail.tiles:
            images = self.processor.image_processor
            questions = [[fitted(image, tiles, images) for image in question] for question in questions]
            settings |= keeping_size(images)
        inputs = self.processor.apply_chat_template(
            [_chat(question, asking.prompt) for question in questions],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs=settings,
            **self._template_options,
        ).to(self.device, dtype=self.dtype)
        start = inputs["input_ids"].shape[1]
        repeating = _StopAtRepeat(self.processor.tokenizer, start)
        stops = [repeating] if asking.stop_at_repeat else []
        tokens = self.model.generate(**inputs, max_new_tokens=limit, do_sample=False, stopping_criteria=stops)
        answers = tokens[:, start:].tolist()
        end = self.model.generation_config.eos_token_id
        ends = set(end) if isinstance(end, list) else {end}
        # A row that was stopped is filled up with the padding token, which may be the end token.
        ended = [row not in repeating.rows and not ends.isdisjoint(answer) for row, answer in enumerate(answers)]
        return list(zip(self.processor.batch_decode(answers, skip_special_tokens=True), ended, strict=True))


class _StopAtRepeat:
    """A stopping criterion for `generate`."""

    def __init__(self, tokenizer: Any, start: int) -> None:
        self.tokenizer, self.start = tokenizer, start
        self.rows: set[int] = set()

    def __call__(self, tokens: Any, *_: object, **__: object) -> Any:
        if (tokens.shape[1] - self.start) % CHECK_EVERY == 0:
            texts = self.tokenizer.batch_decode(tokens[:, self.start :].tolist(), skip_special_tokens=True)
            self.rows |= {row for row, text in enumerate(texts) if repeats(text)}
        return tokens.new_tensor([row in self.rows for row in range(len(tokens))]).bool()


def weight_gigabytes(name: str, device: str) -> float:
    """What the model's weights would take on `device`. Only its config is downloaded."""
    with hub_errors(name):
        config = import_transformers(PURPOSE).AutoConfig.from_pretrained(name, trust_remote_code=False)
        return _gigabytes(config, _precision(device))


def _gigabytes(config: Any, dtype: Any) -> float:
    import torch
    import transformers

    with torch.device("meta"):
        model = transformers.AutoModelForImageTextToText.from_config(config)
    return float(model.num_parameters() * dtype.itemsize / 1e9)


def _check_memory(name: str, needed: float) -> None:
    """The system would end the process without a word."""
    present = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9 if hasattr(os, "sysconf") else needed
    if needed > present:
        raise CortexError(
            f"{name}: needs {needed:.0f} GB of memory, and this machine has {present:.0f}. Serve it elsewhere and "
            "name it with --rte URL#MODEL, or bring the cache of a machine that has described these images."
        )


def _precision(device: str, float32: bool = False) -> Any:
    import torch

    if device == "cpu":  # without these instructions, bfloat16 is the slower one
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() and not float32 else torch.float32
    if device.startswith("cuda") and (on_zero_gpu() or torch.cuda.is_bf16_supported(including_emulation=False)):
        return torch.bfloat16
    return torch.float16


def _image_processor_class(config: Any) -> Any:
    """The model's processor without its part for videos, which alone needs torchvision."""
    import transformers

    if config.model_type == "smolvlm":  # it treats images as its predecessor does
        return transformers.Idefics3Processor
    whole = transformers.PROCESSOR_MAPPING.get(type(config), None)
    if whole is None or "video_processor" not in whole.get_attributes():
        return transformers.AutoProcessor
    parts = [part for part in whole.get_attributes() if part != "video_processor"]
    return type(whole.__name__, (whole,), {"get_attributes": classmethod(lambda _: parts)})


def _refuse_remote_code(name: str, source: dict[str, Any]) -> None:
    import transformers

    config, _ = transformers.PretrainedConfig.get_config_dict(name, **source)
    if config.get("auto_map") and config.get("model_type") not in transformers.CONFIG_MAPPING:
        raise CortexError(
            f"{name}: needs its authors' own code, which CORTEX does not run. Use a checkpoint that is native to "
            f"transformers. For InternVL, one is {NATIVE_INTERNVL}."
        )


def _chat(images: Sequence[Image.Image], prompt: str) -> list[dict[str, Any]]:
    content: list[dict[str, Any]] = [{"type": "image", "image": image} for image in images]
    return [{"role": "user", "content": [*content, {"type": "text", "text": prompt}]}]
