"""One pair with every system's result, arranged for a page, a report or a figure."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cortex.analysis.marks import Token, mark_caption, without_counterpart
from cortex.analysis.verdicts import VERDICTS, Judgement, judge_pair, sentence_is_true
from cortex.clevr.graph import PairGraph
from cortex.data.dataset import Dataset, Pair
from cortex.data.predictions import Matched
from cortex.data.views import SIDES, Case, View
from cortex.errors import CortexError
from cortex.explanation import Explanation, Maps, System, SystemInfo, Word
from cortex.export.html import image_uri, system_title

Explain = Callable[[System, Case], Explanation]
MEANINGS = {
    "paper": "ITDA attention, by the paper's equations: where the sentence looks in its own image (static) and in "
    "the other (dynamic).",
    "release": "ITDA attention, as in the authors' release: where the sentence meets a difference between the "
    "images, which need not be the object that it names.",
}


class CaptionRow(NamedTuple):
    name: str
    tokens: list[tuple[Token, int | None]]  # each with the decoder step that wrote it
    verdict: str
    meaning: str
    reasons: list[str]  # why it is wrong
    info: SystemInfo
    has_map: bool
    doubted: bool


class SentenceRow(NamedTuple):
    text: str
    alone: bool
    false: bool


class Picture(NamedTuple):
    uri: str
    ratio: float


def picture_of(view: View) -> Picture:
    return Picture(image_uri(view.image), view.image.width / view.image.height)


@dataclass
class PairView:
    case: Case
    explanations: dict[str, Explanation]
    infos: dict[str, SystemInfo]
    pair: Pair | None = None  # None for images without ground truth
    graph: PairGraph | None = None
    judgements: dict[str, Judgement] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    focus: str = ""  # the system whose sentences and map to show, if it has any
    picture: Callable[[View], Picture] = picture_of

    @classmethod
    def of(cls, dataset: Dataset, pair: Pair, systems: Mapping[str, System], files: Sequence[Matched]) -> PairView:
        view = cls(Case.of(pair), {}, {}, pair, dataset.graph(pair))
        view.run(systems)
        view.quote(files)
        return view.judged(dataset)

    def run(self, systems: Mapping[str, System], explain: Explain = lambda s, case: s.explain([case])[0]) -> None:
        """A system that fails leaves the others standing."""
        for name, system in systems.items():
            try:
                self.explanations[name], self.infos[name] = explain(system, self.case), system.info
            except CortexError as error:
                self.failures[name] = str(error)

    def quote(self, files: Sequence[Matched]) -> None:
        for file in files:
            if self.pair and self.pair.id in file.captions:
                self.explanations[file.name] = Explanation(file.captions[self.pair.id])
                self.infos[file.name] = SystemInfo("file", leak=file.leak)
            else:
                self.failures[file.name] = "The file has no caption for this pair."

    def judged(self, dataset: Dataset) -> PairView:
        if self.pair and (self.references or self.graph):
            self.judgements = {
                name: judge_pair(result.caption, dataset, self.pair, self.graph)
                for name, result in self.explanations.items()
            }
        return self

    @property
    def references(self) -> list[str]:
        return list(filter(None, self.pair.references)) if self.pair else []

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for result in self.explanations.values() for warning in result.warnings))

    @property
    def doubted(self) -> bool:
        return any(result.unfamiliar for result in self.explanations.values())

    @property
    def readers(self) -> list[str]:
        return [name for name, result in self.explanations.items() if result.sentences]

    @property
    def reader(self) -> str | None:
        """The system whose sentences are on show."""
        return self.focus if self.focus in self.readers else next(iter(self.readers), None)

    @cached_property
    def images(self) -> dict[str, dict[str, Any]]:
        images: dict[str, dict[str, Any]] = {}
        for side, view in zip(SIDES, self.case.views, strict=True):
            try:
                images[side] = self.picture(view)._asdict()
            except CortexError as error:
                images[side] = {"uri": "", "problem": str(error)}
        return images

    @property
    def rows(self) -> list[CaptionRow]:
        rows = []
        for name, result in self.explanations.items():
            judgement = self.judgements.get(name)
            others = [other.caption for key, other in self.explanations.items() if key != name] or self.references[:1]
            tokens = mark_caption(result.caption, judgement, others)
            verdict = judgement.verdict if judgement else ""
            meaning = f"The caption {VERDICTS[verdict]}." if verdict else ""
            if judgement and judgement.overlap is not None:
                verdict = f"unparsed · {judgement.overlap:.0%} word overlap"
            steps = _steps(tokens, result.words)
            marked = list(zip(tokens, steps, strict=True))
            reasons = (judgement.reasons or [meaning] * (verdict == "ambiguous")) if judgement else []
            info = self.infos[name]
            rows.append(CaptionRow(name, marked, verdict, meaning, reasons, info, bool(result.maps), result.unfamiliar))
        return rows

    @property
    def sentences(self) -> dict[str, list[SentenceRow]]:
        if not self.reader or not (texts := self.explanations[self.reader].sentences):
            return {}
        return {
            side: [
                SentenceRow(
                    text, lone, self.graph is not None and sentence_is_true(text, self.graph.view(side)) is False
                )
                for text, lone in zip(texts[side], alone, strict=True)
            ]
            for side, alone in zip(SIDES, without_counterpart(texts["before"], texts["after"]), strict=True)
        }

    @property
    def map_data(self) -> dict[str, Any]:
        """All that the viewer's script needs to draw any map without asking the server."""
        systems = {name: _map_data(name, e, self.infos[name]) for name, e in self.explanations.items() if e.maps}
        first = self.focus if self.focus in systems else next(iter(systems), None)
        return {"systems": systems, "reader": self.reader, "first": first}


def _steps(tokens: Sequence[Token], words: Sequence[Word]) -> list[int | None]:
    starts = np.cumsum([0, *(len(word.text) + 1 for word in words)])
    ends = np.cumsum([len(token.gap + token.text) for token in tokens])
    return [
        int(np.searchsorted(starts, end)) - 1 if words and token.text else None
        for token, end in zip(tokens, ends, strict=True)
    ]


def _map_data(name: str, result: Explanation, info: SystemInfo) -> dict[str, Any]:
    rows, cols = result.maps["change"]["before"].shape
    cells = {side: np.flatnonzero(result.kept[side]) if result.kept else np.arange(rows * cols) for side in SIDES}

    def on_cells(maps: Maps) -> dict[str, Any]:
        flat = {side: maps[side].reshape(*maps[side].shape[:-2], rows * cols)[..., cells[side]] for side in SIDES}
        return {side: values.astype(np.float64).round(5).tolist() for side, values in flat.items()}

    from_decoder = any(word.maps for word in result.words)
    return {
        "title": system_title(name),
        "rows": rows,
        "cols": cols,
        "sparse": result.kept is not None,
        **{kind: on_cells(maps) for kind, maps in result.maps.items()},
        "cells": {side: index.tolist() for side, index in cells.items()},
        "words": [
            {"text": w.text, "p": w.probability, "others": w.runners_up, "maps": w.maps and on_cells(w.maps)}
            for w in result.words
        ],
        "changeMeaning": "where the decoder looked, averaged over the caption's words."
        if from_decoder
        else "how much the detector counts each cell as changed.",
        "itdaMeaning": MEANINGS.get(info.itda or "", ""),
    }
