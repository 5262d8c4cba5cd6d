from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from lbnet import Upscaler
from lbnet.evaluation.metrics import psnr
from lbnet.files import RESOURCES
from lbnet.images.degrade import compress
from lbnet.images.picture import Picture
from lbnet.images.read import read_picture
from lbnet.inference.restoring import plan_restoration
from lbnet.networks.damage import Damage

SAMPLE = Image.fromarray(read_picture(RESOURCES / "sample.png").rgb8())
GOOD = np.array(SAMPLE.resize((160, 160 * SAMPLE.height // SAMPLE.width), Image.BICUBIC))


def noisy(pixels, levels=12):
    noise = np.random.default_rng(0).normal(0, levels, pixels.shape)
    return (pixels + noise).round().clip(0, 255).astype(np.uint8)


def soft(pixels):
    return np.array(Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(1.1)))


def restored(pixels, **options):
    return Upscaler.load(scale=1, device="cpu", **options).upscale(pixels)


def finding(pixels):
    return Upscaler.load(device="cpu").start(Picture(pixels)).restoration


def text():
    page = Image.new("RGB", (200, 120), "white")
    for line in range(7):
        words = "Sphinx of black quartz, judge my vow"[line:]
        ImageDraw.Draw(page).text((3, 17 * line), words, "navy", ImageFont.load_default(9 + line))
    return np.array(page)


def stars():
    random = np.random.default_rng(1)
    sky = 8 + (random.random((120, 160, 1)) < 0.02) * random.uniform(20, 240, (120, 160, 1))
    return sky.astype(np.uint8).repeat(3, 2)


def screentone():
    rows, columns = np.indices((120, 160))
    screen = np.cos((rows + columns) * 1.1) + np.cos((rows - columns) * 1.1)
    return ((screen - columns / 80 + 1) * 300 + 128).clip(0, 255).astype(np.uint8)[..., None]


def portrait():
    """A small, sharp head before a large background that is out of focus."""
    scene, head = (
        SAMPLE.resize((480, 360)).filter(ImageFilter.GaussianBlur(5)),
        Image.fromarray(GOOD),
    )
    outline = Image.new("L", head.size)
    ImageDraw.Draw(outline).ellipse((24, 0, 136, 200), fill=255)
    scene.paste(head, (160, 200), outline.filter(ImageFilter.GaussianBlur(1)))
    return np.array(scene)


def sprite():
    return np.array(SAMPLE.resize((64, 64)).quantize(8).convert("RGB"))


@pytest.mark.parametrize(
    ("spoil", "word", "gain"),
    [
        (noisy, "Grain", 4),
        (soft, "Softness", 1.5),
        (lambda x: compress(x, "jpeg", 40), "marks", 0.5),
    ],
)
def test_damage_is_named_and_reduced_at_the_pictures_own_size(spoil, word, gain):
    poor = spoil(GOOD)
    job = Upscaler.load(scale=1, device="cpu").start(Picture(poor))
    list(job.run())
    assert word in job.restoration.summary
    assert psnr(job.pixels, GOOD, 0) > psnr(poor, GOOD, 0) + gain


@pytest.mark.parametrize("make", [lambda: GOOD, text, stars, screentone, portrait, sprite])
def test_what_is_not_damage_is_left_alone(make):
    assert finding(make()).damage is None
    assert np.array_equal(restored(make()), make())


def test_ordinary_jpeg_is_left_to_the_upscaler():
    assert finding(compress(GOOD, "jpeg", 85)).damage is None


def test_grain_under_stronger_compression_is_left_to_the_upscaler():
    faint = Damage(fine_grain=0.35, compression=0.6)
    assert plan_restoration(faint, None, None, True).damage is None
    assert "Grain" in plan_restoration(faint, None, None, False).summary
    for plain in (faint._replace(compression=0.2), faint._replace(fine_grain=0.6)):
        assert plan_restoration(plain, None, None, True).damage == pytest.approx(plain)


def test_it_is_on_for_built_in_networks_alone(tiny_model):
    assert [Upscaler.load(name).restores for name in ("lbnet", "instant")] == [True, True]
    assert not any(Upscaler.load(name).restores for name in (tiny_model(), "lanczos", "nearest"))
    assert Upscaler.load(tiny_model(), restore="auto").restores


def test_more_denoising_leaves_less_noise():
    flat = noisy(np.full((48, 48, 3), 120))
    spreads = [restored(flat, denoise=amount, deblur=0).std() for amount in (0, 25, 90)]
    assert spreads[0] > spreads[1] > spreads[2]


def test_the_sliders_start_where_auto_is():
    found = Damage(0.2, 0.5, 0.8, 0.6, 0.5, 0.3, 0.4)
    auto = plan_restoration(found, None, None, True)
    by_hand = plan_restoration(found, auto.denoise, auto.deblur, True)
    assert by_hand.damage == pytest.approx(auto.damage, abs=0.01)


def test_tiles_leave_no_seam(tiles_of):
    poor = noisy(soft(GOOD))
    whole = restored(poor, precision="fp32")
    tiles_of(96)
    assert np.abs(restored(poor, precision="fp32").astype(int) - whole).max() <= 2


def test_grey_alpha_and_sixteen_bits_are_restored_and_kept():
    truth = GOOD[..., 1:2]
    alpha = np.full_like(truth, 255)
    alpha[:8] = 90
    deep = np.concatenate([noisy(truth), alpha], 2).astype(np.uint16) * 257
    result = restored(deep)
    assert np.array_equal(result[..., 1], deep[..., 1])
    assert (result[..., 0] / 257 - truth[..., 0]).std() < 8
    assert len(np.unique(result[..., 0])) > 1000


def test_an_animation_is_judged_once():
    frames = [Picture(noisy(GOOD[:64, :64], levels)) for levels in (16, 12, 0, 14)]
    timed = [replace(f, metadata=replace(f.metadata, milliseconds=50)) for f in frames]
    clips = [Picture.of_frames(timed[first:] + timed[:first]) for first in (0, 2)]
    jobs = [Upscaler.load(scale=1, device="cpu").start(clip) for clip in clips]
    assert jobs[0].restoration.denoise == pytest.approx(jobs[1].restoration.denoise, abs=1)
    results = [restored(clip, denoise=50).frames for clip in clips]
    assert psnr(results[0][2].pixels, results[1][0].pixels, 0) > 55
