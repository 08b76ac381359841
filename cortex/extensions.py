"""Special cases that general code finds here by name, and so need not import. Each kind is tried in order."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import Any

EXTENSIONS: dict[str, dict[str, str]] = {
    # Frozen parts that ship as a folder, by the "format" in its config.json.
    "part": {
        "cortex-imitator": "cortex.parts.imitator:Imitator",
        "cortex-backbone": "cortex.clevr.describer.reader:ObjectReader",
        "cortex-text": "cortex.clevr.text_encoder:SmallTextEncoder",
    },
    "source": {"describer": "cortex.clevr.describer.source:Describer"},
    "corpus": {"scenes": "cortex.clevr.training.corpus:SceneCorpus"},
    "task": dict.fromkeys(("cells", "backbone", "closeups", "text"), "cortex.clevr.training.tasks:build_task"),
}


def extension(kind: str, name: str) -> Any:
    return resolve_name(EXTENSIONS[kind][name])


def extensions(kind: str) -> list[Any]:
    return [resolve_name(target) for target in EXTENSIONS[kind].values()]
