"""From the `model` settings of a config or a checkpoint to a network: a paper's, or our matcher."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from cortex.data.readers.settings import checked
from cortex.extensions import extension
from cortex.models.captioner import Captioner
from cortex.models.config import ModelConfig

AS_IN_THE_PAPERS = {"fusion": "pooled", "landmarks": False}  # the settings that only the matcher changes


def build_network(settings: Mapping[str, Any]) -> Captioner:
    changed = {name: value for name, value in settings.items() if (name, value) not in AS_IN_THE_PAPERS.items()}
    if changed.keys() & AS_IN_THE_PAPERS.keys():
        matcher: Captioner = extension("network", "matcher")(settings)
        return matcher
    return Captioner(checked(ModelConfig, changed, "model"))
