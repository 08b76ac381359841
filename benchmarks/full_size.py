"""Features to a 12-word caption at the paper's size, beside the same model run as the authors' code runs it."""

from __future__ import annotations

import argparse
import statistics

import numpy as np
import torch

from benchmarks.common import median_ms, table
from cortex.encoders.backbones import FeatureFiles, Features
from cortex.explanation import SystemInfo
from cortex.models.captioner import Captioner, Inputs
from cortex.models.config import ModelConfig
from cortex.models.detectors.base import Targets, info_nce
from cortex.models.itda import Alignment
from cortex.models.vocabulary import END, PAD, SPECIAL, START, UNK, Vocabulary
from cortex.systems.frozen import EncodedImage, EncodedPair, FrozenParts, collate
from cortex.systems.trained import TrainedSystem

WORDS, SENTENCES = 12, 8


@torch.inference_mode()
def the_authors_way(model: Captioner, inputs: Inputs) -> torch.Tensor:
    """196 copies of each query, keys projected again for each sentence, every loss, and no decoder cache."""
    assert inputs.text and model.itda
    detection, attention = model.detector(inputs.before, inputs.after), model.itda.attention
    before, after = (model.sentence(text.vectors) for text in inputs.text)
    cells = detection.rows.shape[1]

    def pooled(sentences: torch.Tensor, grid: torch.Tensor) -> torch.Tensor:
        return torch.stack([attention(t[:, None].expand(-1, cells, -1), grid) for t in sentences.unbind(1)]).mean(0)

    def join(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        return model.join(torch.cat([first, second], -1)).relu()

    a, b = detection.compared
    static, dynamic = (pooled(before, a), pooled(after, b)), (pooled(after, a), pooled(before, b))
    text = join(*(sentences.mean(1, keepdim=True).expand(-1, cells, -1) for sentences in (before, after)))
    memory = model.fuse(torch.cat([detection.rows, text, join(join(*dynamic), join(*static))], -1)).relu()
    means = [(first[:, 0], second[:, 0]) for first, second in (static, dynamic)]
    model.itda.losses(detection, Alignment(means[0], means[1], static, dynamic, static, dynamic))

    tokens = torch.zeros(len(memory), model.config.max_length, dtype=torch.long, device=memory.device)
    tokens[:, 0] = START
    for position in range(WORDS + 1):
        logits, decoded = model.decoder(tokens, memory)
        words, seen = (states.mean(1) for states in decoded.for_losses)
        info_nce(words @ seen.T + seen @ words.T)
        tokens[:, position + 1] = logits[:, position].argmax(-1) if position < WORDS else PAD
    model.detector.losses(detection, decoded, Targets(tokens, tokens, tokens[:, 0] > 0))
    return tokens


@torch.inference_mode()
def our_way(system: TrainedSystem, pairs: list[EncodedPair]) -> list[list[str]]:
    encoded = system.model.encode(collate(pairs, system.model.device))
    generated = system.model.decoder.greedy(encoded.memory)
    system._maps(pairs, encoded, generated)
    return [[word.text for word in words] for words in system._words(pairs, encoded, generated)]


def build(device: str) -> TrainedSystem:
    torch.manual_seed(0)
    model = Captioner(ModelConfig(rte=True, itda="release", normed_words=True, dropout=0)).to(device).eval()
    model.decoder.logit.bias.data[[PAD, UNK, START, END]] = -1e3
    # Random weights never end a caption, so the longest one allowed is 12 words and the step that would end it.
    vocabulary = Vocabulary([*SPECIAL, *map(str, range(72))])
    return TrainedSystem("", SystemInfo("paper"), FrozenParts(FeatureFiles), model, vocabulary)  # type: ignore[arg-type]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    system, rng = build(arguments.device), np.random.default_rng(0)
    decoder, positions = system.model.decoder, system.model.decoder.positions

    def random_image() -> EncodedImage:
        features = Features(rng.random((196, 1024), np.float32), np.arange(196))
        return EncodedImage(features, [""] * SENTENCES, rng.random((SENTENCES, 768), np.float32))

    rows: list[list[object]] = [["Batch", "The authors' way", "Ours, with all maps", "Speed-up"]]
    for batch, repeats in ((1, 9), (16, 3)):
        pairs = [(random_image(), random_image()) for _ in range(batch)]
        theirs, ours = [], []
        for _ in range(repeats):
            decoder.positions = positions
            theirs.append(median_ms(lambda: the_authors_way(system.model, collate(pairs, arguments.device)).cpu(), 1))  # noqa: B023
            decoder.positions = positions[: WORDS + 2]
            ours.append(median_ms(lambda: our_way(system, pairs), 3))  # noqa: B023
        decoder.positions = positions
        tokens = the_authors_way(system.model, collate(pairs, arguments.device)).tolist()
        words = [caption[:WORDS] for caption in our_way(system, pairs)]
        assert words == [system.vocabulary.decode(row) for row in tokens], "the two ways must give the same words"
        slow, fast = statistics.median(theirs), statistics.median(ours)
        rows.append([batch, f"{slow:,.0f} ms", f"{fast:,.0f} ms", f"{slow / fast:.1f}x"])
    table(*rows)


if __name__ == "__main__":
    main()
