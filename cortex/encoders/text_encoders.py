"""Text encoders give one frozen vector for each sentence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from cortex.data.text import read_json
from cortex.encoders.batches import HalvingBatch
from cortex.encoders.devices import on_accelerator
from cortex.encoders.hub import hub_errors, import_transformers, model_digest, model_file, shared_model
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


class PooledEncoder(TextEncoder):
    """Any text model, pooled as its sentence-transformers files say.

    Without those files, a model with a [CLS] token is read there, as in the paper, and another gives its mean.
    """

    def __init__(self, model: str, device: str, only_cls: bool = False) -> None:
        """`only_cls` takes the first token's last hidden state whatever the files say, as the authors do with BERT."""
        transformers = import_transformers("A pretrained text encoder")
        self.device, self.max_tokens = device, MAX_TOKENS
        self.after_pooling: list[Any] = []
        with hub_errors(model):
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(model, padding_side="right")
            self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
            net = transformers.AutoModel.from_pretrained(model, dtype=torch.float32)
            self.net = (net.get_encoder() if net.config.is_encoder_decoder else net).to(device).eval()
            self.modes = ["cls" if only_cls or self.tokenizer.cls_token else "mean"]
            if not only_cls:
                self._read_modules(model)
            self.channels = self._forward(["A sentence."]).shape[1]
        self.id = f"text-{fingerprint(only_cls, model_digest(model), code_digest(__name__))}"
        self._run, self._batch = on_accelerator(self._forward), HalvingBatch(BATCH)

    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        vectors = self._batch.map(lambda batch: list(self._run(list(batch))), sentences)
        return np.array(list(vectors), np.float32).reshape(len(sentences), self.channels)

    def _read_modules(self, model: str) -> None:
        for module in _optional_json(model, "modules.json") or []:
            kind = module["type"].rpartition(".")[2]
            if kind == "Pooling":
                self.modes = _pooling_modes(read_json(model_file(model, f"{module['path']}/config.json")))
            elif kind == "Dense":
                self.after_pooling.append(_dense_layer(model, module["path"]).to(self.device))
            elif kind == "Normalize":
                self.after_pooling.append(F.normalize)
            elif kind != "Transformer":
                raise CortexError(f"{model}: has a {kind} module, which CORTEX cannot run. Choose another encoder.")
        limits = _optional_json(model, "sentence_bert_config.json") or {}
        self.max_tokens = limits.get("max_seq_length") or MAX_TOKENS

    @torch.inference_mode()
    def _forward(self, sentences: list[str]) -> np.ndarray:
        inputs = self.tokenizer(
            sentences, padding=True, truncation=True, max_length=self.max_tokens, return_tensors="pt"
        ).to(self.device)
        states = self.net(**inputs).last_hidden_state
        vectors = torch.cat([_pooled(mode, states, inputs["attention_mask"]) for mode in self.modes], -1)
        for layer in self.after_pooling:
            vectors = layer(vectors)
        return vectors.cpu().numpy()


def embed(sentences: Sequence[str]) -> np.ndarray:
    """For the Similarity metric: (sentences, channels), of unit length."""
    vectors = shared_model(PooledEncoder, MINI_LM, "cpu").encode(sentences)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _pooled(mode: str, states: Tensor, mask: Tensor) -> Tensor:
    """(B, L, W) and (B, L) -> (B, W)."""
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


def _dense_layer(model: str, folder: str) -> nn.Module:
    config = read_json(model_file(model, f"{folder}/config.json"))
    weights = load_file(model_file(model, f"{folder}/model.safetensors"))
    linear = nn.Linear(config["in_features"], config["out_features"], config["bias"])
    linear.load_state_dict({key.removeprefix("linear."): value for key, value in weights.items()})
    activation = getattr(nn, config["activation_function"].rpartition(".")[2])
    return nn.Sequential(linear, activation())


def _optional_json(model: str, name: str) -> Any:
    from huggingface_hub.errors import EntryNotFoundError

    try:
        path = model_file(model, name)
    except EntryNotFoundError:
        return None
    return read_json(path) if path.is_file() else None
