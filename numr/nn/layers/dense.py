"""Layers that hold a matrix."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from numr.contract import DTypeLike
from numr.core.array import Array, ArrayLike
from numr.core.device import DeviceLike
from numr.nn import init
from numr.nn.activations import linear, relu
from numr.nn.embeddings import embedding
from numr.nn.layers.dropping import Dropout
from numr.nn.layers.making import blank, count, settings, weight_and_bias
from numr.nn.module import Module
from numr.random import default_rng

__all__ = ["MLP", "Embedding", "Linear"]


class Linear(Module):
    """`input @ weight.T + bias`. `rng` is the generator, or the seed, of the first values.

    >>> import numr as nr
    >>> layer = Linear(3, 2, rng=0)
    >>> layer.weight.shape, layer(nr.ones((5, 3), "float32")).shape
    ((2, 3), (5, 2))
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        rng: Any = None,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        self.in_features = count(self, "in_features", in_features)
        self.out_features = count(self, "out_features", out_features)
        weight = blank(self, (self.out_features, self.in_features), device, dtype)
        self.weight, self.bias = weight_and_bias(weight, self.out_features if bias else None, rng)

    def forward(self, input: ArrayLike) -> Array:
        return linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.out_features}, bias={self.bias is not None}"


class MLP(Module):
    """`Linear` layers from each of the `sizes` to the next, with the activation and any dropout between them.

    >>> import numr as nr
    >>> model = MLP([4, 16, 16, 3], nr.nn.gelu, rng=0)
    >>> len(model.layers), model(nr.ones((5, 4), "float32")).shape
    (3, (5, 3))
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: Callable[[Array], Array] = relu,
        *,
        bias: bool = True,
        dropout: float = 0.0,
        rng: Any = None,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        if not hasattr(sizes, "__len__") or len(sizes) < 2:
            raise ValueError(f"MLP: sizes lists the input's, any hidden ones and the output's, not {sizes!r}")
        if not callable(activation) or isinstance(activation, type):
            raise TypeError(f"MLP: the activation must be a function, such as nn.relu, not {activation!r}")
        rng, pairs = default_rng(rng), itertools.pairwise(count(self, "each size", x) for x in sizes)
        self.layers = [Linear(*pair, bias, rng=rng, device=device, dtype=dtype) for pair in pairs]
        self.activation = activation
        self.dropout = Dropout(dropout, rng=rng, device=device) if dropout else None

    def forward(self, input: ArrayLike) -> Array:
        *hidden, last = self.layers
        for layer in hidden:
            input = self.activation(layer(input))
            if self.dropout is not None:
                input = self.dropout(input)
        return last(input)

    def extra_repr(self) -> str:
        return f"activation={getattr(self.activation, '__name__', type(self.activation).__name__)}"


class Embedding(Module):
    """A table with a row for each token, drawn from N(0, 1). The row at `padding_idx` stays zero.

    >>> Embedding(10, 4, rng=0)([[1, 2, 9]]).shape
    (1, 3, 4)
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        rng: Any = None,
        device: DeviceLike | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        rows = self.num_embeddings = count(self, "num_embeddings", num_embeddings)
        self.embedding_dim = count(self, "embedding_dim", embedding_dim)
        self.weight = init.normal_(blank(self, (rows, self.embedding_dim), device, dtype), rng=rng)
        if padding_idx is not None:
            if count(self, "padding_idx", padding_idx, -rows) >= rows:
                raise ValueError(f"Embedding: padding_idx {padding_idx} is not among the {rows} tokens")
            padding_idx %= rows
            self.weight[padding_idx] = 0
        self.padding_idx = padding_idx

    def forward(self, input: ArrayLike) -> Array:
        return embedding(input, self.weight, self.padding_idx)

    def extra_repr(self) -> str:
        return f"{self.num_embeddings}, {self.embedding_dim}, {settings(self, 'padding_idx')}"
