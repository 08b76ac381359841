"""A system's frozen parts. They read each image alone: features, RTE's sentences, and the sentences' vectors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from cortex.data.inputs import Ablation, InputImage, InputPair, per_image
from cortex.encoders.backbones import Backbone, Features
from cortex.encoders.text_encoders import TextEncoder
from cortex.models.captioner import Inputs
from cortex.models.detectors.base import Cells
from cortex.models.itda import Text
from cortex.rte.source import SentenceSource
from cortex.storage.digests import fingerprint

EncodedText = tuple[Sequence[str], np.ndarray]  # sentences, and their vectors (sentences, channels)


@dataclass(frozen=True)
class EncodedImage:
    """All that a captioner learns about one image."""

    features: Features
    sentences: Sequence[str] = ()
    vectors: np.ndarray | None = None  # (sentences, channels)


EncodedPair = tuple[EncodedImage, EncodedImage]


@dataclass(frozen=True)
class FrozenParts:
    backbone: Backbone
    rte: SentenceSource | None = None
    text: TextEncoder | None = None
    authors_protocol: bool = False

    def encode(self, pairs: Sequence[InputPair]) -> list[EncodedPair]:
        features = self.backbone.encode([image for pair in pairs for image in pair.images])
        if self.text:
            images = [EncodedImage(one, *text) for one, text in zip(features, self._texts(pairs), strict=True)]
        else:
            images = [EncodedImage(one) for one in features]
        return [
            (_ablated(before, pair.ablation, 0), _ablated(after, pair.ablation, 1))
            for pair, before, after in zip(pairs, images[::2], images[1::2], strict=True)
        ]

    def described_images(self, pair: InputPair) -> tuple[InputImage, InputImage]:
        """The two images that RTE describes for this pair."""
        pair = pair.described_on or pair
        if self.authors_protocol and pair.known_unchanged:
            return pair.before, pair.before
        return pair.images

    def lacks_sentences(self, image: InputImage) -> bool:
        """Whether a person must give them, as for an upload and a system that was trained on a table's."""
        return self.rte is not None and not self.rte.can_describe(image)

    def describe(self, images: Sequence[InputImage]) -> list[EncodedText]:
        rte, text = self.rte, self.text
        assert rte and text
        descriptions = dict(zip(images, rte.describe(images), strict=True))

        def encode(new: list[InputImage]) -> list[np.ndarray]:
            groups = [descriptions[image].sentences for image in new]
            vectors = text.encode([sentence for group in groups for sentence in group])
            return np.split(vectors, np.cumsum([len(group) for group in groups])[:-1])

        vectors = {image: one.vectors for image, one in descriptions.items() if one.vectors is not None}
        lacking = [image for image in descriptions if image not in vectors]
        if not rte.reads_pixels:  # text from files belongs to a pair's id and not to its pixels, so it is not cached
            encoded = encode(lacking)
        elif rte.cheap:
            encoded = per_image(f"{text.id}/{rte.id}", lacking, encode)
        else:  # a VLM that is asked again may say something else
            names = [f"{text.id}/{fingerprint(descriptions[image].sentences)}" for image in lacking]
            encoded = [per_image(name, [image], encode)[0] for name, image in zip(names, lacking, strict=True)]
        vectors |= zip(lacking, encoded, strict=False)
        return [(descriptions[image].sentences, vectors[image]) for image in images]

    def _texts(self, pairs: Sequence[InputPair]) -> list[EncodedText]:
        """Two for each pair: the sentences that it was given, or else RTE's."""
        assert self.text
        undescribed = [image for pair in pairs if pair.sentences is None for image in self.described_images(pair)]
        described = iter(self.describe(undescribed))
        given = {sentences for pair in pairs for sentences in pair.sentences or ()}
        given_vectors = {sentences: self.text.encode(sentences) for sentences in given}
        texts: list[EncodedText] = []
        for pair in pairs:
            if pair.sentences is None:
                texts += [next(described), next(described)]
            else:
                texts += [(sentences, given_vectors[sentences]) for sentences in pair.sentences]
        return texts


def collate(pairs: Sequence[EncodedPair], device: torch.device | str = "cpu") -> Inputs:
    def cells(images: Sequence[EncodedImage]) -> Cells:
        values = np.stack([image.features.values for image in images])
        positions = np.stack([image.features.cells for image in images])
        return Cells(torch.from_numpy(values).to(device), torch.from_numpy(positions).to(device))

    def text(images: Sequence[EncodedImage]) -> Text:
        groups = [image.vectors for image in images if image.vectors is not None]
        counts = np.array([len(group) for group in groups])
        mask = np.arange(max(1, counts.max())) < counts[:, None]
        vectors = np.zeros((*mask.shape, groups[0].shape[1]), np.float32)
        vectors[mask] = np.concatenate(groups)
        return Text(torch.from_numpy(vectors).to(device), torch.from_numpy(mask).to(device))

    before, after = zip(*pairs, strict=True)
    if before[0].vectors is None:
        return Inputs(cells(before), cells(after))
    return Inputs(cells(before), cells(after), (text(before), text(after)))


def _ablated(image: EncodedImage, ablation: Ablation | None, side: int) -> EncodedImage:
    if ablation and ablation.cells:
        kept = ~np.isin(image.features.cells, ablation.cells[side])
        image = replace(image, features=image.features._replace(values=image.features.values * kept[:, None]))
    if ablation and ablation.sentence and ablation.sentence[0] == side and image.vectors is not None:
        number = ablation.sentence[1]
        sentences = [*image.sentences[:number], *image.sentences[number + 1 :]]
        image = replace(image, sentences=sentences, vectors=np.delete(image.vectors, number, 0))
    return image
