"""The network knows opaque RGB in 0–255. This maps grey, alpha and 16 bits onto that and back."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d

from lbnet.images.picture import Pixels
from lbnet.images.resample import to_samples

FAINT_ALPHA = 16
"""Below this level, a pixel's colour is only partly trusted."""


def is_grey(pixels: Pixels) -> bool:
    """Whether an H×W×C picture has no colour, even if it is stored as RGB."""
    if pixels.shape[2] < 3:
        return True
    bands = (pixels[top : top + 64] for top in range(0, len(pixels), 64))
    return all((band[..., 1:3] == band[..., :1]).all() for band in bands)


def enlarge_planes(pixels: Pixels, enlarge: Callable[[Pixels], Pixels], grey: bool) -> Pixels:
    """Enlarge [N, H, W, C] with `enlarge`, which takes RGB. The result is float32, 0–255."""
    levels = pixels.astype(np.float32) / (np.iinfo(pixels.dtype).max // 255)
    channels = pixels.shape[3]
    colour, alpha = np.split(levels, [3 if channels >= 3 else 1], axis=3)
    if alpha.size and alpha.min() < FAINT_ALPHA:
        trust = (_tensor(alpha) / FAINT_ALPHA).clamp(max=1)
        colour = _array(_fill_hidden(_tensor(colour), trust))
    if grey:
        large = _enlarge_grey(colour[..., :1], enlarge).repeat(colour.shape[3], axis=3)
    else:
        large = enlarge(colour)
    if not alpha.size:
        return large
    return np.concatenate([large, _enlarge_alpha(alpha, enlarge, large.shape[1:3])], axis=3)


def to_pixels(levels: Pixels, dtype: np.dtype[Any]) -> Pixels:
    return to_samples(levels * (np.iinfo(dtype).max // 255), dtype)


def _enlarge_grey(plane: Pixels, enlarge: Callable[[Pixels], Pixels]) -> Pixels:
    return enlarge(plane.repeat(3, axis=3)) @ np.full((3, 1), 1 / 3, np.float32)


def _enlarge_alpha(
    alpha: Pixels, enlarge: Callable[[Pixels], Pixels], size: tuple[int, ...]
) -> Pixels:
    """As sharp as the colour, but held between its neighbours: opaque stays exactly opaque."""
    highest = _array(interpolate(max_pool2d(_tensor(alpha), 3, 1, 1), size))
    if alpha.min() == alpha.max():
        return highest
    lowest = -_array(interpolate(max_pool2d(-_tensor(alpha), 3, 1, 1), size))
    return _enlarge_grey(alpha, enlarge).clip(lowest, highest)


def _fill_hidden(colour: Tensor, trust: Tensor) -> Tensor:
    """Replace untrusted colour by the visible colour nearby, from ever coarser copies."""
    if colour.shape[2:] == (1, 1):
        return colour * (trust > 0)
    cell = (min(2, colour.shape[2]), min(2, colour.shape[3]))
    weight = avg_pool2d(trust, cell, ceil_mode=True)
    coarse = avg_pool2d(colour * trust, cell, ceil_mode=True) / weight.clamp(min=1e-12)
    filled = _fill_hidden(coarse, (4 * weight).clamp(max=1))
    return trust * colour + (1 - trust) * interpolate(filled, colour.shape[2:], mode="bilinear")


def _tensor(pixels: Pixels) -> Tensor:
    return torch.from_numpy(pixels).permute(0, 3, 1, 2)


def _array(tensor: Tensor) -> Pixels:
    return tensor.permute(0, 2, 3, 1).numpy()
