"""Instant's layers on a CPU, with bytes from one to the next."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, interpolate

from lbnet.hardware.int8 import ROUNDER, Int8Kernel, round_weights
from lbnet.networks.base import extend

Layer = tuple[Tensor, Tensor]
"""A convolution's weight and bias."""
BAND = 50
"""Rows at a time in the layers that give fp32. Whole tiles would fault in new memory each time."""


class Int8Instant(nn.Module):
    """From levels to uint8. Each channel's range is measured once, and folded into the weights."""

    def __init__(self, linear: Layer, head: Layer, chain: list[Layer], tail: Layer) -> None:
        super().__init__()
        self.scale = round((len(tail[1]) / 3) ** 0.5)
        # Outputs in the order of a picture's bytes, so that shuffling them moves whole runs.
        order = torch.arange(len(tail[1])).view(3, -1).T.flatten()
        x = conv2d(_test_card(), *head).relu_()
        steps = _steps(x)
        self.head = head[0] / steps[:, None, None, None], head[1] / steps
        self.chain = []
        for weight, bias in chain:
            y = conv2d(x, weight, bias, padding=1).relu_()
            self.chain.append(_rounded(weight, bias, x, steps, steps := _steps(y)))
            x = y
        self.tail = _rounded(tail[0][order], tail[1][order], x, steps, torch.ones(len(order)))
        self.linear = linear[0][order], linear[1][order]

    def forward(self, image: Tensor) -> Tensor:
        count, _, height, width = image.shape
        bands = [(top, min(top + BAND, height)) for top in range(0, height, BAND)]
        wide = extend(image, 2)
        heads = (conv2d(wide[:, :, top + 1 : end + 3, 1:-1], *self.head) for top, end in bands)
        x = torch.cat([_bytes(head) for head in heads], 2)
        for kernel, bias in self.chain:
            x = kernel.convolve(x, 1.0, 0, bias, relu=True, dtype=None)
        kernel, bias = self.tail
        large = np.empty((count, height, self.scale, width), f"V{3 * self.scale}")
        for top, end in bands:
            above = min(top, 1)
            missed = kernel.convolve(x[:, :, top - above : end + 1], 1.0, 0, bias)
            cells = conv2d(wide[:, :, top : end + 4], *self.linear)
            cells = _bytes(cells.add_(missed[:, :, above : above + end - top]))
            large[:, top:end] = cells.permute(0, 2, 3, 1).numpy().view(large.dtype).swapaxes(2, 3)
        pixels = large.view("u1").reshape(count, height * self.scale, width * self.scale, 3)
        return torch.from_numpy(pixels).permute(0, 3, 1, 2)


def _bytes(x: Tensor) -> Tensor:
    return x.clamp_(0, 255).add_(ROUNDER).view(torch.int32).byte()


def _steps(x: Tensor) -> Tensor:
    highest = x.amax((0, 2, 3))
    return highest.clamp(min=highest.mean().item() / 8 + 1e-9) / 255


def _rounded(
    weight: Tensor, bias: Tensor, x: Tensor, inputs: Tensor, outputs: Tensor
) -> tuple[Int8Kernel, Tensor]:
    """The bias makes the result exact for a typical input, whatever the weights lost."""
    exact = weight * inputs[:, None, None] / outputs[:, None, None, None]
    levels, steps = round_weights(exact.numpy())
    lost = exact - torch.from_numpy(levels * steps[:, None, None, None])
    typical = x[:, :, ::3, ::3].transpose(0, 1).flatten(1).median(1).values / inputs
    return Int8Kernel(levels, steps), bias / outputs + lost.sum((2, 3)) @ typical


def _test_card() -> Tensor:
    """Patches of several sizes and of all contrasts, in colour and in grey."""
    random, cards = torch.Generator().manual_seed(0), []
    for cells in (6, 12, 24):
        noise = torch.randn(1, 4, cells, cells, generator=random)
        grey, colour = interpolate(noise, 56, mode="bicubic").split([1, 3], 1)
        for mix, gain in ((0.1, 6), (0.7, 3), (0.3, 0.4)):
            cards.append(255 * (gain * (grey + mix * colour)).sigmoid())
    return torch.cat(cards).contiguous(memory_format=torch.channels_last)
