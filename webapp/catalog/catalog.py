"""The datasets, systems and prediction files on offer: those named at the start, and those added on the page."""

from __future__ import annotations

import copy
import glob
import itertools
import os
import threading
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from cortex.data.app_config import AppConfig
from cortex.data.dataset import Dataset
from cortex.data.layouts.folders import open_dataset
from cortex.data.predictions.files import PredictionFile, read_all_predictions
from cortex.encoders.devices import on_zero_gpu
from cortex.errors import CortexError
from cortex.extensions import EXTENSIONS
from cortex.files import data_dir
from cortex.systems.loading import kind_of, system_names
from cortex.systems.names import AUTHORS_PROTOCOL, OPENING_SYSTEMS, bundled_systems, system_title
from cortex.systems.options import MACHINE_OPTIONS, RunOptions
from webapp.catalog.offered import OfferedExtra, OfferedSystem
from webapp.catalog.prediction_files import NamedFile, OwnFile, best_fit, location_of
from webapp.catalog.remembered import Addition, Remembered
from webapp.hosting.uploads import keep, release

MAX_SYSTEMS = 8  # that a visitor may choose at once
Key = tuple[str, str]  # an entry's kind and name
K = TypeVar("K")
V = TypeVar("V")


class Lost(NamedTuple):
    """Something that was remembered, and could not be opened again."""

    entry: Addition
    problem: str


