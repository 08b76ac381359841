"""Runs the networks that find objects. Their readings are the describer's objects, and `dirl-objects`' features."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from cortex.clevr.describer import closeups, scene_net
from cortex.clevr.describer.familiarity import out_of_distribution
from cortex.data.inputs import InputImage, per_image
from cortex.encoders.backbones import Features
from cortex.encoders.pixels import as_input, folded, small_gains, small_pixels
from cortex.encoders.weights import load_weights, part_id, read_config


class ObjectReader:
    """Also a `Backbone`, of the few cells that hold objects."""

    grid = scene_net.GRID
    channels = scene_net.FEATURE_CHANNELS
    sparse = True
    reads_pixels = True

    def __init__(self, folder: Path, device: str) -> None:
        # The first describer reads images as they are.
        self.balanced = bool(read_config(folder, "backbone").get("balanced"))
        self.id = part_id("scene", folder, __name__)
        self.device = device
        self.net = folded(load_weights(folder, scene_net.SceneNet())).to(device)
        self.closeups: closeups.CloseupNet | None = None
        second = folder / closeups.FOLDER
        if second.is_dir():
            read_config(second, "closeups")
            self.closeups = folded(load_weights(second, closeups.CloseupNet())).to(device)

    def encode(self, images: Sequence[InputImage]) -> list[Features]:
        return [Features(reading["features"], reading["cells"]) for reading in self.read(images)]

    def read(self, images: Sequence[InputImage]) -> list[dict[str, np.ndarray]]:
        """By kept cell: features, cells, centres, objectness, attributes (as indices) and ground."""
        return per_image(self.id, images, self._read)

    def unfamiliar(self, image: InputImage) -> str | None:
        """The out-of-distribution check: how the image differs from the training images, if it does."""

        def check() -> str | None:
            return out_of_distribution(small_pixels(image), self._gains(image), self.read([image])[0])

        reason = image.memo(f"{self.id}/out_of_distribution", check)  # every system that shares the reader asks
        return reason and f"is unlike the CLEVR-style scenes that the bundled models were trained on: {reason}"

    def _gains(self, image: InputImage) -> np.ndarray:
        return small_gains(image) if self.balanced else np.ones(3, np.float32)

    @torch.inference_mode()
    def _read(self, images: list[InputImage]) -> list[dict[str, np.ndarray]]:
        pixels = np.stack([small_pixels(image) for image in images])
        gains = np.stack([self._gains(image) for image in images])
        found, readings = self.net(as_input(pixels, gains).to(self.device))
        if self.closeups:
            readings = self.closeups.revise([image.image for image in images], gains, found, readings)
        tensors = {
            "features": readings.features(),
            "cells": found.cells,
            "centres": found.centres,
            "objectness": readings.objectness.sigmoid(),
            "attributes": scene_net.choices(readings.attributes),
            "ground": readings.ground,
        }
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        return [{name: array[k] for name, array in arrays.items()} for k in range(len(images))]
