"""Spoiling a good patch as lenses, sensors, film, cameras and the web do, and measuring how much.

A fourth plane of white noise goes through all that is linear, which shows the blur that is left.
"""

from functools import cache

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor
from torch.fft import irfft2, rfft2
from torch.nn.functional import avg_pool2d, interpolate

from lbnet.images.degrade import compress
from lbnet.images.picture import Pixels
from lbnet.networks.damage import BANDS, Damage, amount

BORDER = 8
"""Pixels that are cut off afterwards, since Fourier filters wrap round."""
LUMA = torch.tensor([0.299, 0.587, 0.114])[:, None, None]


def spoil(
    source: Pixels, side: int, random: Generator, intact: bool
) -> tuple[Pixels, Pixels, Damage]:
    """The spoilt patch, the bicubic shrink of `source` that it should be, and the damage."""
    size = side + 2 * BORDER
    double = np.array(Image.fromarray(source).resize((2 * size,) * 2, Image.Resampling.LANCZOS))
    scene = torch.cat([torch.from_numpy(double).permute(2, 0, 1), _probe(2 * size)])
    truth = _shrink(rfft2(scene), "bicubic")
    if intact:
        return _pixels(_inside(truth)), _pixels(_inside(truth)), Damage()
    grey = bool((double[..., 0] == double[..., 1]).all())
    soft = _through_lens(scene, random) if random.random() < 0.55 else truth
    planes = torch.stack([soft, soft.clone()])  # without noise, and with it
    noisy, noise_first = random.random() < 0.6, random.random() < 0.3
    if noisy and noise_first:
        planes[1, :3] += _noise(soft[:3], grey, random)
    if random.random() < 0.22:
        planes = _enlarged(planes, random)
    if noisy and not noise_first:
        planes[1, :3] += _noise(planes[0, :3], grey, random)
    if random.random() < 0.22:
        planes = _sharpened(planes, random)
    plain = _pixels(planes[1])
    spoilt = _compressed(plain, random) if random.random() < 0.62 else plain
    artefacts = torch.from_numpy(spoilt.astype(np.float32) - plain).permute(2, 0, 1)
    noise = planes[1, :3].clamp(0, 255) - planes[0, :3].clamp(0, 255)
    damage = _measure(*map(_inside, (truth[3], planes[0, 3], noise, artefacts)))
    return spoilt[BORDER:-BORDER, BORDER:-BORDER], _pixels(_inside(truth)), damage


def _through_lens(scene: Tensor, random: Generator) -> Tensor:
    """Blur comes before sampling, and in a camera it mixes light and not levels."""
    down, across = (2 * part for part in _frequencies(scene.shape[1]))
    angle, stretch = random.uniform(0, np.pi), random.uniform(1, 1.6) ** (random.random() < 0.3)
    along = (across * np.cos(angle) + down * np.sin(angle)) * stretch
    radius = torch.hypot(along, (down * np.cos(angle) - across * np.sin(angle)) / stretch)
    width, kind = 0.15 + 1.75 * random.beta(1.3, 2.1), random.random()
    if kind < 0.55:
        response = _gaussian(radius, width)
    elif kind < 0.8:  # a long tail
        response = torch.exp(-((4.4 * width * radius) ** random.uniform(1, 1.8)))
    elif kind < 0.93:  # out of focus
        phase = (2 * np.pi * 1.8 * width * radius).clamp(min=1e-3)
        response = 2 * torch.special.bessel_j1(phase) / phase * _gaussian(radius, width / 3)
    else:  # shaken
        response = torch.sinc(2.5 * width * along) * _gaussian(radius, width / 2)
    if random.random() < 0.2:
        response = response.lerp(_gaussian(radius, random.uniform(1.5, 4)), random.uniform(0, 0.2))
    sampling = "bicubic" if random.random() < 0.75 else "area"
    if random.random() < 0.75:
        return _shrink(rfft2(scene) * response, sampling)
    light = _shrink(rfft2(torch.cat([scene[:3].square(), scene[3:]])) * response, sampling)
    return torch.cat([light[:3].clamp(min=0).sqrt(), light[3:]])


def _enlarged(planes: Tensor, random: Generator) -> Tensor:
    """Made smaller once, perhaps compressed, and brought back by a plain method."""
    size = planes.shape[-1]
    small = int(size / (1.1 + 2.1 * random.beta(1.5, 2.5)))
    down, up = random.choice(["bicubic", "bilinear"], 2, p=[0.7, 0.3])
    planes = interpolate(planes, small, mode=down, antialias=bool(random.random() < 0.85))
    if random.random() < 0.25:
        planes[1, :3] = torch.from_numpy(_compressed(_pixels(planes[1]), random)).permute(2, 0, 1)
    return interpolate(planes, size, mode=up, antialias=bool(random.random() < 0.6))


