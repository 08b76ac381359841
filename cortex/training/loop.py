"""The training loop that every part shares, on Accelerate: one CPU, one GPU or many.

Every random choice of a step follows from the seed, the step and the process, so a resumed run
repeats an unbroken one exactly, with no generator state to store.
"""

from __future__ import annotations

import math
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from cortex.encoders.batches import HalvingBatch
from cortex.errors import require
from cortex.training.soap import Soap
from cortex.training.state import read_progress, restore_state, store_state

LOG_EVERY = 20  # steps
POLYNOMIAL_POWER = 0.1  # CORTEX's release
STEP_FACTOR = 0.1  # the releases of DIRL, SCORER and SMART


@dataclass(frozen=True)
class Schedule:
    steps: int = 1000
    batch: int = 32  # per process
    optimizer: Literal["adamw", "soap"] = "adamw"
    rate: float = 1e-3
    decay: Literal["cosine", "polynomial", "step"] = "cosine"
    decay_every: int = 0  # for "step"
    warmup: int = 0
    weight_decay: float = 0.0
    clip: float = 0.0
    seed: int = 0
    validate_every: int = 1000
    precision: Literal["no", "fp16", "bf16"] = "no"

    def rate_at(self, step: int) -> float:
        done = step / self.steps
        factors = {
            "cosine": (1 + math.cos(math.pi * done)) / 2,
            "polynomial": (1 - done) ** POLYNOMIAL_POWER,
            "step": STEP_FACTOR ** (step // (self.decay_every or self.steps)),
        }
        warm = min(1.0, (step + 1) / (self.warmup + 1))
        return self.rate * factors[self.decay] * warm


class Task(nn.Module, ABC):
    """What a part brings to the loop. Its parameters are the ones that train."""

    progress = 0.0  # the share of the steps before the batch that is being drawn
    prefetch = False  # draw the next batch in a thread; `draw` must then leave torch's own generator alone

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


def run_loop(task: Task, schedule: Schedule, out: Path, device: str = "cpu") -> None:
    """Train, or carry on from the state in `out`. The best weights so far are always in `out`."""
    accelerate = require("accelerate", "train", "Training")
    torch.set_flush_denormal(True)  # peaked attention makes denormals, which are very slow on a CPU
    accelerator = _accelerator(accelerate, schedule, out, device)
    task.to(accelerator.device)
    bare_optimizer = build_optimizer(task, schedule)
    model, optimizer = accelerator.prepare(task, bare_optimizer)
    scaler = accelerator.scaler

    start, best = 0, -math.inf
    stored = read_progress(out)
    if stored:
        restore_state(out, task, bare_optimizer)
        start, best = stored["step"], stored["best"]
        if scaler and stored["scaler"]:
            scaler.load_state_dict(stored["scaler"])

    def backward(step: int, batch: Any, size: int) -> dict[str, Tensor]:
        """Where memory is short, several smaller batches stand in for the step's own."""
        optimizer.zero_grad()
        count = -(-schedule.batch // size)
        for part in range(count):
            if count > 1:
                batch = task.draw(
                    np.random.default_rng([schedule.seed, step, accelerator.process_index, 2, part]), size
                )
            with accelerator.no_sync(model) if part + 1 < count else nullcontext():
                losses = model(accelerate.utils.send_to_device(batch, accelerator.device))
                accelerator.backward(torch.stack(list(losses.values())).sum() / count)
        return losses

    batch_size = HalvingBatch(schedule.batch)
    steps = range(start, schedule.steps)
    bar = tqdm(steps, out.name, schedule.steps, initial=start, unit="step", disable=not accelerator.is_main_process)
    for step, batch in zip(bar, batches(task, schedule, steps, accelerator.process_index), strict=True):
        for group in optimizer.param_groups:
            group["lr"] = schedule.rate_at(step)
        losses = batch_size.fitting(partial(backward, step, batch))
        if schedule.clip:
            accelerator.clip_grad_norm_(task.parameters(), schedule.clip)
        optimizer.step()
        task.after_step()
        if step % LOG_EVERY == 0:
            bar.set_postfix(loss=sum(loss.item() for loss in losses.values()), refresh=False)
            accelerator.log({f"loss/{name}": loss.item() for name, loss in losses.items()}, step)

        done = step + 1
        if done % schedule.validate_every and done < schedule.steps:
            continue
        if accelerator.is_main_process:
            with torch.no_grad():
                scores = task.eval().validate()
            task.train()
            bar.write(f"step {done}: " + ", ".join(f"{name} {score:.4g}" for name, score in scores.items()), bar.fp)
            accelerator.log({f"validation/{name}": score for name, score in scores.items()}, done)
            first_score = next(iter(scores.values()))
            if first_score >= best:
                best = first_score
                task.save(out, {"step": done, **scores})
            scale = scaler.state_dict() if scaler else None
            progress = {"step": done, "best": best, "schedule": asdict(schedule), "scaler": scale}
            store_state(out, task, bare_optimizer, progress)
        accelerator.wait_for_everyone()
    accelerator.end_training()


def build_optimizer(module: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    """Only weight matrices decay. Biases, norms and hand-set constants keep their scale."""
    parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [one for one in parameters if one.dim() > 1], "weight_decay": schedule.weight_decay},
        {"params": [one for one in parameters if one.dim() <= 1], "weight_decay": 0.0},
    ]
    if schedule.optimizer == "soap":
        return Soap(groups, schedule.rate)
    return torch.optim.AdamW(groups, schedule.rate, fused=True)


def batches(task: Task, schedule: Schedule, steps: range, process: int = 0) -> Iterator[Any]:
    """The batch of each step. When one is yielded, torch's generator is seeded for that step."""

    def seed_torch(step: int) -> None:
        torch.manual_seed(int(np.random.default_rng([schedule.seed, step, process, 1]).integers(2**62)))

    def draw(step: int) -> Any:
        task.progress = step / schedule.steps
        return task.draw(np.random.default_rng([schedule.seed, step, process]), schedule.batch)

    with ThreadPoolExecutor(1) as thread:
        ahead = None
        for step in steps:
            seed_torch(step)
            batch = ahead.result() if ahead else draw(step)
            if task.prefetch and step + 1 in steps:
                ahead = thread.submit(draw, step + 1)
            yield batch


def _accelerator(accelerate: Any, schedule: Schedule, out: Path, device: str) -> Any:
    if device.startswith("cuda:") and "LOCAL_RANK" not in os.environ:
        os.environ["ACCELERATE_TORCH_DEVICE"] = device  # or it takes GPU 0
    on_cpu = device == "cpu"
    accelerator = accelerate.Accelerator(
        cpu=on_cpu,
        mixed_precision="no" if on_cpu and schedule.precision == "fp16" else schedule.precision,
        log_with="tensorboard",
        project_dir=out,
        kwargs_handlers=[accelerate.DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    accelerator.init_trackers("logs")
    return accelerator
