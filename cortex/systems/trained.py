"""A trained captioner with its backbone, RTE source and text encoder: from an InputPair to an Explanation."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from cortex.data.images.framing import framing_of
from cortex.data.inputs import SIDES, InputImage, InputPair
from cortex.data.predictions.files import LEAK
from cortex.explanation import Explanation, Maps, SentenceScores, System, SystemInfo, Word
from cortex.models.captioner import Captioner, Encoded, mean_over_words
from cortex.models.decoder import Generated
from cortex.models.detectors.base import Both
from cortex.models.vocabulary import END, PAD, Vocabulary
from cortex.plurals import some
from cortex.systems.frozen import EncodedPair, FrozenParts, collate

RUNNERS_UP = 3
UNKNOWN_WORDS_SHOWN = 12
FROM_THE_DETECTOR = "how much the detector counts each cell as changed"
FROM_THE_DECODER = "where the decoder looked, averaged over the words"
Arrays = tuple[np.ndarray, np.ndarray]  # before, after


@dataclass(eq=False)
class TrainedSystem(System):
    id: str
    info: SystemInfo
    parts: FrozenParts = field()
    model: Captioner
    vocabulary: Vocabulary
    # Says how an image differs from the training images, if it does.
    out_of_distribution: Callable[[InputImage], str | None] | None = None

    @torch.inference_mode()
    def caption(self, pairs: Sequence[InputPair]) -> list[str]:
        _, encoded = self._encode(pairs)
        tokens = self.model.decoder.greedy(encoded.memory, encoded.bias).tokens
        return [self.vocabulary.join(self.vocabulary.decode(row)) for row in tokens.tolist()]

    @torch.inference_mode()
    def explain(self, pairs: Sequence[InputPair]) -> list[Explanation]:
        images, encoded = self._encode(pairs)
        generated = self.model.decoder.greedy(encoded.memory, encoded.bias)
        words = self._words(images, encoded, generated)
        maps = self._maps(images, encoded, generated)
        change_means = FROM_THE_DECODER if encoded.detection.maps is None else FROM_THE_DETECTOR

        explanations = []
        for pair, both, its_words, its_maps in zip(pairs, images, words, maps, strict=True):
            caption = self.vocabulary.join([word.text for word in its_words])
            explanation = Explanation(caption, maps=its_maps, change_means=change_means, words=its_words)
            if self.parts.rte:
                explanation.sentences = {side: list(image.sentences) for side, image in zip(SIDES, both, strict=True)}
            if self.parts.backbone.sparse:
                every_cell = np.ones(len(both[0].features.cells), bool)
                explanation.kept = self._on_grid(both, every_cell, every_cell)
            framing = framing_of(pair)
            for grids in (*its_maps.values(), *(word.maps for word in its_words), explanation.kept):
                framing.restore(grids or {})
            explanation.warnings += framing.remarks
            self._add_warnings(framing.applied_to(pair), explanation)
            explanations.append(explanation)
        return explanations

    @torch.inference_mode()
    def log_probabilities(self, pairs: Sequence[InputPair], caption: str) -> list[float]:
        _, encoded = self._encode(pairs)
        ids = [index for index in self.vocabulary.encode(caption, self.model.config.max_length) if index != PAD]
        tokens = torch.tensor(ids, device=encoded.memory.device).expand(len(pairs), -1)
        logits, _ = self.model.decoder(tokens, encoded.memory, encoded.bias)
        of_each_word = logits[:, :-1].log_softmax(-1).gather(2, tokens[:, 1:, None])
        return of_each_word.sum((1, 2)).tolist()

    @torch.inference_mode()
    def sentence_scores(self, pairs: Sequence[InputPair]) -> list[Mapping[str, SentenceScores]]:
        images = self.parts.encode(pairs)
        inputs, itda = collate(images, self.model.device), self.model.itda
        assert itda is not None
        texts, cells = self.model.project_text(inputs), itda.images(self.model.detect(inputs))

        def scored(b: int, k: int) -> SentenceScores:
            sentences = images[b][k].sentences
            scores = itda.match_scores(texts[k].vectors[b, : len(sentences)], cells[k])
            return SentenceScores(sentences, scores.cpu().numpy())

        return [{side: scored(b, k) for k, side in enumerate(SIDES)} for b in range(len(pairs))]

    def _encode(self, pairs: Sequence[InputPair]) -> tuple[list[EncodedPair], Encoded]:
        images = self.parts.encode([framing_of(pair).applied_to(pair) for pair in pairs])
        inputs = collate(images, self.model.device)
        if any(pair.detected_on for pair in pairs):
            others = FrozenParts(self.parts.backbone).encode([pair.detected_on or pair for pair in pairs])
            inputs = inputs._replace(detector_input=collate(others, self.model.device)[:2])
        return images, self.model.encode(inputs)

    def _maps(self, images: Sequence[EncodedPair], encoded: Encoded, generated: Generated) -> list[dict[str, Maps]]:
        steps = generated.attention.shape[1]
        is_word = (generated.tokens[:, 1 : steps + 1] != PAD).cumprod(1)
        change = _arrays(self.model.change_maps(encoded, mean_over_words(generated.attention, is_word)))
        maps: list[dict[str, Maps]] = [{} for _ in images]
        if encoded.alignment:
            static = _arrays(encoded.alignment.static_maps)
            dynamic = _arrays(encoded.alignment.dynamic_maps)
            for b, both in enumerate(images):
                n, m = (len(image.sentences) for image in both)
                maps[b]["static"] = self._on_grid(both, static[0][b, :n], static[1][b, :m])
                maps[b]["dynamic"] = self._on_grid(both, dynamic[0][b, :m], dynamic[1][b, :n])
        for b, both in enumerate(images):
            maps[b]["change"] = self._on_grid(both, change[0][b], change[1][b])
        return maps

    def _words(self, images: Sequence[EncodedPair], encoded: Encoded, generated: Generated) -> list[list[Word]]:
        word_maps = self.model.word_maps(encoded, generated.attention)
        on_cells = word_maps and _arrays(word_maps)
        sentence_attention = self.model.attention_to_sentences(encoded, generated.attention)
        on_sentences = sentence_attention and _arrays(sentence_attention)
        best = generated.log_probabilities.exp().topk(1 + RUNNERS_UP)
        choices, probabilities = best.indices.tolist(), best.values.tolist()

        def word_at(b: int, position: int, text: str) -> Word:
            names = ["(end)" if index == END else self.vocabulary.words[index] for index in choices[b][position]]
            probability, *of_runners_up = probabilities[b][position]
            maps = sentences = None
            if on_cells:
                maps = self._on_grid(images[b], on_cells[0][b, position], on_cells[1][b, position])
            if on_sentences:
                counts = [len(image.sentences) for image in images[b]]
                sentences = {side: on_sentences[k][b, position, : counts[k]] for k, side in enumerate(SIDES)}
            return Word(text, probability, list(zip(names[1:], of_runners_up, strict=True)), maps, sentences)

        captions = [self.vocabulary.decode(tokens) for tokens in generated.tokens.tolist()]
        return [[word_at(b, position, text) for position, text in enumerate(words)] for b, words in enumerate(captions)]

    def _on_grid(self, images: EncodedPair, *values: np.ndarray) -> Maps:
        """(..., N) for each image -> (..., rows, columns), zero on the cells that were not kept."""
        rows, cols = self.parts.backbone.grid
        maps = {}
        for side, image, weights in zip(SIDES, images, values, strict=True):
            grid = np.zeros((*weights.shape[:-1], rows * cols), weights.dtype)
            grid[..., image.features.cells] = weights
            maps[side] = grid.reshape(*weights.shape[:-1], rows, cols)
        return maps

    def _add_warnings(self, pair: InputPair, explanation: Explanation) -> None:
        warnings = explanation.warnings
        for side, image in zip(SIDES, pair.images, strict=True):
            reason = self.out_of_distribution and self.out_of_distribution(image)
            if reason:
                explanation.unfamiliar = True
                warnings.append(f"The {side} image {reason}. Do not trust their captions.")
            elif explanation.sentences and not explanation.sentences[side]:
                warnings.append(f"There are no sentences about the {side} image.")
        if pair.sentences and self.parts.text:
            unknown = self.parts.text.unknown_words([*pair.sentences[0], *pair.sentences[1]])
            if unknown:
                warnings.append(f"The text encoder does not know these words: {some(unknown, UNKNOWN_WORDS_SHOWN)}.")
        if self.info.leak:
            warnings.append(f"A system ran under the {LEAK}.")


def _arrays(both: Both) -> Arrays:
    return both[0].float().cpu().numpy(), both[1].float().cpu().numpy()
