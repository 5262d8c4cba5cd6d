import logging

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.nn.functional import conv2d, linear

from lbnet import LBNetError, Upscaler
from lbnet.evaluation.metrics import psnr
from lbnet.evaluation.options import EvaluationOptions
from lbnet.evaluation.scoring import evaluate
from lbnet.files import RESOURCES
from lbnet.hardware.devices import CPU
from lbnet.hardware.int8 import INPUT_LIMIT, Int8Conv, Int8Linear, round_weights
from lbnet.hardware.precision import NotFinite, quick_precisions
from lbnet.images.read import read_picture
from lbnet.images.resample import resize
from lbnet.inference import upscaler
from lbnet.inference.engine import make_backend
from lbnet.inference.options import EngineOptions
from lbnet.models.catalogue import find_model
from lbnet.models.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from lbnet.models.loading import open_model
from lbnet.models.own import OwnModel
from lbnet.networks.configs import VARIANTS, LBNetConfig
from lbnet.networks.lbnet.model import LBNet
from lbnet.networks.lbnet.quick import softmax
from lbnet.networks.lbnet.quick.bf16_encoder import Bf16EncoderLayer
from lbnet.networks.lbnet.quick.int8_encoder import use_int8_encoder
from lbnet.networks.lbnet.transformer import EncoderLayer

