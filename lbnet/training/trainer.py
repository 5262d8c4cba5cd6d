"""Starting and resuming a run: the one way in for `lbnet train`, the window and Python."""

import threading
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Self

import torch

from lbnet.errors import Cancelled, LBNetError, explain, lacks_memory
from lbnet.hardware.cores import CORES
from lbnet.images.picture import Picture
from lbnet.images.write import write_picture
from lbnet.inference.upscaler import Upscaler
from lbnet.models.checkpoint import Checkpoint, load_checkpoint
from lbnet.networks.configs import make_config
from lbnet.training.config import TrainingConfig
from lbnet.training.data.patches import Patches
from lbnet.training.data.repeats import repeated
from lbnet.training.data.store import PictureStore
from lbnet.training.data.teaching import redraw
from lbnet.training.loop import Loop
from lbnet.training.preparation import (
    new_state,
    restore_pictures,
    starting_checkpoint,
    starting_network,
)
from lbnet.training.processes import ProcessGroup, join_process_group
from lbnet.training.recipes import RECIPE_TYPES
from lbnet.training.runs.config_file import write_config_file
from lbnet.training.runs.events import Checking, Event, Failed, Started
from lbnet.training.runs.folder import RunFolder
from lbnet.training.runs.state import START_ANEW, RunState, load_state
from lbnet.training.validation import Validator

MOST_WORKERS = 8


class Trainer:
    """`for event in Trainer(config, folder).run(): ...`"""

    def __init__(self, config: TrainingConfig, folder: Path | str) -> None:
        if not config.images:
            raise LBNetError("Name at least one folder of pictures to train on.")
        self.config = config
        self.folder = RunFolder(Path(folder))
        self._is_new = True
        self._more: TrainingConfig | None = None
        self._stop = threading.Event()

    @classmethod
    def resume(
        cls, folder: Path | str, *, minutes: float | None = None, steps: int | None = None
    ) -> Self:
        """With `minutes` or `steps` the run goes on for that long, even if it had finished."""
        trainer = cls(RunFolder(Path(folder)).config(), folder)
        trainer._is_new = False
        if (minutes, steps) != (None, None):
            trainer._more = TrainingConfig(minutes=minutes, steps=steps)
        return trainer

    def stop(self) -> None:
        """Save and end after the present step. Safe from a signal handler or another thread."""
        self._stop.set()

    def run(self) -> Iterator[Event]:
        with _in_plain_words(), join_process_group(self.config.device) as processes:
            start = starting_checkpoint(self.config) if self._is_new else None
            self.config = self.config.settled(
                not processes.device.is_cpu, start.config if start else None
            )
            if processes.leads:
                yield from self._lead(processes)
            else:
                deque(self._train(processes), maxlen=0)

    def _lead(self, processes: ProcessGroup) -> Iterator[Event]:
        if self._is_new:
            self.folder.create(self.config)
        try:
            with self.folder.in_use():
                self.folder.withdraw_stop()
                if not self.folder.state.exists() and self.folder.has_trained():
                    raise LBNetError(
                        f"{self.folder.state} is missing, so the run cannot go on. {START_ANEW}"
                    )
                yield from self._logged(self._train(processes))
        finally:
            if self._is_new and not self.folder.preview("input").exists():
                self.folder.discard()  # it never started, so the same command can be tried again

    def _logged(self, events: Iterator[Event]) -> Iterator[Event]:
        try:
            with _in_plain_words():
                for event in events:
                    if not isinstance(event, Checking):
                        self.folder.append(event)
                    elif self._stopping():
                        raise Cancelled
                    yield event
        except LBNetError as error:
            if not isinstance(error, Cancelled):
                with suppress(LBNetError):
                    self.folder.append(Failed(str(error)))
            raise

    def _stopping(self) -> bool:
        return self._stop.is_set() or self.folder.stop_requested()

    def _train(self, processes: ProcessGroup) -> Iterator[Event]:
        prepared = (yield from self._prepare()) if processes.leads else None
        prepared, config = processes.from_leader((prepared, self.config))
        assert prepared and config.patch and config.batch and config.degradation
        assert config.learning_rate and config.validation_patch
        state, store, start = prepared
        shape = make_config(state.architecture, state.network)
        patches = Patches(
            store=store.only(state.training_pictures),
            scale=shape.scale,
            side=config.patch,
            batch=config.batch,
            degradation=config.degradation,
            recolour=config.recipe == "fast",
            seed=config.seed,
            rank=processes.rank,
            grid=shape.scale if config.teacher else 1,
        )
        repeats, device = config.repeats or 1, processes.device
        fresh = patches.stream(state.step // repeats, self._workers(processes), not device.is_cpu)
        batches = islice(repeated(fresh, repeats, device.name), state.step % repeats, None)
        network = starting_network(config, shape, start, patches).to(device.name)
        recipe = RECIPE_TYPES[config.recipe](network, config.learning_rate)
        if state.optimisers:
            recipe.restore(state.optimisers)
        held_out = store.only(state.validation_pictures)
        validator = Validator(held_out, shape.scale, config.validation_patch, config.degradation)
        if processes.leads:
            for kind, crops in (("input", validator.inputs), ("truth", validator.truths)):
                write_picture(Picture(crops[validator.showcase]), self.folder.preview(kind))
        yield Started(state.step, device.label, len(patches.store), validator.pictures)
        loop = Loop(
            config=config,
            run=self.folder,
            processes=processes,
            state=state,
            network=network,
            recipe=recipe,
            validator=validator,
        )
        yield from loop.train(batches, self._stopping)

    def _prepare(self) -> Generator[Event, None, tuple[RunState, PictureStore, Checkpoint | None]]:
        config, folder = self.config, self.folder
        if not folder.state.exists():
            start = starting_checkpoint(config)
            state, store = yield from new_state(config, folder, start)
        else:
            state = load_state(folder.state)
            folder.rewind_log(state.log_size)
            store = yield from restore_pictures(config, folder, state)
            shape = make_config(state.architecture, state.network)
            start = Checkpoint(shape, state.weights, config.window)
            state.best_psnr = _best_psnr(state, folder)
        if config.teacher:
            scale = state.network["scale"]
            teacher = Upscaler.load(config.teacher, scale, restore="off", device=config.device)
            yield from redraw(store.only(state.training_pictures), teacher, scale)
        if self._more:
            self.config = config.extended(self._more, state.step, state.seconds)
            write_config_file(self.config, folder.config_file)
        return state, store, start

    def _workers(self, processes: ProcessGroup) -> int:
        """Processes that cut and degrade patches. A CPU is too slow at the steps to need any."""
        if self.config.workers is not None:
            return self.config.workers
        return 0 if processes.device.is_cpu else min(max(CORES - 1, 3), MOST_WORKERS)


def _best_psnr(state: RunState, folder: RunFolder) -> float | None:
    """The best weights are later than the state if the run was killed between the two."""
    with suppress(LBNetError, KeyError):
        if (origin := load_checkpoint(folder.best).origin)["steps"] > state.step:
            return origin["validation_psnr"]
    return state.best_psnr


@contextmanager
def _in_plain_words() -> Iterator[None]:
    try:
        yield
    except LBNetError:
        raise
    except Exception as error:
        if lacks_memory(error):
            on_gpu = isinstance(error, torch.OutOfMemoryError)
            lacking = "The GPU ran out of memory" if on_gpu else "There is not enough memory"
            raise LBNetError(f"{lacking}. Start again with a smaller batch or patch.") from error
        if plain := explain(error):
            raise plain from error
        raise
