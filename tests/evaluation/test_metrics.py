import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbnet.errors import LBNetError
from lbnet.evaluation import metrics
from lbnet.evaluation.metrics import luma, psnr, ssim


def noisy_pair(height, width, seed=0):
    random = np.random.default_rng(seed)
    truth = random.integers(20, 236, (height, width, 3), dtype=np.uint8)
    return (truth + random.integers(-20, 20, truth.shape)).astype(np.uint8), truth


def ssim_by_definition(x, y):
    line = np.exp(-(np.arange(-5, 6) ** 2) / 4.5)
    weights = np.outer(line, line) / line.sum() ** 2
    values = []
    for top, left in np.ndindex(x.shape[0] - 10, x.shape[1] - 10):
        a, b = (plane[top : top + 11, left : left + 11].ravel() for plane in (x, y))
        mean_a, mean_b = np.average([a, b], axis=1, weights=weights.ravel())
        cov = np.cov(a, b, aweights=weights.ravel(), bias=True)
        luminance = (2 * mean_a * mean_b + 6.5025) / (mean_a**2 + mean_b**2 + 6.5025)
        values.append(luminance * (2 * cov[0, 1] + 58.5225) / (cov.trace() + 58.5225))
    return np.mean(values)


def test_luma_spans_16_to_235():
    assert luma(np.array([[[0, 0, 0], [255, 255, 255]]], np.uint8))[0] == pytest.approx([16, 235])


def test_psnr_of_a_known_error():
    truth = np.full((20, 20, 3), 100, np.uint8)
    assert psnr(truth + 5, truth, 2) == pytest.approx(20 * math.log10(255 / (5 * 219 / 255)))


def test_the_border_is_not_scored():
    result, truth = noisy_pair(30, 30)
    result[3:-3, 3:-3] = truth[3:-3, 3:-3]
    assert psnr(result, truth, 3) == math.inf
    assert ssim(result, truth, 3) == pytest.approx(1)
    assert psnr(result, truth, 2) < 50


@given(st.integers(15, 28), st.integers(15, 28), st.integers(0, 99))
def test_ssim_follows_its_definition(height, width, seed):
    result, truth = noisy_pair(height, width, seed)
    expected = ssim_by_definition(luma(result)[2:-2, 2:-2], luma(truth)[2:-2, 2:-2])
    assert ssim(result, truth, 2) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("height", [62, 63, 64, 107, 150])
def test_scoring_in_bands_changes_nothing(height, monkeypatch):
    pair = noisy_pair(height, 40)
    whole = psnr(*pair, 4), ssim(*pair, 4)
    monkeypatch.setattr(metrics, "_BAND_PIXELS", 1)
    assert (psnr(*pair, 4), ssim(*pair, 4)) == pytest.approx(whole, abs=1e-12)


def test_a_picture_smaller_than_the_window_is_refused():
    with pytest.raises(LBNetError, match="40×18 is too small"):
        ssim(*noisy_pair(18, 40), 4)
