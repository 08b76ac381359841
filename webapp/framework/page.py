"""What a page declares. A site is a list of these, and nothing registers itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

Values = dict[str, Any]
Regions = dict[str, Values]  # by template, the values that it shows


def _nothing(request: Any) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Feature:
    folder: Path  # its templates/*.html are found by name, and its static/*.js and *.css are in every page
    state: Sequence[type[BaseModel]] = ()  # subclasses of InLink and InBrowser
    commands: Sequence[Callable[..., None]] = ()  # called by their names; arguments are checked against annotations
    validate: Callable[[Any], None] = _nothing  # mends its state, before and after every command
    libraries: Sequence[Path] = ()  # scripts and styles from outside its folder


@dataclass(frozen=True, kw_only=True)
class Page(Feature):
    name: str
    title: str
    answers: Callable[[Any], Regions]  # all that its templates show; it may run models, and cannot change the state
    open: Callable[[Any], None] = _nothing  # the last changes to the state, when this is the page on show


@dataclass(frozen=True, kw_only=True)
class Frame(Feature):
    """What stands above every page."""

    values: Callable[[Any], Values]  # for every template
    regions: Sequence[str]
