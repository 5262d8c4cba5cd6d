"""The restorer: a small U-Net that is told the damage, and the estimator that tells it."""

from collections.abc import Hashable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pad, smooth_l1_loss

from lbnet.hardware.fused import add_convolved, convolve_relu
from lbnet.networks import base
from lbnet.networks.base import MIDDLE, SPREAD, Distance, Network, extend, in_fp32, to_trunk_type
from lbnet.networks.configs import RestorerConfig
from lbnet.networks.damage import Damage
from lbnet.networks.swapping import Variant, swap

MEASURES = len(Damage._fields)
CONTEXT = 64
MULTIPLE = 4
"""The sides are halved twice."""
TAIL_GAIN = 16
"""Levels for each unit of the last layer."""
STRUCTURE_WEIGHT = 10


class Estimator(nn.Module):
    """It learns where to look: blur shows at the sharpest edges, and noise where all is flat."""

    LOOKS = 4

    def __init__(self, channels: int) -> None:
        super().__init__()
        widths = [channels * quarters // 4 for quarters in (3, 6, 6, 8, 8)]
        self.head = nn.Conv2d(3, widths[0], 3)
        self.body = nn.Sequential()
        for inputs, outputs, stride in zip(widths, widths[1:], (2, 1, 2, 1), strict=False):
            self.body.extend([nn.Conv2d(inputs, outputs, 3, stride, 1), nn.ReLU(inplace=True)])
        self.interest = nn.Linear(widths[-1], self.LOOKS)
        self.mix = nn.Linear((self.LOOKS + 1) * widths[-1], 2 * CONTEXT)
        self.measure = nn.Linear(2 * CONTEXT, MEASURES)

    def forward(self, samples: Tensor) -> Tensor:
        """[B, samples of one picture, 3, H, W] -> [B, MEASURES]"""
        with in_fp32(samples):
            shallow = self.head((samples.flatten(0, 1) - MIDDLE) / (SPREAD / 2))
        deep = self.body(to_trunk_type(shallow, self.head.weight).relu_())
        with in_fp32(samples):
            places = deep.permute(0, 2, 3, 1).reshape(len(samples), -1, deep.shape[1])
            places = places.float().log1p()  # faint noise must count beside strong edges
            weights = pad(self.interest(places), (0, 1)).softmax(1)  # the last look is the mean
            return self.measure(self.mix((weights.mT @ places).flatten(1)).relu())


class Block(nn.Module):
    """Two convolutions beside the identity. The damage scales and shifts what lies between."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.steer = nn.Linear(CONTEXT, 2 * channels)
        self.leave = nn.Conv2d(channels, channels, 3, padding=1, bias=False)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        scale, shift = self.steer(context)[:, :, None, None].chunk(2, 1)
        return self.leave(self.enter(x).mul_(1 + scale).add_(shift).relu_()).add_(x)


class FusedBlock(Block, Variant):
    """For one picture on a CPU: the damage goes into the weights, and `x` is overwritten."""

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        scale, shift = self.steer(context).view(2, len(self.enter.weight))
        between = convolve_relu(x, self.enter.weight * (1 + scale[:, None, None, None]), shift)
        return add_convolved(x, between, self.leave.weight)


class Level(nn.Module):
    """The U-Net from one size down: blocks, the level at half the size, and more blocks."""

    def __init__(self, widths: list[int], depths: list[tuple[int, int]]) -> None:
        super().__init__()
        self.before, self.after = (
            nn.ModuleList(Block(widths[0]) for _ in range(count)) for count in depths[0]
        )
        self.inner = Level(widths[1:], depths[1:]) if widths[1:] else None
        if self.inner:
            self.down = nn.Conv2d(widths[0], widths[1], 2, 2, bias=False)
            self.up = nn.ConvTranspose2d(widths[1], widths[0], 2, 2, bias=False)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        for block in self.before:
            x = block(x, context)
        if self.inner:
            x = self.up(self.inner(self.down(x), context)).add_(x)
        for block in self.after:
            x = block(x, context)
        return x


class Restorer(Network):
    config: RestorerConfig

    def __init__(self, config: RestorerConfig) -> None:
        super().__init__()
        self.config = config
        channels = config.channels
        self.estimator = Estimator(channels)
        self.context = nn.Sequential(
            nn.Linear(MEASURES, CONTEXT), nn.SiLU(), nn.Linear(CONTEXT, CONTEXT), nn.SiLU()
        )
        self.head = nn.Conv2d(3, channels, 3)
        self.body = Level([channels, 2 * channels, 3 * channels], [(1, 1), (1, 2), (3, 0)])
        self.tail = nn.Conv2d(channels, 3, 3, padding=1)

    def forward(self, image: Tensor, damage: Tensor | None = None) -> Tensor:
        """[B, 3, H, W] with sides in MULTIPLEs, and [B, MEASURES] -> [B, 3, H, W]"""
        if damage is None:
            damage = self.estimator(image[:, None])
        with in_fp32(image):
            shallow = self.head(extend((image - MIDDLE) / SPREAD, 1))
            context = self.context(4 * damage - 1)
        x, context = (to_trunk_type(part, self.tail.weight) for part in (shallow, context))
        return torch.add(image, self.tail(self.body(x, context)), alpha=TAIL_GAIN)

    def loss(self, inputs: Tensor, truths: Tensor, damage: Tensor, distance: Distance) -> Tensor:
        """A whole picture's estimate lies between a patch's and the truth, so those are taught."""
        estimate = self.estimator(inputs[:, None])
        doubt = torch.linspace(0, 1, len(inputs), device=inputs.device)[:, None]
        restored = self(inputs, damage.lerp(estimate.detach(), doubt))
        error = distance(_as_enlarged(restored), _as_enlarged(truths))
        error = error + STRUCTURE_WEIGHT * _lost_structure(restored, truths)
        return error + _misjudgement(estimate, damage)

    @torch.no_grad()
    def start_as_filter(self) -> None:
        for head in (self.head, self.estimator.head):
            base.start_on_detail(head)
        for module in self.modules():
            if isinstance(module, Block):
                base.silence(module.leave)
                base.silence(module.steer)
        for layer in self.estimator.body:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
        self.tail.weight.mul_(0.1)

    def matrices(self) -> Iterator[tuple[nn.Parameter, float, Hashable]]:
        weights = (*self.body.parameters(), *self.estimator.body.parameters())
        yield from ((weight, 1, None) for weight in weights if weight.ndim == 4)
        yield self.get_parameter("estimator.mix.weight"), 1, None

    def for_export(self) -> nn.Module:
        return _DamageInPlanes(self)

    def quicken(self, device: str, precision: torch.dtype) -> nn.Module:
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if precision == torch.bfloat16:
            swap(self, Block, FusedBlock.of)
        self.body.to(precision)
        self.tail.to(precision)
        return self


def _misjudgement(estimate: Tensor, damage: Tensor) -> Tensor:
    """In doubt, blur tends to its mean, since its median is none. Noise tends to less, since
    texture that is wiped away is worse than grain that is left."""
    blur = 1.5 * smooth_l1_loss(estimate[:, :3], damage[:, :3], reduction="none", beta=0.2)
    rest = smooth_l1_loss(estimate[:, 3:], damage[:, 3:], reduction="none", beta=0.05)
    noise = rest[:, :3] * torch.where(estimate > damage, 1.3, 0.7)[:, 3:6]
    return torch.cat([blur, noise, rest[:, 3:]], 1).mean()


def _as_enlarged(image: Tensor) -> Tensor:
    """An upscaler strengthens the finest detail, and so the finest errors."""
    around = (
        image[..., 2:, 1:-1] + image[..., :-2, 1:-1] + image[..., 1:-1, 2:] + image[..., 1:-1, :-2]
    )
    return 1.8 * image[..., 1:-1, 1:-1] - 0.2 * around


def _lost_structure(result: Tensor, truth: Tensor) -> Tensor:
    """As in SSIM. Unlike a plain error, it rewards keeping contrast, and clean flat areas."""
    x, y = result.mean(1), truth.mean(1)
    means = avg_pool2d(torch.stack([x, y, x * x, y * y, x * y]), 4, 2)
    spreads = means[2] - means[0] ** 2 + means[3] - means[1] ** 2
    return 1 - ((2 * (means[4] - means[0] * means[1]) + 30) / (spreads + 30)).mean()


class _DamageInPlanes(nn.Module):
    """One input: the colours, and then a flat plane for each measure."""

    def __init__(self, restorer: Restorer) -> None:
        super().__init__()
        self.restorer = restorer

    def forward(self, planes: Tensor) -> Tensor:
        return self.restorer(planes[:, :3], planes[:, 3:, 0, 0])
