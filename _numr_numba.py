"""Numba's entry point into numr.

It runs in every process that uses Numba, so it stands outside the package and imports none of it until
Numba meets one of numr's functions or arrays.
"""

from __future__ import annotations

import importlib
from typing import Any

#: The homes of the functions and classes that compiled code can use. numr's own kernels use none of them.
_HOMES = ("numr.core.", "numr.fft.", "numr.linalg.", "numr.ops.", "numr.sparse.", "numr.special.")


def init() -> None:
    from numba.core.typing.typeof import typeof_impl

    usual = typeof_impl.dispatch(object)

    @typeof_impl.register(object)
    def type_of(value: Any, context: Any) -> Any:
        home = getattr(value if type(value) is type(init) else type(value), "__module__", None)
        is_ours = isinstance(home, str) and home.startswith(_HOMES)
        found = importlib.import_module("numr.njit.values").type_of(value, context) if is_ours else None
        return usual(value, context) if found is None else found
