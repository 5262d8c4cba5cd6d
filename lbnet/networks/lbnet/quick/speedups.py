"""Speed-ups applied to the network from outside. Only fewer bits change more than rounding."""

import torch
from torch import Tensor, nn

from lbnet.hardware.cancellation import stop_if_cancelled
from lbnet.hardware.fused import convolve_relu
from lbnet.hardware.int8 import Int8Conv
from lbnet.networks.lbnet.blocks import FRDAB, ChannelGate, ConvReLU
from lbnet.networks.lbnet.cnn import Fusion
from lbnet.networks.lbnet.model import LBNet
from lbnet.networks.lbnet.quick.bands import BandedTransformerModule
from lbnet.networks.lbnet.quick.bf16_encoder import Bf16EncoderLayer
from lbnet.networks.lbnet.quick.gpu_layers import use_gpu_layers
from lbnet.networks.lbnet.quick.int8_encoder import use_int8_encoder
from lbnet.networks.lbnet.quick.strips import StripedFRDAB, StripedFusion
from lbnet.networks.lbnet.transformer import (
    GPU_ALIGNMENT,
    EncoderLayer,
    SelfAttention,
    TransformerModule,
)
from lbnet.networks.swapping import Variant, swap


class CudnnConvReLU(ConvReLU, Variant):
    """One kernel for the convolution, its bias and the ReLU, in place of three."""

    def forward(self, x: Tensor) -> Tensor:
        padding = (self.kernel_size[0] // 2,) * 2
        return torch.cudnn_convolution_relu(x, self.weight, self.bias, (1, 1), padding, (1, 1), 1)


class OnednnConvReLU(ConvReLU, Variant):
    """The same on a CPU."""

    def forward(self, x: Tensor) -> Tensor:
        return convolve_relu(x, self.weight, self.bias)


class QuickChannelGate(ChannelGate, Variant):
    """Rows first: one long reduction for each channel leaves most of a GPU idle."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1).mean(1, keepdim=True).permute(0, 3, 1, 2))


def prepare_for_inference(network: LBNet, device: str, precision: torch.dtype) -> LBNet:
    network.eval().requires_grad_(False)
    if device == "cpu":
        swap(network, FRDAB, StripedFRDAB.of)
        swap(network, Fusion, StripedFusion.of)
    if precision == torch.int8:
        _use_int8(network)
        precision = torch.float32
    elif precision == torch.bfloat16:
        swap(network, EncoderLayer, Bf16EncoderLayer)
        swap(network, ConvReLU, OnednnConvReLU.of)
    for module in network.modules():
        if isinstance(module, SelfAttention):
            _reshape_attention(module, on_cpu=device == "cpu")
    swap(network, TransformerModule, BandedTransformerModule.of)
    if device != "cpu":
        use_gpu_layers(network)
        swap(network, ChannelGate, QuickChannelGate.of)
        if not torch.version.hip:  # ROCm has no such kernel
            swap(network, ConvReLU, CudnnConvReLU.of)
    for lffm in network.cnn.lffms:
        lffm.register_forward_pre_hook(stop_if_cancelled)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    network.cnn.to(precision)
    network.transformer.to(precision)
    return network


def _use_int8(network: LBNet) -> None:
    """The 1×1 convolutions gain nothing, and those outside the blocks are too sensitive."""
    for name, module in list(network.cnn.named_modules()):
        if isinstance(module, nn.Conv2d) and module.kernel_size == (3, 3):
            quick = Int8Conv(module, relu=isinstance(module, ConvReLU))
            network.cnn.set_submodule(name, quick)
    for module in list(network.modules()):
        if isinstance(module, EncoderLayer):
            use_int8_encoder(module)


def _reshape_attention(attention: SelfAttention, on_cpu: bool) -> None:
    """Align the heads once, and merge `reduce` into `qkv` where it reduces nothing (LBNet-T)."""
    qkv, project = attention.weights(GPU_ALIGNMENT)
    if on_cpu and len(qkv) > 1.25 * len(attention.qkv.weight):  # more zeros than it is worth
        qkv, project = attention.weights(1)
    if not attention.reduces:
        qkv = qkv @ attention.reduce.weight
        attention.reduce = nn.Identity()  # type: ignore[assignment]
    attention.qkv.weight = nn.Parameter(qkv, requires_grad=False)
    attention.project.weight = nn.Parameter(project, requires_grad=False)
