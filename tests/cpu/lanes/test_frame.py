"""What the frame promises: any layout, the same bits in any company, and the first failure."""

import signal

import numpy as np
import pytest

import numr as nr
from tests.cpu.lanes.direct import empty_outputs, launch, run, status_and_outputs
from tests.support.alarms import alarms
from tests.support.guarded import beside_unreadable_pages
from tests.support.matrices import DTYPES, adjoint, gaussian, tuned
from tests.support.processes import run as run_python
from tests.support.strided import scattered, threads

#: How many inputs each routine has, and its options.
ROUTINES = {
    "cholesky": (1, ()),
    "det": (1, ()),
    "gemm": (2, ()),
    "inv": (1, ()),
    "lu": (1, ()),
    "qr reduced": (1, ()),
    "slogdet": (1, ()),
    "solve": (2, ()),
    "triangular_solve": (2, (True, False, False)),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def definite(rng, shape, dtype):
    a = gaussian(rng, shape, dtype)
    return a @ adjoint(a) + np.eye(shape[-1], dtype=dtype)


def bits(routine, *inputs):
    """Return the bytes of each matrix's outputs."""
    count, options = ROUTINES[routine]
    status, outputs = status_and_outputs(routine, *inputs[:count], options=options)
    assert status == 0
    return [b"".join(part.tobytes() for part in parts) for parts in zip(*outputs, strict=True)]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("routine", ["solve", "gemm"])
def test_any_strides_and_broadcasting_give_the_same_bits(rng, routine, dtype):
    stacks = [((37,), (37,)), ((5, 1, 3), (2, 1)), ((), (19,)), ((3, 7), ()), ((2, 1, 300), (1, 2, 1))]
    for order, columns in [(1, 5), (2, 5), (5, 1), (6, 3), (7, 17)]:
        for left, right in stacks:
            a, b = gaussian(rng, (*left, order, order), dtype), gaussian(rng, (*right, order, columns), dtype)
            stack = np.broadcast_shapes(left, right)
            plain = (
                np.broadcast_to(x, stack + x.shape[-2:]).reshape(-1, *x.shape[-2:]).copy() for x in (a, b)
            )
            wanted = run(routine, *plain).tobytes()
            for _ in range(4):
                assert run(routine, scattered(rng, a), scattered(rng, b)).tobytes() == wanted
            for at_end in (False, True):
                guarded = [beside_unreadable_pages(x, at_end) for x in (a, b)]
                assert run(routine, *guarded).tobytes() == wanted
                guarded = [beside_unreadable_pages(x.mT, at_end).mT for x in (a, b)]
                assert run(routine, *guarded).tobytes() == wanted


def test_vectors_are_rows_on_the_left_and_columns_on_the_right(rng):
    for shape in [(9, 6, 6), (70, 3, 3)]:
        a, vector = rng.integers(-9, 9, shape).astype(float), np.arange(2.0 * shape[-1])[::-2]
        np.testing.assert_array_equal(run("gemm", a, vector), a @ vector)
        np.testing.assert_array_equal(run("gemm", vector, a), vector @ a)
        np.testing.assert_array_equal(run("gemm", vector, a[..., :1]), vector @ a[..., :1])
    a, vector = definite(rng, (9, 6, 6), "float64"), np.arange(6.0)
    np.testing.assert_allclose(run("solve", a, vector), np.linalg.solve(a, vector), atol=1e-12)


@pytest.mark.parametrize("routine", ROUTINES)
def test_bits_depend_on_neither_neighbours_nor_lane_nor_threads(rng, routine):
    a, b = definite(rng, (333, 5, 5), "complex128"), gaussian(rng, (333, 5, 5), "complex128")
    a[::7] *= 1e-200
    with threads(1):
        wanted = bits(routine, a, b)
    with threads(3), tuned(THREAD_WORK=20, SIGNAL_WORK=900):
        for chosen in (rng.permutation(333), [5, 7], range(100, 117)):
            assert bits(routine, a[chosen], b[chosen]) == [wanted[at] for at in chosen]


@pytest.mark.parametrize("routine", ROUTINES)
def test_unrolled_kernels_agree_with_the_general_ones(rng, routine):
    for order, dtype in [(2, "complex64"), (3, "float64")]:
        a, b = definite(rng, (64, order, order), dtype), gaussian(rng, (64, order, order), dtype).mT
        assert bits(routine, a, b)[:63] == bits(routine, a[:63], b[:63])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("routine", ["cholesky", "inv", "solve", "triangular_solve"])
def test_the_first_failure_is_reported_or_else_all_become_nan(rng, routine, dtype):
    count, options = ROUTINES[routine]
    a = definite(rng, (301, 5, 5), dtype)
    inputs, is_failed = (a, a.copy())[:count], np.zeros(301, bool)
    wanted = run(routine, *inputs, options=options)
    for matrix, pivot in [(300, 4), (200, 0), (195, 3), (194, 4), (0, 2)]:
        a[matrix, pivot:], a[matrix, :, pivot:], is_failed[matrix] = 0, 0, True
        with threads(3), tuned(THREAD_WORK=20):
            assert status_and_outputs(routine, *inputs, options=options)[0] == 1 + matrix * 5 + pivot
    kept = run(routine, *inputs, options=(*options[:-1], True))
    assert np.isnan(kept[is_failed]).all()
    assert kept[~is_failed].tobytes() == wanted[~is_failed].tobytes()


@pytest.mark.parametrize("pivot", [-1, np.nan, np.inf])
def test_cholesky_names_a_pivot_that_is_not_positive_and_finite(rng, pivot):
    a = definite(rng, (4, 6, 5, 5), "float64")
    a[2, 5, 3, 3] = pivot
    assert status_and_outputs("cholesky", a)[0] == 1 + 17 * 5 + 3


def test_the_public_functions_take_this_route_and_name_the_failed_matrix(rng):
    a = definite(rng, (4, 6, 5, 5), "float64")
    assert nr.linalg.inv(a).tolist() == run("inv", a).tolist()
    a[2, 5, 3], a[2, 5, :, 3] = 0, 0
    with pytest.raises(nr.linalg.SingularMatrixError, match=r"matrix \[2, 5\]"):
        nr.linalg.solve(a, np.ones(5))
    is_nan = np.isnan(np.asarray(nr.linalg.cholesky(a, errors="nan")))
    assert is_nan[2, 5].all()
    assert is_nan.sum() == 25


@pytest.mark.parametrize("shape", [(4, 4), (1, 4, 4), (0, 4, 4), (9, 0, 0), (99, 32, 32)])
@pytest.mark.parametrize("routine", ["gemm", "solve"])
def test_other_shapes_are_left_to_the_general_driver(routine, shape):
    a = np.zeros(shape)
    assert launch(routine, (a, a), (a,)) is None


def test_a_signal_handler_can_stop_a_long_stack():
    a = np.broadcast_to(np.eye(16), (10**6, 16, 16))
    (out,) = empty_outputs("det", a)
    call = launch("det", (a,), (out,))
    out[-1] = 0
    interrupting = alarms(signal.default_int_handler, 0.02, repeat=False)
    with tuned(SIGNAL_WORK=1_000_000), pytest.raises(KeyboardInterrupt), interrupting:
        call(a, out)
    assert out[-1] == 0


@pytest.mark.parametrize(("level", "dtype"), [("avx2", "float32"), ("neon", "float64")])
def test_narrower_vectors(level, dtype):
    chosen = f"{dtype} and (strides or edge)"
    arguments = ("-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/cpu/lanes", "-k")
    finished = run_python(*arguments, chosen, NUMR_SIMD=level)
    assert finished.returncode == 0, finished.stdout + finished.stderr
