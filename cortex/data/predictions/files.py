"""A file of another model's captions, matched to a dataset's pairs."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cortex.data.dataset import Dataset, Pair
from cortex.data.ids import IdIndex, canonical, common_affixes
from cortex.data.predictions.map_spans import without_maps
from cortex.data.readers.fields import FieldRule, Record, Records
from cortex.data.readers.records import PREDICTIONS, read_records
from cortex.data.readers.rows import pair_files
from cortex.errors import CortexError
from cortex.extensions import extensions
from cortex.plurals import counted, some
from cortex.storage.digests import files_state, fingerprint

LEAK = "authors' protocol: no-change pairs reuse the before sentences, which leaks the label"
SYSTEMS_SHOWN = 12
QUOTED = 80  # characters of a caption
AFFIX_TRIAL = 200  # ids
FEW_UNMATCHED = 10  # ids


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
    images: Sequence[str] = ()  # each entry's two images, where every record names them
    system: str = ""  # whose rows these are, where the file holds several systems

    def match(self, dataset: Dataset) -> Predictions:
        matched = Predictions(self.name, leak=self.leak, digest=self.digest, notes=list(self.notes))
        spellings = [spelling for spelling, _ in self.entries]
        found = self._pair_ids(dataset, spellings, matched.notes)
        differing: dict[str, str] = {}
        for (spelling, caption), pair_id in zip(self.entries, found, strict=True):
            if pair_id is None:
                matched.unmatched.append(spelling)
            elif pair_id not in matched.captions:
                matched.captions[pair_id], matched.spellings[pair_id] = caption, spelling
                if spelling in self.extras:
                    matched.extras[pair_id] = self.extras[spelling]
            elif caption.split() != matched.captions[pair_id].split():
                differing.setdefault(pair_id, caption)
        if differing:
            pair_id, second = next(iter(differing.items()))
            raise CortexError(
                f"{self.path}: has duplicate ids with different captions ({some(list(differing))}). The first has "
                f"{matched.captions[pair_id][:QUOTED]!r} and {second[:QUOTED]!r}. Keep one caption for each pair, "
                "or name each run in a column `model`."
            )
        return matched

    def match_some(self, dataset: Dataset) -> Predictions:
        """Refuses a file that was plainly made for another dataset."""
        matched = self.match(dataset)
        if not matched.captions:
            raise CortexError(
                f"{self.path}: none of its ids ({some(matched.unmatched)}) is in {dataset.name} "
                f"({some(list(dataset.by_id))})."
            )
        evidence = [find(matched, dataset) for find in extensions("foreign captions")]
        if matched.matches_by_chance(dataset):
            evidence.append(f"no pair has {len(matched.unmatched):,} of its ids ({some(matched.unmatched)})")
        if any(evidence):
            raise CortexError(
                f"{self.path}: seems to be made for another dataset than {dataset.name}: "
                f"{'; '.join(filter(None, evidence))}. It covers {matched.covered(dataset)}. "
                "Use it with the dataset that it was made for."
            )
        return matched

    def _pair_ids(self, dataset: Dataset, spellings: list[str], notes: list[str]) -> list[str | None]:
        found = dataset.resolve(spellings)
        are_row_numbers = self.ids != "given" and spellings == [str(n) for n in range(len(spellings))]
        if self.images and self.ids == "found" and (are_row_numbers or not any(found)):
            by_images = dataset.resolve(self.images)
            if None not in by_images:
                return by_images
        if are_row_numbers:
            return self._by_row(dataset, found, notes)
        return found if any(found) else _apart_from_affixes(dataset, spellings, notes)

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
class Predictions:
    """One system's captions, by the dataset's own ids."""

    name: str
    captions: dict[str, str] = field(default_factory=dict)
    unmatched: list[str] = field(default_factory=list)
    leak: bool = False
    spellings: dict[str, str] = field(default_factory=dict)  # each id as the file has it
    extras: dict[str, dict[str, Any]] = field(default_factory=dict)
    digest: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def nbytes(self) -> int:
        """Roughly."""
        texts = [*self.captions.values(), *self.unmatched]
        return sum(100 + len(text) for text in texts) + 300 * len(self.captions) + 3000 * len(self.extras)

    def ignores_splits(self, dataset: Dataset) -> bool:
        return len({dataset.by_id[pair_id].split for pair_id in self.captions}) > 1

    def matches_by_chance(self, dataset: Dataset) -> bool:
        """Its ids leave most pairs out. And most of them are unknown, or some are and the rest ignore the splits."""
        allowed = min(FEW_UNMATCHED, len(self.captions)) if self.ignores_splits(dataset) else len(self.captions)
        return len(self.unmatched) > allowed and self.coverage(dataset) < 0.5

    def coverage(self, dataset: Dataset) -> float:
        """Of the splits that the captions touch. A model can caption only the pairs whose images were downloaded."""
        wanted = self._wanted(dataset)
        return len(self.captions) / (sum(pair.has_images for pair in wanted) or len(wanted))

    def covered(self, dataset: Dataset) -> str:
        wanted = self._wanted(dataset)
        splits = {pair.split for pair in wanted}
        where = f" of {', '.join(sorted(map(str, splits)))}" if splits and None not in splits else ""
        return f"{len(self.captions):,} of {counted(len(wanted), 'pair')}{where}"

    def report(self, dataset: Dataset) -> list[str]:
        """Coverage, and whatever was set aside."""
        lacking = [pair.id for pair in self._wanted(dataset) if pair.id not in self.captions]
        lines = [f"covers {self.covered(dataset)}" + (f"; missing: {some(lacking)}" if lacking else "")]
        if self.unmatched:
            unmatched = counted(len(self.unmatched), "unmatched id is", "unmatched ids are")
            lines.append(f"{unmatched} ignored: {some(self.unmatched)}")
        lines += self.notes
        if self.leak:
            lines.append(LEAK)
        return [f"{self.name}: {line}." for line in lines]

    def _wanted(self, dataset: Dataset) -> list[Pair]:
        splits = {dataset.by_id[pair_id].split for pair_id in self.captions}
        return [pair for pair in dataset.pairs if pair.split in splits]


def read_predictions(path: str | Path, rule: FieldRule = PREDICTIONS) -> PredictionFile:
    """For a caller that takes one system."""
    first, *others = _read_path(path, rule)
    if others:
        names = some([file.name for file in (first, *others)], SYSTEMS_SHOWN)
        raise CortexError(f"{path}: holds several systems ({names}). Choose one, as in {first.path.name}#{first.name}.")
    return first


def read_systems(files: Sequence[Path], rule: FieldRule, path: Path, system: str | None = None) -> list[PredictionFile]:
    """Each system whose captions `files` hold between them, or just `system`. A single one is named after `path`."""
    tables, digests = zip(*(_read_file(file, rule) for file in files), strict=True)
    notes = [note for table in tables for note in table.notes]
    by_system = _by_system([row for table in tables for row in table.rows])
    if system and "" in by_system:
        raise CortexError(f"{path}: has no column that tells several systems apart, so leave out #{system}.")
    chosen = [name for name in by_system if not system or _system_key(name) == _system_key(system)]
    if not chosen:
        names = some(list(by_system), SYSTEMS_SHOWN)
        raise CortexError(f"{path}: has no rows of a system {system!r}. It has: {names}.")
    return [
        _one_system(path, name, by_system[name], rule, notes, fingerprint(list(digests), rule, name or None))
        for name in chosen
    ]


def read_all_predictions(paths: Sequence[str | Path], rule: FieldRule = PREDICTIONS) -> list[PredictionFile]:
    """Systems that share a name also get that of their file, or of its folder, and then a number."""
    files = [file for path in paths for file in _read_path(path, rule)]
    names = [file.name for file in files]
    longer = [f"{file.path.stem if file.system else file.path.absolute().parent.name}/{file.name}" for file in files]
    names = [long if names.count(name) > 1 else name for name, long in zip(names, longer, strict=True)]
    names = [f"{name} ({k + 1})" if names.count(name) > 1 else name for k, name in enumerate(names)]
    return [replace(file, name=name) for file, name in zip(files, names, strict=True)]


def _read_path(path: str | Path, rule: FieldRule) -> list[PredictionFile]:
    """A file; FILE#SYSTEM; a folder with the DUDA family's sc_results.json and nsc_results.json, or a file a pair."""
    file, _, system = str(path).rpartition("#")
    if not os.path.exists(path) and os.path.isfile(file):
        return read_systems([Path(file)], rule, Path(file), system)
    path = Path(path)
    results = sorted(path.glob("*sc_results.json"), reverse=True) if os.path.isdir(path) else []
    if os.path.isdir(path) and not results and len(pair_files(path)) < 2:
        raise CortexError(f"{path}: has neither sc_results.json nor a text file for each pair. Name a file.")
    return read_systems(results or [path], rule, path)


