"""The CNN in strips of rows, which stay in a CPU's cache and can go to different cores."""

from math import ceil
from typing import Self

import torch
from torch import Tensor, nn

from lbnet.hardware.cores import shared_map
from lbnet.networks.lbnet.blocks import FRDAB
from lbnet.networks.lbnet.cnn import Fusion
from lbnet.networks.lbnet.tokens import join
from lbnet.networks.swapping import Variant

PIXELS = 12_288
"""In a strip of fp32. More would leave the cache, and fewer would spend longer in Python."""
FEWEST_ROWS = 32


class StripedFRDAB(FRDAB, Variant):
    """Only the two gates need the whole tile, and they see it pooled."""

    @classmethod
    def of(cls, plain: nn.Module) -> Self:
        """`left` takes on the filters of `right`, as one wide convolution beats two narrow ones."""
        block = super().of(plain)
        for name, left in list(block.left.named_parameters()):
            both = torch.cat([left, block.right.get_parameter(name)])
            setattr(block.left, name, nn.Parameter(both, requires_grad=False))
        del block.right
        return block

    def extract(self, x: Tensor) -> Tensor:
        entered = self.enter(x)
        both = self.left(entered)
        left, right = both.chunk(2, 1)
        refined = self.refine(right.contiguous(memory_format=torch.channels_last))
        return torch.cat([left, refined, self.merge(torch.cat([entered, both], 1))], 1)

    def forward(self, x: Tensor) -> Tensor:
        strips = _strips(x)
        features, sums, pooled = zip(
            *shared_map(lambda rows: self._extract_rows(x, rows), strips), strict=True
        )
        by_channel = self.channel_gate(join(sums, 2).sum(2, keepdim=True) / x[0, 0].numel())
        by_pixel = self.spatial_gate.weigh(join(pooled, 2))
        # The gates' sum as a product of rank two, which is several times quicker than broadcasting.
        left = torch.stack([by_pixel[:, 0], torch.ones_like(by_pixel[:, 0])], 3)
        right = torch.stack([torch.ones_like(by_channel), by_channel], 1).flatten(2)

        def attend(strip: tuple[slice, Tensor]) -> Tensor:
            rows, z = strip
            gates = torch.bmm(left[:, rows].flatten(1, 2), right).unflatten(1, z.shape[2:])
            return self.leave(gates.permute(0, 3, 1, 2).mul_(z)).add_(x[:, :, rows])

        return join(shared_map(attend, zip(strips, features, strict=True)), 2)

    def _extract_rows(self, x: Tensor, rows: slice) -> tuple[Tensor, Tensor, Tensor]:
        """The features, each channel's sum, and the spatial gate's view of them."""
        top = max(rows.start - self.REACH, 0)
        z = self.extract(x[:, :, top : rows.stop + self.REACH])
        z = z[:, :, rows.start - top : rows.stop - top]
        return z, z.sum((2, 3), keepdim=True), _pool(z)


class StripedFusion(Fusion, Variant):
    def fuse(self, maps: list[Tensor]) -> Tensor:
        fuse = super().fuse
        fused = shared_map(lambda rows: fuse([x[:, :, rows] for x in maps]), _strips(maps[0]))
        return join(fused, 2)


def _pool(z: Tensor) -> Tensor:
    """As the spatial gate's. Past a ReLU the largest is not negative, and then floats are in the
    order of their bits, which are several times quicker to compare."""
    kind = torch.int16 if z.element_size() == 2 else torch.int32
    largest = z.view(kind).int().amax(1)  # torch vectorises over 36 channels only in 32 bits
    return torch.stack([z.mean(1), largest.clamp_(min=0).to(kind).view(z.dtype)], 1)


def _strips(x: Tensor) -> list[slice]:
    height, width = x.shape[2:]
    count = max(ceil(height * width * x.element_size() / (4 * PIXELS)), 2)
    rows = max(ceil(height / count), FEWEST_ROWS)
    return [slice(top, top + rows) for top in range(0, height, rows)]
