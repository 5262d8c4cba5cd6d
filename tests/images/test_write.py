import errno
import io
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lbnet.errors import AlreadyExists, Cancelled, LBNetError
from lbnet.images import limits, vips
from lbnet.images.codecs import avif_grid, png
from lbnet.images.formats import SaveOptions
from lbnet.images.metadata import png_chunks
from lbnet.images.metadata.mark import is_our_result
from lbnet.images.pages import give_back
from lbnet.images.picture import Metadata, Picture
from lbnet.images.pillow import from_pil
from lbnet.images.read import decode_header, read_picture
from lbnet.images.write import check_output, encode_picture, write_picture
from tests.images import samples
from tests.images.samples import MORE_SUFFIXES, SUFFIXES, error, noise, smooth


@given(
    size=st.tuples(st.integers(1, 70), st.integers(1, 70)),
    channels=st.integers(1, 4),
    dtype=st.sampled_from([np.uint8, np.uint16]),
    exif=st.sampled_from([None, samples.camera_exif()]),
)
def test_png_and_tiff_keep_every_bit(tmp_path_factory, size, channels, dtype, exif):
    folder, pixels = tmp_path_factory.mktemp("lossless"), noise(*size, channels, dtype)
    for name in ("a.png", "a.tif"):
        picture = Picture(pixels, Metadata(exif=exif))
        assert write_picture(picture, folder / name, SaveOptions(keep_location=True)) == []
        again = read_picture(folder / name).pixels
        assert again.dtype == dtype
        assert np.array_equal(again, pixels)
    assert np.array_equal(samples.read_with_qt(folder / "a.png"), samples.as_rgba16(pixels))


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_every_kind_of_picture_goes_into_every_format(tmp_path, suffix, channels, dtype):
    picture = Picture(smooth(channels=channels, dtype=dtype))
    notices = write_picture(picture, tmp_path / f"a{suffix}")
    again = read_picture(tmp_path / f"a{suffix}")
    assert error(again.rgb8(), picture.rgb8()) < 2
    assert again.has_alpha == (picture.has_alpha and suffix != ".jpg")
    lost_depth = dtype == np.uint16 and suffix not in (".png", ".tif")
    assert any("of its 16 bits" in notice for notice in notices) == lost_depth
    if dtype == np.uint8:
        assert Image.open(tmp_path / f"a{suffix}").format == Image.registered_extensions()[suffix]


def test_alpha_is_flattened_on_white_for_jpeg_and_the_user_is_told(tmp_path):
    pixels = np.zeros((16, 48, 4), np.uint8)
    pixels[:, :, 3] = np.repeat([0, 128, 255], 16)
    notices = write_picture(Picture(pixels), tmp_path / "a.jpg")
    assert notices == ["JPEG has no transparency, so it was flattened on white."]
    assert np.asarray(Image.open(tmp_path / "a.jpg"))[8, 8::16, 0].tolist() == [255, 127, 0]
    assert write_picture(Picture(pixels[:, 32:]), tmp_path / "opaque.jpg") == []


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".avif"])
def test_higher_quality_is_closer_and_larger(tmp_path, suffix):
    pixels, results = noise(channels=1).repeat(3, axis=2), []
    for quality in (20, 95):
        path = tmp_path / f"{quality}{suffix}"
        write_picture(Picture(pixels), path, SaveOptions(quality=quality))
        results.append((error(read_picture(path).pixels, pixels), path.stat().st_size))
    assert results[1][0] < results[0][0] / 3
    assert results[1][1] > results[0][1]


def test_a_png_joined_from_strips_is_one_sound_stream(monkeypatch):
    monkeypatch.setattr(png, "_STRIP_BYTES", 1000)
    file = io.BytesIO(encode_picture(Picture(noise()))[0])
    stream = b"".join(file.read(size) for kind, size in png_chunks.walk(file) if kind == b"IDAT")
    assert len(zlib.decompress(stream)) == 32 * (1 + 48 * 3)
    assert np.array_equal(Image.open(file), noise())


def test_a_chosen_resolution_is_not_stripped(tmp_path):
    picture = Picture(smooth(), Metadata(dpi=(300, 300), dpi_is_chosen=True))
    write_picture(picture, tmp_path / "a.png", SaveOptions(keep_metadata=False))
    assert read_picture(tmp_path / "a.png").metadata.dpi == (300, 300)


