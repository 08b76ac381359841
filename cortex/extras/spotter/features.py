"""Compares two photos patch by patch with DINOv2. Its features change little with the view, the light or the season."""

from __future__ import annotations

import cv2
import numpy as np

from cortex.encoders.hub import hub_errors
from cortex.extras.spotter.download import FEATURES, fetch

PATCH = 14  # pixels
PATCHES = 500  # in a photo
SEARCH = 2  # a patch may find its match this many patches away
IMAGENET_MEAN, IMAGENET_STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class PatchFeatures:
    def __init__(self, device: str) -> None:
        folder = fetch(FEATURES)
        from transformers import Dinov2Model

        with hub_errors(FEATURES):
            self.model = Dinov2Model.from_pretrained(folder).to(device).eval()

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(rows, columns): the cosine distance from each patch to its best match nearby, in the worse direction."""
        patches = self.patches(first, second)
        _, rows, columns, _ = patches.shape
        here, there = patches.reshape(2, rows * columns, -1)
        places = np.indices((rows, columns)).reshape(2, -1, 1)
        nearby = np.abs(places - places.transpose(0, 2, 1)).max(0) <= SEARCH
        similarities = np.where(nearby, here @ there.T, -1)
        return 1 - np.minimum(similarities.max(0), similarities.max(1)).reshape(rows, columns)

    def patches(self, *images: np.ndarray) -> np.ndarray:
        """(images, rows, columns, 384), of unit length."""
        import torch

        height, width, _ = images[0].shape
        scale = (PATCHES / (height * width)) ** 0.5
        rows, columns = round(height * scale), round(width * scale)
        size = columns * PATCH, rows * PATCH
        pixels = np.stack([cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images])
        inputs = torch.from_numpy((pixels / 255 - IMAGENET_MEAN) / IMAGENET_STD).float().permute(0, 3, 1, 2)
        with torch.inference_mode():
            tokens = self.model(inputs.to(self.model.device)).last_hidden_state[:, 1:]  # without the class token
        return torch.nn.functional.normalize(tokens, dim=-1).reshape(len(images), rows, columns, -1).cpu().numpy()
