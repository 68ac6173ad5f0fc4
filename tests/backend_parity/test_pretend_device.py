import inspect
import pickle

import numpy as np
import pytest

import numr as nr
from numr.core.backend import Backend
from tests.backend_parity.pretend import BACKEND, PretendBackend

DEVICE = "pretend"
A = (np.random.default_rng(0).random((2, 5, 5)) + 3 * np.eye(5)).astype("float32")


def written(a):
    a = a.copy()
    a += a.mT
    a[0, 1:] = a[0, :-1]
    a[1, 0, 0], a[1, 1, 1] = a[1, 1, 1], a[1, 0, 0]
    a[..., -1] = [1, 2, 3, 4, 5]
    return a


CASES = {
    "arithmetic": lambda a: [(a + 1.5) * a[0] / 2 - a**2, -a // 0.3, a % 2, a + 1j],
    "functions": lambda a: [f(a) for f in (nr.exp, nr.log, nr.sin, nr.cos, nr.sqrt, nr.abs)],
    "choices": lambda a: [nr.where(a > 1, a, 0.0), nr.maximum(a, 0.5), (a < 1) & (a != 0.5)],
    "casts": lambda a: [a.astype("int8"), a.astype("bfloat16").astype("float32"), (a * 1j).imag, a.real],
    "reductions": lambda a: [a.sum(), a.mean(axis=(0, 2)), a.max(axis=1), a.argmax(axis=-1), (a > 1).sum()],
    "views": lambda a: [a.T.reshape(-1) + 0, a[1, ::-2], a[0, 1, 2], nr.broadcast_to(a[0, 0], (2, 5))],
    "writes": lambda a: [written(a)],
    "creation": lambda a: [
        nr.zeros_like(a),
        nr.ones_like(a),
        nr.eye(3, dtype=a.dtype, device=a.device),
        nr.arange(999, device=a.device),
    ],
    "matmul": lambda a: [a @ a.mT, a @ a[0, 0], a[0, 0] @ a[0, 1], A @ a],
    "cholesky": lambda a: [nr.linalg.cholesky(a), nr.linalg.cholesky(a, upper=True)],
    "lu and qr": lambda a: [*nr.linalg.lu_factor(a, check_finite=False), *nr.linalg.qr(a[..., :3])],
    "solve": lambda a: [nr.linalg.solve(a, a[0, 0]), nr.linalg.solve(a[0], a[..., :2])],
    "triangular": lambda a: [nr.linalg.solve_triangular(a, a[0], "T", check_finite=False)],
    "fft": lambda a: [nr.fft.fft(a, axis=1), nr.fft.ifft(a * 1j, 7, norm="ortho")],
    "real fft": lambda a: [nr.fft.rfft(a, 8), nr.fft.irfft(a + 1j), nr.fft.irfft(nr.fft.rfft(a), 5)],
}


@pytest.mark.parametrize("name", CASES)
def test_results_match_the_cpus_and_stay_on_the_device(name):
    a = nr.asarray(A, device=DEVICE)
    BACKEND.counts.clear()
    results = CASES[name](a)
    assert BACKEND.counts["download"] == 0
    assert BACKEND.counts.keys() - {"upload"}, "no kernel ran on the device"
    for ours, cpus in zip(results, CASES[name](nr.asarray(A)), strict=True):
        assert (ours.device, ours.dtype, ours.shape) == (DEVICE, cpus.dtype, cpus.shape)
        np.testing.assert_allclose(np.asarray(ours.to_device("cpu")), np.asarray(cpus), rtol=2e-6, atol=2e-6)


def test_it_has_the_protocol_and_nothing_more():
    def methods(cls):
        return {name for name, _ in inspect.getmembers(cls, inspect.isfunction) if not name.startswith("_")}

    assert methods(PretendBackend) == methods(Backend)


def test_floats_that_come_from_integers_or_python_are_float32():
    whole = nr.arange(1, 5, device=DEVICE)
    for made in (
        whole / 2,
        whole * 0.5,
        whole.mean(),
        nr.exp(whole),
        nr.asarray([0.1], device=DEVICE),
        nr.zeros(1, device=DEVICE),
        nr.linspace(0, 1, device=DEVICE),
        nr.arange(0.5, device=DEVICE),
        nr.linalg.qr(whole[None], "r"),
        nr.fft.rfft(whole).real,
        nr.fft.rfftfreq(4, device=DEVICE),
    ):
        assert (made.dtype, made.device) == ("float32", DEVICE)


def test_float64_is_refused_and_never_narrowed():
    a = nr.asarray(A, device=DEVICE)
    for call in (
        lambda: nr.asarray(np.ones(1), device=DEVICE),
        lambda: nr.ones(1, "float64", device=DEVICE),
        lambda: a.astype("float64"),
        lambda: a + nr.ones(1, "int32", device=DEVICE),
        lambda: a < nr.ones(1, "int32", device=DEVICE),
    ):
        with pytest.raises(TypeError, match="pretend has no float64"):
            call()
    assert nr.asarray(np.ones(1), "float32", device=DEVICE).tolist() == [1]


def test_devices_do_not_mix():
    a = nr.asarray(A, device=DEVICE)
    for call in (lambda: a + nr.asarray(A), lambda: nr.asarray(A) @ a, lambda: nr.exp(a, out=nr.array(A))):
        with pytest.raises(ValueError, match=r"pretend and cpu|cpu and pretend"):
            call()
    with pytest.raises(TypeError, match="to_device"):
        np.asarray(a)


def test_failures_are_reported_as_on_the_cpu():
    with pytest.raises(nr.linalg.SingularMatrixError, match=r"solve: matrix \[1\] .* \(pivot 0"):
        nr.linalg.solve(nr.asarray([[[1.0]], [[0.0]]], device=DEVICE), [1.0])


def test_reading_printing_and_pickling_download():
    x = nr.asarray([1.5, 2], device=DEVICE)
    assert repr(x) == "Array([1.5, 2. ], dtype=float32, device='pretend')"
    assert float(pickle.loads(pickle.dumps(x))[0]) == 1.5
    nr.synchronize(DEVICE)
    assert BACKEND.counts["synchronize"] == 1
