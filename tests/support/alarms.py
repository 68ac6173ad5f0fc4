"""Signals from a timer, which stand in for Ctrl-C."""

import contextlib
import signal


@contextlib.contextmanager
def alarms(handler, seconds, repeat=True):
    """Have `handler(number, frame)` called after so many seconds, and unless told not to, again and again.

    A last signal can still be on its way to another thread when the timer stops. It would kill the process,
    or make Python complain of a race, if it found no Python handler. So one that does nothing is left behind.
    """
    signal.signal(signal.SIGALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds if repeat else 0)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, lambda *_: None)


def stop_ever_later(call):
    """Interrupt a kernel at later and later stages. Return how often, and the first result that came."""
    looks, patience, stops = [], 4, 0

    def handler(_, frame):
        if frame.f_code.co_name == "launch":
            looks.append(frame)
            if len(looks) == patience:  # so many in one launch can come only from inside its kernel
                raise KeyboardInterrupt

    with alarms(handler, 5e-5):
        while True:
            looks.clear()
            try:
                return stops, call()
            except KeyboardInterrupt:
                patience, stops = patience + patience // 4, stops + 1
