"""Names, folders and streams that the system makes difficult."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lbnet.cli import upscale as command
from lbnet.inference.upscaler import Upscaler
from tests.images.samples import save, smooth

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's names and devices")


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save(smooth(8, 8), Path("a.png"))


def test_a_tilde_that_names_no_user_is_part_of_the_name(upscale):
    assert upscale("a.png", "-o", "~draft.png") == (0, "~draft.png\n", "")


def test_a_name_that_is_not_utf8_works(upscale, photo):
    photo.rename(os.fsdecode(b"caf\xe9.png"))
    assert upscale(".").status == 0
    assert os.listdir(b"upscaled") == [b"caf\xe9_x2.png"]  # noqa: PTH208


def test_1100_nested_folders_are_mirrored(upscale, photo):
    folder = Path()
    try:
        for _ in range(1100):
            (folder := folder / "d").mkdir()
        photo.rename(folder / "a.png")
        assert upscale("d", "-o", "e").status == 0
        assert Path("e", *folder.parts[1:], "a_x2.png").exists()
    finally:
        subprocess.run(["rm", "-rf", "d", "e"], check=True)  # too deep for pytest's own tidying


@pytest.mark.parametrize("bad", ["loop", "n" * 300], ids=["loop", "long"])
@pytest.mark.parametrize(
    "arguments",
    [
        "upscale {}",
        "upscale a.png -o {}/b.png",
        "upscale . -o {}",
        "upscale a.png -m {}/m.safetensors",
        "eval {}",
        "train {} --out run",
        "models add {}",
        "export {}/m.safetensors -o m.onnx",
    ],
)
def test_a_circle_of_links_or_a_long_name_is_one_line(lbnet, arguments, bad):
    Path("loop").symlink_to("loop")
    outcome = lbnet(*arguments.format(bad).split())
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert outcome.err.startswith("Error: ")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: Path("loop").resolve(strict=True), "symbolic links"),
        (lambda: os.fsdecode(b'x = 1\ny = "/caf\xe9"').encode(), "not valid UTF-8"),
        (lambda: bytearray(1 << 60), "not enough memory"),
    ],
)
def test_what_the_system_refuses_is_one_line_in_any_command(lbnet, monkeypatch, fault, message):
    Path("loop").symlink_to("loop")
    monkeypatch.setattr(command, "EngineOptions", lambda **_: fault())
    outcome = lbnet("upscale", "a.png")
    assert (outcome.status, outcome.err.count("\n")) == (1, 1)
    assert message in outcome.err


@pytest.mark.parametrize(
    ("unbuffered", "place"), [("", "Cannot write to standard output: "), ("1", "")]
)
def test_a_full_standard_output_is_one_line(monkeypatch, unbuffered, place):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "lbnet", "--version"]
        root = Path(__file__).resolve().parents[2]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, cwd=root)
    assert done.returncode == 1
    assert done.stderr == f"Error: {place}No space left on device.\n"


@pytest.mark.parametrize("fault", [MemoryError(), RuntimeError("odd")])
def test_one_failure_ends_one_picture_and_verbose_gives_its_cause(upscale, monkeypatch, fault):
    def start(upscaler, picture):
        if picture.width == 8:
            raise fault
        return usual(upscaler, picture)

    usual = Upscaler.start
    monkeypatch.setattr(Upscaler, "start", start)
    monkeypatch.setattr(logging.getLogger("lbnet"), "handlers", [])
    save(smooth(9, 9), Path("b.png"))
    quiet = upscale("a.png", "b.png")
    assert (quiet.status, quiet.out) == (1, "b_x2.png\n")
    assert quiet.err.startswith("Error: a.png: ") and "Traceback" not in quiet.err
    assert "in start" in upscale("a.png", "--verbose").err
