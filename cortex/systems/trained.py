"""A trained captioner with its backbone, RTE source and text encoder: from an InputPair to an Explanation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from cortex.data.inputs import SIDES, Ablation, InputImage, InputPair, per_image
from cortex.data.predictions import LEAK
from cortex.explanation import Explanation, Maps, System, SystemInfo, Word
from cortex.models.captioner import Captioner, Inputs, mean_over_words
from cortex.models.detectors.base import Both, Cells
from cortex.models.itda import Text
from cortex.models.vocabulary import END, PAD, Vocabulary
from cortex.parts.backbones import Backbone, Features
from cortex.parts.text_encoders import TextEncoder
from cortex.rte.source import SentenceSource
from cortex.wording import some

RUNNERS_UP = 3
CHANGE_MEANINGS = (
    "how much the detector counts each cell as changed",
    "where the decoder looked, averaged over the words",
)


@dataclass(frozen=True)
class Percept:
    """All that a captioner learns about one image."""

    features: Features
    sentences: Sequence[str] = ()
    vectors: np.ndarray | None = None  # (sentences, channels)


@dataclass(frozen=True)
class FrozenParts:
    backbone: Backbone
    rte: SentenceSource | None = None
    text: TextEncoder | None = None
    authors_protocol: bool = False

    def perceive(self, cases: Sequence[InputPair]) -> list[tuple[Percept, Percept]]:
        features = self.backbone.encode([one for case in cases for one in case.images])
        percepts = [Percept(item) for item in features]
        if self.text:
            described = iter(self.read([one for case in cases if case.sentences is None for one in self.told(case)]))
            given = {texts for case in cases for texts in case.sentences or ()}
            vectors = {texts: self.text.encode(texts) for texts in given}
            texts = [
                next(described) if case.sentences is None else (case.sentences[k], vectors[case.sentences[k]])
                for case in cases
                for k in range(2)
            ]
            percepts = [Percept(item, *text) for item, text in zip(features, texts, strict=True)]
        return [
            (_ablated(before, case.ablation, 0), _ablated(after, case.ablation, 1))
            for case, before, after in zip(cases, percepts[::2], percepts[1::2], strict=True)
        ]

    def told(self, case: InputPair) -> tuple[InputImage, InputImage]:
        """The images whose sentences stand for the case's two."""
        case = case.told_of or case
        return (case.before, case.before) if self.authors_protocol and case.known_unchanged else case.images

    def read(self, views: Sequence[InputImage]) -> list[tuple[list[str], np.ndarray]]:
        """Each view's sentences and their vectors."""
        rte, text = self.rte, self.text
        assert rte and text
        descriptions = dict(zip(views, rte.describe(views), strict=True))

        def encode(new: list[InputImage]) -> list[np.ndarray]:
            groups = [descriptions[view].sentences for view in new]
            vectors = text.encode([sentence for group in groups for sentence in group])
            return np.split(vectors, np.cumsum([len(group) for group in groups])[:-1])

        lacking = [view for view, description in descriptions.items() if description.vectors is None]
        # Text from files belongs to a pair's id and not to its pixels, so it stays out of the cache.
        encoded = per_image(f"{text.id}/{rte.id}", lacking, encode) if rte.reads_pixels else encode(lacking)
        vectors = dict(zip(lacking, encoded, strict=False))
        return [(descriptions[view].sentences, vectors.get(view, descriptions[view].vectors)) for view in views]  # type: ignore[misc]


def _ablated(percept: Percept, ablation: Ablation | None, k: int) -> Percept:
    if ablation and ablation.cells:
        kept = ~np.isin(percept.features.cells, ablation.cells[k])
        percept = replace(percept, features=percept.features._replace(values=percept.features.values * kept[:, None]))
    if ablation and ablation.sentence and ablation.sentence[0] == k and percept.vectors is not None:
        n = ablation.sentence[1]
        sentences = [*percept.sentences[:n], *percept.sentences[n + 1 :]]
        percept = replace(percept, sentences=sentences, vectors=np.delete(percept.vectors, n, 0))
    return percept


def collate(pairs: Sequence[tuple[Percept, Percept]], device: torch.device | str = "cpu") -> Inputs:
    def cells(percepts: Sequence[Percept]) -> Cells:
        values, index = (np.stack(part) for part in zip(*(p.features for p in percepts), strict=True))
        return Cells(torch.from_numpy(values).float().to(device), torch.from_numpy(index).to(device))

    def text(percepts: Sequence[Percept]) -> Text:
        groups = [p.vectors for p in percepts if p.vectors is not None]
        counts = np.array([len(group) for group in groups])
        mask = np.arange(max(1, counts.max())) < counts[:, None]
        vectors = np.zeros((*mask.shape, groups[0].shape[1]), np.float32)
        vectors[mask] = np.concatenate(groups)
        return Text(torch.from_numpy(vectors).to(device), torch.from_numpy(mask).to(device))

    before, after = zip(*pairs, strict=True)
    return Inputs(cells(before), cells(after), None if before[0].vectors is None else (text(before), text(after)))


