"""Crops, sizes, seamless textures, plain models and animations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lbnet import LBNetError, Upscaler
from lbnet.images.picture import Metadata, Picture
from lbnet.images.resample import resize
from lbnet.inference.options import AlreadyLargeEnough, Target
from lbnet.inference.planes import is_pixel_art

RANDOM = np.random.default_rng(0)
NOISE = RANDOM.integers(255, size=(50, 70, 3), dtype=np.uint8)
SPRITE = RANDOM.integers(255, size=(16, 4), dtype=np.uint8)[RANDOM.integers(16, size=(40, 450))]


def difference(first, second):
    return np.abs(first.astype(int) - second).max()


@given(st.integers(0, 69), st.integers(0, 49), st.integers(1, 90), st.integers(1, 60))
def test_a_crop_is_that_part_of_the_whole(x, y, width, height):
    whole = Upscaler.load("lanczos", 3).upscale(NOISE)
    part = Upscaler.load("lanczos", 3, crop=(x, y, width, height)).upscale(NOISE)
    assert difference(part, whole[3 * y : 3 * (y + height), 3 * x : 3 * (x + width)]) <= 1


def test_a_networks_crop_has_real_margins():
    options = {"scale": 2, "restore": "off"}
    upscale = Upscaler.load("instant", **options).upscale
    part = Upscaler.load("instant", crop=(21, 13, 30, 20), **options).upscale(NOISE)
    assert np.array_equal(part, upscale(NOISE[5:41, 13:59])[16:-16, 16:-16])
    # The network sees a little past a margin. With none, this would be over 6.
    assert np.abs(part.astype(int) - upscale(NOISE)[26:66, 42:102]).mean() < 0.2


def test_a_seamless_texture_is_the_middle_of_its_own_tiling():
    options = {"scale": 2, "denoise": 40, "deblur": 0, "precision": "fp32"}
    texture = NOISE[:24, :28]  # too small for an estimate, so that the sliders alone count
    upscaler = Upscaler.load("instant", seamless=True, **options)
    rolled = upscaler.upscale(np.roll(texture, (12, 16), (0, 1)))
    error = np.roll(upscaler.upscale(texture), (24, 32), (0, 1)).astype(int) - rolled
    assert np.abs(error).mean() < 0.3


@pytest.mark.parametrize("scale", [1, 3, 7])
def test_nearest_repeats_every_byte(scale):
    expected = SPRITE.repeat(scale, 0).repeat(scale, 1)
    assert np.array_equal(Upscaler.load("nearest", scale).upscale(SPRITE), expected)


def test_lanczos_is_lanczos_across_tiles():
    wide = np.tile(NOISE, (1, 7, 1))
    expected = resize(wide.astype(np.float32), (1225, 125), "lanczos").clip(0, 255).round()
    assert difference(Upscaler.load("lanczos", 2.5).upscale(wide), expected) <= 1


def test_pixel_art_is_told_from_photos():
    smooth = resize(NOISE[:4, :4], (200, 200)) // 64 * 8
    assert [is_pixel_art(pixels) for pixels in (SPRITE, NOISE, smooth)] == [True, False, False]


@pytest.mark.parametrize(
    ("target", "size", "result"),
    [
        (Target(fit=(1920, 1080)), (400, 300), (1440, 1080)),
        (Target(print_size="6x4in"), (300, 200), (1800, 1200)),
        (Target(print_size="6x4in", dpi=150), (200, 300), (600, 900)),
        (Target(print_size="20 × 30 CM"), (600, 400), (3543, 2362)),
        (Target(scale=2, crop=(90, 0, 50, 50)), (100, 100), (20, 100)),
    ],
)
def test_sizes_as_people_give_them(target, size, result):
    assert target.size_for(*size, 4) == result


def test_a_print_states_its_resolution():
    result = Upscaler.load("nearest", print_size="2x1in", dpi=200).upscale(Picture(NOISE))
    assert (result.size, result.metadata.dpi) == ((280, 200), (200, 200))


def test_what_is_large_enough_or_outside_is_said():
    with pytest.raises(AlreadyLargeEnough):
        Target(fit=(100, 100)).size_for(100, 40, 4)
    with pytest.raises(LBNetError, match="outside"):
        Target(crop=(100, 0, 5, 5)).size_for(100, 40, 4)
    with pytest.raises(LBNetError, match="30x20cm"):
        Target(print_size="A4")


def test_an_animation_is_judged_once_and_a_repeated_frame_computed_once(tiny_model):
    grey = NOISE[..., :1].repeat(3, 2)
    arrays = [grey, NOISE, grey]
    frames = [Picture(a, Metadata(milliseconds=10 * n)) for n, a in enumerate(arrays, 1)]
    upscaler = Upscaler.load(tiny_model(), precision="fp32")
    job = upscaler.start(Picture.of_frames(frames))
    assert sorted(event.frame for event in job.run()) == [0, 1]
    first, second, third = job.result().frames
    assert [frame.metadata.milliseconds for frame in (first, second, third)] == [10, 20, 30]
    assert third.pixels is first.pixels
    assert np.array_equal(second.pixels, upscaler.upscale(NOISE))
    assert not np.array_equal(first.pixels, upscaler.upscale(grey))  # alone, it would be made grey


def test_pages_may_differ(tiny_model):
    pages = [Picture(NOISE), Picture(NOISE[:9, :7, :1].astype(np.uint16))]
    result = Upscaler.load(tiny_model()).upscale(Picture.of_frames(pages))
    assert [(page.size, page.bits) for page in result.frames] == [((140, 100), 8), ((14, 18), 16)]
