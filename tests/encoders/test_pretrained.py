"""The paths through transformers, on real public weights. test_fit.py runs the same classes on tiny local ones."""

import json

import numpy as np
import pytest
import torch
from conftest import downloaded
from PIL import Image

from cortex.data.inputs import InputImage, InputPair
from cortex.data.layouts.folders import open_dataset
from cortex.encoders.backbones import ResNetBackbone
from cortex.encoders.text_encoders import BERT, MINI_LM, PooledEncoder
from cortex.encoders.vision_models import TransformersBackbone
from cortex.rte.vlm import VlmSource, load_vlm
from cortex.systems.adapters.vlm_baseline import VlmBaseline
from scripts.toy_harbor import BOATS, write_dataset

pytestmark = pytest.mark.download


def test_resnet_under_torchvisions_names_equals_the_transformers_port(pair):
    from transformers import ResNetModel

    # The same weights under the two naming schemes.
    ours = ResNetBackbone(downloaded("timm/resnet50.a1_in1k"), "opencv", "cpu")
    port = ResNetModel.from_pretrained(downloaded("microsoft/resnet-50")).eval()
    view = InputImage(pair.before)
    with torch.no_grad():
        stage_3 = port(torch.from_numpy(ours.pixels(view.image))[None], output_hidden_states=True).hidden_states[3]
    np.testing.assert_allclose(ours.encode([view])[0].values, stage_3[0].flatten(1).T, atol=1e-4)
    assert ours.pixels(Image.new("RGB", (9, 9), "white"))[2, 0, 0] == pytest.approx((1 - 0.406) / 0.224)


def test_bert_gives_each_sentences_own_first_token():
    bert = PooledEncoder(downloaded(BERT), "cpu", only_cls=True)
    sentences = ["A cube.", "The small red ball is behind the large cube."]
    with torch.no_grad():
        alone = bert.net(**bert.tokenizer(sentences[0], return_tensors="pt")).last_hidden_state[0, 0]
    np.testing.assert_allclose(bert.encode(sentences)[0], alone, atol=1e-4)


def test_a_real_vlm_answers_in_a_batch_as_it_does_alone():
    vlm = load_vlm(downloaded("HuggingFaceTB/SmolVLM-256M-Instruct"), "cpu")
    source, colors = (
        VlmSource(vlm, {"prompt": "Say in a sentence what color this image is.", "max_tokens": 16}),
        ("red", "blue"),
    )
    batch = source.describe([InputImage(Image.new("RGB", (64, 64), color)) for color in colors])
    assert all(color in description.sentences[0].lower() for color, description in zip(colors, batch, strict=True))
    assert source.describe([InputImage(Image.new("RGB", (64, 64), "blue"))]) == batch[1:]
    assert "substitute" in source.label
    both = InputPair(*(InputImage(Image.new("RGB", (64, 64), color)) for color in colors))
    assert VlmBaseline(vlm).caption([both])[0]


def test_mini_lm_gives_the_unit_mean_of_its_tokens():
    encoder = PooledEncoder(downloaded(MINI_LM), "cpu")
    with torch.no_grad():
        mean = encoder.net(**encoder.tokenizer("A tug.", return_tensors="pt")).last_hidden_state[0].mean(0)
    np.testing.assert_allclose(encoder.encode(["A tug.", "A longer one pads it."])[0], mean / mean.norm(), atol=1e-5)


@pytest.mark.parametrize(("model", "grid"), [("facebook/dinov2-small", 11), ("microsoft/resnet-50", 10)])
def test_a_real_vision_models_features_differ_most_where_the_images_do(model, grid):
    backbone = TransformersBackbone(downloaded(model), 160)
    plain, marked = (Image.new("RGB", (320, 200), "gray") for _ in range(2))
    marked.paste("red", (240, 20, 290, 60))
    before, after = backbone.encode([InputImage(plain), InputImage(marked)])
    row, column = divmod(np.linalg.norm(after.values - before.values, axis=1).argmax(), grid)
    assert backbone.grid == (grid, grid) and row < grid / 3 and column > 2 * grid / 3


def test_the_tutorials_domain_needs_both_the_pixels_and_the_sentences(cli, tmp_path):
    table = write_dataset(tmp_path / "harbor", 500)
    assert cli("fit", table, "--out", tmp_path / "out").status == 0
    truth = {pair.id: pair.references[0].split() for pair in open_dataset(table).pairs}

    def right(system, leave_out=()):
        records = json.loads((tmp_path / f"out/predictions/out-{system}.json").read_text())
        pairs = [(record["caption"].split(), truth[record["image_id"]]) for record in records]
        return np.mean([[w for w in a if w not in leave_out] == [w for w in b if w not in leave_out] for a, b in pairs])

    assert right("cortex") >= 0.75 and right("dirl") < 0.5 and right("dirl", BOATS) >= 0.85