class Catalog:
    """Each dict and list is replaced and never changed, since other threads may be reading it."""

    def __init__(self, contents: AppConfig, options: RunOptions, allow_code: bool) -> None:
        self.options = options
        self.datasets: dict[str, Dataset] = {}
        self.systems = _bundled(contents, options)
        self.files: dict[str, NamedFile | OwnFile] = {}
        self.added: dict[Key, Addition] = {}  # on the page, and so removable there
        self._lost: list[Lost] = []
        self.unsaved = ""  # why additions are not remembered
        self.remembered = Remembered(data_dir() / "added.json")
        self._lock = threading.RLock()

        for path in contents.datasets:
            self._open(path)
        examples = self._open("examples")  # which replaces the dict
        self.examples = self.datasets[examples]
        self._public_datasets, self._public_systems = set(self.datasets), set(self.systems)
        named = [self.offer(spec, options, allow_code, at_start=True) for spec in contents.systems]
        try:
            for entry in self.remembered.entries():  # before the files, which may be for a remembered dataset
                self._reopen_or_note(entry)
        except CortexError as error:
            self.unsaved = str(error)
        files = self._open_files(contents)

        self.default_systems = [*named, *files][:MAX_SYSTEMS] or list(OPENING_SYSTEMS)
        self.default_dataset = next(iter(self.datasets))
        if files and not contents.datasets:
            self.default_dataset = next(iter(files.values())).dataset
        self.groups = [f"{group}={_pattern_of(paths, files)}" for group, paths in contents.groups.items()]

    @property
    def named_files(self) -> dict[str, NamedFile | OwnFile]:
        """Without the owner's uploads."""
        return {name: file for name, file in self.files.items() if isinstance(file, NamedFile)}

    @property
    def lost(self) -> dict[Key, Lost]:
        """One with the name of an open entry gets another, so that removing it cannot remove that one."""
        lost: dict[Key, Lost] = {}
        for one in self._lost:
            kind, name, _ = one.entry
            name = f"{name} (earlier)" if (kind, name) in self.added else name
            lost[kind, _numbered(name, [taken for _, taken in lost])] = one
        return lost

    def for_visitors(self) -> Catalog:
        """A copy to read from, with only what was named at the start, and none of the owner's code."""
        view = copy.copy(self)
        view.datasets = {name: data for name, data in self.datasets.items() if name in self._public_datasets}
        view.files = self.named_files
        view.systems = {
            name: system
            for name, system in self.systems.items()
            if name in self._public_systems or name.removesuffix(AUTHORS_PROTOCOL) in self._public_systems
        }
        view.added, view._lost, view.unsaved = {}, [], ""
        return view

    def add_dataset(self, path: str) -> str:
        parts = [path] if os.path.exists(os.path.expanduser(path)) else path.split(",", 1)
        absolute = path if path == "examples" else ",".join(_absolute(part.strip()) for part in parts)
        return self._add(Addition("dataset", "", {"path": absolute}))

    def add_system(self, spec: str, options: RunOptions) -> str:
        """For the page, which never names code. Starts loading, and returns the system's name at once."""
        spec = _absolute(spec) if kind_of(spec) in ("file", "folder") else spec
        chosen = {option: value for option, value in asdict(options).items() if option not in MACHINE_OPTIONS}
        return self._add(Addition("system", "", {"spec": spec, "options": chosen}))

    def add_file(self, file: OwnFile) -> None:
        self._add(Addition("file", file.name, file.model_dump(mode="json", exclude={"name"})))

    def rename_file(self, name: str, new_name: str) -> None:
        with self._lock:
            entry = self.added["file", name]
            self._withdraw(entry)
            self._add(entry._replace(name=new_name))

    def offer(
        self, spec: str, options: RunOptions, allow_code: bool = False, at_start: bool = False, name: str = ""
    ) -> str:
        kind = kind_of(spec, allow_code)  # a mistyped name is refused here, and never becomes a system
        if kind in EXTENSIONS["system"]:
            return kind
        if kind == "bundled":
            spec = spec.lower()
        for known, offered in self.systems.items():
            plain = kind == "bundled" and options == self.options  # which the bundled one stands for
            if offered.spec == spec and (offered.options == options or plain):
                if offered.failed:
                    offered.load()
                return known
        served_model = spec.partition("#")[2] if kind == "vlm" else ""
        name = _numbered(name or served_model or system_names([spec])[0], [*self.systems, *self.files])
        offered = OfferedSystem(spec, options, kind)
        self.systems = {**self.systems, name: offered}
        if at_start and kind != "function":
            self._public_systems.add(name)
        # ZeroGPU emulates CUDA on the importing thread only, and a user's code may expect the main thread too.
        offered.load(here=at_start and (on_zero_gpu() or kind == "function"))
        if kind in ("file", "folder", "hub") and not spec.endswith(AUTHORS_PROTOCOL):
            threading.Thread(target=self._offer_both_protocols, args=(offered,), daemon=True).start()
        return name

    def remove(self, kind: str, name: str) -> Addition:
        """Returns what `restore` takes to undo it."""
        with self._lock:
            lost = self.lost.get((kind, name))
            entry = lost.entry if lost else self.added.get((kind, name))
            if entry is None:
                raise CortexError(f"{name} was not added on this page, so it cannot be removed here.")
            if not self.unsaved:
                self.remembered.remove(entry)
                in_use = {path for other in self.remembered.entries() for path in _uploads(other)}
                release(_uploads(entry) - in_use)
            if lost:
                self._lost = [other for other in self._lost if other != lost]
            else:
                self._withdraw(entry)
            return entry

    def restore(self, entry: Addition) -> None:
        """Also one that cannot be opened now, which is then listed as lost."""
        with self._lock:
            self._save(entry._replace(name=self._reopen_or_note(entry)))

    def free_name(self, name: str, also_taken: Collection[str] = (), but: str = "") -> str:
        """For a prediction file, which is often named after a system. The name `but` counts as free."""
        if _label(name) in map(_label, self.systems):
            name = f"{name} (file)"
        return _numbered(name, {*self.systems, *self.files, *also_taken} - {but})

    def _open(self, path: str, name: str = "") -> str:
        """The same files opened again are the same dataset, read afresh."""
        dataset = open_dataset(path)
        same = next((key for key, old in self.datasets.items() if location_of(old) == location_of(dataset)), None)
        if same and self.datasets[same].pairs == dataset.pairs:
            return same
        dataset.name = same or _numbered(name or dataset.name, self.datasets)
        self.datasets = {**self.datasets, dataset.name: dataset}
        return dataset.name

    def _open_files(self, contents: AppConfig) -> dict[str, NamedFile]:
        datasets = sorted(self.datasets.values(), key=lambda dataset: dataset is self.examples)  # they lose a tie
        opened = {}
        for file in read_all_predictions(contents.predictions, contents.fields):
            self._hide_upload_of(file)
            dataset, matched = best_fit(file, datasets)
            name = self.free_name(file.name)
            matched = replace(matched, name=name)
            self.files[name] = opened[name] = NamedFile(dataset.name, matched, file.path, file.system)
        return opened

    def _hide_upload_of(self, named: PredictionFile) -> None:
        """For this start, a file that is named stands for its remembered copy."""
        for name, file in list(self.files.items()):
            with suppress(CortexError):
                is_namesake = file.path.name == named.path.name
                if is_namesake and isinstance(file, OwnFile) and file.read()[0].digest == named.digest:
                    del self.files[name], self.added["file", name]

    def _offer_both_protocols(self, offered: OfferedSystem) -> None:
        assert offered.task is not None
        offered.task.ended.wait()
        system = offered.task.result
        if system and system.info.trained_with_leak and not system.info.leak:
            with self._lock:
                self.offer(offered.spec + AUTHORS_PROTOCOL, offered.options)

    def _withdraw(self, entry: Addition) -> None:
        kind, name, _ = entry
        self.added = _without(self.added, (kind, name))
        if kind == "dataset":
            self.datasets = _without(self.datasets, name)
        elif kind == "system":
            self.systems = _without(self.systems, name, name + AUTHORS_PROTOCOL)
        else:
            self.files = _without(self.files, name)

    def _add(self, entry: Addition) -> str:
        with self._lock:
            name = self._reopen(entry)
            if added := self.added.get((entry.kind, name)):
                self._save(added)
            return name

    def _reopen_or_note(self, entry: Addition) -> str:
        try:
            return self._reopen(entry)
        except (ValueError, OSError, LookupError, TypeError) as error:
            self._lost = [*self._lost, Lost(entry, str(error))]
            return entry.name

    def _reopen(self, entry: Addition) -> str:
        """Returns its name, which is another if its own has been taken, or if it is open already."""
        kind, name, details = entry
        known = set(self.datasets if kind == "dataset" else [*self.systems, *self.files])
        if kind == "dataset":
            name = self._open(details["path"], name)
        elif kind == "system":
            machine = {option: getattr(self.options, option) for option in MACHINE_OPTIONS}
            name = self.offer(details["spec"], RunOptions(**details["options"] | machine), name=name)
        elif same := next((other for other in self.added.values() if other.details == details), None):
            name = same.name
        else:
            name = self.free_name(name)
            keep(details["paths"], for_owner=True)
            self.files = {**self.files, name: OwnFile(name=name, **details)}
        if name not in known:
            self.added = {**self.added, (kind, name): entry._replace(name=name)}
        self._lost = [lost for lost in self._lost if lost.entry.details != details]
        return name

    def _save(self, entry: Addition) -> None:
        try:
            self.remembered.add(entry)
            self.unsaved = ""
        except (CortexError, OSError) as error:
            self.unsaved = str(error)


