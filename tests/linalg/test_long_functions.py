"""Functions of a matrix have the same bits however they are run, and Ctrl-C stops them."""

import numpy as np
import pytest

import numr as nr
from tests.support.alarms import alarms
from tests.support.matrices import gaussian, tuned
from tests.support.strided import threads


def shifted(a):
    return a + 3 * np.eye(a.shape[-1])


ROUTINES = {
    "expm": lambda a: nr.linalg.expm(9 * a),
    "expm of a triangle": lambda a: nr.linalg.expm(9 * np.tril(a)),
    "sqrtm": lambda a: nr.linalg.sqrtm(shifted(a)),
    "sqrtm of a Hermitian matrix": lambda a: nr.linalg.sqrtm(shifted(a) + shifted(a).mT),
    "logm of a triangle": lambda a: nr.linalg.logm(np.triu(shifted(a))),
    "power": lambda a: nr.linalg.fractional_matrix_power(shifted(a), 0.3),
    "signm": nr.linalg.signm,
    "funm": lambda a: nr.linalg.funm(a, nr.cos),
    "sylvester": lambda a: nr.linalg.solve_sylvester(shifted(a), a, a),
}


def bits(name, shape):
    a = gaussian(np.random.default_rng(0), shape, "float64") / shape[-1] ** 0.5
    return np.asarray(ROUTINES[name](a)).tobytes()


@pytest.mark.parametrize("name", ROUTINES)
def test_bits_do_not_depend_on_threads(name, blocks):
    for shape in [(83, 83), (5, 24, 24)]:
        with threads(1):
            wanted = bits(name, shape)
        with threads(3):
            assert bits(name, shape) == wanted, shape


class Stop(Exception):
    pass


@pytest.mark.parametrize("name", ["expm", "logm of a triangle", "power"])
def test_a_signal_handler_can_stop_a_long_call(name):
    wanted, frames = bits(name, (400, 400)), []

    def handler(_, frame):
        if frame.f_code.co_name == "launch" and frames.count(frame) < 3:
            frames.append(frame)
            if frames.count(frame) == 3:  # three in one launch can come only from inside its kernel
                raise Stop

    with tuned(SIGNAL_WORK=1_000_000), alarms(handler, 5e-4), pytest.raises(Stop):
        [bits(name, (400, 400)) for _ in range(20)]
    assert bits(name, (400, 400)) == wanted
