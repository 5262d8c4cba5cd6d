"""Speed-ups applied to the network from outside. None changes what it computes."""

import torch
from torch import Tensor, nn

from lbnet.inference.cancellation import stop_if_cancelled
from lbnet.network.blocks import ChannelGate, ConvReLU
from lbnet.network.config import Attention
from lbnet.network.gpu_layers import use_gpu_layers
from lbnet.network.model import LBNet
from lbnet.network.transformer import SelfAttention, TransformerModule

CPU_BAND = 1024
"""Tokens at a time. They stay in the cache through all the encoder's passes."""
GPU_BAND = 2**17
"""Tokens at a time in half precision. This bounds the video memory."""


class BandedTransformerModule(TransformerModule):
    """Works through a few rows of windows at a time, since tokens are nine times the pixels."""

    def transform(self, bordered: Tensor, attention: Attention) -> Tensor:
        if attention == "published":
            return super().transform(bordered, attention)
        batch, height, width, _ = bordered.shape
        rows = attention * max(_band(bordered) // (batch * (width - 2) * attention), 1)
        result = torch.zeros_like(bordered)
        for top in range(0, height - 2, rows):
            band = slice(top, top + rows + 2)
            result[:, band] += super().transform(bordered[:, band], attention)
        return result

    def encode(self, tokens: Tensor) -> Tensor:
        stop_if_cancelled()
        parts = tokens.split(max(_band(tokens) // tokens.shape[1], 1))
        return (
            torch.cat(list(map(self.encode, parts))) if len(parts) > 1 else super().encode(tokens)
        )


class CudnnConvReLU(ConvReLU):
    """One kernel for the convolution, its bias and the ReLU, in place of three."""

    def forward(self, x: Tensor) -> Tensor:
        padding = (self.kernel_size[0] // 2,) * 2
        return torch.cudnn_convolution_relu(x, self.weight, self.bias, (1, 1), padding, (1, 1), 1)


class QuickChannelGate(ChannelGate):
    """Rows first: one long reduction for each channel leaves most of a GPU idle."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1).mean(1, keepdim=True).permute(0, 3, 1, 2))


ON_GPU: dict[type, type] = {ConvReLU: CudnnConvReLU, ChannelGate: QuickChannelGate}


def prepare_for_inference(network: LBNet, device: str, precision: torch.dtype) -> LBNet:
    network.eval().requires_grad_(False)
    for module in list(network.modules()):
        if isinstance(module, SelfAttention):
            _reshape_attention(module, on_cpu=device == "cpu")
        elif isinstance(module, TransformerModule):
            module.__class__ = BandedTransformerModule
        elif device != "cpu" and type(module) in ON_GPU:
            module.__class__ = ON_GPU[type(module)]
    if device != "cpu":
        use_gpu_layers(network)
    for lffm in network.cnn.lffms:
        lffm.register_forward_pre_hook(stop_if_cancelled)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    network.cnn.to(precision)
    network.transformer.to(precision)
    return network


def _band(x: Tensor) -> int:
    return GPU_BAND * 2 // x.element_size() if x.is_cuda else CPU_BAND


def _reshape_attention(attention: SelfAttention, on_cpu: bool) -> None:
    """Align the heads once, and merge `reduce` into `qkv` where it reduces nothing (LBNet-T)."""
    qkv, project = attention.aligned_weights()
    if on_cpu and len(qkv) > 1.25 * len(attention.qkv.weight):  # more zeros than it is worth
        qkv, project = attention.weights()
    if attention.reduce.out_features >= attention.reduce.in_features:
        qkv = qkv @ attention.reduce.weight
        attention.reduce = nn.Identity()  # type: ignore[assignment]
    attention.qkv.weight = nn.Parameter(qkv, requires_grad=False)
    attention.project.weight = nn.Parameter(project, requires_grad=False)
