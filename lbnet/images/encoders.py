from dataclasses import dataclass
from threading import Event
from typing import BinaryIO
import pyvips
from lbnet.images import vips
from lbnet.images.picture import Metadata


@dataclass(frozen=True)
class Encoding:
    image: pyvips.Image
    metadata: Metadata
    quality: int | None
    file: BinaryIO
    stop: Event | None


def _plain(suffix):
    def encode(e):
        e.file.write(
            vips.with_fields(e.image, {"icc-profile-data": e.metadata.icc}).write_to_buffer(suffix)
        )
        return []

    return encode


ENCODERS = {name: _plain("." + name) for name in ("png", "jpeg", "webp", "tiff", "avif")}
