"""The datasets, systems and prediction files on offer to every visitor. A local app remembers what was added."""

from __future__ import annotations

import glob
import os
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from cortex.data.contents import Contents
from cortex.data.dataset import Dataset
from cortex.data.layouts import open_dataset
from cortex.data.predictions import Matched, read_all_predictions
from cortex.data.text import read_json
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.files import DEFAULT_SYSTEMS, bundled_systems, check_version, data_dir, write_json
from cortex.parts.devices import on_zero_gpu
from cortex.systems.loading import (
    AUTHORS_PROTOCOL,
    SPOTTER,
    RunOptions,
    files_state,
    kind_of,
    load_system,
    system_names,
)
from cortex.systems.spotter.namer import DOWNLOAD, GIGABYTES
from webapp.state import MAX_SYSTEMS
from webapp.tasks import BackgroundTask, at_once

FORMAT_VERSION = 1


class Pending(NamedTuple):
    """Why an answer on show is not yet the whole one."""

    text: str
    share: float | None = None  # done


@dataclass(eq=False)
class OfferedSystem:
    """Bundled ones load on first use. Others load in a task, and again when their files change."""

    spec: str
    options: RunOptions
    kind: str = "bundled"
    task: BackgroundTask | None = None
    _files: object = None
    _bundled: System | None = None

    @property
    def system(self) -> System:
        if self.task is None:
            self._bundled = self._bundled or load_system(self.spec, self.options)
            return self._bundled
        if not self.task.running and self._files_now() != self._files:
            self.load()
            self.task.ended.wait(0.5)
        if self.task.result is None:
            raise CortexError(self.task.error or "Loading. A first download can take minutes.")
        return self.task.result  # type: ignore[no-any-return]

    def awaited(self, seconds: float = 900) -> System:
        with suppress(CortexError):
            return self.system
        if self.task:
            self.task.ended.wait(seconds)
        return self.system

    def stand_in(self) -> tuple[System, Pending] | None:
        return None

    @property
    def loading(self) -> bool:
        return self.task is not None and self.task.running

    @property
    def failed(self) -> bool:
        return self.task is not None and bool(self.task.error)

    def load(self, here: bool = False) -> None:
        self._files, self.task = self._files_now(), BackgroundTask(f"Loading {self.spec}")
        work = at_once(lambda: load_system(self.spec, self.options, allow_code=self.kind == "function"))
        (self.task.run if here else self.task.start)(work)

    def _files_now(self) -> object:
        try:
            return files_state(self.spec, self.kind)
        except (CortexError, OSError):
            return None


class OfferedSpotter(OfferedSystem):
    """Its models are fetched when it is first wanted."""

    @property
    def system(self) -> System:
        if self.task is None:
            self.load()
        return super().system

    def stand_in(self) -> tuple[System, Pending]:
        """What answers meanwhile."""
        from cortex.systems.spotter.system import Spotter

        if 0 < (share := DOWNLOAD.done / (GIGABYTES * 1e9)) < 0.99:
            return Spotter(), Pending(f"Names need a download of {GIGABYTES} GB, once.", share)
        return Spotter(), Pending(f"Loading the model that names things. Its first use downloads {GIGABYTES} GB.")


