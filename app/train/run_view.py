"""One run: its figures, its curves, and a validation crop before and after."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QFrame, QLayout, QWidget

from app.shell.engine_loading import load_imaging
from app.shell.workers import Worker
from app.train.history import Snapshot, State
from app.ui.notes import NotesButton
from app.ui.text import counted, duration, plain_tooltip
from app.ui.widgets import STRETCH, ElidedLabel, column, frame, label, progress_bar, row
from app.viewer.viewer import Viewer
from lbnet.evaluation.datasets import told_apart
from lbnet.training.runs.events import gains

if TYPE_CHECKING:
    from app.train.curves import CurvePlot

_NOTHING = "–"
_PSNR = "Validation PSNR"
_INPUTS = {"bicubic": "clean inputs", "real": "real-world inputs"}


class Readout(QWidget):
    def __init__(self, title: str) -> None:
        super().__init__()
        self.title, self.value = ElidedLabel(title, "hint"), ElidedLabel(_NOTHING, "subtitle")
        self.setLayout(column(self.title, self.value, spacing=1))

    def set(self, text: str | None) -> None:
        self.value.setText(text or _NOTHING)
        self.value.setAccessibleName(f"{self.title.text()}: {text or 'none yet'}")


class RunView(QWidget):
    failed = Signal(str)

    def __init__(self, picker: QWidget, buttons: QLayout, links: QLayout) -> None:
        super().__init__()
        self.snapshot: Snapshot | None = None
        self._overlays: Sequence[Snapshot] = ()
        self.plots: list[CurvePlot] = []
        self.title, self.summary = ElidedLabel(kind="subtitle"), label(kind="muted", wrap=True)
        self.failure = label(kind="error", wrap=True)
        self.viewer = Viewer("A validation crop: before, after and the truth")
        self.viewer.setToolTip("Part of a picture that is kept out of the training")
        self.notes = NotesButton(lambda count: f"{counted(count, 'note')} on the pictures")
        self._no_preview = label(
            "A before and after shows here once training starts.", "muted", wrap=True
        )
        self._no_preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.viewer.setLayout(column(self._no_preview))
        self.gains = label(kind="muted", wrap=True)
        self.psnr_title = ElidedLabel(_PSNR, "heading")
        self._cards = [_card(ElidedLabel("Training loss", "heading")), _card(self.psnr_title)]
        heading = row(column(self.title, picker), buttons)
        heading.setStretch(0, 1)
        layout = column(
            column(heading, self.summary, spacing=5),
            self.failure,
            self._figures(),
            self.viewer,
            row(*self._cards, spacing=12),
            row(links, STRETCH, self.notes),
            spacing=12,
            margins=(16, 14, 16, 8),
        )
        layout.setStretch(3, 5)
        layout.setStretch(4, 5)
        self.setLayout(layout)
        QTimer.singleShot(0, self, self._load)  # or it would slow the building of the page

    def show_run(self, snapshot: Snapshot, overlays: Sequence[Snapshot]) -> None:
        before, self.snapshot = self.snapshot, snapshot
        self._overlays = [other for other in overlays if other.run != snapshot.run]
        self.title.setText(snapshot.run.path.name)
        self.title.setToolTip(plain_tooltip(str(snapshot.run.path)))
        self.summary.setText(_summary(snapshot))
        self.failure.setText(snapshot.failure or "")
        self.failure.setVisible(snapshot.state is State.FAILED)
        self.notes.set_notes(snapshot.remarks)
        if snapshot.preview is not self.viewer.panes:
            same_run = before is not None and before.run == snapshot.run and bool(before.preview)
            self.viewer.show_panes(snapshot.preview, keep_view=same_run)
        self._no_preview.setVisible(not snapshot.preview)
        self._show_figures(snapshot)
        self._show_curves()

    def _figures(self) -> QFrame:
        self.state, self.step, self.speed = (
            Readout("State"),
            Readout("Step"),
            Readout("Patches/s"),
        )
        self.time, self.best = Readout("Time left"), Readout("Best PSNR")
        self.progress = progress_bar("Progress")
        figures = row(self.state, self.time, self.step, self.speed, self.best)
        return frame(column(figures, self.progress, self.gains, margins=(14, 10, 14, 12)), "card")

    def _show_figures(self, snapshot: Snapshot) -> None:
        progress, best, active = snapshot.progress, snapshot.best, snapshot.state.active
        self.state.set(snapshot.state.value)
        self.step.set(f"{progress.step:,}" if progress else None)
        self.speed.set(f"{snapshot.speed:,.0f}" if snapshot.speed else None)
        finished = snapshot.state is State.FINISHED
        self.time.title.setText("Trained for" if finished else "Time left")
        seconds = (progress.seconds if finished else progress.seconds_left) if progress else 0
        self.time.set(duration(seconds) if seconds else None)
        self.best.set(f"{best.psnr:.2f} dB" if best else None)
        self.gains.setVisible(best is not None)
        if best:
            text = gains(best, snapshot.start, snapshot.validation_pictures, _restores(snapshot))
            self.gains.setText(f"At best {text}")
        waiting = active and snapshot.state is not State.RUNNING
        self.progress.setRange(0, 0 if waiting else 1000)
        self.progress.setValue(round(1000 * progress.fraction) if progress else 0)

    def _load(self) -> None:
        Worker(self).start(
            _load_plots, on_done=lambda _: self._add_plot(), on_error=self.failed.emit
        )

    def _add_plot(self) -> None:
        """One for each turn of the event loop, since a plot is slow to build."""
        from app.train.curves import CurvePlot

        if self.plots:
            plot = CurvePlot("Validation PSNR by step")
        else:
            plot = CurvePlot("Training loss by step", noisy=True)
            QTimer.singleShot(20, self, self._add_plot)
        layout = self._cards[len(self.plots)].layout()
        assert layout is not None
        layout.takeAt(1)  # the stretch that held its place
        layout.addWidget(plot)
        self.plots.append(plot)
        self._show_curves()

    def _show_curves(self) -> None:
        if not self.snapshot or len(self.plots) < len(self._cards):
            return
        shown = self.snapshot, *self._overlays
        names = told_apart([(each.run.path.name, each.run.path) for each in shown])
        runs, levels = dict(zip(names, shown, strict=True)), {}
        if start := self.snapshot.start:  # bicubic would flatten the curve of a fine-tune
            levels["start"] = start.psnr
        elif best := self.snapshot.best:
            levels["input" if _restores(self.snapshot) else "bicubic"] = best.bicubic_psnr
        alike = len({round(run.best.bicubic_psnr, 3) for run in shown if run.best}) <= 1
        self.psnr_title.setText(_PSNR if alike else "PSNR, on different crops")
        self.plots[0].show_curves({name: run.loss for name, run in runs.items()}, {})
        self.plots[1].show_curves({name: run.psnr for name, run in runs.items()}, levels)


def _load_plots() -> None:
    load_imaging()
    import_module("app.train.curves")


def _restores(snapshot: Snapshot) -> bool:
    return snapshot.config is not None and snapshot.config.degradation == "damage"


def _card(title: QWidget) -> QFrame:
    heading = row(title, margins=(6, 0, 4, 0))
    return frame(column(heading, STRETCH, spacing=4, margins=(8, 8, 10, 6)), "card")


def _summary(snapshot: Snapshot) -> str:
    config = snapshot.config
    if config is None:
        return "Starting the trainer…" if snapshot.state.active else ""
    parts = [
        snapshot.network,
        "fine-tuned" if config.start_from else "from scratch",
        _INPUTS.get(config.degradation or "", ""),
        "the paper's recipe" * (config.recipe == "paper"),
        snapshot.device,
    ]
    return "  ·  ".join(part for part in parts if part)