def test_webp_at_100_is_lossless(tmp_path):
    write_picture(Picture(noise(channels=4)), tmp_path / "a.webp", SaveOptions(quality=100))
    assert np.array_equal(Image.open(tmp_path / "a.webp"), noise(channels=4))


@pytest.mark.parametrize(
    ("size", "channels", "dtype", "quality"),
    [((300, 200), 3, np.uint8, 80), ((301, 199), 4, np.uint8, 80), ((260, 130), 2, np.uint16, 95)],
)
def test_a_large_avif_is_a_grid_that_two_other_readers_open(
    tmp_path, monkeypatch, size, channels, dtype, quality
):
    monkeypatch.setattr(avif_grid, "SINGLE_FRAME_PIXELS", 1000)
    monkeypatch.setattr(avif_grid, "CELL", 128)
    icc = samples.profile("DisplayP3") if channels > 2 else None
    metadata = Metadata(icc=icc, exif=samples.camera_exif(6), xmp=samples.XMP, dpi=(600, 600))
    picture = Picture(smooth(*size, channels, dtype), metadata)
    write_picture(picture, tmp_path / "a.avif", SaveOptions(quality=quality))
    assert b"grid" in (tmp_path / "a.avif").read_bytes()
    by_libheif, by_libavif = read_picture(tmp_path / "a.avif"), Image.open(tmp_path / "a.avif")
    assert error(by_libheif.rgb8(), picture.rgb8()) < 1
    assert error(from_pil(by_libavif).rgb8(), picture.rgb8()) < 1
    assert (by_libheif.bits, by_libheif.metadata.dpi) == (picture.bits, (600, 600))
    assert by_libavif.info.get("icc_profile") == icc
    assert (b"nclx\0\2\0\2" in (tmp_path / "a.avif").read_bytes()) == bool(icc)
    assert samples.ARTIST.encode() in by_libavif.info["exif"]
    assert "Été".encode() in by_libavif.info["xmp"]


@pytest.mark.parametrize(
    ("name", "side"), [("a.webp", 16_383), ("a.jpg", 65_500), ("a.avif", 16_384)]
)
def test_a_format_holds_its_longest_side_and_refuses_more(tmp_path, name, side):
    write_picture(Picture(np.zeros((2, side, 3), np.uint8)), tmp_path / name)
    assert read_picture(tmp_path / name).size == (side, 2)
    with pytest.raises(LBNetError, match=f"at most {side:,} a side. Save as PNG or TIFF"):
        check_output(tmp_path / name, (2, side + 1), SaveOptions())


def test_an_encoder_that_needs_more_than_is_free_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "free_memory", lambda: 2 * 10**9)
    check_output(tmp_path / "a.webp", (16_000, 12_000), SaveOptions())
    with pytest.raises(LBNetError, match=r"needs 3\.5 GB of memory.*Save as PNG or TIFF"):
        check_output(tmp_path / "a.webp", (16_000, 12_000), SaveOptions(quality=100))


def test_a_place_that_cannot_be_written_is_said_beforehand(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder.png").mkdir()
    for path in (tmp_path / "file" / "new" / "a.png", tmp_path / "folder.png"):
        with pytest.raises(LBNetError, match=r"Cannot save .*Choose another"):
            check_output(path, (8, 8), SaveOptions())
    check_output(tmp_path / "new" / "a.png", (8, 8), SaveOptions())
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "folder.png"]


def test_a_name_never_lies_about_its_format(tmp_path):
    with pytest.raises(LBNetError, match=r"as JPEG: its name must end in \.jpg"):
        check_output(tmp_path / "a.png", (8, 8), SaveOptions("jpg"))
    with pytest.raises(LBNetError, match=r"must end in one of \.png"):
        check_output(tmp_path / "a.pcx", (8, 8), SaveOptions())
    with pytest.raises(LBNetError, match="Choose one of png, jpeg"):
        SaveOptions("pcx")
    with pytest.raises(LBNetError, match="from 1 to 100"):
        SaveOptions(quality=0)


