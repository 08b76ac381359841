"""Starred pairs, which go into figures and the report."""

from __future__ import annotations

from cortex.data.identity import PairKey
from cortex.evaluation.compared import ComparedPair
from cortex.plurals import counted
from webapp.frame.request import PageRequest
from webapp.pages.compare.on_screen import compare, of_dataset, with_edits
from webapp.pages.compare.state import Kept, Maps, OpenPair, Star


def stars_of(request: PageRequest) -> dict[str, Star]:
    """Those in this dataset, by pair."""
    return {star.key.pair: star for star in request.state[Kept].stars if star.key.is_in(request.dataset)}


def compare_starred(request: PageRequest, star: Star) -> ComparedPair:
    pair, truth = of_dataset(request, request.dataset.by_id[star.key.pair], star.swapped)
    return with_edits(request, compare(request, pair, truth))


def toggle_star(request: PageRequest, pair: str) -> None:
    """A star keeps the pair as it is on screen: swapped or not, and with its chosen sentence."""
    found, shown = request.dataset.find(pair), request.state[OpenPair]
    if old := stars_of(request).get(found.id):
        request.change(stars=[star for star in request.state[Kept].stars if star != old])
        return
    star = Star(key=PairKey.of(request.dataset, found))
    if request.page == "compare" and shown.pair == found.id:
        star = Star(key=star.key, swapped=shown.swapped, sentence=request.state[Maps].sentence)
    add_stars(request, [star])


def add_stars(request: PageRequest, stars: list[Star]) -> None:
    old = request.state[Kept].stars
    request.change(stars=[*old, *(star for star in stars if all(star.key != other.key for other in old))])


def clear_stars(request: PageRequest) -> None:
    here = list(stars_of(request).values())
    request.change(stars=[star for star in request.state[Kept].stars if star not in here], marked="")
    request.offer_undo(f"Took off {counted(len(here), 'star')}.", add_stars, stars=here)
