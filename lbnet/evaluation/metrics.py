"""PSNR and SSIM on luma, as the super-resolution literature computes them."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from lbnet.errors import LBNetError

Rgb8 = NDArray[np.uint8]
Plane = NDArray[np.float64]

SSIM_WINDOW = 11
_PEAK = 255.0
_C1, _C2 = (0.01 * _PEAK) ** 2, (0.03 * _PEAK) ** 2
_LUMA = np.array([65.481, 128.553, 24.966]) / 255
_GAUSSIAN = np.exp(-((np.arange(SSIM_WINDOW) - SSIM_WINDOW // 2) ** 2) / (2 * 1.5**2))
_GAUSSIAN /= _GAUSSIAN.sum()
# Pictures are scored a band of rows at a time, so working memory does not grow with them.
_BAND_PIXELS = 1 << 17


def luma(rgb8: Rgb8) -> Plane:
    """The Y of ITU-R BT.601, from 16 to 235 and not rounded."""
    return rgb8 @ _LUMA + 16


def psnr(result: Rgb8, truth: Rgb8, scale: int) -> float:
    """Peak signal-to-noise ratio in dB, less a border of `scale`. Infinite for equal pictures."""
    squares = count = 0.0
    for first, second in _luma_bands(result, truth, scale, window=1):
        squares += float(np.square(first - second).sum())
        count += first.size
    return 10 * math.log10(_PEAK**2 * count / squares) if squares else math.inf


def ssim(result: Rgb8, truth: Rgb8, scale: int) -> float:
    """Structural similarity over every whole 11×11 window, less a border of `scale`."""
    total = count = 0.0
    for first, second in _luma_bands(result, truth, scale, SSIM_WINDOW):
        similarity = _similarity(first, second)
        total += float(similarity.sum())
        count += similarity.size
    return total / count


def _similarity(x: Plane, y: Plane) -> Plane:
    mean_x, mean_y = _blur(x), _blur(y)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    covariance = _blur(x * y) - product
    variances = _blur(x * x + y * y) - squares
    return (2 * product + _C1) * (2 * covariance + _C2) / ((squares + _C1) * (variances + _C2))


def _blur(plane: Plane) -> Plane:
    for _ in range(2):
        # Down the columns the windows are whole rows, which makes this a fast matrix product.
        windows = sliding_window_view(np.ascontiguousarray(plane), SSIM_WINDOW, axis=0)
        plane = (windows @ _GAUSSIAN).T
    return plane


def _luma_bands(
    result: Rgb8, truth: Rgb8, border: int, window: int
) -> Iterator[tuple[Plane, Plane]]:
    """Matching bands of luma which hold each `window`-sized square exactly once."""
    if result.shape != truth.shape:
        raise ValueError(f"cannot compare pictures of shapes {result.shape} and {truth.shape}")
    height, width = truth.shape[:2]
    if min(height, width) < 2 * border + window:
        raise LBNetError(f"A picture of {width}×{height} is too small to score.")
    inside = np.s_[border : height - border, border : width - border]
    result, truth = result[inside], truth[inside]
    step = max(4 * window, _BAND_PIXELS // width)
    for top in range(0, len(truth) - window + 1, step):
        rows = np.s_[top : top + step + window - 1]
        yield luma(result[rows]), luma(truth[rows])
