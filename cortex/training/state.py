"""All that a run needs to resume, in one file: weights, the optimizer, the step and the best score so far."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from cortex.errors import CortexError
from cortex.files import atomic, check_version

STATE = "training-state.safetensors"
STATE_VERSION = 1


def store_state(out: Path, module: nn.Module, optimizer: torch.optim.Optimizer, progress: dict[str, Any]) -> None:
    tensors = {f"model/{key}": value for key, value in module.state_dict().items()}
    for number, parameter in enumerate(module.parameters()):
        tensors |= {f"optimizer/{number}/{slot}": value for slot, value in optimizer.state.get(parameter, {}).items()}
    tensors = {key: value.cpu().contiguous() for key, value in tensors.items()}
    metadata = {"progress": json.dumps({"version": STATE_VERSION, **progress})}
    with atomic(out / STATE) as scratch:
        save_file(tensors, scratch, metadata)


def read_progress(out: Path) -> dict[str, Any] | None:
    """The "step", "best", "schedule" and "scaler" of the run in `out`, if there is one."""
    path = out / STATE
    if not path.exists():
        return None
    try:
        with safe_open(path, "pt") as state:
            progress: dict[str, Any] = json.loads(state.metadata()["progress"])
    except (SafetensorError, OSError, ValueError, LookupError, TypeError) as error:
        raise CortexError(f"{path}: is truncated or damaged ({error}). Delete it to start the run again.") from error
    check_version(path, progress["version"], STATE_VERSION)
    return progress


def restore_state(out: Path, module: nn.Module, optimizer: torch.optim.Optimizer) -> None:
    tensors = load_file(out / STATE)
    try:
        module.load_state_dict(_under("model/", tensors))
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()[:200]
        raise CortexError(f"{out / STATE}: does not fit this dataset and recipe. {cause}") from error
    parameters = list(module.parameters())
    for key, value in _under("optimizer/", tensors).items():
        number, slot = key.split("/")
        parameter = parameters[int(number)]
        # A copy, because the optimizer updates in place. Fused AdamW needs it laid out like the parameter.
        like = parameter if value.shape == parameter.shape else value
        optimizer.state[parameter][slot] = torch.empty_like(like, device=parameter.device).copy_(value)


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}
