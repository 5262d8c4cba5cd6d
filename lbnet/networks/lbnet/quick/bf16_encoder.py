"""The encoder layer for CPUs with bf16, where that is quicker than int8 and all its rounding."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from lbnet.networks.lbnet.quick.norms import Rescale, after
from lbnet.networks.lbnet.quick.softmax import query_gain, weighted_sums
from lbnet.networks.lbnet.transformer import EncoderLayer


class Bf16EncoderLayer(nn.Module):
    """The input is overwritten, which keeps the cache from filling with copies."""

    def __init__(self, plain: EncoderLayer) -> None:
        super().__init__()
        source = plain.attention
        self.heads, self.width = source.heads, source.qkv.out_features // (3 * source.heads)
        query, key, _ = source.weights(2)[0].chunk(3)  # bf16 multiplies in pairs
        wider, project = source.weights(1, spare=1)
        parts = query * (query_gain(torch.bfloat16) * source.logit_scale), key, wider.chunk(3)[2]
        qkv, self.rows = torch.cat(parts), [len(part) for part in parts]
        self.attention_norm, self.reduce = Rescale(plain.attention_norm), None
        project[:, self.width] = source.project.bias  # that channel comes out as 1
        if source.reduces:
            self.reduce = _bf16(*after(plain.attention_norm, source.reduce.weight, 0))
        else:  # softmax ignores the keys' bias, and passes the values' on
            qkv, bias = after(plain.attention_norm, qkv @ source.reduce.weight, 0)
            query_bias, _, value_bias = bias.split(self.rows)
            self.query_bias = query_bias.view(self.heads, -1, 1).bfloat16()
            project[:, self.width] += project @ value_bias
        self.qkv, self.project = qkv.bfloat16(), project.T.bfloat16().contiguous()
        self.mlp_norm = Rescale(plain.mlp_norm)
        self.mlp_in = _bf16(*after(plain.mlp_norm, plain.mlp_in.weight, plain.mlp_in.bias))
        self.mlp_out = _bf16(plain.mlp_out.weight, plain.mlp_out.bias)

    def forward(self, x: Tensor) -> Tensor:  # [groups, tokens, D]
        groups, tokens, _ = x.shape
        normed = self.attention_norm(x)
        reduced = linear(normed, *self.reduce) if self.reduce else normed
        qkv = torch.bmm(self.qkv.expand(groups, -1, -1), reduced.mT)
        parts = qkv.split(self.rows, 1)
        query, key, value = (part.view(groups, self.heads, -1, tokens) for part in parts)
        if not self.reduce:
            query.add_(self.query_bias)
        value[:, :, self.width] = 1
        sums = weighted_sums(query, key, value, self.width)
        mixed = sums.mul_(sums[:, :, self.width, None].reciprocal()).flatten(1, 2)
        x = x.baddbmm_(mixed.mT, self.project.expand(groups, -1, -1))
        fused = torch.ops.mkldnn._linear_pointwise  # with the ReLU or the sum in the same pass
        hidden = fused(self.mlp_norm(x), *self.mlp_in, "relu", [], "")
        return fused.binary(hidden, x, *self.mlp_out, "add")


def _bf16(weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    return weight.bfloat16(), bias.bfloat16()
