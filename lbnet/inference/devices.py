"""The devices that can run the network, and what suits each."""

from dataclasses import dataclass
from functools import cache

import psutil
import torch

from lbnet.errors import LBNetError
from lbnet.inference.options import EngineOptions

CORES = min(torch.get_num_threads(), psutil.cpu_count() or 1)
"""Read once, as torch chose it: this honours OMP_NUM_THREADS and the process's affinity."""


@dataclass(frozen=True)
class Device:
    name: str
    """As `--device` takes it."""
    label: str

    @property
    def is_cpu(self) -> bool:
        return self.name == "cpu"


CPU = Device("cpu", f"CPU, {CORES} core{'s' * (CORES > 1)}")


@cache
def list_devices() -> list[Device]:
    """The best first. The CPU is always there, and last."""
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return [*(Device(f"cuda:{n}", torch.cuda.get_device_name(n)) for n in range(count)), CPU]


def find_device(name: str) -> Device:
    if name == "cpu":
        return CPU
    for device in list_devices():
        if name in ("auto", device.name, device.name.partition(":")[0]):
            return device
    names = ", ".join(device.name for device in list_devices())
    raise LBNetError(f"There is no device {name!r} here. Choose from: auto, {names}.")


def find_torch_device(name: str) -> Device:
    """For work that only torch can do, such as training."""
    return find_device(name)


def device_for(options: EngineOptions) -> Device:
    return find_device(options.device)


def fast_precision(device: Device) -> torch.dtype:
    """The type for the network's trunk: 16 bits only where the hardware is built for them."""
    if device.is_cpu:
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    has_tensor_cores = torch.cuda.get_device_capability(device.name) >= (7, 0)
    # GTX 16xx cards claim them, and give black pictures in half precision.
    return torch.float16 if has_tensor_cores and "GTX 16" not in device.label else torch.float32
