"""The CNN in strips of rows, which stay in a CPU's cache and can go to different cores."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lbnet.inference.sharing import shared_map
from lbnet.network.blocks import FRDAB
from lbnet.network.cnn import Fusion

ROWS = 32


class StripedFRDAB(FRDAB):
    """Only the two gates need the whole tile, and they see it pooled."""

    def forward(self, x: Tensor) -> Tensor:
        strips = _strips(x)
        features, sums, pooled = zip(
            *shared_map(lambda rows: self._extract_rows(x, rows), strips), strict=True
        )
        by_channel = self.channel_gate(_join(sums).sum(2, keepdim=True) / x[0, 0].numel())
        by_pixel = self.spatial_gate.weigh(_join(pooled))

        def attend(strip: tuple[slice, Tensor]) -> Tensor:
            rows, z = strip
            return self.attend(x[:, :, rows], z, by_channel, by_pixel[:, :, rows])

        return _join(shared_map(attend, zip(strips, features, strict=True)))

    def _extract_rows(self, x: Tensor, rows: slice) -> tuple[Tensor, Tensor, Tensor]:
        """The features, each channel's sum, and the spatial gate's view of them."""
        top = max(rows.start - self.REACH, 0)
        z = self.extract(x[:, :, top : rows.stop + self.REACH])
        z = z[:, :, rows.start - top : rows.stop - top]
        return z, z.sum((2, 3), keepdim=True), self.spatial_gate.pool(z)


class StripedFusion(Fusion):
    def fuse(self, maps: list[Tensor]) -> Tensor:
        fuse = super().fuse
        return _join(shared_map(lambda rows: fuse([x[:, :, rows] for x in maps]), _strips(maps[0])))


def _strips(x: Tensor) -> list[slice]:
    return [slice(top, top + ROWS) for top in range(0, x.shape[2], ROWS)]


def _join(strips: Sequence[Tensor]) -> Tensor:
    return torch.cat(list(strips), 2) if len(strips) > 1 else strips[0]
