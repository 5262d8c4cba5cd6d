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
SCORE_BYTES = 2**21
"""At a time. More would leave the cache, and fewer would spend longer between kernels."""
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
    parts = query, key, value
    widest = max(x.shape[2] for x in parts)  # torch's quick attention wants them equally wide
    query, key, value = (pad(x.mT, (0, widest - x.shape[2])).contiguous() for x in parts)
    sums = scaled_dot_product_attention(query, key, value, scale=1 / query_gain(value.dtype))
    return sums.mT[:, :, : parts[2].shape[2]]


def _by_casting(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    _, heads, _, tokens = value.shape
    whole, mantissa = _BITS[value.dtype]
    sums = value.new_empty(value.shape)
    most = max(SCORE_BYTES // (tokens**2 * value.element_size()), 1)
    together = next(count for count in range(min(most, heads), 0, -1) if heads % count == 0)
    scores = value.new_empty(together, tokens, tokens)
    bits, offset = scores.view(whole), torch.tensor(127 << mantissa, dtype=whole)
    parts = (x.reshape(-1, together, *x.shape[2:]) for x in (query, key.mT, value, sums))
    for queries, keys, values, out in zip(*parts, strict=True):
        bits.copy_(torch.bmm(keys, queries, out=scores))
        if whole == torch.int16:  # bf16 could not hold the sum
            bits.add_(offset)
        torch.bmm(values, scores, out=out)
    return sums
