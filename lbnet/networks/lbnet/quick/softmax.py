"""Attention on a CPU, with an exponential that is only a cast.

Read as a float, the integer x 2^m / ln 2 + 127 × 2^m, for m bits of mantissa, is within 3% of a
multiple of exp(x) (Schraudolph, 1999). The multiple cancels, and the rest averages out over keys.
"""

from math import exp, log

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

ONE = 127 * log(2)
"""As a logit. fp32 adds it in the product, through a constant channel of queries and keys."""
SAFE_TOTAL = exp(50)
"""Past ±87 a logit wraps round. Long before, some query's total weight is extreme or negative."""
MOST_TOKENS = 32**2
"""Larger windows go to torch's attention, which never holds a head's scores whole."""
_BITS = {torch.float32: (torch.int32, 23), torch.bfloat16: (torch.int16, 7)}


def query_gain(dtype: torch.dtype) -> float:
    """What queries are multiplied by beforehand, so that scores come out as the bits."""
    return 2 ** _BITS[dtype][1] / log(2)


def weighted_sums(query: Tensor, key: Tensor, value: Tensor, width: int) -> Tensor:
    """Each is [groups, heads, channels, tokens], and the result is shaped as the values.

    Tokens run along the rows of both products: a head is too narrow for vector units. The values'
    channel `width` is 1, so it comes out as the total that the others are to be divided by.
    """
    if value.shape[-1] <= MOST_TOKENS:
        sums = _by_casting(query, key, value)
        least, most = sums[:, :, width].aminmax()
        if 1 / SAFE_TOTAL < least.item() <= most.item() < SAFE_TOTAL:
            return sums
    # Torch's quick attention wants all three equally wide.
    query, key = (pad(x[:, :, :width].mT, (0, value.shape[2] - width)) for x in (query, key))
    query, key, value = (x.contiguous() for x in (query, key, value.mT))
    return scaled_dot_product_attention(query, key, value, scale=1 / query_gain(value.dtype)).mT


def _by_casting(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    _, heads, _, tokens = value.shape
    whole, mantissa = _BITS[value.dtype]
    sums = value.new_empty(value.shape)
    together = heads if tokens <= 256 else 1  # so that the scores stay in the cache
    scores = value.new_empty(together, tokens, tokens)
    bits, offset = scores.view(whole), torch.tensor(127 << mantissa, dtype=whole)
    for first in range(0, heads, together):
        parts = (x[:, first : first + together] for x in (query, key.mT, value, sums))
        for queries, keys, values, out in zip(*parts, strict=True):
            bits.copy_(torch.bmm(keys, queries, out=scores))
            if whole == torch.int16:  # bf16 could not hold the sum
                bits.add_(offset)
            torch.bmm(values, scores, out=out)
    return sums
