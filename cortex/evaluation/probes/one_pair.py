"""Why did a system say that? Experiments on one pair, which change its input and run it again."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from cortex.data.dataset import KnownScene
from cortex.data.images.framing import framing_of
from cortex.data.inputs import SIDES, Ablation, InputImage, InputPair
from cortex.evaluation.probes.pointing import Trial
from cortex.explanation import Explanation, System
from cortex.systems.runner import Runner

DELETED_SHARE = 0.05  # of an image's cells, and at least one
RANDOM_DELETIONS = 4
COLOR_SAMPLE = (64, 64)  # pixels that an image's median color is taken from


class Influence(NamedTuple):
    side: str
    sentence: str
    change: float  # of the caption's log-probability when the sentence is left out


def sentence_influence(runner: Runner, system: System, pair: InputPair) -> list[Influence]:
    """The largest change first."""
    explanation = runner.explain(system, [pair])[0]
    texts = [(explanation.sentences or {}).get(side, []) for side in SIDES]
    places = [(image, number) for image in range(len(SIDES)) for number in range(len(texts[image]))]
    variants = [replace(pair, ablation=Ablation(sentence=place)) for place in places]
    whole, *without = runner.log_probabilities(system, [pair, *variants], explanation.caption)
    influences = [
        Influence(SIDES[image], texts[image][number], value - whole)
        for (image, number), value in zip(places, without, strict=True)
    ]
    return sorted(influences, key=lambda influence: -abs(influence.change))


def caption_probabilities(runner: Runner, system: System, pairs: Sequence[InputPair], caption: str) -> list[float]:
    """That the system says exactly this caption, for each of the pairs."""
    return [math.exp(value) for value in runner.log_probabilities(system, pairs, caption)]


def covered(source: InputImage, box: Sequence[float]) -> InputImage:
    """The image with a box (left, top, right, bottom, as fractions) painted in the image's median color."""
    left, right = sorted(box[0::2])
    top, bottom = sorted(box[1::2])

    def paint(original: Image.Image) -> Image.Image:
        pixels = np.asarray(original.resize(COLOR_SAMPLE)).reshape(-1, 3)
        color = tuple(np.median(pixels, 0).astype(int).tolist())
        image = original.copy()
        width, height = image.size
        ImageDraw.Draw(image).rectangle((left * width, top * height, right * width, bottom * height), color)
        return image

    return source.altered(("covered", left, top, right, bottom), paint)


def with_true_sentences(pair: InputPair, scene: KnownScene) -> InputPair:
    """Labels reach the model here. This is a diagnosis, and never a score."""
    return replace(pair, sentences=(scene.sentences("before"), scene.sentences("after")))


def deletion(
    runner: Runner, system: System, pair: InputPair, explanation: Explanation, rng: np.random.Generator
) -> Trial:
    """Zero the features of the change map's top cells in both images; for chance, as many cells drawn at random."""
    if (framing := framing_of(pair)).images:  # its maps cover each whole image, and its cells lie in the shared frame
        pair = framing.applied_to(pair)
        (explanation,) = runner.explain(system, [pair])
    weights = [explanation.maps["change"][side].ravel() for side in SIDES]
    kept = explanation.kept or dict.fromkeys(SIDES, np.ones_like(weights[0]))
    read = [np.flatnonzero(kept[side]) for side in SIDES]
    count = max(1, round(DELETED_SHARE * len(read[0])))
    top_cells = [cells[np.argsort(-weight[cells])[:count]] for weight, cells in zip(weights, read, strict=True)]
    random_cells = [[rng.choice(cells, count, replace=False) for cells in read] for _ in range(RANDOM_DELETIONS)]
    variants = [
        replace(pair, ablation=Ablation(cells=(tuple(before), tuple(after))))
        for before, after in (top_cells, *random_cells)
    ]
    whole, without_top, *without_random = runner.log_probabilities(system, [pair, *variants], explanation.caption)
    return Trial(whole - without_top, whole - float(np.mean(without_random)))
