"""Running one network on one device with PyTorch, and the steps that all runtimes share."""

import threading
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from lbnet.checkpoints.checkpoint import Checkpoint
from lbnet.images.picture import Pixels
from lbnet.inference.devices import Device
from lbnet.inference.overshoot import limit_overshoot
from lbnet.inference.speedups import prepare_for_inference
from lbnet.network.config import Attention


class NotFinite(ArithmeticError):
    """The network's output holds NaN or infinity."""


class WrongAnswer(RuntimeError):
    """A device's result for a known picture is not the CPU's."""


class Runtime(Protocol):
    def run(self, tiles: Pixels, attention: Attention) -> Pixels:
        """Enlarge [N, H, W, 3] in 0–255. uint8 gives uint8; float32 gives unclamped float32."""


def to_levels(source: Tensor) -> Tensor:
    return source.float().permute(0, 3, 1, 2)


def finish(large: Tensor, levels: Tensor, dtype: torch.dtype, attention: Attention) -> Tensor:
    """From the network's output for `levels` to pixels, whichever runtime computed it."""
    if attention != "published":  # that one is for reproducing the authors' results
        large = limit_overshoot(large, levels)
    large = large.permute(0, 2, 3, 1)
    if dtype == torch.uint8:
        large = large.add_(0.5).clamp_(0, 255)
    return large.to(dtype, memory_format=torch.contiguous_format).contiguous()


# One batch is queued at a time, so that waiting threads take no video memory.
_gpu_queue = threading.Lock()


class TorchRuntime:
    def __init__(self, checkpoint: Checkpoint, device: Device, precision: torch.dtype) -> None:
        self.device = device
        self.network = prepare_for_inference(checkpoint.build(), device.name, precision)

    @torch.inference_mode()
    def run(self, tiles: Pixels, attention: Attention) -> Pixels:
        source = torch.from_numpy(np.ascontiguousarray(tiles))
        if self.device.is_cpu:
            large, total = self._enlarge(source, attention)
        else:
            large, total = self._enlarge_on_gpu(source, attention)
        if not total.isfinite():
            raise NotFinite
        return large.numpy()

    def _enlarge(self, source: Tensor, attention: Attention) -> tuple[Tensor, Tensor]:
        levels = to_levels(source)
        large = self.network(levels, attention)
        total = large.sum()
        return finish(large, levels, source.dtype, attention), total

    def _enlarge_on_gpu(self, source: Tensor, attention: Attention) -> tuple[Tensor, Tensor]:
        """Nothing waits inside the queue, so the next thread keeps the GPU busy meanwhile."""
        with torch.cuda.device(self.device.name):
            source, finished = source.pin_memory(), torch.cuda.Event(blocking=True)
            # By default cuDNN rounds fp32 to 10 bits.
            with _gpu_queue, torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
                large, total = self._enlarge(source.cuda(non_blocking=True), attention)
                large, total = (
                    large.to("cpu", non_blocking=True),
                    total.to("cpu", non_blocking=True),
                )
                finished.record()
            finished.synchronize()
        return large, total
