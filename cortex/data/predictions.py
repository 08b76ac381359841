"""A file of another model's captions, matched to a dataset's pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cortex.data.dataset import Dataset
from cortex.data.records import PREDICTION_COLUMNS, read_records
from cortex.errors import CortexError
from cortex.wording import counted, some

LEAK = "authors' protocol: no-change pairs reuse the before sentences, which leaks the label"


@dataclass(frozen=True, eq=False)
class PredictionFile:
    name: str
    path: Path
    entries: list[tuple[str, str]]  # id as spelled, caption
    leak: bool = False

    def match(self, dataset: Dataset) -> Matched:
        matched = Matched(self.name, leak=self.leak)
        for spelling, caption in self.entries:
            if (pair_id := dataset.index.find(spelling)) is None:
                matched.unmatched.append(spelling)
            elif pair_id in matched.captions:
                matched.duplicates.append(spelling)
            else:
                matched.captions[pair_id], matched.spellings[pair_id] = caption, spelling
        return matched

    def match_some(self, dataset: Dataset) -> Matched:
        matched = self.match(dataset)
        if not matched.captions:
            raise CortexError(
                f"{self.path}: none of its ids ({some(matched.unmatched)}) is in {dataset.name} "
                f"({some(list(dataset.by_id))})."
            )
        return matched


@dataclass(eq=False)
class Matched:
    """One system's captions, by the dataset's own ids."""

    name: str
    captions: dict[str, str] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)
    duplicates: list[str] = field(default_factory=list)
    leak: bool = False
    spellings: dict[str, str] = field(default_factory=dict)  # each id as the file has it

    def to_coco(self) -> list[dict[str, str]]:
        mark = {"leak": LEAK} if self.leak else {}
        return [{"image_id": pair_id, "caption": caption, **mark} for pair_id, caption in self.captions.items()]

    def report(self, dataset: Dataset) -> list[str]:
        """Coverage of the splits that the captions touch, and whatever was set aside."""
        splits = {dataset.by_id[pair_id].split for pair_id in self.captions}
        wanted = [pair.id for pair in dataset.pairs if pair.split in splits]
        lacking = [pair_id for pair_id in wanted if pair_id not in self.captions]
        where = f" of {', '.join(sorted(map(str, splits)))}" if splits and None not in splits else ""
        lines = [f"covers {len(self.captions):,} of {counted(len(wanted), 'pair')}{where}"]
        if lacking:
            lines[0] += f"; missing: {some(lacking)}"
        if self.unmatched:
            unmatched = counted(len(self.unmatched), "unmatched id is", "unmatched ids are")
            lines.append(f"{unmatched} ignored: {some(self.unmatched)}")
        if self.duplicates:
            duplicates = counted(len(self.duplicates), "duplicate id")
            lines.append(f"{duplicates}; the first caption counts: {some(self.duplicates)}")
        return [f"{self.name}: {line}." for line in lines + [LEAK] * self.leak]


def read_predictions(path: str | Path, name: str | None = None) -> PredictionFile:
    """One file, or a folder with the DUDA family's sc_results.json and nsc_results.json."""
    path = Path(path)
    files = sorted(path.glob("*sc_results.json"), reverse=True) if path.is_dir() else [path]
    if not files:
        raise CortexError(f"{path}: is a folder without sc_results.json or nsc_results.json. Name a file.")
    records = [record for file in files for record in read_records(file, PREDICTION_COLUMNS)]
    entries = [(record["id"], caption) for record in records for caption in _as_captions(record["caption"])]
    return PredictionFile(name or path.stem, path, entries, any(record.get("leak") for record in records))


def read_all_predictions(paths: Sequence[str | Path]) -> list[PredictionFile]:
    """Named by their stems; files that share one also get their folder's name, then a number."""
    stems = [Path(path).stem for path in paths]
    names = [
        f"{Path(path).absolute().parent.name}/{stem}" if stems.count(stem) > 1 else stem
        for path, stem in zip(paths, stems, strict=True)
    ]
    names = [f"{name} ({k + 1})" if names.count(name) > 1 else name for k, name in enumerate(names)]
    return [read_predictions(path, name) for path, name in zip(paths, names, strict=True)]


def _as_captions(parts: list[str]) -> list[str]:
    """A list of single words is one tokenised caption."""
    return parts if any(" " in part.strip() for part in parts) else [" ".join(parts)]
