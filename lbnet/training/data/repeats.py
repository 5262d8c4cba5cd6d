"""Using each batch several times, since a GPU steps a small network faster than cores feed it."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from torch import Tensor

from lbnet.training.data.patches import Batch

GAP = 8
"""Fresh batches between one use of a batch and its next."""


def repeated(fresh: Iterator[Batch], repeats: int, device: str) -> Iterator[Batch]:
    """Each batch on the device, and after it earlier ones, every time turned another way."""
    arriving = (tuple(part.to(device, non_blocking=True) for part in batch) for batch in fresh)
    earlier = GAP * (repeats - 1)
    recent = deque(islice(arriving, earlier), maxlen=earlier + 1)
    for batch in arriving:
        recent.append(batch)
        for way in range(repeats):
            inputs, truths, damage = recent[earlier - GAP * way]
            yield _turned(inputs, way), _turned(truths, way), damage


def _turned(patches: Tensor, way: int) -> Tensor:
    """[B, H, W, 3] in one of its eight orientations."""
    flipped = patches.flip([axis for axis in (1, 2) if way & axis])
    return flipped.transpose(1, 2).contiguous() if way & 4 else flipped
