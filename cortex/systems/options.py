"""What the user chooses for one run, over what a checkpoint says."""

from __future__ import annotations

from dataclasses import dataclass

from cortex.storage.disk_cache import DiskCache


@dataclass(frozen=True)
class RunOptions:
    device: str | None = None
    rte: str | None = None  # "describer", "table", a VLM's id or folder, "URL#MODEL", or a folder of the authors' text
    prompt: str | None = None
    features: str | None = None  # a folder of the authors' feature files
    authors_protocol: bool = False
    vocab: str | None = None  # for a checkpoint of the authors' code
    no_cache: bool = False  # use nothing that an earlier run left in the cache

    def open_store(self, keep_large: bool = False) -> DiskCache:
        return DiskCache(keep_large=keep_large, reuse=not self.no_cache)
