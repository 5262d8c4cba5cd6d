"""The steps that use the command line. Each returns a line for the report."""

import json
import os
import pickle
import shutil
import time
from pathlib import Path

import numpy as np
import pyvips
import safetensors.numpy
from bench import ROOT, WINDOWS, Bench
from PIL import Image

from lbnet.images.formats import FORMATS
from lbnet.images.picture import Picture
from lbnet.images.read import read_picture
from lbnet.images.write import write_picture
from lbnet.inference.backends.webgpu import host
from lbnet.models.onnx_runtime import load_onnxruntime

SAMPLE = ROOT / "resources" / "sample.png"
SIZE = (96, 64)
MEAN_ERROR_LEVELS = 12
SWIFTSHADER = os.environ.get("LBNET_SWIFTSHADER", "/usr/lib/chromium/vk_swiftshader_icd.json")


def start_up(bench: Bench) -> str:
    seconds = []
    for _ in range(3):
        began = time.monotonic()
        assert "upscale" in bench.lbnet("--help")
        seconds.append(time.monotonic() - began)
    return f"--help in {seconds[0]:.2f} s at first, then {min(seconds[1:]):.2f} s"


def upscale(bench: Bench) -> str:
    small = _small()
    small.save(bench.folder / "фото 1.jpg", quality=90)
    shutil.copy(Path(__file__).with_name("sample.heic"), bench.folder / "写真 2.heic")
    deep = pyvips.Image.new_from_array(np.asarray(small, np.uint16) * 257, interpretation="rgb16")
    (bench.folder / "deep 3.png").write_bytes(deep.pngsave_buffer(bitdepth=16))
    out = bench.folder / "готово"
    bench.lbnet("upscale", "фото 1.jpg", "写真 2.heic", "deep 3.png", "-o", out, "--format", "png")
    expected = np.asarray(small.resize((SIZE[0] * 4, SIZE[1] * 4), Image.Resampling.LANCZOS))
    for stem, top in (("фото 1", 255), ("写真 2", 255), ("deep 3", 65535)):
        result = pyvips.Image.new_from_buffer((out / f"{stem}_x4.png").read_bytes(), "").numpy()
        assert np.iinfo(result.dtype).max == top, f"{stem} changed its depth"
        error = np.abs(result * (255 / top) - expected).mean()
        assert error < MEAN_ERROR_LEVELS, f"{stem} is {error:.1f} levels from its input"
    return "a JPEG, a HEIC and a 16-bit PNG"


def precision(bench: Bench) -> str:
    """The other pictures are too small for fewer bits, which give way to fp32 with no notice."""
    Image.open(SAMPLE).resize((128, 128)).save(bench.folder / "larger.png")
    results = []
    for choice in ("auto", "fp32"):
        result = bench.folder / f"{choice}.png"
        bench.lbnet("upscale", "larger.png", "-o", result, "--device=cpu", f"--precision={choice}")
        results.append(np.asarray(Image.open(result), int))
    difference = np.abs(results[0] - results[1]).mean()
    assert difference < 0.5, f"auto is {difference:.1f} levels from fp32"
    return f"{difference:.2f} levels from fp32" if difference else "fp32 only on this CPU"


def convert(bench: Bench) -> str:
    """Every codec is loaded both ways."""
    names = [f"снимок.{name}" for name in FORMATS]
    for name in names:
        write_picture(Picture(np.asarray(_small())), bench.folder / name)
    options = ("--model", "lanczos", "--scale", "2", "--format", "same")
    results = bench.lbnet("upscale", *names, *options).splitlines()
    assert len(results) == len(names)
    for name in results:
        _check_likeness(bench.folder / name)
    return f"read and saved {', '.join(FORMATS)}"


def instant(bench: Bench) -> str:
    Image.open(SAMPLE).resize((400, 400)).save(bench.folder / "tiles.png")
    bench.lbnet("upscale", "tiles.png", "--model", "instant", "--format", "jpeg")
    _check_likeness(bench.folder / "tiles_x4.jpg", Image.open(SAMPLE))
    return "several tiles, saved while they were computed"


def restore(bench: Bench) -> str:
    clean = np.asarray(Image.open(SAMPLE).convert("RGB"), float)
    noisy = (clean + np.random.default_rng(0).normal(0, 20, clean.shape)).clip(0, 255)
    Image.fromarray(noisy.astype(np.uint8)).save(bench.folder / "noisy.png")
    bench.lbnet("upscale", "noisy.png", "--scale", "1")
    restored = np.asarray(Image.open(bench.folder / "noisy_x1.png"))
    before, after = (np.abs(pixels - clean).mean() for pixels in (noisy, restored))
    assert after < 0.8 * before, f"the noise went from {before:.1f} to {after:.1f} levels"
    return f"noise from {before:.1f} to {after:.1f} levels"


