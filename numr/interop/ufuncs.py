"""What NumPy's ufuncs, and so its operators, do with an Array."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from numr import ops
from numr.core.array import Array, Scalar
from numr.interop.dask_chunks import dask_array_among
from numr.interop.fallback import (
    LACKING,
    call_numpy,
    is_numpys_call,
    is_on_host,
    total_dtype,
    without_omitted,
)

_OUR_NAMES = {
    "absolute": "abs",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
}
#: SciPy's functions of these names take any real degree, and ours do not.
_WHOLE_DEGREES = ("eval_", "lpmv")
_FOLDS = ("reduce", "accumulate", "reduceat")
_PLAIN = frozenset({Array, Scalar, np.ndarray, np.memmap, bool, int, float, complex})


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Run numr's function of that name if it can do the job, and otherwise NumPy's on the shared memory.

    A NumPy target, as in `ndarray += x`, is NumPy's to write. Beside a Series, a masked array or the like,
    an Array acts as an ndarray would, so that the other type decides the result. A Scalar acts as a number
    would: `ndarray * scalar` is an ndarray, as pandas relies on.
    """
    written = inputs[:1] if method == "at" else keywords.get("out", ())
    ours, kinds = _counterpart(ufunc, method), set(map(type, inputs))
    if not written and is_numpys_call(kinds, inputs):
        ours = None
    if (
        ours is not None
        and (kinds <= _PLAIN or not any(map(_is_foreign, inputs)))
        and (not written or all(x is None or isinstance(x, Array) for x in written))
    ):
        try:
            if not keywords and method == "__call__":
                return ours(*inputs)
            return ours(*inputs, **_our_keywords(ufunc, method, inputs, keywords))
        except LACKING:
            if not is_on_host([inputs, *keywords.values()]):
                raise
    if (lazy := dask_array_among([inputs, written])) is not None:
        return lazy.__array_ufunc__(ufunc, method, *inputs, **keywords)
    return call_numpy(ufunc if method == "__call__" else getattr(ufunc, method), inputs, keywords, written)


@lru_cache(maxsize=512)
def _counterpart(ufunc: np.ufunc, method: str) -> Callable[..., Any] | None:
    name = ufunc.__name__
    if getattr(np, name, None) is ufunc:  # SciPy's, or a user's, may have one of NumPy's names
        ours = getattr(ops, _OUR_NAMES.get(name, name), None)
    elif getattr(sys.modules.get("scipy.special"), name, None) is ufunc and not name.startswith(
        _WHOLE_DEGREES
    ):
        special = importlib.import_module("numr.special")
        ours = getattr(special, name) if name in special.__all__ else None
    else:
        return None
    return ours if method == "__call__" else getattr(ours, method, None)


def _is_foreign(value: object) -> bool:
    return (
        type(value) not in _PLAIN
        and hasattr(value, "__array_ufunc__")
        and not isinstance(value, Array | np.generic)
    )


def _our_keywords(
    ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], keywords: dict[str, Any]
) -> dict[str, Any]:
    ours = without_omitted(keywords)
    if "out" in ours and ufunc.nout == 1:
        (ours["out"],) = ours["out"]
    is_total = method in _FOLDS and ufunc in (np.add, np.multiply)
    if is_total and ours.get("dtype") is None and "out" not in ours:
        ours["dtype"] = total_dtype(inputs[0])
    return ours
