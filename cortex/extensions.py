"""Special cases that general code finds here by name, and so need not import. Each kind is tried in order."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

EXTENSIONS: dict[str, dict[str, str]] = {
    # A folder -> a Dataset or None. Its docstring names it in the message for an unknown folder.
    "layout": {
        "CLEVR-Change": "cortex.clevr.layouts:clevr_change",
        "CLEVR-DC": "cortex.clevr.layouts:clevr_dc",
        "renamed": "cortex.clevr.layouts:renamed",
        "Spot-the-Diff": "cortex.data.layouts.folders:spot_the_diff",
        "split folders": "cortex.data.layouts.folders:split_folders",
        "image folder": "cortex.data.layouts.folders:image_folder",
        "two folders": "cortex.data.layouts.folders:folder_pair",
    },
    "annotation": {"clevr": "cortex.clevr.layouts:annotate"},  # adds to an opened dataset
    "id prefix": {"clevr": "cortex.clevr.ids:PREFIXES"},
    "foreign captions": {"clevr": "cortex.clevr.foreign_captions:evidence"},  # that a file is of another dataset
    "facets": {"clevr": "cortex.clevr.truth:FACETS"},  # labels, and values in their order
    "judge": {
        "clevr": "cortex.clevr.judge:GrammarJudge",
        "free text": "cortex.evaluation.judges.free_text.judge:FreeTextJudge",
    },
    "lexicon": {"clevr": "cortex.clevr.judge:Lexicon"},  # which words and sentences mean the same
    "embedding": {"sentences": "cortex.encoders.text_encoders:embed"},  # needs torch
    "command": {name: f"cortex.clevr.commands.{name}" for name in ("generate", "rebuild", "experiments")},
    # Frozen parts that ship as a folder, by the "format" in its config.json.
    "part": {
        "cortex-imitator": "cortex.encoders.small_backbone:SmallBackbone",
        "cortex-backbone": "cortex.clevr.describer.reader:ObjectReader",
        "cortex-text": "cortex.clevr.text_encoder:SmallTextEncoder",
    },
    # Systems that are no checkpoint. Each has `load(device)`.
    "system": {"spotter": "cortex.extras.spotter.system:Spotter"},
    # The system for uploads that no other knows, and the gigabytes that its first use downloads.
    "photos": {"system": "cortex.extras.names:SPOTTER", "download": "cortex.extras.spotter.download:GIGABYTES"},
    "names": {"extras": "cortex.extras.names:NAMES"},
    "network": {"matcher": "cortex.extras.matcher.model:build_matcher"},
    "source": {"describer": "cortex.clevr.describer.source:Describer"},
    "corpus": {"scenes": "cortex.clevr.training.corpus:SceneCorpus"},
    "task": dict.fromkeys(("cells", "backbone", "closeups", "text"), "cortex.clevr.training.tasks:build_task"),
}


def extension(kind: str, name: str) -> Any:
    return resolve_name(EXTENSIONS[kind][name])


def extensions(kind: str) -> list[Any]:
    return [resolve_name(target) for target in EXTENSIONS[kind].values()]
