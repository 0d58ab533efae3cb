"""Cross-entropy over all users, fused with the output layer that dominates training."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor
from torch.nn.functional import pad

CHUNK = 128  # rows of logits alive at once


@dataclass(frozen=True)
class Targets:
    """What each of n steps should predict. Classes are rows of the output layer."""

    classes: Tensor  # (n, m)
    shares: Tensor  # (n, m), each row sums to 1
    weights: Tensor  # (n,), the step's weight in the loss
    barred: Tensor  # step * number of classes + class, for the users who have joined
    barred_offsets: list[int]  # step i owns barred[offsets[i]:offsets[i + 1]]


@cache
def fastest_type(device: torch.device) -> torch.dtype:
    """Return bfloat16 on a CPU that multiplies it natively, about four times faster."""
    native = device.type == "cpu" and get_host_cpu_features().get("avx512bf16", False)
    return torch.bfloat16 if native else torch.float32


def cross_entropy(
    states: Tensor, weight: Tensor, bias: Tensor, targets: Targets, dtype: torch.dtype
) -> Tensor:
    """Sum the weighted cross-entropy of ``states @ weight.T + bias``.

    ``states`` is (n, d) and ``weight`` (classes, d). The products run in ``dtype``.
    """
    loss: Tensor = _CrossEntropy.apply(states, weight, bias, targets, dtype)
    return loss


class _CrossEntropy(torch.autograd.Function):
    """Takes the gradient chunk by chunk in the forward pass, so no logits are stored."""

    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Targets, dtype: torch.dtype
    ) -> Tensor:
        n, width = states.shape
        n_classes = len(weight)
        # A column of ones carries the bias through the same products. Rows are padded
        # because oneDNN compiles a kernel for each new shape.
        spare = -n % 32
        inputs = pad(pad(states, (0, 1), value=1.0), (0, 1, 0, spare))
        weighted = (inputs * pad(targets.weights, (0, spare))[:, None]).to(dtype)
        inputs = inputs.to(dtype)
        layer = inputs.new_zeros(n_classes, width + 2)
        layer[:, :width], layer[:, width] = weight, bias
        plain_weight = weight.to(dtype)

        to_states = torch.empty_like(states)
        to_layer = states.new_zeros(n_classes, width + 2)
        likelihood = torch.empty_like(targets.shares)
        buffer = inputs.new_empty(min(CHUNK, n + spare), n_classes)
        for start in range(0, n, CHUNK):
            stop = min(start + CHUNK, n)
            rows, padded = slice(start, stop), slice(start, start + CHUNK)
            logits = torch.mm(inputs[padded], layer.T, out=buffer[: len(inputs[padded])])
            barred = targets.barred[targets.barred_offsets[start] : targets.barred_offsets[stop]]
            logits.view(-1).index_fill_(0, barred - start * n_classes, -torch.inf)
            error = torch.softmax(logits, 1, out=logits)
            likelihood[rows] = error.gather(1, targets.classes[rows])
            error.scatter_add_(1, targets.classes[rows], -targets.shares[rows].to(dtype))
            to_states[rows] = (error @ plain_weight)[: stop - start]
            to_layer += error.T @ weighted[padded]
        ctx.save_for_backward(to_states * targets.weights[:, None], to_layer)
        return -(likelihood.clamp_min(1e-30).log() * targets.shares).sum(1) @ targets.weights

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        to_states, to_layer = ctx.saved_tensors
        return to_states * scale, to_layer[:, :-2] * scale, to_layer[:, -2] * scale, None, None
