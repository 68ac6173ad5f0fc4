"""Ctrl-C, for drivers that look for it at several depths."""

from __future__ import annotations

from typing import Any

from numba import types

from numr.cpu.jit import kernel, staged
from numr.cpu.jit.emitter import I64, builder, call_symbol
from numr.cpu.jit.types import ADDRESS
from numr.cpu.jit.values import Value
from numr.cpu.threads.primitives import call_system
from numr.cpu.threads.workspace import interrupted


@staged
def _pending_exception() -> Any:
    return Value(types.int64, builder().ptrtoint(call_symbol("PyErr_Occurred", ADDRESS), I64))


@kernel
def stopped() -> bool:
    """As `interrupted`, but it stays true, so that a loop need not tell the loops around it."""
    held = call_system("PyGILState_Ensure")
    is_pending = _pending_exception() != 0
    call_system("PyGILState_Release", held)
    return is_pending or interrupted()
