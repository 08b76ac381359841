"""What the user chooses for one run, over what a checkpoint says. A new field here is a new flag on the commands."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from cortex.storage.disk_cache import DiskCache

# "machine": how this process runs. "sentences": who writes them, and how. "authors": the authors' files and protocol.
Topic = Literal["machine", "sentences", "authors"]


def _option(topic: Topic, text: str, default: object = None, learned: bool = False, **flag: Any) -> Any:
    """`learned` means that a training run must resume with the same value. `flag` goes to argparse."""
    return field(default=default, metadata={"topic": topic, "learned": learned, "flag": {"help": text, **flag}})


@dataclass(frozen=True)
class RunOptions:
    device: str | None = _option("machine", "cpu, cuda, cuda:N or mps (default: the best there is)")
    rte: str | None = _option(
        "sentences",
        "who describes every image: describer, table (the dataset's columns sentences_before and sentences_after), "
        "a VLM's Hub id or folder, URL#MODEL, or a folder of the authors' text",
        metavar="SOURCE",
    )
    prompt: str | None = _option("sentences", "for a VLM: compositional, generic, or your own text", learned=True)
    detail: str | None = _option(
        "sentences",
        "how much of an image a VLM sees (default: as the system was trained, else low on a CPU and medium on a GPU)",
        learned=True,
        choices=("low", "medium", "full"),
    )
    features: str | None = _option("authors", "read the authors' feature files and do not run ResNet", metavar="DIR")
    authors_protocol: bool = _option(
        "authors",
        "give no-change pairs the before sentences twice, as the authors do; this leaks the label",
        default=False,
        learned=True,
    )
    vocab: str | None = _option("authors", "the vocabulary of a checkpoint from the authors' code", metavar="FILE")
    no_cache: bool = _option("machine", "compute everything again, and replace the cached results", default=False)

    def open_store(self, keep_large: bool = False) -> DiskCache:
        from cortex.storage.disk_cache import DiskCache  # with NumPy, which `--help` must not wait for

        store = DiskCache(keep_large=keep_large, reuse=not self.no_cache)
        store.written = self._written
        return store

    @cached_property
    def _written(self) -> set[int]:
        """Shared by this run's stores, so that `no_cache` computes each result once."""
        return set()


MACHINE_OPTIONS = tuple(option.name for option in fields(RunOptions) if option.metadata["topic"] == "machine")
LEARNED_OPTIONS = tuple(option.name for option in fields(RunOptions) if option.metadata["learned"])
