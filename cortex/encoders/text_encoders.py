"""Text encoders give one frozen vector for each sentence."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.data.text import read_json
from cortex.encoders.batches import HalvingBatch
from cortex.encoders.devices import on_accelerator
from cortex.encoders.hub import hub_errors, import_transformers, model_digest
from cortex.errors import CortexError
from cortex.storage.digests import code_digest, fingerprint

BERT = "google-bert/bert-base-uncased"
MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 512
BATCH = 128
# The keys of a sentence-transformers pooling config, in the order in which it joins their results.
POOLING_KEYS = {
    "cls": "pooling_mode_cls_token",
    "max": "pooling_mode_max_tokens",
    "mean": "pooling_mode_mean_tokens",
    "mean_sqrt_len_tokens": "pooling_mode_mean_sqrt_len_tokens",
    "weightedmean": "pooling_mode_weightedmean_tokens",
    "lasttoken": "pooling_mode_lasttoken",
}


class TextEncoder(Protocol):
    id: str
    channels: int

    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        """(sentences, channels)."""

    def unknown_words(self, sentences: Sequence[str]) -> list[str]:
        return []


class BertEncoder(TextEncoder):
    """The last hidden state at [CLS], not the pooler's output, as in the release."""

    def __init__(self, model: str, device: str) -> None:
        transformers = import_transformers("A pretrained text encoder")
        self.device = device
        self.max_tokens = MAX_TOKENS
        with hub_errors(model):
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(model)
            net = transformers.AutoModel.from_pretrained(model, dtype=torch.float32)
            self.net = (net.get_encoder() if net.config.is_encoder_decoder else net).to(device).eval()
            self.tokenizer.padding_side = "right"
            self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
            self.configure(model)
            self.channels = self._forward(["A sentence."]).shape[1]
        self.id = f"text-{fingerprint(type(self).__name__, model_digest(model), code_digest(__name__))}"
        self._run, self._batch = on_accelerator(self._forward), HalvingBatch(BATCH)

    def configure(self, model: str) -> None:
        """Reads how to pool."""

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        """(B, L, W) and (B, L) -> (B, channels)."""
        return states[:, 0]

    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        vectors = self._batch.map(lambda batch: list(self._run(list(batch))), sentences)
        return np.array(list(vectors), np.float32).reshape(len(sentences), self.channels)

    def _forward(self, sentences: list[str]) -> np.ndarray:
        inputs = self.tokenizer(
            sentences, padding=True, truncation=True, max_length=self.max_tokens, return_tensors="pt"
        )
        inputs = inputs.to(self.device)
        with torch.inference_mode():
            states = self.net(**inputs).last_hidden_state
            return self.pool(states, inputs["attention_mask"]).cpu().numpy()


class PooledEncoder(BertEncoder):
    """Any text model, pooled as its sentence-transformers files say.

    Without those files, a model with a [CLS] token is read there, as in the paper, and another gives its mean.
    """

    def configure(self, model: str) -> None:
        self.modes = ["cls" if self.tokenizer.cls_token else "mean"]
        self.after_pooling: list[Any] = []
        modules = _file_of(model, "modules.json")
        for module in read_json(modules) if modules else []:
            kind = module["type"].rpartition(".")[2]
            if kind == "Pooling":
                self.modes = _pooling_modes(_config_of(model, module))
            elif kind == "Dense":
                self.after_pooling.append(_dense_layer(model, module).to(self.device))
            elif kind == "Normalize":
                self.after_pooling.append(F.normalize)
            elif kind != "Transformer":
                raise CortexError(f"{model}: has a {kind} module, which CORTEX cannot run. Choose another encoder.")
        limits = _file_of(model, "sentence_bert_config.json")
        self.max_tokens = (limits and read_json(limits).get("max_seq_length")) or MAX_TOKENS

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        vectors = torch.cat([_pooled(mode, states, mask) for mode in self.modes], -1)
        for layer in self.after_pooling:
            vectors = layer(vectors)
        return vectors


def _pooled(mode: str, states: Tensor, mask: Tensor) -> Tensor:
    lengths = mask.sum(1, keepdim=True)
    if mode == "cls":
        return states[:, 0]
    if mode == "lasttoken":
        return states[torch.arange(len(states)), lengths[:, 0] - 1]
    if mode == "max":
        return states.masked_fill(mask[..., None] == 0, -torch.inf).amax(1)
    weights = mask * mask.cumsum(1) if mode == "weightedmean" else mask
    total = lengths.sqrt() if mode == "mean_sqrt_len_tokens" else weights.sum(1, keepdim=True)
    return (states * weights[..., None]).sum(1) / total


def _pooling_modes(config: dict[str, Any]) -> list[str]:
    named = config.get("pooling_mode")  # newer releases name the modes, and older ones have a switch for each
    if named:
        return [named] if isinstance(named, str) else list(named)
    return [mode for mode, key in POOLING_KEYS.items() if config.get(key)]


def _dense_layer(model: str, module: dict[str, Any]) -> nn.Module:
    from safetensors.torch import load_file

    config = _config_of(model, module)
    weights = _file_of(model, f"{module['path']}/model.safetensors")
    if not weights:
        raise CortexError(f"{model}: its {module['path']} module has no model.safetensors.")
    linear = nn.Linear(config["in_features"], config["out_features"], config["bias"])
    linear.load_state_dict({key.removeprefix("linear."): value for key, value in load_file(weights).items()})
    activation = getattr(nn, config["activation_function"].rpartition(".")[2])
    return nn.Sequential(linear, activation())


def _config_of(model: str, module: dict[str, Any]) -> dict[str, Any]:
    path = _file_of(model, f"{module['path']}/config.json")
    if not path:
        raise CortexError(f"{model}: lists the module {module['path']}, but has no config.json for it.")
    config: dict[str, Any] = read_json(path)
    return config


def _file_of(model: str, name: str) -> Path | None:
    """In a folder or on the Hub; None if the model has no such file."""
    if os.path.isdir(model):
        return Path(model, name) if Path(model, name).is_file() else None
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        return Path(hf_hub_download(model, name))
    except EntryNotFoundError:
        return None
