"""Spatial attention's 7×7 convolution in a shape that hardware likes. The result is the same."""

from itertools import product

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pad

from lbnet.network.blocks import SpatialGate

BLOCK = 4


class BlockedConv(nn.Conv2d):
    """Two channels fill no vector unit. Over blocks of 4×4 pixels it is 3×3, from 32 to 16."""

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        blocks = _to_blocks(pad(x, (0, -width % BLOCK, 0, -height % BLOCK)))
        shifts = product(range(1, BLOCK + 1), repeat=2)
        kernels = torch.cat([pad(self.weight, (x, 5 - x, y, 5 - y)) for y, x in shifts])
        result = conv2d(blocks, _to_blocks(kernels), padding=1)
        return torch.pixel_shuffle(result, BLOCK)[:, :, :height, :width]


def _to_blocks(x: Tensor) -> Tensor:
    return torch.pixel_unshuffle(x, BLOCK).contiguous(memory_format=torch.channels_last)


def block_spatial_gates(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, SpatialGate):
            module.conv.__class__ = BlockedConv
