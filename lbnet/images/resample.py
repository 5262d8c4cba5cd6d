"""Resampling as MATLAB's `imresize` does it, which is what published scores rest on."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Kernel = Literal["bicubic", "lanczos"]
Floats = NDArray[np.floating[Any]]

BAND = 32
"""Output rows per matrix product. A narrow band keeps the cost linear in the picture's size."""


def _keys(x: Floats) -> Floats:
    x = np.abs(x)
    inner = 1.5 * x**3 - 2.5 * x**2 + 1
    outer = -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2
    return np.where(x <= 1, inner, np.where(x <= 2, outer, 0))


def _lanczos(x: Floats) -> Floats:
    return np.where(np.abs(x) < 3, np.sinc(x) * np.sinc(x / 3), 0)


KERNELS: dict[Kernel, tuple[Callable[[Floats], Floats], int]] = {
    "bicubic": (_keys, 2),
    "lanczos": (_lanczos, 3),
}


def resize[Sample: np.generic](
    pixels: NDArray[Sample], size: tuple[int, int], kernel: Kernel = "bicubic"
) -> NDArray[Sample]:
    """Resize H×W×C to (width, height): height first, and whole numbers rounded after each."""
    height, width = pixels.shape[:2]
    rows = resample_axis(pixels, 0, size[1], height / size[1], 0, kernel)
    return resample_axis(rows, 1, size[0], width / size[0], 0, kernel)


def resample_axis[Sample: np.generic](
    pixels: NDArray[Sample],
    axis: int,
    count: int,
    step: float,
    start: float,
    kernel: Kernel,
    product: Callable[[Floats, Floats], Floats] = np.dot,
) -> NDArray[Sample]:
    """Take `count` samples along `axis`, each `step` pixels wide, from the position `start`."""
    source: NDArray[Any] = np.ascontiguousarray(np.moveaxis(pixels, axis, 0))
    result = np.empty((count, *source.shape[1:]), pixels.dtype)
    for first in range(0, count, BAND):
        band = result[first : first + BAND]
        taps, weights = _band_weights(len(source), len(band), step, start + first * step, kernel)
        values = product(weights, source[taps].reshape(len(taps), -1))
        band[:] = to_samples(values, pixels.dtype).reshape(band.shape)
    return np.ascontiguousarray(np.moveaxis(result, 0, axis))


def to_samples[Sample: np.generic](values: Floats, dtype: np.dtype[Sample]) -> NDArray[Sample]:
    """Convert to `dtype`; for whole numbers, round halves up and clamp."""
    if dtype.kind == "u":
        values = np.clip(values + 0.5, 0, 256**dtype.itemsize - 1)
    return values.astype(dtype)


@lru_cache(maxsize=512)
def _band_weights(
    length: int, count: int, step: float, start: float, kernel: Kernel
) -> tuple[NDArray[np.intp], Floats]:
    """The source rows that a band reads, mirrored at the borders, and their weights."""
    shape, radius = KERNELS[kernel]
    widening = max(step, 1)
    centres = start + (np.arange(count) + 0.5) * step - 0.5
    reach = radius * widening
    taps = np.arange(int(np.ceil(centres[0] - reach)), int(np.floor(centres[-1] + reach)) + 1)
    weights = shape((centres[:, None] - taps) / widening)
    folded = taps % (2 * length)
    return np.minimum(folded, 2 * length - 1 - folded), weights / weights.sum(1, keepdims=True)
