"""A file of another model's captions, matched to a dataset's pairs."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cortex.data.dataset import Dataset, Pair
from cortex.data.ids import TWIN, IdIndex, canonical, common_affixes
from cortex.data.predictions.map_spans import without_maps
from cortex.data.readers.fields import FieldRule, Record
from cortex.data.readers.records import PREDICTIONS, Records, read_records
from cortex.data.readers.rows import pair_files
from cortex.errors import CortexError
from cortex.plurals import counted, some
from cortex.storage.digests import files_state, fingerprint

LEAK = "authors' protocol: no-change pairs reuse the before sentences, which leaks the label"
SYSTEMS_SHOWN = 12
AFFIX_TRIAL = 200  # ids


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

    def match(self, dataset: Dataset) -> Predictions:
        matched = Predictions(self.name, leak=self.leak, digest=self.digest, notes=list(self.notes))
        spellings = [spelling for spelling, _ in self.entries]
        found = self._pair_ids(dataset, spellings, matched.notes)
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

    def match_some(self, dataset: Dataset) -> Predictions:
        matched = self.match(dataset)
        if not matched.captions:
            raise CortexError(
                f"{self.path}: none of its ids ({some(matched.unmatched)}) is in {dataset.name} "
                f"({some(list(dataset.by_id))})."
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
        lines += self.notes
        if self.leak:
            lines.append(LEAK)
        return [f"{self.name}: {line}." for line in lines]

    def _wanted(self, dataset: Dataset) -> list[Pair]:
        splits = {dataset.by_id[pair_id].split for pair_id in self.captions}
        return [pair for pair in dataset.pairs if pair.split in splits]


def read_predictions(path: str | Path, name: str | None = None, rule: FieldRule = PREDICTIONS) -> PredictionFile:
    """A file; FILE#SYSTEM; a folder with the DUDA family's sc_results.json and nsc_results.json, or a file a pair."""
    path, system = _path_and_system(path)
    files = [path]
    if path.is_dir():
        files = sorted(path.glob("*sc_results.json"), reverse=True) or [path]
        if files == [path] and len(pair_files(path)) < 2:
            raise CortexError(f"{path}: has neither sc_results.json nor a text file for each pair. Name a file.")
    return read_as_one(files, name or system or path.stem, rule, path, system)


def read_as_one(
    files: Sequence[Path], name: str, rule: FieldRule, path: Path, system: str | None = None
) -> PredictionFile:
    """`system` chooses among the rows of a table that holds several systems' captions."""
    rows: list[Record] = []
    notes, digests = [], []
    for file in files:
        records, digest = _read_file(file, rule)
        rows += records.rows
        notes += records.notes
        digests.append(digest)
    rows = _rows_of_one_system(path, rows, system, notes)
    spellings = [_spelling(row) for row in rows]
    has_ids = any(spelling is not None for spelling in spellings)
    if has_ids and None in spellings:
        raise CortexError(f"{path}: record {spellings.index(None) + 1} has no id.")
    entries, images = [], []
    extras: dict[str, dict[str, Any]] = {}
    for number, (spelling, row) in enumerate(zip(spellings, rows, strict=True)):
        key = str(number) if spelling is None else spelling
        entries += [(key, caption) for caption in row["caption"]]
        images += [_image_names(row)] * len(row["caption"])
        if row["extras"]:
            extras.setdefault(key, row["extras"])
    return PredictionFile(
        name,
        path,
        entries,
        leak=any(row.get("leak") for row in rows),
        digest=fingerprint(digests, rule, system),
        notes=list(dict.fromkeys(notes)),
        extras=extras,
        ids="given" if rule.id else "found" if has_ids else "rows",
        images=[names for names in images if names] if all(images) else (),
    )


def read_all_predictions(paths: Sequence[str | Path], rule: FieldRule = PREDICTIONS) -> list[PredictionFile]:
    """Named by their stems; files that share one also get their folder's name, then a number."""
    stems = [system or path.stem for path, system in map(_path_and_system, paths)]
    names = [
        f"{Path(path).absolute().parent.name}/{stem}" if stems.count(stem) > 1 else stem
        for path, stem in zip(paths, stems, strict=True)
    ]
    names = [f"{name} ({k + 1})" if names.count(name) > 1 else name for k, name in enumerate(names)]
    return [read_predictions(path, name, rule) for path, name in zip(paths, names, strict=True)]


