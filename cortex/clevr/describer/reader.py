"""Runs the networks that find objects. Their readings are the describer's objects, and `dirl-objects`' features."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from cortex.clevr.describer import closeups, scene_net
from cortex.clevr.describer.familiarity import strangeness
from cortex.data.inputs import InputImage, per_image
from cortex.parts.backbones import Features
from cortex.parts.pixels import as_input, folded, small_gains, small_pixels
from cortex.parts.weights import load_weights, read_config, weights_digest


class ObjectReader:
    """Also a `Backbone`, of the few cells that hold objects."""

    grid, channels, sparse, reads_pixels = scene_net.GRID, scene_net.FEATURE_CHANNELS, True, True

    def __init__(self, folder: Path, device: str) -> None:
        self.balanced = bool(read_config(folder, "backbone").get("balanced"))  # trained on `light_gains`
        self.id, self.device = f"scene-{weights_digest(folder)}", device
        self.net = folded(load_weights(folder, scene_net.SceneNet())).to(device)
        self.closeups: closeups.CloseupNet | None = None
        if (second := folder / closeups.FOLDER).is_dir():
            read_config(second, "closeups")
            self.id += f"-{weights_digest(second)}"
            self.closeups = folded(load_weights(second, closeups.CloseupNet())).to(device)

    def encode(self, views: Sequence[InputImage]) -> list[Features]:
        return [Features(reading["features"], reading["cells"]) for reading in self.read(views)]

    def read(self, views: Sequence[InputImage]) -> list[dict[str, np.ndarray]]:
        """By kept cell: features, cells, centres, objectness, attributes (as indices) and ground."""
        return per_image(self.id, views, self._read)

    def unfamiliar(self, view: InputImage) -> str | None:
        if (key := f"{self.id}/strangeness") not in view.results:  # every system that shares the reader asks
            view.results[key] = strangeness(small_pixels(view), self._gains(view), self.read([view])[0])
        reason: str | None = view.results[key]
        return reason and f"is unlike the CLEVR-style scenes that the bundled models were trained on: {reason}"

    def _gains(self, view: InputImage) -> np.ndarray:
        return small_gains(view) if self.balanced else np.ones(3, np.float32)

    @torch.inference_mode()
    def _read(self, views: list[InputImage]) -> list[dict[str, np.ndarray]]:
        pixels = np.stack([small_pixels(view) for view in views])
        gains = np.stack([self._gains(view) for view in views])
        found, readings = self.net(as_input(pixels, gains).to(self.device))
        if self.closeups:
            readings = self.closeups.revise([view.image for view in views], gains, found, readings)
        tensors = {
            "features": readings.features(),
            "cells": found.cells,
            "centres": found.centres,
            "objectness": readings.objectness.sigmoid(),
            "attributes": scene_net.choices(readings.attributes),
            "ground": readings.ground,
        }
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        return [{name: array[k] for name, array in arrays.items()} for k in range(len(views))]
