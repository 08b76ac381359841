"""What a tool declares, and how it runs the pair on screen again with another input."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.probes.one_pair import caption_probabilities
from cortex.explanation import System
from webapp.frame.request import PageRequest
from webapp.framework.page import Feature, Values
from webapp.jobs.answers import NoAnswer
from webapp.pages.compare.on_screen import run_again, systems_in


@dataclass
class Panel:
    values: Values = field(default_factory=dict)  # for the tool's template, which also gets `compared`
    shown: ComparedPair | None = None  # for the viewer, in place of the pair on screen


@dataclass(frozen=True, kw_only=True)
class Tool(Feature):
    name: str  # in links, and of its template
    title: str
    answers: Callable[[PageRequest, ComparedPair], Panel]  # a CortexError shows in the panel
    in_sight: bool = False  # the others are in a menu
    on_another_pair: Callable[[PageRequest], None] = lambda request: None  # not called for a link
    folder: Path = Path(__file__).parent


class Rerun(NamedTuple):
    """For the macro `summary` of rerun.html."""

    first: ComparedPair
    compared: ComparedPair
    probabilities: dict[str, list[float]]  # by system: of its first caption, on the first input and on this one


def rerun(
    request: PageRequest,
    first: ComparedPair,
    systems: Mapping[str, System],
    pair: InputPair,
    altered: str,
    truth: Truth | None = None,
) -> Rerun:
    """`altered` says how `pair` differs from the first input, as in "a covered area"."""
    compared = run_again(first, pair, request.answers.outcomes(systems, pair), truth, altered)
    probabilities = {}
    for name, system in systems.items():
        if system.info.probabilities and name in first.answers and name in compared.answers:
            pairs = [first.inputs, pair]
            work = partial(caption_probabilities, request.workspace.runner, system, pairs, first.captions[name])
            found = request.answers.ask(name, system, ("probabilities", *pairs), work)
            if not isinstance(found, NoAnswer):
                probabilities[name] = found
    return Rerun(first, compared, probabilities)


def text_readers(request: PageRequest, compared: ComparedPair) -> dict[str, System]:
    systems = {name: system for name, system in systems_in(request, compared).items() if system.info.reads_sentences}
    if systems:
        return systems
    if compared.folded:
        raise CortexError("The chosen systems that read sentences were not made for such images.")
    raise CortexError("This needs both images, and a system that reads sentences. Choose CORTEX under Systems.")


def image_readers(request: PageRequest, compared: ComparedPair) -> dict[str, System]:
    require_images(request, compared)
    ready = systems_in(request, compared)
    systems = {name: system for name, system in ready.items() if system.info.live and system.info.needs_images}
    if not systems:
        raise CortexError("This needs a system that looks at the images. Choose one under Systems.")
    return systems


def require_images(request: PageRequest, compared: ComparedPair) -> None:
    if not all(request.workspace.picture(image).uri for image in compared.inputs.images):
        raise CortexError("This needs both images.")
