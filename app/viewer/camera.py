"""Which part of a picture is in view. All the panes of a viewer share one camera."""

from PySide6.QtCore import QPointF, QRectF, QSizeF

MAX_ZOOM = 32.0


class Camera:
    """Maps the scene (the pixels of the result) to a pane, measured in physical screen pixels."""

    def __init__(self) -> None:
        self.scene = QSizeF(1, 1)
        self.pane = QSizeF(1, 1)
        self.zoom = 1.0
        self.fitted = True
        self._centre = QPointF(0.5, 0.5)

    @property
    def fit_zoom(self) -> float:
        across = self.pane.width() / self.scene.width()
        return min(across, self.pane.height() / self.scene.height(), MAX_ZOOM)

    def set_pane(self, pane: QSizeF) -> None:
        self.pane = pane.expandedTo(QSizeF(1, 1))
        self._settle()

    def set_scene(self, scene: QSizeF) -> None:
        """Show the same part of the same picture, now that it has another size."""
        growth = scene.width() / self.scene.width()
        self.scene = scene
        self._centre *= growth
        self.zoom /= growth
        self._settle()

    def fit(self) -> None:
        self.fitted = True
        self._settle()

    def zoom_to(self, zoom: float, anchor: QPointF | None = None) -> None:
        """Zoom so that what lies under `anchor`, a point in the pane, stays there."""
        offset = QPointF() if anchor is None else anchor - self._middle()
        held = self._centre + offset / self.zoom
        self.zoom = self._limited(zoom)
        self.fitted = abs(self.zoom / self.fit_zoom - 1) < 1e-6
        self._centre = held - offset / self.zoom
        self._settle()

    def pan(self, shift: QPointF) -> None:
        self._centre -= shift / self.zoom
        self._settle()

    def placement(self) -> QRectF:
        """Where the whole scene lies in the pane. On whole pixels, so that 1:1 is exact."""
        corner = self._middle() - self._centre * self.zoom
        return QRectF(QPointF(corner.toPoint()), self.scene * self.zoom)

    def visible(self) -> QRectF:
        """The part of the scene that is in view."""
        view = QRectF(self._centre - self._middle() / self.zoom, self.pane / self.zoom)
        return view & QRectF(QPointF(), self.scene)

    def _middle(self) -> QPointF:
        return QPointF(self.pane.width() / 2, self.pane.height() / 2)

    def _limited(self, zoom: float) -> float:
        return min(max(zoom, min(self.fit_zoom, 1.0)), MAX_ZOOM)

    def _settle(self) -> None:
        self.zoom = self.fit_zoom if self.fitted else self._limited(self.zoom)
        reach = self._middle() / self.zoom
        self._centre = QPointF(
            _kept_inside(self._centre.x(), reach.x(), self.scene.width()),
            _kept_inside(self._centre.y(), reach.y(), self.scene.height()),
        )


def _kept_inside(centre: float, reach: float, length: float) -> float:
    return length / 2 if 2 * reach >= length else min(max(centre, reach), length - reach)
