"""One optimisation step, and what makes it quick on a GPU."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils._triton import has_triton

from lbnet.hardware.cuda_graphs import capturing
from lbnet.hardware.precision import cuda_fp32, has_bf16
from lbnet.networks.base import Distance, Network
from lbnet.networks.configs import Attention
from lbnet.training.data.patches import Batch
from lbnet.training.recipes import Recipe

STEPS_BEFORE_CAPTURE = 3


def as_levels(pixels: Tensor) -> Tensor:
    """uint8 [B, H, W, 3] -> float [B, 3, H, W], still with the channels last in memory."""
    return pixels.permute(0, 3, 1, 2).float()


class Objective(nn.Module):
    """A batch's loss, with the trunk in bf16 where the hardware has it. Weights stay in fp32."""

    def __init__(self, network: Network, distance: Distance) -> None:
        super().__init__()
        self.network, self.distance = network, distance
        self.reduced = has_bf16(network.device)

    def forward(self, inputs: Tensor, truths: Tensor, damage: Tensor) -> Tensor:
        with torch.autocast(inputs.device.type, torch.bfloat16, self.reduced, cache_enabled=False):
            return self.network.loss(as_levels(inputs), as_levels(truths), damage, self.distance)


class Stepper:
    def __init__(
        self, network: Network, recipe: Recipe, compiled: bool, late_encoder: bool
    ) -> None:
        self._network, self._recipe, self._device = network, recipe, network.device
        objective = Objective(network, recipe.loss)
        self._objective: nn.Module = objective
        self._loss_sum, self._steps = torch.zeros((), device=self._device), 0
        on_gpu, distributed = self._device.type == "cuda", torch.distributed.is_initialized()
        self._compiling: Callable[[], AbstractContextManager[object]] = nullcontext
        if on_gpu:
            parts = network.prepare_for_gpu_training()
        if on_gpu and compiled and has_triton():
            # Without a compiler they run as they are.
            self._compiling = lambda: torch._dynamo.config.patch(suppress_errors=True)
            for part in parts:
                part.compile(dynamic=False)
            objective.distance = torch.compile(recipe.loss, dynamic=False)
        if distributed:
            self._objective = DistributedDataParallel(
                objective, find_unused_parameters=late_encoder
            )
        self._graphed = on_gpu and not distributed
        self._replays: dict[Attention | None, _Replay] = {}

    def step(self, batch: Batch, attention: Attention | None) -> None:
        self._steps += 1
        self._network.attend_in(attention)
        if not self._graphed:
            self.update(batch)
            return
        if attention not in self._replays:
            self._replays = {attention: _Replay(self, batch)}
        self._replays[attention].step(batch)

    def update(self, batch: Batch) -> None:
        self._objective.zero_grad()
        with cuda_fp32("tf32", tuned=True), self._compiling():
            loss = self._objective(*batch)
            loss.backward()
            for optimiser in self._recipe.optimisers:
                optimiser.step()
        self._loss_sum += loss.detach()

    def take_mean_loss(self) -> float:
        """Since the last call. This waits for the GPU, so ask seldom."""
        mean = self._loss_sum.item() / max(self._steps, 1)
        self._loss_sum.zero_()
        self._steps = 0
        return mean


class _Replay:
    """The whole step as one CUDA graph. Launching its 4,000 kernels one by one takes longer."""

    def __init__(self, stepper: Stepper, example: Batch) -> None:
        self._batch = tuple(part.clone() for part in example)
        self._update = lambda: stepper.update(self._batch)
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()
        self._calls = 0

    def step(self, batch: Batch) -> None:
        for slot, part in zip(self._batch, batch, strict=True):
            slot.copy_(part)
        self._calls += 1
        if self._calls <= STEPS_BEFORE_CAPTURE:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._update()
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        if self._calls == STEPS_BEFORE_CAPTURE + 1:
            with capturing(self._graph, self._stream):
                self._update()
        self._graph.replay()
