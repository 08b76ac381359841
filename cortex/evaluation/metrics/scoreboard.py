"""All that stands in a table of scores: the metrics, the floor, and the percentage of captions that are right."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from cortex.annotations.overrides import Overrides
from cortex.data.predictions.files import Predictions
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import Judge, Truth, scope_of
from cortex.evaluation.metrics.old_floor import FLOOR
from cortex.evaluation.metrics.per_pair import METRICS
from cortex.evaluation.metrics.scoring import RIGHT, ScoreSheet, Summary, Title, with_percent_right
from cortex.evaluation.metrics.significance import Difference, paired_difference
from cortex.evaluation.results import overruled_verdicts
from cortex.plurals import counted


class Scoreboard:
    """The slow work is done once. A person's overrides are laid over it when a summary is asked for."""

    def __init__(
        self,
        sheet: ScoreSheet,
        methods: Mapping[str, Sequence[Predictions]],
        with_floor: bool = False,
        title: Title = str,
        judge: Judge | None = None,
        verdicts: Mapping[str, Sequence[Mapping[str, str]]] | None = None,
    ) -> None:
        """`methods` holds the runs that `sheet` scored. `verdicts` are the judge's on them, where already known."""
        self.sheet, self.title, self.judge = sheet, title, judge
        self._captions = {name: [run.captions for run in methods[name]] for name in sheet.methods}
        self._verdicts = dict(verdicts or {})
        found = sheet.floor(use_java=sheet.runs[0].tokenizer == "java") if with_floor else None
        self.floor = found[0] if found else None
        self._floor_sheet = found[1] if found else None
        if self.floor and self._floor_sheet:
            self._captions[FLOOR] = [dict.fromkeys(self._floor_sheet.runs[0].ids, self.floor.caption)]
            if judge:
                self._verdicts[FLOOR] = [{}]  # a judge that was asked beforehand has not seen this caption

    @property
    def metrics(self) -> list[str]:
        return list(self.sheet.metrics)

    @property
    def floor_notes(self) -> list[str]:
        return [self.floor.method] if self.floor else []

    def summary(self, per_pair: bool = False) -> Summary:
        """The metrics alone."""
        summary = self.sheet.summary(per_pair, self.title)
        if self.floor and self._floor_sheet:
            summary[FLOOR] = self._floor_sheet.summary()[FLOOR] | self.floor._asdict()
        return summary

    def judged_summary(self, overrides: Overrides) -> Summary:
        return with_percent_right(self._summary, self.sheet.slices, self._overruled(overrides), self.title)

    def judge_notes(self, overrides: Overrides) -> list[str]:
        """What a table with the column RIGHT must say."""
        verdicts = self._overruled(overrides)
        verdicts.pop(FLOOR, None)
        if all(verdict == "unparsed" for runs in verdicts.values() for run in runs for verdict in run.values()):
            return ["The judge cannot read these captions or their references, so no percentage is right or wrong."]
        notes = [scope_of(self.sheet.dataset, self.judge).note]
        unread = {name: sum(list(run.values()).count("unparsed") for run in runs) for name, runs in verdicts.items()}
        if any(unread.values()):
            each = ", ".join(f"{count:,} of {self.title(name)}" for name, count in unread.items() if count)
            notes.append(f"{RIGHT} leaves out the captions that it cannot read: {each}.")
        given = sum(len(overruled_verdicts(run, overrides)) for name in verdicts for run in self._captions[name])
        if given:
            notes.append(f"A person gave {counted(given, 'verdict')} in its place.")
        return notes

    def against_floor(self) -> list[Difference]:
        if self._floor_sheet is None:
            return []
        floor = self._floor_sheet.runs
        found = [paired_difference((name, FLOOR), runs, floor) for name, runs in self.sheet.methods.items()]
        return [difference for difference in found if difference]

    def add_metric(self, metric: str) -> None:
        """For those that wait for Java, and so come later. The floor gets it too."""
        sheets = [sheet for sheet in (self.sheet, self._floor_sheet) if sheet]
        for scores in (scores for sheet in sheets for scores in sheet.runs):
            if metric not in scores.compute([metric]).statistics:
                raise CortexError(scores.unavailable[metric])
        metrics = [name for name in METRICS.values() if name in (*self.metrics, metric)]
        for sheet in sheets:
            sheet.metrics = metrics
        self._summary = self.summary()

    @cached_property
    def _summary(self) -> Summary:
        return self.summary()

    def _overruled(self, overrides: Overrides) -> dict[str, list[dict[str, str]]]:
        found = {}
        for name, runs in self._captions.items():
            if name not in self._verdicts:
                self._verdicts[name] = [self._judged(captions) for captions in runs]
            both = zip(self._verdicts[name], runs, strict=True)
            found[name] = [{**judged, **overruled_verdicts(captions, overrides)} for judged, captions in both]
        return found

    def _judged(self, captions: Mapping[str, str]) -> dict[str, str]:
        dataset = self.sheet.dataset
        return {
            pair_id: Truth.of(dataset, dataset.by_id[pair_id], judge=self.judge).judge(caption).verdict
            for pair_id, caption in captions.items()
        }