@dataclass(eq=False)
class TrainedSystem(System):
    id: str
    info: SystemInfo
    parts: FrozenParts = field()
    model: Captioner
    vocabulary: Vocabulary
    watchman: Callable[[InputImage], str | None] | None = None  # says how an image differs from the training images

    @torch.inference_mode()
    def caption(self, cases: Sequence[InputPair]) -> list[str]:
        encoded = self.model.encode(self._inputs(self.parts.perceive(cases)))
        tokens = self.model.decoder.greedy(encoded.memory, encoded.bias).tokens
        return [" ".join(self.vocabulary.decode(row)) for row in tokens.tolist()]

    def explain(self, cases: Sequence[InputPair]) -> list[Explanation]:
        explanations = self._explain(self.parts.perceive(cases))
        for case, explanation in zip(cases, explanations, strict=True):
            self._warn(case, explanation)
        return explanations

    @torch.inference_mode()
    def _explain(self, pairs: Sequence[tuple[Percept, Percept]]) -> list[Explanation]:
        encoded = self.model.encode(self._inputs(pairs))
        generated = self.model.decoder.greedy(encoded.memory, encoded.bias)
        steps = generated.attention.shape[1]
        counted = (generated.tokens[:, 1 : steps + 1] != PAD).cumprod(1)
        change = _arrays(self.model.change_maps(encoded, mean_over_words(generated.attention, counted)))
        by_word = _arrays(maps) if (maps := self.model.word_maps(encoded, generated.attention)) else None
        read = _arrays(both) if (both := self.model.on_sentences(encoded, generated.attention)) else None
        best = generated.log_probabilities.exp().topk(1 + RUNNERS_UP)
        choices, chances = best.indices.tolist(), best.values.tolist()
        if encoded.alignment:
            static, dynamic = _arrays(encoded.alignment.static_maps), _arrays(encoded.alignment.dynamic_maps)

        explanations = []
        for b, (pair, tokens) in enumerate(zip(pairs, generated.tokens.tolist(), strict=True)):
            words = self.vocabulary.decode(tokens)
            result = Explanation(" ".join(words), change_means=CHANGE_MEANINGS[encoded.detection.maps is None])
            if encoded.alignment:
                n, m = (len(percept.sentences) for percept in pair)
                result.maps["static"] = self._on_grid(pair, static[0][b, :n], static[1][b, :m])
                result.maps["dynamic"] = self._on_grid(pair, dynamic[0][b, :m], dynamic[1][b, :n])
            result.maps["change"] = self._on_grid(pair, change[0][b], change[1][b])
            if self.parts.rte:
                result.sentences = {side: list(percept.sentences) for side, percept in zip(SIDES, pair, strict=True)}
            if self.parts.backbone.sparse:
                everywhere = np.ones(len(pair[0].features.cells), bool)
                result.kept = self._on_grid(pair, everywhere, everywhere)
            for p, word in enumerate(words):
                names = ["(end)" if k == END else self.vocabulary.words[k] for k in choices[b][p]]
                runners_up = list(zip(names[1:], chances[b][p][1:], strict=True))
                looked = self._on_grid(pair, by_word[0][b, p], by_word[1][b, p]) if by_word else None
                heeded = read and {s: read[k][b, p, : len(pair[k].sentences)] for k, s in enumerate(SIDES)}
                result.words.append(Word(word, chances[b][p][0], runners_up, looked, heeded or None))
            explanations.append(result)
        return explanations

    @torch.inference_mode()
    def log_probabilities(self, cases: Sequence[InputPair], caption: str) -> list[float]:
        encoded = self.model.encode(self._inputs(self.parts.perceive(cases)))
        ids = [index for index in self.vocabulary.encode(caption, self.model.config.max_length) if index != PAD]
        tokens = torch.tensor(ids, device=encoded.memory.device).expand(len(cases), -1)
        logits, _ = self.model.decoder(tokens, encoded.memory, encoded.bias)
        return logits[:, :-1].log_softmax(-1).gather(2, tokens[:, 1:, None]).sum((1, 2)).tolist()

    def _inputs(self, pairs: Sequence[tuple[Percept, Percept]]) -> Inputs:
        return collate(pairs, self.model.fuse.weight.device)

    def _on_grid(self, pair: tuple[Percept, Percept], *values: np.ndarray) -> Maps:
        """(..., N) for each image -> (..., rows, columns), zero on the cells that were not kept."""
        rows, cols = self.parts.backbone.grid
        maps = {}
        for side, percept, weights in zip(SIDES, pair, values, strict=True):
            grid = np.zeros((*weights.shape[:-1], rows * cols), weights.dtype)
            grid[..., percept.features.cells] = weights
            maps[side] = grid.reshape(*weights.shape[:-1], rows, cols)
        return maps

    def _warn(self, case: InputPair, result: Explanation) -> None:
        for side, view in zip(SIDES, case.images, strict=True):
            if reason := self.watchman and self.watchman(view):
                result.unfamiliar = True
                result.warnings.append(f"The {side} image {reason}. Do not trust their captions.")
            elif result.sentences and not result.sentences[side]:
                result.warnings.append(f"There are no sentences about the {side} image.")
        given = [text for texts in case.sentences or () for text in texts]
        if unknown := self.parts.text and self.parts.text.unknown_words(given):
            result.warnings.append(f"The text encoder does not know these words: {some(unknown, 12)}.")
        result.warnings += [f"A system ran under the {LEAK}."] * self.info.leak


def _arrays(both: Both) -> list[np.ndarray]:
    return [tensor.float().cpu().numpy() for tensor in both]
