"""numr's own exceptions and warnings. Each has its public address, which pickles and tracebacks record."""

from __future__ import annotations

import sys
import warnings
from typing import Any

import numpy as np

_LATE = "An earlier operation failed on the GPU, which reports when the host next waits for it."
#: So that whoever would repeat a call without its Python can tell that a warning would be lost.
warnings_issued = 0


class SaturationWarning(RuntimeWarning):
    """An exact integer result did not fit its dtype, and was clamped."""

    __module__ = "numr.exceptions"


class DeviceUnavailableError(RuntimeError):
    """A backend cannot be used on this machine. The message says why."""

    __module__ = "numr.exceptions"


class TracedReadError(TypeError):
    """A traced array's values were asked for. Users know it only as a TypeError."""


class LinAlgError(np.linalg.LinAlgError):
    """A matrix lacks what a routine needs. It is also NumPy's `LinAlgError`, and a `ValueError`."""

    __module__ = "numr.linalg"


class _PivotError(LinAlgError):
    """`batch_index` locates the first failed matrix of a stack, and `pivot` its column, from 0."""

    def __init__(self, message: str, batch_index: tuple[int, ...] = (), pivot: int | None = None) -> None:
        super().__init__(message)
        self.batch_index, self.pivot = batch_index, pivot


class SingularMatrixError(_PivotError):
    """A matrix has an exactly zero pivot. `batch_index` and `pivot` say where."""

    __module__ = "numr.linalg"


class NotPositiveDefiniteError(_PivotError):
    """A Cholesky factorisation met a pivot that is not positive. `batch_index` and `pivot` say where."""

    __module__ = "numr.linalg"


def mark_as_late(error: Exception) -> None:
    """Say that a GPU reports this of an earlier call, and not of the one that is waiting."""
    error.add_note(_LATE)


class OperandError(Exception):
    """Raised for a kernel's status from specs alone. Whoever has the operands lets it say more."""

    def describe(self, operands: Any) -> None:
        raise NotImplementedError


def raise_if_late() -> None:
    """Call this first in a handler whose `try` may read a value, lest it swallow the error of that read."""
    if _LATE in getattr(error := sys.exception(), "__notes__", ()) or isinstance(error, TracedReadError):
        raise


def warn(message: str, category: type[Warning]) -> None:
    """Warn, in the name of the nearest caller outside numr."""
    global warnings_issued
    warnings_issued += 1
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("numr."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
