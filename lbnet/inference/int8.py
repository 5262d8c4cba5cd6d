"""Convolutions and linear layers that multiply in 8 bits, through oneDNN. In and out is fp32.

Inputs are scaled by their own range at every call, so no checkpoint needs calibrating.
"""

from math import isfinite

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from lbnet.inference.known_answer import NotFinite

INPUT_LIMIT = 254
"""Steps in an input's range. The last level is room for rounding its zero."""
WEIGHT_LIMIT = 126
"""Without VNNI, x86 adds the products of two neighbouring channels in 16 bits, and saturates.
So the limit holds for such a pair's sum too. Rounding may add 1 to each, and 128 × 255 fits."""
FEWEST_TOKENS = 256
"""For fewer, as at a picture's edge, rounding the weights takes longer than fp32 does."""
TINY = 1e-12
ROUNDER = 1.5 * 2**23
"""Added to a float32, this leaves the nearest whole number in its lowest bits."""


class Int8Conv(nn.Module):
    def __init__(self, source: nn.Conv2d, relu: bool) -> None:
        super().__init__()
        levels, steps = round_weights(source.weight)
        self.kernel = _Kernel(levels, steps)
        self.bias = source.bias
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        lowest, highest = (bound.item() for bound in x.permute(0, 2, 3, 1).aminmax())
        if not isfinite(highest - lowest):
            raise NotFinite
        lowest, highest = min(lowest, 0), max(highest, TINY)  # the padding must be in the range
        step = (highest - lowest) / INPUT_LIMIT
        zero = round(-lowest / step)
        levels = torch.add(x.new_tensor(ROUNDER + zero), x, alpha=1 / step)
        return self.kernel.convolve(levels, step, zero, self.bias, self.relu)


class Int8Linear(nn.Module):
    """The Transformer is the sensitive part, so its weights are rounded anew for each input.

    The input is overwritten, which keeps the cache from filling with copies.
    """

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = weight, bias

    def forward(self, x: Tensor) -> Tensor:  # [groups, tokens, D]
        if x.shape[0] * x.shape[1] < FEWEST_TOKENS:
            return linear(x, self.weight, self.bias)
        lowest = x.amin(0).amin(0)  # long rows first, for the vector units
        ranges = (x.amax(0).amax(0) - lowest).clamp_(min=TINY)
        if not isfinite(widest := ranges.max().item()):
            raise NotFinite
        # A narrow channel gets finer steps, and so coarser weights. The root shares the loss.
        input_steps = ranges.mul_(widest).sqrt_().div_(INPUT_LIMIT)
        zeros = lowest.div_(input_steps).neg_().ceil_()
        weights, steps = round_weights((self.weight * input_steps)[:, :, None, None])
        # The bias makes the result exact for a typical token, whatever the weights lost.
        typical = x.flatten(0, 1)[::15].mean(0)
        rounded = (weights.flatten(1) @ zeros.addcdiv(typical, input_steps)).mul_(steps)
        bias = torch.addmv(self.bias, self.weight, typical).sub_(rounded)
        levels = torch.addcmul(zeros + ROUNDER, x, input_steps.reciprocal(), out=x)
        # As a 1×1 convolution, which has the quicker kernel.
        maps = levels[None].permute(0, 3, 1, 2)
        return _Kernel(weights, steps).convolve(maps, 1.0, 0, bias).permute(0, 2, 3, 1)[0]


class _Kernel:
    """Rounded weights in oneDNN's layout."""

    def __init__(self, levels: Tensor, steps: Tensor) -> None:
        self._geometry = [1, 1], [levels.shape[2] // 2] * 2, [1, 1], 1
        self._weight = levels.char().to_mkldnn(), steps, torch.zeros(len(steps), dtype=torch.long)

    def convolve(
        self, levels: Tensor, step: float, zero: int, bias: Tensor | None, relu: bool = False
    ) -> Tensor:
        """`levels` run from ROUNDER to ROUNDER + 255."""
        source = levels.view(torch.int32).byte(), step, zero
        result = 1.0, 0, torch.float32, "relu" if relu else "none"
        return torch.ops.onednn.qconv_pointwise(
            *source, *self._weight, bias, *self._geometry, *result, [], ""
        )


def round_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """[outputs, inputs, height, width] in whole steps that fit int8, and each output's step."""
    largest = weight.flatten(1).abs().amax(1)
    if weight.shape[1] % 2:  # a pair may then span two taps
        largest *= 2
    else:
        largest = largest.maximum((weight[:, 0::2] + weight[:, 1::2]).flatten(1).abs_().amax(1))
    steps = largest.div_(WEIGHT_LIMIT).clamp_(min=TINY**2)
    taps = weight.flatten(2) / steps[:, None, None]
    levels = _round_keeping_sums(taps) if taps.shape[2] > 1 else taps.round_()
    return levels.view(weight.shape), steps


def _round_keeping_sums(taps: Tensor) -> Tensor:
    """Neighbouring pixels are alike, so errors that cancel over a kernel's taps hardly show."""
    levels = taps.floor()
    remainders = taps - levels
    ranks = remainders.argsort(dim=2, descending=True).argsort(dim=2)
    return levels + (ranks < remainders.sum(2, keepdim=True).round())
