"""From a tile of the picture to its final pixels, at any scale."""

from collections.abc import Iterable
from itertools import combinations_with_replacement
from math import prod

import numpy as np

from lbnet.images.picture import Pixels
from lbnet.images.resample import resample_axis
from lbnet.inference.engine import Engine
from lbnet.inference.planes import enlarge_planes, is_grey, to_pixels
from lbnet.inference.tiling import Box, Tile


def plan_passes(scales: Iterable[int], factor: float) -> tuple[int, ...]:
    """The fewest networks, and then the smallest, that enlarge by at least `factor`."""
    count = 1
    while True:
        chains = combinations_with_replacement(sorted(scales), count)
        if enough := [chain for chain in chains if prod(chain) >= factor]:
            return min(enough, key=prod)
        count += 1


class Renderer:
    def __init__(
        self, source: Pixels, size: tuple[int, int], engines: list[Engine], ensemble: bool
    ) -> None:
        self._source = source
        self._engines = engines
        self._grey = is_grey(source)
        height, width, channels = source.shape
        self._factors = size[0] / width, size[1] / height
        self._scale = prod(engine.scale for engine in engines)
        self._native = size == (width * self._scale, height * self._scale)
        # The common case stays in bytes, and a GPU rounds it before it is copied back.
        plain = source.dtype == np.uint8 and channels == 3 and not self._grey
        self._in_bytes = plain and self._native and len(engines) == 1 and not ensemble

    def output_box(self, tile: Tile) -> Box:
        return tile.core.scaled(*self._factors)

    def render(self, tiles: list[Tile]) -> list[Pixels]:
        """The pixels of each tile's output box. The tiles must have one shape."""
        batch = np.stack([self._source[tile.source.slices] for tile in tiles])
        if self._in_bytes:
            return list(map(self._fit, self._enlarge(batch), tiles))
        large = enlarge_planes(batch, self._enlarge, self._grey)
        return [to_pixels(part, self._source.dtype) for part in map(self._fit, large, tiles)]

    def _enlarge(self, batch: Pixels) -> Pixels:
        batch = self._engines[0].enlarge(batch)
        for engine in self._engines[1:]:
            batch = engine.enlarge_tiled(batch.clip(0, 255))
        return batch

    def _fit(self, large: Pixels, tile: Tile) -> Pixels:
        """Drop the margins, and shrink to the size asked for if the networks overshot it."""
        box, source = self.output_box(tile), tile.source.scaled(self._scale, self._scale)
        if self._native:
            return large[box.within(source).slices]
        across, down = (self._scale / factor for factor in self._factors)
        top, left = box.top * down - source.top, box.left * across - source.left
        rows = resample_axis(large.clip(0, 255), 0, box.height, down, top, "lanczos")
        return resample_axis(rows, 1, box.width, across, left, "lanczos")
