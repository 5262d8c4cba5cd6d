"""The training loop."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lbnet.errors import LBNetError
from lbnet.images.picture import Picture
from lbnet.images.write import write_picture
from lbnet.models.checkpoint import Checkpoint, save_checkpoint
from lbnet.networks.base import Network
from lbnet.training.config import TrainingConfig
from lbnet.training.data.patches import Batch
from lbnet.training.processes import ProcessGroup
from lbnet.training.recipes import Recipe
from lbnet.training.runs.events import Ended, Event, Progress, Validation
from lbnet.training.runs.folder import RunFolder
from lbnet.training.runs.state import RunState, save_state
from lbnet.training.step import STEPS_BEFORE_CAPTURE, Stepper
from lbnet.training.validation import Validator
from lbnet.version import __version__

REPORT_SECONDS = 1
VALIDATION_SECONDS = 10
VALIDATION_SHARE = 0.03
"""Of the time. Validations are spaced further apart if they would take more."""


@dataclass(kw_only=True)
class Loop:
    config: TrainingConfig
    run: RunFolder
    processes: ProcessGroup
    state: RunState
    network: Network
    recipe: Recipe
    validator: Validator

    def train(self, batches: Iterator[Batch], stop: Callable[[], bool]) -> Iterator[Event]:
        config, state = self.config, self.state
        encoder_from = config.transformer_from or 0
        stepper = Stepper(self.network, self.recipe, config.compile, encoder_from > 0)
        if self.processes.leads and state.best_psnr is None:
            yield from self._validate_and_save()
        first_step, reported, clock = state.step, replace(state), time.monotonic()
        self._validate_at = state.seconds + VALIDATION_SECONDS
        while True:
            fraction, stopping = self.processes.from_leader((self._fraction(), stop()))
            ending = stopping or fraction >= 1
            validating = ending or self._validation_is_due(first_step)
            due = validating or state.seconds >= reported.seconds + REPORT_SECONDS
            if due and self.processes.leads and state.step > reported.step:
                yield self._progress(stepper.take_mean_loss(), reported)
                reported = replace(state)
                if validating:
                    yield from self._validate_and_save()
            if ending:
                break
            self.recipe.schedule(state.step, fraction)
            stepper.step(next(batches), config.window if fraction >= encoder_from else None)
            state.step += 1
            previous, clock = clock, time.monotonic()
            # On a GPU the first steps compile, which would use up a short budget.
            if self.processes.device.is_cpu or state.step > first_step + STEPS_BEFORE_CAPTURE:
                state.seconds += clock - previous
        yield Ended(state.step, fraction >= 1, state.best_psnr)

    def _fraction(self) -> float:
        return self.config.share_spent(self.state.step, self.state.seconds)

    def _validation_is_due(self, first_step: int) -> bool:
        if every := self.config.validate_every:
            return self.state.step > first_step and self.state.step % every == 0
        return self.state.seconds >= self._validate_at

    def _progress(self, loss: float, before: RunState) -> Progress:
        state, fraction = self.state, self._fraction()
        self._require_finite(math.isfinite(loss))
        steps_a_second = (state.step - before.step) / max(state.seconds - before.seconds, 1e-3)
        patches = steps_a_second * (self.config.batch or 0) * self.processes.size
        if self.config.steps:
            left = (self.config.steps - state.step) / steps_a_second
        else:
            left = 60 * (self.config.minutes or 0) * (1 - fraction)
        return Progress(state.step, state.seconds, fraction, loss, patches, left)

    def _validate_and_save(self) -> Iterator[Event]:
        state, began = self.state, time.monotonic()
        state.weights = {key: value.cpu() for key, value in self.network.state_dict().items()}
        self._require_finite(all(weight.isfinite().all() for weight in state.weights.values()))
        psnr, preview = self.validator.validate(self.network, self.config.window)
        best = state.best_psnr is None or psnr > state.best_psnr
        checkpoint = Checkpoint(
            self.network.config, state.weights, self.config.window, self._origin(psnr)
        )
        save_checkpoint(checkpoint, self.run.last)
        if best:
            save_checkpoint(checkpoint, self.run.best)
            state.best_psnr = psnr
        write_picture(Picture(preview), self.run.preview("result"))
        if state.step == 0 and self.config.start_from:
            write_picture(Picture(preview), self.run.preview("start"))
        yield Validation(state.step, state.seconds, psnr, self.validator.bicubic_psnr, best)
        state.optimisers, state.log_size = self.recipe.state(), self.run.log_size()
        save_state(state, self.run.state)
        pause = min((time.monotonic() - began) / VALIDATION_SHARE, 600)
        self._validate_at = state.seconds + max(pause, VALIDATION_SECONDS)

    def _origin(self, psnr: float) -> dict[str, object]:
        """No paths: checkpoints get passed around."""
        config, state = self.config, self.state
        return {
            "trained_with": f"LBNet Upscaler {__version__}",
            "recipe": config.recipe,
            "degradation": config.degradation,
            "teacher": config.teacher and Path(config.teacher).name,
            "pictures": len(state.training_pictures),
            "steps": state.step,
            "batch": (config.batch or 0) * self.processes.size,
            "patch": config.patch,
            "seconds": round(state.seconds),
            "device": self.processes.device.label,
            "validation_psnr": round(psnr, 4),
            "started_from": state.started_from,
        }

    def _require_finite(self, finite: bool) -> None:
        if not finite:
            raise LBNetError(
                f"Training diverged by step {self.state.step:,}: its values are no longer finite."
                " The saved weights are from before that. Start again with a lower learning rate."
            )
