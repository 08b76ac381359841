"""The tiles, processors and attention of the families that run here, with random weights."""

import subprocess
import sys

import pytest
import torch
import transformers
from conftest import write
from PIL import Image
from tiny_vlm import save_tiny_family, save_tiny_vlm

from cortex.rte.asking import DETAILS, Asking
from cortex.rte.cpu_attention import NAME
from cortex.rte.tiles import fitted, keeping_size
from cortex.rte.vlm import load_vlm

PROCESSORS = {
    "smolvlm": lambda: transformers.Idefics3ImageProcessorPil(
        size={"longest_edge": 2048}, max_image_size={"longest_edge": 512}
    ),
    "internvl": lambda: transformers.GotOcr2ImageProcessorPil(size={"height": 448, "width": 448}, crop_to_patches=True),
}


@pytest.mark.parametrize("family", PROCESSORS)
@pytest.mark.parametrize(
    ("size", "detail", "tiles"),
    [
        ((640, 480), "low", 1),
        ((640, 480), "medium", 1),
        ((64, 48), "medium", 1),
        ((1100, 600), "medium", 2 + 1),  # with one of the whole image
        ((1800, 1200), "medium", 6 + 1),
        ((1800, 1200), "low", 1),
        ((9000, 30), "low", 1),
    ],
)
def test_an_image_is_never_enlarged_to_be_cut_up(family, size, detail, tiles):
    processor = PROCESSORS[family]()
    image = fitted(Image.new("RGB", size), DETAILS[detail].tiles, processor)
    assert processor(image, return_tensors="pt", **keeping_size(processor))["pixel_values"].shape[-4] == tiles


def test_qwen_gets_no_more_pixels_than_the_detail_allows():
    processor = transformers.Qwen2VLImageProcessorPil()
    sizes = [fitted(Image.new("RGB", size), 1, processor).size for size in ((1600, 400), (300, 200))]
    assert sizes == [(1024, 256), (300, 200)]


@pytest.mark.parametrize("family", ["internvl", "qwen2_5_vl"])
def test_a_family_with_a_video_processor_answers_without_torchvision(family, tmp_path):
    vlm = load_vlm(str(save_tiny_family(tmp_path, family)), "cpu")
    images = [[Image.new("RGB", size)] for size in ((60, 30), (30, 30))]
    answers = dict(vlm.answers(images, Asking("?", DETAILS["medium"]._replace(max_tokens=2))))
    assert sorted(answers) == [0, 1] and not any(answer.failure for answer in answers.values())


def test_a_torchvision_for_another_torch_is_ignored(tmp_path):
    write(tmp_path / "torchvision/__init__.py", "raise RuntimeError('operator torchvision::nms does not exist')")
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); from cortex.encoders.hub import import_transformers;"
    code += "assert not import_transformers('').utils.import_utils._is_package_available('torchvision')[0]"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_answer_stops_when_it_repeats(tmp_path):
    vlm = load_vlm(str(save_tiny_vlm(tmp_path, "A tug floats. again", ends=False)), "cpu")
    vlm.load()
    steps = []
    vlm.model.register_forward_hook(lambda *_: steps.append(1))
    ((_, answer),) = vlm.answers([[Image.new("RGB", (8, 8))]], Asking("?", DETAILS["full"]))
    assert answer.text == "A tug floats." and len(steps) == 16


def test_our_attention_equals_torchs_with_padding_and_shared_keys():
    sizes = {"hidden_size": 24, "intermediate_size": 8, "num_attention_heads": 6, "num_key_value_heads": 2}
    model = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(**sizes, num_hidden_layers=2, vocab_size=9, initializer_range=0.5, eos_token_id=None)
    )
    tokens = torch.tensor([[0, 0, 3, 4], [5, 6, 7, 8]])
    settings = {"max_new_tokens": 3, "do_sample": False, "output_logits": True, "return_dict_in_generate": True}
    theirs = model.generate(tokens, attention_mask=tokens > 0, **settings).logits
    model.set_attn_implementation(NAME)
    assert model.config._attn_implementation == NAME
    torch.testing.assert_close(
        model.generate(tokens, attention_mask=tokens > 0, **settings).logits, theirs, atol=1e-4, rtol=0
    )
