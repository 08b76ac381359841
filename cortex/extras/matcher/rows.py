"""One row of the decoder's memory for each sentence: what it says, what ITDA found, and how its partner differs.

Places are in half heights of the image. Each *_SCALE brings a typical value of a feature to about 1.
Axes: B batch, S sentences of one image, R sentences of both, H heads, N cells, W width.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from cortex.extras.matcher.matching import MASKED, Matches, Places, SentenceMatching, squared_distances
from cortex.models.attention import Attention
from cortex.models.config import ModelConfig
from cortex.models.detectors.base import Both
from cortex.models.itda import Alignment, Text

ROW_LAYERS = 2
MATCH_FEATURES = 12
UNMATCHED_SCALE = 4
PLACE_SCALE = 2
RESIDUAL_SCALE = 6
VARIANCE_SCALE = 200
SHIFT_VARIANCE_UNIT = 30  # the regression's variance counts in its noise; this brings it near the maps' variances
ITDA_SCALE = 1 / 8  # ITDA's results start small, so that they do not drown the words
PATCH_CHANNELS = 24
PATCH_RADIUS = 0.13  # the standard deviation of a patch: about one small object
PATCH_WEIGHT = 0.5  # of its centre, so that the weights of a patch sum to about 1
OVERLAP_SCALE = 10
LINK_FEATURES = 6
LINK_WIDTH = 16
OFFSET_SCALE = 3
LINK_SCALE = 2
MIN_SQUARED_OFFSET = 0.05  # keeps the logarithm finite for a sentence and itself


class Rows(NamedTuple):
    values: Tensor  # (B, R, W): the before image's sentences, then the after image's
    matches: Tensor  # as `Matches.log_probabilities`


class RowLayer(nn.Module):
    """Self-attention over the sentences of both images, which also reads how each two are linked."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.width
        heads = 2 * config.heads
        hidden = config.feed_forward
        self.attention = Attention(width, heads, output=True)
        self.link_scores = nn.Linear(LINK_WIDTH, heads)
        self.link_values = nn.Linear(heads * LINK_WIDTH, width)
        self.mlp = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))
        self.norm1 = nn.LayerNorm(width)
        self.norm2 = nn.LayerNorm(width)

    def forward(self, rows: Tensor, links: Tensor, mask: Tensor) -> Tensor:
        """`links` is (B, R, R, LINK_WIDTH)."""
        normed = self.norm1(rows)
        keys, values = self.attention.keys_and_values(normed)
        scores = self.attention.queries(normed) @ keys.mT * self.attention.scale
        scores = scores + self.link_scores(links).permute(0, 3, 1, 2)
        weights = scores.masked_fill(~mask[:, None, None], MASKED).softmax(-1)  # (B, H, R, R)
        from_links = self.link_values((weights.transpose(1, 2) @ links).flatten(2))
        rows = rows + self.attention.join_heads(weights @ values) + from_links
        return rows + self.mlp(self.norm2(rows))


