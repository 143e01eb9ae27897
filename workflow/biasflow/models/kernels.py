"""Faster linear layers on x86 CPUs.

PyTorch multiplies float32 matrices with MKL, which runs at half the speed of oneDNN on AMD's
processors. Both are in its wheel, and they differ only in rounding.
"""

from functools import partial
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D


def _linear(layer: Any, inputs: torch.Tensor) -> Any:
    if torch.is_grad_enabled() or not inputs.dtype == layer.weight.dtype == torch.float32:
        return type(layer).forward(layer, inputs)
    weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, layer.bias, "none", [], "")


def use_onednn(model: torch.nn.Module) -> None:
    on_cpu = all(weight.device.type == "cpu" for weight in model.parameters())
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if on_cpu and x86 and hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        for layer in model.modules():
            if type(layer) in (torch.nn.Linear, Conv1D):
                layer.forward = partial(_linear, layer)
