"""Making a training input from a true patch."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter

from lbnet.images.degrade import compress
from lbnet.images.picture import Pixels
from lbnet.networks.damage import Damage
from lbnet.training.data.damage import BORDER, spoil
from lbnet.training.data.drawings import draw_over

Example = tuple[Pixels, Pixels, Damage]
"""An input, its truth, and for the restorer what was done to it."""

CLEAN_SHARE = 0.42
Kernel = Image.Resampling
# Bicubic dominates: a network that must guess the kernel is worse on all of them.
KERNEL_SHARES = {
    Kernel.BICUBIC: 0.68,
    Kernel.LANCZOS: 0.12,
    Kernel.BOX: 0.08,
    Kernel.HAMMING: 0.06,
    Kernel.BILINEAR: 0.06,
}
CODEC_BLOCK = 16


def bicubic(truth: Pixels, scale: int, _random: Generator) -> Pixels:
    """Pillow's bicubic is MATLAB's kernel, and several times quicker than our exact copy."""
    return _shrink(Image.fromarray(truth), scale, Kernel.BICUBIC)


def real(truth: Pixels, scale: int, random: Generator) -> Pixels:
    """Clean, or as pictures are found: resampled some way, a bit soft or noisy, compressed."""
    if random.random() < CLEAN_SHARE:
        return bicubic(truth, scale, random)
    image = Image.fromarray(truth)
    if random.random() < 0.08:
        image = image.filter(ImageFilter.GaussianBlur(scale * random.uniform(0.15, 0.45)))
    kernel = list(KERNEL_SHARES)[random.choice(len(KERNEL_SHARES), p=[*KERNEL_SHARES.values()])]
    small = _shrink(image, scale, kernel)
    if random.random() < 0.12:
        noise = random.normal(0, random.uniform(0.5, 4), (*small.shape[:2], random.choice([1, 3])))
        small = (small + noise).round().clip(0, 255).astype(np.uint8)
    return _compressed(small, random) if random.random() < 0.9 else small


def make_example(
    degradation: str, cut: Callable[[int], Pixels], side: int, scale: int, random: Generator
) -> Example:
    """`cut` gives a true square of the side that it is asked for, or the largest that there is."""
    if degradation == "damage":
        return _damaged(cut, side, random)
    truth = cut(side * scale)
    return (real if degradation == "real" else bicubic)(truth, scale, random), truth, Damage()


def _damaged(cut: Callable[[int], Pixels], side: int, random: Generator) -> Example:
    """The truth is a shrunk photo, as the upscalers expect and as few photos are at full size."""
    draw = random.random()
    if draw < 0.07:  # sharp to the pixel, and to be left so
        patch = np.array(
            Image.fromarray(cut(side * int(random.integers(1, 4)))).resize((side,) * 2)
        )
        patch = draw_over(patch, random) if draw < 0.05 else patch
        return patch, patch, Damage()
    size = side + 2 * BORDER
    if draw < 0.15:
        source = draw_over(cut(2 * size), random)
    else:
        source = cut(int(size * 1.5 * 3 ** random.random()))
    if random.random() < 0.12:  # an old print: grey or toned, and often faded
        levels = np.arange(256)[:, None] * random.uniform(0.6, 1) + random.uniform(0, 30)
        tone = 1 - random.choice([0, 0.1, 0.25]) * np.array([0, 0.35, 1])
        source = (levels * tone).clip(0, 255).astype(np.uint8)[source[..., 1]]
    return spoil(source, side, random, intact=random.random() < 0.04)


def _shrink(image: Image.Image, scale: int, kernel: Kernel) -> Pixels:
    return np.array(image.resize((image.width // scale, image.height // scale), kernel))


def _compressed(small: Pixels, random: Generator) -> Pixels:
    # A picture that was cropped or turned has the codec's blocks anywhere.
    top, left = (random.integers(CODEC_BLOCK, size=2) * (random.random() < 0.4)).tolist()
    shifted = np.pad(small, ((top, 0), (left, 0), (0, 0)), "reflect")
    quality = int(random.triangular(35, 80, 99))
    if random.random() < 0.15:
        return compress(shifted, "webp", quality)[top:, left:]
    return compress(shifted, "jpeg", quality, full_colour=random.random() < 0.2)[top:, left:]
