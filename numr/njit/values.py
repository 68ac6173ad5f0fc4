"""The Numba type of one of numr's objects."""

from __future__ import annotations

import importlib
import inspect
import sys
from typing import Any

from numba.core import types
from numba.core.registry import cpu_target
from numba.core.typing.typeof import Purpose

from numr.contract import DType
from numr.core.array import Array
from numr.njit.arrays import number_type, type_of_array
from numr.njit.calls import RoutineType
from numr.njit.catalogue import routine_of


def type_of(value: Any, context: Any) -> Any:
    """Return None for what compiled code cannot use, so that a user may still overload it."""
    is_global = context.purpose is Purpose.constant
    found = _type_of(value, is_global)
    if found is not None and is_global:
        # This compile began before our modules were imported, and holds the compiler's lock.
        cpu_target.typing_context.refresh()
        cpu_target.target_context.refresh()
    return found


def _type_of(value: Any, is_global: bool) -> Any:
    if isinstance(value, Array):
        return type_of_array(value, is_global)
    if isinstance(value, DType):
        return types.NumberClass(number_type(value))
    if inspect.isfunction(value):
        routine = routine_of(value)
        return routine and RoutineType(routine.name)
    if "numr.sparse" in sys.modules and isinstance(value, sys.modules["numr.sparse"].sparray):
        return importlib.import_module("numr.njit.sparse").type_of_sparse(value, is_global)
    return None
