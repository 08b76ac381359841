"""Converts a checkpoint of the authors' code (CORTEX, DIRL, SCORER or SMART) to our model, once, at the edge."""

from __future__ import annotations

import pickle
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from cortex.data.text import read_json
from cortex.errors import CortexError
from cortex.models.captioner import Captioner
from cortex.models.config import ModelConfig
from cortex.models.vocabulary import SPECIAL, Vocabulary

# The first of these that starts an encoder key names the model.
MARKERS = {"itda.": "cortex", "scorer.": "scorer", "ssre.": "smart", "transformer.": "dirl"}
GROUPS = {"change_detector_state": "E.", "speaker_state": "S.", "cbr_state": "C."}

# (their prefix as a pattern, our prefix); the first that fits applies. None: stored, but never used.
CORTEX_KEYS = (
    (r"E\.text_img_att\.|S\.core\.embed_fc\.", None),
    (r"E\.embed_fc2\.0\.", "fuse."),
    (r"E\.embed_fc\.0\.", "join."),
    (r"E\.fc\.", "sentence."),
    (r"E\.itda\.cross_attention\.(\w+)_layer\.", r"itda.attention.\1."),
    (r"E\.self_attn\.(\w+)_layer\.", r"itda.static_target.\1."),
    (r"E\.cross_attn\.(\w+)_layer\.", r"itda.dynamic_target.\1."),
)
KEYS = (
    (r"E\.img\.0\.", "detector.project.linear."),
    (r"E\.w_embedding\.", "detector.project.cols."),
    (r"E\.h_embedding\.", "detector.project.rows."),
    (r"(E|S\.core)\.embed_fc\.0\.", "fuse."),
    (r"S\.core\.embed_fc\.1\.", "memory_norm."),
    # DIRL
    (r"E\.transformer\.(\d)\.norm1\.", r"detector.layers.\1.norm."),
    (r"E\.transformer\.", "detector.layers."),
    # SCORER
    (r"E\.scorer\.0\.attention\.(?:layer_)?(norm|logit_scale)", r"detector.first.\1"),
    (r"E\.scorer\.1\.attention\.(?:layer_)?(norm|logit_scale)", r"detector.last.\1"),
    (r"E\.scorer\.0\.", "detector.first."),
    (r"E\.scorer\.1\.", "detector.last."),
    (r"C\.conv1\.", "detector.cbr.mix."),
    (r"C\.mh_att\.", "detector.cbr.attention."),
    (r"C\.conv2\.0\.", "detector.cbr.imagine."),
    (r"C\.contra\.", "detector.cbr."),
    # SMART
    (r"E\.img\.1\.", "detector.project_norm."),
    (r"E\.ssre\.rpe_q\..*", "detector.relations.query_table"),
    (r"E\.ssre\.rpe_k\..*", "detector.relations.key_table"),
    (r"E\.ssre\.rpe_v\..*", "detector.relations.value_table"),
    (r"E\.ssre\.layer_norm\.", "detector.relations.norm."),
    (r"E\.ssre\.", "detector.relations.attention."),
    (r"E\.bef_cls_token", "detector.before_token"),
    (r"E\.aft_cls_token", "detector.after_token"),
    (r"E\.encoder\.layer_norm\.", "detector.cross_norm."),
    (r"E\.encoder\.", "detector.cross."),
    (r"E\.common_proj\.", "detector.common."),
    (r"E\.embed\.0\.", "detector.map_hidden."),
    (r"E\.embed\.1\.", "detector.map_norm."),
    (r"E\.att\.", "detector.map_logit."),
    (r"E\.", "detector."),
    # Decoders
    (r"S\.core\.fc\.0\.", "decoder.project."),
    (r"S\.core\.fc\.[12]\.", "decoder.word_norm."),
    (r"S\.core\.layer\.", "decoder.layers."),
    (r"S\.(core\.)?", "decoder."),
)
INNER_NAMES = {
    ".self_att.": ".self_attention.",
    ".cross_att.": ".cross_attention.",
    ".dec_enc_attention.": ".cross_attention.",
    ".hidden_intermediate.dense.": ".linear1.",
    ".output.dense.": ".linear2.",
    ".output.LayerNorm.": ".output_norm.",
    ".out_proj.": ".output.",
    ".pos1.0.": ".class_hidden.",
    ".weight_pos.": ".class_logits.",
    ".pos2.0.": ".class_embed.",
    ".pos2.2.": ".class_norm.",
    ".gate1x.0.": ".gate_hidden.",
    ".gate2x.": ".gate.",
}
LFS_POINTER = b"version https://git-lfs."
WITH_COORDINATES = 1026  # input channels: ResNet's 1024, a column and a row
POSITION_TABLE = "S.core.position_enc.pe"


@dataclass(frozen=True)
class ImportedModel:
    name: str  # cortex, dirl, scorer or smart
    model: Captioner
    parameters: int  # counted as the releases do: with unused keys, without SCORER's CBR
    unused: int


