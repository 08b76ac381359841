"""Accuracy by pair type on 2,000 generated pairs that nothing was trained or tuned on."""

from __future__ import annotations

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.common import share, table
from cortex.analysis.faithfulness import Trial, change_pointing
from cortex.analysis.verdicts import judge
from cortex.data.layouts import open_dataset
from cortex.data.store import Store
from cortex.data.views import Case
from cortex.files import bundled_systems
from cortex.models.loading import load_systems
from cortex.models.parts import RunOptions
from cortex.models.system import TrainedSystem
from cortex.scenes.graph import CHANGE_TYPES, PAIR_TYPES
from cortex.training.bundled import Workshop


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system", action="append", help="default: every bundled system")
    parser.add_argument("--work", type=Path, default=Path("runs"), help="where the pairs are rendered")
    arguments = parser.parse_args()
    dataset, store = open_dataset(Workshop(arguments.work).render_test_scenes(workers=2)), Store()

    rows: list[list[object]] = [["System", *PAIR_TYPES, "All changes", "Change map points right (chance)"]]
    for name, system in load_systems(arguments.system or bundled_systems(), RunOptions()).items():
        assert isinstance(system, TrainedSystem)
        right: dict[str, list[bool]] = defaultdict(list)
        peaks: list[Trial] = []
        verdicts: Counter[str] = Counter()
        for start in range(0, len(dataset.pairs), 16):
            pairs = dataset.pairs[start : start + 16]
            for pair, result in zip(
                pairs, system.explain_percepts(system.parts.perceive(Case.sharing(pairs, store))), strict=True
            ):
                graph = dataset.graph(pair)
                assert graph
                judgement = judge(result.caption, graph=graph)
                right[graph.change].append(judgement.is_right)
                verdicts[judgement.verdict] += 1
                peaks += change_pointing(result, graph)
        hit, chance = 100 * np.mean(peaks, 0)
        changes = share([outcome for kind in CHANGE_TYPES for outcome in right[kind]])
        rows.append(
            [name, *(f"{100 * np.mean(right[kind]):.1f}" for kind in PAIR_TYPES), changes, f"{hit:.1f} ({chance:.1f})"]
        )
        print(name, dict(verdicts.most_common()))
    table(*rows)


if __name__ == "__main__":
    main()
