"""What the benchmarks share: a clock, the machine's matrix rate, and inputs."""

import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import torch

from lbnet.images.resample import resize


def best_seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def run_python(*arguments):
    """The seconds that a new Python process takes, and its peak memory in bytes."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], **quiet)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.01)
    assert process.returncode == 0, arguments
    return time.perf_counter() - start, peak


def run_command(*arguments):
    return run_python("-m", "lbnet", *arguments)


def matrix_rate():
    """The CPU's FLOP/s on a 4096×288 by 288×432 product: the faster of fp32 and bf16."""

    def rate(dtype, repeats):
        left, right = torch.randn(4096, 288).to(dtype), torch.randn(288, 432).to(dtype)
        return 2 * 4096 * 288 * 432 / best_seconds(lambda: left @ right, repeats)

    fp32 = rate(torch.float32, 200)
    emulated = rate(torch.bfloat16, 2) < fp32 / 4
    return fp32 if emulated else max(fp32, rate(torch.bfloat16, 200))


def photo(width, height, seed=0):
    """Noise with a photo's spectrum, so that codecs have a photo's work."""
    random = np.random.default_rng(seed)
    levels = np.full((1, 1, 3), 128.0)
    for cell in (128, 32, 8, 2):
        size = max(width // cell, 1), max(height // cell, 1)
        levels = resize(levels, size) + random.normal(0, 3 * cell**0.5, (size[1], size[0], 1))
        levels += random.normal(0, cell / 6, levels.shape)
    return resize(levels.clip(0, 255).astype(np.uint8), (width, height))
