"""What each system needs: percent right with one input replaced, removed, reworded or edited.

The rewordings here were written apart from those that the text encoder is trained on, and nothing is tuned on them.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image

from benchmarks.common import table
from cortex.clevr.graph import ATTRIBUTES
from cortex.clevr.judge import judge
from cortex.clevr.sentences import Fact, fact_of, plain_sentence
from cortex.clevr.training.rebuild import WorkFolder
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset
from cortex.data.inputs import InputImage, InputPair, Sentences
from cortex.data.layouts.folders import open_dataset
from cortex.evaluation.judges.judging import Truth
from cortex.explanation import System
from cortex.storage.disk_cache import DiskCache
from cortex.systems.loading import load_systems
from cortex.systems.names import bundled_systems
from cortex.systems.options import RunOptions
from cortex.systems.runner import NO_SENTENCES

BATCH = 32
SYNONYMS = {"small": "tiny", "large": "big", "gray": "grey", "metal": "shiny", "rubber": "matte", "cube": "block"}
SYNONYMS |= {"sphere": "ball", "cyan": "teal", "purple": "violet"}
RELATIONS = {"left": "to the left of", "right": "to the right of", "front": "in front of", "behind": "behind"}
WORDINGS = (
    "Perched {relation} the {landmark} is a {color} {shape}, {size} and {material}.",
    "I can make out a {material} {color} {shape}, fairly {size}, which has been put {relation} a {landmark}.",
    "A {size} {shape} of {color} color with a {material} coating occupies the spot {relation} the {landmark}.",
    "**{color} {shape}**: {size}, {material}; position: {relation} the {landmark}.",
    "If you look {relation} the {landmark}, you'll spot a {color}, {size}, {material} {shape}.",
)
Labelled = tuple[InputPair, Callable[[str], bool]]  # with a test of a caption


class Edit(NamedTuple):
    kind: str
    after: list[Fact]
    caption: str  # one that follows the edit


def reworded(sentences: Sequence[str], random: Random) -> tuple[str, ...]:
    """The same facts in other words."""

    def word(value: str) -> str:
        return random.choice([value, SYNONYMS.get(value, value)])

    texts = []
    for fact in map(fact_of, sentences):
        subject = {name: word(value) for name, value in fact.subject.items()}
        if fact.relation:
            landmark = " ".join(map(word, fact.landmark.values()))
            texts.append(
                random.choice(WORDINGS).format(**subject, relation=RELATIONS[fact.relation], landmark=landmark)
            )
        else:
            texts.append("I can make out a {material} {color} {shape}, fairly {size}.".format(**subject))
    return tuple(texts)


def edits(facts: list[Fact], random: Random) -> Iterator[Edit]:
    """One sentence is added, deleted or given another color. The others stay as they are, as a person leaves them."""
    subjects = [fact.subject for fact in facts]
    unique = [k for k, subject in enumerate(subjects) if subjects.count(subject) == 1]
    new = {name: random.choice(values) for name, values in ATTRIBUTES.items()}
    if new not in subjects:
        yield Edit("added", [*facts, Fact(new)], f"the {' '.join(new.values())} has appeared")
    if unique:
        k = random.choice(unique)
        name = " ".join(subjects[k].values())
        yield Edit("deleted", facts[:k] + facts[k + 1 :], f"the {name} has disappeared")
        color = random.choice([color for color in ATTRIBUTES["color"] if color != subjects[k]["color"]])
        recolored = facts[k]._replace(subject={**subjects[k], "color": color})
        yield Edit("recolored", [*facts[:k], recolored, *facts[k + 1 :]], f"the {name} changed to {color}")


def percent_right(system: System, labelled: Sequence[Labelled]) -> float:
    hits = []
    for start in range(0, len(labelled), BATCH):
        pairs, tests = zip(*labelled[start : start + BATCH], strict=True)
        hits += [is_right(caption) for is_right, caption in zip(tests, system.caption(pairs), strict=True)]
    return 100 * float(np.mean(hits))


def labelled_pairs(dataset: Dataset, store: DiskCache, changed: bool) -> list[Labelled]:
    def test_of(truth: Truth) -> Callable[[str], bool]:
        return lambda caption: truth.judge(caption).is_right

    pairs = [pair for pair in dataset.pairs if (pair.change_type != NO_CHANGE) == changed]
    return [(InputPair.of(pair, store), test_of(Truth.of(dataset, pair))) for pair in pairs]


def sentences_of(system: System, pair: InputPair) -> Sentences:
    before, after = system.parts.rte.describe(pair.images)
    return tuple(before.sentences), tuple(after.sentences)


def conditions(system: System, labelled: Sequence[Labelled]) -> dict[str, float]:
    """The other pair is the next one, which shows another scene."""
    pairs, tests = [pair for pair, _ in labelled], [test for _, test in labelled]
    with_next = list(zip(pairs, [*pairs[1:], pairs[0]], strict=True))
    variants = {"As it is": pairs}
    if system.info.has_detector:
        variants["Another pair's detector output"] = [replace(pair, detected_on=other) for pair, other in with_next]
    if system.info.reads_sentences:
        random = Random(0)
        described = [sentences_of(system, pair) for pair in pairs]
        in_other_words = [(reworded(before, random), reworded(after, random)) for before, after in described]
        variants["Another pair's sentences"] = [replace(pair, described_on=other) for pair, other in with_next]
        variants["No sentences"] = [replace(pair, sentences=NO_SENTENCES) for pair in pairs]
        variants["Reworded"] = [replace(p, sentences=text) for p, text in zip(pairs, in_other_words, strict=True)]
    return {name: percent_right(system, list(zip(found, tests, strict=True))) for name, found in variants.items()}


def edits_followed(system: System, pairs: Sequence[InputPair]) -> dict[str, float]:
    """Both images are plain gray, so that only the sentences can show a change."""

    def test_of(edit: Edit) -> Callable[[str], bool]:
        return lambda caption: judge(caption, [edit.caption]).is_right

    random = Random(0)
    blank = InputImage(Image.new("RGB", (480, 320), "gray"))
    by_kind: dict[str, list[Labelled]] = {}
    for pair in pairs:
        before = sentences_of(system, pair)[0]
        for edit in edits(list(map(fact_of, before)), random):
            edited = InputPair(blank, blank, (before, tuple(map(plain_sentence, edit.after))))
            by_kind.setdefault(edit.kind, []).append((edited, test_of(edit)))
    return {f"Follows a sentence {kind}": percent_right(system, labelled) for kind, labelled in by_kind.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system", action="append", help="default: every bundled system")
    parser.add_argument("--work", type=Path, default=Path("runs"), help="where the pairs are rendered")
    parser.add_argument("--pairs", type=int, default=500, help="changed pairs (default: %(default)s)")
    arguments = parser.parse_args()
    dataset = open_dataset(WorkFolder(arguments.work).render_test_scenes(workers=2))
    labelled = labelled_pairs(dataset, DiskCache(), changed=True)[: arguments.pairs]

    results = {}
    for name, system in load_systems(arguments.system or bundled_systems(), RunOptions()).items():
        results[name] = conditions(system, labelled)
        if system.info.reads_sentences:
            results[name] |= edits_followed(system, [pair for pair, _ in labelled])
    measures = list(dict.fromkeys(measure for found in results.values() for measure in found))
    rows = [[name, *(f"{found[m]:.1f}" if m in found else "" for m in measures)] for name, found in results.items()]
    table(["System", *measures], *rows)


if __name__ == "__main__":
    main()
