"""Builds the frozen parts that a config names. Systems that name the same part share one instance."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cortex.data.text import read_json
from cortex.encoders.backbones import PAPER_SIDE, RESNET_101, Backbone, FeatureFiles, ResNetBackbone
from cortex.encoders.devices import pick_device, small_model_device
from cortex.encoders.hub import shared_model
from cortex.encoders.text_encoders import BERT, PooledEncoder, TextEncoder
from cortex.encoders.vision_models import TransformersBackbone
from cortex.encoders.weights import CONFIG
from cortex.errors import CortexError
from cortex.extensions import EXTENSIONS, extension
from cortex.files import bundled
from cortex.rte.asking import DETAILS
from cortex.rte.released import ReleasedText
from cortex.rte.source import SentenceSource
from cortex.rte.table import TABLE, TableSentences
from cortex.rte.vlm import VERSION, VlmSource, load_vlm
from cortex.systems.frozen import FrozenParts
from cortex.systems.options import RunOptions

Spec = Mapping[str, Any]
SMALL_KINDS = ("small", "scene", "describer")  # of parts whose weights travel with a system
# Folders of `checkpoints`, for a small part that names none. `backbone` holds the object features of `dirl-objects`.
SHIPPED = {"backbone": "imitator", "rte": "describer", "text": "text-encoder"}
OBJECT_FEATURES = "backbone"


def build_parts(config: Spec, folder: Path, options: RunOptions) -> FrozenParts:
    """`config` has "backbone", and for CORTEX also "rte" and "text". Their paths are relative to `folder`."""
    device = pick_device(options.device)
    backbone = _backbone(config["backbone"], folder, options, device)
    if not config.get("text"):
        return FrozenParts(backbone)
    spec = config.get("rte") or {}
    rte = build_source(stored_source(spec) if "format" in config else spec, options, folder, backbone)
    return FrozenParts(backbone, rte, _text_encoder(config["text"], folder, device), options.authors_protocol)


def build_source(
    spec: Spec, options: RunOptions, folder: Path = Path(), backbone: Backbone | None = None
) -> SentenceSource:
    device = pick_device(options.device)
    kind = options.rte or spec.get("kind")
    if kind == TABLE:
        return TableSentences()
    if kind == "describer":
        reader = describer_of(spec, folder, device, backbone)
        source: SentenceSource = extension("source", "describer")(reader, spec.get("relations", True))
        return source

    # A server or a folder of text comes from the user alone: a downloaded config must not send images anywhere.
    name = options.rte or spec.get("model") or ""
    if not options.rte and (kind != "vlm" or "://" in name):
        origin = f"a server's {spec['served_model']}" if "served_model" in spec else "a server or from files"
        raise CortexError(f"This system was trained on sentences from {origin}. Name them with --rte.")
    if name and Path(name).is_dir() and not Path(name, CONFIG).is_file():
        return shared_model(ReleasedText, Path(name).resolve())
    settings = _vlm_settings(spec, options)
    weights = None if options.rte else spec.get("weights")
    return VlmSource(load_vlm(name, device, weights, settings.get("version", VERSION)), settings)


def describer_of(spec: Spec, folder: Path, device: str, backbone: Backbone | None) -> Any:
    """A backbone of kept cells has found the objects already, and is its own describer unless another is named."""
    is_its_own = backbone and backbone.sparse and "path" not in spec
    return backbone if is_its_own else small_part(part_folder(spec, folder, "rte"), device)


def source_record(source: SentenceSource, spec: Spec, options: RunOptions) -> dict[str, Any]:
    """The "rte" of a system that is trained on `source`, which was built from `spec` and `options`."""
    if isinstance(source, VlmSource):
        return source.spec()
    if isinstance(source, ReleasedText):
        return {"kind": "given"}
    return {"kind": options.rte} if options.rte else dict(spec)


def stored_source(spec: Spec) -> dict[str, Any]:
    """A stored system's "rte". Releases before 0.4.0 wrote no version."""
    return {"version": 1, **spec} if spec.get("kind") in ("vlm", "given") else dict(spec)


def _vlm_settings(spec: Spec, options: RunOptions) -> dict[str, Any]:
    settings = dict(spec)
    if options.prompt:
        settings["prompt"] = options.prompt
    if options.detail and options.detail != spec.get("detail"):
        settings |= {"detail": options.detail, "max_tokens": DETAILS[options.detail].max_tokens, "version": VERSION}
    if settings.get("version", VERSION) not in range(1, VERSION + 1) or settings.get("detail", "low") not in DETAILS:
        raise CortexError(f'This release does not know the settings of "rte" ({dict(spec)}). A newer one may.')
    return settings


def part_folder(spec: Spec, folder: Path, part: str) -> Path:
    """Where a small part lives: where its `spec` says, or else among the bundled ones."""
    if "path" in spec:
        return Path(folder, spec["path"]).resolve()
    shipped = OBJECT_FEATURES if spec.get("kind") == "scene" else SHIPPED[part]
    return (bundled("checkpoints") / shipped).resolve()


def small_part(folder: Path, device: str) -> Any:
    """The backbone, describer or text encoder in a folder, whichever its config says that it is."""
    config = read_json(folder / CONFIG)
    if not isinstance(config, dict) or config.get("format") not in EXTENSIONS["part"]:
        raise CortexError(f"{folder / CONFIG}: is not a CORTEX backbone, describer or text encoder.")
    return shared_model(extension("part", config["format"]), folder, small_model_device(device))


def _backbone(spec: Spec, folder: Path, options: RunOptions, device: str) -> Backbone:
    kind, side = spec.get("kind"), spec.get("side", PAPER_SIDE)
    if kind in ("small", "scene"):
        backbone: Backbone = small_part(part_folder(spec, folder, "backbone"), device)
        return backbone
    if kind == "transformers" and "model" in spec:
        return shared_model(TransformersBackbone, spec["model"], side, device)
    if kind != "resnet":
        raise CortexError(
            f'{folder}: the backbone kind "{kind}" is unknown. Use small, resnet, or transformers with a model.'
        )
    if options.features:
        return FeatureFiles(Path(options.features).resolve())
    return shared_model(ResNetBackbone, spec.get("model", RESNET_101), spec.get("resize", "opencv"), device, side)


def _text_encoder(spec: Spec, folder: Path, device: str) -> TextEncoder:
    kind = spec.get("kind")
    if kind == "small":
        encoder: TextEncoder = small_part(part_folder(spec, folder, "text"), device)
        return encoder
    if kind not in ("bert", "pooled"):
        raise CortexError(f'{folder}: the text encoder kind "{kind}" is unknown. Use small, bert or pooled.')
    return shared_model(PooledEncoder, spec.get("model", BERT), device, kind == "bert")
