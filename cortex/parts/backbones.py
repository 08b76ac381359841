"""Backbones turn one image into features, one vector for each cell that they keep."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image

from cortex.data.ids import TWIN, canonical
from cortex.data.inputs import InputImage, per_image
from cortex.data.store import fingerprint
from cortex.errors import CortexError, require
from cortex.parts.devices import on_accelerator
from cortex.parts.hub import hub_errors

# torchvision's IMAGENET1K_V1 weights, which the authors used. microsoft/resnet-101 holds other ones.
RESNET_101 = "timm/resnet101.tv_in1k"


class Features(NamedTuple):
    values: np.ndarray  # (N, channels)
    cells: np.ndarray  # (N,) row * columns + column


class Backbone(Protocol):
    id: str  # changes whenever the features would
    grid: tuple[int, int]
    channels: int
    sparse: bool
    reads_pixels: bool  # false for features that are looked up by pair id

    def encode(self, views: Sequence[InputImage]) -> list[Features]: ...


class DenseBackbone:
    grid, channels, sparse, reads_pixels = (14, 14), 1024, False, True

    def _features(self, grid: np.ndarray) -> Features:
        return Features(grid.reshape(self.channels, -1).T, np.arange(grid[0].size))


class ResNetBackbone(DenseBackbone):
    """ResNet through stage 3, with the authors' preprocessing. `model` has weights under torchvision's names."""

    MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.224)  # the last is the authors' slip for 0.225

    def __init__(self, model: str, resize: str, device: str) -> None:
        self.id, self.resize, self.device = f"resnet-{fingerprint(model, resize)}", resize, device
        self.net = load_resnet(model).to(device)
        if self.net.config.hidden_sizes[-1] != self.channels:
            raise CortexError(f"{model}: is not a bottleneck ResNet, whose stage 3 has {self.channels} channels.")
        self._run = on_accelerator(self._forward)

    def encode(self, views: Sequence[InputImage]) -> list[Features]:
        grids = per_image(self.id, views, lambda new: list(self._run(np.stack([self.pixels(v.image) for v in new]))))
        return [self._features(grid) for grid in grids]

    def pixels(self, image: Image.Image) -> np.ndarray:
        """(3, 224, 224), normalised."""
        if self.resize == "pil":  # SMART's, which antialiases
            image = image.resize((224, 224), Image.Resampling.BICUBIC)
        values = torch.from_numpy(np.array(image)).permute(2, 0, 1)[None].float()
        values = F.interpolate(values, (224, 224), mode="bicubic").round().clamp(0, 255)[0]  # OpenCV's INTER_CUBIC
        return ((values / 255 - torch.tensor(self.MEAN)[:, None, None]) / torch.tensor(self.STD)[:, None, None]).numpy()

    def _forward(self, pixels: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return np.asarray(self.net(torch.from_numpy(pixels).to(self.device)).last_hidden_state.cpu().numpy())


class FeatureFiles(DenseBackbone):
    """The authors' precomputed features/, sc_features/ and nsc_features/, memory-mapped."""

    reads_pixels = False

    def __init__(self, root: Path) -> None:
        self.id, self.root = f"files-{fingerprint(root.resolve())}", root
        self.files = {
            (folder, canonical(path.name.removesuffix(".npy")).removesuffix(TWIN)): str(path)
            for folder in ("features", "sc_features", "nsc_features")
            for path in (root / folder).glob("*.npy")
        }
        if not self.files:
            raise CortexError(f"{root}: has no .npy files in features/, sc_features/ or nsc_features/.")

    def encode(self, views: Sequence[InputImage]) -> list[Features]:
        return [self._features(self._load(view)) for view in views]

    def _load(self, view: InputImage) -> np.ndarray:
        if view.place is None:
            raise CortexError(f"{self.root}: holds features of dataset pairs only, and this image is not one.")
        key, side = canonical(view.place[0]), view.place[1]
        folder = "features" if side == "before" else "nsc_features" if key.endswith(TWIN) else "sc_features"
        if (path := self.files.get((folder, key.removesuffix(TWIN)))) is None:
            raise CortexError(f"{self.root / folder}: has no features for pair {view.place[0]}.")
        try:
            grid: np.ndarray = np.load(path, mmap_mode="r", allow_pickle=False)
        except (ValueError, OSError, EOFError) as error:
            raise CortexError(f"{path}: is truncated or not a NumPy array ({error}).") from error
        if grid.shape != (self.channels, *self.grid):
            raise CortexError(f"{path}: has shape {grid.shape}, not (1024, 14, 14). Extract ResNet's stage 3, not 4.")
        return grid


def load_resnet(model: str) -> Any:
    """Through stage 3, from a Hub id or a safetensors file."""
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    transformers = require("transformers", "paper", "The ResNet backbone")
    with hub_errors(model):
        state = load_file(model if Path(model).is_file() else hf_hub_download(model, "model.safetensors"))
    depths = [len({key.split(".")[1] for key in state if key.startswith(f"layer{n}.")}) for n in (1, 2, 3)]
    if "layer3.0.conv2.weight" not in state:
        raise CortexError(f"{model}: is not a ResNet with torchvision's weight names.")
    kind, width = ("bottleneck", 256) if "layer3.0.conv3.weight" in state else ("basic", 64)
    config = transformers.ResNetConfig(depths=depths, layer_type=kind, hidden_sizes=[width, 2 * width, 4 * width])
    net = transformers.ResNetModel(config)
    net.load_state_dict({_resnet_key(k): v for k, v in state.items() if not k.startswith(("layer4", "fc"))})
    return net.eval()


def _resnet_key(key: str) -> str:
    key = re.sub(r"^(conv|bn)1", r"embedder.embedder.\1", key)
    key = re.sub(r"^layer(\d)", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers", key)
    key = re.sub(r"(conv|bn)(\d)", lambda found: f"layer.{int(found[2]) - 1}.{found[1]}", key)
    key = key.replace("downsample.0", "shortcut.conv").replace("downsample.1", "shortcut.bn")
    return key.replace(".conv.", ".convolution.").replace(".bn.", ".normalization.")
