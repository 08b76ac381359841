"""`cortex.compare` and its result."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cortex.data.images.loading import ImageSource
from cortex.data.inputs import InputPair, checked_sentences
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.explanation import System
from cortex.systems.adapters.function import FunctionSystem
from cortex.systems.loading import load_system, system_names
from cortex.systems.names import DEFAULT_SYSTEMS
from cortex.systems.options import RunOptions
from cortex.systems.runner import Runner

Named = str | Path | Callable[..., Any]
_runner = Runner()


@dataclass(frozen=True, repr=False)
class Comparison:
    """What each system made of one pair. `captions`, `sentences`, `warnings`, `errors` and `to_dict` are public."""

    compared: ComparedPair

    @classmethod
    def of(cls, pair: InputPair, systems: Mapping[str, System], runner: Runner = _runner) -> Comparison:
        """A user's function may fail while another system answers. Any other failure is raised."""
        if pair.sentences is not None and not any(system.info.reads_sentences for system in systems.values()):
            raise CortexError(f"sentences: were given, but none of these systems reads any: {', '.join(systems)}.")
        compared = ComparedPair.of(pair, runner.outcomes(systems, pair))
        for name, cause in compared.failures.items():
            if not systems[name].info.user_code or not compared.answers:
                raise CortexError(f"{name}: {cause}" if systems[name].info.user_code else cause)
        return cls(compared)

    @property
    def captions(self) -> dict[str, str]:
        return self.compared.captions

    @property
    def sentences(self) -> dict[str, list[str]]:
        """Those of the first system that has any."""
        found = (answer.explanation.sentences for answer in self.compared.answers.values())
        return next(filter(None, found), {"before": [], "after": []})

    @property
    def errors(self) -> dict[str, str]:
        """Why each function that failed did so."""
        return dict(self.compared.failures)

    @property
    def warnings(self) -> list[str]:
        return self.compared.warnings + [f"{name} failed. {cause}" for name, cause in self.errors.items()]

    def to_dict(self) -> dict[str, Any]:
        systems = {name: answer.explanation.to_dict() for name, answer in self.compared.answers.items()}
        errors = {"errors": self.errors} if self.errors else {}
        return {"sentences": self.sentences, "systems": systems, "warnings": self.warnings, **errors}

    def __repr__(self) -> str:
        lines = [f"{name}: {caption}" for name, caption in self.captions.items()]
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])

    def _repr_html_(self) -> str:
        from cortex.export.html.report import notebook_html

        return notebook_html(self.compared)


def compare(
    before: ImageSource,
    after: ImageSource,
    systems: Mapping[str, Named] | Sequence[Named] | Named = DEFAULT_SYSTEMS,
    *,
    device: str | None = None,
    sentences: Mapping[str, Sequence[str]] | None = None,
) -> Comparison:
    """Caption the change between two images, given as paths or PIL images.

    `systems` are bundled names, checkpoint paths, Hub ids or functions of two PIL images; a mapping names them. Each
    stays loaded for later calls. `sentences`, as {"before": [...], "after": [...]}, are read instead of RTE's. `device`
    is "cpu", "cuda" or "mps", and is chosen for you by default. Bad input raises `CortexError`.
    """
    given = None if sentences is None else checked_sentences(sentences)
    pair = InputPair.checked(before, after, given)
    if not isinstance(systems, Mapping):
        systems = _by_name(systems)
    if not systems:
        raise CortexError("Name at least one system.")
    options = RunOptions(device=device)
    return compare_loaded(pair, {str(name): _system(name, named, options) for name, named in systems.items()}, options)


def compare_loaded(pair: InputPair, systems: Mapping[str, System], options: RunOptions) -> Comparison:
    """A VLM's sentences are slow to get, so they go into the disk cache."""
    if any(system.parts and system.parts.rte and not system.parts.rte.cheap for system in systems.values()):
        pair.before.store = pair.after.store = options.open_store()
    return Comparison.of(pair, systems)


def _by_name(systems: Sequence[Named] | Named) -> dict[str, Named]:
    """Two functions with one name are told apart by their positions."""
    is_one = isinstance(systems, str | Path) or callable(systems)
    listed: list[Any] = [systems] if is_one else list(dict.fromkeys(systems))  # type: ignore[arg-type]
    specs = [getattr(named, "__name__", type(named).__name__) if callable(named) else str(named) for named in listed]
    by_name: dict[str, Named] = {}
    for position, (name, named) in enumerate(zip(system_names(specs), listed, strict=True), 1):
        by_name[f"{name} {position}" if name in by_name else name] = named
    return by_name


def _system(name: str, named: Named, options: RunOptions) -> System:
    if callable(named):
        return FunctionSystem(named)
    if not isinstance(named, str | os.PathLike):
        raise CortexError(f"{name}: expected a system's name, a path or a function, not {type(named).__name__}.")
    return load_system(named, options, allow_code=True)
