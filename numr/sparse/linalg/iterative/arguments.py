"""Taking the arguments of the iterative solvers and eigensolvers."""

from __future__ import annotations

import math
from typing import Any

from numr import ops
from numr.contract import DType, can_cast, complex_dtype, linalg_dtype, promote
from numr.core.array import Array
from numr.core.device import Device
from numr.core.errors import LinAlgError
from numr.core.shapes import as_integer
from numr.core.spec import Spec
from numr.ops.conversion import CPU
from numr.ops.meeting import is_pythons
from numr.sparse.linalg.factorisation import Factorisation
from numr.sparse.linalg.matrix_operators import MatrixOperator, as_operator, from_functions
from numr.sparse.linalg.operators import Applier, LinearOperator, dtype_of
from numr.sparse.operands import as_sparse, issparse


def device_among(name: str, *operands: object) -> Device:
    """Return the device of numr's arrays and operators. What is NumPy's or SciPy's goes there."""
    devices = {x.device for x in operands if isinstance(getattr(x, "device", None), Device)}  # type: ignore[attr-defined]
    if len(devices) > 1:
        first, second, *_ = sorted(map(str, devices))
        raise ValueError(
            f"{name}: the operands are on two devices, {first} and {second}; move one with to_device()"
        )
    return devices.pop() if devices else CPU


def operator_on(name: str, a: Any, device: Device) -> LinearOperator:
    operator = as_operator(name, ops.asarray(a, device=device) if is_pythons(a) else a)
    if isinstance(operator, MatrixOperator) and operator.device is not device:
        return MatrixOperator(operator.A.to_device(device))
    return operator


def square_operator(name: str, a: object, device: Device) -> LinearOperator:
    operator = operator_on(name, a, device)
    if operator.shape[0] != operator.shape[1]:
        raise LinAlgError(f"{name}: the matrix must be square, but the shape is {tuple(operator.shape)}")
    return operator


def companion(name: str, what: str, given: Any, order: int, device: Device) -> LinearOperator | None:
    """Return a second operator of a problem, which may also be a plain function."""
    if given is None:
        return None
    if callable(given) and not hasattr(given, "shape"):
        # A bare function has no dtype, and the narrowest leaves the choice to the other operands.
        return from_functions((order, order), given, dtype=bool)
    operator = operator_on(name, given, device)
    if tuple(operator.shape) != (order, order):
        raise ValueError(f"{name}: {what} must have the shape {(order, order)}, not {tuple(operator.shape)}")
    return operator


def as_inverse(name: str, what: str, given: Any, order: int, device: Device) -> LinearOperator | None:
    """Return an operator that stands for an inverse, as a factorisation does."""
    if hasattr(given, "solve") and hasattr(given, "shape") and not hasattr(given, "matvec"):
        given = _solving(given)
    return companion(name, what, given, order, device)


def _solving(factors: Any) -> LinearOperator:
    """SciPy's factors take only NumPy's arrays. Those with no row exchanges are Hermitian."""

    def solve(x: Array, *how: str) -> Any:
        return factors.solve(x if isinstance(factors, Factorisation) else x.to_numpy(), *how)

    adjoint = (lambda x: solve(x, "H")) if hasattr(factors, "perm_r") else solve
    return from_functions(factors.shape, solve, adjoint, solve, getattr(factors, "dtype", None))


def as_vector(name: str, what: str, given: Any, length: int, device: Device) -> Array:
    vector = as_sparse(name, given).toarray() if issparse(given) else ops.asarray(given, device=device)
    if vector.shape not in ((length,), (length, 1)):
        raise ValueError(
            f"{name}: {what} must have the shape ({length},) or ({length}, 1), not {vector.shape}"
        )
    return vector.to_device(device).reshape(length)


def working_dtype(device: Device, deciding: tuple[Any, ...], others: tuple[Any, ...]) -> DType:
    """Return the dtype of the `deciding` operands, made complex if any of the `others` is."""
    default_float = device._backend.default_float
    common = promote(*_dtypes(deciding), default_float=default_float)
    # A device without float64 takes integers as its default float, as the dense solvers do.
    taken = [common] if common in device._backend.dtypes else _dtypes(deciding)
    dtype = linalg_dtype(*taken, default_float=default_float)
    return complex_dtype(dtype) if any(x.kind == "c" for x in _dtypes(others)) else dtype


def _dtypes(operands: tuple[Any, ...]) -> list[DType]:
    return [dtype_of(x) if isinstance(x, LinearOperator) else x.dtype for x in operands if x is not None]


def applier(operator: LinearOperator, spec: Spec, adjoint: bool = False) -> Applier:
    """A preconditioner may be more precise than the vectors. Its products are then rounded."""
    if isinstance(operator, MatrixOperator) or can_cast(dtype_of(operator), spec.dtype, "safe"):
        return operator._applier(spec, adjoint)
    return LinearOperator._applier(operator, spec, adjoint)


def as_tolerance(name: str, what: str, given: Any) -> float:
    if not 0 <= (tolerance := as_real(name, what, given)) < math.inf:
        raise ValueError(f"{name}: {what} must be finite and not negative, but it is {given}")
    return tolerance


def as_real(name: str, what: str, given: Any) -> float:
    try:
        number = complex(given if not isinstance(given, str) else None)  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"{name}: {what} must be a real number, not {given!r}") from None
    if number.imag or not math.isfinite(number.real):
        raise ValueError(f"{name}: {what} must be real and finite, but it is {given}")
    return number.real


def as_count(name: str, what: str, given: Any, default: int, least: int = 0) -> int:
    """A whole float passes, since limits are often written as 1e4."""
    if given is None:
        return default
    count = int(given) if isinstance(given, float) and given.is_integer() else as_integer(name, what, given)
    if count < least:
        raise ValueError(f"{name}: {what} must be at least {least}, not {count}")
    return count


def check_choice(name: str, what: str, given: Any, choices: tuple[Any, ...]) -> None:
    if given not in choices:
        raise ValueError(f"{name}: {what} must be one of {', '.join(map(repr, choices))}, not {given!r}")


def check_callback(name: str, callback: object) -> None:
    if callback is not None and not callable(callback):
        raise TypeError(f"{name}: callback must be a function, not a {type(callback).__name__}")
