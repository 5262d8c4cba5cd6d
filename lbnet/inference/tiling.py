"""Cutting a picture into overlapping tiles. Geometry only."""

from itertools import pairwise
from math import ceil
from typing import NamedTuple

TILE = 256
MARGIN = 8
"""Pixels that are computed and dropped on each inner side of a tile."""
ALIGNMENT = 16
"""Tiles start at multiples of this, so that their windows of 16 are those of an untiled run."""


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        """Rows and columns, to index pixels with."""
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def scaled(self, across: float, down: float) -> "Box":
        """Boxes that touch before scaling touch after it."""
        factors = (across, down, across, down)
        return Box(*(round(edge * factor) for edge, factor in zip(self, factors, strict=True)))

    def within(self, outer: "Box") -> "Box":
        """The same area, measured from the corner of `outer`."""
        x, y = outer.left, outer.top
        return Box(self.left - x, self.top - y, self.right - x, self.bottom - y)

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


class Tile(NamedTuple):
    source: Box
    """What the network reads."""
    core: Box
    """The part that is kept. The cores cover the picture exactly once."""


def plan_tiles(width: int, height: int, side: int = TILE) -> list[Tile]:
    """As few tiles of at most `side` pixels as cover the picture, of about equal size."""
    return [
        tile_around(Box(left, top, right, bottom), width, height)
        for top, bottom in pairwise(_cuts(height, side))
        for left, right in pairwise(_cuts(width, side))
    ]


def tile_around(core: Box, width: int, height: int) -> Tile:
    left, top = max(core.left - MARGIN, 0), max(core.top - MARGIN, 0)
    right, bottom = min(core.right + MARGIN, width), min(core.bottom + MARGIN, height)
    return Tile(Box(left, top, right, bottom), core)


def _cuts(length: int, side: int) -> list[int]:
    if length <= side:
        return [0, length]
    inner = length - 2 * MARGIN
    count = ceil(inner / ((side - 2 * MARGIN) // ALIGNMENT * ALIGNMENT))
    stride = ceil(inner / count / ALIGNMENT) * ALIGNMENT
    return [0, *range(MARGIN + stride, length - MARGIN, stride), length]


def batch_tiles(tiles: list[Tile], size: int) -> list[list[Tile]]:
    """Groups of up to `size` tiles of one shape. They are fixed, so order cannot change pixels."""
    by_shape: dict[tuple[int, int], list[Tile]] = {}
    for tile in tiles:
        by_shape.setdefault((tile.source.width, tile.source.height), []).append(tile)
    groups = [same[n : n + size] for same in by_shape.values() for n in range(0, len(same), size)]
    return sorted(groups, key=lambda group: (group[0].core.top, group[0].core.left))