def _path_and_system(given: str | Path) -> tuple[Path, str | None]:
    file, _, system = str(given).rpartition("#")
    if not os.path.exists(given) and os.path.isfile(file):
        return Path(file), system
    return Path(given), None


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


def _rows_of_one_system(path: Path, rows: list[Record], system: str | None, notes: list[str]) -> list[Record]:
    """Those of `system`, or of the first system where a column tells rows of the same pair apart."""
    column = next((column for column in rows[0].get("systems", ()) if _tells_apart(column, rows)), None)
    if column is None and system:
        raise CortexError(f"{path}: has no column that tells several systems apart, so leave out #{system}.")
    if column is None:
        return rows
    by_system: dict[str, list[Record]] = {}
    for row in rows:
        by_system.setdefault(_system_key(row["systems"][column]), []).append(row)
    names = [its_rows[0]["systems"][column] for its_rows in by_system.values()]
    if system and _system_key(system) not in by_system:
        raise CortexError(f"{path}: has no rows of a system {system!r}. It has: {some(names, SYSTEMS_SHOWN)}.")
    if not system:
        notes.append(
            f"its column {column!r} names {len(names)} systems ({some(names, SYSTEMS_SHOWN)}), and only {names[0]} is "
            f"read. For another, give {path.name}#{names[1]} on the command line, or save its rows as their own file"
        )
    return by_system[_system_key(system or names[0])]


def _tells_apart(column: str, rows: list[Record]) -> bool:
    if not all(column in row.get("systems", ()) for row in rows):
        return False
    pairs = {_spelling(row) for row in rows}
    return len({(_spelling(row), _system_key(row["systems"][column])) for row in rows}) > len(pairs)


def _system_key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(" .")


def _spelling(row: Record) -> str | None:
    """A pair without an id goes by its two images."""
    return row["id"] if "id" in row else _image_names(row)


def _image_names(row: Record) -> str | None:
    return f"{row['before']}\t{row['after']}" if row.get("before") and row.get("after") else None


def _apart_from_affixes(dataset: Dataset, spellings: list[str], notes: list[str]) -> list[str | None]:
    """For ids that match only without a prefix or suffix that all of the file's, or of the dataset's, have."""
    for prefix, suffix in common_affixes(spellings):
        if _most_match(dataset.index, spellings[:AFFIX_TRIAL], prefix, suffix):
            notes.append(f"its ids were matched without {_in_words(prefix, suffix)}, which they all have")
            return [dataset.index.find(_stripped(spelling, prefix, suffix)) for spelling in spellings]
    keys = {canonical(pair_id): pair_id for pair_id in dataset.by_id}
    for prefix, suffix in common_affixes(list(keys)):
        shortened = {_stripped(key, prefix, suffix): pair_id for key, pair_id in keys.items()}
        index = IdIndex(shortened)
        if _most_match(index, spellings[:AFFIX_TRIAL]):
            notes.append(f"its ids lack {_in_words(prefix, suffix)}, which all ids of {dataset.name} have")
            return [shortened.get(index.find(spelling) or "") for spelling in spellings]
    return [None] * len(spellings)


def _most_match(index: IdIndex, spellings: list[str], prefix: str = "", suffix: str = "") -> bool:
    found = [index.find(_stripped(spelling, prefix, suffix)) for spelling in spellings]
    return found.count(None) < len(found) / 2


def _stripped(name: str, prefix: str, suffix: str) -> str:
    """The mark of a no-change pair is never taken off: that would make it another pair."""
    shorter = name.removeprefix(prefix).removesuffix(suffix)
    loses_mark = canonical(name).endswith(TWIN) and not canonical(shorter).endswith(TWIN)
    return name if loses_mark else shorter


def _in_words(prefix: str, suffix: str) -> str:
    parts = [f"the {kind} {text!r}" for kind, text in (("prefix", prefix), ("suffix", suffix)) if text]
    return " and ".join(parts)