def _bundled(contents: AppConfig, options: RunOptions) -> dict[str, OfferedSystem]:
    """--rte and its like are meant for the systems that were named, if any were."""
    plain = RunOptions(options.device, no_cache=options.no_cache)
    named = [spec.lower() for spec in contents.systems] or bundled_systems()
    systems = {name: OfferedSystem(name, options if name in named else plain) for name in bundled_systems()}
    return systems | {name: OfferedExtra(name, plain, name) for name in EXTENSIONS["system"]}


def _pattern_of(paths: Iterable[str], files: dict[str, NamedFile]) -> str:
    """Fits the name of each system that `paths` give, as FILE or as FILE#SYSTEM."""
    wanted = {str(Path(path)).casefold() for path in paths}
    spellings = {
        name: {str(file.path).casefold(), f"{file.path}#{file.system}".casefold()} for name, file in files.items()
    }
    return "|".join(glob.escape(name) for name in files if spellings[name] & wanted)


def _without(values: dict[K, V], *keys: K) -> dict[K, V]:
    return {key: value for key, value in values.items() if key not in keys}


def _uploads(entry: Addition) -> set[str]:
    """As `uploaded` knows them: by their last two parts."""
    return {os.path.join(*Path(path).parts[-2:]) for path in entry.details.get("paths", ())}


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _label(name: str) -> str:
    """Two names with the same label would look alike on the page."""
    return system_title(name).casefold()


def _numbered(name: str, taken: Iterable[str]) -> str:
    labels = set(map(_label, taken))
    candidates = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if _label(candidate) not in labels)
