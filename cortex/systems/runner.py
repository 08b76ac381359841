"""The one route to every system. It answers from its caches, and asks the scheduler to run the system otherwise."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from cortex.data.inputs import InputImage, InputPair
from cortex.errors import CortexError
from cortex.explanation import Explanation, Outcome, System, SystemInfo
from cortex.storage.digests import code_digest
from cortex.storage.disk_cache import DiskCache
from cortex.storage.memory import BoundedCache
from cortex.systems.scheduler import Scheduler

if TYPE_CHECKING:
    from cortex.rte.source import SentenceSource

NO_SENTENCES = ((), ())


class Runner:
    def __init__(self, store: DiskCache | None = None, memory: int = 0, serving: bool = False) -> None:
        """`store` keeps captions on disk, and `memory` bytes keep explanations. `serving` means many callers."""
        self.store, self.scheduler = store, Scheduler(serving)
        self._explanations = BoundedCache[Explanation](memory, lambda value: value.nbytes) if memory else None
        # Taken now, so that it is of the code that runs, even if the user edits a file meanwhile.
        self._code = code_digest("cortex") if store else ""

    def outcomes(
        self, systems: Mapping[str, System], pair: InputPair, also_without_sentences: bool = False
    ) -> dict[str, Outcome | str]:
        """A system that fails gives its cause, and the others still answer."""
        outcomes: dict[str, Outcome | str] = {}
        for name, system in systems.items():
            try:
                outcomes[name] = self.outcome(system, pair, also_without_sentences)
            except CortexError as error:
                outcomes[name] = str(error)
        return outcomes

    def outcome(self, system: System, pair: InputPair, also_without_sentences: bool = False) -> Outcome:
        """With `also_without_sentences`, a system that reads sentences also captions the pair without them."""
        if also_without_sentences and system.info.reads_sentences:
            explanation, without = self.explain(system, [pair, replace(pair, sentences=NO_SENTENCES)])
            return Outcome(system.info, explanation, without.caption)
        return Outcome(system.info, self.explain(system, [pair])[0])

    def explain(self, system: System, pairs: Sequence[InputPair]) -> list[Explanation]:
        if self._explanations is None:
            return self.scheduler.run(system, system.explain, pairs)
        identity = self._identity(system)
        keys = [(identity, pair.key) for pair in pairs]
        found = {key: explanation for key in keys if (explanation := self._explanations.get(key))}
        missing = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in found}
        if missing:
            fresh = self.scheduler.run(system, system.explain, [*missing.values()])
            for key, explanation in zip(missing, fresh, strict=True):
                found[key] = explanation
                self._explanations.put(key, explanation)
        return [found[key] for key in keys]

    def caption(self, system: System, pairs: Sequence[InputPair]) -> list[str]:
        captions = self.kept_captions(system, pairs)
        missing = [k for k, caption in enumerate(captions) if caption is None]
        if missing:
            fresh = self.scheduler.run(system, system.caption, [pairs[k] for k in missing])
            for k, caption in zip(missing, fresh, strict=True):
                captions[k] = caption
            if self.store and self.keeps_captions(system):
                self.store.put({self._caption_key(system, pairs[k]): captions[k] for k in missing})
        return [str(caption) for caption in captions]

    def keeps_captions(self, system: System) -> bool:
        """Not those of a file, which are at hand, nor of a user's function, whose changes we cannot see."""
        return self.store is not None and system.info.live and not system.info.user_code

    def kept_captions(self, system: System, pairs: Sequence[InputPair]) -> list[str | None]:
        """From the disk cache alone. No model runs."""
        if self.store is None or not self.keeps_captions(system):
            return [None] * len(pairs)
        return [self.store.get(self._caption_key(system, pair)) for pair in pairs]

    def log_probabilities(self, system: System, pairs: Sequence[InputPair], caption: str) -> list[float]:
        with self.scheduler.running(system.id, system.info):
            return system.log_probabilities(pairs, caption)

    def describe(self, source: SentenceSource, image: InputImage) -> dict[str, Any]:
        exclusive = not (source.cheap or source.remote)
        info = SystemInfo("describer", cheap=source.cheap, remote=source.remote, exclusive=exclusive)
        with self.scheduler.running(source.id, info):
            return source.record(image)

    def _caption_key(self, system: System, pair: InputPair) -> str:
        return f"{self._identity(system)}/caption/{self._code}/{pair.key}"

    def _identity(self, system: System) -> str:
        """With the model that its server runs now, if it has a server."""
        served: Any = system.parts.rte if system.parts else system
        return system.id + (served.revision(self.store) if system.info.remote else "")
