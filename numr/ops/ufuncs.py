"""The methods that NumPy's element-wise functions have."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from numr.ops.mapping import Elementwise

F = TypeVar("F", bound=Callable[..., Any])


def ufunc(op: Elementwise) -> Callable[[F], F]:
    """Mark a function as the public form of `op`. It stays a plain function, which Python calls fastest."""

    def attach(function: F) -> F:
        vars(function)["_op"] = op
        return function

    return attach
