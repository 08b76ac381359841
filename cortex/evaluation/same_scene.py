"""Whether two images that a user brought show one scene at all. A captioner assumes so, and may say "no change"."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from PIL import Image, ImageStat

from cortex.data.inputs import InputImage, InputPair
from cortex.evaluation.marks import without_counterpart

MEAN_COLORS_APART = 128  # of 255, in one channel: more than any change of light that leaves a scene visible
THUMBNAIL_SIDE = 32
WARNING = "These may be two different scenes: {}. The captions assume one scene, so do not trust them."


def scene_warnings(pair: InputPair, described: Mapping[str, Sequence[str]] | None) -> tuple[str, ...]:
    """`described` is the bundled describer's sentences. A VLM words the same scene too differently to count."""
    if described and _few_objects_in_common(described["before"], described["after"]):
        return (WARNING.format("they have few objects in common"),)
    before, after = (_mean_color(image) for image in pair.images)
    if max(abs(first - second) for first, second in zip(before, after, strict=True)) > MEAN_COLORS_APART:
        return (WARNING.format("their colors are entirely different"),)
    return ()


def _few_objects_in_common(before: Sequence[str], after: Sequence[str]) -> bool:
    """One change leaves at most one object of each image unmatched."""
    unmatched = min(map(sum, without_counterpart(before, after)))
    return unmatched > 1 and unmatched > min(len(before), len(after)) / 2


def _mean_color(source: InputImage) -> list[float]:
    return ImageStat.Stat(source.image.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.NEAREST)).mean