def import_checkpoint(path: Path) -> ImportedModel:
    state = _read_state(path)
    name = next((name for mark, name in MARKERS.items() if any(key.startswith(f"E.{mark}") for key in state)), None)
    if name is None:
        raise CortexError(
            f"{path}: is not CORTEX, DIRL, SCORER or SMART. Its keys start: {', '.join(list(state)[:3])}."
        )
    try:
        model = Captioner(_infer_config(name, state))
    except KeyError as error:
        raise CortexError(
            f"{path}: looks like {name.upper()}, but lacks the key {error.args[0].partition('.')[2]}."
        ) from error
    del state[POSITION_TABLE]
    converted, unused = _rename(state, (*CORTEX_KEYS, *KEYS) if name == "cortex" else KEYS)

    ours = model.state_dict()
    for key, value in ours.items():
        if key.startswith("detector.cbr."):  # never saved by the release, and only used in a loss
            converted.setdefault(key, value)
    odd = sorted(ours.keys() ^ converted.keys())
    odd = odd or [key for key in ours if ours[key].squeeze().shape != converted[key].squeeze().shape]
    if odd:
        raise CortexError(f"{path}: looks like {name.upper()}, but {len(odd)} weights differ from it, first {odd[0]}.")
    model.load_state_dict({key: value.reshape(ours[key].shape) for key, value in converted.items()})
    used = sum(value.numel() for key, value in ours.items() if not key.startswith("detector.cbr."))
    return ImportedModel(name, model.eval(), used + unused, unused)


def read_vocabulary(path: Path, size: int) -> Vocabulary:
    ids = read_json(path)
    if not isinstance(ids, dict) or not all(isinstance(index, int) for index in ids.values()):
        raise CortexError(f"{path}: is not a vocabulary. Expected an object of words and their ids.")
    words = sorted(ids, key=ids.__getitem__)
    if tuple(words[:4]) != SPECIAL or sorted(ids.values()) != list(range(len(ids))):
        raise CortexError(f"{path}: is not a vocabulary. Ids must count up from {', '.join(SPECIAL)}.")
    if len(words) != size:
        raise CortexError(f"{path}: is the wrong vocabulary. It has {len(words)} words and the checkpoint has {size}.")
    return Vocabulary(words)


def _read_state(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise CortexError(f"{path}: no such file.")
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise CortexError(f"{path}: is a Git LFS pointer, not the weights. Run git lfs pull, or use --published.")
    try:
        # The run's config is a pickled dict subclass. Plain dict stands in for it, and nothing else is let in.
        with torch.serialization.safe_globals([(dict, "utils.attr_dict.AttrDict")]):
            checkpoint: Any = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch reports damage with half a dozen types
        found = re.search(r"GLOBAL ([\w.]+)", str(error))
        if found and isinstance(error, pickle.UnpicklingError):
            raise CortexError(f"{path}: holds a pickled {found[1]}, which is not safe to load.") from error
        raise CortexError(f"{path}: is truncated, damaged or not a PyTorch checkpoint. Download it again.") from error
    groups = {key: value for key, value in checkpoint.items() if key in GROUPS} if isinstance(checkpoint, dict) else {}
    if not all(isinstance(groups.get(key), dict) for key in list(GROUPS)[:2]):
        raise CortexError(f"{path}: is an unknown model. It lacks change_detector_state and speaker_state.")
    return {
        GROUPS[group] + key.removeprefix("module."): value for group in groups for key, value in groups[group].items()
    }


def _infer_config(name: str, state: Mapping[str, Tensor]) -> ModelConfig:
    length, word_width = state[POSITION_TABLE].shape[-2:]
    return ModelConfig(
        detector="dirl" if name == "cortex" else name,
        rte=name == "cortex",
        itda="release" if name == "cortex" else None,
        coordinates=state["E.img.0.weight"].shape[1] == WITH_COORDINATES,
        vocabulary_size=len(state["S.logit.weight"]),
        max_length=length,
        word_width=word_width,
        normed_words="S.core.fc.1.weight" in state,
        normed_memory=name == "dirl" and "S.core.embed_fc.1.weight" in state,
    )


def _rename(state: Mapping[str, Tensor], rules: tuple[tuple[str, str | None], ...]) -> tuple[dict[str, Tensor], int]:
    converted: dict[str, Tensor] = {}
    unused = 0
    for key, value in state.items():
        pattern, prefix = next((rule for rule in rules if re.match(rule[0], key)), ("", ""))
        if prefix is None:
            unused += value.numel()
            continue
        key = re.sub(pattern, prefix, key, count=1)
        for theirs, ours in INNER_NAMES.items():
            key = key.replace(theirs, ours)
        stem, stacked, kind = key.rpartition("in_proj_")
        if stacked:
            converted |= {
                f"{stem}{n}.{kind}": v for n, v in zip(("query", "key", "value"), value.chunk(3), strict=True)
            }
        else:
            converted[key] = value
    return converted, unused
