"""Builds the frozen parts that a config names. Systems that name the same part share one instance."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from cortex.data.text import read_json
from cortex.errors import CortexError
from cortex.extensions import EXTENSIONS, extension
from cortex.files import bundled
from cortex.parts.backbones import RESNET_101, Backbone, FeatureFiles, ResNetBackbone
from cortex.parts.devices import pick_device, small_model_device
from cortex.parts.text_encoders import BERT, BertEncoder, TextEncoder
from cortex.parts.weights import CONFIG, weights_digest
from cortex.rte.released import ReleasedText
from cortex.rte.source import SentenceSource
from cortex.rte.vlm import RTE_TOKENS, VlmSource, load_vlm
from cortex.systems.loading import RunOptions
from cortex.systems.trained import FrozenParts

Spec = Mapping[str, Any]
SHIPPED = {"backbone": "imitator", "rte": "describer", "text": "text"}  # folders of `checkpoints`


def build_parts(config: Spec, folder: Path, options: RunOptions) -> FrozenParts:
    """`config` has "backbone", and for CORTEX also "rte" and "text". Their paths are relative to `folder`."""
    device = pick_device(options.device)
    backbone = _backbone(config["backbone"], folder, options, device)
    if not config.get("text"):
        return FrozenParts(backbone)
    rte = build_source(config.get("rte") or {}, options, folder, backbone)
    return FrozenParts(backbone, rte, _text_encoder(config["text"], folder, device), options.authors_protocol)


def build_source(
    spec: Spec, options: RunOptions, folder: Path = Path(), backbone: Backbone | None = None
) -> SentenceSource:
    device = pick_device(options.device)
    if options.rte == "describer" or (options.rte is None and spec.get("kind") == "describer"):
        # A backbone of kept cells has found the objects already, and is its own describer unless another is named.
        own = backbone if backbone and backbone.sparse and "path" not in spec else None
        reader = own or small_part(part_folder(spec, folder, "rte"), device)
        return extension("source", "describer")(reader, spec.get("relations", True))
    # A server or a folder of text comes from the user alone: a downloaded config must not send images anywhere.
    name = options.rte or spec.get("model") or ""
    if not options.rte and (spec.get("kind") != "vlm" or "://" in name):
        raise CortexError("This system was trained on sentences from a server or from files. Name them with --rte.")
    if name and Path(name).is_dir() and not (Path(name) / "config.json").is_file():
        return _released_text(Path(name).resolve())
    prompt = options.prompt or spec.get("prompt", "compositional")
    return VlmSource(load_vlm(name, device), prompt, spec.get("max_tokens", RTE_TOKENS))


def part_folder(spec: Spec, folder: Path, part: str) -> Path:
    """Where a small part lives: where its `spec` says, or else among the bundled ones."""
    shipped = "backbone" if spec.get("kind") == "scene" else SHIPPED[part]
    return (folder / spec["path"] if "path" in spec else bundled("checkpoints") / shipped).resolve()


def small_part(folder: Path, device: str) -> Any:
    """The backbone, describer or text encoder in a folder, whichever its config says that it is."""
    config = read_json(folder / CONFIG)
    if not isinstance(config, dict) or config.get("format") not in EXTENSIONS["part"]:
        raise CortexError(f"{folder / CONFIG}: is not a CORTEX backbone, describer or text encoder.")
    return _small_part(config["format"], folder, small_model_device(device), weights_digest(folder))


def _backbone(spec: Spec, folder: Path, options: RunOptions, device: str) -> Backbone:
    if spec.get("kind") in ("small", "scene"):
        return small_part(part_folder(spec, folder, "backbone"), device)
    if spec.get("kind") != "resnet":
        raise CortexError(f'{folder}: the backbone kind "{spec.get("kind")}" is unknown. Use small or resnet.')
    if options.features:
        return _feature_files(Path(options.features).resolve())
    return _resnet(spec.get("model", RESNET_101), spec.get("resize", "opencv"), device)


def _text_encoder(spec: Spec, folder: Path, device: str) -> TextEncoder:
    if spec.get("kind") == "small":
        return small_part(part_folder(spec, folder, "text"), device)
    if spec.get("kind") != "bert":
        raise CortexError(f'{folder}: the text encoder kind "{spec.get("kind")}" is unknown. Use small or bert.')
    return _bert(spec.get("model", BERT), device)


@cache
def _small_part(kind: str, folder: Path, device: str, _digest: str) -> Any:
    return extension("part", kind)(folder, device)


_resnet, _feature_files = cache(ResNetBackbone), cache(FeatureFiles)
_bert, _released_text = cache(BertEncoder), cache(ReleasedText)
