"""What the server has loaded and worked out, shared by every visitor."""

from __future__ import annotations

import html
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import torch

from cortex.data.contents import Contents
from cortex.data.dataset import Dataset, Pair
from cortex.data.layouts import open_dataset
from cortex.data.predictions import Matched, PredictionFile, read_all_predictions, read_predictions
from cortex.data.store import Store
from cortex.data.views import Case, View
from cortex.errors import CortexError
from cortex.explanation import Explanation, System
from cortex.export.html import image_uri
from cortex.export.pair_view import Picture, picture_of
from cortex.files import DEFAULT_SYSTEMS, bundled_systems, data_dir
from cortex.systems.assembly import RunOptions
from cortex.systems.loading import AUTHORS_PROTOCOL, kind_of, load_system, system_names
from webapp.jobs import Job, Jobs, at_once

THREADS = torch.get_num_threads()
Origin = tuple[str | Path | None, tuple[str, str] | None]  # a view's source and place


@dataclass(frozen=True)
class Policy:
    shared: bool = False  # more than one person may visit, so each has their own notes
    hosted: bool = False  # visitors may not name paths, model ids or URLs


@dataclass(eq=False)
class Slot:
    """A system on offer. Bundled ones load on first use; others load in `job`."""

    spec: str
    options: RunOptions
    job: Job | None = None

    @property
    def system(self) -> System:
        if self.job is None:
            return load_system(self.spec, self.options)
        if self.job.result is None:
            raise CortexError(self.job.error or "Loading. A first download can take minutes.")
        return self.job.result  # type: ignore[no-any-return]

    @property
    def loading(self) -> bool:
        return self.job is not None and self.job.running


class Workspace:
    def __init__(self, contents: Contents, options: RunOptions, policy: Policy) -> None:
        self.options, self.policy, self.jobs = options, policy, Jobs()
        self.store = Store.if_writable()
        self.notes_path = data_dir() / "notes.sqlite"
        self.datasets: dict[str, Dataset] = {}
        for path in dict.fromkeys([*contents.datasets, "examples"]):
            name = self.add_dataset(path)
            if path == "examples":
                self.examples = self.datasets[name]

        # --rte and its like are meant for the systems that were named, if any were.
        plain = RunOptions(options.device)
        self.slots = {
            name: Slot(name, options if name in contents.systems or not contents.systems else plain)
            for name in bundled_systems()
        }
        named = [self.add_system(spec, options) for spec in contents.systems]
        self.files: dict[str, PredictionFile] = {}
        for file in read_all_predictions(contents.predictions):
            self.files[name := self.free_name(file.name)] = replace(file, name=name)
        self.default_systems = [*named, *self.files][:8] or list(DEFAULT_SYSTEMS)

        self._large_model = threading.Lock()
        # Their many tiny steps each hand over the GIL: four at once take 40% longer than two by two.
        self._small_models = threading.Semaphore(2)
        self.view = lru_cache(maxsize=32)(self._view)
        # Apart, so that a stream of uploads, each seen once, does not push out the pairs that everyone visits.
        self._explained_pairs: Callable[..., Explanation] = lru_cache(maxsize=256)(self._explain)
        self._explained_uploads: Callable[..., Explanation] = lru_cache(maxsize=32)(self._explain)
        self._pictures = lru_cache(maxsize=200)(lambda *origin: picture_of(self.view(*origin)))
        self.last_request = 0.0
        self.thumbnail = lru_cache(maxsize=1024)(self._thumbnail)
        self.uploaded_file = lru_cache(maxsize=16)(read_predictions)
        self.match = lru_cache(maxsize=32)(self._match)

    def add_dataset(self, path: str) -> str:
        dataset = open_dataset(path)
        dataset.name = _numbered(dataset.name, list(self.datasets))
        self.datasets = {**self.datasets, dataset.name: dataset}  # a new dict: other threads may be reading the old
        return dataset.name

    def add_system(self, spec: str, options: RunOptions) -> str:
        """Starts loading, and returns the system's name at once."""
        kind_of(spec)  # a mistyped name is refused here, and never becomes a system
        for name, slot in self.slots.items():
            if (slot.spec, slot.options) == (spec, options) and not (slot.job and slot.job.error):
                return name
        self.slots = {
            name: slot for name, slot in self.slots.items() if not (slot.spec == spec and slot.job and slot.job.error)
        }
        name, job = _numbered(system_names([spec])[0], list(self.slots)), Job(f"Loading {spec}", 0, "")
        self.slots = {**self.slots, name: Slot(spec, options, job)}
        threading.Thread(target=job.run, args=(at_once(lambda: self._load(spec, options)),), daemon=True).start()
        return name

    def free_name(self, name: str, also_taken: Sequence[str] = ()) -> str:
        """For a prediction file, which is often named after a system."""
        return _numbered(f"{name} (file)" if name in self.slots else name, [*self.slots, *self.files, *also_taken])

    def case(self, pair: Pair) -> Case:
        case = Case.of(pair)
        return replace(
            case, before=self.view(pair.before, case.before.place), after=self.view(pair.after, case.after.place)
        )

    def explain(self, system: System, case: Case) -> Explanation:
        """Remembered by where the images came from, so that the memory of results holds no pixels."""
        explained = self._explained_pairs if case.before.place and case.after.place else self._explained_uploads
        return explained(system, *((view.source, view.place) for view in case.views), case.known_unchanged)

    def picture(self, view: View) -> Picture:
        """A dataset's are remembered, since many visitors ask for the same ones."""
        return self._pictures(view.source, view.place) if view.place else picture_of(view)

    def without_paths(self, message: str) -> str:
        if self.policy.hosted:
            folders = {dataset.root: dataset.name for dataset in self.datasets.values()} | {self.notes_path.parent: ""}
            for folder, name in folders.items():
                if str(folder) in message:  # the pattern is slow on a page full of images
                    pattern = rf"(?<![\w/+]){re.escape(str(folder))}"
                    message = re.sub(pattern, html.escape(name).replace("\\", ""), message)
        return message

    def _load(self, spec: str, options: RunOptions) -> System:
        system = load_system(spec, options)
        if system.info.trained_with_leak and not system.info.leak:
            self.add_system(spec + AUTHORS_PROTOCOL, options)  # so that both protocols can stand side by side
        return system

    def _view(self, path: str | Path | None, place: tuple[str, str] | None) -> View:
        return View(path, place, self.store if place else None)  # nothing about an upload is written to disk

    def _explain(self, system: System, before: Origin, after: Origin, known_unchanged: bool) -> Explanation:
        case = Case(self.view(*before), self.view(*after), known_unchanged=known_unchanged)
        small = system.info.size == "bundled"
        # Small models gain nothing from more threads, and several requests' thread pools fight over the cores.
        torch.set_num_threads(1 if small else THREADS)
        with self._small_models if small else self._large_model:
            return system.explain([case])[0]

    def _thumbnail(self, path: str | None) -> str:
        try:
            return image_uri(View(path).image, 132)
        except CortexError:
            return ""

    def _match(self, file: PredictionFile, dataset: Dataset, name: str) -> Matched:
        return replace(file.match(dataset), name=name)


def _numbered(name: str, taken: Sequence[str]) -> str:
    return next(free for free in (name, *(f"{name} {n}" for n in range(2, len(taken) + 3))) if free not in taken)