pytestmark = pytest.mark.skipif("int8" not in quick_precisions(CPU), reason="this CPU runs in fp32")
NOISE = np.random.default_rng(0).integers(255, size=(23, 31, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def no_picture_is_an_icon(monkeypatch):
    monkeypatch.setattr(upscaler, "FEWEST_PIXELS_FOR_FEWER_BITS", 0)


@pytest.fixture(params=["int8", "bfloat16"])
def precision(request, monkeypatch):
    """Makes it the only one that the CPU offers."""
    if request.param not in quick_precisions(CPU):
        pytest.skip(f"this CPU has no {request.param}")
    monkeypatch.setattr("lbnet.hardware.precision.quick_precisions", lambda _: [request.param])
    return request.param


def quickened(layer, precision):
    if precision == "int8":
        use_int8_encoder(layer)
        return layer
    quick = Bf16EncoderLayer(layer).bfloat16()
    return lambda x: quick(x.bfloat16()).float()


def relative_error(found, known):
    return ((found - known).norm() / known.norm()).item()


def passes_its_check(checkpoint, precision):
    network = make_backend(OwnModel(checkpoint, "", None), CPU, precision).forward
    kind = Int8Conv if precision == "int8" else Bf16EncoderLayer
    return any(isinstance(module, kind) for module in network.modules())


@given(inputs=st.integers(1, 70), outputs=st.integers(1, 40), seed=st.integers(0, 99))
@torch.no_grad()
def test_no_sum_saturates_at_the_largest_input(inputs, outputs, seed):
    torch.manual_seed(seed)
    layer = nn.Conv2d(inputs, outputs, 3, padding=1)
    layer.weight.abs_().mul_(torch.randn(outputs, 1, 1, 1))
    x = torch.full((1, inputs, 5, 7), float(INPUT_LIMIT))
    levels, steps = map(torch.tensor, round_weights(layer.weight.detach().numpy()))
    expected = conv2d(x, levels * steps[:, None, None, None], layer.bias, padding=1)
    assert relative_error(Int8Conv(layer, relu=False)(x), expected) < 1e-5


def test_rounding_keeps_each_kernels_sum():
    weight = torch.randn(8, 6, 3, 3, generator=torch.Generator().manual_seed(0))
    levels, steps = map(torch.tensor, round_weights(weight.numpy()))
    errors = levels - weight / steps[:, None, None, None]
    assert errors.abs().max() < 1
    assert errors.sum((2, 3)).abs().max() <= 0.501


@pytest.mark.parametrize("relu", [False, True])
@torch.no_grad()
def test_a_convolution_pads_signed_input_with_true_zeros(relu):
    torch.manual_seed(0)
    layer, x = nn.Conv2d(6, 5, 3, padding=1), torch.randn(2, 6, 3, 4) - 1
    expected = layer(x).relu() if relu else layer(x)
    assert relative_error(Int8Conv(layer, relu)(x), expected) < 0.02


@torch.no_grad()
def test_the_lowest_input_never_wraps_round_to_the_highest_byte():
    layer = nn.Conv2d(1, 1, 3, padding=1, bias=False)
    layer.weight.zero_()[0, 0, 1, 1] = 1
    copy = Int8Conv(layer, relu=False)
    for step in (0.1, 0.37, 1.3):
        for below in np.arange(INPUT_LIMIT) + 0.5:  # zero lies halfway between two levels
            x = torch.tensor([[[[-below * step, (INPUT_LIMIT - below) * step]]]]).float()
            assert (copy(x) - x).abs().max() < step


@torch.no_grad()
def test_a_linear_layer_copes_with_channels_of_any_offset_and_range():
    torch.manual_seed(0)
    weight, bias = torch.randn(20, 33), torch.randn(20)
    x = torch.randn(3, 90, 33) * torch.logspace(-3, 1, 33) + 100 * torch.randn(33)
    x[:, :, 0] = 7
    expected = linear(x, weight, bias)
    varying = expected - expected.mean((0, 1))
    assert 0 < (Int8Linear(weight, bias)(x) - expected).norm() < 0.03 * varying.norm()


@pytest.mark.parametrize("bad", [torch.nan, torch.inf])
@torch.no_grad()
def test_rounding_does_not_hide_values_that_are_not_finite(bad):
    x = torch.ones(1, 4, 64, 4)
    x[0, 1, 2, 3] = bad
    with pytest.raises(NotFinite):
        Int8Conv(nn.Conv2d(4, 4, 3), relu=True)(x)
    with pytest.raises(NotFinite):
        Int8Linear(torch.ones(4, 4), torch.ones(4))(x[0])


@pytest.mark.parametrize("variant", ["lbnet", "lbnet-t"])
@pytest.mark.parametrize("tokens", [1, 35, 256, 400, 1100])
@torch.no_grad()
def test_the_encoder_follows_the_plain_one(variant, tokens, precision):
    torch.manual_seed(0)
    layer = EncoderLayer(VARIANTS[variant])
    layer.attention.qkv.weight.mul_(5)  # or all keys would weigh about the same
    for norm in (layer.attention_norm, layer.mlp_norm):
        norm.weight.uniform_(0.5, 1.5), norm.bias.normal_(0, 0.2)
    x = (0.75 * torch.randn(2, tokens, layer.mlp_in.in_features) + 0.5).bfloat16().float()
    known = layer(x) - x
    assert relative_error(quickened(layer, precision)(x) - x, known) < 0.04


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("gain", [25, 60, 400])
@torch.no_grad()
def test_large_logits_go_to_the_exact_softmax(monkeypatch, sign, gain, precision):
    torch.manual_seed(0)
    layer = EncoderLayer(LBNetConfig(channels=4, attention_width=16, heads=1))
    query, key, _ = layer.attention.qkv.weight.chunk(3)
    key.copy_(sign * query.mul_(gain))
    x = torch.randn(1, 64, 36)
    layer = quickened(layer, precision)
    found = layer(x)
    monkeypatch.setattr(softmax, "MOST_TOKENS", 0)
    assert torch.equal(found, layer(x))


@pytest.mark.parametrize("block", ["frdab", "rcab", "imdb"])
def test_every_block_runs_with_fewer_bits(block, precision):
    torch.manual_seed(0)
    config = LBNetConfig(channels=12, modules=1, block=block, link="concat", attention_width=24)
    network = LBNet(config).requires_grad_(False)
    network.tail.weight.mul_(0.05)
    assert passes_its_check(Checkpoint(config, network.state_dict(), window=8), precision)


@pytest.mark.parametrize("model", ["lbnet", "lbnet-t"])
@pytest.mark.parametrize("size", [(1, 1), (1, 40), (40, 1), (17, 33), (110, 18)])
def test_any_number_of_windows_of_any_shape_passes_the_check(model, size, precision):
    backend = make_backend(open_model(find_model(model).files[4]), CPU, precision)
    backend.check(reduced=True, size=size)
    assert backend.run(np.zeros((1, *size, 3), "u1"), True).shape[1:3] == (4 * size[0], 4 * size[1])


@pytest.mark.parametrize("model", ["lbnet", "lbnet-t"])
@pytest.mark.parametrize("scale", [2, 3, 4])
def test_the_built_in_weights_stay_close_to_fp32(model, scale, precision):
    assert passes_its_check(load_checkpoint(find_model(model).files[scale]), precision)
    small = resize(read_picture(RESOURCES / "sample.png").rgb8()[60:204, 120:264], (48, 48))
    quick, exact = (
        Upscaler.load(model, scale, device="cpu", restore="off", precision=asked).upscale(small)
        for asked in ("auto", "fp32")
    )
    assert 58 < psnr(quick, exact, 0) < 90


@pytest.mark.parametrize("scale", [2, 3, 4])
def test_instant_stays_close_to_fp32_even_on_the_hardest_edges(scale, precision):
    small = read_picture(RESOURCES / "sample.png").rgb8()[60:124, 120:184]
    for pixels, least in ((small, 52), ((small > 110) * np.uint8(255), 41)):
        quick, exact = (
            Upscaler.load("instant", scale, device="cpu", restore="off", precision=p).upscale(
                pixels
            )
            for p in ("auto", "fp32")
        )
        assert least < psnr(quick, exact, 0) < 90


@pytest.mark.parametrize("precision", ["bfloat16"], indirect=True)
@pytest.mark.parametrize("size", [(1, 1), (3, 40), (40, 3), (5, 6)])
def test_the_restorer_takes_the_narrowest_pictures(precision, size):
    backend = make_backend(open_model(RESOURCES / "weights/restorer.safetensors"), CPU, precision)
    backend.check(reduced=True, size=size)
    assert backend.run(np.zeros((1, *size, 3), "u1"), True).shape == (1, *size, 3)


@pytest.mark.parametrize("precision", ["bfloat16"], indirect=True)
def test_the_restorer_stays_close_to_fp32(precision):
    pixels = read_picture(RESOURCES / "sample.png").rgb8()[60:131, 120:181]
    quick, exact = (
        Upscaler.load("lbnet", 1, device="cpu", denoise=60, deblur=40, precision=p).upscale(pixels)
        for p in ("auto", "fp32")
    )
    assert 54 < psnr(quick, exact, 0) < 90
    assert psnr(exact, pixels, 0) < 40


@pytest.mark.parametrize("rows", [1, 7, 22])
def test_instants_bands_leave_no_line(monkeypatch, rows):
    upscale = Upscaler.load("instant", 3, device="cpu", restore="off").upscale
    whole = upscale(NOISE)
    monkeypatch.setattr("lbnet.networks.instant_int8.BAND", rows)
    assert psnr(upscale(NOISE), whole, 0) > 60


def test_the_most_sensitive_checkpoint_loses_under_a_hundredth_of_a_decibel(shared_data, precision):
    path = shared_data / "published/LBNet-T_X4.pt"
    assert passes_its_check(load_checkpoint(path), precision)
    quick, exact = (
        evaluate(
            EvaluationOptions(
                datasets=(shared_data / "benchmark/Set5",),
                models=(str(path),),
                engine=EngineOptions(device="cpu", precision=asked),
            )
        )
        .results[0]
        .mean.psnr
        for asked in ("auto", "fp32")
    )
    assert abs(quick - exact) < 0.01


@pytest.mark.parametrize("fault", ["wrong", "error"])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_cpu_whose_int8_fails_gives_the_fp32_picture(monkeypatch, tmp_path, caplog, fault):
    def faulty(self, x):
        if fault == "error":
            raise RuntimeError("could not create a primitive")
        return 3 * working(self, x)

    working, model = Int8Linear.forward, tmp_path / "mine.safetensors"
    model.write_bytes(find_model("lbnet-t").files[2].read_bytes())
    monkeypatch.setattr(Int8Linear, "forward", faulty)
    monkeypatch.setattr("lbnet.hardware.precision.quick_precisions", lambda _: ["int8"])
    with caplog.at_level(logging.INFO):
        found = Upscaler.load(model, device="cpu").upscale(NOISE)
    assert np.array_equal(found, Upscaler.load(model, precision="fp32").upscale(NOISE))
    assert "precision='int8'" in caplog.text


def test_weights_that_overflow_give_an_error_not_a_picture(tiny_model, tmp_path, precision):
    checkpoint = load_checkpoint(tiny_model())
    for name in ("head.weight", "cnn.lffms.0.blocks.0.enter.weight"):
        checkpoint.weights[name].mul_(1e30)
    save_checkpoint(checkpoint, tmp_path / "huge.safetensors")
    with pytest.raises(LBNetError, match="not finite"):
        Upscaler.load(tmp_path / "huge.safetensors", device="cpu").upscale(NOISE)
