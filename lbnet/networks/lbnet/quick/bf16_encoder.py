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
        # bf16 multiplies in pairs.
        query, key, _ = source.weights(2, spare=not source.reduces)[0].chunk(3)
        wider, project = source.weights(1, spare=1)
        parts = query * (query_gain(torch.bfloat16) * source.logit_scale), key, wider.chunk(3)[2]
        qkv, self.rows = torch.cat(parts), [len(part) for part in parts]
        self.attention_norm, self.reduce = Rescale(plain.attention_norm), None
        project[:, self.width] = source.project.bias  # that channel comes out as 1
        if source.reduces:
            self.reduce = _bf16(*after(plain.attention_norm, source.reduce.weight, 0))
        else:
            # Softmax ignores the keys' bias, and passes the values' on. What the queries' bias
            # adds to the scores is a further channel of the keys, which meets a 1.
            qkv, bias = after(plain.attention_norm, qkv @ source.reduce.weight, 0)
            query_bias, _, value_bias = bias.split(self.rows)
            keys = qkv.split(self.rows)[1].unflatten(0, (self.heads, -1))
            keys[:, self.width] = (query_bias.view(self.heads, -1, 1) * keys).sum(1)
            project[:, self.width] += project @ value_bias
        self.qkv, self.project = qkv.bfloat16(), project.T.bfloat16().contiguous()
        self.mlp_norm = Rescale(plain.mlp_norm)
        self.mlp_in = _bf16(*after(plain.mlp_norm, plain.mlp_in.weight, plain.mlp_in.bias))
        self.mlp_out = _bf16(plain.mlp_out.weight, plain.mlp_out.bias)

    def forward(self, x: Tensor) -> Tensor:  # [groups, tokens, D]
        groups, tokens, depth = x.shape
        normed = self.attention_norm(x).view(-1, depth)
        reduced = linear(normed, *self.reduce) if self.reduce else normed
        parts = linear(self.qkv, reduced).split(self.rows)
        query, key, value = (part.view(self.heads, -1, groups, tokens) for part in parts)
        if not self.reduce:
            query[:, self.width] = 1
        value[:, self.width] = 1
        # All groups' heads as those of one, so that few calls do them.
        queries, keys, values = (p.transpose(1, 2).flatten(0, 1)[None] for p in (query, key, value))
        sums = weighted_sums(queries, keys, values, self.width)[0].unflatten(0, (-1, groups))
        torch.mul(sums, sums[:, :, self.width, None].reciprocal(), out=value.transpose(1, 2))
        x.view(-1, depth).addmm_(value.view(-1, len(normed)).T, self.project)
        fused = torch.ops.mkldnn._linear_pointwise  # with the ReLU or the sum in the same pass
        hidden = fused.default(self.mlp_norm(x), *self.mlp_in, "relu", [], "")
        return fused.binary(hidden, x, *self.mlp_out, "add")


def _bf16(weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    return weight.bfloat16(), bias.bfloat16()
