"""What the routines share: taking their operands, checking them, and naming a failed matrix."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypeVar

from numr.contract import linalg_dtype
from numr.core.array import Array, ArrayLike
from numr.core.backend import Backend, Launch, Specs
from numr.core.errors import LinAlgError
from numr.core.shapes import Shape, unravel
from numr.core.spec import Spec
from numr.ops.conversion import as_operand

#: Row exchanges are int32, as LAPACK's are.
MOST_ROWS = 2**31 - 1
_READY = frozenset({"float32", "float64", "complex64", "complex128"})

Errors: TypeAlias = Literal["raise", "nan"]
_Result = TypeVar("_Result", bound=type)


def public_result(kind: _Result) -> _Result:
    """Give a result type its public address, which pickles record. Its module's `__all__` must list it."""
    kind.__module__ = "numr.linalg"
    return kind


def is_lenient(name: str, errors: str) -> bool:
    """Return whether `errors` asks for NaN in place of each matrix that fails."""
    if not isinstance(errors, str) or errors not in ("raise", "nan"):
        raise ValueError(f"{name}: errors must be 'raise' or 'nan', not {errors!r}")
    return errors == "nan"


def override(
    method: str, arguments: Callable[[Any], tuple[Any, ...]] = lambda _: ()
) -> Callable[[Backend, Any, Specs, Specs], Launch | None]:
    """Return the `prepare` of an op that runs a backend's `method(*arguments(options))`, if it has one."""

    def prepare(backend: Backend, options: Any, inputs: Specs, outputs: Specs) -> Launch | None:
        offered = getattr(backend, method, None)
        return None if offered is None else offered(*arguments(options), inputs, outputs)

    return prepare


def as_pair(name: str, pair: Any, parts: str) -> tuple[Any, Any]:
    """Unpack an argument of two parts, which an array with two rows must not pass for."""
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TypeError(
            f"{name}: the first argument must be the pair {parts}, not this {type(pair).__name__}"
        )
    return pair[0], pair[1]


def as_floating(a: ArrayLike) -> Array:
    """Return `a` in the dtype that it is factored in."""
    a = as_operand(a)
    return (
        a
        if a._spec.dtype.name in _READY
        else a.astype(linalg_dtype(a.dtype, default_float=a._spec.default_float))
    )


def as_floating_pair(a: ArrayLike, b: ArrayLike) -> tuple[Array, Array]:
    a, b = as_operand(a, b), as_operand(b, a)
    if a._spec.dtype is b._spec.dtype and a._spec.dtype.name in _READY:
        return a, b
    dtype = linalg_dtype(a.dtype, b.dtype, default_float=a._spec.default_float)
    return a.astype(dtype, copy=False), b.astype(dtype, copy=False)


def check_matrix(name: str, a: Spec) -> None:
    if a.ndim < 2:
        raise LinAlgError(f"{name}: needs a matrix or a stack of them, but the shape is {a.shape}")
    if max(a.shape[-2:]) > MOST_ROWS:
        raise LinAlgError(f"{name}: a matrix has at most {MOST_ROWS} rows and columns, not {a.shape[-2:]}")


def check_square(name: str, a: Spec) -> None:
    check_matrix(name, a)
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"{name}: the matrix must be square, but the shape is {a.shape}")


def locate_failure(status: int, batch: Shape, order: int) -> tuple[str, tuple[int, ...], int]:
    """Return the words for the matrix that a status names, its index in the stack, and the pivot."""
    number, pivot = divmod(status - 1, order)
    index = unravel(number, batch)
    return f"matrix {list(index)} of the batch" if batch else "the matrix", index, pivot
