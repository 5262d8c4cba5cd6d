"""Lossy compression, as the pictures that people bring have been through."""

import io
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def compress(
    rgb: NDArray[np.uint8], codec: Literal["jpeg", "webp"], quality: int, full_colour: bool = False
) -> NDArray[np.uint8]:
    """H×W×3 pixels after a save and a load. JPEG halves the colour planes unless `full_colour`."""
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, codec, quality=quality, subsampling=0 if full_colour else 2)
    return np.array(Image.open(file).convert("RGB"))
