"""Saving a Picture, whole or not at all, with everything that the format can hold."""

import dataclasses
import io
import os
import uuid
from pathlib import Path
from threading import Event
from typing import BinaryIO

import numpy as np
import pyvips

from lbnet.errors import LBNetError
from lbnet.files import atomic_write
from lbnet.images.codecs.encoders import ENCODERS, memory_needed
from lbnet.images.codecs.encoding import Encoding, RowsReady
from lbnet.images.formats import Format, SaveOptions
from lbnet.images.limits import check_memory
from lbnet.images.metadata.outgoing import outgoing
from lbnet.images.picture import Picture


def check_output(
    path: Path, size: tuple[int, int], options: SaveOptions, frames: int = 1, animated: bool = True
) -> None:
    """Raise now what would stop a picture of this size from being saved. Creates nothing."""
    _check_format(path, size, options, frames, animated)
    try:
        if path.is_dir():
            raise LBNetError(f"Cannot save {path}: a folder has that name. Choose another name.")
        folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        # Not tempfile: on Windows it keeps retrying in a folder that it may not write to.
        probe = folder / f".{uuid.uuid4().hex[:12]}.part"
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise LBNetError(
            f"Cannot save {path}: {error.strerror}. Choose another folder or name."
        ) from error


def _check_format(
    path: Path, size: tuple[int, int], options: SaveOptions, frames: int, animated: bool
) -> None:
    chosen = options.format_for(path)
    if frames > 1 and not (chosen.holds_pages or (animated and chosen.holds_animation)):
        what, choices = ("frames", "GIF, PNG, WebP or AVIF") if animated else ("pages", "TIFF")
        raise LBNetError(
            f"Cannot save {path}: {chosen.label} cannot hold its {frames:,} {what}. "
            f"Save as {choices}."
        )
    if max(size) > chosen.max_side:
        raise LBNetError(
            f"Cannot save {path}: it would be {size[0]:,}×{size[1]:,} pixels, and {chosen.label} "
            f"holds at most {chosen.max_side:,} a side. Save as PNG or TIFF, or choose a smaller "
            "scale."
        )
    needed = memory_needed(chosen, options.quality, size, frames)
    check_memory(f"Saving {path} as {chosen.label}", needed, "Save as PNG or TIFF")


def write_picture(
    picture: Picture,
    path: Path | str,
    options: SaveOptions | None = None,
    stop: Event | None = None,
    *,
    replace: bool = True,
    rows_ready: RowsReady | None = None,
) -> list[str]:
    """Save, and return what the user should be told.

    Setting `stop` from another thread raises Cancelled here and leaves no file.

    A single picture's pixels may still be filling from the top. `rows_ready(bottom)` must then
    return once the rows above `bottom` are final, or raise. PNG and JPEG ask strip by strip,
    and use such pixels up: the memory of rows that are written goes back to the system.
    """
    path, options = Path(path), options or SaveOptions()
    check_output(path, picture.size, options, len(picture.frames), _is_animated(picture))
    with atomic_write(path, replace) as partial, partial.open("w+b") as file:
        encoding = _encoding(picture, path, options, file)
        plumbed = dataclasses.replace(
            encoding, scratch=path.parent, stop=stop, rows_ready=rows_ready
        )
        return _encode(plumbed, path)


def encode_picture(picture: Picture, options: SaveOptions | None = None) -> tuple[bytes, list[str]]:
    """A file's bytes, by default a PNG's, and what the user should be told."""
    options, file = options or SaveOptions(), io.BytesIO()
    name = Path(f"picture{options.suffix}")
    _check_format(name, picture.size, options, len(picture.frames), _is_animated(picture))
    notices = _encode(_encoding(picture, name, options, file), name)
    return file.getvalue(), notices


def _is_animated(picture: Picture) -> bool:
    shapes = {(frame.pixels.shape, frame.bits) for frame in picture.frames}
    return picture.metadata.milliseconds is not None and len(shapes) == 1


def _encoding(picture: Picture, path: Path, options: SaveOptions, file: BinaryIO) -> Encoding:
    def prepared(frame: Picture) -> Picture:
        metadata = frame.metadata if options.keep_metadata else frame.metadata.stripped()
        return Picture(frame.pixels, outgoing(metadata, frame.size, options.keep_location))

    chosen = options.format_for(path)
    later = map(prepared, picture.later) if chosen.holds_pages else picture.later
    ready = Picture.of_frames([prepared(picture), *later])
    return Encoding(ready, chosen, options.quality or chosen.default_quality, file)


def _encode(encoding: Encoding, path: Path) -> list[str]:
    chosen, frames = encoding.format, encoding.picture.frames
    try:
        ENCODERS[chosen.name](encoding)
    except (pyvips.Error, RuntimeError) as error:
        detail = error.detail or error.message if isinstance(error, pyvips.Error) else str(error)
        raise LBNetError(
            f"Cannot save {path} as {chosen.label} ({detail.strip().splitlines()[0]}). "
            "Choose another format."
        ) from error
    notices = [notice for frame in frames for notice in frame.metadata.notices]
    notices += [*_losses(encoding.picture, chosen), *encoding.notices]
    return list(dict.fromkeys(notices))


def _losses(picture: Picture, chosen: Format) -> list[str]:
    """What the format could not hold."""
    label, metadata, notices = chosen.label, picture.metadata, []
    opaque = np.iinfo(picture.pixels.dtype).max
    if picture.has_alpha and not chosen.holds_alpha and picture.pixels[:, :, -1].min() < opaque:
        notices.append(f"{label} has no transparency, so it was flattened on white.")
    bits = 8 if picture.later and chosen.name == "avif" else chosen.max_bits
    if picture.bits > bits:
        notices.append(f"{label} holds {bits} of its 16 bits; PNG holds all.")
    if picture.later and metadata.milliseconds is not None and not chosen.holds_animation:
        notices.append(f"{label} holds the frames as pages, without their timing.")
    if not chosen.holds_metadata and (metadata.icc or metadata.exif or metadata.xmp):
        notices.append(f"{label} holds no metadata, and its colours are sRGB.")
    elif metadata.iptc and not chosen.holds_iptc:
        notices.append(f"{label} has no place for its IPTC records; PNG, JPEG and TIFF do.")
    return notices
