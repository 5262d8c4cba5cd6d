"""The truth, a result and their error map in linked views."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Generator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect, Qt
from PySide6.QtWidgets import QFrame, QWidget

from app.evaluate.figure import Panel, as_image, save_figure
from app.shell.workers import Worker
from app.ui.widgets import STRETCH, ElidedLabel, column, frame, label, row
from app.viewer.controls import ModeControls, ZoomControls
from app.viewer.panes import Pane
from app.viewer.viewer import Mode, Viewer
from lbnet.evaluation.events import Compared, Event, Progress, Scored
from lbnet.evaluation.reports import report as texts
from lbnet.evaluation.reports.report import (
    ERROR_COLOURS,
    LARGEST_ERROR,
    DatasetScores,
    MethodOnDataset,
)

if TYPE_CHECKING:
    from lbnet.evaluation.scoring import Evaluation

KEPT_BYTES = 256 << 20
"""Of recent results. An older one is computed again when its row is picked."""


Row = tuple[MethodOnDataset, str]  # with a picture's name
Fetch = Callable[[threading.Event], Generator[Event, None, Compared]]


class Inspector(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.viewer = Viewer("Truth, result and error map")
        self.caption = ElidedLabel(kind="muted")
        self.shown: Row | None = None
        self._evaluation: Callable[[], Evaluation] | None = None
        self._kept: OrderedDict[Row, Compared] = OrderedDict()
        self._kept_bytes = 0
        self._panes: list[Pane] = []
        self._worker = Worker(self)
        self._legend = _legend()
        self.failure = label(kind="muted", wrap=True)
        self.failure.setAlignment(Qt.AlignmentFlag.AlignCenter)
        corner = row(STRETCH, self._legend)
        self.viewer.setLayout(column(STRETCH, self.failure, STRETCH, corner, margins=10))
        modes, zoom = ModeControls(self.viewer), ZoomControls(self.viewer)
        bar = row(modes, self.caption, zoom, margins=(12, 6, 12, 6))
        bar.setStretchFactor(self.caption, 1)
        self.setLayout(column(self.viewer, frame(bar, "bar"), spacing=0))
        self.viewer.view_changed.connect(self._arrange)

    def begin(self, evaluation: Callable[[], "Evaluation"]) -> None:
        """`evaluation` is called in a worker, for rows whose pixels are not at hand."""
        self._worker.cancel()
        self._evaluation = evaluation
        self._kept.clear()
        self._kept_bytes = 0
        self._show_nothing("")

    def keep(self, scored: Scored) -> None:
        for trial, compared in scored.pixels.items():
            self._kept[trial, scored.picture] = compared
            self._kept_bytes += 2 * compared.truth.nbytes
        while self._kept_bytes > KEPT_BYTES and len(self._kept) > len(scored.pixels):
            self._kept_bytes -= 2 * self._kept.popitem(last=False)[1].truth.nbytes

    def inspect(self, trial: MethodOnDataset, picture: str) -> None:
        stop = threading.Event()
        self._worker.start(
            partial(_make_panes, trial.method.title, self._fetch(trial, picture), stop),
            on_event=partial(self._show_progress, picture),
            on_done=partial(self._show, trial, picture),
            on_error=self._show_nothing,
            stop=stop,
        )

    def figure_work(
        self, results: Sequence[DatasetScores], path: Path, stop: threading.Event
    ) -> Callable[[], object]:
        """For a worker: saves the crop in view, as each of these models gave it."""
        assert self.shown is not None
        picture, crop = self.shown[1], self.viewer.camera.visible().toAlignedRect()
        models = [(result, self._fetch(result.trial, picture)) for result in results]
        return partial(_make_figure, picture, crop, models, path, stop)

    def _fetch(self, trial: MethodOnDataset, picture: str) -> Fetch:
        kept, evaluation = self._kept.get((trial, picture)), self._evaluation

        def fetch(stop: threading.Event) -> Generator[Event, None, Compared]:
            assert evaluation is not None
            return kept or (yield from evaluation().redo(trial, picture, stop))

        return fetch

    def _show_nothing(self, reason: str) -> None:
        self.shown, self._panes = None, []
        self.caption.clear()
        self.failure.setText(reason)
        self.viewer.show_panes([])

    def _show_progress(self, picture: str, event: Event) -> None:
        if isinstance(event, Progress):
            self.caption.setText(f"Enlarging {picture} again… {event.fraction:.0%}")

    def _show(self, trial: MethodOnDataset, picture: str, panes: list[Pane]) -> None:
        # Going from model to model on one picture keeps the place in it.
        same = self.shown and (self.shown[0].heading, self.shown[1]) == (trial.heading, picture)
        self.shown, self._panes = (trial, picture), panes
        self.caption.setText(picture)
        self.failure.clear()
        self.viewer.show_panes(self._panes_for_mode(), keep_view=bool(same))

    def _panes_for_mode(self) -> list[Pane]:
        """A split or a flip is between the truth and the result."""
        return self._panes if self.viewer.mode is Mode.SIDE else self._panes[:2]

    def _arrange(self) -> None:
        self._legend.setVisible(bool(self._panes) and self.viewer.mode is Mode.SIDE)
        if len(panes := self._panes_for_mode()) != len(self.viewer.panes):
            self.viewer.show_panes(panes, keep_view=True)


def _make_panes(
    title: str, fetch: Fetch, stop: threading.Event
) -> Generator[Event, None, list[Pane]]:
    truth, result = yield from fetch(stop)
    from app.viewer.pyramid import Pyramid
    from lbnet.evaluation.error_map import error_map
    from lbnet.images.picture import Picture

    views = ("Truth", truth), (title, result), ("Error", error_map(result, truth))
    return [Pane(title, Pyramid(Picture(pixels))) for title, pixels in views]


def _make_figure(
    picture: str,
    crop: QRect,
    models: Sequence[tuple[DatasetScores, Fetch]],
    path: Path,
    stop: threading.Event,
) -> Generator[Event]:
    crops = []
    for scores, fetch in models:
        truth, result = yield from fetch(stop)
        score = scores.scores[picture]
        detail = f"{texts.psnr_text(score.psnr)} / {texts.ssim_text(score.ssim)}"
        crops.append(Panel(as_image(result).copy(crop), scores.trial.method.title, detail))
    whole = Panel(as_image(truth), picture, scores.trial.heading)
    save_figure(whole, crop, [Panel(whole.image.copy(crop), "Truth", "PSNR / SSIM"), *crops], path)


def _legend() -> QFrame:
    last = len(ERROR_COLOURS) - 1
    stops = ", ".join(f"stop:{n / last} rgb{colour}" for n, colour in enumerate(ERROR_COLOURS))
    ramp = frame()
    ramp.setFixedSize(72, 8)
    ramp.setStyleSheet(f"border-radius: 4px; background: qlineargradient(x1:0, x2:1, {stops})")
    ends = label("Error 0", "hint"), label(f"{LARGEST_ERROR}+", "hint")
    legend = frame(row(ends[0], ramp, ends[1], spacing=6, margins=(8, 3, 8, 3)), "card")
    legend.setToolTip("How far the result's brightness is from the truth's, in levels out of 255")
    return legend
