"""One row for each pair, with every system's caption and verdict, and the filters over them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cortex.analysis.metrics import WITHOUT_JAVA
from cortex.analysis.scoring import ScoreSheet
from cortex.analysis.verdicts import Judgement, judge_pair
from cortex.clevr.graph import NO_CHANGE, PAIR_TYPES
from cortex.data.dataset import Dataset, Pair
from cortex.data.predictions import Matched

# The properties of a pair that accuracy is broken down by, with their values in order.
FACETS: dict[str, tuple[str, tuple[str, ...]]] = {
    "type": ("change type", PAIR_TYPES),
    "objects": ("objects in the scene", ("3-4", "5-6", "7-8", "9-10")),
    "size": ("size of the changed object", ("small", "large")),
    "shift": ("camera shift", ("slight", "medium", "large")),
}
GROUPS = ("both", "first", "second", "neither")
SHIFT_EDGES = (1.73, 2.19)  # scene units: about the thirds of generated pairs
OVERLAP_EDGES = (0.44, 0.57)  # about the thirds of CLEVR-Change's own measure


@dataclass(frozen=True)
class Selection:
    """Empty fields select everything. `verdict` and `said` are about `system`, or the first one."""

    type: str = ""
    objects: str = ""
    size: str = ""
    shift: str = ""
    group: str = ""
    system: str = ""
    verdict: str = ""
    said: str = ""
    search: str = ""
    sort: str = ""  # a column; with a leading minus, descending


class Results:
    def __init__(self, dataset: Dataset, pairs: Sequence[Pair], systems: Sequence[Matched]) -> None:
        self.dataset = dataset
        self.pairs = [pair for pair in pairs if any(pair.id in system.captions for system in systems)]
        self.systems = [
            Matched(s.name, {p.id: s.captions[p.id] for p in self.pairs if p.id in s.captions}, leak=s.leak)
            for s in systems
        ]
        self.names = [system.name for system in systems]
        self.table = pd.DataFrame([self._row(pair) for pair in self.pairs], columns=self._columns())
        if len(systems) >= 2:
            a, b = self.table["verdict 0"], self.table["verdict 1"]
            group = np.array(GROUPS)[2 * (a != "correct").to_numpy(int) + (b != "correct").to_numpy(int)]
            self.table["group"] = np.where(self.judged(0) & self.judged(1), group, "")
        texts = self.table[["id", "reference", *(f"caption {k}" for k in range(len(systems)))]]
        self._text = pd.Series(["\n".join(row).lower() for row in texts.itertuples(index=False)], dtype=object)

    @cached_property
    def sheet(self) -> ScoreSheet | None:
        """The metrics that need no Java, for the systems that have references."""
        scored = [s for s in self.systems if any(self.dataset.by_id[i].references for i in s.captions)]
        return ScoreSheet.of(self.dataset, scored, WITHOUT_JAVA, use_java=False) if scored else None

    @cached_property
    def known_facets(self) -> list[str]:
        return [facet for facet in FACETS if (self.table[facet] != "").any()]

    def judged(self, k: int) -> pd.Series:
        """The pairs on which system k is either right or wrong."""
        return ~self.table[f"verdict {k}"].isin(("", "unparsed"))

    def select(self, selection: Selection) -> pd.DataFrame:
        table, k = self.table, self.names.index(selection.system) if selection.system in self.names else 0
        wanted = {column: getattr(selection, column) for column in (*FACETS, "group")}
        wanted |= {f"verdict {k}": selection.verdict, f"said {k}": selection.said}
        mask = np.ones(len(table), bool)
        for column, value in wanted.items():
            if value:
                mask &= (table[column] == value).to_numpy(bool)
        for word in selection.search.lower().split():
            mask &= self._text.str.contains(word, regex=False).to_numpy(bool)
        chosen, column = table[mask], selection.sort.removeprefix("-")
        if column == "id":
            return chosen[::-1] if selection.sort.startswith("-") else chosen
        if column in table.columns:
            return chosen.sort_values(column, ascending=not selection.sort.startswith("-"), kind="stable")
        return chosen

    def _columns(self) -> list[str]:
        by_system = (
            f"{part} {k}" for k in range(len(self.systems)) for part in ("caption", "verdict", "said", "overlap")
        )
        return ["id", "reference", *FACETS, "group", *by_system]

    def _row(self, pair: Pair) -> list[object]:
        graph, overlap = self.dataset.graph(pair), self.dataset.view_overlap(pair)
        judgements = [
            judge_pair(system.captions[pair.id], self.dataset, pair, graph)
            if pair.id in system.captions
            else Judgement("")
            for system in self.systems
        ]
        objects = shift = ""
        if graph:
            objects = FACETS["objects"][1][min(max(len(graph.before.objects) - 3, 0) // 2, 3)]
            shift = FACETS["shift"][1][sum(graph.camera_shift > edge for edge in SHIFT_EDGES)]
        elif overlap is not None and pair.change_type != NO_CHANGE:
            shift = FACETS["shift"][1][sum(overlap < edge for edge in OVERLAP_EDGES)]
        size = next((judgement.true_size for judgement in judgements if judgement.true_size), "")
        reference = next(filter(None, pair.references), "")
        row: list[object] = [pair.id, reference, pair.change_type or "", objects, size, shift, ""]
        for system, judgement in zip(self.systems, judgements, strict=True):
            said = judgement.claims.change if judgement.claims else ""
            row += [system.captions.get(pair.id, ""), judgement.verdict, said, judgement.overlap]
        return row
