"""PNG and its animations. ISA-L compresses several times as fast as libvips's zlib."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import BinaryIO

import numpy as np
import pyvips

from lbnet.images import vips
from lbnet.images.codecs import by_vips
from lbnet.images.codecs.encoding import Encoding
from lbnet.images.codecs.source import Opened, Source, Unsupported
from lbnet.images.limits import check_input_size
from lbnet.images.metadata import png_chunks, profiles
from lbnet.images.metadata.png_chunks import SIGNATURE, Chunks, chunk
from lbnet.images.picture import Metadata, Picture, Pixels

# Its number, width, height, left, top, delay as a fraction, disposal and blending.
_FRAME_CONTROL = struct.Struct(">5I2H2B")
_KEEP, _CLEAR, _OVER = 0, 1, 1
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # by channels
_UP_FILTER = 2  # an enlargement's rows resemble those above, so it beats trying all five
_LEVEL = 2
_ZLIB_HEADER = b"\x78\x5e"
_STRIP_BYTES = 1 << 20
_OUR_CHUNK = b"lbNT"  # its capitals tell editors not to copy it


def read(source: Source) -> Opened:
    if source.rewound().read(16).endswith(b"CgBI"):
        raise Unsupported("Apple's own kind of PNG, from an iOS app")
    image = _load(source.stream)
    check_input_size(source.name, (image.width, image.height))  # before walking a huge file
    chunks = png_chunks.read(source.file)
    image = vips.with_fields(image, {"exif-data": chunks.exif})
    metadata = _metadata(image, chunks)
    if not chunks.frames or (chunks.frames == 1 and not chunks.has_poster):
        return by_vips.still(image, metadata)
    if len(chunks.frame_controls) < chunks.frames:
        raise EOFError
    if any(_FRAME_CONTROL.unpack(control)[-2] != _KEEP for control in chunks.frame_controls):
        image = _with_alpha(image)  # clearing a frame leaves transparency
    if chunks.has_poster:
        metadata = metadata.noting("The still picture beside its animation was left out.")
    metadata = replace(metadata, loop=chunks.info["loop"])
    header = by_vips.header_of(image, len(chunks.frame_controls))
    return Opened(header, lambda: _animation(source.file, image, metadata))


def _load(stream: pyvips.Source) -> pyvips.Image:
    return by_vips.load("pngload", stream, unlimited=True)


def _metadata(image: pyvips.Image, chunks: Chunks) -> Metadata:
    found = by_vips.metadata_of(image)
    has_profile = profiles.fitting(found.icc, image.bands)
    colour = {kind: body for kind, body in chunks.colour.items() if has_profile or kind != b"iCCP"}
    by_profile = has_profile and b"cICP" not in colour
    return replace(
        found,
        icc=found.icc if by_profile else chunks.profile(grey=image.bands < 3),
        dpi=chunks.dpi or found.dpi,
        xmp=chunks.xmp,
        iptc=chunks.iptc,
        png_text=tuple(chunks.text),
        png_colour=() if by_profile else tuple(colour.items()),
    )


def _with_alpha(image: pyvips.Image) -> pyvips.Image:
    return image if image.bands in (2, 4) else image.bandjoin_const(vips.white(image.format))


def _animation(file: BinaryIO, first: pyvips.Image, metadata: Metadata) -> Iterator[Picture]:
    """Pillow would cut the frames to 8 bits, and blends those with partial alpha wrongly."""
    dtype = np.uint8 if vips.bits(first) == 8 else np.uint16
    canvas = np.zeros((first.height, first.width, first.bands), dtype)
    orientation = {"orientation": vips.field(first, "orientation")}
    for control, part in _parts(file):
        _, width, height, left, top, delay, per_second, disposal, blending = control
        area = canvas[top : top + height, left : left + width]
        before = area.copy()
        if blending == _OVER and part.bands in (2, 4):
            part = _over(part, vips.from_pixels(before))
        area[:] = vips.to_pixels(_with_alpha(part) if part.bands < first.bands else part)
        timed = replace(metadata, milliseconds=1000 * delay / (per_second or 100))
        yield by_vips.picture_of(
            vips.with_fields(vips.from_pixels(canvas.copy()), orientation), timed
        )
        metadata = metadata.stripped()
        if disposal != _KEEP:
            area[:] = 0 if disposal == _CLEAR else before


def _over(above: pyvips.Image, below: pyvips.Image) -> pyvips.Image:
    through = 1 - above[above.bands - 1] / vips.white(above.format)
    blend = vips.premultiplied(above) + vips.premultiplied(below) * through
    return vips.unpremultiplied(blend, above.format)


def _parts(file: BinaryIO) -> Iterator[tuple[tuple[int, ...], pyvips.Image]]:
    """Each frame's control, and its data repacked as a PNG of its own."""
    shared: dict[bytes, bytes] = {}
    frames: list[tuple[bytes, list[bytes]]] = []
    for kind, length in png_chunks.walk(file):
        if kind in (b"IHDR", b"PLTE", b"tRNS"):
            shared[kind] = file.read(length)
        elif kind == b"fcTL":
            frames.append((file.read(length), []))
        elif kind in (b"IDAT", b"fdAT") and frames:
            frames[-1][1].append(file.read(length)[4 if kind == b"fdAT" else 0 :])
    for control, data in frames:
        own = {b"IHDR": control[4:12] + shared[b"IHDR"][8:], b"IDAT": b"".join(data), b"IEND": b""}
        packed = SIGNATURE + b"".join(chunk(kind, body) for kind, body in (shared | own).items())
        yield _FRAME_CONTROL.unpack(control), _load(pyvips.Source.new_from_memory(packed))


