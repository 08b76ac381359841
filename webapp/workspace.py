"""What every visitor shares: the catalog, the runner, background tasks, and caches that are bounded in bytes."""

from __future__ import annotations

import html
import os
import re
import sys
import tempfile
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from cortex.data.app_config import AppConfig
from cortex.data.dataset import Dataset, Pair
from cortex.data.inputs import InputImage, InputPair
from cortex.data.predictions.files import Predictions
from cortex.errors import CortexError
from cortex.export.html.templating import image_uri
from cortex.export.html.viewer import Picture, picture_of
from cortex.files import cache_dir, data_dir
from cortex.storage.digests import file_state
from cortex.storage.memory import MB, BoundedCache
from cortex.systems.loading import kind_of
from cortex.systems.options import RunOptions
from cortex.systems.runner import Runner
from webapp.catalog.catalog import Catalog
from webapp.catalog.prediction_files import OwnFile
from webapp.hosting.access import Gate, Policy
from webapp.hosting.uploads import without_upload_folder
from webapp.jobs.tasks import Tasks

THUMBNAIL_SIDE = 132  # pixels
ENTRY_BYTES = 500  # of a picture in the cache, besides its data


class Workspace:
    def __init__(self, contents: AppConfig, options: RunOptions, policy: Policy, trusted: bool = False) -> None:
        if policy.hosted and (code := [spec for spec in contents.systems if kind_of(spec, True) == "function"]):
            raise CortexError(f"{code[0]}: a hosted app runs nobody's own code. Add --login and --trusted to share it.")
        self.gate, self.tasks = Gate(policy, trusted), Tasks()
        self.catalog = Catalog(contents, options, allow_code=not policy.hosted)
        self.runner = Runner(options.open_store(), memory=96 * MB, serving=True)
        self.opening_pair = contents.opening_pair
        self.prefetching = True
        self._named_paths = [*contents.systems, *contents.predictions]
        self._images = BoundedCache[InputImage](48 * MB, lambda image: image.nbytes)
        self._pictures = BoundedCache[Picture](16 * MB, lambda picture: ENTRY_BYTES + len(picture.uri))
        self._files = BoundedCache[Predictions](96 * MB, lambda matched: matched.nbytes)

    def inputs(self, row: Pair) -> InputPair:
        pair = InputPair.of(row, self.runner.store)
        return replace(pair, before=self._known(pair.before), after=self._known(pair.after))

    def uploaded_inputs(self, before: Path | None, after: Path | None) -> InputPair:
        return InputPair(self.uploaded_image(before, after), self.uploaded_image(after, before))

    def uploaded_image(self, path: Path | None, partner: Path | None) -> InputImage:
        """No result for an upload goes into the disk cache."""
        return self._known(InputImage(path, partner=partner))

    def picture(self, image: InputImage) -> Picture:
        try:
            return self._pictures.get_or_make(image.digest, lambda: picture_of(image))
        except CortexError as error:
            return Picture(problem=str(error))

    def overlay(self, pair: InputPair) -> tuple[Picture, bool]:
        """The after image in the before image's frame, and whether the two had enough in common to line it up."""
        from cortex.data.images.registration import laid_over

        def make() -> Picture:
            image, matched = laid_over(pair.before.image, pair.after.image)
            return Picture(image_uri(image), image.width / image.height, "" if matched else "unmatched")

        picture = self._pictures.get_or_make(("overlay", pair.before.digest, pair.after.digest), make)
        return picture, not picture.problem

    def thumbnail(self, path: str | Path | None, image: InputImage | None = None) -> str:
        """`image` is the file's, where it may be decoded already."""

        def make() -> Picture:
            try:
                return Picture(image_uri((image or InputImage(path)).image, THUMBNAIL_SIDE))
            except CortexError:
                return Picture()

        return self._pictures.get_or_make((path, file_state(path)), make).uri

    def matched(self, file: OwnFile, dataset: Dataset) -> Predictions:
        return self._files.get_or_make((*file.on_disk(), *file.reading, dataset), lambda: file.match(dataset))

    def catalog_for(self, policy: Policy) -> Catalog:
        return self.catalog.for_visitors() if policy.hosted else self.catalog

    def without_paths(self, text: str, policy: Policy) -> str:
        """Visitors see the names of the server's files, and not where they lie."""
        text = without_upload_folder(text)
        if not policy.hosted:
            return text
        names = {str(folder): folder.name for folder in self._private_folders}
        names |= {str(dataset.root): dataset.name for dataset in self.catalog.datasets.values()}
        for folder in sorted(names, key=len, reverse=True):
            if os.path.isabs(folder) and names[folder] and folder in text:  # the pattern is slow on a page of images
                name = html.escape(names[folder]).replace("\\", "")
                text = re.sub(rf"(?<![\w/+]){re.escape(folder)}(?!\w)", name, text)
        return text

    @cached_property
    def _private_folders(self) -> list[Path]:
        named = [Path(path) for path in self._named_paths]
        usual = [Path.home(), Path(sys.prefix), Path(__file__).parent.parent, Path(tempfile.gettempdir())]
        return [*usual, data_dir(), cache_dir(), *(path.parent for path in named)]

    def _known(self, image: InputImage) -> InputImage:
        """The same object again, with all that is known of it, for as long as its files stay the same."""
        return self._images.get_or_make(image.state, lambda: image)