def _one_system(
    path: Path, system: str, rows: list[Record], rule: FieldRule, notes: list[str], digest: str
) -> PredictionFile:
    spellings = [_spelling(row) for row in rows]
    has_ids = any(spelling is not None for spelling in spellings)
    if has_ids and None in spellings:
        raise CortexError(f"{path}: record {spellings.index(None) + 1} has no id.")
    if any(len(row["caption"]) > 1 for row in rows):
        notes = [*notes, "where a record lists several captions, its first is scored"]
    keys = [str(number) if spelling is None else spelling for number, spelling in enumerate(spellings)]
    images = list(filter(None, map(_image_names, rows)))
    return PredictionFile(
        system or path.stem,
        path,
        [(key, row["caption"][0]) for key, row in zip(keys, rows, strict=True)],
        leak=any(row.get("leak") for row in rows),
        digest=digest,
        notes=list(dict.fromkeys(notes)),
        extras={key: row["extras"] for key, row in zip(keys, rows, strict=True) if row["extras"]},
        ids="given" if rule.id else "found" if has_ids else "rows",
        images=images if len(images) == len(rows) else (),
        system=system,
    )


def _read_file(file: Path, rule: FieldRule) -> tuple[Records, str]:
    """Its records, and a digest of it."""
    if file.is_dir():
        return read_records(file, rule, ("caption",)), files_state(pair_files(file))
    data, spans, digest = without_maps(file)
    records = read_records(file, rule, ("caption",), data)
    for row in records.rows:
        number = row["extras"].get("maps")
        if type(number) is int and 0 <= number < len(spans):
            row["extras"]["maps"] = spans[number]
    return records, digest


