"""The Upscale page's slow steps. Each runs in a worker, and imports what it needs there."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock
from typing import TYPE_CHECKING

from PySide6.QtCore import QBuffer, QRect
from PySide6.QtGui import QImage

from app.shell.engine_loading import load_engine, load_imaging
from app.upscale.queue.items import Item, JobSettings, Refusal, State
from lbnet.batch.comics import Comic
from lbnet.errors import LBNetError
from lbnet.inference.options import AlreadyLargeEnough
from lbnet.models.catalogue import find_model

if TYPE_CHECKING:
    from app.viewer.pyramid import Pyramid
    from lbnet.images.codecs.source import Header
    from lbnet.images.picture import Picture
    from lbnet.inference.job import Job
    from lbnet.inference.upscaler import Upscaler

LOADED_MODELS = 3  # the chosen one, the left side's and the preview's
THUMBNAIL_SIDE = 128
QUICK_PNG = 85  # Qt's "quality": higher is less compression


@dataclass(frozen=True)
class Begun:
    job: Job
    layer: Pyramid
    header: Header
    upscaler: Upscaler


@dataclass(frozen=True)
class Advanced:
    done: int  # tiles. The small one that comes first is not counted
    total: int
    seconds: float  # since the event before


def as_png(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG", QUICK_PNG)  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def content_of(item: Item) -> bytes:
    """The file that a pasted or dragged picture stands for."""
    assert not isinstance(item.source, Path)
    return as_png(item.source) if isinstance(item.source, QImage) else item.source


def read_header(item: Item) -> Header:
    load_imaging()
    from lbnet.images import read

    if item.path and item.page:
        with Comic(item.path) as comic:
            return comic.header(item.page)
    return (
        read.read_header(item.path)
        if item.path
        else read.decode_header(content_of(item), item.name)
    )


def read(item: Item) -> Picture:
    load_imaging()
    from lbnet.images.read import decode_picture, read_picture

    if item.path and item.page:
        with Comic(item.path) as comic:
            return comic.read(item.page, item.accept_damage)
    if item.path:
        return read_picture(item.path, item.accept_damage)
    return decode_picture(content_of(item), item.name, item.accept_damage)


@contextmanager
def _judging_failures() -> Iterator[None]:
    """Only what the system refused, such as a file in use, is worth trying again."""
    load_imaging()
    from lbnet.images.read import PartlyDamaged

    try:
        yield
    except AlreadyLargeEnough as error:
        raise Refusal(error, State.LARGE_ENOUGH) from error
    except PartlyDamaged as error:
        raise Refusal(error, State.DAMAGED) from error
    except LBNetError as error:
        if isinstance(error.__cause__, MemoryError) or getattr(error.__cause__, "errno", None):
            raise
        raise Refusal(error, State.IMPOSSIBLE) from error


def open_original(item: Item) -> tuple[Header, Pyramid]:
    with _judging_failures():
        header, picture = read_header(item), read(item)
    from app.viewer.pyramid import Pyramid

    return header, Pyramid(picture)


def make_thumbnail(source: Item | Picture) -> QImage:
    picture = read(source) if isinstance(source, Item) else source
    from app.viewer.pyramid import to_image
    from lbnet.images.display import thumbnail

    return to_image(thumbnail(picture, THUMBNAIL_SIDE))


def is_pixel_art(picture: Picture) -> bool:
    load_engine()
    from lbnet.inference import planes

    return planes.is_pixel_art(picture.pixels)


def list_devices() -> list[tuple[str, str]]:
    """Each device's label and name, the best first."""
    load_engine()
    from lbnet.inference.backends import choice

    return [(device.label, device.name) for device in choice.list_devices()]


class Upscalers:
    """Keeps the models that were used last loaded."""

    def __init__(self) -> None:
        self._loaded: dict[object, Upscaler] = {}
        self._lock = Lock()

    def get(self, settings: JobSettings) -> Upscaler:
        load_engine()
        from lbnet.inference.upscaler import Upscaler

        key, how = (settings.model, settings.file_times), (settings.target, settings.options)
        with self._lock:
            upscaler = self._loaded.pop(key, None) or Upscaler(find_model(settings.model), *how)
            if (upscaler.target, upscaler.options) != how:
                upscaler = upscaler.with_settings(*how)
            self._loaded = dict([*self._loaded.items(), (key, upscaler)][-LOADED_MODELS:])
            return upscaler


def begin(
    upscalers: Upscalers, item: Item, settings: JobSettings, picture: Picture | None
) -> Begun:
    with _judging_failures():
        header = item.header or read_header(item)
        settings.target.size_for(*header.size, settings.default_scale)
        picture = picture or read(item)
    upscaler = upscalers.get(settings)
    job = upscaler.start(picture)
    from app.viewer.pyramid import Pyramid

    return Begun(job, Pyramid(job.unfinished(), live=True), header, upscaler)


def enlarge(job: Job, layer: Pyramid, stop: Event) -> Generator[Advanced | str]:
    """Compute the tiles that are left. A string is something to tell the user."""
    from app.viewer.pyramid import rect_of
    from lbnet.inference.job import Notice

    since = time.perf_counter()
    with closing(job.run(stop)) as events:
        for event in events:
            if isinstance(event, Notice):
                yield event.text
                continue
            if event.frame == 0:
                layer.reveal(rect_of(*event.box))
            seconds, since = time.perf_counter() - since, time.perf_counter()
            yield Advanced(event.done, event.total, seconds)
    layer.complete()


def focus(job: Job, area: QRect) -> None:
    """Put first the tiles in this area of the result."""
    from lbnet.inference.tiling import Box

    job.focus(Box(area.left(), area.top(), area.right() + 1, area.bottom() + 1))
