"""Paints the tiles of a layer that are in view, making the missing ones as time allows."""

import math
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import NamedTuple

from PySide6.QtCore import QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QTransform

from app.viewer.layer import TILE, Layer

RENDER_SECONDS_PER_FRAME = 0.004
SPARE_TILES = 128  # kept beyond those in view, at a quarter of a megabyte each
CRISP_FROM = 3.0  # screen pixels for each pixel of the picture


class Tile(NamedTuple):
    layer: Layer
    level: int
    column: int
    row: int

    def area(self, border: int = 0) -> QRect:
        """In the pixels of its level. A border lets smoothing run across the tile's edges."""
        area = QRect(self.column * TILE, self.row * TILE, TILE, TILE)
        whole = QRect(QPoint(), self.layer.level_size(self.level))
        return area.adjusted(-border, -border, border, border) & whole

    def parent(self) -> "Tile":
        return Tile(self.layer, self.level + 1, self.column // 2, self.row // 2)


def onto(layer: Layer, level: int, placement: QRectF) -> QTransform:
    """From the pixels of a level to the screen, where the whole picture lies at `placement`."""
    size = layer.level_size(level)
    across, down = placement.width() / size.width(), placement.height() / size.height()
    return QTransform(across, 0, 0, down, placement.x(), placement.y())


class TilePainter:
    """A tile that misses its frame is stood in for by a coarser one, and `behind` is set."""

    def __init__(self) -> None:
        self.behind = False
        self._images: OrderedDict[Tile, QImage] = OrderedDict()
        self._stale: set[Tile] = set()
        self._changes_seen: dict[Layer, int] = {}
        self._time_left = 0.0
        self._painted = 0

    def keep_only(self, layers: Iterable[Layer]) -> None:
        kept = set(layers)
        self._images = OrderedDict(item for item in self._images.items() if item[0].layer in kept)
        self._stale &= self._images.keys()
        self._changes_seen = {key: n for key, n in self._changes_seen.items() if key in kept}

    def begin_frame(self) -> None:
        while len(self._images) > self._painted + SPARE_TILES:
            self._stale.discard(self._images.popitem(last=False)[0])
        self.behind, self._painted, self._time_left = False, 0, RENDER_SECONDS_PER_FRAME

    def paint(
        self, painter: QPainter, layer: Layer, placement: QRectF, view: QRect, *, crisp: bool = True
    ) -> None:
        """Paint what falls in `view`, given that the whole picture lies at `placement`."""
        layer = layer.at_width(placement.width())
        self._note_changes(layer)
        zoom = placement.width() / layer.size.width()
        level = min(max(0, math.floor(-math.log2(zoom))), layer.top_level)
        crisp = crisp and (zoom >= CRISP_FROM or zoom.is_integer())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, not crisp)
        to_screen = onto(layer, level, placement)
        wanted = to_screen.inverted()[0].mapRect(QRectF(view)).toAlignedRect()
        for tile in _tiles_in(layer, level, wanted):
            shown = self._best_for(tile)
            placed = to_screen if shown is tile else onto(layer, shown.level, placement)
            painter.save()
            painter.setClipRect(
                snapped(to_screen.mapRect(QRectF(tile.area()))) & view,
                Qt.ClipOperation.IntersectClip,
            )
            painter.drawImage(placed.mapRect(QRectF(shown.area(1))), self._images[shown])
            painter.restore()

    def _best_for(self, tile: Tile) -> Tile:
        if tile not in self._images or tile in self._stale:
            if self._time_left > 0:
                self._render(tile)
            else:
                self.behind = True
        while tile not in self._images and tile.level < tile.layer.top_level:
            tile = tile.parent()
        if tile not in self._images:
            self._render(tile)
        self._images.move_to_end(tile)
        self._painted += 1
        return tile

    def _render(self, tile: Tile) -> None:
        started = time.perf_counter()
        self._stale.discard(tile)
        self._images[tile] = tile.layer.render(tile.level, tile.area(1))
        self._time_left -= time.perf_counter() - started

    def _note_changes(self, layer: Layer) -> None:
        seen = self._changes_seen.get(layer)
        count = self._changes_seen[layer] = len(layer.changes)
        if seen is None or seen == count:
            return
        changed = QRect()
        for area in layer.changes[seen:count]:
            changed |= area
        for tile in self._images:
            area, step = tile.area(1), 1 << tile.level
            covered = QRect(area.topLeft() * step, area.size() * step)
            if tile.layer is layer and covered.intersects(changed):
                self._stale.add(tile)


def _tiles_in(layer: Layer, level: int, area: QRect) -> Iterator[Tile]:
    area = area & QRect(QPoint(), layer.level_size(level))
    rows = range(area.top() // TILE, area.bottom() // TILE + 1)
    columns = range(area.left() // TILE, area.right() // TILE + 1)
    return (Tile(layer, level, column, row) for row, column in product(rows, columns))


def snapped(area: QRectF) -> QRect:
    """Rounded edge by edge, so that neighbours meet exactly."""
    return QRect(area.topLeft().toPoint(), area.bottomRight().toPoint() - QPoint(1, 1))
