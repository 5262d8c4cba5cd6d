"""The convolutional building blocks. Feature maps are [batch, channels, height, width]."""

import torch
from torch import Tensor, nn


def conv(inputs: int, outputs: int, size: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, padding=size // 2)


class ConvReLU(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__(inputs, outputs, size, padding=size // 2)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x).relu_()


class ChannelGate(nn.Module):
    """Channel attention's weights, [B, C, 1, 1]. It pools over all that it is given."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 16, 1)
        self.squeeze = nn.Linear(channels, hidden)
        self.excite = nn.Linear(hidden, channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.excite(self.squeeze(x.mean((2, 3))).relu()).sigmoid()[:, :, None, None]


class SpatialGate(nn.Module):
    """Spatial attention's weights, [B, 1, H, W]."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.weigh(self.pool(x))

    def pool(self, x: Tensor) -> Tensor:
        return torch.stack([x.mean(1), x.amax(1)], 1)

    def weigh(self, pooled: Tensor) -> Tensor:
        return self.conv(pooled).sigmoid()


class FRDAB(nn.Module):
    """The Feature Refinement Dual-Attention Block."""

    REACH = 2
    """Of `extract`, in pixels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.enter = ConvReLU(channels, channels, 1)
        self.left = ConvReLU(channels, half, 3)
        self.right = ConvReLU(channels, half, 3)
        self.merge = ConvReLU(2 * channels, channels, 3)
        self.refine = conv(half, half, 3)
        self.channel_gate = ChannelGate(2 * channels)
        self.spatial_gate = SpatialGate()
        self.leave = conv(2 * channels, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        z = self.extract(x)
        return x + self.leave((z * self.channel_gate(z)).addcmul_(z, self.spatial_gate(z)))

    def extract(self, x: Tensor) -> Tensor:
        entered = self.enter(x)
        left, right = self.left(entered), self.right(entered)
        merged = self.merge(torch.cat([entered, left, right], 1))
        return torch.cat([left, self.refine(right), merged], 1)  # [B, 2C, H, W]


class RCAB(nn.Module):
    """RCAN's residual channel attention block, for the ablation."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.enter = ConvReLU(channels, channels, 3)
        self.leave = conv(channels, channels, 3)
        self.channel_gate = ChannelGate(channels)

    def forward(self, x: Tensor) -> Tensor:
        z = self.leave(self.enter(x))
        return x + z * self.channel_gate(z)


class IMDB(nn.Module):
    """IMDN's multi-distillation block, for the ablation. Each step sets a quarter aside."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.kept = channels // 4
        rest = channels - self.kept
        self.steps = nn.ModuleList(conv(inputs, channels, 3) for inputs in (channels, rest, rest))
        self.last = conv(rest, self.kept, 3)
        self.channel_gate = ChannelGate(4 * self.kept)
        self.leave = conv(4 * self.kept, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        distilled, rest = [], x
        for step in self.steps:
            kept, rest = nn.functional.leaky_relu(step(rest), 0.05).tensor_split([self.kept], 1)
            distilled.append(kept)
        z = torch.cat([*distilled, self.last(rest)], 1)
        contrast = (z.var((2, 3), correction=0, keepdim=True) + 1e-6).sqrt()
        return x + self.leave(z * self.channel_gate(z.mean((2, 3), keepdim=True) + contrast))


BLOCKS = {"frdab": FRDAB, "rcab": RCAB, "imdb": IMDB}