class SentenceRows(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.width
        channels = 2 * width + MATCH_FEATURES
        self.matching = SentenceMatching(width)
        if config.itda:
            self.aligned = nn.Linear(2 * width, width)
            self.patch = nn.Sequential(nn.Linear(width, PATCH_CHANNELS), nn.ReLU())
            channels += 2 * PATCH_CHANNELS + 1
        self.compared = nn.Sequential(nn.Linear(channels, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        self.link = nn.Sequential(nn.Linear(LINK_FEATURES, LINK_WIDTH), nn.ReLU())
        self.layers = nn.ModuleList(RowLayer(config) for _ in range(ROW_LAYERS))
        self.norm = nn.LayerNorm(width)
        self.register_load_state_dict_pre_hook(_rename_stored_weights)

    def forward(self, texts: tuple[Text, Text], alignment: Alignment | None, grids: Both, centres: Both) -> Rows:
        """`centres` (B, N, 2) are those of the cells of `grids`."""
        if alignment:
            places = _places(alignment.static_maps[0], centres[0]), _places(alignment.static_maps[1], centres[1])
            patches = self.patch(grids[0]), self.patch(grids[1])
        else:
            places = _no_places(texts[0]), _no_places(texts[1])
        matches = self.matching(*texts, places)

        rows_by_side = []
        for side, text in enumerate(texts):
            probabilities = matches.probabilities[side]
            partner = probabilities @ texts[1 - side].vectors
            difference = partner - probabilities.sum(-1, keepdim=True) * text.vectors
            features = [text.vectors, difference, _match_features(side, matches, places)]
            if alignment:
                features += _pixel_features(side, matches, places, alignment, patches, centres)
            rows = text.vectors + self.compared(torch.cat(features, -1))
            if alignment:  # eq. 1 and eq. 5 of the paper, before their means
                found = torch.cat([alignment.own[side], alignment.other[side]], -1)
                rows = rows + ITDA_SCALE * self.aligned(found)
            rows_by_side.append(rows)

        rows = torch.cat(rows_by_side, 1)
        mask = torch.cat([text.mask for text in texts], 1)
        links = self.link(self._link_features(texts, places, matches))
        for layer in self.layers:
            rows = layer(rows, links, mask)
        return Rows(self.norm(rows), matches.log_probabilities)

    def _link_features(self, texts: tuple[Text, Text], places: tuple[Places, Places], matches: Matches) -> Tensor:
        """(B, R, R, LINK_FEATURES): offset, distance, whether of one image, whether partners, similarity of words."""
        meanings = [self.matching.meaning(text.vectors) for text in texts]

        def block(side: int, other: int) -> Tensor:
            similarity = (-squared_distances(meanings[side], meanings[other])).exp()
            if side == other:
                origins, partners = places[side].mean, torch.zeros_like(similarity)
            else:
                origins, partners = matches.shifts[side].expected, matches.probabilities[side]
            offsets = OFFSET_SCALE * (places[other].mean[:, None] - origins[:, :, None])
            log_distance = (offsets.square().sum(-1) + MIN_SQUARED_OFFSET).log() / 2
            same_image = torch.full_like(similarity, side == other)
            scalars = torch.stack([log_distance, same_image, partners, similarity], -1)
            return torch.cat([offsets, LINK_SCALE * scalars], -1)

        from_before = torch.cat([block(0, 0), block(0, 1)], 2)
        from_after = torch.cat([block(1, 0), block(1, 1)], 2)
        return torch.cat([from_before, from_after], 1)


def _places(maps: Tensor, centres: Tensor) -> Places:
    mean = maps @ centres
    variance = (maps @ centres.square() - mean.square()).sum(-1)
    return Places(mean, variance.clamp(min=0))


def _no_places(text: Text) -> Places:
    """Without ITDA, no sentence has a place."""
    return Places(text.vectors.new_zeros(*text.mask.shape, 2), text.vectors.new_zeros(text.mask.shape))


def _match_features(side: int, matches: Matches, places: tuple[Places, Places]) -> Tensor:
    """(B, S, MATCH_FEATURES): whether a sentence has a partner, how far that lies from its place, and how surely."""
    probabilities, shift = matches.probabilities[side], matches.shifts[side]
    here, there = places[side], places[1 - side]
    matched = probabilities.sum(-1, keepdim=True)
    residual = probabilities @ there.mean - matched * shift.expected
    variances = [
        residual.square().sum(-1),
        here.variance,
        (probabilities * there.variance[:, None]).sum(-1),
        shift.variance / SHIFT_VARIANCE_UNIT,
    ]
    features = [
        torch.full_like(matched, 1 if side else -1),
        UNMATCHED_SCALE * (1 - matched),
        PLACE_SCALE * here.mean,
        PLACE_SCALE * shift.expected,
        RESIDUAL_SCALE * residual,
        (VARIANCE_SCALE * torch.stack(variances, -1)).log1p(),
    ]
    return torch.cat(features, -1)


def _pixel_features(
    side: int, matches: Matches, places: tuple[Places, Places], alignment: Alignment, patches: Both, centres: Both
) -> list[Tensor]:
    """The pixels at an object, and where it should be in the other image. They tell "gone" from "not described"."""
    other = 1 - side
    here = _patch_weights(places[side].mean, centres[side])
    there = _patch_weights(matches.shifts[side].expected, centres[other])
    overlap = (there * alignment.dynamic_maps[other]).sum(-1, keepdim=True)
    return [here @ patches[side], there @ patches[other], OVERLAP_SCALE * overlap]


def _patch_weights(places: Tensor, centres: Tensor) -> Tensor:
    """(B, S, N): a Gaussian on the cells around each place."""
    distances = torch.cdist(places.detach(), centres) / PATCH_RADIUS
    return PATCH_WEIGHT * (-distances.square() / 2).exp()


def _rename_stored_weights(_module: nn.Module, weights: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Release 0.2 stored two of the modules under other names."""
    for old, new in (("twins.", "matching."), ("glance.", "patch.")):
        for key in [key for key in weights if key.startswith(prefix + old)]:
            weights[key.replace(prefix + old, prefix + new)] = weights.pop(key)