class Catalog:
    """Each dict is replaced and never changed, since other threads may be reading it."""

    def __init__(self, contents: Contents, options: RunOptions, remember: bool, allow_code: bool) -> None:
        self.options = options
        self.datasets: dict[str, Dataset] = {}
        self.added: dict[tuple[str, str], dict[str, Any]] = {}  # from the page, by kind and name
        self.problems: dict[tuple[str, str], str] = {}  # with what was remembered
        self._path, self._lock = data_dir() / "added.json" if remember else None, threading.RLock()
        for path in dict.fromkeys([*contents.datasets, "examples"]):
            name = self._open(path)
            if path == "examples":
                self.examples = self.datasets[name]

        # --rte and its like are meant for the systems that were named, if any were.
        self.systems = {
            name: OfferedSystem(name, options if name in (contents.systems or [name]) else RunOptions(options.device))
            for name in bundled_systems()
        }
        self.systems[SPOTTER] = OfferedSpotter(SPOTTER, RunOptions(options.device), SPOTTER)
        self.files: dict[str, tuple[Dataset, Matched]] = {}
        named = [self.offer(spec, options, allow_code, at_start=True) for spec in contents.systems]
        names = {}
        for path, file in zip(
            contents.predictions, read_all_predictions(contents.predictions, contents.fields), strict=True
        ):
            matches = []
            for dataset in self.datasets.values():
                with suppress(CortexError):
                    matches.append((dataset, file.match_some(dataset)))
            best = max(matches, key=lambda m: (m[1].belongs_to(m[0]), len(m[1].captions)), default=None)
            dataset, matched = best or (first := next(iter(self.datasets.values())), file.match_some(first))
            names[path] = name = self.free_name(file.name)
            self.files[name] = dataset, replace(matched, name=name)
        self.groups = [
            f"{name}={'|'.join(glob.escape(names[p]) for p in paths)}" for name, paths in contents.groups.items()
        ]
        self.default_systems = [*named, *self.files][:MAX_SYSTEMS] or list(DEFAULT_SYSTEMS)
        self._restore()

    def add_dataset(self, path: str) -> str:
        with self._lock:
            before = set(self.datasets)
            if (name := self._open(path)) not in before:
                whole = os.path.exists(os.path.expanduser(path))
                parts = [
                    os.path.abspath(os.path.expanduser(p.strip())) for p in ([path] if whole else path.split(",", 1))
                ]
                self._remember(("dataset", name), {"path": ",".join(parts)})
            return name

    def add_system(self, spec: str, options: RunOptions) -> str:
        """For the page, which never names code. Starts loading, and returns the system's name at once."""
        with self._lock:
            before = set(self.systems)
            spec = os.path.abspath(os.path.expanduser(spec)) if kind_of(spec) in ("file", "folder") else spec
            if (name := self.offer(spec, options)) not in before:
                self._remember(("system", name), {"spec": spec, "options": asdict(replace(options, device=None))})
            return name

    def offer(
        self, spec: str, options: RunOptions, allow_code: bool = False, at_start: bool = False, name: str = ""
    ) -> str:
        kind = kind_of(spec, allow_code)  # a mistyped name is refused here, and never becomes a system
        if kind == SPOTTER:
            return SPOTTER
        for known, offered in self.systems.items():
            if (offered.spec, offered.options) == (spec, options):
                if offered.failed:
                    offered.load()
                return known
        name = _numbered(
            name or (spec.partition("#")[2] if kind == "vlm" else "") or system_names([spec])[0], self.systems
        )
        self.systems = {**self.systems, name: (offered := OfferedSystem(spec, options, kind))}
        # ZeroGPU emulates CUDA on the importing thread only, and a user's code may expect the main thread too.
        offered.load(here=at_start and (on_zero_gpu() or kind == "function"))
        if kind in ("file", "folder", "hub") and not spec.endswith(AUTHORS_PROTOCOL):
            threading.Thread(target=self._offer_both_protocols, args=(offered,), daemon=True).start()
        return name

    def remove(self, kind: str, name: str) -> None:
        with self._lock:
            if (kind, name) not in self.added:
                raise CortexError(f"{name} was named when the app was started, so it stays.")
            if (kind, name) not in self.problems and kind == "dataset":
                self.datasets = {key: value for key, value in self.datasets.items() if key != name}
            elif (kind, name) not in self.problems:
                self.systems = {k: v for k, v in self.systems.items() if k not in (name, name + AUTHORS_PROTOCOL)}
            self.problems = {key: value for key, value in self.problems.items() if key != (kind, name)}
            self._remember((kind, name), None)

    def free_name(self, name: str, also_taken: Collection[str] = ()) -> str:
        """For a prediction file, which is often named after a system."""
        return _numbered(f"{name} (file)" if name in self.systems else name, [*self.systems, *self.files, *also_taken])

    def _open(self, path: str, name: str = "") -> str:
        """The same files opened again are the same dataset, read afresh."""
        dataset = open_dataset(path)
        same = next((key for key, old in self.datasets.items() if _source(old) == _source(dataset)), None)
        if same and self.datasets[same].pairs == dataset.pairs:
            return same
        dataset.name = same or _numbered(name or dataset.name, self.datasets)
        self.datasets = {**self.datasets, dataset.name: dataset}
        return dataset.name

    def _offer_both_protocols(self, offered: OfferedSystem) -> None:
        assert offered.task is not None
        offered.task.ended.wait()
        if (system := offered.task.result) and system.info.trained_with_leak and not system.info.leak:
            with self._lock:
                self.offer(offered.spec + AUTHORS_PROTOCOL, offered.options)

    def _stored(self) -> dict[tuple[str, str], dict[str, Any]]:
        if not self._path or not self._path.is_file():
            return {}
        try:
            content = read_json(self._path)
            check_version(self._path, content["version"], FORMAT_VERSION)
            return {(str(item.pop("kind")), str(item.pop("name"))): item for item in content["added"]}
        except (LookupError, TypeError, AttributeError) as error:
            raise CortexError(
                f"{self._path}: is damaged. Delete it, and add its datasets and systems again."
            ) from error

    def _restore(self) -> None:
        try:
            stored = self._stored()
        except CortexError as error:
            self.problems["list", "What was added"], stored = str(error), {}
        for (kind, name), item in stored.items():
            try:
                before = {*self.datasets, *self.systems}
                if kind == "dataset":
                    now = self._open(item["path"], name)
                else:
                    now = self.offer(
                        item["spec"], RunOptions(**item["options"] | {"device": self.options.device}), name=name
                    )
                if now not in before:
                    self.added[kind, now] = item
            except (CortexError, OSError, LookupError, TypeError) as error:
                self.added[kind, name], self.problems[kind, name] = item, str(error)

    def _remember(self, key: tuple[str, str], item: dict[str, Any] | None) -> None:
        """Merges with the file, which another running app may have added to."""
        gone = self.added.get(key)
        self.added = {k: v for k, v in self.added.items() if k != key} | ({key: item} if item else {})
        if self._path and ("list", "What was added") not in self.problems:
            stored = {k: v for k, v in self._stored().items() if v not in (gone, item)}
            stored |= {(key[0], _numbered(key[1], [name for _, name in stored])): item} if item else {}
            added = [{"kind": kind, "name": name, **value} for (kind, name), value in stored.items()]
            write_json(self._path, {"version": FORMAT_VERSION, "added": added}, indent=1)


def _source(dataset: Dataset) -> tuple[object, ...]:
    """One folder may hold several datasets: tables, or pairs of folders."""
    first = next((pair for pair in dataset.pairs if pair.has_images), None)
    folders = first and [Path(str(path)).resolve().parent for path in (first.before, first.after)]
    return (
        dataset.root.resolve(),
        dataset.layout,
        dataset.file or (folders if dataset.layout == "two folders" else None),
    )


def _numbered(name: str, taken: Collection[str]) -> str:
    return next(free for free in (name, *(f"{name} {n}" for n in range(2, len(taken) + 3))) if free not in taken)
