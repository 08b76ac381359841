"""What the app does differently on a Hugging Face Space."""

from __future__ import annotations

import math
import os
import re
import sys
from collections.abc import Sequence

from cortex.encoders.devices import gpu_gigabytes, on_zero_gpu
from cortex.errors import CortexError

WORKING_ROOM = 1.15  # memory that a model needs, as a multiple of its weights
BYTES = {"M": 1e6, "G": 1e9, "Mi": 2**20, "Gi": 2**30}


def on_space() -> bool:
    return bool(os.environ.get("SPACE_ID"))


def gpu_systems_to_load(specs: Sequence[str], device: str) -> list[str]:
    """None without a Space's GPU. A model that is too large would get the whole Space killed, so it is left out."""
    if not on_space() or (device == "cpu" and not on_zero_gpu()):
        return []
    # A model passes through main memory on its way to the GPU.
    available = min(gpu_gigabytes(device), _memory_gigabytes())
    fitting = []
    for spec in specs:
        try:
            needed = _weight_gigabytes(spec, device) * WORKING_ROOM
            if needed > available:
                raise CortexError(f"It needs {needed:.0f} GB of memory, and this hardware has {available:.0f} GB.")
        except CortexError as error:
            print(f"Warning: {spec} is not offered. {error}", file=sys.stderr)
        else:
            fitting.append(spec)
    return fitting


def _weight_gigabytes(spec: str, device: str) -> float:
    """Only a named VLM counts. Other systems are far smaller, and the default VLM is chosen to fit."""
    from cortex.rte.local import weight_gigabytes
    from cortex.rte.vlm import is_server

    kind, _, model = spec.partition(":")
    return weight_gigabytes(model, device) if kind == "vlm" and model and not is_server(model) else 0


def _memory_gigabytes() -> float:
    """A Space states it as in MEMORY=15Gi (huggingface.co/docs/hub/spaces-overview)."""
    stated = re.fullmatch(r"([\d.]+)([MG]i?)", os.environ.get("MEMORY", ""))
    return float(stated[1]) * BYTES[stated[2]] / 1e9 if stated and not on_zero_gpu() else math.inf
