"""A system on disk: config.json, model.safetensors, and the small parts that the config points to."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cortex.encoders.backbones import RESNET_101
from cortex.encoders.devices import pick_device, small_model_device
from cortex.encoders.hub import model_digest
from cortex.encoders.text_encoders import BERT
from cortex.encoders.weights import CONFIG, WEIGHTS, load_weights, read_config, save_part
from cortex.errors import CortexError
from cortex.explanation import SystemInfo
from cortex.files import write_bytes
from cortex.models.captioner import Captioner
from cortex.models.vocabulary import Vocabulary
from cortex.storage.digests import file_digest, fingerprint
from cortex.systems.checkpoints.assembly import SHIPPED, SMALL_KINDS, build_parts, describer_of, part_folder
from cortex.systems.checkpoints.importer import ImportedModel, import_checkpoint, read_vocabulary
from cortex.systems.checkpoints.networks import build_network
from cortex.systems.frozen import FrozenParts
from cortex.systems.options import RunOptions
from cortex.systems.trained import TrainedSystem

DESCRIBER_REMARK = "The describer is trained on labels, so its sentences are more often true than a VLM's."
OBJECTS_REMARK = "A system on object features has the describer's knowledge in them."


def save_system(out: Path, model: Captioner, vocabulary: Vocabulary, config: Mapping[str, Any], base: Path) -> None:
    """`config` has "about" and the parts, whose paths are relative to `base`."""
    config = {**config, "model": asdict(model.config), "vocabulary": vocabulary.words, "tokens": vocabulary.tokens}
    small = config["about"]["size"] == "bundled"  # these go into git
    save_part(out, "system", model, gather_parts(config, base, out, share=True), half=small)


def gather_parts(config: Mapping[str, Any], base: Path, out: Path, share: bool) -> dict[str, Any]:
    """Copy the small parts into `out`, so that it stands alone. With `share`, one beside `out` is only named."""
    config = dict(config)
    for name in SHIPPED:
        spec = config.get(name)
        if spec and spec["kind"] in SMALL_KINDS:
            if name == "rte" and "path" not in spec and config["model"]["sparse"]:
                continue  # the backbone is the describer
            folder = part_folder(spec, base, name)
            if not (share and folder.parent == out.resolve().parent):
                copy_part(folder, out / name)
                folder = out / name
            config[name] = {**spec, "path": Path(os.path.relpath(folder.resolve(), out.resolve())).as_posix()}
    return config


def copy_part(source: Path, target: Path) -> None:
    for file in (WEIGHTS, CONFIG):
        write_bytes(target / file, (source / file).read_bytes())
    for inner in source.glob(f"*/{WEIGHTS}"):
        copy_part(inner.parent, target / inner.parent.name)


def load_folder(folder: Path, options: RunOptions) -> TrainedSystem:
    config = read_config(folder, "system")
    try:
        model = build_network(config["model"])
        vocabulary = Vocabulary(config["vocabulary"], config.get("tokens", "release"))
        _ = config["about"]["size"], config["backbone"]["kind"]
    except (KeyError, TypeError, AttributeError, CortexError) as error:
        raise CortexError(f"{folder / CONFIG}: is incomplete or has an unknown setting ({error}).") from error
    return _assemble(load_weights(folder, model), vocabulary, config, folder, model_digest(folder), options)


def load_authors_file(path: Path, vocab: Path | None, options: RunOptions) -> TrainedSystem:
    imported, vocabulary, config = _read_authors_file(path, vocab, None)
    digest = fingerprint(file_digest(path), vocabulary.words)
    return _assemble(imported.model, vocabulary, config, path.parent, digest, options)


def convert(path: Path, vocab: Path | None, out: Path, backbone: str | None = None) -> ImportedModel:
    imported, vocabulary, config = _read_authors_file(path, vocab, backbone)
    save_system(out, imported.model, vocabulary, config, out)
    return imported


def _read_authors_file(
    path: Path, vocab: Path | None, backbone: str | None
) -> tuple[ImportedModel, Vocabulary, dict[str, Any]]:
    imported = import_checkpoint(path)
    near = [path.with_name("transformer_vocab.json"), path.absolute().parent.parent / "data" / "transformer_vocab.json"]
    vocab = vocab or next((file for file in near if file.is_file()), None)
    if vocab is None:
        raise CortexError(f"{path}: holds no vocabulary. Give --vocab, or put transformer_vocab.json beside it.")
    cortex = imported.name == "cortex"
    resize = "pil" if imported.name == "smart" else "opencv"
    config: dict[str, Any] = {
        "about": {"size": "paper", "trained_on": f"the dataset of the run {path.stem}", "trained_with_leak": cortex},
        "backbone": {"kind": "resnet", "model": backbone or RESNET_101, "resize": resize},
    }
    if cortex:
        config |= {
            "rte": {"kind": "vlm", "prompt": "compositional", "version": 2},
            "text": {"kind": "bert", "model": BERT},
        }
    return imported, read_vocabulary(vocab, imported.model.config.vocabulary_size), config


def _assemble(
    model: Captioner, vocabulary: Vocabulary, config: Mapping[str, Any], folder: Path, digest: str, options: RunOptions
) -> TrainedSystem:
    parts, device = build_parts(config, folder, options), pick_device(options.device)
    model.to(small_model_device(device))
    part_ids = [part.id for part in (parts.backbone, parts.rte, parts.text) if part]
    identity = fingerprint(digest, part_ids, parts.authors_protocol)
    system = TrainedSystem(identity, _info(config, model, parts), parts, model, vocabulary)
    if system.info.bundled:  # generic features cannot tell whether an image is a CLEVR scene, so the describer is asked
        describer = describer_of(config.get("rte") or {}, folder, device, parts.backbone)
        system.out_of_distribution = describer.unfamiliar
    return system


def _info(config: Mapping[str, Any], model: Captioner, parts: FrozenParts) -> SystemInfo:
    """What a checkpoint says of itself, and what follows from its parts."""
    about, rte = config["about"], parts.rte
    size, trained_on, grounded = about["size"], about.get("trained_on", ""), about.get("grounded", False)
    role = " · ".join(filter(None, [size == "paper" and "paper size", trained_on and f"trained on {trained_on}"]))
    is_small, remote = config["backbone"]["kind"] in SMALL_KINDS, bool(rte and rte.remote)
    cheap = is_small and (not rte or rte.cheap)
    remark = DESCRIBER_REMARK if rte and rte.id.startswith("describer") else ""
    return SystemInfo(
        "" if size == "bundled" else role,
        trained_on,
        rte=rte.label if rte else None,
        itda=model.config.itda,
        grounded=grounded,
        itda_supervised=about.get("itda_supervised", grounded),
        sentence_grounding=about.get("sentence_grounding", False),
        trained_with_leak=about.get("trained_with_leak", False),
        leak=parts.authors_protocol,
        remark=OBJECTS_REMARK if parts.backbone.sparse else remark,
        bundled=size == "bundled",
        fitted=size == "custom",
        reads_sentences=model.config.rte,
        has_detector=model.detector.row_widths > 0,
        probabilities=True,
        needs_images=parts.backbone.reads_pixels,
        cheap=cheap,
        remote=remote,
        exclusive=not cheap and not (remote and is_small),
    )
