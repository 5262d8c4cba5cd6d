"""Instant: a linear filter, and beside it a plain chain of convolutions for what that misses."""

from collections.abc import Hashable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, pixel_shuffle, pixel_unshuffle

from lbnet.networks import base
from lbnet.networks.base import MIDDLE, SPREAD, Network, Pairs, extend, in_fp32, to_trunk_type
from lbnet.networks.configs import InstantConfig
from lbnet.networks.instant_int8 import Int8Instant, Layer

TAIL_GAIN = 0.25
"""What the filter misses is small. Without this, the optimiser's steps would swamp it."""


class Link(nn.Conv2d):
    """A 3×3 convolution and a ReLU. It learns its difference from the identity."""

    identity: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 3, padding=1)
        self.register_buffer("identity", nn.init.dirac_(torch.empty_like(self.weight)), False)

    def forward(self, x: Tensor) -> Tensor:
        return conv2d(x, self.weight + self.identity, self.bias, padding=1).relu_()


class Instant(Network):
    config: InstantConfig
    SCALE_LAYERS = ("filter", "tail")

    def __init__(self, config: InstantConfig) -> None:
        super().__init__()
        self.config = config
        outputs = 3 * config.scale**2
        self.filter = nn.Conv2d(3, outputs, 5)
        self.head = nn.Conv2d(3, config.channels, 3)
        self.chain = nn.Sequential(*(Link(config.channels) for _ in range(config.layers)))
        self.tail = nn.Conv2d(config.channels, outputs, 3, padding=1)

    def forward(self, image: Tensor) -> Tensor:
        """[B, 3, H, W] -> [B, 3, scale H, scale W]"""
        x = (image - MIDDLE) / SPREAD
        missed = self.tail(self.features(x))
        with in_fp32(x):
            cells = torch.add(self.filter(extend(x, 2)), missed, alpha=TAIL_GAIN)
        return pixel_shuffle(cells.mul_(SPREAD).add_(MIDDLE), self.config.scale)

    def features(self, x: Tensor) -> Tensor:
        with in_fp32(x):
            shallow = self.head(extend(x, 1))
        return self.chain(to_trunk_type(shallow, self.tail.weight).relu_())

    @torch.no_grad()
    def start_as_filter(self) -> None:
        base.start_on_detail(self.head)
        self.get_parameter("head.bias")[:3] = MIDDLE / SPREAD  # so that black passes the ReLU
        base.silence(self.chain)

    @torch.no_grad()
    def fit_scale_layers(self, pairs: Pairs) -> None:
        scale = self.config.scale
        units = [[(levels - MIDDLE) / SPREAD for levels in pair] for pair in pairs]
        cells = [(x, pixel_unshuffle(truth, scale)) for x, truth in units]
        self._fit_filter(cells)
        missed = ((x, (wanted - self.filter(extend(x, 2))) / TAIL_GAIN) for x, wanted in cells)
        base.fit(self.tail, ((self.features(x), wanted) for x, wanted in missed), ridge=0.02)

    def _fit_filter(self, cells: Pairs) -> None:
        """One for each colour alike. Photos hold too little colour to fit a mix of them, which
        would draw a grid beside coloured edges."""
        places = self.config.scale**2
        single = nn.Conv2d(1, places, 5, device=self.device)
        planes = ((extend(x, 2).flatten(0, 1)[:, None], wanted) for x, wanted in cells)
        base.fit(single, ((x, y.reshape(-1, places, *y.shape[2:])) for x, y in planes), ridge=1e-5)
        weight = torch.kron(torch.eye(3, device=self.device)[:, :, None, None], single.weight)
        self.filter.load_state_dict(
            {"weight": weight, "bias": single.get_parameter("bias").repeat(3)}
        )

    def freeze_for_fast_recipe(self) -> None:
        self.filter.requires_grad_(False)

    def matrices(self) -> Iterator[tuple[nn.Parameter, float, Hashable]]:
        return ((weight, 1, None) for weight in self.chain.parameters() if weight.ndim > 1)

    @torch.no_grad()
    def quicken(self, device: str, precision: torch.dtype) -> nn.Module:
        if precision != torch.int8:
            self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self.chain.to(precision)
            self.tail.to(precision)
            return self
        weight, bias = _from_levels(self.filter)
        tail = self.tail.weight, self.get_parameter("tail.bias")
        return Int8Instant(
            (weight * SPREAD, bias * SPREAD + MIDDLE),
            _from_levels(self.head),
            [(link.weight + link.identity, link.bias) for link in self.chain],  # type: ignore[operator,misc]
            (tail[0] * (TAIL_GAIN * SPREAD), tail[1] * (TAIL_GAIN * SPREAD)),
        )


def _from_levels(layer: nn.Conv2d) -> Layer:
    assert layer.bias is not None
    weight = layer.weight / SPREAD
    return weight, layer.bias - MIDDLE * weight.sum((1, 2, 3))
