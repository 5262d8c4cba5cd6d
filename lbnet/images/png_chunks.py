"""The PNG chunks that libvips passes over: gamma, primaries, animation and late EXIF."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, BinaryIO

from PIL import PngImagePlugin

from lbnet.images import profiles

HEADER_LENGTH = 33  # the signature and IHDR
_COLOUR = (b"cICP", b"sRGB", b"gAMA", b"cHRM")
_PARSED = (b"sRGB", b"gAMA", b"cHRM", b"pHYs", b"acTL", b"eXIf")


@dataclass(frozen=True)
class Chunks:
    colour: dict[bytes, bytes]  # as they stand in the file
    info: dict[Any, Any]  # as Pillow reads them
    frames: int

    @property
    def dpi(self) -> tuple[float, float] | None:
        x, y = self.info.get("dpi", (0, 0))
        # PNG counts whole pixels to the metre, which turns 300 dpi into 299.9994.
        return (round(x, 1), round(y, 1)) if min(x, y) >= 1 else None

    @property
    def exif(self) -> bytes | None:
        return self.info.get("exif")

    def profile(self, grey: bool) -> bytes | None:
        """The colour chunks as an ICC profile, in PNG's order of precedence."""
        if len(codes := self.colour.get(b"cICP", b"")) == 4:
            return profiles.from_cicp(codes[0], codes[1], grey)
        if b"sRGB" in self.colour:
            return None
        return profiles.from_gamma(self.info.get("gamma"), self.info.get("chromaticity"), grey)


def read(file: BinaryIO) -> Chunks:
    """Walk the file's chunks, skipping the pixels."""
    end = file.seek(0, io.SEEK_END)
    file.seek(8)
    stream, colour = PngImagePlugin.PngStream(file), {}
    while file.tell() + 12 <= end:
        kind, position, length = stream.read()
        if kind == b"IEND" or position + length > end:
            break
        if kind in _COLOUR and length <= 32:
            colour[kind] = file.read(length)
        if kind in _PARSED:
            file.seek(position)
            stream.call(kind, position, length)
        file.seek(position + length + 4)
    return Chunks(colour, stream.im_info, stream.im_n_frames or 1)


def pack(chunks: Iterable[tuple[bytes, bytes]]) -> bytes:
    packed = io.BytesIO()
    for kind, body in chunks:
        PngImagePlugin.putchunk(packed, kind, body)
    return packed.getvalue()
