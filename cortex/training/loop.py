"""The training loop that every part shares, on Accelerate: one CPU, one GPU or many.

Every random choice of a step follows from the seed, the step and the process, so a resumed run
repeats an unbroken one exactly, with no generator state to store.
"""

from __future__ import annotations

import json
import math
import os
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn
from tqdm import tqdm

from cortex.errors import CortexError, require
from cortex.files import atomic, check_version

STATE_VERSION = 1
STATE = "training-state.safetensors"


@dataclass(frozen=True)
class Schedule:
    steps: int = 1000
    batch: int = 32  # per process
    rate: float = 1e-3
    decay: str = "cosine"  # or the releases' "polynomial" and "step"
    decay_every: int = 0  # for "step"
    warmup: int = 0
    weight_decay: float = 0.0
    clip: float = 0.0
    seed: int = 0
    validate_every: int = 1000
    precision: str = "no"  # or "fp16", "bf16"

    def rate_at(self, step: int) -> float:
        done = step / self.steps
        factors = {
            "cosine": 0.5 + 0.5 * math.cos(math.pi * done),
            "polynomial": (1 - done) ** 0.1,
            "step": 0.1 ** (step // (self.decay_every or self.steps)),
        }
        if self.decay not in factors:
            raise CortexError(f'The decay "{self.decay}" is unknown. Use one of: {", ".join(factors)}.')
        return self.rate * factors[self.decay] * min(1.0, (step + 1) / (self.warmup + 1))


class Task(nn.Module, ABC):
    """What a part brings to the loop. Its parameters are the ones that train."""

    progress = 0.0  # the share of the steps that are done

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: int) -> Any:
        """A batch: tensors, perhaps inside tuples and dicts."""

    @abstractmethod
    def forward(self, batch: Any) -> dict[str, Tensor]:
        """Weighted losses by name; their sum is minimised."""

    @abstractmethod
    def validate(self) -> dict[str, float]:
        """Scores by name. The checkpoint with the highest first score is kept."""

    @abstractmethod
    def save(self, out: Path, scores: dict[str, float]) -> None: ...

    def after_step(self) -> None:
        """A hook for constraints on parameters."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


def fit(task: Task, schedule: Schedule, out: Path, device: str = "cpu") -> None:
    """Train, or carry on from the state in `out`. The best weights so far are always in `out`."""
    accelerate = require("accelerate", "train", "Training")
    torch.set_flush_denormal(True)  # peaked attention makes denormals, which are very slow on a CPU
    if device.startswith("cuda:") and "LOCAL_RANK" not in os.environ:
        os.environ["ACCELERATE_TORCH_DEVICE"] = device  # or it takes GPU 0
    accelerator = accelerate.Accelerator(
        cpu=device == "cpu",
        mixed_precision=schedule.precision if device != "cpu" or schedule.precision == "bf16" else "no",
        log_with="tensorboard",
        project_dir=out,
        kwargs_handlers=[accelerate.DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    accelerator.init_trackers("logs")
    task.to(accelerator.device)
    adam = torch.optim.AdamW(task.parameters(), schedule.rate, weight_decay=schedule.weight_decay, fused=True)
    model, optimizer = accelerator.prepare(task, adam)
    start, best = _restore(out / STATE, task, adam, accelerator.scaler, schedule)

    progress = tqdm(
        range(start, schedule.steps), out.name, schedule.steps, initial=start, disable=not accelerator.is_main_process
    )
    for step in progress:
        rng = np.random.default_rng([schedule.seed, step, accelerator.process_index])
        torch.manual_seed(int(rng.integers(2**62)))
        for group in optimizer.param_groups:
            group["lr"] = schedule.rate_at(step)
        task.progress = step / schedule.steps
        losses = model(accelerate.utils.send_to_device(task.draw(rng, schedule.batch), accelerator.device))
        accelerator.backward(sum(losses.values()))
        if schedule.clip:
            accelerator.clip_grad_norm_(task.parameters(), schedule.clip)
        optimizer.step()
        optimizer.zero_grad()
        task.after_step()
        if step % 20 == 0:
            values = {name: loss.item() for name, loss in losses.items()}
            progress.set_postfix(values, refresh=False)
            accelerator.log({f"loss/{name}": value for name, value in values.items()}, step)
        if (done := step + 1) % schedule.validate_every == 0 or done == schedule.steps:
            if accelerator.is_main_process:
                with torch.no_grad():
                    scores = task.eval().validate()
                task.train()
                progress.write(f"step {done}: " + ", ".join(f"{k} {v:.4g}" for k, v in scores.items()), progress.fp)
                accelerator.log({f"validation/{name}": value for name, value in scores.items()}, done)
                if (score := next(iter(scores.values()))) >= best:
                    best = score
                    task.save(out, {"step": done, **scores})
                _store(out / STATE, task, adam, accelerator.scaler, schedule, done, best)
            accelerator.wait_for_everyone()
    accelerator.end_training()


def is_finished(out: Path, schedule: Schedule) -> bool:
    return (out / STATE).exists() and _read_progress(out / STATE, schedule)["step"] == schedule.steps


def _store(
    path: Path, task: Task, optimizer: torch.optim.Optimizer, scaler: Any, schedule: Schedule, step: int, best: float
) -> None:
    tensors = {f"model/{key}": value for key, value in task.state_dict().items()}
    for index, slots in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{slot}": value for slot, value in slots.items()}
    progress = {"version": STATE_VERSION, "step": step, "best": best, "schedule": asdict(schedule)}
    progress["scaler"] = scaler.state_dict() if scaler else None
    with atomic(path) as scratch:
        save_file({k: v.cpu().contiguous() for k, v in tensors.items()}, scratch, {"progress": json.dumps(progress)})


def _read_progress(path: Path, schedule: Schedule) -> dict[str, Any]:
    try:
        with safe_open(path, "pt") as state:
            progress: dict[str, Any] = json.loads(state.metadata()["progress"])
    except (SafetensorError, OSError, ValueError, LookupError, TypeError) as error:
        raise CortexError(f"{path}: is truncated or damaged ({error}). Delete it to start the run again.") from error
    check_version(path, progress["version"], STATE_VERSION)
    if changed := [key for key, value in progress["schedule"].items() if getattr(schedule, key) != value]:
        raise CortexError(f"{path}: was started with another {', '.join(changed)}. Restore it, or use another folder.")
    return progress


def _restore(
    path: Path, task: Task, optimizer: torch.optim.Optimizer, scaler: Any, schedule: Schedule
) -> tuple[int, float]:
    if not path.exists():
        return 0, -math.inf
    progress = _read_progress(path, schedule)
    slots: dict[int, dict[str, Tensor]] = {}
    with safe_open(path, "pt") as state:
        task.load_state_dict({key: state.get_tensor(f"model/{key}") for key in task.state_dict()})
        for key in state.keys():  # noqa: SIM118
            if key.startswith("optimizer/"):
                _, index, slot = key.split("/")
                # The optimizer updates in place, and must not write into the mapped file.
                slots.setdefault(int(index), {})[slot] = state.get_tensor(key).clone()
    optimizer.load_state_dict({**optimizer.state_dict(), "state": slots})
    if scaler and progress["scaler"]:
        scaler.load_state_dict(progress["scaler"])
    return progress["step"], progress["best"]
