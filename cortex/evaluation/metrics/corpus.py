"""One system's captions beside their references, split into words as pycocoevalcap splits them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, islice

import numpy as np

from cortex.errors import CortexError
from cortex.evaluation.metrics import java, tokens
from cortex.evaluation.metrics.cider import Cider
from cortex.evaluation.metrics.ngrams import bleu_counts
from cortex.plurals import counted, some

MAX_CAPTION = 10_000  # characters; a longer caption is cut
MAX_REFERENCE = 2000  # characters; a longer reference is refused


class Tokenizer:
    """Splits each text once, so that all systems share the words of the references. Python stands in for Java."""

    def __init__(self, use_java: bool = False) -> None:
        self.name = "java" if use_java else "python"
        self._done: dict[str, str] = {}

    def __call__(self, texts: Sequence[str]) -> list[str]:
        new = [text for text in dict.fromkeys(texts) if text not in self._done]
        if new and self.name == "java":
            try:
                self._done.update(zip(new, java.tokenize(new), strict=True))
            except CortexError:
                self.name = "python"
        if self.name == "python":
            self._done.update(zip(new, tokens.tokenize(new), strict=True))
        return [self._done[text] for text in texts]


class Corpus:
    """The pairs that have both a caption and a reference, in the order of `references`."""

    def __init__(
        self, captions: Mapping[str, str], references: Mapping[str, Sequence[str]], tokenizer: Tokenizer | None = None
    ) -> None:
        self.ids = [pair_id for pair_id in references if pair_id in captions and references[pair_id]]
        if not self.ids:
            raise CortexError("No caption has a reference to be scored against.")
        for pair_id in self.ids:
            if max(map(len, references[pair_id])) > MAX_REFERENCE:
                raise CortexError(f"Pair {pair_id}: a reference passes the limit of {MAX_REFERENCE:,} characters.")
        self._cut = [pair_id for pair_id in self.ids if len(captions[pair_id]) > MAX_CAPTION]
        self.caption_texts = [captions[pair_id][:MAX_CAPTION] for pair_id in self.ids]
        self.reference_texts = [references[pair_id] for pair_id in self.ids]

        first_references = [group[0] for group in self.reference_texts]
        self.by_character = tokens.lacks_word_breaks(self.caption_texts) or tokens.lacks_word_breaks(first_references)
        texts = list(chain(self.caption_texts, *self.reference_texts))
        if self.by_character:
            texts = list(map(tokens.spaced_out, texts))
        stream = iter((tokenizer or Tokenizer())(texts))
        self.candidates = list(islice(stream, len(self.ids)))
        self.references = [tuple(islice(stream, len(group))) for group in self.reference_texts]

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if self._cut:
            warnings.append(
                f"Only the first {MAX_CAPTION:,} characters of {counted(len(self._cut), 'caption')} "
                f"are scored: {some(self._cut)}."
            )
        captions = zip(self.ids, self.caption_texts, strict=True)
        wordless = [pair_id for pair_id, text in captions if not any(map(str.isalnum, text))]
        if wordless:
            warnings.append(f"{len(wordless):,} of {counted(len(self.ids), 'caption')} hold no word: {some(wordless)}.")
        return warnings

    @cached_property
    def cider(self) -> Cider:
        return Cider(self.candidates, self.references)

    @cached_property
    def bleu_counts(self) -> np.ndarray:
        return bleu_counts(self.cider.references, self.cider.candidates)
