"""What the layers' constructors share."""

from __future__ import annotations

import math
import operator
from typing import Any

from numr import ops
from numr.contract import DTypeLike, as_dtype, float32
from numr.core.array import Array
from numr.core.device import DeviceLike
from numr.core.shapes import Shape
from numr.nn import init
from numr.nn.module import Module
from numr.random import default_rng


def count(layer: Module, name: str, value: Any, least: int = 0) -> int:
    kind = type(layer).__name__
    if type(value) is bool or not hasattr(value, "__index__"):
        raise TypeError(f"{kind}: {name} must be an integer, not a {type(value).__name__}")
    if value < least:
        raise ValueError(f"{kind}: {name} must be at least {least}, not {value}")
    return operator.index(value)


def blank(layer: Module, shape: Shape, device: DeviceLike | None, dtype: DTypeLike | None) -> Array:
    """Return zeros for a parameter."""
    if dtype is not None and as_dtype(dtype).kind != "f":
        raise TypeError(f"{type(layer).__name__}: the dtype must be a real float, not {as_dtype(dtype)}")
    return ops.zeros(shape, float32 if dtype is None else dtype, device=device)


def weight_and_bias(weight: Array, biases: int | None, rng: Any) -> tuple[Array, Array | None]:
    """Draw both evenly within one over the root of the fan in, as PyTorch does."""
    bound, rng = 1 / math.sqrt(math.prod(weight.shape[1:]) or math.inf), default_rng(rng)
    init.uniform_(weight, -bound, bound, rng=rng)
    if biases is None:
        return weight, None
    return weight, init.uniform_(
        ops.empty(biases, weight.dtype, device=weight.device), -bound, bound, rng=rng
    )


def settings(layer: Module, *names: str) -> str:
    return ", ".join(f"{name}={getattr(layer, name)!r}" for name in names)
