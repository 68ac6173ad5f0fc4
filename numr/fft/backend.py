"""The protocol by which `scipy.fft.set_backend(numr.fft)` reaches these transforms.

Whatever numr cannot do, or would do differently, is declined, and SciPy then does it or raises its own error.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from numr.core.array import Array
from numr.fft import cosines, multidimensional, planar, transforms

#: `numr.fft` takes these names without listing them in its own `__all__`.
__all__ = ["__ua_domain__", "__ua_function__"]

__ua_domain__ = "numpy.scipy.fft"

_FUNCTIONS: dict[str, Callable[..., Array]] = {
    name: getattr(module, name)
    for module in (cosines, multidimensional, planar, transforms)
    for name in module.__all__
}
#: NumPy's codes for booleans, integers, and floats of up to double precision.
_DTYPE_CODES = frozenset("?bBhHiIlLqQefdFD")
_COSINES = frozenset(cosines.__all__)
_ORTHOGONALIZE_POSITION = 7


def __ua_function__(method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run SciPy's function `method`. The result is NumPy's array, unless the input is numr's."""
    name = method.__name__
    function, x = _FUNCTIONS.get(name), args[0] if args else kwargs.get("x")
    if function is None:
        return NotImplemented
    if type(x) is not np.ndarray:
        if isinstance(x, Array):
            return function(*args, **kwargs)
        if hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray):
            return NotImplemented
        x = np.asarray(x)
        args, kwargs = ((x, *args[1:]), kwargs) if args else ((), {**kwargs, "x": x})
    if x.dtype.char not in _DTYPE_CODES or not x.ndim:
        return NotImplemented
    if (kwargs or len(args) > 1) and _scipy_differs(name, x, args, kwargs):
        return NotImplemented
    try:
        return function(*args, **kwargs)._storage
    except (ValueError, TypeError, NotImplementedError):
        return NotImplemented


def _scipy_differs(name: str, x: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """SciPy ignores `orthogonalize` for complex input, and returns the input itself if there are no axes."""
    is_cosine = name in _COSINES
    if (
        is_cosine
        and x.dtype.kind == "c"
        and (len(args) > _ORTHOGONALIZE_POSITION or "orthogonalize" in kwargs)
    ):
        return True
    if name[-1] == "t":
        return False
    lengths_and_axes: list[Any] = [*args[1 + is_cosine : 3 + is_cosine], kwargs.get("s"), kwargs.get("axes")]
    return any(hasattr(given, "__iter__") and np.size(given) == 0 for given in lengths_and_axes)
