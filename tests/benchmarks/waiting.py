"""What users wait for besides the network: `python -m tests.benchmarks.waiting`."""

import tempfile
from functools import partial
from pathlib import Path

from PIL import Image

from lbnet import Upscaler
from lbnet.evaluation.metrics import psnr, ssim
from lbnet.training.config import TrainingConfig
from lbnet.training.events import Progress
from lbnet.training.trainer import Trainer
from tests.benchmarks.timing import best_seconds, photo, run_command, run_python


def start_up(folder):
    Image.fromarray(photo(64, 64)).save(icon := folder / "icon.png")
    runs = {
        "import torch": partial(run_python, "-c", "import torch"),
        "lbnet --help": partial(run_command, "--help"),
        "lbnet upscale, 64×64": partial(run_command, "upscale", icon, "--overwrite"),
    }
    rounds = [[run()[0] for run in runs.values()] for _ in range(5)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    for name, seconds in zip(runs, best, strict=True):
        print(f"{name}: {seconds:.2f} s, {seconds / best[0]:.2f} of importing torch", flush=True)


def pictures(folder):
    upscaler = Upscaler.load()
    icon, web = photo(64, 64), photo(600, 400)
    print(f"Python, 64×64: {best_seconds(partial(upscaler.upscale, icon)):.2f} s")
    print(f"Python, 600×400: {best_seconds(partial(upscaler.upscale, web), 1):.1f} s")
    Image.fromarray(web).save(folder / "web.jpg")
    print(f"lbnet upscale, 600×400: {run_command('upscale', folder / 'web.jpg')[0]:.1f} s")
    (folder / "many").mkdir()
    for number in range(500):
        Image.fromarray(photo(32, 32, number)).save(folder / "many" / f"{number}.png")
    print(f"lbnet upscale, 500 of 32×32: {run_command('upscale', folder / 'many')[0]:.1f} s")


def scoring_and_training(folder):
    first, second = photo(1000, 1000), photo(1000, 1000, 1)
    seconds = best_seconds(lambda: (psnr(first, second, 4), ssim(first, second, 4)))
    print(f"PSNR and SSIM of a megapixel: {seconds:.2f} s")
    paths = folder / "first.png", folder / "second.png"
    for path, pixels in zip(paths, (first, second), strict=True):
        Image.fromarray(pixels).save(path)
    for name, start in (("the CNN alone", 1), ("the whole network", 0)):
        config = TrainingConfig(images=paths, minutes=0.1, transformer_from=start)
        events = Trainer(config, folder / name).run()
        rate = max(event.patches_per_second for event in events if isinstance(event, Progress))
        print(f"Training {name}: {rate:.1f} patches a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (start_up, pictures, scoring_and_training):
            part(Path(scratch))
