"""The choice between the quickest arithmetic and that whose bits can be reproduced elsewhere."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from numr.core.op import forget_prepared_calls

_MODES = ("fast", "exact")
_lock = threading.Lock()
#: The modes of the blocks that are open, each in a list of its own. The last decides.
_open: list[list[str]] = []


def is_exact() -> bool:
    return _open[-1:] == [["exact"]]


def numerics(mode: str) -> contextlib.AbstractContextManager[None]:
    """Return a context in which every thread's arithmetic is "exact", or "fast", which is the default.

    Under "exact", a plan gives the bits that its graph does, and element-wise functions, reductions and
    matrix products give the same bits at every SIMD level.

    >>> import numr as nr
    >>> with numerics("exact"):
    ...     nr.ones(3) @ nr.ones(3)
    Array(3.)
    """
    if mode not in _MODES:
        raise ValueError(f"numerics: the mode is 'fast' or 'exact', not {mode!r}")
    return _choosing([mode])


@contextlib.contextmanager
def _choosing(choice: list[str]) -> Iterator[None]:
    with _lock:
        _open.append(choice)
        forget_prepared_calls()
    try:
        yield
    finally:
        with _lock:  # another thread's block may have opened since, and may outlast this one
            _open[:] = [x for x in _open if x is not choice]
            forget_prepared_calls()
