"""The encoder layer's parts for the CPU's int8 mode: cheaper norms, products and softmax."""

import torch
from torch import Tensor, nn

from lbnet.hardware.int8 import Int8Linear
from lbnet.networks.lbnet.quick.norms import Rescale, after
from lbnet.networks.lbnet.quick.softmax import ONE, query_gain, weighted_sums
from lbnet.networks.lbnet.transformer import EncoderLayer, SelfAttention


class QuickAttention(nn.Module):
    """Each head gets a further, constant channel. In queries and keys it adds ONE to the scores,
    and in the values it sums the weights, so softmax needs no pass over the scores but a cast."""

    def __init__(self, source: SelfAttention, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.heads = source.heads
        self.width = source.qkv.out_features // (3 * self.heads)
        # Products of odd height are slower.
        qkv = source.weights(2, spare=1)[0].unflatten(0, (3, self.heads, -1))
        gain = query_gain(torch.float32)
        qkv[0] *= gain * source.logit_scale
        constants = torch.zeros(qkv.shape[:3])
        constants[:, :, self.width] = torch.tensor([[gain * ONE], [1], [1]])
        qkv, bias = qkv.flatten(0, 2), constants.flatten()
        self.reduce: nn.Module = nn.Identity()
        if source.reduces:
            self.reduce = Int8Linear(*after(norm, source.reduce.weight, 0))
        else:
            qkv, bias = after(norm, qkv @ source.reduce.weight, bias)
        self.qkv = Int8Linear(qkv, bias)
        self.project = Int8Linear(source.project.weight, source.project.bias)

    def forward(self, x: Tensor) -> Tensor:  # [groups, tokens, D]
        qkv = self.qkv(self.reduce(x)).unflatten(2, (3, self.heads, -1))
        query, key, value = qkv.permute(2, 0, 3, 4, 1)
        query, key = query[:, :, : self.width + 1], key[:, :, : self.width + 1]
        sums = weighted_sums(query, key, value, self.width).permute(1, 2, 0, 3)
        mixed = qkv.new_empty(self.heads, self.width, *x.shape[:2])
        torch.div(sums[:, : self.width], sums[:, self.width, None], out=mixed)
        # Only as a plain matrix is it transposed quickly.
        return self.project(mixed.flatten(0, 1).flatten(1).T.contiguous().view(*x.shape[:2], -1))


def use_int8_encoder(layer: EncoderLayer) -> None:
    parts = {
        "attention_norm": Rescale(layer.attention_norm),
        "attention": QuickAttention(layer.attention, layer.attention_norm),
        "mlp_norm": Rescale(layer.mlp_norm),
        "mlp_in": Int8Linear(*after(layer.mlp_norm, layer.mlp_in.weight, layer.mlp_in.bias)),
        "mlp_out": Int8Linear(layer.mlp_out.weight, layer.mlp_out.bias),
    }
    for name, part in parts.items():
        layer.add_module(name, part)
