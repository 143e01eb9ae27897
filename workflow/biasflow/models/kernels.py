"""Faster layers on x86 CPUs.

PyTorch multiplies float32 matrices with MKL, which runs at half the speed of oneDNN on some AMD
processors. Both are in its wheel, and they differ only in rounding.
"""

import math
from functools import partial
from typing import Any

import torch
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D


def _linear(layer: Any, inputs: torch.Tensor) -> Any:
    if torch.is_grad_enabled() or not inputs.dtype == layer.weight.dtype == torch.float32:
        return type(layer).forward(layer, inputs)
    weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, layer.bias, "none", [], "")


def _gelu(layer: Any, x: torch.Tensor) -> Any:
    """GPT-2's formula in one buffer, not eight, as (1 + tanh u) / 2 is the sigmoid of 2u."""
    if torch.is_grad_enabled() or x.dtype != torch.float32:
        return type(layer).forward(layer, x)
    scale = math.sqrt(8 / math.pi)
    return (x * x).mul_(0.044715 * scale).add_(scale).mul_(x).sigmoid_().mul_(x)


_FASTER = {torch.nn.Linear: _linear, Conv1D: _linear, NewGELUActivation: _gelu}


def use_fast_layers(model: torch.nn.Module) -> None:
    on_cpu = all(weight.device.type == "cpu" for weight in model.parameters())
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if on_cpu and x86 and hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        for layer in model.modules():
            if faster := _FASTER.get(type(layer)):
                layer.forward = partial(faster, layer)
