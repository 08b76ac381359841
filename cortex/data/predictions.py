"""A file of another model's captions, matched to a dataset's pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cortex.data.dataset import Dataset, Pair
from cortex.data.digests import fingerprint
from cortex.data.fields import FieldRule, Record
from cortex.data.map_spans import without_maps
from cortex.data.records import PREDICTIONS, read_records
from cortex.errors import CortexError
from cortex.wording import counted, some

LEAK = "authors' protocol: no-change pairs reuse the before sentences, which leaks the label"


@dataclass(frozen=True, eq=False)
class PredictionFile:
    name: str
    path: Path
    entries: list[tuple[str, str]]  # id as spelled, caption
    leak: bool = False
    digest: str = ""
    notes: Sequence[str] = ()
    extras: dict[str, dict[str, Any]] = field(default_factory=dict)  # maps and sentences, by id as spelled
    ids: str = "found"  # or "given" by the user, or "rows" for a file without any

    def match(self, dataset: Dataset) -> Matched:
        matched = Matched(self.name, leak=self.leak, digest=self.digest, notes=list(self.notes))
        spellings = [spelling for spelling, _ in self.entries]
        found = dataset.resolve(spellings)
        if self.ids != "given" and spellings == [str(n) for n in range(len(spellings))]:
            found = self._by_row(dataset, found, matched.notes)
        for (spelling, caption), pair_id in zip(self.entries, found, strict=True):
            if pair_id is None:
                matched.unmatched.append(spelling)
            elif pair_id in matched.captions:
                matched.duplicates.append(spelling)
            else:
                matched.captions[pair_id], matched.spellings[pair_id] = caption, spelling
                if spelling in self.extras:
                    matched.extras[pair_id] = self.extras[spelling]
        return matched

    def match_some(self, dataset: Dataset) -> Matched:
        matched = self.match(dataset)
        if not matched.captions:
            raise CortexError(
                f"{self.path}: none of its ids ({some(matched.unmatched)}) is in {dataset.name} "
                f"({some(list(dataset.by_id))})."
            )
        return matched

    def _by_row(self, dataset: Dataset, found: list[str | None], notes: list[str]) -> list[str | None]:
        """0, 1, 2 and so on are ids only where they name exactly the pairs that row numbers would, or no split fits."""
        count, groups = len(found), {f"the {name} split": dataset.in_split(name) for name in dataset.splits}
        fitting: dict[str, list[Pair]] = {name: pairs for name, pairs in groups.items() if len(pairs) == count}
        fitting = fitting or ({dataset.name: dataset.pairs} if len(dataset.pairs) == count else {})
        as_ids = set(found) if self.ids == "found" else {None}
        if any(as_ids == {pair.id for pair in pairs} for pairs in fitting.values()):
            return found
        what = f"its keys are exactly 0 to {count - 1}" if self.ids == "found" else "it has no ids"
        if fitting:
            name = "the test split" if "the test split" in fitting else next(iter(fitting))
            notes.append(f"{what}, so its rows are matched by row number to the {count:,} pairs of {name}, in order")
            return [pair.id for pair in fitting[name]]
        whole = [{pair.id for pair in pairs} for pairs in (dataset.pairs, *groups.values())]
        if None not in as_ids or any(ids <= as_ids for ids in whole):
            return found
        sizes = ", ".join(
            f"{name} has {len(pairs):,}" for name, pairs in (groups or {dataset.name: dataset.pairs}).items()
        )
        raise CortexError(
            f"{self.path}: {what}, so its {count:,} rows can be matched by row number only, but {sizes} pairs. "
            "Give each row its pair's id, or name the id column with --id-field."
        )


@dataclass(eq=False)
class Matched:
    """One system's captions, by the dataset's own ids."""

    name: str
    captions: dict[str, str] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)
    duplicates: list[str] = field(default_factory=list)
    leak: bool = False
    spellings: dict[str, str] = field(default_factory=dict)  # each id as the file has it
    extras: dict[str, dict[str, Any]] = field(default_factory=dict)
    digest: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def nbytes(self) -> int:
        """Roughly."""
        texts = [*self.captions.values(), *self.unmatched, *self.duplicates]
        return sum(100 + len(text) for text in texts) + 300 * len(self.captions) + 3000 * len(self.extras)

    def belongs_to(self, dataset: Dataset) -> bool:
        """False where a few ids match by chance: most of the file is foreign, and most of the dataset uncovered."""
        return 2 * len(self.captions) >= min(len(self.captions) + len(self.unmatched), len(self._wanted(dataset))) > 0

    def report(self, dataset: Dataset) -> list[str]:
        """Coverage of the splits that the captions touch, and whatever was set aside."""
        wanted = self._wanted(dataset)
        splits = {pair.split for pair in wanted}
        lacking = [pair.id for pair in wanted if pair.id not in self.captions]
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
        return [f"{self.name}: {line}." for line in lines + self.notes + [LEAK] * self.leak]

    def _wanted(self, dataset: Dataset) -> list[Pair]:
        splits = {dataset.by_id[pair_id].split for pair_id in self.captions}
        return [pair for pair in dataset.pairs if pair.split in splits]


def read_predictions(path: str | Path, name: str | None = None, rule: FieldRule = PREDICTIONS) -> PredictionFile:
    """One file, or a folder with the DUDA family's sc_results.json and nsc_results.json."""
    path = Path(path)
    files = sorted(path.glob("*sc_results.json"), reverse=True) if path.is_dir() else [path]
    if not files:
        raise CortexError(f"{path}: is a folder without sc_results.json or nsc_results.json. Name a file.")
    return read_as_one(files, name or path.stem, rule, path)


