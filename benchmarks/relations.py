"""Whether the judge confirms a caption whose relation is false, and what real systems get beside the shuffled control.

DATA holds captions/spot-the-diff/, and whatsup/pairs.csv with captions like "Move the cup to the left of the remote".
"""

from __future__ import annotations

import argparse
import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.common import table
from cortex.data.layouts.folders import open_dataset
from cortex.evaluation.judges.judging import PARTLY_CHECKED, Truth

OPPOSITES = {"to the left of": "to the right of", "behind": "in front of", "on": "under"}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}
INSTRUCTION = re.compile(rf"Move the (.+?) ({'|'.join(OPPOSITES)}) the (.+)")
# From a reference's thing, relation and landmark, the captions to judge.
ALTERATIONS: dict[str, Callable[[str, str, str], list[str]]] = {
    "unaltered": lambda thing, relation, landmark: [f"Move the {thing} {relation} the {landmark}"],
    "as a statement": lambda thing, relation, landmark: [f"The {thing} was moved {relation} the {landmark}."],
    "reversed": lambda thing, relation, landmark: [f"Move the {thing} {OPPOSITES[relation]} the {landmark}"],
    "every other relation": lambda thing, relation, landmark: [
        f"Move the {thing} {other} the {landmark}" for other in OPPOSITES if other != relation
    ],
    "another landmark": lambda thing, relation, _: [f"Move the {thing} {relation} the basket"],
    "thing and landmark swapped": lambda thing, relation, landmark: [f"Move the {landmark} {relation} the {thing}"],
    "an invented color": lambda thing, relation, landmark: [f"Move the pink {thing} {relation} the {landmark}"],
}


def outcomes(data: Path, alteration: str) -> Iterator[str]:
    dataset = open_dataset(data / "whatsup/pairs.csv")
    for pair in dataset.pairs:
        [parts] = INSTRUCTION.findall(pair.references[0])
        yield from (Truth.of(dataset, pair).judge(caption).outcome for caption in ALTERATIONS[alteration](*parts))


def row(name: str, counts: Counter[str]) -> list[object]:
    not_wrong = [counts["correct"], counts[PARTLY_CHECKED], counts["unparsed"]]
    return [name, counts.total(), *not_wrong, counts["wrong_relation"], counts.total() - sum(not_wrong)]


def main() -> None:
    from cortex.data.predictions.files import read_predictions
    from cortex.evaluation.judges.control import shuffled_control

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    data = parser.parse_args().data
    rows = [row(f"What'sUp, {name}", Counter(outcomes(data, name))) for name in ALTERATIONS]
    dataset = open_dataset(data / "captions/spot-the-diff")
    for file in sorted((dataset.root / "predictions").iterdir()):
        captions = read_predictions(file).match(dataset).captions
        judged = Counter(Truth.of(dataset, dataset.by_id[i]).judge(text).outcome for i, text in captions.items())
        rows += [row(file.stem, judged), row(f"{file.stem}, shuffled", shuffled_control(dataset, captions))]
    table(["Captions", "Count", "Confirmed", "Partly checked", "Unparsed", "Wrong relation", "All wrong"], *rows)


if __name__ == "__main__":
    main()
