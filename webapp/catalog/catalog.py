"""The datasets, systems and prediction files on offer to every visitor. A local app remembers what was added."""

from __future__ import annotations

import glob
import itertools
import os
import threading
from collections.abc import Collection, Iterable
from dataclasses import asdict, replace
from typing import NamedTuple

from cortex.data.app_config import AppConfig
from cortex.data.dataset import Dataset
from cortex.data.layouts.folders import open_dataset
from cortex.data.predictions.files import read_all_predictions
from cortex.encoders.devices import on_zero_gpu
from cortex.errors import CortexError
from cortex.export.html.templating import system_title
from cortex.files import bundled_systems, data_dir
from cortex.systems.loading import AUTHORS_PROTOCOL, SPOTTER, kind_of, system_names
from cortex.systems.options import MACHINE_OPTIONS, RunOptions
from webapp.catalog.offered import OfferedSpotter, OfferedSystem
from webapp.catalog.prediction_files import KeptFile, NamedFile, best_fit, location_of
from webapp.catalog.remembered import Entry, Remembered

MAX_SYSTEMS = 8  # that a visitor may choose at once
OPENING_SYSTEMS = ("cortex", "dirl", "matcher")
Key = tuple[str, str]  # an entry's kind and name


class Lost(NamedTuple):
    """Something that was remembered, and could not be opened again."""

    entry: Entry
    problem: str


