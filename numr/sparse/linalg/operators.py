"""Linear maps that are known only by their products, and their algebra."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

from numr import ops
from numr.contract import DType, DTypeLike, as_dtype, can_cast, int8, promote
from numr.core.apply import apply, prepared
from numr.core.array import Array, ArrayLike
from numr.core.derivative import no_derivative
from numr.core.device import Device, DeviceLike
from numr.core.errors import raise_if_late
from numr.core.shapes import as_integer, as_shape
from numr.core.spec import Spec
from numr.core.tracing import Traced
from numr.ops.conversion import CPU, as_operand
from numr.ops.mapping import COPY
from numr.ops.meeting import as_pair, is_pythons
from numr.sparse.operands import issparse

#: `(x, out)` writes an operator's product with `x` into `out`. They are distinct contiguous vectors.
Applier: TypeAlias = Callable[[Array, Array], None]
Product: TypeAlias = Callable[[Array], Any]

_NAME = "LinearOperator"


class TracedError(NotImplementedError):
    """An iteration met a traced array. A solver that has a derivative catches this, and goes another way."""


def refuse_traced(*values: object, name: str = "this solver") -> None:
    for value in values:
        if isinstance(value, Traced):
            raise TracedError(*no_derivative(name).args)


class LinearOperator:
    """A matrix that is known only by its products: `LinearOperator(shape, matvec, rmatvec=None, ...)`.

    `rmatvec` is the adjoint's product, and `matmat` and `rmatmat` take many columns at once. Without a
    `dtype`, `matvec` is tried on zeros, which are made on `device`. A subclass instead calls
    `super().__init__(dtype, shape)`, and defines `_matvec` or `_matmat`, and perhaps `_rmatvec`.

    >>> import numr as nr
    >>> running_total = LinearOperator((3, 3), nr.cumsum, dtype=float)
    >>> (2 * running_total) @ [1.0, 2.0, 3.0]
    Array([ 2.,  6., 12.])
    """

    __module__ = "numr.sparse.linalg"
    # These make arrays leave a mixed expression to this class.
    __array_ufunc__ = None
    __array_priority__ = 20.0

    ndim = 2
    shape: tuple[int, int]
    dtype: Any = None
    #: Where the vectors must be, or None if they may be anywhere.
    device: Any = None

    def __new__(cls, *_: Any, **__: Any) -> Any:
        if cls is LinearOperator:
            return object.__new__(_Functions)
        if cls._matvec is LinearOperator._matvec and cls._matmat is LinearOperator._matmat:
            raise TypeError(f"{cls.__name__}: a subclass of {_NAME} must define _matvec or _matmat")
        return object.__new__(cls)

    def __init__(self, dtype: DTypeLike | None, shape: Any) -> None:
        sides = as_shape(_NAME, shape)
        if len(sides) != 2:
            raise ValueError(f"{_NAME}: the shape must have two axes, not be {sides}")
        self.shape, self.dtype = (sides[0], sides[1]), None if dtype is None else as_dtype(dtype)

    def _matvec(self, x: Array) -> Any:
        return self._matmat(x.reshape(len(x), 1))

    def _matmat(self, x: Array) -> Any:
        return _by_columns(self.matvec, x, self.shape[0])

    def _rmatvec(self, x: Array) -> Any:
        if type(self)._adjoint is not LinearOperator._adjoint:
            return self._adjoint().matvec(x)
        if type(self)._rmatmat is not LinearOperator._rmatmat:
            return self._rmatmat(x.reshape(len(x), 1))
        raise NotImplementedError(f"{_NAME}: this needs products with the adjoint; define rmatvec")

    def _rmatmat(self, x: Array) -> Any:
        if type(self)._adjoint is not LinearOperator._adjoint:
            return self._adjoint().matmat(x)
        return _by_columns(self.rmatvec, x, self.shape[1])

    def _adjoint(self) -> LinearOperator:
        return _Derived(self.shape[::-1], (self,), self._adjoint_times, self._times, (getattr, (self, "H")))

    def _transpose(self) -> LinearOperator:
        return _Derived(
            self.shape[::-1],
            (self,),
            lambda x: ops.conj(self._adjoint_times(ops.conj(x))),
            lambda x: ops.conj(self._times(ops.conj(x))),
            (getattr, (self, "T")),
        )

    def _applier(self, spec: Spec, adjoint: bool = False) -> Applier:
        """Return the product for a solver's loop, on vectors like `spec`, whose dtype holds this one's."""
        name, multiply = ("rmatvec", self._rmatvec) if adjoint else ("matvec", self._matvec)
        if (public := getattr(type(self), name)) is not getattr(LinearOperator, name):
            multiply = partial(public, self)
        rows = self.shape[adjoint]

        def write(x: Array, out: Array) -> None:
            # The solver reuses its vectors, and the user's function may keep or change its argument.
            product = multiply(apply(COPY, None, x))
            if type(product) is not Array or product._spec is not out._spec:
                product = _as_vector(name, product, x, rows).to_device(out.device)
                refuse_traced(product)
                if not can_cast(product.dtype, out.dtype, "same_kind"):
                    raise TypeError(
                        f"{_NAME}: its dtype is {self.dtype}, but it gave a {product.dtype} product; "
                        "make it with a complex dtype"
                    )
                product = product.astype(out.dtype, copy=False)
            prepared(COPY, None, product)(product._storage, out._storage)

        return write

    def matvec(self, x: ArrayLike) -> Array:
        """Return `self @ x`, for `x` of shape (n,) or (n, 1)."""
        return self._with_vector("matvec", self._matvec, x, *self.shape)

    def rmatvec(self, x: ArrayLike) -> Array:
        """Return `self.H @ x`, for `x` of shape (m,) or (m, 1)."""
        return self._with_vector("rmatvec", self._rmatvec, x, *self.shape[::-1])

    def matmat(self, X: ArrayLike) -> Array:
        """Return `self @ X`, for a dense matrix."""
        return self._with_matrix("matmat", self._matmat, X, *self.shape)

    def rmatmat(self, X: ArrayLike) -> Array:
        """Return `self.H @ X`, for a dense matrix."""
        return self._with_matrix("rmatmat", self._rmatmat, X, *self.shape[::-1])

    def _operand(self, x: Any) -> Array:
        if isinstance(x, Array):
            return x
        if issparse(x):
            raise TypeError(f"{_NAME}: a sparse operand needs toarray(), or else aslinearoperator()")
        array = ops.asarray(x, device=self.device)
        if array.device is CPU or self.dtype is None or not is_pythons(x):
            return array
        return as_pair(x, ops.empty(0, self.dtype, device=self.device))[0]

    def _with_vector(self, name: str, multiply: Product, given: Any, rows: int, columns: int) -> Array:
        x = self._operand(given)
        if x.shape not in ((columns,), (columns, 1)):
            raise ValueError(f"{name}: needs a vector of shape ({columns},) or ({columns}, 1), not {x.shape}")
        product = _as_vector(name, multiply(x), x, rows)
        return product if x.ndim == 1 else product.reshape(rows, 1)

    def _with_matrix(self, name: str, multiply: Product, given: Any, rows: int, columns: int) -> Array:
        x = self._operand(given)
        if x.ndim != 2 or len(x) != columns:
            raise ValueError(f"{name}: needs a matrix of shape ({columns}, k), not {x.shape}")
        product, shape = _returned(name, multiply(x), x), (rows, x.shape[1])
        if product.shape != shape:
            raise ValueError(f"{name}: the function must return the shape {shape}, not {product.shape}")
        return product

    def _times(self, x: Array) -> Array:
        return self.matvec(x) if x.ndim < 2 or x.shape[1:] == (1,) else self.matmat(x)

    def _adjoint_times(self, x: Array) -> Array:
        return self.rmatvec(x) if x.ndim < 2 or x.shape[1:] == (1,) else self.rmatmat(x)

    def adjoint(self) -> LinearOperator:
        """Return the conjugate transpose, which is also `H`."""
        return self._adjoint()

    def transpose(self) -> LinearOperator:
        """Return the transpose, which is also `T`."""
        return self._transpose()

    H = property(adjoint)
    T = property(transpose)

    def dot(self, x: Any) -> Any:
        """Return the product with an array, or the operator that is the product with another or a number."""
        if isinstance(x, LinearOperator):
            if self.shape[1] != x.shape[0]:
                raise ValueError(f"{_NAME}: cannot multiply the shapes {self.shape} and {x.shape}")
            return _Derived(
                (self.shape[0], x.shape[1]),
                (self, x),
                lambda v: self._times(x._times(v)),
                lambda v: x._adjoint_times(self._adjoint_times(v)),
                (operator.mul, (self, x)),
            )
        return self._scaled(x) if _is_number(x) else self._times(self._operand(x))

    def _scaled(self, given: Any) -> LinearOperator:
        number = given.item() if hasattr(given, "item") and not isinstance(given, Traced) else given
        return _Derived(
            self.shape,
            (self,),
            lambda x: number * self._times(x),
            lambda x: number.conjugate() * self._adjoint_times(x),
            (operator.mul, (self, number)),
            (complex if number.dtype.kind == "c" else float) if isinstance(number, Traced) else type(number),
        )

    def __call__(self, x: Any) -> Any:
        return self.dot(x)

    def __mul__(self, x: Any) -> Any:
        return self.dot(x)

    def __matmul__(self, x: Any) -> Any:
        return self.dot(_not_a_number(x))

    def __rmul__(self, x: Any) -> Any:
        return self._scaled(x) if _is_number(x) else self.T._times(self._operand(x).T).T

    def __rmatmul__(self, x: Any) -> Any:
        return self.__rmul__(_not_a_number(x))

    def __truediv__(self, x: Any) -> Any:
        return self._scaled(1 / x) if _is_number(x) else NotImplemented

    def __neg__(self) -> LinearOperator:
        return self._scaled(-1)

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, LinearOperator):
            return NotImplemented
        if tuple(self.shape) != tuple(other.shape):
            raise ValueError(f"{_NAME}: cannot add the shapes {self.shape} and {other.shape}")
        return _Derived(
            self.shape,
            (self, other),
            lambda x: self._times(x) + other._times(x),
            lambda x: self._adjoint_times(x) + other._adjoint_times(x),
            (operator.add, (self, other)),
        )

    def __sub__(self, other: Any) -> Any:
        return self + -other if isinstance(other, LinearOperator) else NotImplemented

    def __pow__(self, exponent: Any) -> LinearOperator:
        count = as_integer(_NAME, "the exponent", exponent)
        if self.shape[0] != self.shape[1] or count < 0:
            raise ValueError(
                f"{_NAME}: a power needs a square shape and an exponent from 0, not {self.shape} and {count}"
            )

        def repeated(multiply: Product) -> Product:
            def product(x: Array) -> Array:
                for _ in range(count):
                    x = multiply(x)
                return x if count else x.copy()

            return product

        products = repeated(self._times), repeated(self._adjoint_times)
        return _Derived(self.shape, (self,), *products, (operator.pow, (self, count)))

    def __repr__(self) -> str:
        kind = _NAME if isinstance(self, _Functions | _Derived) else type(self).__name__
        return f"<{kind} of shape {tuple(self.shape)} and dtype {self.dtype}>"


class _Functions(LinearOperator):
    """What calling `LinearOperator` itself makes."""

    def __init__(
        self,
        shape: Any,
        matvec: Product,
        rmatvec: Product | None = None,
        matmat: Product | None = None,
        dtype: DTypeLike | None = None,
        rmatmat: Product | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> None:
        super().__init__(dtype, shape)
        self._functions = {"matvec": matvec, "rmatvec": rmatvec, "matmat": matmat, "rmatmat": rmatmat}
        for name, function in self._functions.items():
            if not (callable(function) or (function is None and (name != "matvec" or matmat))):
                raise TypeError(f"{_NAME}: {name} must be a function, not a {type(function).__name__}")
        self.device = None if device is None else Device(device)
        self.dtype = dtype_of(self)

    def _matvec(self, x: Array) -> Any:
        return (self._functions["matvec"] or super()._matvec)(x)

    def _matmat(self, x: Array) -> Any:
        return (self._functions["matmat"] or super()._matmat)(x)

    def _rmatvec(self, x: Array) -> Any:
        if function := self._functions["rmatvec"]:
            return function(x)
        if function := self._functions["rmatmat"]:
            return function(x.reshape(len(x), 1))
        raise NotImplementedError(f"{_NAME}: this needs products with the adjoint; pass rmatvec")

    def _rmatmat(self, x: Array) -> Any:
        return (self._functions["rmatmat"] or super()._rmatmat)(x)

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle names only what is public, so it has no format of its own.
        matvec, rmatvec, matmat, rmatmat = self._functions.values()
        arguments = self.shape, matvec, rmatvec, matmat, self.dtype.name, rmatmat
        return LinearOperator, arguments, {"device": self.device}


class _Derived(LinearOperator):
    """An expression in other operators. `recipe` is the call that makes it again, for a pickle."""

    def __init__(
        self,
        shape: Any,
        parts: tuple[LinearOperator, ...],
        forward: Product,
        backward: Product,
        recipe: tuple[Any, ...],
        *factors: Any,
    ) -> None:
        self.device = next((part.device for part in parts if part.device is not None), None)
        default_float = (self.device or CPU)._backend.default_float
        super().__init__(promote(*map(dtype_of, parts), *factors, default_float=default_float), shape)
        self._forward, self._backward, self._recipe = forward, backward, recipe

    def _matvec(self, x: Array) -> Any:
        return self._forward(x)

    def _rmatvec(self, x: Array) -> Any:
        return self._backward(x)

    _matmat, _rmatmat = _matvec, _rmatvec

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe


def dtype_of(a: LinearOperator) -> DType:
    """A subclass may have set a NumPy dtype, or none. The narrowest zeros then let the product decide."""
    if a.dtype is not None:
        return as_dtype(a.dtype)
    try:
        return a.matvec(ops.zeros(a.shape[1], int8, device=a.device)).dtype
    except (OverflowError, TypeError):  # the function is not meant for integers
        raise_if_late()
        return a.matvec(ops.zeros(a.shape[1], device=a.device)).dtype


def _returned(name: str, product: Any, x: Array) -> Array:
    if product is None:
        raise TypeError(f"{name}: the function must return the product, but it returned None")
    return as_operand(product, x)


def _as_vector(name: str, returned: Any, x: Array, rows: int) -> Array:
    product = _returned(name, returned, x)
    if product.size != rows:
        raise ValueError(f"{name}: the function must return {rows} elements, not the shape {product.shape}")
    return product if product.ndim == 1 else product.reshape(rows)


def _by_columns(multiply: Product, x: Array, rows: int) -> Array:
    # A function may return the same buffer each time.
    columns = [multiply(column.copy()).copy() for column in x.T]
    return ops.stack(columns, axis=1) if columns else ops.zeros((rows, 0), x.dtype, device=x.device)


def _is_number(x: object) -> bool:
    return isinstance(x, numbers.Number) or getattr(x, "shape", None) == ()


def _not_a_number(x: Any) -> Any:
    if _is_number(x):
        raise ValueError(f"{_NAME}: @ takes no number; use * to scale by one")
    return x
