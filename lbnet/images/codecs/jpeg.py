"""JPEG. libjpeg decodes past damage with only a warning, so each file is first checked for one."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import pyvips

from lbnet.images import vips
from lbnet.images.codecs import by_vips
from lbnet.images.codecs.encoding import Encoding
from lbnet.images.codecs.source import Opened, Source, Unsupported
from lbnet.images.metadata import photoshop
from lbnet.images.picture import Picture

_START, _END, _LAST_RESTART = b"\xff\xd8", b"\xff\xd9", b"\xff\xd7"
_SCAN, _JFIF, _PHOTOSHOP = 0xDA, 0xE0, 0xED
_SEQUENTIAL_FRAMES = {0xC0, 0xC1}
_RARE_FRAMES = {0xC3, 0xC5, 0xC6, 0xC7, 0xC9, 0xCA, 0xCB, 0xCD, 0xCE, 0xCF, 0xF7}
_FRAMES = {*_SEQUENTIAL_FRAMES, 0xC2, *_RARE_FRAMES}
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # the restart markers belong to a scan's data
_WHOLE_SPECTRUM = b"\0\x3f\0"
_OUR_SEGMENT = b"\xff\xef"
# Compressed data takes every byte value. Padding and a few stray bytes do not.
_MOST_VALUES_IN_PADDING = 24
_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
_LONGEST_SEGMENT = 65_533
# A multiple of 8 rows of blocks, so that the restart markers' numbers go round in each strip.
_STRIP_ROWS = 128


def read(source: Source) -> Opened:
    with _naming_rare_kinds(source):
        header = by_vips.header_of(by_vips.load("jpegload", source.stream))

    def decode() -> list[Picture]:
        data = source.rewound().read() + _END  # which is all that some files lack
        with _naming_rare_kinds(source):
            image = by_vips.load("jpegload", pyvips.Source.new_from_memory(data))
            return [
                by_vips.picture_of(image, replace(by_vips.metadata_of(image), iptc=_iptc(data)))
            ]

    return Opened(header, decode, lambda: _damage(source.rewound().read()))


def _segments(data: bytes) -> Iterator[tuple[int, bytes, slice]]:
    """Each marker's number, its segment, and where the bytes between it and the next one lie."""
    found = _MARKER.search(data, len(_START))
    while found and found[0] != _END:
        start = found.start()
        end = found.end() + int.from_bytes(data[start + 2 : start + 4])
        found = _MARKER.search(data, end)
        yield data[start + 1], data[start:end], slice(end, found.start() if found else len(data))


def _header(data: bytes) -> Iterator[tuple[int, bytes, slice]]:
    for number, segment, after in _segments(data):
        yield number, segment, after
        if number == _SCAN:
            return


@contextmanager
def _naming_rare_kinds(source: Source) -> Iterator[None]:
    try:
        yield
    except pyvips.Error as error:
        for number, segment, _ in _header(source.rewound().read()):
            if number in _RARE_FRAMES:
                raise Unsupported("a lossless, hierarchical or arithmetic-coded JPEG") from error
            if number in _FRAMES and segment[4:5] == b"\x0c":
                raise Unsupported("a JPEG of 12 bits") from error
        raise


def _iptc(data: bytes) -> bytes | None:
    """The IPTC records alone, without Photoshop's other resources, such as its thumbnail."""
    parts = (segment[4:] for number, segment, _ in _header(data) if number == _PHOTOSHOP)
    joined = b"".join(part.removeprefix(photoshop.JPEG_PREFIX) for part in parts)
    return photoshop.resources(joined).get(photoshop.IPTC) or None


def _damage(data: bytes) -> str | None:
    bare = _bare(data)
    warning = _first_warning(bare)
    if "premature end" in warning.lower():
        return "part of its data is missing"
    if left_over := re.search(r"(\d+) extraneous bytes before marker 0x(..)", warning):
        length, is_last = int(left_over[1]), left_over[2] == "d9"
        values = len(set(bare[-length - len(_END) : -len(_END)])) if is_last else length
        if values <= _MOST_VALUES_IN_PADDING:
            return None
    return "part of its data is corrupt" if re.search("Corrupt|Inconsistent", warning) else None


