"""What a system's captions get when they are shuffled among the pairs.

Free-text references are few and alike, so a caption often fits a pair that it was not written for.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from random import Random

from cortex.data.dataset import Dataset
from cortex.evaluation.judges.free_text.judge import FreeTextJudge
from cortex.evaluation.judges.judging import Judge, Truth, judge_for

SHUFFLED = "shuffled"
CONTROL_NOTE = "Shuffled: the same captions, each given to another pair. That is what chance alone gets."


def shuffled_captions(dataset: Dataset, captions: Mapping[str, str]) -> dict[str, str]:
    """By pair id, another pair's caption. Empty unless the references are free text, and there are two pairs."""
    if len(captions) < 2 or not isinstance(judge_for(dataset), FreeTextJudge):
        return {}
    ids = sorted(captions)
    Random(0).shuffle(ids)
    return {pair_id: captions[ids[place - 1]] for place, pair_id in enumerate(ids)}


def shuffled_control(dataset: Dataset, captions: Mapping[str, str], judge: Judge | None = None) -> Counter[str]:
    """How many of `shuffled_captions` get each of OUTCOMES. A person's verdicts play no part."""
    return Counter(
        Truth.of(dataset, dataset.by_id[pair_id], judge=judge).judge(caption).outcome
        for pair_id, caption in shuffled_captions(dataset, captions).items()
    )
