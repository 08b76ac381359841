"""Checkpoints in the authors' format with seeded weights, and the inputs of the parity vectors."""

import json
import os
import sys
import types
import zlib
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from cortex.models.captioner import Inputs
from cortex.models.detectors.base import Cells
from cortex.models.itda import Text

FOLDER = Path(os.environ.get("CORTEX_PARITY") or Path(__file__).parent / "parity")
INDEX = json.loads((FOLDER / "index.json").read_text())


class AttrDict(dict):
    __module__ = "utils.attr_dict"


def metadata(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


def uniform(name, shape):
    return 2 * np.random.RandomState([INDEX["seed"], zlib.crc32(name.encode())]).random_sample(tuple(shape)) - 1


def weight(key, shape, meta):
    u = uniform(key, shape)
    if key.endswith("position_enc.pe"):
        angles = np.arange(shape[0])[:, None] * 1e4 ** (-np.arange(0, shape[1], 2) / shape[1])
        return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(shape)
    if key == "speaker_state.logit.bias":
        return np.array(meta["logit_bias"])
    if len(shape) >= 2:
        return u * np.sqrt(3 / np.prod(shape[1:]))
    return 1 + 0.25 * u if key.endswith(".weight") else 0.1 * u


def write_checkpoint(name, path, edit=None, **options):
    meta, checkpoint = metadata(name), {"model_cfg": AttrDict(model=AttrDict(type=name))}
    for key, shape in meta["keys"].items():
        group, inner = key.split(".", 1)
        value = weight(key, shape, meta) * meta["gain"].get(key, 1)
        checkpoint.setdefault(group, {})[inner] = torch.tensor(value, dtype=torch.float32)
    if edit:
        edit(checkpoint)
    module = types.ModuleType("utils.attr_dict")
    module.AttrDict = AttrDict
    with mock.patch.dict(sys.modules, {"utils": types.ModuleType("utils"), "utils.attr_dict": module}):
        torch.save(checkpoint, path, **options)
    return path


def inputs(meta):
    batch = meta["batch"]
    shape = (batch, 1024, 14, 14)

    def cells(side):
        grid = 2 * uniform("cells", shape) + uniform(f"cells_{side}", shape)
        grid = np.maximum(0, grid + uniform(f"scene_{side}", (batch, 1024, 1, 1)))
        return Cells(torch.tensor(grid, dtype=torch.float32).flatten(2).mT, torch.arange(196).expand(batch, -1))

    def text(side):
        counts = meta[f"sentences_{side}"]
        vectors = [torch.tensor(2 * uniform(f"text_{side}.{b}", (n, 768))).float() for b, n in enumerate(counts)]
        mask = torch.arange(max(counts)) < torch.tensor(counts)[:, None]
        return Text(torch.nn.utils.rnn.pad_sequence(vectors, batch_first=True), mask)

    return Inputs(cells("bef"), cells("aft"), (text("bef"), text("aft")) if "sentences_bef" in meta else None)