def _bare(data: bytes) -> bytes:
    """The tables and scans alone. libjpeg reports one warning: a harmless one would hide more."""
    parts, is_sequential = [_START], False
    for number, segment, after in _segments(data):
        is_sequential |= number in _SEQUENTIAL_FRAMES
        if number == _SCAN:  # some phones leave a sequential scan's last three numbers empty
            parts += [segment[:-3] + _WHOLE_SPECTRUM if is_sequential else segment, data[after]]
        elif number < _JFIF:
            parts.append(segment)
    return b"".join([*parts, _END])


def _first_warning(data: bytes) -> str:
    """libvips keeps one list of warnings for all threads. This decoder has its own."""
    from simplejpeg import decode_jpeg, decode_jpeg_header

    try:
        has_inks = decode_jpeg_header(data)[2] in ("CMYK", "YCCK")
        decode_jpeg(data, "CMYK" if has_inks else "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as error:
        return str(error)
    return ""


def write(encoding: Encoding) -> None:
    """Strips are encoded apart, each on a core, and joined with restart markers."""
    # libvips keeps colour at full size from quality 90, and then a block is 8 pixels wide.
    block = 8 if (encoding.quality or 0) >= 90 or encoding.picture.channels < 3 else 16
    settings = {"Q": encoding.quality, "restart_interval": -(-encoding.picture.width // block)}

    def encode(rows: range) -> bytes:
        image = encoding.fitted(encoding.picture.pixels[rows.start : rows.stop])
        image = vips.with_fields(image, {"icc-profile-data": None if rows.start else encoding.icc})
        return image.jpegsave_buffer(keep=pyvips.ForeignKeep.ICC, **settings)

    for index, data in enumerate(encoding.in_strips(encoding.picture, _STRIP_ROWS, encode)):
        start = _LAST_RESTART if index else _head(encoding, data)
        encoding.file.writelines([start, data[list(_header(data))[-1][2]]])
    encoding.file.write((encoding.mark and _segment(_OUR_SEGMENT, encoding.mark)) + _END)


def _head(encoding: Encoding, first_strip: bytes) -> bytes:
    height = encoding.picture.height.to_bytes(2)
    tables = (
        segment[:5] + height + segment[7:] if number in _FRAMES else segment
        for number, segment, _ in _header(first_strip)
        if number != _JFIF
    )
    dpi = encoding.metadata.dpi
    density = (min(round(dots), 0xFFFF) for dots in dpi or (1, 1))
    jfif = _segment(b"\xff\xe0", struct.pack(">5sHBHH2x", b"JFIF", 0x101, bool(dpi), *density))
    return _START + jfif + _metadata_segments(encoding) + b"".join(tables)


def _metadata_segments(encoding: Encoding) -> bytes:
    metadata, segments = encoding.metadata, []
    records = metadata.iptc and photoshop.resource(photoshop.IPTC, metadata.iptc)
    blocks = (
        ("EXIF", b"\xff\xe1", b"", encoding.blocks()["exif-data"]),
        ("XMP", b"\xff\xe1", _XMP_PREFIX, metadata.xmp),
        ("IPTC", b"\xff\xed", photoshop.JPEG_PREFIX, records),
    )
    for name, marker, prefix, block in blocks:
        if block and len(prefix + block) > _LONGEST_SEGMENT:
            encoding.notices.append(f"Its {name} is too long for JPEG and was left out.")
        elif block:
            segments.append(_segment(marker, prefix + block))
    return b"".join(segments)


def _segment(marker: bytes, body: bytes) -> bytes:
    return marker + (len(body) + 2).to_bytes(2) + body
