"""Going from pair to pair: by thumbnail, arrow or id."""

from __future__ import annotations

from typing import NamedTuple

from cortex.data.dataset import Pair
from cortex.data.inputs import InputPair
from cortex.extensions import extension
from webapp.frame.chosen import say_lacking
from webapp.frame.request import PageRequest
from webapp.framework.page import Values
from webapp.hosting.uploads import uploaded
from webapp.pages.compare.on_screen import compare_on_screen
from webapp.pages.compare.own_images import own_pair, photo_examples, put_own_pair
from webapp.pages.compare.prefetch import prefetch
from webapp.pages.compare.stars import stars_of
from webapp.pages.compare.state import FRESH_PAIR, NO_CHOICE, Kept, Maps, OpenPair
from webapp.pages.overview.selection import SelectedPairs

THUMBNAILS = 14


class Thumbnail(NamedTuple):
    place: dict[str, str]
    uri: str
    label: str
    title: str
    current: bool


def answers(request: PageRequest, on_show: InputPair) -> Values:
    selected = SelectedPairs(request)
    pairs = selected.pairs  # None while it is worked out
    shown, known = request.state[OpenPair], pairs or []
    position = next((index for index, pair in enumerate(known) if pair.id == shown.pair), None)
    if position is not None and not shown.own:
        ready, _ = request.systems()
        prefetch(request.workspace, list(ready.values()), known[position + 1 : position + 1 + THUMBNAILS])
    return {
        "total": None if pairs is None else len(pairs),
        "position": position,
        "thumbnails": _thumbnails(request, known, position or 0, on_show),
        "own": own_pair(request),
        "photos": photo_examples(),
        "gigabytes": extension("photos", "download"),
        "filter": selected.in_words,
        "is_outdated": selected.is_outdated,
        "stars": stars_of(request),
    }


def open_first_pair(request: PageRequest) -> None:
    """The selection's first; or, of all examples, the one that cortex.yaml names, with its weightiest sentence."""
    pairs = SelectedPairs(request).pairs
    if pairs is None:
        return
    candidates = pairs or request.pairs
    request.change(pair=next((pair for pair in candidates if pair.has_images), candidates[0]).id)
    opening = opening_pair(request)
    is_unfiltered = request.dataset is request.catalog.examples and pairs == request.pairs
    if opening and is_unfiltered and not request.state[OpenPair].own:
        request.change(pair=opening.id, opening=True)
        request.change(sentence=request.state[Maps].sentence or compare_on_screen(request).weightiest_sentence)


def opening_pair(request: PageRequest) -> Pair | None:
    named, examples = request.workspace.opening_pair, request.catalog.examples
    found = named and examples.index.find(named)
    if named and not found:
        say_lacking(request, "opening pair", named)
    return examples.by_id[found] if found else None


def open_pair(request: PageRequest, pair: str = "", own: str = "") -> None:
    pair_id = request.state[OpenPair].pair if own else request.dataset.find(pair).id
    request.change(FRESH_PAIR, page="compare", own=own, pair=pair_id)
    if mine := own_pair(request):
        request.change(swapped=mine.swapped)


def step(request: PageRequest, back: bool = False) -> None:
    """The visitor's own pairs come before the dataset's, as among the thumbnails."""
    shown, own_pairs = request.state[OpenPair], request.state[Kept].own_pairs
    places = [{"own": own.id} for own in own_pairs] + [{"pair": pair.id} for pair in SelectedPairs(request).pairs or []]
    if not places:
        return
    here = {"own": shown.own} if shown.own else {"pair": shown.pair}
    target = len(own_pairs)
    if here in places:
        target = places.index(here) + (-1 if back else 1)
    open_pair(request, **places[target % len(places)])


def swap(request: PageRequest) -> None:
    swapped = not request.state[OpenPair].swapped
    request.change(NO_CHOICE, opening=False, swapped=swapped)
    if own := own_pair(request):
        put_own_pair(request, own.model_copy(update={"swapped": swapped}))


def _thumbnails(request: PageRequest, pairs: list[Pair], position: int, on_show: InputPair) -> list[Thumbnail]:
    shown, thumbnails = request.state[OpenPair], []
    decoded = {str(image.source): image for image in on_show.images}
    for own in request.state[Kept].own_pairs:
        path = uploaded(own.images.get("after") or own.images["before"])
        uri = request.workspace.thumbnail(path, decoded.get(str(path)))
        thumbnails.append(Thumbnail({"own": own.id}, uri, "yours", f"Your pair {path.name}", own.id == shown.own))
    start = position - position % THUMBNAILS
    for pair in pairs[start : start + THUMBNAILS]:
        uri = request.workspace.thumbnail(pair.after or pair.before)
        current = pair.id == shown.pair and not shown.own
        thumbnails.append(Thumbnail({"pair": pair.id}, uri, pair.change_type or pair.id, f"Pair {pair.id}", current))
    return thumbnails
