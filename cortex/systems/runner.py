"""The one route to every system. It decides whose turn it is, remembers results, and puts failures into words."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cachetools import LRUCache

from cortex.data.digests import code_digest
from cortex.data.inputs import InputImage, InputPair
from cortex.data.store import Store
from cortex.errors import CortexError
from cortex.explanation import Explanation, Outcome, System, SystemInfo
from cortex.systems.batching import Batcher
from cortex.systems.failures import cause_of

if TYPE_CHECKING:
    from cortex.rte.source import SentenceSource

NO_SENTENCES = ((), ())


class Runner:
    def __init__(self, store: Store | None = None, memory: int = 0, serving: bool = False) -> None:
        """`store` keeps captions on disk, and `memory` bytes keep explanations. `serving` means many callers."""
        self.store, self.serving = store, serving
        self._remembered: LRUCache[tuple[str, str], Explanation] = LRUCache(memory, lambda value: value.nbytes)
        self._memory_lock, self._exclusive = threading.Lock(), threading.Lock()
        # Their many tiny steps each hand over the GIL: four at once take 40% longer than two by two.
        self._cheap = threading.Semaphore(2)
        self._own_turns: dict[str, threading.Lock] = {}
        self._batchers: dict[str, Batcher[InputPair, Explanation]] = {}
        self._threads = 0

    def explain(self, system: System, cases: Sequence[InputPair]) -> list[Explanation]:
        if not self._remembered.maxsize:
            return self._explain(system, cases)
        keys = [(system.id, case.key) for case in cases]
        with self._memory_lock:
            found = {key: self._remembered[key] for key in keys if key in self._remembered}
        if new := {key: case for key, case in zip(keys, cases, strict=True) if key not in found}:
            found |= zip(new, self._explain(system, list(new.values())), strict=True)
            with self._memory_lock:
                self._remembered.update({k: found[k] for k in new if found[k].nbytes <= self._remembered.maxsize})
        return [found[key] for key in keys]

    def outcome(self, system: System, case: InputPair, also_unread: bool = False) -> Outcome:
        """With `also_unread`, a system that reads sentences also says what it makes of the pair without them."""
        if also_unread and system.info.reads_sentences:
            whole, unread = self.explain(system, [case, replace(case, sentences=NO_SENTENCES)])
            return Outcome(system.info, whole, unread.caption)
        return Outcome(system.info, self.explain(system, [case])[0])

    def outcomes(
        self, systems: Mapping[str, System], case: InputPair, also_unread: bool = False
    ) -> dict[str, Outcome | str]:
        """A system that fails gives its cause, and leaves the others standing."""
        outcomes: dict[str, Outcome | str] = {}
        for name, system in systems.items():
            try:
                outcomes[name] = self.outcome(system, case, also_unread)
            except CortexError as error:
                outcomes[name] = str(error)
        return outcomes

    def keeps_captions(self, system: System) -> bool:
        """Not those of a file, which are at hand, nor of a user's function, whose changes we cannot see."""
        return self.store is not None and system.info.live and not system.info.foreign

    def kept_captions(self, system: System, pairs: Sequence[InputPair]) -> list[str | None]:
        """From the disk cache alone. No model runs."""
        if self.store is None or not self.keeps_captions(system):
            return [None] * len(pairs)
        return [self.store.get(_caption_key(system, pair)) for pair in pairs]

    def caption(self, system: System, pairs: Sequence[InputPair]) -> list[str]:
        captions = self.kept_captions(system, pairs)
        new = [k for k, caption in enumerate(captions) if caption is None]
        if new:
            with self._turn(system.id, system.info):
                for k, caption in zip(new, system.caption([pairs[k] for k in new]), strict=True):
                    captions[k] = caption
            if self.store and self.keeps_captions(system):
                self.store.put({_caption_key(system, pairs[k]): captions[k] for k in new})
        return [str(caption) for caption in captions]

    def log_probabilities(self, system: System, cases: Sequence[InputPair], caption: str) -> list[float]:
        with self._turn(system.id, system.info):
            return system.log_probabilities(cases, caption)

    def describe(self, source: SentenceSource, image: InputImage) -> dict[str, Any]:
        with self._turn(
            source.id, SystemInfo("describer", cheap=source.cheap, exclusive=not (source.cheap or source.remote))
        ):
            return source.record(image)

    def _explain(self, system: System, cases: Sequence[InputPair]) -> list[Explanation]:
        def work(asked: Sequence[InputPair]) -> list[Explanation]:
            with self._turn(system.id, system.info):
                return system.explain(asked)

        # A page asks for a pair with and without its sentences. Pages should not wait behind a split's large batches.
        if self.serving and system.info.cheap and system.info.live and len(cases) <= 2:
            return self._batchers.setdefault(system.id, Batcher()).ask(cases, work)
        return work(cases)

    @contextmanager
    def _turn(self, name: str, info: SystemInfo) -> Iterator[None]:
        turn: AbstractContextManager[object] = nullcontext()
        if info.exclusive or info.cheap:
            turn = self._exclusive if info.exclusive else self._cheap
        elif not info.remote:
            turn = self._own_turns.setdefault(name, threading.Lock())
        with turn:
            if self.serving and (torch := sys.modules.get("torch")) and hasattr(torch, "get_num_threads"):
                # Cheap models gain nothing from more threads, and several requests' pools fight over the cores.
                self._threads = self._threads or torch.get_num_threads()
                torch.set_num_threads(1 if info.cheap else self._threads)
            try:
                yield
            except CortexError:
                raise
            except (Exception, SystemExit) as error:
                raise CortexError(cause_of(error, info.foreign)) from error


def _caption_key(system: System, pair: InputPair) -> str:
    return f"{system.id}/caption/{code_digest('cortex')}/{pair.key}"
