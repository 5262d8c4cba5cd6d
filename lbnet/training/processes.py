"""The processes that train one network together under `torchrun`. Mostly there is only one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from lbnet.hardware.devices import Device, find_torch_device


@dataclass(frozen=True)
class ProcessGroup:
    device: Device
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        """The leader alone writes files, keeps the time and decides when to stop."""
        return self.rank == 0

    def from_leader[Value](self, value: Value) -> Value:
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box, device=torch.device("cpu"))
        return box[0]


@contextmanager
def join_process_group(device_name: str) -> Iterator[ProcessGroup]:
    device = find_torch_device(device_name)
    launched = int(os.environ.get("WORLD_SIZE", 1)) > 1
    if not device.is_cpu:
        device = find_torch_device(f"cuda:{os.environ['LOCAL_RANK']}") if launched else device
        torch.cuda.set_device(device.name)
    if not launched:
        yield ProcessGroup(device)
        return
    distributed.init_process_group("gloo" if device.is_cpu else "cpu:gloo,cuda:nccl")
    try:
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