def read_as_one(files: Sequence[Path], name: str, rule: FieldRule, path: Path) -> PredictionFile:
    rows: list[Record] = []
    notes, digests, extras = list[str](), list[str](), dict[str, dict[str, Any]]()
    for file in files:
        data, spans, digest = without_maps(file)
        records = read_records(file, rule, ("caption",), data)
        for row in records.rows:
            if spans and type(number := row["extras"].get("maps")) is int and 0 <= number < len(spans):
                row["extras"]["maps"] = spans[number]
        rows, notes, digests = rows + records.rows, notes + records.notes, [*digests, digest]
    spellings = [row.get("id") if "id" in row else _image_name(row) for row in rows]
    ids = "given" if rule.id else "found" if any(spelling is not None for spelling in spellings) else "rows"
    if ids != "rows" and None in spellings:
        raise CortexError(f"{path}: record {spellings.index(None) + 1} has no id.")
    keys = [str(number if spelling is None else spelling) for number, spelling in enumerate(spellings)]
    for key, row in zip(keys, rows, strict=True):
        if row["extras"]:
            extras.setdefault(key, row["extras"])
    entries = [(key, caption) for key, row in zip(keys, rows, strict=True) for caption in row["caption"]]
    leak = any(row.get("leak") for row in rows)
    return PredictionFile(
        name, path, entries, leak, fingerprint(digests, rule), list(dict.fromkeys(notes)), extras, ids
    )


def read_all_predictions(paths: Sequence[str | Path], rule: FieldRule = PREDICTIONS) -> list[PredictionFile]:
    """Named by their stems; files that share one also get their folder's name, then a number."""
    stems = [Path(path).stem for path in paths]
    names = [
        f"{Path(path).absolute().parent.name}/{stem}" if stems.count(stem) > 1 else stem
        for path, stem in zip(paths, stems, strict=True)
    ]
    names = [f"{name} ({k + 1})" if names.count(name) > 1 else name for k, name in enumerate(names)]
    return [read_predictions(path, name, rule) for path, name in zip(paths, names, strict=True)]


def _image_name(row: Record) -> str | None:
    """A pair without an id goes by its two images."""
    return f"{row['before']}\t{row['after']}" if row.get("before") and row.get("after") else None
