"""Modules made of others, and those that only call a function."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from numr import ops
from numr.core.array import Array, ArrayLike
from numr.nn.layers.making import settings
from numr.nn.module import Module

__all__ = ["Flatten", "Sequential"]


class Sequential(Module):
    """Modules or plain functions, each applied to the last one's result. They are named "0", "1" and on.

    >>> import numr as nr
    >>> model = Sequential(nr.nn.Linear(3, 5), nr.nn.relu, nr.nn.Linear(5, 2, bias=False))
    >>> model(nr.ones((4, 3), "float32")).shape, list(model.state_dict())
    ((4, 2), ['0.weight', '0.bias', '2.weight'])
    """

    def __init__(self, *layers: Callable[[Any], Any]) -> None:
        self._length = 0
        for layer in layers:
            self.append(layer)

    def append(self, layer: Callable[[Any], Any]) -> None:
        """Add a layer at the end."""
        setattr(self, str(self._length), _checked(layer))
        self._length += 1

    def forward(self, input: Any) -> Any:
        for layer in self:
            input = layer(input)
        return input

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, str(at)) for at in range(self._length))

    def __getitem__(self, index: int | slice) -> Any:
        return (
            Sequential(*list(self)[index]) if isinstance(index, slice) else getattr(self, self._name(index))
        )

    def __setitem__(self, index: int, layer: Callable[[Any], Any]) -> None:
        setattr(self, self._name(index), _checked(layer))

    def _name(self, index: int) -> str:
        if not -self._length <= operator.index(index) < self._length:
            raise IndexError(f"Sequential: there are {self._length} layers, so none at {index}")
        return str(operator.index(index) % self._length)

    def extra_repr(self) -> str:
        functions = ((at, x) for at, x in enumerate(self) if not isinstance(x, Module))
        return ", ".join(f"({at}): {getattr(x, '__name__', x)}" for at, x in functions)


def _checked(layer: Any) -> Any:
    if not callable(layer) or isinstance(layer, type):
        found = f"the class {layer.__name__}" if isinstance(layer, type) else f"a {type(layer).__name__}"
        raise TypeError(f"Sequential: each layer must be a module or a function, not {found}")
    return layer


class Flatten(Module):
    """Joins the axes from `start_dim` to `end_dim` into one.

    >>> import numr as nr
    >>> Flatten()(nr.zeros((8, 3, 4, 4))).shape
    (8, 48)
    """

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = operator.index(start_dim), operator.index(end_dim)

    def forward(self, input: ArrayLike) -> Array:
        x = ops.asarray(input)
        first, last = (at + x.ndim * (at < 0) for at in (self.start_dim, self.end_dim))
        if not 0 <= first <= last < x.ndim:
            raise ValueError(f"Flatten: an input of shape {x.shape} has no axes from {self.extra_repr()}")
        return x.reshape(*x.shape[:first], math.prod(x.shape[first : last + 1]), *x.shape[last + 1 :])

    def extra_repr(self) -> str:
        return settings(self, "start_dim", "end_dim")