def write(encoding: Encoding) -> None:
    picture, put, numbers = encoding.picture, encoding.file.write, count()
    layout = struct.pack(">IIBB3x", *picture.size, picture.bits, _COLOUR_TYPES[picture.channels])
    put(SIGNATURE + chunk(b"IHDR", layout) + png_chunks.pack(encoding.metadata))
    if picture.later:
        put(chunk(b"acTL", struct.pack(">II", len(picture.frames), encoding.metadata.loop)))
    for index, frame in enumerate(picture.frames):
        if picture.later:
            control = (next(numbers), *frame.size, 0, 0, *_delay(frame), _KEEP, 0)
            put(chunk(b"fcTL", _FRAME_CONTROL.pack(*control)))
        for data in _compressed(encoding, frame):
            put(chunk(b"fdAT", next(numbers).to_bytes(4) + data) if index else chunk(b"IDAT", data))
    put((encoding.mark and chunk(_OUR_CHUNK, encoding.mark)) + chunk(b"IEND"))


def _delay(frame: Picture) -> tuple[int, int]:
    """Seconds, as a fraction of two 16-bit numbers."""
    seconds = min((frame.metadata.milliseconds or 0) / 1000, 0xFFFF)
    return Fraction(seconds).limit_denominator(int(0xFFFF / max(seconds, 1))).as_integer_ratio()


def _compressed(encoding: Encoding, frame: Picture) -> Iterator[bytes]:
    """One zlib stream, joined from strips that are compressed apart, each on a core."""
    from isal import isal_zlib

    def compress(rows: range) -> tuple[Pixels, bytes]:
        filtered = _filtered(frame.pixels, rows)
        compressor = isal_zlib.compressobj(_LEVEL, wbits=-isal_zlib.MAX_WBITS)
        end = isal_zlib.Z_FINISH if rows.stop == frame.height else isal_zlib.Z_SYNC_FLUSH
        return filtered, compressor.compress(filtered.data) + compressor.flush(end)

    strip_rows = max(1, _STRIP_BYTES // frame.pixels[0].nbytes)
    start, checksum = _ZLIB_HEADER, 1
    for filtered, data in encoding.in_strips(frame, strip_rows, compress):
        yield start + data
        start, checksum = b"", isal_zlib.adler32(filtered.data, checksum)
    yield checksum.to_bytes(4)


def _filtered(pixels: Pixels, rows: range) -> Pixels:
    """Each row's bytes less those above, after the filter's number."""
    strip = pixels[max(rows.start - 1, 0) : rows.stop]
    stored = np.ascontiguousarray(strip, strip.dtype.newbyteorder(">"))
    lines = stored.reshape(len(strip), -1).view(np.uint8)
    filtered = np.empty((len(lines), 1 + lines.shape[1]), np.uint8)
    filtered[:, 0], filtered[0, 1:] = _UP_FILTER, lines[0]
    np.subtract(lines[1:], lines[:-1], out=filtered[1:, 1:])
    return filtered[-len(rows) :]
