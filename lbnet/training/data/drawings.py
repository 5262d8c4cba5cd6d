"""What photos lack and the restorer must not take for damage: text, cartoons, dots and stars."""

import string

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from lbnet.images.picture import Pixels

LETTERS = list(string.ascii_letters + string.digits + " " * 12)


def draw_over(photo: Pixels, random: Generator) -> Pixels:
    kinds = (_cartoon,) * 4 + (_lettering, _screentone, _stars) * 2 + (_pixel_art,)
    return np.array(kinds[random.integers(len(kinds))](Image.fromarray(photo), random))


def _lettering(photo: Image.Image, random: Generator) -> Image.Image:
    paper, ink = _two_colours(random)
    page = photo if random.random() < 0.25 else Image.new("RGB", photo.size, paper)
    draw, top = ImageDraw.Draw(page), -int(random.integers(8))
    while top < page.height:
        size = int(page.height * random.uniform(0.33, 0.65) ** 2) + 4
        text = "".join(random.choice(LETTERS, 2 * page.width // size + 1))
        bold = int(size * random.uniform(0, 0.06))
        draw.text((-2, top), text, ink, ImageFont.load_default(size), stroke_width=bold)
        top += int(size * random.uniform(1.1, 1.6))
        if random.random() < 0.25:
            draw.line((0, top, page.width, top + int(random.choice([0, 0, 20]))), ink, 1 + bold)
    return page


def _cartoon(photo: Image.Image, random: Generator) -> Image.Image:
    """Overlapping shapes in the photo's colours, most of them outlined."""
    colours, size = np.array(photo).reshape(-1, 3), 3 * photo.width
    page = Image.new("RGB", (size, size), _two_colours(random)[0])
    draw, ink = ImageDraw.Draw(page), tuple(random.integers(70, size=3).tolist())
    turns = np.linspace(0, 2 * np.pi, 48)[:, None]
    for reach in np.sort(size * random.uniform(0.15, 0.8, random.integers(8, 40)) ** 2)[::-1]:
        phases, lobes = random.uniform(0, 2 * np.pi, (3, 2)), random.uniform(0, 1, (3, 2))
        curve = sum(lobes[n] * np.sin((n + 1) * turns + phases[n]) / (n + 1) ** 2 for n in range(3))
        points = (random.uniform(0, size, 2) + reach * curve)[:: random.choice([1, 1, 9])]
        outline = [*map(tuple, points.tolist())]
        fill = tuple(colours[random.integers(len(colours))].tolist())
        draw.polygon(outline, fill if random.random() < 0.6 else _two_colours(random)[0])
        if random.random() < 0.7:
            draw.line([*outline, outline[0]], ink, int(random.integers(3, 14)))
    return page.reduce(3)


def _screentone(photo: Image.Image, random: Generator) -> Image.Image:
    rows, columns = np.indices(photo.size[::-1]) * 2 * np.pi / random.uniform(2.5, 9)
    angle = random.choice([np.pi / 4, np.pi / 4, random.uniform(0, np.pi)])
    along = rows * np.cos(angle) + columns * np.sin(angle)
    across = rows * np.sin(angle) - columns * np.cos(angle)
    screen = 128 + 63 * (np.cos(along) + np.cos(across if random.random() < 0.85 else along))
    step = random.choice([1, 64])
    tones = (
        np.array(photo.convert("L").filter(ImageFilter.BoxBlur(2))) // step * (255 / (255 // step))
    )
    ink = ((tones - screen) * random.uniform(1.5, 8) + 128).clip(0, 255)
    return Image.fromarray(ink.astype(np.uint8)).convert("RGB")


def _stars(photo: Image.Image, random: Generator) -> Image.Image:
    shape = (*photo.size[::-1], 1)
    density = 0.003 * 200 ** random.random()
    stars = (random.random(shape) < density) * random.pareto(1.5, shape) * 12 / density**0.35
    tinted = (stars * random.uniform(0.8, 1, (*shape[:2], 3))).clip(0, 255).astype(np.uint8)
    glow = Image.fromarray(tinted).filter(ImageFilter.GaussianBlur(random.uniform(0.2, 0.6)))
    sky = np.array(photo.filter(ImageFilter.BoxBlur(12))) * random.uniform(0, 0.6)
    return Image.fromarray((sky + 1.5 * np.array(glow)).clip(0, 255).astype(np.uint8))


def _pixel_art(photo: Image.Image, random: Generator) -> Image.Image:
    small = photo.reduce(int(random.integers(1, 5)))
    palette = small.quantize(int(random.integers(4, 17)), Image.Quantize.FASTOCTREE)
    return palette.convert("RGB").resize(photo.size, Image.Resampling.NEAREST)


def _two_colours(random: Generator) -> list[tuple[int, ...]]:
    reach = random.choice([1, 60, 130])
    pair = [255 - random.integers(reach, size=3), random.integers(reach, size=3)]
    return [tuple(colour.tolist()) for colour in pair[:: random.choice([1, 1, -1])]]
