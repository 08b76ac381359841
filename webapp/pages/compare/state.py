"""Compare's state: which pair is open, which of its maps are shown, and what the visitor keeps."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from cortex.data.identity import PairKey
from webapp.framework.state import InBrowser, InLink, Text, at_most

Side = Literal["before", "after"]
Texts = dict[Side, list[Text]]


class OpenPair(InLink, frozen=True):
    pair: Text = ""
    own: Text = ""  # one of `own_pairs` or a photo example, shown instead of `pair`
    opening: bool = False  # the app's owner chose this pair, and the page says so
    swapped: bool = False
    spotter: bool = False  # it was asked about this upload
    panel: Text = ""  # the tool that is open


class Maps(InLink, frozen=True):
    focus: Text = ""  # whose sentences are shown
    beside: Text = ""  # whose maps are shown next to those
    outline: bool = False  # the true change is boxed
    map: Text = ""  # whose change map, or whose word
    word: Text = ""
    sentence: Text = ""


class OwnPair(BaseModel, frozen=True):
    id: Text
    images: Annotated[dict[Side, Text], Field(min_length=1)]  # uploads; one may be missing still
    swapped: bool = False  # as it was last seen


class Star(BaseModel, frozen=True):
    key: PairKey
    swapped: bool = False
    sentence: Text = ""


class Kept(InBrowser, frozen=True):
    own_pairs: Annotated[list[OwnPair], at_most(24, "At most {} pairs of your own can be open. Remove one first.")] = []
    stars: Annotated[list[Star], at_most(100, "At most {} pairs can be starred. Take a star off first.")] = []
    edits: Annotated[
        dict[Text, Texts], at_most(50, "Sentences can be edited on at most {} pairs. Reset some first.")
    ] = {}  # by one of the pair's `keys_of`


NO_CHOICE = {"sentence": "", "word": ""}
FRESH_PAIR: dict[str, Any] = {"own": "", "opening": False, "swapped": False, "spotter": False, **NO_CHOICE}
