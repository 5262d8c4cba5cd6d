"""Keeps the network from drawing what the picture gives no hint of."""

from torch import Tensor
from torch.nn.functional import pad

REACH = 4
"""Input pixels. Past a JPEG block's half, and within a tile's margin."""


def limit_overshoot(large: Tensor, source: Tensor) -> Tensor:
    """Let a result leave the range of the input nearby by no more than that range's width.

    Detail is untouched. Flat areas stay exactly flat, even at the border, where zero padding
    makes every network of this kind draw a faint frame. Both are [N, 3, H, W]; in place.
    """
    highest, lowest = _local_maximum(source), -_local_maximum(-source)
    contrast = (highest - lowest).amax(1, keepdim=True)
    height, width = source.shape[2:]
    cells = large.unflatten(3, (width, -1)).unflatten(2, (height, -1))
    cells.clamp_(
        *(bound[:, :, :, None, :, None] for bound in (lowest - contrast, highest + contrast))
    )
    return large


def _local_maximum(x: Tensor) -> Tensor:
    padded = pad(x.contiguous(), (REACH,) * 4, mode="replicate")
    return padded.unfold(2, 2 * REACH + 1, 1).amax(4).unfold(3, 2 * REACH + 1, 1).amax(4)
