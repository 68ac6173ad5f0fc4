"""Tell someone at a terminal, once, why numr is keeping them waiting."""

from __future__ import annotations

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from numr.store import disk

QUIET_SECONDS = 2.0


class Notice:
    """Adds up the time spent compiling, since one call may compile several short kernels in a row."""

    def __init__(self) -> None:
        self._spent = 0.0
        self._timing = False
        self._shown = False

    @contextlib.contextmanager
    def while_compiling(self) -> Iterator[None]:
        if self._timing or self._shown or not _at_terminal():
            yield
            return
        started = time.monotonic()
        timer = threading.Timer(QUIET_SECONDS - self._spent, self._show)
        timer.daemon = self._timing = True
        try:
            timer.start()
            yield
        finally:
            timer.cancel()
            self._timing = False
            self._spent += time.monotonic() - started

    def _show(self) -> None:
        self._shown = True
        if disk.is_writable():
            outlook = f"This happens only once: they are kept in {disk.folder()}."
        else:
            outlook = "They cannot be kept; set NUMR_CACHE_DIR to a writable folder to compile only once."
        print(f"numr: compiling kernels for this machine. {outlook}", file=sys.stderr, flush=True)


def _at_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # absent, replaced or closed
        return False
