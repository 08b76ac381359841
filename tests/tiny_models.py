"""Real backbones and text encoders with a few thousand random weights, saved as their makers save them."""

import torch
import transformers
from conftest import write
from safetensors.torch import save_file

SMALL = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION = {
    "dinov2": lambda: transformers.Dinov2Config(**SMALL, image_size=28, patch_size=14),
    "vit": lambda: transformers.ViTConfig(**SMALL, image_size=32, patch_size=16),
    "clip": lambda: transformers.CLIPConfig(text_config=SMALL, vision_config={**SMALL, "image_size": 64}),
    "resnet": lambda: transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 8, 16, 32], depths=[1] * 4),
}


def save_vision_model(folder, kind):
    torch.manual_seed(0)
    transformers.AutoModel.from_config(VISION[kind]()).save_pretrained(folder)
    write(folder / "preprocessor_config.json", {"image_mean": [0.5] * 3, "image_std": [0.5] * 3})
    return folder


def save_timm_resnet(folder):
    """One basic block in each stage, under torchvision's names."""
    torch.manual_seed(0)
    layers = {"conv1": torch.nn.Conv2d(3, 64, 7, bias=False), "bn1": torch.nn.BatchNorm2d(64)}
    for stage, (inputs, width) in enumerate([(64, 8), (8, 8), (8, 12)], 1):
        shapes = {("conv1", "bn1"): (inputs, 3), ("conv2", "bn2"): (width, 3)}
        shapes["downsample.0", "downsample.1"] = (inputs, 1)
        for (convolution, norm), (channels, kernel) in shapes.items():
            layers[f"layer{stage}.0.{convolution}"] = torch.nn.Conv2d(channels, width, kernel, bias=False)
            layers[f"layer{stage}.0.{norm}"] = torch.nn.BatchNorm2d(width)
    write(folder / "config.json", {"architecture": "resnet10"})
    weights = {f"{name}.{key}": value for name, layer in layers.items() for key, value in layer.state_dict().items()}
    save_file(weights, folder / "model.safetensors")
    return folder


def save_text_model(folder, words, pooling=None, normalize=False):
    torch.manual_seed(0)
    vocabulary = {word: n for n, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])}
    transformers.BertModel(transformers.BertConfig(**SMALL, vocab_size=len(vocabulary))).save_pretrained(folder)
    transformers.BertTokenizer(vocabulary).save_pretrained(folder)
    if pooling:
        paths = {"Transformer": "", "Pooling": "1_Pooling"} | ({"Normalize": "2_Normalize"} if normalize else {})
        modules = [{"path": path, "type": f"sentence_transformers.models.{kind}"} for kind, path in paths.items()]
        write(folder / "modules.json", modules)
        write(folder / "1_Pooling/config.json", pooling)
    return folder
