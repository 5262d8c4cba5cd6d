"""The built-in weights, as users get them."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from lbnet import Upscaler
from lbnet.evaluation.metrics import psnr
from lbnet.evaluation.options import EvaluationOptions
from lbnet.evaluation.scoring import evaluate
from lbnet.files import RESOURCES
from lbnet.images.degrade import compress
from lbnet.images.read import read_picture
from lbnet.images.resample import resize
from lbnet.models.catalogue import find_model
from lbnet.models.checkpoint import load_checkpoint
from lbnet.networks.configs import variant_of

ALL_SIX = [(model, scale) for model in ("lbnet", "lbnet-t") for scale in (2, 3, 4)]
ALL_NINE = [*ALL_SIX, *(("instant", scale) for scale in (2, 3, 4))]


def ramp(height, width, low, high):
    return np.linspace(low, high, width)[None, :, None] + np.zeros((height, 1, 3))


@pytest.mark.parametrize(("model", "scale"), ALL_SIX)
def test_each_is_the_whole_network_with_a_trained_transformer(model, scale):
    checkpoint = load_checkpoint(find_model(model).files[scale])
    assert (variant_of(checkpoint.config), checkpoint.config.scale) == (model, scale)
    assert checkpoint.weights["transformer.stages.1.layer.attention.project.weight"].std() > 0.01


@pytest.mark.parametrize(("model", "scale"), ALL_NINE)
@pytest.mark.parametrize("quality", [None, 50, 95])
def test_each_beats_lanczos_on_the_sample(model, scale, quality):
    truth = read_picture(RESOURCES / "sample.png").rgb8()[60:204, 120:264]
    small = resize(truth, (144 // scale,) * 2)
    small = compress(small, "jpeg", quality) if quality else small
    ours = psnr(Upscaler.load(model, scale).upscale(small), truth, scale)
    assert ours > psnr(resize(small, (144, 144), "lanczos"), truth, scale) + 0.3


@pytest.mark.parametrize(
    ("model", "quality", "floor"),
    [
        ("lbnet", None, 32.05),
        ("lbnet", 75, 29.25),
        ("instant", None, 31.5),
        ("instant", 75, 29.0),
    ],
)
def test_set5_scores_do_not_fall(shared_data, model, quality, floor):
    options = EvaluationOptions(
        datasets=(shared_data / "benchmark/Set5",), models=(model,), jpeg=quality
    )
    assert evaluate(options).results[0].mean.psnr > floor


@pytest.mark.parametrize(("model", "scale"), ALL_NINE)
def test_flat_pictures_stay_flat_to_the_border(model, scale):
    for level, shape in [(255, (20, 23, 3)), (0, (20, 23, 3)), (255, (1, 1, 3)), (77, (1, 29, 3))]:
        result = Upscaler.load(model, scale).upscale(np.full(shape, level, np.uint8))
        assert (result == level).all()


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_instant_draws_no_grid_beside_a_coloured_edge(scale):
    pixels = np.full((40, 60, 3), (0, 200, 0), np.uint8)
    pixels[20], pixels[21:] = (100, 100, 100), (200, 0, 200)
    result = Upscaler.load("instant", scale, restore="off").upscale(pixels)
    along_the_edge = result[14 * scale : 26 * scale, 20 * scale : 40 * scale].var(1)
    assert along_the_edge.mean() ** 0.5 < 0.16 * scale


def test_a_16_bit_ramp_stays_smooth():
    pixels = ramp(24, 64, 30000, 31000).round().astype(np.uint16)
    result = Upscaler.load().upscale(pixels).astype(int)
    assert np.abs(np.diff(result, axis=1)).max() < 20
    assert len(np.unique(result)) > 500


def test_a_cut_out_has_a_sharp_outline_and_no_hidden_colour():
    mask = Image.new("L", (128, 128))
    ImageDraw.Draw(mask).ellipse((14, 22, 110, 100), fill=255)
    alpha = resize(np.array(mask)[:, :, None], (32, 32))
    results = []
    for hidden in ([0, 255, 0], [255, 255, 255]):
        colour = np.where(alpha > 0, [200, 30, 30], hidden).astype(np.uint8)
        results.append(Upscaler.load().upscale(np.dstack([colour, alpha])).astype(int))
    assert np.array_equal(*results)
    visible = results[0][results[0][:, :, 3] > 0]
    assert np.abs(visible[:, :3] - [200, 30, 30]).max() <= 1
    plain = resize(alpha, (128, 128), "lanczos")[:, :, 0].astype(int)
    assert np.abs(results[0][:, :, 3] - mask).mean() < np.abs(plain - mask).mean() / 2
    assert (results[0][45:80, 40:90, 3] == 255).all()


@pytest.mark.parametrize(
    ("model", "precision", "levels"),
    [
        ("lbnet", "auto", 1),
        ("LBNet-T_X4.pt", "auto", 1),
        ("instant", "fp32", 1),
        ("instant", "auto", 2),  # its int8 makes a rare step of two anywhere, even untiled
    ],
)
def test_a_smooth_sky_has_no_seam_beside_detail(request, tiles_of, model, precision, levels):
    """The left tile has texture and the right has none, so their channel attention differs."""
    if model.endswith(".pt"):
        model = request.getfixturevalue("shared_data") / "published" / model
    tiles_of(96)
    sky = ramp(64, 176, 110, 150) + np.array([-20, 20, 80])
    sky[40:, :70] = np.random.default_rng(0).integers(256, size=(24, 70, 3))
    upscaler = Upscaler.load(model, restore="off", precision=precision)
    result = upscaler.upscale(sky.round().astype(np.uint8)).astype(int)
    edge = 4 * 88
    steps = np.abs(result[:100, edge] - result[:100, edge - 1])
    assert steps.max() <= levels
    assert (steps > 1).mean() < 0.05
