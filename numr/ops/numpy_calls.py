"""What NumPy's ufuncs, and so its operators, do with an Array."""

from __future__ import annotations

from typing import Any

import numpy as np

from numr.core.array import Array
from numr.core.late import ops

_OUR_NAMES = {
    "absolute": "abs",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
}


def call_ufunc(ufunc: np.ufunc, method: str, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Call numr's function of that name if it has one, and otherwise NumPy's on the shared memory.

    A NumPy `out`, as in `ndarray += x`, is NumPy's to write.
    """
    outs = keywords.get("out", ())
    is_numpys = getattr(np, ufunc.__name__, None) is ufunc
    ours = getattr(ops, _OUR_NAMES.get(ufunc.__name__, ufunc.__name__), None) if is_numpys else None
    if ours and method == "__call__" and keywords.keys() <= {"out"} and all(map(_is_array, outs)):
        return ours(*inputs, *outs)
    if any(map(_is_array, outs)):
        return NotImplemented
    return getattr(ufunc, method)(*map(_for_numpy, inputs), **{k: _for_numpy(v) for k, v in keywords.items()})


def _is_array(value: object) -> bool:
    return isinstance(value, Array)


def _for_numpy(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Array) else value
