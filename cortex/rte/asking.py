"""What is asked of a vision-language model (VLM), and what it answers, wherever it runs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from PIL import Image

if TYPE_CHECKING:
    from cortex.storage.disk_cache import DiskCache

THINKING_ROOM = 4096  # more tokens, for models that reason before they answer
UNFINISHED = "…"  # ends an answer that reached its token limit within its first sentence
Questions = Sequence[Sequence[Image.Image]]  # the images of each


class DetailLevel(NamedTuple):
    tiles: int | None  # the most that an image is cut into here; None leaves it to the model's processor
    side: int  # the longest side of an image that is sent to a server
    max_tokens: int


DETAILS = {"low": DetailLevel(1, 512, 128), "medium": DetailLevel(6, 1024, 384), "full": DetailLevel(None, 2048, 384)}


class Asking(NamedTuple):
    prompt: str
    detail: DetailLevel
    stop_at_repeat: bool = True


class VlmAnswer(NamedTuple):
    text: str  # without reasoning, and without a last sentence that was cut off
    failure: str = ""  # why there is no text


class Vlm(Protocol):
    id: str  # the same on every machine; it covers the weights, where they can be seen
    name: str
    remote: bool
    batch: int  # how many questions keep it busy
    usual_detail: str

    def load(self) -> None:
        """Ahead of the first question, which would otherwise wait for it."""

    def answers(self, questions: Questions, asking: Asking) -> Iterator[tuple[int, VlmAnswer]]:
        """Each with its question's position, as soon as it is there."""

    def revision(self, store: DiskCache | None) -> str:
        """Tells apart the models that have had this `id`."""


def spent_on_reasoning(name: str, tokens: int) -> VlmAnswer:
    return VlmAnswer("", f"{name} spent all its {tokens:,} tokens on reasoning. Choose a model that does not think.")
