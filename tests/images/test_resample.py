import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lbnet.images.read import read_picture
from lbnet.images.resample import resize

sizes = st.tuples(st.integers(1, 80), st.integers(1, 80))
kernels = st.sampled_from(["bicubic", "lanczos"])


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_set5s_inputs_are_reproduced_bit_for_bit(shared_data, scale):
    folder = shared_data / "benchmark/Set5"
    for name in ("baby", "bird", "butterfly", "head", "woman"):
        small = read_picture(folder / f"LR_bicubic/X{scale}/{name}x{scale}.png")
        truth = read_picture(folder / f"HR/{name}.png").pixels
        cropped = truth[: small.height * scale, : small.width * scale]
        assert np.array_equal(resize(cropped, small.size), small.pixels)


@given(sizes, sizes, kernels, st.integers(0, 65535))
def test_flat_stays_flat_at_the_exact_size(before, after, kernel, level):
    result = resize(np.full((before[1], before[0], 2), level, np.uint16), after, kernel)
    assert (result.shape, result.dtype) == ((after[1], after[0], 2), np.uint16)
    assert (result == level).all()


@given(sizes, sizes, kernels)
def test_mirroring_commutes_with_resizing(before, after, kernel):
    pixels = np.random.default_rng(0).random((before[1], before[0], 1))
    mirrored = resize(pixels[::-1, ::-1], after, kernel)[::-1, ::-1]
    np.testing.assert_allclose(mirrored, resize(pixels, after, kernel), atol=1e-9)


@given(st.tuples(st.integers(30, 150), st.integers(30, 150)), kernels)
def test_the_inside_agrees_with_pillow(size, kernel):
    pixels = np.random.default_rng(0).random((60, 70), np.float32)
    theirs = np.array(Image.fromarray(pixels).resize(size, Image.Resampling[kernel.upper()]))
    ours = resize(pixels[:, :, None], size, kernel)[:, :, 0]
    np.testing.assert_allclose(ours[9:-9, 9:-9], theirs[9:-9, 9:-9], atol=1e-5)
