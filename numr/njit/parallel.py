"""Carrying an exception out of a `prange` loop that calls numr.

Numba drops what a worker raises, and the rest of that worker's share of the loop. So a singular matrix would
leave results silently unwritten. Here the first exception is kept in a word on the launcher's stack, which
each worker gets as the loop's `data`, and is raised when the loop ends. Other loops are untouched.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.np.ufunc import wrappers

from numr.njit.emitting import SITE_PREFIX, call_python
from numr.njit.frames import Failure, hold

_USUAL_WRAPPER = wrappers._GufuncWrapper


class _Reporting(_USUAL_WRAPPER):  # type: ignore[valid-type, misc]
    def gen_loop_body(self, builder: Any, api: Any, function: Any, arguments: Any) -> Any:
        signature = self.signature
        status, _ = self.call_conv.call_function(
            builder, function, signature.return_type, signature.args, arguments
        )
        with cgutils.if_unlikely(builder, status.is_error):
            held = api.gil_ensure()
            self.call_conv.raise_error(builder, api, status)
            _move_exception(builder, api, builder.bitcast(builder.function.args[-1], api.pyobjptr))
            api.gil_release(held)
        return status.code, status.is_error


def _move_exception(builder: Any, api: Any, first: Any) -> None:
    """Clear the error indicator, and put its exception in `first` unless there is one. The GIL is held."""
    with builder.if_then(cgutils.is_null(builder, api.err_occurred())):
        api.err_set_string("PyExc_RuntimeError", "numr could not be loaded in a prange worker")
    parts = [cgutils.alloca_once(builder, api.pyobj) for _ in range(3)]
    api.err_fetch(*parts)
    prototype = ir.FunctionType(ir.VoidType(), [api.pyobjptr] * 3)
    builder.call(cgutils.get_or_insert_function(builder.module, prototype, "PyErr_NormalizeException"), parts)
    with builder.if_then(cgutils.is_null(builder, builder.load(first))):
        api.incref(builder.load(parts[1]))
        builder.store(builder.load(parts[1]), first)
    for part in parts:
        api.decref(builder.load(part))


def launch_loop(usual: Callable[..., None], lowerer: Any, body: Any, *others: Any) -> None:
    """Stand in for Numba's `call_parallel_gufunc`, which is `usual`. The compiler's lock is held."""
    body.library._ensure_finalized()
    if not any(x.name.startswith(SITE_PREFIX) for x in body.library._final_module.global_variables):
        return usual(lowerer, body, *others)
    context, builder = lowerer.context, lowerer.builder
    api = context.get_python_api(builder)
    first = cgutils.alloca_once_value(builder, api.get_null_object())
    data = builder.bitcast(first, cgutils.voidptr_t)
    try:
        wrappers._GufuncWrapper = _Reporting
        usual(lowerer, body, *others)
    finally:
        wrappers._GufuncWrapper = _USUAL_WRAPPER
    launch = next(filter(_is_launch, reversed(builder.block.instructions)))
    launch.replace_usage(launch.args[-1], data)
    with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, builder.load(first))):
        held = api.gil_ensure()
        api.decref(call_python(api, hold, builder.load(first)))
        api.decref(builder.load(first))
        api.gil_release(held)
        context.call_conv.return_user_exc(builder, Failure)
    return None


def _is_launch(instruction: Any) -> bool:
    return isinstance(instruction, ir.CallInstr) and instruction.callee.name.startswith(".kernel.")
