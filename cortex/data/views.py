"""One image on its way through the models, with what they have worked out about it so far."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from PIL import Image

from cortex.clevr.graph import NO_CHANGE
from cortex.data.dataset import Pair
from cortex.data.ids import TWIN
from cortex.data.images import ImageSource, load_image
from cortex.data.store import Store, fingerprint
from cortex.errors import CortexError

SIDES = ("before", "after")
Result = TypeVar("Result")


@dataclass(eq=False)
class View:
    source: ImageSource | None
    place: tuple[str, str] | None = None  # pair id and side; only for finding the user's precomputed files
    store: Store | None = None
    results: dict[str, Any] = field(default_factory=dict)
    _digest: str = ""
    _loaded: tuple[Image.Image, tuple[int, int]] | None = None

    @property
    def image(self) -> Image.Image:
        return self._load()[0]

    @property
    def size(self) -> tuple[int, int]:
        """In the image's own pixels, which `image` may have been shrunk from."""
        return self._load()[1]

    @property
    def digest(self) -> str:
        """Identifies the content, whatever the file is called."""
        if not self._digest:
            on_disk = isinstance(self.source, str | Path) and Path(self.source).is_file()
            content = Path(str(self.source)).read_bytes() if on_disk else self.image.tobytes()
            self._digest = fingerprint(content, None if on_disk else self.size)
        return self._digest

    def checked(self) -> View:
        """Load now, so that a bad file is refused before any model is."""
        self._load()
        return self

    def _load(self) -> tuple[Image.Image, tuple[int, int]]:
        if self.source is None:
            where = f"Pair {self.place[0]}: its {self.place[1]}" if self.place else "An"
            raise CortexError(f"{where} image is missing.")
        if self._loaded is None:
            self._loaded = load_image(self.source)
        return self._loaded


def per_view(name: str, views: Sequence[View], compute: Callable[[list[View]], Sequence[Result]]) -> list[Result]:
    """`compute`, in one batch, for the views whose result under `name` is neither in memory nor in their store."""
    for view in views:
        if name not in view.results and view.store and (kept := view.store.get(f"{name}/{view.digest}")) is not None:
            view.results[name] = kept
    if missing := [view for view in dict.fromkeys(views) if name not in view.results]:
        for view, result in zip(missing, compute(missing), strict=True):
            view.results[name] = result
        for store in {view.store for view in missing if view.store}:
            store.put({f"{name}/{view.digest}": view.results[name] for view in missing if view.store is store})
    return [view.results[name] for view in views]


@dataclass(frozen=True)
class Case:
    """What a system is asked about."""

    before: View
    after: View
    sentences: tuple[Sequence[str], Sequence[str]] | None = None  # to read instead of RTE's
    known_unchanged: bool = False  # a scene's no-change twin; a label, which only the authors' protocol reads

    @classmethod
    def of(cls, pair: Pair, store: Store | None = None) -> Case:
        before, after = View(pair.before, (pair.id, "before"), store), View(pair.after, (pair.id, "after"), store)
        return cls(before, after, known_unchanged=pair.change_type == NO_CHANGE and pair.id.endswith(TWIN))

    @classmethod
    def sharing(cls, pairs: Sequence[Pair], store: Store | None = None) -> list[Case]:
        """Cases in which pairs with the same before image, like a pair and its twin, look at it once."""
        shared: dict[object, View] = {}
        cases = [cls.of(pair, store) for pair in pairs]
        return [
            replace(case, before=shared.setdefault((pair.before, pair.id.removesuffix(TWIN)), case.before))
            for pair, case in zip(pairs, cases, strict=True)
        ]

    @property
    def views(self) -> tuple[View, View]:
        return self.before, self.after
