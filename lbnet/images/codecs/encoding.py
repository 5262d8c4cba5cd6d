"""One picture on its way into one file: what every encoder starts from."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from pathlib import Path
from threading import Event
from typing import Any, BinaryIO

import pyvips

from lbnet.errors import Cancelled
from lbnet.images import vips
from lbnet.images.formats import Format
from lbnet.images.metadata import exif
from lbnet.images.metadata.mark import MARK
from lbnet.images.pages import give_back
from lbnet.images.parallel import in_order
from lbnet.images.picture import Metadata, Picture, Pixels

Blocks = dict[str, bytes | None]  # by libvips's names
RowsReady = Callable[[int], object]

_KEEP = {
    "exif-data": pyvips.ForeignKeep.EXIF,
    "xmp-data": pyvips.ForeignKeep.XMP,
    "icc-profile-data": pyvips.ForeignKeep.ICC,
}
_SCREEN_DPI = (72.0, 72.0)  # what TIFF and EXIF, which must state a resolution, say for none


@dataclass(frozen=True)
class Encoding:
    picture: Picture  # its metadata is ready to be written
    format: Format
    quality: int | None
    file: BinaryIO
    scratch: Path | None = None  # a folder with room for a copy of the file
    stop: Event | None = None
    rows_ready: RowsReady | None = None
    notices: list[str] = field(default_factory=list)
    _failures: list[Exception] = field(default_factory=list)

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.size

    @property
    def metadata(self) -> Metadata:
        return self.picture.metadata

    @property
    def mark(self) -> bytes:
        return MARK if self.metadata.is_result else b""

    def delays(self, tick: int = 1) -> list[int]:
        """Each frame's milliseconds in whole ticks, rounded so that the errors do not add up."""
        times = accumulate((f.metadata.milliseconds or 0 for f in self.picture.frames), initial=0.0)
        return [end - start for start, end in pairwise(round(t / tick) * tick for t in times)]

    @property
    def icc(self) -> bytes | None:
        """The profile to embed. One that the format cannot hold is applied to the pixels."""
        is_held = self.format.holds_grey or self.picture.channels >= 3
        return self.metadata.icc if is_held and self.format.holds_metadata else None

    def image(self, frame: Picture | None = None) -> pyvips.Image:
        """A whole frame, by default the first, fitted once it is ready."""
        self._wait(self.picture.height)
        return self.fitted((frame or self.picture).pixels)

    def in_strips[Strip](
        self, frame: Picture, count: int, encode: Callable[[range], Strip]
    ) -> Iterator[Strip]:
        """Encodes `count` rows at a time, on several cores. It may also read the row above them."""
        for number, strip in enumerate(in_order(encode, self._ready_strips(frame, count))):
            yield strip
            if self.rows_ready and not frame.has_alpha:  # alpha is read again, for the notices
                give_back(frame.pixels[: number * count])

    def _ready_strips(self, frame: Picture, count: int) -> Iterator[range]:
        for top in range(0, frame.height, count):
            self._wait(bottom := min(top + count, frame.height))
            yield range(top, bottom)

    def _wait(self, bottom: int) -> None:
        if self.rows_ready:
            self.rows_ready(bottom)
        self.check_stop()

    def fitted(self, pixels: Pixels) -> pyvips.Image:
        """With no more than the format can hold."""
        image = vips.from_pixels(pixels)
        if self.metadata.icc and not self.icc:
            with suppress(pyvips.Error):  # a damaged profile, which no viewer could use either
                image = vips.to_srgb(image, self.metadata.icc, vips.bits(image))
        image = image if self.format.holds_alpha else vips.flatten(image)
        return vips.to_8_bits(image) if self.format.max_bits == 8 else image

    def blocks(self) -> Blocks:
        """For the formats that have no place but EXIF for the resolution."""
        tags = self.metadata.exif or exif.updated(None, self.size, self.metadata.dpi)
        return {"exif-data": tags, "xmp-data": self.metadata.xmp, "icc-profile-data": self.icc}

    def check_stop(self) -> None:
        if self.stop and self.stop.is_set():
            raise Cancelled

    def save(
        self, saver: str, image: pyvips.Image, file: BinaryIO | None = None, /, **options: Any
    ) -> None:
        """Run a libvips saver into a Python file, so that a full disk or a stop says what it is."""
        output = file or self.file

        def on_write(data: bytes) -> int:
            self.check_stop()
            output.write(data)
            return len(data)

        target = pyvips.TargetCustom()
        target.on_write(self._guarded(on_write, failed=-1))
        target.on_seek(self._guarded(output.seek, failed=-1))
        target.on_read(self._guarded(output.read, failed=None))
        keep = sum(flag for name, flag in _KEEP.items() if image.get_typeof(name))
        try:
            getattr(image, f"{saver}_target")(target, keep=keep, **options)
        finally:
            if self._failures:
                raise self._failures[0]

    def _guarded(self, callback: Callable[..., Any], failed: Any) -> Callable[..., Any]:
        """Exceptions cannot pass through libvips, so they wait until it has returned."""

        def call(*arguments: Any) -> Any:
            try:
                return callback(*arguments)
            except (OSError, Cancelled) as error:
                self._failures.append(error)
                return failed

        return call


def tagged(image: pyvips.Image, blocks: Blocks, dpi: tuple[float, float] | None) -> pyvips.Image:
    """The image with these blocks and no others."""
    image = image.copy()
    image.remove("icc-profile-data")  # which a change of colours leaves on it
    # Setting EXIF sets orientation and resolution, so those are put right after.
    image = vips.with_fields(image, {**blocks, "orientation": 1, "resolution-unit": "in"})
    x, y = dpi or _SCREEN_DPI
    return image.copy(xres=min(x / 25.4, 1e6), yres=min(y / 25.4, 1e6))
