"""One row for each pair, with every system's caption and verdict, and the filters over them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cortex.data.changes import PAIR_TYPES
from cortex.data.dataset import Dataset, Pair
from cortex.data.predictions.files import Predictions
from cortex.evaluation.judges.control import shuffled_control
from cortex.evaluation.judges.judging import PARTLY_CHECKED, Judge, Judgement, Overrides, Scope, Truth, scope_of
from cortex.extensions import extensions

# The properties of a pair that accuracy is broken down by: each one's label, and its values in order.
FACETS: dict[str, tuple[str, tuple[str, ...]]] = {
    "type": ("change type", PAIR_TYPES),
    "thing": ("thing that changed", ()),
    **{name: facet for table in extensions("facets") for name, facet in table.items()},
}
GROUPS = ("both", "first", "second", "neither")  # which of the first two systems are right
UNDECIDED = "undecided"  # in no group: one of the two captions is missing, unreadable or only partly checked
# Selections of several verdicts at once.
ANY_ERROR, JUDGED, BY_PERSON = "any_error", "judged", "by_you"
# For each system. Where a person gave the verdict in force, "overruled" is the judge's, and "reason" the person's.
SYSTEM_COLUMNS = ("caption", "verdict", "outcome", "reason", "said", "overlap", "overruled")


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
    """In `table`, the columns of system k are named as in "verdict 0"."""

    def __init__(
        self, dataset: Dataset, pairs: Sequence[Pair], systems: Sequence[Predictions], judge: Judge | None = None
    ) -> None:
        self.dataset, self.judge = dataset, judge
        self.overrides = Overrides()
        self.pairs = [pair for pair in pairs if any(pair.id in system.captions for system in systems)]
        self.row_of = {pair.id: row for row, pair in enumerate(self.pairs)}
        self.systems = [
            Predictions(each.name, {i: each.captions[i] for i in self.row_of if i in each.captions}, leak=each.leak)
            for each in systems
        ]
        self.names = [system.name for system in systems]
        self.table = self._grouped(self._rows(self.pairs))
        self.controls = [shuffled_control(dataset, system.captions, judge) for system in self.systems]

    def overruled(self, overrides: Overrides) -> Results:
        """A copy in which a person's verdicts stand in for the judge's. Only their pairs are judged again."""
        results = copy(self)
        results.overrides = overrides
        vars(results).pop("_searchable", None)  # it holds the reasons
        places = [row for row, pair in enumerate(self.pairs) if pair.id in overrides.by_pair]
        if places:
            changed = results._rows([self.pairs[row] for row in places]).set_axis(places)
            results.table = self._grouped(pd.concat([self.table.drop(places), changed]).sort_index())
        return results

    @cached_property
    def scope(self) -> Scope:
        return scope_of(self.dataset, self.judge)

    @cached_property
    def known_facets(self) -> list[str]:
        return [facet for facet in FACETS if (self.table[facet] != "").any()]

    def values_of(self, facet: str) -> list[str]:
        """In their own order, or else the commonest first."""
        present = [value for value in self.table[facet].value_counts().index if value]
        return in_order(present, FACETS[facet][1])

    def judged(self, k: int) -> pd.Series:
        """The pairs on which system k is either right or wrong."""
        return ~self.table[f"verdict {k}"].isin(("", "unparsed"))

    def wrong(self, k: int) -> pd.Series:
        return self.judged(k) & (self.table[f"verdict {k}"] != "correct")

    def outcomes(self, k: int, among: pd.Series | None = None) -> Counter[str]:
        """Of system k's verdicts, with the partly checked apart from the correct."""
        column = self.table[f"outcome {k}"]
        return Counter((column if among is None else column[among]).tolist())

    def by_pair(self, column: str) -> dict[str, str]:
        return dict(zip(self.table["id"].tolist(), self.table[column].tolist(), strict=True))

    def ids(self, mask: pd.Series) -> list[str]:
        return list(self.table["id"][mask].tolist())

    def place_of(self, system: str) -> int:
        """The k of that system, or of the first."""
        return self.names.index(system) if system in self.names else 0

    def select(self, selection: Selection, notes: Mapping[str, str] | None = None) -> pd.DataFrame:
        """The search also looks in `notes`, which are by pair id."""
        k = self.place_of(selection.system)
        wanted = {column: getattr(selection, column) for column in (*FACETS, "group")}
        wanted[f"said {k}"] = selection.said
        mask = pd.Series(True, self.table.index)
        for column, value in wanted.items():
            if value:
                mask &= self.table[column] == value
        if selection.verdict:
            mask &= self._with_verdict(k, selection.verdict)
        for word in selection.search.lower().split():
            noted = [pair_id for pair_id, text in (notes or {}).items() if word in text.lower()]
            mask &= self._searchable.str.contains(word, regex=False) | self.table["id"].isin(noted)
        return _sorted(self.table[mask], selection.sort)

    def _with_verdict(self, k: int, verdict: str) -> pd.Series:
        if verdict == ANY_ERROR:
            return self.wrong(k)
        if verdict == JUDGED:
            return self.judged(k)
        if verdict == BY_PERSON:
            return self.table[f"overruled {k}"] != ""
        return self.table[f"outcome {k}"] == verdict

    @cached_property
    def _searchable(self) -> pd.Series:
        texts = self.table.filter(regex="^(id|reference|caption|reason)")
        return pd.Series(["\n".join(row).lower() for row in texts.itertuples(index=False)], dtype=object)

    def _rows(self, pairs: Sequence[Pair]) -> pd.DataFrame:
        by_system = [f"{column} {k}" for k in range(len(self.names)) for column in SYSTEM_COLUMNS]
        return pd.DataFrame([self._row(pair) for pair in pairs], columns=["id", "reference", *FACETS, *by_system])

    def _row(self, pair: Pair) -> list[object]:
        truth = Truth.of(self.dataset, pair, self.overrides, self.judge)
        facets = {"type": pair.change_type or ""}
        if self.dataset.annotations:
            facets |= self.dataset.annotations.facets(pair, truth.scene)
        by_system: list[object] = []
        for system in self.systems:
            caption = system.captions.get(pair.id)
            judgement = Judgement("") if caption is None else truth.judge(caption)
            facets |= judgement.facets
            overlap = np.nan if judgement.overlap is None else judgement.overlap
            by_system += [caption or "", judgement.verdict, judgement.outcome, " ".join(judgement.reasons)]
            by_system += [judgement.said, overlap, judgement.judges_verdict]
        reference = next(iter(truth.references), "")
        return [pair.id, reference, *(facets.get(name, "") for name in FACETS), *by_system]

    def _grouped(self, table: pd.DataFrame) -> pd.DataFrame:
        if len(self.names) < 2:
            return table.assign(group="")
        undecided = table[["outcome 0", "outcome 1"]].isin(("", "unparsed", PARTLY_CHECKED)).any(axis="columns")
        first_right, second_right = table["outcome 0"] == "correct", table["outcome 1"] == "correct"
        conditions = [undecided, first_right & second_right, first_right, second_right]
        return table.assign(group=np.select(conditions, [UNDECIDED, "both", "first", "second"], "neither"))


def in_order(values: Sequence[str], order: Sequence[str]) -> list[str]:
    """Those that `order` names come first, and the others keep their places."""
    return [value for value in order if value in values] + [value for value in values if value not in order]


def _sorted(table: pd.DataFrame, sort: str) -> pd.DataFrame:
    column, descending = sort.removeprefix("-"), sort.startswith("-")
    if column == "id":  # the dataset's own order
        return table[::-1] if descending else table
    if column in table.columns:
        return table.sort_values(column, ascending=not descending, kind="stable")
    return table
