"""Where models run."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, TypeVar

from cortex.errors import CortexError

Function = TypeVar("Function", bound=Callable[..., Any])


def pick_device(wanted: str | None = None) -> str:
    """`wanted` if it works; else CUDA, MPS or the CPU, whichever comes first."""
    import torch

    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted in (None, "auto"):
        return next(name for name, present in available.items() if present)
    kind, _, number = str(wanted).partition(":")
    if not available.get(kind) or (number and not (number.isdigit() and int(number) < torch.cuda.device_count())):
        usable = ", ".join(name for name, present in available.items() if present)
        raise CortexError(f'The device "{wanted}" is not available here. Use one of: {usable}.')
    return str(wanted)


def on_zero_gpu() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


def on_accelerator(function: Function, seconds: int = 20) -> Function:
    """On ZeroGPU, borrow the GPU for each call; arguments and results must be plain data. Elsewhere, nothing."""
    if not on_zero_gpu():
        return function
    import spaces

    # A plain function, so that the model stays in the forked worker and is not pickled as `self`.
    def call(*arguments: Any) -> Any:
        return function(*arguments)

    borrowed: Function = spaces.GPU(duration=seconds)(call)
    return borrowed
