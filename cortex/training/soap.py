"""SOAP (Vyas et al., 2024, "SOAP: Improving and Stabilizing Shampoo using Adam"): Adam in the gradients' eigenbasis.

Our networks have many small matrices. Libraries update them one by one, which takes a quarter of a training step;
here all those of one shape are updated as a stack. Axes: K matrices of one shape, M rows, N columns.
"""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.95
VARIANCE_DECAY = 0.99  # of Adam's second moment, and of the gradients' covariances
EPSILON = 1e-8
BASIS_EVERY = 25  # steps between updates of the eigenbases, which are the costly part
EARLY_STEPS = 10  # each of these updates them, since the first few gradients say little


class Soap(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]], rate: float) -> None:
        super().__init__(groups, {"lr": rate, "weight_decay": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for parameter in group["params"]:
                by_shape[parameter.shape].append(parameter)
            for shape, parameters in by_shape.items():
                gradients = torch.stack([torch.zeros_like(p) if p.grad is None else p.grad for p in parameters])
                if len(shape) > 1:
                    gradients = gradients.flatten(2)
                # A stack's state is kept under its first parameter.
                updates = _updates(self.state[parameters[0]], gradients).reshape(-1, *shape)
                torch._foreach_mul_(parameters, 1 - group["lr"] * group["weight_decay"])
                torch._foreach_add_(parameters, updates.unbind(), alpha=-group["lr"])


def _updates(state: dict[str, Tensor], gradients: Tensor) -> Tensor:
    """For matrices (K, M, N). Vectors have no basis, and get plain Adam."""
    is_matrix = gradients.dim() == 3
    if not state:
        state |= {"step": torch.zeros(()), "mean": torch.zeros_like(gradients), "square": torch.zeros_like(gradients)}
    state["step"] += 1
    step = int(state["step"])
    if is_matrix:
        _follow_covariances(state, gradients, step)
        gradients = state["left basis"].mT @ gradients @ state["right basis"]

    mean = state["mean"].lerp_(gradients, 1 - MOMENTUM) / (1 - MOMENTUM**step)
    square = state["square"].lerp_(gradients.square(), 1 - VARIANCE_DECAY) / (1 - VARIANCE_DECAY**step)
    updates = mean / (square.sqrt() + EPSILON)
    return state["left basis"] @ updates @ state["right basis"].mT if is_matrix else updates


def _follow_covariances(state: dict[str, Tensor], gradients: Tensor, step: int) -> None:
    for side, vectors in (("left", gradients), ("right", gradients.mT)):
        if step == 1:
            state[side] = vectors @ vectors.mT
            state[f"{side} basis"] = torch.linalg.eigh(state[side].double()).eigenvectors.flip(-1).float().contiguous()
        else:
            state[side].baddbmm_(vectors, vectors.mT, beta=VARIANCE_DECAY, alpha=1 - VARIANCE_DECAY)
    if step > EARLY_STEPS and step % BASIS_EVERY:
        return

    # One round of power iteration (the paper's algorithm 4). The moments follow their directions.
    mean = state["left basis"] @ state["mean"] @ state["right basis"].mT
    for side, axis in (("left", 1), ("right", 2)):
        basis = state[f"{side} basis"]
        product = state[side] @ basis
        order = (basis * product).sum(1).argsort(dim=1, descending=True, stable=True)  # by eigenvalue
        state["square"] = state["square"].take_along_dim(order.unsqueeze(3 - axis), axis)
        state[f"{side} basis"] = torch.linalg.qr(product.take_along_dim(order[:, None], 2)).Q.contiguous()
    state["mean"] = state["left basis"].mT @ mean @ state["right basis"]