def _by_system(rows: list[Record]) -> dict[str, list[Record]]:
    """By the values of the columns, such as `model` and `seed`, that tell rows of the same pair apart. Else by ""."""

    def name_of(row: Record, columns: list[str]) -> str:
        return " ".join(row["systems"][column] for column in columns)

    def distinct(columns: list[str]) -> int:
        return len({(_spelling(row), _system_key(name_of(row, columns))) for row in rows})

    columns: list[str] = []
    for column in rows[0]["systems"]:
        if all(column in row["systems"] for row in rows) and distinct([*columns, column]) > distinct(columns):
            columns.append(column)
    if not columns:
        return {"": rows}
    names: dict[str, str] = {}  # each as it is first spelled
    by_system: dict[str, list[Record]] = {}
    for row in rows:
        name = name_of(row, columns).strip() or "unnamed"
        by_system.setdefault(names.setdefault(_system_key(name), name), []).append(row)
    return by_system


def _system_key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(" .")


def _spelling(row: Record) -> str | None:
    """A pair without an id goes by its two images."""
    return row["id"] if "id" in row else _image_names(row)


def _image_names(row: Record) -> str | None:
    return f"{row['before']}\t{row['after']}" if row.get("before") and row.get("after") else None


def _apart_from_affixes(dataset: Dataset, spellings: list[str], notes: list[str]) -> list[str | None]:
    """For ids that match only without a prefix or suffix that all of the file's, or of the dataset's, have."""

    def most_match(index: IdIndex, tried: Sequence[str]) -> bool:
        return list(map(index.find, tried)).count(None) < len(tried) / 2

    trial = spellings[:: len(spellings) // AFFIX_TRIAL | 1]
    for affixes in common_affixes(spellings):
        if most_match(dataset.index, affixes.removed_from(trial)):
            notes.append(f"its ids were matched without {affixes}, which they all have")
            return list(map(dataset.index.find, affixes.removed_from(spellings)))
    keys = list(map(canonical, dataset.by_id))
    for affixes in common_affixes(keys):
        if most_match(index := IdIndex(dataset.by_id, affixes.removed_from(keys)), trial):
            notes.append(f"its ids lack {affixes}, which all ids of {dataset.name} have")
            return list(map(index.find, spellings))
    return [None] * len(spellings)
