from dataclasses import asdict, replace

import pytest
import torch
import torch.nn.functional as F

from cortex.extras.matcher.matching import Places, SentenceMatching
from cortex.extras.matcher.model import Matcher, MatcherConfig
from cortex.models.attention import Attention
from cortex.models.captioner import Captioner, Inputs
from cortex.models.config import ModelConfig
from cortex.models.detectors.base import Cells, Detection
from cortex.models.itda import PaperItda, Text
from cortex.models.vocabulary import PAD, UNK

SMALL = ModelConfig(
    feature_channels=6,
    text_channels=5,
    grid_rows=4,
    grid_cols=4,
    width=16,
    heads=2,
    word_width=8,
    feed_forward=16,
    dropout=0,
    vocabulary_size=20,
    max_length=9,
)


def text(counts):
    return Text(torch.randn(len(counts), 3, 5), torch.arange(3) < torch.tensor(counts)[:, None])


def inputs(sparse=False):
    torch.manual_seed(0)
    cells = [
        Cells(
            torch.randn(2, 7 if sparse else 16, 6),
            (torch.randperm(16)[:7] if sparse else torch.arange(16)).expand(2, -1),
        )
        for _ in "ab"
    ]
    return Inputs(*cells, (text([3, 1]), text([2, 0])))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("detector", ["dirl", "scorer", "smart"])
def test_cached_decoding_equals_rerunning_every_position(detector, sparse):
    given = inputs(sparse)
    model = Captioner(replace(SMALL, detector=detector, sparse=sparse, rte=True, itda="paper")).eval()
    model.decoder.logit.bias.data[:4] = -50
    with torch.no_grad():
        memory = model.encode(given).memory
        generated = model.decoder.greedy(memory)
        logits = model.decoder(generated.tokens, memory)[0][:, :-1]
    logits[..., UNK] = -torch.inf
    assert (generated.tokens != PAD).all()
    torch.testing.assert_close(generated.log_probabilities, logits.log_softmax(-1), atol=1e-4, rtol=1e-4)


def test_attentions_two_routes_agree():
    attention, x, y = Attention(16, 2, output=True), torch.randn(2, 2, 16), torch.randn(2, 9, 16)
    plain, _ = attention.attend_with_scores(x, attention.keys_and_values(y))
    torch.testing.assert_close(attention(x, y), plain)


def test_itda_follows_the_papers_equations():
    itda = PaperItda(replace(SMALL, heads=1))
    for layer in (itda.attention.query, itda.attention.key, itda.attention.value):
        layer.weight.data, layer.bias.data = torch.eye(16), torch.zeros(16)
    f_bef, f_aft, t_bef, t_aft = torch.randn(5, 16), torch.randn(5, 16), torch.randn(2, 16), torch.randn(3, 16)

    def attn(q, f):
        return (q @ f.T / 4).softmax(-1) @ f

    def distance(vector, grid):
        return (vector - grid).square().sum(-1).mean()

    detection = Detection(None, (f_bef[None], f_aft[None]), None, None)
    alignment = itda(detection, *(Text(t[None], torch.ones(1, len(t), dtype=torch.bool)) for t in (t_bef, t_aft)))
    s_bef, s_aft, d_bef, d_aft = (
        attn(t, f).mean(0) for t, f in ((t_bef, f_bef), (t_aft, f_aft), (t_aft, f_bef), (t_bef, f_aft))
    )
    torch.testing.assert_close(
        torch.cat([*alignment.static, *alignment.dynamic]), torch.stack([s_bef, s_aft, d_bef, d_aft])
    )
    losses = itda.losses(detection, alignment)
    torch.testing.assert_close(
        losses["static"], (distance(s_bef, attn(f_bef, f_bef)) + distance(s_aft, attn(f_aft, f_aft))) / 2
    )
    torch.testing.assert_close(
        losses["dynamic"], (distance(d_bef, attn(f_aft, f_bef)) + distance(d_aft, attn(f_bef, f_aft))) / 2
    )


def test_padding_and_an_image_without_sentences_are_harmless():
    given = inputs()
    model = Captioner(replace(SMALL, rte=True, itda="paper")).eval()
    noisy = tuple(Text(t.vectors + 9 * ~t.mask[..., None], t.mask) for t in given.text)
    memory = model.encode(given).memory
    assert memory.isfinite().all()
    torch.testing.assert_close(model.encode(given._replace(text=noisy)).memory, memory)


@pytest.mark.parametrize(("detector", "itda"), [("none", "paper"), ("dirl", "paper"), ("dirl", None)])
def test_with_sentence_rows_a_pair_does_not_depend_on_its_batchs_padding(detector, itda):
    given, tokens = inputs(), torch.tensor([[2, 5, 6]])
    settings = {"detector": detector, "rte": True, "itda": itda, "fusion": "rows", "landmarks": True}
    model = Matcher(MatcherConfig(**asdict(SMALL) | settings)).eval()

    def logits(extra):
        text = [Text(F.pad(t.vectors, (0, 0, 0, extra), value=9), F.pad(t.mask, (0, extra))) for t in given.text]
        encoded = model.encode(given._replace(text=tuple(text)))
        return model.decoder(tokens.expand(len(encoded.memory), -1), encoded.memory, encoded.bias)[0]

    assert logits(0).isfinite().all()
    torch.testing.assert_close(logits(3), logits(0), atol=1e-3, rtol=1e-3)


def test_sentences_find_their_partners_and_a_move_stands_out_from_the_cameras_shift():
    torch.manual_seed(0)
    words, places = 3 * torch.randn(1, 7, 16), torch.rand(1, 7, 2) * 2 - 1
    later = 1.1 * places + torch.tensor([0.2, -0.1])
    later[0, 2] += 0.6  # object 2 moves, and object 6 is removed
    order = [5, 3, 0, 1, 4, 2]
    before = Text(words, torch.ones(1, 7, dtype=torch.bool))
    after = Text(words[:, order], torch.ones(1, 6, dtype=torch.bool))
    exact = Places(places, torch.zeros(1, 7)), Places(later[:, order], torch.zeros(1, 6))
    matches = SentenceMatching(16)(before, after, exact)
    assert matches.log_probabilities[0, -1, :-1].argmax(-1).tolist() == [*map(order.index, range(6)), 6]
    residuals = (matches.shifts[0].expected - later).norm(dim=-1)[0, :6]
    assert residuals[2] > 0.6 and residuals.sort().values[-2] < 0.25
