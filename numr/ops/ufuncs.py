"""The attributes and methods that NumPy's element-wise functions have."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import attrgetter
from typing import Any, ParamSpec, Protocol, TypeVar, Unpack, cast

from numr import ops
from numr.contract import DTypeLike
from numr.core.array import Array, ArrayLike, Axes
from numr.ops.conversion import as_operand
from numr.ops.mapping import Elementwise, Options, Out
from numr.ops.operands import meet_lists

P = ParamSpec("P")
R_co = TypeVar("R_co", covariant=True)
R = TypeVar("R")

_IDENTITIES: dict[str, bool | float] = {
    **dict.fromkeys(("add", "bitwise_or", "bitwise_xor", "gcd", "hypot"), 0),
    **dict.fromkeys(("logical_or", "logical_xor"), False),
    **dict.fromkeys(("logaddexp", "logaddexp2"), -math.inf),
    "multiply": 1,
    "bitwise_and": -1,
    "logical_and": True,
}


class Methods:
    """The methods of one element-wise function. They are bound here, and then set on the function."""

    def __init__(self, op: Elementwise, function: Callable[..., Any], operands: int) -> None:
        self._op, self._function, self._operands = op, function, operands

    def __reduce__(self) -> tuple[Any, ...]:
        """A bound method pickles through its object, and this is found again from the function's name."""
        return attrgetter("reduce.__self__"), (self._function,)

    def reduce(
        self,
        array: ArrayLike,
        axis: Axes = 0,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
        keepdims: bool = False,
        initial: Any = ...,
        where: ArrayLike = True,
    ) -> Array:
        """Combine the elements along `axis` with this function. Integer sums and products saturate."""
        self._require_binary("reduce")
        given: dict[str, Any] = {} if initial is ... else {"initial": initial}
        if where is not True:
            given["where"] = where
        return ops.reductions.ufunc_methods.reduce(
            self._op, array, axis, dtype, _only(out), keepdims, **given
        )

    def accumulate(
        self, array: ArrayLike, axis: int = 0, dtype: DTypeLike | None = None, out: Array | None = None
    ) -> Array:
        """Return each running result along `axis`. Integer sums and products saturate."""
        self._require_binary("accumulate")
        return ops.reductions.ufunc_methods.accumulate(self._op, array, axis, dtype, _only(out))

    def reduceat(
        self,
        array: ArrayLike,
        indices: ArrayLike,
        axis: int = 0,
        dtype: DTypeLike | None = None,
        out: Array | None = None,
    ) -> Array:
        """Reduce each stretch of `axis` that runs from one of `indices` to the next."""
        self._require_binary("reduceat")
        return ops.reductions.ufunc_methods.reduceat(self._op, array, indices, axis, dtype, _only(out))

    def outer(self, a: ArrayLike, b: ArrayLike, /, *, out: Out = None, **options: Unpack[Options]) -> Any:
        """Apply the function to every pair, giving the shape `a.shape + b.shape`. Integers wrap."""
        if self._operands != 2:
            raise ValueError(f"{self._op.name}.outer: only a function of two operands has this method")
        given, a = (a, b), as_operand(a, b)
        pair = [a, as_operand(b, a)]
        if options.get("dtype") is None:
            meet_lists(self._op, a, given, pair)
        return self._function(pair[0][(..., *[None] * pair[1].ndim)], pair[1], out=out, **options)

    def at(self, a: Array, indices: Any, b: ArrayLike | None = None, /) -> None:
        """Apply the function in place at `a[indices]`, once for each time that an element is named."""
        name = self._op.name
        if self._operands > 2 or self._op.results > 1:
            raise ValueError(
                f"{name}.at: only a function of one result and up to two operands has this method"
            )
        if (b is None) != (self._operands == 1):
            problem = "a second operand is needed" if b is None else "there is no second operand"
            raise ValueError(f"{name}.at: {problem}")
        ops.indexing.at.at(self._op, a, indices, b)

    def _require_binary(self, method: str) -> None:
        if self._operands != 2 or self._op.results != 1:
            raise ValueError(
                f"{self._op.name}.{method}: only a function of two operands and one result has this method"
            )


class Ufunc(Protocol[P, R_co]):
    """An element-wise function, as a type checker sees it."""

    __name__: str
    _op: Elementwise
    nin: int
    nout: int
    identity: bool | float | None

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R_co: ...

    reduce: Callable[..., Array]
    accumulate: Callable[..., Array]
    reduceat: Callable[..., Array]
    at: Callable[..., None]

    @property
    def outer(self) -> Callable[..., R_co]: ...


def ufunc(op: Elementwise) -> Callable[[Callable[P, R]], Ufunc[P, R]]:
    """Make a function the public form of `op`. It stays a plain function, which Python calls fastest."""

    def attach(function: Callable[P, R]) -> Ufunc[P, R]:
        # The operands are the parameters that have no default.
        operands = function.__code__.co_argcount - len(function.__defaults__ or ())
        methods = Methods(op, function, operands)
        vars(function).update(_op=op, nin=operands, nout=op.results, identity=_IDENTITIES.get(op.name))
        for name in ("reduce", "accumulate", "reduceat", "outer", "at"):
            vars(function)[name] = getattr(methods, name)
        return cast("Ufunc[P, R]", function)

    return attach


def _only(out: Any) -> Any:
    """NumPy hands on `out` as a tuple, even where there is one result."""
    return out[0] if isinstance(out, tuple) and len(out) == 1 else out
