"""Learning from another network's results, which hold no detail that an input cannot tell."""

from collections.abc import Iterator

import numpy as np

from lbnet.images.resample import resize
from lbnet.inference.upscaler import Upscaler
from lbnet.training.data.store import PictureStore
from lbnet.training.runs.events import Checking


def redraw(store: PictureStore, teacher: Upscaler, scale: int) -> Iterator[Checking]:
    """Replace each stored picture by the teacher's result for its bicubic shrink."""
    with store.file.open("r+b") as file:
        for index, entry in enumerate(store.entries):
            yield Checking(index + 1, len(store))
            picture = store[index].copy()
            width, height = entry.width // scale, entry.height // scale
            whole = picture[: height * scale, : width * scale]
            whole[:] = teacher.upscale(resize(np.ascontiguousarray(whole), (width, height)))
            file.seek(entry.offset)
            file.write(picture.data)
