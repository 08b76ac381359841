"""What every visitor shares: the catalog, the runner, background tasks, and caches that are bounded in bytes."""

from __future__ import annotations

import html
import re
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache

from cortex.data.contents import Contents
from cortex.data.dataset import Dataset, Pair
from cortex.data.fields import FieldRule
from cortex.data.identity import file_state
from cortex.data.inputs import InputImage, InputPair
from cortex.data.predictions import Matched, read_as_one
from cortex.data.store import Store
from cortex.errors import CortexError
from cortex.export.html import image_uri
from cortex.export.viewer import Picture, picture_of
from cortex.files import data_dir
from cortex.systems.loading import RunOptions, kind_of
from cortex.systems.runner import Runner
from webapp.catalog import Catalog
from webapp.state import OwnFile
from webapp.tasks import Tasks
from webapp.uploads import uploaded

MB = 2**20
Value = TypeVar("Value")


@dataclass(frozen=True)
class Policy:
    shared: bool = False  # more than one person may visit, so each has their own notes
    hosted: bool = False  # visitors may not name paths, model ids or URLs


class Memory:
    """The most recently wanted values, up to a number of bytes."""

    def __init__(self, limit: int, size: Callable[[Any], int]) -> None:
        self._values: LRUCache[Hashable, Any] = LRUCache(limit, lambda value: min(size(value), limit))
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        with self._lock:
            if key in self._values:
                return self._values[key]  # type: ignore[no-any-return]
        value = make()
        with self._lock:
            self._values[key] = value
        return value


class Workspace:
    def __init__(self, contents: Contents, options: RunOptions, policy: Policy) -> None:
        if policy.hosted and (code := [spec for spec in contents.systems if kind_of(spec, True) == "function"]):
            raise CortexError(f"{code[0]}: a hosted app runs nobody's own code. Add --login and --trusted to share it.")
        self.policy, self.tasks = policy, Tasks()
        self.catalog = Catalog(contents, options, remember=not policy.shared, allow_code=not policy.hosted)
        self.runner = Runner(Store(), memory=24 * MB, serving=True)
        self.last_request = 0.0
        self._images = Memory(48 * MB, lambda image: image.nbytes)
        self._pictures = Memory(16 * MB, lambda picture: 500 + len(picture.uri))
        self._files = Memory(96 * MB, lambda matched: matched.nbytes)

    def inputs(self, pair: Pair) -> InputPair:
        case = InputPair.of(pair, self.runner.store)
        return replace(case, before=self._known(case.before), after=self._known(case.after))

    def uploaded_inputs(self, before: Path | None, after: Path | None) -> InputPair:
        return InputPair(self.uploaded_image(before, after), self.uploaded_image(after, before))

    def uploaded_image(self, path: Path | None, partner: Path | None) -> InputImage:
        """Nothing about an upload is written to disk."""
        return self._known(InputImage(path, partner=partner))

    def picture(self, image: InputImage) -> Picture:
        try:
            return self._pictures.get(image.digest, lambda: picture_of(image))
        except CortexError as error:
            return Picture(problem=str(error))

    def overlay(self, case: InputPair) -> tuple[Picture, bool]:
        """The after image in the before image's frame, and whether the two had enough in common to line it up."""
        from cortex.data.alignment import laid_over

        def make() -> Picture:
            image, matched = laid_over(case.before.image, case.after.image)
            return Picture(image_uri(image), image.width / image.height, "" if matched else "unmatched")

        picture = self._pictures.get(("overlay", case.before.digest, case.after.digest), make)
        return picture, not picture.problem

    def thumbnail(self, path: str | Path | None, image: InputImage | None = None) -> str:
        """`image` is the file's, where it may be decoded already."""

        def make() -> Picture:
            try:
                return Picture(image_uri((image or InputImage(path)).image, 132))
            except CortexError:
                return Picture()

        return self._pictures.get((path, file_state(path)), make).uri

    def matched(self, file: OwnFile, dataset: Dataset) -> Matched:
        paths = list(map(uploaded, file.paths))
        rule = FieldRule("predictions", file.id_field or None, file.caption_field or None)
        key = (*paths, file.name, rule, dataset)
        return self._files.get(key, lambda: read_as_one(paths, file.name, rule, paths[0]).match_some(dataset))

    def without_paths(self, message: str) -> str:
        if self.policy.hosted:
            folders = {dataset.root: dataset.name for dataset in self.catalog.datasets.values()} | {data_dir(): ""}
            for folder, name in folders.items():
                if str(folder) in message:  # the pattern is slow on a page full of images
                    pattern = rf"(?<![\w/+]){re.escape(str(folder))}"
                    message = re.sub(pattern, html.escape(name).replace("\\", ""), message)
        return message

    def _known(self, image: InputImage) -> InputImage:
        """The same object again, with all that is known of it, for as long as its files stay the same."""
        key = (image.place, *((file, file_state(str(file or ""))) for file in (image.source, image.partner)))
        return self._images.get(key, lambda: image)