class Catalog:
    """Each dict is replaced and never changed, since other threads may be reading it."""

    def __init__(self, contents: AppConfig, options: RunOptions, remember: bool, allow_code: bool) -> None:
        self.options = options
        self.datasets: dict[str, Dataset] = {}
        self.systems = _bundled(contents, options)
        self.files: dict[str, NamedFile | KeptFile] = {}
        self.added: dict[Key, Entry] = {}  # on the page, and so removable there
        self.lost: dict[Key, Lost] = {}
        self.unsaved = ""  # why additions are not remembered, if they should be
        self.remembered = Remembered(data_dir() / "added.json") if remember else None
        self._lock = threading.RLock()

        for path in contents.datasets:
            self._open(path)
        examples = self._open("examples")
        self.examples = self.datasets[examples]
        named = [self.offer(spec, options, allow_code, at_start=True) for spec in contents.systems]
        self._restore()  # before the files, which may be for a remembered dataset
        files = self._open_files(contents)

        self.default_systems = [*named, *files][:MAX_SYSTEMS] or list(OPENING_SYSTEMS)
        self.default_dataset = next(iter(self.datasets))
        if files and not contents.datasets:
            self.default_dataset = next(iter(files.values())).dataset
        name_of = dict(zip(contents.predictions, files, strict=True))
        self.groups = [
            f"{group}={'|'.join(glob.escape(name_of[path]) for path in paths)}"
            for group, paths in contents.groups.items()
        ]

    def add_dataset(self, path: str) -> str:
        with self._lock:
            known = set(self.datasets)
            name = self._open(path)
            if name not in known:
                is_one_path = os.path.exists(os.path.expanduser(path))
                parts = [path] if is_one_path else path.split(",", 1)
                self._remember(Entry("dataset", name, {"path": ",".join(_absolute(part.strip()) for part in parts)}))
            return name

    def add_system(self, spec: str, options: RunOptions) -> str:
        """For the page, which never names code. Starts loading, and returns the system's name at once."""
        with self._lock:
            known = set(self.systems)
            if kind_of(spec) in ("file", "folder"):
                spec = _absolute(spec)
            name = self.offer(spec, options)
            if name not in known:
                chosen = {option: value for option, value in asdict(options).items() if option not in MACHINE_OPTIONS}
                self._remember(Entry("system", name, {"spec": spec, "options": chosen}))
            return name

    def add_file(self, file: KeptFile) -> None:
        with self._lock:
            if ("file", file.name) in self.added:  # uploaded again, perhaps with other columns
                self._forget(self.added["file", file.name])
            self.files = {**self.files, file.name: file}
            self._remember(Entry("file", file.name, file.model_dump(mode="json", exclude={"name"})))

    def offer(
        self, spec: str, options: RunOptions, allow_code: bool = False, at_start: bool = False, name: str = ""
    ) -> str:
        kind = kind_of(spec, allow_code)  # a mistyped name is refused here, and never becomes a system
        if kind == SPOTTER:
            return SPOTTER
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
        # ZeroGPU emulates CUDA on the importing thread only, and a user's code may expect the main thread too.
        offered.load(here=at_start and (on_zero_gpu() or kind == "function"))
        if kind in ("file", "folder", "hub") and not spec.endswith(AUTHORS_PROTOCOL):
            threading.Thread(target=self._offer_both_protocols, args=(offered,), daemon=True).start()
        return name

    def remove(self, kind: str, name: str) -> None:
        with self._lock:
            if (kind, name) in self.lost:
                self._forget(self.lost[kind, name].entry)
                self.lost = {key: lost for key, lost in self.lost.items() if key != (kind, name)}
                return
            if (kind, name) not in self.added:
                raise CortexError(f"{name} was named when the app was started, so it stays.")
            self._forget(self.added[kind, name])
            self.added = {key: entry for key, entry in self.added.items() if key != (kind, name)}
            if kind == "dataset":
                self.datasets = {key: dataset for key, dataset in self.datasets.items() if key != name}
            elif kind == "system":
                gone = (name, name + AUTHORS_PROTOCOL)
                self.systems = {key: system for key, system in self.systems.items() if key not in gone}
            else:
                removed = self.files[name]
                self.files = {key: file for key, file in self.files.items() if key != name}
                if isinstance(removed, KeptFile):
                    removed.delete(unless_in=self.files.values())

    def free_name(self, name: str, also_taken: Collection[str] = ()) -> str:
        """For a prediction file, which is often named after a system."""
        if _label(name) in map(_label, self.systems):
            name = f"{name} (file)"
        return _numbered(name, [*self.systems, *self.files, *also_taken])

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
            dataset, matched = best_fit(file, datasets)
            name = self.free_name(file.name)
            self.files[name] = opened[name] = NamedFile(dataset.name, replace(matched, name=name))
        return opened

    def _offer_both_protocols(self, offered: OfferedSystem) -> None:
        assert offered.task is not None
        offered.task.ended.wait()
        system = offered.task.result
        if system and system.info.trained_with_leak and not system.info.leak:
            with self._lock:
                self.offer(offered.spec + AUTHORS_PROTOCOL, offered.options)

    def _restore(self) -> None:
        try:
            entries = self.remembered.entries() if self.remembered else []
        except CortexError as error:
            self.unsaved = str(error)
            return
        for entry in entries:
            known = set(self.datasets if entry.kind == "dataset" else [*self.systems, *self.files])
            try:
                name = self._reopen(entry)
            except (ValueError, OSError, LookupError, TypeError) as error:
                self._note_lost(Lost(entry, str(error)), entry.name)
                continue
            if name not in known:
                self._note_added(entry._replace(name=name))

    def _reopen(self, entry: Entry) -> str:
        kind, name, details = entry
        if kind == "dataset":
            return self._open(details["path"], name)
        if kind == "system":
            options = RunOptions(
                **details["options"] | {option: getattr(self.options, option) for option in MACHINE_OPTIONS}
            )
            return self.offer(details["spec"], options, name=name)
        file = KeptFile(name=self.free_name(name), **details)
        file.check()
        self.files[file.name] = file
        return file.name

    def _note_added(self, entry: Entry) -> None:
        """A lost entry of the same name gets another, so that removing it cannot remove this one."""
        key = entry.kind, entry.name
        self.added = {**self.added, key: entry}
        if lost := self.lost.get(key):
            self.lost = {other: value for other, value in self.lost.items() if other != key}
            if lost.entry.details != entry.details:
                self._note_lost(lost, entry.name)

    def _note_lost(self, lost: Lost, name: str) -> None:
        kind = lost.entry.kind
        if (kind, name) in self.added:
            name = f"{name} (earlier)"
        name = _numbered(name, [taken for _, taken in self.lost])
        self.lost = {**self.lost, (kind, name): lost}

    def _remember(self, entry: Entry) -> None:
        self._note_added(entry)
        if self.remembered:
            try:
                self.remembered.add(entry)
                self.unsaved = ""
            except (CortexError, OSError) as error:
                self.unsaved = str(error)

    def _forget(self, entry: Entry) -> None:
        if self.remembered and not self.unsaved:
            self.remembered.remove(entry)


def _bundled(contents: AppConfig, options: RunOptions) -> dict[str, OfferedSystem]:
    """--rte and its like are meant for the systems that were named, if any were."""
    plain = RunOptions(options.device, no_cache=options.no_cache)
    named = [spec.lower() for spec in contents.systems] or bundled_systems()
    systems = {name: OfferedSystem(name, options if name in named else plain) for name in bundled_systems()}
    return systems | {SPOTTER: OfferedSpotter(SPOTTER, plain, SPOTTER)}


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _label(name: str) -> str:
    """Two names with the same label would look alike on the page."""
    return system_title(name).casefold()


def _numbered(name: str, taken: Iterable[str]) -> str:
    labels = set(map(_label, taken))
    candidates = itertools.chain([name], (f"{name} {number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if _label(candidate) not in labels)
