"""Accuracy by pair type on 2,000 generated pairs that nothing was trained or tuned on."""

from __future__ import annotations

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.common import share, table
from cortex.clevr.training.evaluation import evaluate
from cortex.clevr.training.rebuild import WorkFolder
from cortex.data.changes import CHANGE_TYPES, PAIR_TYPES
from cortex.data.layouts.folders import open_dataset
from cortex.evaluation.judges.judging import Truth
from cortex.systems.loading import RunOptions, load_systems
from cortex.systems.names import bundled_systems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system", action="append", help="default: every bundled system")
    parser.add_argument("--work", type=Path, default=Path("runs"), help="where the pairs are rendered")
    arguments = parser.parse_args()
    dataset = open_dataset(WorkFolder(arguments.work).render_test_scenes(workers=2))

    rows: list[list[object]] = [["System", *PAIR_TYPES, "All changes", "Change map points right (chance)"]]
    for name, system in load_systems(arguments.system or bundled_systems(), RunOptions()).items():
        outcome = evaluate(system, dataset)
        right: dict[str | None, list[bool]] = defaultdict(list)
        verdicts: Counter[str] = Counter()
        for pair in dataset.pairs:
            judgement = Truth.of(dataset, pair).judge(outcome.captions[pair.id])
            right[pair.change_type].append(judgement.is_right)
            verdicts[judgement.verdict] += 1
        hit, chance = (100 * value for value in outcome.pointing["change"])
        changes = share([is_right for kind in CHANGE_TYPES for is_right in right[kind]])
        by_type = (f"{100 * np.mean(right[kind]):.1f}" for kind in PAIR_TYPES)
        rows.append([name, *by_type, changes, f"{hit:.1f} ({chance:.1f})"])
        print(name, dict(verdicts.most_common()), outcome.pointing)
    table(*rows)


if __name__ == "__main__":
    main()
