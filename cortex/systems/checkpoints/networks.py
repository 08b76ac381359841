"""From the `model` settings of a config or a checkpoint to a network: a paper's, or our matcher."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

from cortex.extras.matcher.model import LandmarkCaptioner, Matcher, MatcherConfig
from cortex.models.captioner import Captioner
from cortex.models.config import ModelConfig


def build_network(settings: MatcherConfig) -> Captioner:
    if settings.rte and settings.fusion == "rows":
        return Matcher(settings)
    if settings.rte and settings.landmarks:
        return LandmarkCaptioner(settings)
    return Captioner(ModelConfig(**_papers_settings(asdict(settings))))


def _papers_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {setting.name: settings[setting.name] for setting in fields(ModelConfig)}
