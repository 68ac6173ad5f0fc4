"""What holds of every dense routine: the same bits however it is run, and Ctrl-C stops it."""

import numpy as np
import pytest

import numr as nr
from tests.support.alarms import alarms
from tests.support.matrices import DTYPES, adjoint, gaussian, tuned
from tests.support.processes import output_of
from tests.support.strided import threads

ROUTINES = {
    "matmul": lambda a: [a @ a.mT, a.mT @ a[..., :7]],
    "matrix-vector": lambda a: [a @ a.reshape(-1)[: a.shape[-1]], a.reshape(-1)[: a.shape[-1]] @ a],
    "cholesky": lambda a: [nr.linalg.cholesky(a)],
    "lu": nr.linalg.lu_factor,
    "qr": lambda a: [*nr.linalg.qr(a), *nr.linalg.qr(a[..., :55], "complete")],
    "solve": lambda a: [nr.linalg.solve(a, a[..., :1]), nr.linalg.solve(a, a[..., ::-1])],
    "inv": lambda a: [nr.linalg.inv(a)],
    "banded": lambda a: [nr.linalg.solve_banded((a.shape[-1] - 9, 8), a, a, check_finite=False)],
    "triangular": lambda a: [nr.linalg.solve_triangular(a, b, check_finite=False) for b in (a, a[..., :1])],
}


def definite(shape, dtype):
    a = gaussian(np.random.default_rng(0), shape, dtype)
    return a + adjoint(a) + shape[-1] * np.eye(shape[-1], dtype=dtype)


def bits(routine, a):
    return [np.asarray(part).tobytes() for part in routine(nr.asarray(a))]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ROUTINES)
def test_bits_depend_on_neither_threads_nor_alignment(name, dtype, blocks, request):
    is_tiny = "tiny" in request.node.name
    for shape in [(83, 83), (3, 41, 41)] if is_tiny else [(601, 601), (3, 150, 150)]:
        a = definite(shape, dtype)
        shifted = np.empty(a.size + 1, dtype)[1:].reshape(shape)
        shifted[...] = a
        with threads(1):
            wanted = bits(ROUTINES[name], a)
        for count in (2, 5):
            with threads(count):
                assert bits(ROUTINES[name], shifted) == wanted, (shape, count)


class Stop(Exception):
    pass


@pytest.mark.parametrize("name", ["matmul", "cholesky", "lu", "qr", "solve", "inv", "banded", "triangular"])
def test_signal_handlers_run_inside_a_long_call_and_can_stop_it(name):
    routine, a = ROUTINES[name], definite((900, 900), "float64")
    wanted, frames = bits(routine, a), []

    def handler(_, frame):
        if frame.f_code.co_name == "launch" and len(frames) < 3:
            frames.append(frame)
            # A handler may itself use numr, and must not disturb the call that it interrupted.
            assert nr.linalg.solve(np.eye(40) * 2, np.ones(40)).tolist() == [0.5] * 40
            if stopping and frames.count(frame) == 3:
                raise Stop

    def repeat_until_stopped():
        for _ in range(20):
            frames.clear()
            routine(nr.asarray(a))

    stopping = False
    with tuned(SIGNAL_WORK=1_000_000), alarms(handler, 5e-4):
        assert bits(routine, a) == wanted
        stopping = True
        with pytest.raises(Stop):  # three in one launch can come only from inside its kernel
            repeat_until_stopped()
    assert bits(routine, a) == wanted


@pytest.mark.parametrize("shapes", ["(10**13,), (10**13,)", "(10**6, 10**6), (10**6,)"])
def test_ctrl_c_stops_a_product_that_would_take_hours(shapes):
    code = f"""
        import signal
        import numpy as np
        import numr as nr

        row = np.ones(10**6)
        a, b = (np.broadcast_to(row if shape[-1] == len(row) else 1.0, shape) for shape in ({shapes}))
        nr.matmul(row, row)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        try:
            nr.matmul(a, b)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert output_of(code) == "stopped"
