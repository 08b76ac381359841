"""Where models run."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from cortex.errors import CortexError

ZERO_GPU_GIGABYTES = 48
Function = TypeVar("Function", bound=Callable[..., Any])


def pick_device(wanted: str | None = None) -> str:
    """`wanted` or CORTEX_DEVICE, if it works; else CUDA, MPS or the CPU, whichever works first."""
    import torch

    wanted = wanted or os.environ.get("CORTEX_DEVICE") or "auto"
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        return next(name for name, there in present.items() if there and not _fault(name, warn=True))
    kind, _, number = str(wanted).partition(":")
    if not present.get(kind) or (number and not (number.isdigit() and int(number) < torch.cuda.device_count())):
        usable = ", ".join(name for name, there in present.items() if there)
        raise CortexError(f'The device "{wanted}" is not available here. Use one of: {usable}.')
    if fault := _fault(str(wanted), warn=False):
        raise CortexError(f'The device "{wanted}" cannot run this build of torch ({fault}). Use --device cpu.')
    return str(wanted)


def small_model_device(wanted: str | None) -> str:
    """ZeroGPU's minutes are rationed, and two threads on MPS can crash the process, so there these use the CPU."""
    device = pick_device(wanted)
    return "cpu" if on_zero_gpu() or device == "mps" else device


def gpu_gigabytes(device: str) -> float:
    import torch

    if on_zero_gpu():
        return ZERO_GPU_GIGABYTES
    if not device.startswith("cuda"):
        return 0
    return float(torch.cuda.get_device_properties(device).total_memory / 1e9)


def on_zero_gpu() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


def on_accelerator(function: Function, seconds: int = 10) -> Function:
    """On ZeroGPU, borrow the GPU for each call; arguments and results must be plain data. Elsewhere, nothing."""
    if not on_zero_gpu():
        return function
    import spaces

    # A plain function, so that the model stays in the forked worker and is not pickled as `self`.
    def call(*arguments: Any) -> Any:
        return function(*arguments)

    borrowed: Function = spaces.GPU(duration=seconds)(call)
    return borrowed


@cache
def _fault(device: str, warn: bool) -> str:
    """Current builds lack kernels for older cards and still report CUDA, so one operation is tried."""
    import torch

    if device == "cpu" or on_zero_gpu():
        return ""
    try:
        (torch.ones(2, device=device) * 2).sum().item()
    except (RuntimeError, AssertionError) as error:
        fault = str(error).strip().splitlines()[0]
        if warn:
            warnings.warn(f"{device} cannot run this build of torch ({fault}), so it is not used.", stacklevel=1)
        return fault
    return ""
