"""The paths through transformers, on real public weights. Each test skips if its model cannot be downloaded."""

import numpy as np
import pytest
import torch
from conftest import downloaded
from PIL import Image

from cortex.data.inputs import InputImage, InputPair
from cortex.parts.backbones import ResNetBackbone
from cortex.parts.text_encoders import BERT, BertEncoder
from cortex.rte.vlm import LocalVlm, VlmSource
from cortex.systems.vlm_baseline import VlmBaseline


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
    bert, sentences = BertEncoder(downloaded(BERT), "cpu"), ["A cube.", "The small red ball is behind the large cube."]
    with torch.no_grad():
        alone = bert.net(**bert.tokenizer(sentences[0], return_tensors="pt")).last_hidden_state[0, 0]
    np.testing.assert_allclose(bert.encode(sentences)[0], alone, atol=1e-4)


def test_a_real_vlm_answers_in_a_batch_as_it_does_alone():
    vlm = LocalVlm(downloaded("HuggingFaceTB/SmolVLM-256M-Instruct"), "cpu")
    vlm.processor.image_processor.do_image_splitting = False  # one tile, for speed
    source, colors = VlmSource(vlm, "What color is this image?", max_tokens=8), ("red", "blue")
    batch = source.describe([InputImage(Image.new("RGB", (64, 64), color)) for color in colors])
    assert all(color in description.sentences[0].lower() for color, description in zip(colors, batch, strict=True))
    assert source.describe([InputImage(Image.new("RGB", (64, 64), "blue"))]) == batch[1:]
    assert "substitute" in source.label
    both = InputPair(*(InputImage(Image.new("RGB", (64, 64), color)) for color in colors))
    assert VlmBaseline(vlm).caption([both])[0]
