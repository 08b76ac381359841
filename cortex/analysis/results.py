"""One row for each pair, with every system's caption and verdict, and the filters over them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cortex.analysis.judging import Judgement, Truth
from cortex.analysis.metrics import WITHOUT_JAVA
from cortex.analysis.scoring import ScoreSheet
from cortex.data.changes import PAIR_TYPES
from cortex.data.dataset import Dataset, Pair
from cortex.data.predictions import Matched
from cortex.extensions import extensions

# The properties of a pair that accuracy is broken down by, with their values in order.
FACETS: dict[str, tuple[str, tuple[str, ...]]] = {
    "type": ("change type", PAIR_TYPES),
    "thing": ("thing that changed", ()),
    **{name: facet for table in extensions("facets") for name, facet in table.items()},
}
GROUPS = ("both", "first", "second", "neither")


@dataclass(frozen=True)
class Selection:
    """Empty fields select everything. `verdict` and `said` are about `system`, or the first one."""

    type: str = ""
    thing: str = ""
    objects: str = ""
    hidden: str = ""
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

    def values_of(self, facet: str) -> list[str]:
        """In their own order, or else the commonest first."""
        present, order = [value for value in self.table[facet].value_counts().index if value], FACETS[facet][1]
        return [*(value for value in order if value in present), *(value for value in present if value not in order)]

    def judged(self, k: int) -> pd.Series:
        """The pairs on which system k is either right or wrong."""
        return ~self.table[f"verdict {k}"].isin(("", "unparsed"))

    def select(self, selection: Selection, notes: Mapping[str, str] | None = None) -> pd.DataFrame:
        """The search also looks in `notes`, which are by pair id."""
        table, k = self.table, self.names.index(selection.system) if selection.system in self.names else 0
        wanted = {column: getattr(selection, column) for column in (*FACETS, "group")}
        wanted |= {f"verdict {k}": selection.verdict, f"said {k}": selection.said}
        mask = np.ones(len(table), bool)
        for column, value in wanted.items():
            if value:
                mask &= (table[column] == value).to_numpy(bool)
        for word in selection.search.lower().split():
            noted = table["id"].isin([pair_id for pair_id, text in (notes or {}).items() if word in text.lower()])
            mask &= self._text.str.contains(word, regex=False).to_numpy(bool) | noted.to_numpy(bool)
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
        truth, annotations = Truth.of(self.dataset, pair), self.dataset.annotations
        captions = [system.captions.get(pair.id) for system in self.systems]
        judgements = [Judgement("") if caption is None else truth.judge(caption) for caption in captions]
        facets = {"type": pair.change_type or "", **(annotations.facets(pair, truth.scene) if annotations else {})}
        for judgement in judgements:
            facets |= judgement.facets
        row: list[object] = [pair.id, next(iter(truth.references), ""), *(facets.get(name, "") for name in FACETS), ""]
        for caption, judgement in zip(captions, judgements, strict=True):
            row += [caption or "", judgement.verdict, judgement.said, judgement.overlap]
        return row
