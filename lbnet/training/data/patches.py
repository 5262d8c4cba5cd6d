"""Batches of patches. Each depends only on the seed and its step, so a run resumes exactly."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from lbnet.images.picture import Pixels
from lbnet.training.data.degradations import make_example
from lbnet.training.data.store import PictureStore
from lbnet.training.stop_signals import leave_signals_to_the_trainer

Batch = tuple[Tensor, ...]
"""Inputs and truths, as uint8 [B, H, W, 3], and the damage."""


@dataclass(frozen=True, kw_only=True)
class Patches(Dataset[Batch]):
    store: PictureStore
    scale: int
    side: int
    batch: int
    degradation: str
    recolour: bool
    seed: int
    rank: int = 0
    grid: int = 1
    """Patches start at multiples of this, as a teacher's results are right only on its own grid."""

    def __getitem__(self, step: int) -> Batch:
        random = np.random.default_rng([self.seed, self.rank, step])
        cut = partial(self._truth, random)
        examples = [
            make_example(self.degradation, cut, self.side, self.scale, random)
            for _ in range(self.batch)
        ]
        inputs, truths, damage = (
            torch.from_numpy(np.stack(x)) for x in zip(*examples, strict=True)
        )
        return inputs, truths, damage.float()

    def stream(self, first_step: int, workers: int, pin: bool) -> Iterator[Batch]:
        steps = range(first_step, 2**62)
        loader = DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            pin_memory=pin,
            prefetch_factor=4 if workers else None,
            worker_init_fn=leave_signals_to_the_trainer,
        )
        return iter(loader)

    def _truth(self, random: Generator, side: int) -> Pixels:
        picture = self.store[int(random.integers(len(self.store)))]
        side = min(side, *picture.shape[:2])
        places = ((length - side) // self.grid + 1 for length in picture.shape[:2])
        top, left = (self.grid * random.integers(count) for count in places)
        # Turning whole pixels is several times quicker than turning their bytes.
        pixels = picture[top : top + side, left : left + side].view("V3")
        turned = np.rot90(pixels[:: random.choice([1, -1])], int(random.integers(4)))
        patch = np.ascontiguousarray(turned).view(np.uint8)
        return _recoloured(patch, random) if self.recolour else patch


def _recoloured(patch: Pixels, random: Generator) -> Pixels:
    """Now and then, what photos lack and documents, drawings and masks are full of."""
    draw = random.random()
    if draw < 0.01:  # flat: white, black or any colour
        colours = [[255] * 3, [0] * 3, random.integers(256, size=3)]
        return np.full_like(patch, colours[random.integers(3)])
    if draw < 0.05:  # grey
        return patch[..., 1:2].repeat(3, axis=2)
    if draw < 0.08:  # contrast raised until it clips
        levels = (np.arange(256) - random.uniform(0, 80)) * random.uniform(1.3, 2.5)
        return levels.clip(0, 255).astype(np.uint8)[patch]
    if draw < 0.11:  # negative, with the colours exchanged
        return 255 - patch[..., random.permutation(3)]
    return patch
