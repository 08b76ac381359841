"""Runs a system over a dataset's pairs. Captions are cached, so a stopped run carries on where it was."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from cortex.data.dataset import Pair
from cortex.data.predictions import LEAK, Matched
from cortex.data.store import Store, fingerprint
from cortex.data.views import Case
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.wording import counted, some

BATCH = 8


class Run:
    def __init__(self, name: str, system: System, pairs: Sequence[Pair], store: Store | None) -> None:
        self.system, self.store = system, store
        self.pairs = [pair for pair in pairs if pair.has_images or not system.info.needs_images]
        self.result = Matched(name, leak=system.info.leak)
        self.failures: dict[str, str] = {}

    def batches(self) -> Iterator[int]:
        """Does the work, and yields how many pairs each step finished. One bad image costs only its own pair."""
        for start in range(0, len(self.pairs), BATCH):
            batch = self.pairs[start : start + BATCH]
            known = {pair.id: self.store.get(self._key(pair)) if self.store else None for pair in batch}
            new = self._caption([pair for pair in batch if known[pair.id] is None])
            if self.store and new:
                self.store.put({self._key(pair): new[pair.id] for pair in batch if pair.id in new})
            self.result.captions |= {i: caption for i, caption in (known | new).items() if caption is not None}
            if not self.result.captions and len(self.failures) >= min(len(self.pairs), 3 * BATCH):
                raise CortexError(next(iter(self.failures.values())))
            yield len(batch)

    def report(self) -> list[str]:
        lines = [f"run under the {LEAK}."] * self.result.leak
        if self.failures:
            first = next(iter(self.failures.values()))
            left_out = counted(len(self.failures), "pair was", "pairs were")
            lines.append(f"{left_out} left out ({some(list(self.failures))}). {first}")
        return [f"{self.result.name}: {line}" for line in lines]

    def _caption(self, pairs: list[Pair]) -> dict[str, str]:
        if not pairs:
            return {}
        try:
            captions = self.system.caption(Case.sharing(pairs, self.store))
            return {pair.id: caption for pair, caption in zip(pairs, captions, strict=True)}
        except CortexError as error:
            if len(pairs) > 1:
                return {pair_id: caption for pair in pairs for pair_id, caption in self._caption([pair]).items()}
            self.failures[pairs[0].id] = str(error)
            return {}

    def _key(self, pair: Pair) -> str:
        files = [
            (path, (s := os.stat(path)).st_size, s.st_mtime_ns)
            for path in (pair.before, pair.after)
            if path and os.path.exists(path)
        ]
        return f"caption/{self.system.id}/{fingerprint(pair.id, files)}"
