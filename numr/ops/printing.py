"""Arrays as text. The print options are NumPy's own, so its arrays and ours always look alike."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from numr.core import printing
from numr.core.array import ArrayLike
from numr.core.tracing import Traced
from numr.ops.conversion import as_operand

__all__ = ["array2string", "get_printoptions", "printoptions", "set_printoptions"]


def set_printoptions(*arguments: Any, **options: Any) -> None:
    """Set `precision`, `threshold`, `linewidth`, `suppress` or any other of NumPy's options, for NumPy too.

    >>> set_printoptions(precision=8)
    """
    np.set_printoptions(*arguments, **options)


def get_printoptions() -> dict[str, Any]:
    """Return the print options.

    >>> get_printoptions()["precision"]
    8
    """
    return dict(np.get_printoptions())


def printoptions(*arguments: Any, **options: Any) -> AbstractContextManager[Any]:
    """Return a context in which these print options hold.

    >>> with printoptions(precision=2):
    ...     print(as_operand([1 / 3]))
    [0.33]
    """
    return np.printoptions(*arguments, **options)


def array2string(
    a: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
    **options: Any,
) -> str:
    """Return the values as text. `options` are the further keywords of `numpy.array2string`.

    >>> array2string([0.25, 1], precision=1, separator=", ")
    '[0.2, 1. ]'
    """
    a = as_operand(a)
    while isinstance(a, Traced):
        a = a.tracer.known(a, "array2string")
    layout = {"max_line_width": max_line_width, "separator": separator, "prefix": prefix}
    return printing.as_text(a, precision=precision, suppress_small=suppress_small, **layout, **options)