def _noise(picture: Tensor, grey: bool, random: Generator) -> Tensor:
    """White or clumped, grey or coloured, and even or growing with the light."""
    size, kind = picture.shape[-1], random.random()
    white = torch.from_numpy(random.standard_normal((4, size, size), np.float32))
    if grey or kind < 0.33:
        noise = _clumped(white[:1], random)
    elif kind < 0.6:
        noise = _clumped(white[:3], random)
    else:  # after demosaicing, colour noise is the coarser
        colour = _blurred(white[:3] - white[:3].mean(0), random.uniform(0.4, 2.2))
        noise = _clumped(white[3:], random) + colour * (random.uniform(0.2, 1.1) / colour.std())
    if random.random() < 0.45:
        light = picture.clamp(0, 255) / 128
        light = light if len(noise) == 3 else light.mean(0, keepdim=True)
        noise = noise * (light + random.uniform(0.05, 0.6)) ** random.uniform(-0.4, 0.6)
    if random.random() < 0.18:  # a phone has smoothed what it took for flat
        edges = _blurred((picture - _blurred(picture, 1.5)).abs().mean(0, keepdim=True), 1.5)
        noise = (_blurred(noise, 1.3)).lerp(noise, (edges / random.uniform(2, 10)).clamp(0.15, 1))
    return noise * (1 + 29 * random.beta(1, 3.2))


def _clumped(white: Tensor, random: Generator) -> Tensor:
    kind = random.random()
    if kind < 0.45:
        return white
    if kind < 0.53:
        return _weave(white, random)
    clumped = _blurred(white, 0.25 + random.beta(1.3, 2.5))
    return clumped * clumped.std() ** -0.75  # coarse noise is seldom as strong


def _weave(white: Tensor, random: Generator) -> Tensor:
    """The surface of scanned paper or canvas: one spacing, and often two directions."""
    down, across = _frequencies(white.shape[-1])
    ring = (torch.hypot(down, across) - random.uniform(0.2, 0.45)) / random.uniform(0.06, 0.14)
    spokes = torch.cos(4 * torch.atan2(down, across) + random.uniform(0, 2 * np.pi))
    weave = irfft2(rfft2(white) * (random.uniform(0, 1.2) * spokes).exp() / (1 + ring**2))
    return weave * (0.8 / weave.std())


def _sharpened(planes: Tensor, random: Generator) -> Tensor:
    detail = planes - _blurred(planes, random.uniform(0.6, 2.2))
    if random.random() < 0.6:
        detail[:, :3] = (detail[:, :3] * LUMA).sum(1, keepdim=True)
    return planes + random.uniform(0.2, 1.3) * detail


def _compressed(pixels: Pixels, random: Generator) -> Pixels:
    for _ in range(1 + (random.random() < 0.25)):
        top, left = random.integers(8, size=2).tolist()  # cropping leaves the blocks anywhere
        shifted = np.pad(pixels, ((top, 0), (left, 0), (0, 0)), "edge")
        quality = int(random.triangular(22, 80, 98))
        if random.random() < 0.1:
            pixels = compress(shifted, "webp", quality)[top:, left:]
        else:
            pixels = compress(shifted, "jpeg", quality, random.random() < 0.2)[top:, left:]
    return pixels


def _measure(probe: Tensor, probed: Tensor, noise: Tensor, artefacts: Tensor) -> Damage:
    before, after = rfft2(probe), rfft2(probed)
    rings = _rings(len(probe))
    gains = (rings * (after * before.conj()).real).sum((1, 2)) / (rings * before.abs() ** 2).sum(
        (1, 2)
    )
    grain = (noise * LUMA).sum(0, keepdim=True)
    coarse = avg_pool2d(grain, 3, 1)
    errors = grain[:, 1:-1, 1:-1] - coarse, 2 * coarse, noise - grain, (artefacts * LUMA).sum(0)
    amounts = (amount(error.square().mean().sqrt().item()) for error in errors)
    return Damage(*(1 - gains).tolist(), *amounts)


def _shrink(spectrum: Tensor, sampling: str) -> Tensor:
    return irfft2(spectrum * _halving(spectrum.shape[1], sampling))[:, ::2, ::2]


@cache
def _halving(size: int, sampling: str) -> Tensor:
    bicubic = torch.tensor([-3, -9, 29, 111, 111, 29, -9, -3]) / 256
    taps = bicubic if sampling == "bicubic" else torch.tensor([0, 0, 0, 0.5, 0.5, 0, 0, 0])
    line = torch.cat([taps, torch.zeros(size - 8)]).roll(-4)
    return rfft2(line[:, None] * line)


def _blurred(planes: Tensor, width: float) -> Tensor:
    radius = torch.hypot(*_frequencies(planes.shape[-1]))
    return irfft2(rfft2(planes) * _gaussian(radius, width))


def _gaussian(radius: Tensor, width: float) -> Tensor:
    return torch.exp((-2 * (np.pi * width * radius) ** 2).clamp(min=-30))  # denormals are slow


@cache
def _frequencies(size: int) -> tuple[Tensor, Tensor]:
    return torch.fft.fftfreq(size)[:, None], torch.fft.rfftfreq(size)[None]


@cache
def _rings(size: int) -> Tensor:
    radius = torch.hypot(*_frequencies(size))
    return torch.stack([(radius - band).abs() < 0.05 for band in BANDS]).float()


@cache
def _probe(size: int) -> Tensor:
    return torch.randn(1, size, size, generator=torch.Generator().manual_seed(0))


def _inside(planes: Tensor) -> Tensor:
    return planes[..., BORDER:-BORDER, BORDER:-BORDER]


def _pixels(planes: Tensor) -> Pixels:
    return planes[:3].round().clamp(0, 255).byte().permute(1, 2, 0).contiguous().numpy()
