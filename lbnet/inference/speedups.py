"""Speed-ups applied to the network from outside."""

import torch

from lbnet.inference.cancellation import stop_if_cancelled
from lbnet.network.model import LBNet


def prepare_for_inference(network: LBNet, device: str, precision: torch.dtype) -> LBNet:
    network.eval().requires_grad_(False).to(device, memory_format=torch.channels_last)
    network.cnn.to(precision)
    network.transformer.to(precision)
    for lffm in network.cnn.lffms:
        lffm.register_forward_pre_hook(stop_if_cancelled)
    return network
