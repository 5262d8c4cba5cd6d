"""Pixels for the screen: 8-bit sRGB with straight alpha, whatever the picture holds."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pyvips

from lbnet.images import vips
from lbnet.images.picture import Metadata, Picture, Pixels
from lbnet.images.read import read_picture

_LANCZOS_REACH = 3


def to_display(pixels: Pixels, metadata: Metadata) -> Pixels:
    """A new, contiguous height × width × 4 uint8 array in sRGB, from a picture or any part."""
    return _to_rgba(vips.from_pixels(pixels), metadata.icc)


def shrink_half(rgba: Pixels) -> Pixels:
    """Half the size, rounded up, by averaging. Colour under transparency does not bleed."""
    from PIL import Image

    if rgba[:, :, 3].min() < 255:
        return np.array(Image.fromarray(rgba).reduce(2))
    size = (rgba.shape[1], rgba.shape[0])  # as RGBX, Pillow skips premultiplying
    opaque = Image.frombuffer("RGBX", size, np.ascontiguousarray(rgba), "raw", "RGBX", 0, 1)
    return np.array(opaque.reduce(2))


def thumbnail(source: Path | Picture, side: int) -> Pixels:
    """Display pixels that fit a square. Smaller pictures are not enlarged."""
    picture = source if isinstance(source, Picture) else read_picture(source)
    image = vips.from_pixels(picture.pixels)
    scale = min(1.0, side / max(picture.size))
    width, height = (max(1, round(length * scale)) for length in picture.size)
    small = vips.premultiplied(image).resize(width / image.width, vscale=height / image.height)
    return _to_rgba(vips.unpremultiplied(small, image.format), picture.metadata.icc)


def lanczos_region(
    picture: Picture, output_size: tuple[int, int], box: tuple[int, int, int, int]
) -> Pixels:
    """The left, top, right, bottom box of a Lanczos enlargement, in the picture's own type."""
    from PIL import Image

    left, right, x0, x1 = _span(box[0], box[2], picture.width, output_size[0])
    top, bottom, y0, y1 = _span(box[1], box[3], picture.height, output_size[1])
    part = picture.pixels[top:bottom, left:right]
    image = vips.from_pixels(part)
    planes = vips.premultiplied(image).cast("float").numpy().reshape(part.shape)
    size = (box[2] - box[0], box[3] - box[1])
    enlarged = [
        np.asarray(Image.fromarray(plane).resize(size, Image.Resampling.LANCZOS, (x0, y0, x1, y1)))
        for plane in np.moveaxis(planes, 2, 0)
    ]
    joined = pyvips.Image.new_from_array(np.dstack(enlarged))
    return vips.to_pixels(vips.unpremultiplied(joined, image.format))


def _span(start: int, end: int, length: int, output_length: int) -> tuple[int, int, float, float]:
    """The input pixels that output pixels depend on, and where in them those lie."""
    step = length / output_length
    reach = int(_LANCZOS_REACH * max(step, 1)) + 2
    first, last = max(0, int(start * step) - reach), min(length, int(end * step) + reach)
    return first, last, start * step - first, min(end * step, last) - first


def _to_rgba(image: pyvips.Image, icc: bytes | None) -> Pixels:
    if icc and _changes_colours(icc, grey=image.bands < 3):
        image = vips.to_srgb(image, icc, depth=8)
    image = vips.to_rgb(vips.to_8_bits(image))
    return vips.to_pixels(image if image.bands == 4 else image.bandjoin_const(255))


@lru_cache(maxsize=32)
def _changes_colours(icc: bytes, grey: bool) -> bool:
    """False for the many spellings of sRGB, and for a profile too damaged to use."""
    levels = np.arange(0, 256, 17, dtype=np.uint8)
    probe = np.stack(np.meshgrid(*[levels] * (1 if grey else 3)), -1).reshape(16, -1, 3 - 2 * grey)
    try:
        converted = vips.to_pixels(vips.to_srgb(vips.from_pixels(probe), icc, depth=8))
    except pyvips.Error:
        return False
    return bool(np.abs(converted.astype(int) - probe).max() > 1)
