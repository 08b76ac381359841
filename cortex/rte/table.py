"""RTE from the user's own table: the columns sentences_before and sentences_after."""

from __future__ import annotations

from collections.abc import Sequence

from cortex.data.inputs import MAX_SENTENCE, MAX_SENTENCES, InputImage
from cortex.errors import CortexError
from cortex.rte.source import Description, SentenceSource
from cortex.rte.splitting import split_text

TABLE = "table"  # after --rte, and as the kind of RTE in a checkpoint


class TableSentences(SentenceSource):
    id = TABLE  # the sentences themselves are part of each pair's key
    label = "the dataset's own sentences"
    reads_pixels = False
    cheap = True

    def describe(self, images: Sequence[InputImage]) -> list[Description]:
        return [Description(_sentences_of(image)) for image in images]

    def can_describe(self, image: InputImage) -> bool:
        return image.table_text is not None


def _sentences_of(image: InputImage) -> list[str]:
    if image.place is None:
        raise CortexError(
            "This system reads sentences from a dataset's table, and this image is not in one. "
            "Give the sentences yourself, or name a vision-language model with --rte."
        )
    pair_id, side = image.place
    cell = f"Pair {pair_id}: sentences_{side}"
    if image.table_text is None:
        raise CortexError(
            f"{cell} is missing or empty, and this system reads it. Fill that column of the dataset's table "
            "(write [] for an image with nothing to describe), or name a vision-language model with --rte."
        )
    sentences = split_text(image.table_text) if isinstance(image.table_text, str) else list(image.table_text)
    if len(sentences) > MAX_SENTENCES:
        raise CortexError(f"{cell} has {len(sentences)} sentences; the limit is {MAX_SENTENCES}.")
    if any(len(sentence) > MAX_SENTENCE for sentence in sentences):
        raise CortexError(f"{cell} has a sentence of over {MAX_SENTENCE:,} characters.")
    return sentences
