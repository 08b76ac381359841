"""Has a VLM describe a dataset's images into the cache, with a preview at the start and a report at the end."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Pair
from cortex.data.inputs import InputImage, InputPair
from cortex.errors import CortexError
from cortex.plurals import counted, some
from cortex.rte.source import Description
from cortex.rte.vlm import VlmSource
from cortex.storage.disk_cache import DiskCache
from cortex.systems.failures import failures_in_words
from cortex.systems.processes import Processes, processes
from cortex.systems.split_run import BatchedRun

if TYPE_CHECKING:
    from cortex.systems.frozen import FrozenParts

TIMED_PAIRS = 4  # in the first batch: few enough to come soon, and enough to show the pace of a batch
SHOWN_IMAGES = 3


class DescribedImage(NamedTuple):
    digest: str
    name: str
    description: Description


DescribedPair = tuple[DescribedImage, DescribedImage]


def describe_ahead(
    parts: FrozenParts | None, pairs: Sequence[Pair], store: DiskCache, team: Processes | None = None
) -> dict[str, str]:
    """Does nothing unless a VLM writes the sentences. Every process of the `team` must call it, with all the pairs.

    Gives the cause for each pair that has no answer, as with a damaged image. An answer without sentences is only
    reported, unless all are so.
    """
    if parts is None or not isinstance(parts.rte, VlmSource):
        return {}
    team = team or processes()
    described, failures = _describe(parts, parts.rte, team.share(pairs), store, team)
    images = {image.digest: image for pair in described.values() for image in pair}
    failed = [image for image in images.values() if image.description.failure]
    if failed and len(failed) == len(images):
        raise CortexError(f"No image got a sentence. {failed[0].description.failure} Try another --rte or --prompt.")
    team.say(_failures_report(failed, len(images)), _same_text_report(pairs, described))
    return failures


def needs_asking(parts: FrozenParts, pairs: Sequence[Pair], store: DiskCache) -> bool:
    """Whether a VLM writes the sentences, and the cache lacks some."""
    source = parts.rte
    return isinstance(source, VlmSource) and any(_unanswered(parts, source, pair, store) for pair in pairs)


def _describe(
    parts: FrozenParts, source: VlmSource, pairs: Sequence[Pair], store: DiskCache, team: Processes
) -> tuple[dict[str, DescribedPair], dict[str, str]]:
    def work(batch: Sequence[InputPair]) -> list[DescribedPair]:
        images = [image for pair in batch for image in parts.described_images(pair)]
        results = [_described(*both) for both in zip(images, source.describe(images), strict=True)]
        return list(zip(results[::2], results[1::2], strict=True))

    unanswered = {pair.id: _unanswered(parts, source, pair, store) for pair in pairs}
    new = set().union(*unanswered.values())
    if new:
        team.say(f"Describing {counted(len(new), 'image')} with {source.label}.")
        source.vlm.load()
    run = BatchedRun(sorted(pairs, key=lambda pair: not unanswered[pair.id]), failures_in_words()(work), store)
    run.batch.size, started = TIMED_PAIRS, time.monotonic()
    described = {}
    for number, (pair, result) in enumerate(team.progress(run.results(), "Describing", len(pairs)), 1):
        if result:
            described[pair.id] = result
        if number == min(TIMED_PAIRS, len(pairs)):
            run.batch.size = max(1, source.batch // 2)
            first = {image.digest: image for both in described.values() for image in both if image.digest in new}
            if first:
                team.say(*_preview(list(first.values()), len(new) - len(first), time.monotonic() - started))
    return team.merged(described), team.merged(run.failures)


def _unanswered(parts: FrozenParts, source: VlmSource, pair: Pair, store: DiskCache) -> set[str]:
    """The digests of its images that the cache lacks."""
    images = parts.described_images(InputPair.of(pair, store))
    try:
        return {image.digest for image in images if not source.has_answer(image)}
    except CortexError:  # the run names an image that cannot be read
        return set()


def _described(image: InputImage, description: Description) -> DescribedImage:
    return DescribedImage(image.digest, str(Path(*Path(str(image.source)).parts[-2:])), description)


def _preview(first: Sequence[DescribedImage], remaining: int, seconds: float) -> list[str]:
    lines = []
    for _, name, description in first[:SHOWN_IMAGES]:
        lines += [name, *(f"  {line}" for line in description.sentences or [f"Failed. {description.failure}"])]
    if remaining:
        each = seconds / len(first)
        lines.append(
            f"At {each:.1f} s each, the other {counted(remaining, 'image')} will take about "
            f"{_duration(each * remaining)}. You can stop with Ctrl+C: the same command carries on."
        )
    return lines


def _duration(seconds: float) -> str:
    units = {"day": 86_400, "hour": 3600, "minute": 60}
    unit = next((unit for unit, length in units.items() if seconds >= 2 * length), "second")
    return counted(max(1, round(seconds / units.get(unit, 1))), unit)


def _failures_report(failed: Sequence[DescribedImage], total: int) -> str:
    line = f"{len(failed):,} of {counted(total, 'image')} failed to get sentences"
    if not failed:
        return f"{line}."
    names = some([image.name for image in failed])
    return f"{line} ({names}), and a system reads them without text. {failed[0].description.failure}"


def _same_text_report(pairs: Sequence[Pair], described: dict[str, DescribedPair]) -> str:
    """Equal text tells a system that nothing changed. Without labels, any two different files count as changed."""
    changed, same = 0, []
    for pair in pairs:
        if pair.id in described and pair.change_type != NO_CHANGE:
            before, after = described[pair.id]
            if before.digest != after.digest:
                changed += 1
                if set(before.description.sentences) == set(after.description.sentences) != set():
                    same.append(pair.id)
    names = f" ({some(same)})" if same else ""
    return f"{len(same):,} of {counted(changed, 'changed pair')} got the same text for both images{names}."
