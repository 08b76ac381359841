"""Any vision model of the transformers library as a backbone: DINOv2, ViT, CLIP, SigLIP, ConvNeXt, ResNet, Swin."""

from __future__ import annotations

import inspect

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from cortex.encoders.backbones import PAPER_SIDE, RESNET_STRIDE, PretrainedBackbone
from cortex.encoders.hub import hub_errors, import_transformers, model_digest
from cortex.errors import CortexError
from cortex.storage.digests import code_digest, fingerprint

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class TransformersBackbone(PretrainedBackbone):
    """A transformer gives its last patch tokens. A model with stages gives the one at stride 16, as in the paper.

    The image is squashed to a square and never cropped, so that the grid covers all of it.
    """

    def __init__(self, model: str, side: int = PAPER_SIDE, device: str = "cpu") -> None:
        transformers = import_transformers("A pretrained backbone")
        with hub_errors(model):
            net = transformers.AutoModel.from_pretrained(model, dtype=torch.float32)
            settings, _ = transformers.ImageProcessingMixin.get_image_processor_dict(model)
        super().__init__(getattr(net, "vision_model", net), device)
        arguments = inspect.signature(self.net.forward).parameters
        if "pixel_values" not in arguments:
            raise CortexError(f"{model}: is not a vision model.")
        self.extra = {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in arguments else {}
        self.mean = np.array(settings.get("image_mean") or IMAGENET_MEAN, np.float32)
        self.std = np.array(settings.get("image_std") or IMAGENET_STD, np.float32)

        self.is_staged = hasattr(self.net.config, "depths")
        stride = RESNET_STRIDE if self.is_staged else self.net.config.patch_size
        cells = max(1, round(side / stride))
        self.side, self.grid = cells * stride, (cells, cells)
        with hub_errors(model, "used as a backbone"):
            self.channels = self._forward(np.zeros((1, 3, self.side, self.side), np.float32)).shape[1]
        self.id = f"vision-{fingerprint(model_digest(model), self.side, code_digest(__name__))}"

    def pixels(self, image: Image.Image) -> np.ndarray:
        values = np.asarray(image.resize((self.side, self.side), Image.Resampling.BICUBIC), np.float32) / 255
        return np.ascontiguousarray(((values - self.mean) / self.std).transpose(2, 0, 1))

    def grids(self, pixels: Tensor) -> Tensor:
        outputs = self.net(pixel_values=pixels, output_hidden_states=self.is_staged, **self.extra)
        if self.is_staged:
            stages = getattr(outputs, "reshaped_hidden_states", None) or outputs.hidden_states
            return [stage for stage in stages if stage.shape[2:] == self.grid][-1]
        patches = outputs.last_hidden_state[:, -self.grid[0] * self.grid[1] :]  # class tokens come first
        return patches.mT.unflatten(2, self.grid)
