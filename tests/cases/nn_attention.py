"""Attention, its mask and its cache."""

import numpy as np

from numr import nn
from tests.support.attention import attention
from tests.support.cases import FLOATS, Case, Values

_NAME = "nn.scaled_dot_product_attention"


def _operands(*shapes):
    return tuple(Values(shape, -1, 1) for shape in shapes)


def _cached(xp, query, key, value):
    cache = nn.KeyValueCache((2, 9, 3), value_size=4, dtype=key.dtype, device=key.device)
    cache.append(key[:, :2], value[:, :2])
    keys, values = cache.append(key[:, 2:], value[:, 2:])
    return nn.scaled_dot_product_attention(query, keys, values, nn.causal_mask(5, 7, device=key.device))


CASES = [
    Case(
        _NAME,
        lambda xp, *x: nn.scaled_dot_product_attention(*x, is_causal=True, scale=0.7, enable_gqa=True),
        _operands((4, 5, 3), (2, 7, 3), (2, 7, 4), (4, 1, 7)),
        FLOATS,
        lambda q, k, v, mask: attention(q, k.repeat(2, 0), v.repeat(2, 0), mask, True, 0.7),
        epsilons=4,
    ),
    Case(
        "nn.KeyValueCache nn.causal_mask",
        _cached,
        _operands((2, 5, 3), (2, 7, 3), (2, 7, 4)),
        FLOATS,
        lambda *x: attention(*x, np.tri(5, 7, 2, dtype=bool)),
        epsilons=4,
    ),
]
