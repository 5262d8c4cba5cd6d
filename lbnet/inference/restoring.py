"""Whether to restore a picture and how much: decided once, from samples of the whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np
import torch

from lbnet.hardware.cores import on_one_thread
from lbnet.images.picture import Pixels
from lbnet.inference.planes import Planes, is_pixel_art
from lbnet.models.own import RestorerModel
from lbnet.networks.damage import Damage

SAMPLE_SIDE = 64
MOST_SAMPLES = 25
SMALLEST_SIDE = 32
"""There is too little to judge by in an icon."""
# Up to these amounts the built-in upscalers do as well or better alone.
NOISE_LEFT, BLUR_LEFT, COMPRESSION_LEFT = 0.2, 0.09, 0.75
COMPRESSION_LEFT_AT_OWN_SIZE = 0.2
MASKED_NOISE = 0.7
"""Of the compression. Weaker grain is as often texture, and the upscalers remove it unaided."""
# What 100 on each slider stands for.
FULL_NOISE = Damage(fine_grain=1.05, coarse_grain=1.05, colour_noise=1.05)
FULL_BLUR = Damage(coarse_blur=0.6, blur=1, fine_blur=1)


@dataclass(frozen=True)
class Restoration:
    damage: Damage | None
    """What the restorer is told. With None the picture is left alone."""
    denoise: int
    deblur: int
    """From 0 to 100: as asked for, or else as estimated."""
    summary: str


def estimate_damage(restorer: RestorerModel, frames: Sequence[Pixels], planes: Planes) -> Damage:
    if min(frames[0].shape[:2]) < SMALLEST_SIDE or is_pixel_art(frames[0]):
        return Damage()

    @torch.inference_mode()
    def estimate() -> Damage:
        levels = torch.from_numpy(planes.colour(_samples(frames))).float().permute(0, 3, 1, 2)
        return Damage(*restorer.estimator(levels[None])[0].tolist())

    return on_one_thread(estimate)


def plan_restoration(
    found: Damage, denoise: int | None, deblur: int | None, enlarging: bool
) -> Restoration:
    noise, blur = _noise(found), _blur(found)
    compression_left = COMPRESSION_LEFT if enlarging else COMPRESSION_LEFT_AT_OWN_SIZE
    noise_left = max(NOISE_LEFT, MASKED_NOISE * found.compression * enlarging)
    findings = {
        "grain": noise > noise_left if denoise is None else denoise > 0,
        "softness": blur > BLUR_LEFT if deblur is None else deblur > 0,
        "compression marks": found.compression > compression_left,
    }
    if not any(findings.values()):
        return Restoration(None, 0, 0, "Nothing to restore")
    told = np.maximum(found, 0)  # a sharpened picture looks dull without its halos
    for asked, present, full in ((denoise, noise, FULL_NOISE), (deblur, blur, FULL_BLUR)):
        if asked is not None:
            part = np.array(full) > 0
            told[part] = _moved(told[part], present, asked / 100, np.array(full)[part])
    *others, last = (name for name, present in findings.items() if present)
    summary = f"{', '.join(others)}{' and ' * bool(others)}{last} reduced".capitalize()
    denoise = round(100 * noise) if denoise is None else denoise
    deblur = round(100 * blur) if deblur is None else deblur
    return Restoration(Damage(*told.tolist()), denoise, deblur, summary)


def _noise(damage: Damage) -> float:
    strongest = max(damage.fine_grain, damage.coarse_grain, damage.colour_noise)
    return float(np.clip(strongest / FULL_NOISE.fine_grain, 0, 1))


def _blur(damage: Damage) -> float:
    return float(np.clip(np.maximum(damage[:3], 0).sum() / sum(FULL_BLUR), 0, 1))


def _moved(measures: Pixels, present: float, asked: float, full: Pixels) -> Pixels:
    """Along a line from nothing, through the estimate, to the slider's end."""
    if asked <= present:
        return measures * (asked / present if asked else 0)
    return measures + (full - measures) * (asked - present) / (1 - present)


def _samples(frames: Sequence[Pixels]) -> Pixels:
    """Squares on an even grid, from frames in turn. Hidden and blank ones tell nothing."""
    height, width = frames[0].shape[:2]
    side = min(SAMPLE_SIDE, height, width)
    stride = max(side, sqrt(height * width / (4 * MOST_SAMPLES)))
    tops, lefts = (
        np.linspace(0, length - side, ceil(length / stride)).astype(int)
        for length in (height, width)
    )
    corners = [(top, left) for top in tops for left in lefts]
    corners *= ceil(min(len(frames), MOST_SAMPLES) / len(corners))
    squares = [
        frames[n * len(frames) // len(corners)][top : top + side, left : left + side]
        for n, (top, left) in enumerate(corners)
    ]
    has_alpha = frames[0].shape[2] in (2, 4)
    telling = [s for s in squares if (s != s[0, 0]).any() and (not has_alpha or s[..., -1].all())]
    squares = telling or squares
    chosen = np.linspace(0, len(squares) - 1, min(len(squares), MOST_SAMPLES)).astype(int)
    return np.stack([squares[n] for n in chosen])
