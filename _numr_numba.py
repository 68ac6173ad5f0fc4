"""Numba's entry point into numr.

It runs in every process that uses Numba, so it stands outside the package and imports none of it until
Numba meets one of numr's functions or arrays.
"""

from __future__ import annotations

import importlib
import sys
from typing import Any

#: The homes of the functions and classes that compiled code can use. numr's own kernels use none of them.
_HOMES = tuple(f"numr.{x}." for x in ("contract", "core", "fft", "linalg", "ops", "sparse", "special"))


def init() -> None:
    _type_our_objects()
    _guard_our_parallel_loops()
    _keep_keywords_in_try()


def _type_our_objects() -> None:
    from numba.core.typing.typeof import typeof_impl

    usual = typeof_impl.dispatch(object)

    @typeof_impl.register(object)
    def type_of(value: Any, context: Any) -> Any:
        home = getattr(value if type(value) is type(init) else type(value), "__module__", None)
        is_ours = isinstance(home, str) and home.startswith(_HOMES)
        found = importlib.import_module("numr.njit.values").type_of(value, context) if is_ours else None
        return usual(value, context) if found is None else found


def _guard_our_parallel_loops() -> None:
    """A loop may reach numr only through a cached function, of which nothing is typed."""
    from numba.parfors import parfor_lowering

    usual = parfor_lowering.call_parallel_gufunc

    def launch_loop(*arguments: Any) -> None:
        if "numr" in sys.modules:
            return importlib.import_module("numr.njit.parallel").launch_loop(usual, *arguments)
        return usual(*arguments)

    parfor_lowering.call_parallel_gufunc = launch_loop


def _keep_keywords_in_try() -> None:
    """In `try` and `except`, Numba may end a block between a call's keywords and the call, and forget them.

    Before Python 3.13 that would silently make `solve_triangular(a, b, lower=True)` a transposed solve.
    """
    from numba.core.byteflow import Flow

    usual = Flow._run_handle_exception

    def advance(flow: Any, runner: Any, state: Any) -> Any:
        if "numr" in sys.modules and state._kw_names is not None:
            return state.advance_pc()
        return usual(flow, runner, state)

    Flow._run_handle_exception = advance
