"""Convolutions on a CPU that do the step after them in the same pass, through oneDNN."""

import torch
from torch import Tensor


def convolve_relu(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    convolve = torch.ops.mkldnn._convolution_pointwise.default
    return convolve(x, weight, bias, *_same_size(weight), "relu", [], "")


def add_convolved(total: Tensor, x: Tensor, weight: Tensor) -> Tensor:
    """In place. Both are channels-last."""
    convolve = torch.ops.mkldnn._convolution_pointwise_.binary
    return convolve(total, x, weight, None, *_same_size(weight), "add", None, None, [], None)


def _same_size(weight: Tensor) -> tuple[list[int], list[int], list[int], int]:
    """Padding, stride, dilation and groups."""
    return [weight.shape[2] // 2] * 2, [1, 1], [1, 1], 1