def others_model(bench: Bench) -> str:
    """Real-ESRGAN's compact network. With zero weights, it gives each pixel four times."""
    shapes = {"0": (8, 3, 3, 3), "1": (8,), "2": (8, 8, 3, 3), "3": (8,), "4": (12, 8, 3, 3)}
    weights = {f"body.{n}.weight": np.zeros(shape, "f4") for n, shape in shapes.items()}
    weights |= {f"body.{n}.bias": np.zeros(shapes[n][0], "f4") for n in "024"}
    (bench.folder / "чужая.safetensors").write_bytes(safetensors.numpy.save(weights))
    bench.lbnet("upscale", "фото 1.jpg", "-o", "other.png", "--model", "чужая.safetensors")
    _check_likeness(bench.folder / "other.png")
    return "a network that spandrel reads"


def animation(bench: Bench) -> str:
    first, *later = (_small().rotate(angle) for angle in (0, 10, 20))
    names = [f"clip.{suffix}" for suffix in ("gif", "webp", "png", "avif")]
    for name in names:
        first.save(bench.folder / name, append_images=later, save_all=True, duration=70)
    bench.lbnet("upscale", *names, "--model", "instant", "--scale", "2")
    for name in names:
        with Image.open(bench.folder / name.replace(".", "_x2.")) as clip:
            clip.load()
            assert (clip.n_frames, clip.info["duration"]) == (3, 70), f"{name}: {clip.info}"
    return "three frames with their timing, in four formats"


def _small() -> Image.Image:
    return Image.open(SAMPLE).resize(SIZE, box=(0, 48, 288, 240))  # as sample.heic was made


def _check_likeness(result: Path, source: Image.Image | None = None) -> None:
    large = read_picture(result)
    expected = (source or _small()).resize(large.size, Image.Resampling.LANCZOS)
    error = np.abs(large.rgb8().astype(float) - expected).mean()
    assert error < MEAN_ERROR_LEVELS, f"{result.name} is {error:.1f} levels from its input"


def webgpu(bench: Bench) -> str:
    """With no GPU, Chromium's software driver stands in. Failing that, the host must answer."""
    if not WINDOWS and Path(SWIFTSHADER).exists():
        Image.open(SAMPLE).resize((6, 5)).save(bench.folder / "tiny.png")
        options = ("--model", "lbnet-t", "--attention", "4", "--device", "webgpu")
        bench.lbnet("upscale", "tiny.png", *options, VK_ICD_FILENAMES=SWIFTSHADER)
        return "upscaled on SwiftShader"
    with bench.start("lbnet", "webgpu-host") as process:
        pickle.dump((host.adapters, ()), process.stdin.buffer)
        process.stdin.close()
        adapters, error = pickle.load(process.stdout.buffer)
    assert error is None, error
    return f"nothing was run; the host lists {len(adapters)} adapters"


def export(bench: Bench) -> str:
    file = bench.folder / "модель.onnx"
    bench.lbnet("export", "lbnet-t", "--scale", "2", "-o", file)
    session = load_onnxruntime().InferenceSession(file.read_bytes())
    [result] = session.run(None, {"input": np.zeros((1, 3, 32, 32), "f4")})
    assert result.shape == (1, 3, 64, 64) and np.isfinite(result).all()
    bench.lbnet("upscale", "фото 1.jpg", "-o", "onnx.png", "--model", file)
    _check_likeness(bench.folder / "onnx.png")
    return "the ONNX file runs, and serves as a model"


def train_with_workers(bench: Bench) -> str:
    """A data worker is the frozen program again, and that is easily broken."""
    options = ("--model", "instant", "--scale", "2", "--steps", "2", "--set", "workers=1")
    bench.lbnet("train", bench.pictures, "--out", "прогон", *options)
    assert (bench.folder / "прогон" / "last.safetensors").exists()
    return "2 steps from scratch"


def evaluate(bench: Bench) -> str:
    model = bench.run_folder() / "best.safetensors"
    [score] = json.loads(bench.lbnet("eval", bench.pictures, "--model", model, "--json"))
    assert score["psnr"] > 20, score
    return f"the Train page's model scores {score['psnr']:.2f} dB"


BEFORE_TRAINING = (
    start_up,
    upscale,
    precision,
    convert,
    instant,
    restore,
    others_model,
    animation,
    webgpu,
)
AFTER_TRAINING = (evaluate, export, train_with_workers)
