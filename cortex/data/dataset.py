"""Pairs and datasets. A dataset holds paths and text; images load when something looks at them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cortex.clevr.graph import NO_CHANGE, PAIR_TYPES, PairGraph, Scene
from cortex.data.ids import TWIN, IdIndex, canonical
from cortex.data.text import read_json
from cortex.errors import CortexError
from cortex.files import check_version
from cortex.wording import counted, some


class Pair(NamedTuple):
    id: str
    before: str | None = None  # paths; None where the image is missing
    after: str | None = None
    references: tuple[str, ...] = ()
    change_type: str | None = None  # one of PAIR_TYPES, "change" where the kind is not known, or None
    split: str | None = None

    @property
    def has_images(self) -> bool:
        return bool(self.before and self.after)


@dataclass(eq=False)
class Dataset:
    name: str
    layout: str
    root: Path
    pairs: list[Pair]
    absent: list[str] = field(default_factory=list)  # ids that a split lists, with neither image nor caption
    notes: list[str] = field(default_factory=list)

    @cached_property
    def by_id(self) -> dict[str, Pair]:
        return {pair.id: pair for pair in self.pairs}

    @cached_property
    def index(self) -> IdIndex:
        return IdIndex(self.by_id)

    @cached_property
    def splits(self) -> list[str]:
        return sorted({pair.split for pair in self.pairs if pair.split})

    @cached_property
    def types(self) -> list[str]:
        present = {pair.change_type for pair in self.pairs if pair.change_type}
        return [*(kind for kind in PAIR_TYPES if kind in present), *sorted(present - set(PAIR_TYPES))]

    @property
    def default_split(self) -> str:
        return "test" if "test" in self.splits else "all"

    def find(self, spelling: object) -> Pair:
        if (found := self.index.find(spelling)) is None:
            raise CortexError(f'{self.name}: has no pair "{spelling}".')
        return self.by_id[found]

    def in_split(self, split: str | None) -> list[Pair]:
        if split in (None, "", "all"):
            return self.pairs
        if split not in self.splits:
            raise CortexError(f'{self.root}: has no split "{split}". It has: {", ".join(self.splits) or "none"}.')
        return [pair for pair in self.pairs if pair.split == split]

    def report(self) -> list[str]:
        """What a partial download lacks, counted and named."""
        lacking = {
            "the before image": [pair.id for pair in self.pairs if not pair.before],
            "the after image": [pair.id for pair in self.pairs if not pair.after],
            "captions": [pair.id for pair in self.pairs if not pair.references],
        }
        lines = [
            f"{counted(len(ids), 'pair lacks', 'pairs lack')} {what}: {some(ids)}."
            for what, ids in lacking.items()
            if ids
        ]
        if self.absent:
            listed = "pair is listed in a split but has", "pairs are listed in a split but have"
            lines.append(f"{counted(len(self.absent), *listed)} no files: {some(self.absent)}.")
        return lines + self.notes

    def graph(self, pair: Pair) -> PairGraph | None:
        """The scene graphs that `cortex generate` wrote, if it wrote this dataset."""
        if (scene := self._graphs.get(pair.id.removesuffix(TWIN))) is None:
            return None
        before = Scene.from_dict(scene["default"])
        if pair.id.endswith(TWIN):
            return PairGraph(before, Scene.from_dict(scene["nonsemantic"]), NO_CHANGE)
        return PairGraph(before, Scene.from_dict(scene["semantic"]), scene["change"], scene["index"])

    def view_overlap(self, pair: Pair) -> float | None:
        """CLEVR-Change's own measure of camera shift: low overlap means a large one."""
        return self._overlaps.get(canonical(pair.id).removesuffix(TWIN)) if self._overlaps else None

    @cached_property
    def _graphs(self) -> dict[str, Any]:
        if not (path := self.root / "scene_graphs.json").is_file():
            return {}
        content = read_json(path)
        check_version(path, content.get("version") if isinstance(content, dict) else None, 1)
        return dict(content["scenes"])

    @cached_property
    def _overlaps(self) -> dict[str, float]:
        path = self.root / "change_captions_by_IOU.json"
        return dict(read_json(path)) if path.is_file() else {}