class FullDisk(io.FileIO):
    def write(self, data):
        if self.tell() + len(data) > 10_000:
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().write(data)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_full_disk_or_a_stop_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, suffix):
    path, picture, stop = tmp_path / f"a{suffix}", Picture(noise(200, 200)), threading.Event()
    path.write_bytes(b"old")
    stop.set()
    with pytest.raises(Cancelled):
        write_picture(picture, path, stop=stop)
    with monkeypatch.context() as patch, pytest.raises(LBNetError, match="No space left on device"):
        patch.setattr(Path, "open", lambda self, mode: FullDisk(self, mode))
        write_picture(picture, path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_a_process_that_dies_while_saving_leaves_nothing_under_the_name(tmp_path):
    script = """
import os, pathlib, sys, numpy
from lbnet.images.picture import Picture
from lbnet.images.write import write_picture
class DieMidway:
    def is_set(self):
        files = pathlib.Path(sys.argv[1]).parent.iterdir()
        return any(file.stat().st_size for file in files) and os._exit(9)
pixels = numpy.random.default_rng(0).integers(0, 255, (2000, 2000, 3), "uint8")
write_picture(Picture(pixels), pathlib.Path(sys.argv[1]), stop=DieMidway())
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "a.png"]).returncode == 9
    (left,) = tmp_path.iterdir()
    assert left.name.startswith(".")
    assert left.stat().st_size > 0


def test_a_file_that_must_not_be_replaced_is_not(tmp_path):
    (tmp_path / "a.png").write_bytes(b"old")
    with pytest.raises(AlreadyExists):
        write_picture(Picture(smooth()), str(tmp_path / "a.png"), replace=False)
    assert (tmp_path / "a.png").read_bytes() == b"old"


@pytest.mark.parametrize("suffix", [*SUFFIXES, *MORE_SUFFIXES])
def test_results_are_marked_even_when_stripped_and_other_pictures_are_not(tmp_path, suffix):
    original, path = Picture(samples.card()), tmp_path / f"a{suffix}"
    write_picture(original, path)
    assert not is_our_result(path)
    write_picture(original.with_pixels(original.pixels), path, SaveOptions(keep_metadata=False))
    assert is_our_result(path)
    again = read_picture(path)
    assert again.metadata.is_result
    assert error(again.rgb8(), original.pixels) < 4
    if suffix != ".jxl":
        assert error(np.asarray(Image.open(path).convert("RGB")), original.pixels) < 4
    assert not any(map(is_our_result, (tmp_path, tmp_path / "none.png")))


@pytest.mark.parametrize("suffix", [*SUFFIXES, *MORE_SUFFIXES])
def test_bytes_in_memory_are_those_of_the_file(tmp_path, suffix):
    write_picture(Picture(smooth()), tmp_path / f"a{suffix}")
    data, _ = encode_picture(Picture(smooth()), SaveOptions(suffix))
    assert data == (tmp_path / f"a{suffix}").read_bytes()
    assert SaveOptions("same").for_source(decode_header(data, "a")) == SaveOptions(suffix)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_pixels_that_are_still_filling_give_the_same_file(tmp_path, suffix):
    final, asked = noise(1000, 400, 4), []
    filling = np.zeros_like(final)

    def rows_ready(bottom):
        asked.append(bottom)
        filling[:bottom] = final[:bottom]

    write_picture(Picture(filling), tmp_path / f"a{suffix}", rows_ready=rows_ready)
    assert (len(asked) > 1) == (suffix != ".tif")
    whole, _ = encode_picture(Picture(final), SaveOptions(suffix))
    assert (tmp_path / f"a{suffix}").read_bytes() == whole


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("channels", [3, 4])
def test_written_rows_give_their_memory_back_and_are_not_read_again(tmp_path, suffix, channels):
    final = noise(2000, 1500, channels) | 1
    final[..., 3:] = 255
    whole, notices = encode_picture(Picture(final), SaveOptions(suffix))
    assert final.all()  # a finished picture is never used up
    path = tmp_path / f"a{suffix}"
    assert write_picture(Picture(final), path, rows_ready=lambda _: None) == notices
    assert path.read_bytes() == whole
    assert final.all() != (channels == 3 and sys.platform == "linux")


def test_giving_memory_back_spares_the_bytes_round_it():
    pixels = np.ones((9000, 1000, 1), np.uint8)
    give_back(pixels[::2])
    give_back(pixels[:3])
    assert pixels.all()
    give_back(pixels[2000:7000])
    assert pixels[:2000].all()
    assert pixels[7000:].all()


@pytest.mark.parametrize("quality", [89, 90])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_jpeg_made_of_strips_has_the_pixels_of_one_made_whole(quality, channels):
    pixels = noise(53, 301, channels)
    ours, _ = encode_picture(Picture(pixels), SaveOptions("jpeg", quality))
    whole = vips.from_pixels(pixels).jpegsave_buffer(Q=quality)
    assert np.array_equal(Image.open(io.BytesIO(ours)), Image.open(io.BytesIO(whole)))
