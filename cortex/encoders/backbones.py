"""Backbones turn one image into features, one vector for each cell that they keep."""

from __future__ import annotations

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor

from cortex.data.ids import TWIN, canonical
from cortex.data.inputs import InputImage, per_image
from cortex.encoders.devices import on_accelerator
from cortex.encoders.hub import hub_errors, import_transformers, model_digest, model_file
from cortex.errors import CortexError
from cortex.storage.digests import code_digest, files_state, fingerprint

# torchvision's IMAGENET1K_V1 weights, which the authors used. microsoft/resnet-101 holds other ones.
RESNET_101 = "timm/resnet101.tv_in1k"
PAPER_SIDE = 224  # pixels of a backbone's square input
RESNET_STRIDE = 16  # pixels between two cells of stage 3


class Features(NamedTuple):
    values: np.ndarray  # (N, channels)
    cells: np.ndarray  # (N,) row * columns + column


class Backbone(Protocol):
    id: str  # changes whenever the features would
    grid: tuple[int, int]
    channels: int
    sparse: bool = False  # it keeps only some cells
    reads_pixels: bool = True  # false for features that are looked up by pair id

    def encode(self, images: Sequence[InputImage]) -> list[Features]: ...


def dense_features(grid: np.ndarray) -> Features:
    """From (channels, rows, columns)."""
    return Features(grid.reshape(len(grid), -1).T, np.arange(grid[0].size))


class PretrainedBackbone(Backbone):
    """A downloaded network that reads a square image. Each kind gives its own `pixels` and `grids`."""

    def __init__(self, net: Any, device: str) -> None:
        self.net, self.device = net.to(device).eval(), device
        self._run = on_accelerator(self._forward)

    def encode(self, images: Sequence[InputImage]) -> list[Features]:
        def compute(new: list[InputImage]) -> list[np.ndarray]:
            return list(self._run(np.stack([self.pixels(image.image) for image in new])))

        return [dense_features(grid) for grid in per_image(self.id, images, compute)]

    @abstractmethod
    def pixels(self, image: Image.Image) -> np.ndarray:
        """(3, side, side), normalised."""

    @abstractmethod
    def grids(self, pixels: Tensor) -> Tensor:
        """(B, 3, side, side) -> (B, channels, rows, columns)."""

    @torch.inference_mode()
    def _forward(self, pixels: np.ndarray) -> np.ndarray:
        return self.grids(torch.from_numpy(pixels).to(self.device)).cpu().numpy()


class ResNetBackbone(PretrainedBackbone):
    """A ResNet of any depth through stage 3, with the authors' preprocessing. Its weights have torchvision's names."""

    MEAN = (0.485, 0.456, 0.406)
    STD = (0.229, 0.224, 0.224)  # the last is the authors' slip for 0.225

    def __init__(self, model: str, resize: str, device: str, side: int = PAPER_SIDE) -> None:
        super().__init__(load_resnet(model), device)
        self.resize, self.size = resize, (side, side)
        self.grid = math.ceil(side / RESNET_STRIDE), math.ceil(side / RESNET_STRIDE)
        self.channels = int(self.net.config.hidden_sizes[-1])
        self.id = f"resnet-{fingerprint(model_digest(model), resize, side, code_digest(__name__))}"

    def pixels(self, image: Image.Image) -> np.ndarray:
        if self.resize == "pil":  # SMART's, which antialiases
            image = image.resize(self.size, Image.Resampling.BICUBIC)
        values = torch.from_numpy(np.array(image)).permute(2, 0, 1)[None].float()
        values = F.interpolate(values, self.size, mode="bicubic").round().clamp(0, 255)[0]  # OpenCV's INTER_CUBIC
        mean, std = torch.tensor([self.MEAN, self.STD])[..., None, None]
        return ((values / 255 - mean) / std).numpy()

    def grids(self, pixels: Tensor) -> Tensor:
        return self.net(pixels).last_hidden_state


class FeatureFiles(Backbone):
    """The authors' precomputed features/, sc_features/ and nsc_features/, memory-mapped."""

    grid = (14, 14)
    channels = 1024
    reads_pixels = False

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = {
            (folder, canonical(path.name.removesuffix(".npy")).removesuffix(TWIN)): str(path)
            for folder in ("features", "sc_features", "nsc_features")
            for path in (root / folder).glob("*.npy")
        }
        if not self.files:
            raise CortexError(f"{root}: has no .npy files in features/, sc_features/ or nsc_features/.")
        self.id = f"files-{files_state(self.files.values())}"

    def encode(self, images: Sequence[InputImage]) -> list[Features]:
        return [dense_features(self._load(image)) for image in images]

    def _load(self, image: InputImage) -> np.ndarray:
        if image.place is None:
            raise CortexError(f"{self.root}: holds features of dataset pairs only, and this image is not one.")
        key, side = canonical(image.place[0]), image.place[1]
        folder = "features"
        if side == "after":
            folder = "nsc_features" if key.endswith(TWIN) else "sc_features"
        path = self.files.get((folder, key.removesuffix(TWIN)))
        if path is None:
            raise CortexError(f"{self.root / folder}: has no features for pair {image.place[0]}.")
        try:
            grid: np.ndarray = np.load(path, mmap_mode="r", allow_pickle=False)
        except (ValueError, OSError, EOFError) as error:
            raise CortexError(f"{path}: is truncated or not a NumPy array ({error}).") from error
        if grid.shape != (self.channels, *self.grid):
            raise CortexError(
                f"{path}: has shape {grid.shape}, and the models read (1024, 14, 14). The authors' extract_features.py "
                "writes stage 4 by default: have it write stage 3, or leave out --features."
            )
        return grid


def load_resnet(model: str) -> Any:
    """Through stage 3, from a Hub id, a folder or a safetensors file."""
    transformers = import_transformers("The ResNet backbone")
    with hub_errors(model):
        state = load_file(model if Path(model).is_file() else model_file(model, "model.safetensors"))
    depths = [len({key.split(".")[1] for key in state if key.startswith(f"layer{n}.")}) for n in (1, 2, 3)]
    if "layer3.0.conv2.weight" not in state:
        raise CortexError(f"{model}: is not a ResNet with torchvision's weight names.")
    kind, last = ("bottleneck", "conv3") if "layer3.0.conv3.weight" in state else ("basic", "conv2")
    widths = [len(state[f"layer{n}.0.{last}.weight"]) for n in (1, 2, 3)]
    config = transformers.ResNetConfig(depths=depths, layer_type=kind, hidden_sizes=widths)
    net = transformers.ResNetModel(config)
    try:
        net.load_state_dict({_resnet_key(k): v for k, v in state.items() if not k.startswith(("layer4", "fc"))})
    except RuntimeError as error:
        raise CortexError(f"{model}: is a variant of ResNet. Only the plain ones, of any depth, are read.") from error
    return net.eval()


def _resnet_key(key: str) -> str:
    key = re.sub(r"^(conv|bn)1", r"embedder.embedder.\1", key)
    key = re.sub(r"^layer(\d)", lambda found: f"encoder.stages.{int(found[1]) - 1}.layers", key)
    key = re.sub(r"(conv|bn)(\d)", lambda found: f"layer.{int(found[2]) - 1}.{found[1]}", key)
    key = key.replace("downsample.0", "shortcut.conv").replace("downsample.1", "shortcut.bn")
    return key.replace(".conv.", ".convolution.").replace(".bn.", ".normalization.")
