import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.core.op import forget_prepared_calls
from numr.cpu.dense.eigh import launch
from numr.linalg import LinAlgError, eigh_tridiagonal, eigvalsh_tridiagonal
from tests.support.matrices import sizes_around
from tests.support.spectra import as_dense, eigh_ratios, is_good, tridiagonal_families, values_ratio
from tests.support.strided import threads

REAL_DTYPES = ["float64", "float32"]


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_hard_families(dtype, blocks):
    rng = np.random.default_rng(0)
    for order in [*sizes_around("TRIDIAGONAL_LEAF"), 143]:
        for name, (d, e) in tridiagonal_families(rng, order, dtype).items():
            a, (w, v) = as_dense(d, e), eigh_tridiagonal(d, e)
            assert (w.dtype, v.dtype, v.shape) == (a.dtype, a.dtype, a.shape)
            assert is_good(*eigh_ratios(a, w, v), values_ratio(a, eigvalsh_tridiagonal(d, e))), (order, name)


@pytest.mark.parametrize("dtype", REAL_DTYPES)
@pytest.mark.parametrize(("order", "count"), [(16, 1), (63, 4), (64, 16), (64, 17), (160, 40), (640, 40)])
def test_some_eigenpairs_by_either_route(dtype, order, count):
    for name, (d, e) in tridiagonal_families(np.random.default_rng(0), order, dtype).items():
        a = as_dense(d, e)
        for first in (0, order // 2, order - count)[order > 200 :: 1 + (order > 200)]:
            options = {"select": "i", "select_range": (first, first + count - 1)}
            w, v = eigh_tridiagonal(d, e, **options)
            assert is_good(*eigh_ratios(a, w, v)), (name, first)
            assert is_good(
                values_ratio(a, eigvalsh_tridiagonal(d, e, **options), slice(first, first + count))
            )


def test_a_few_eigenpairs_of_a_matrix_too_large_for_all():
    order = 200_000
    w, v = eigh_tridiagonal(np.full(order, 2.0), np.full(order - 1, -1.0), False, "v", (0, 3e-9))
    angles = np.pi * np.arange(1, 4) / (order + 1)
    np.testing.assert_allclose(w, 4 * np.sin(angles / 2) ** 2, rtol=0, atol=1e-15)
    waves = np.sin(np.arange(1, order + 1)[:, None] * angles) * np.sqrt(2 / (order + 1))
    np.testing.assert_allclose(abs(waves.T @ np.asarray(v)), np.eye(3), atol=1e-6)


def test_divide_and_conquer_takes_over_if_inverse_iteration_fails(monkeypatch):
    def driver(module, name, *rest, real=launch.driver):
        return (lambda *_: 2) if name == "few_pairs" else real(module, name, *rest)

    monkeypatch.setattr(launch, "driver", driver)
    d, e = tridiagonal_families(np.random.default_rng(0), 37, "float64")["gaussian"]
    w, v = eigh_tridiagonal(d, e, select="i", select_range=(5, 6))
    forget_prepared_calls()
    assert is_good(*eigh_ratios(as_dense(d, e), w, v), values_ratio(as_dense(d, e), w, slice(5, 7)))


def test_a_tolerance_asks_for_every_bit_of_tiny_eigenvalues():
    d = np.array([1e-40, 1, 1e-80, 1e-20, 1e-120] * 8) * np.arange(1, 41)
    e = 1e-10 * np.sqrt(d[1:] * d[:-1])
    np.testing.assert_allclose(
        eigvalsh_tridiagonal(d, e, tol=1e-300, lapack_driver="stebz"), np.sort(d), 1e-14
    )


@pytest.mark.parametrize("select", ["v", "value", "V", 1])
def test_an_interval_includes_only_its_upper_end(select):
    d, e = np.arange(64.0) - [[5], [9]], np.zeros(63)
    for low, high in [(-1, 0), (-2, 40), (0.25, 0.5)]:
        w, v = eigh_tridiagonal(d[0], e, select=select, select_range=(low, high))
        assert w.tolist() == [x for x in d[0] if low < x <= high]
        assert v.shape == (64, len(w))
        assert eigvalsh_tridiagonal(d, e, select, (low, high)).tolist() == [w.tolist()] * 2


def test_intervals_that_meet_at_an_eigenvalue_lose_none():
    d, e = np.full(41, 2.0), np.full(40, -1.0)
    wanted = np.asarray(eigvalsh_tridiagonal(d, e))
    for cut in [1, 2, 3, *wanted, *np.nextafter(wanted, 0)]:
        for find in (eigvalsh_tridiagonal, lambda *_, **x: eigh_tridiagonal(d, e, **x).eigenvalues):
            below, above = (np.asarray(find(d, e, select="v", select_range=x)) for x in [(0, cut), (cut, 4)])
            np.testing.assert_allclose([*below, *above], wanted, rtol=0, atol=1e-14)
            assert below.max(initial=0) <= cut <= above.min(initial=4)


def test_an_interval_of_a_stack_passes_over_a_matrix_that_failed():
    d = np.arange(9.0) - [[0], [np.nan], [3]]
    w, v = eigh_tridiagonal(d, np.zeros(8), select="v", select_range=(1, 3), errors="nan")
    np.testing.assert_array_equal(w, [[2, 3], [np.nan] * 2, [2, 3]])
    assert abs(v[::2]).argmax(axis=1).tolist() == [[2, 3], [5, 6]]
    with pytest.raises(ValueError, match="different numbers of eigenvalues"):
        eigvalsh_tridiagonal(d[::2], np.zeros(8), "v", (-5, 3))


@pytest.mark.parametrize("options", [{}, {"select": "i", "select_range": (3, 4)}])
def test_stacks_broadcast_and_fail_one_by_one(options, blocks):
    rng = np.random.default_rng(0)
    d, e = rng.standard_normal((3, 1, 80))[..., ::-2], rng.standard_normal((2, 39))
    e[1, 38] = np.inf
    with pytest.raises(LinAlgError, match=r"eigh_tridiagonal: matrix \[0, 1\] .* NaN or infinity"):
        eigh_tridiagonal(d, e, **options)
    with pytest.raises(LinAlgError, match=r"eigvalsh_tridiagonal: matrix \[0, 1\] .* NaN or infinity"):
        eigvalsh_tridiagonal(d, e, "v", (50, 51))
    for count in (1, 2, 5):
        with threads(count):
            w, v = map(np.asarray, eigh_tridiagonal(d, e, errors="nan", **options))
            alone = eigh_tridiagonal(d[2, 0], e[0], **options)
            values = np.asarray(eigh_tridiagonal(d, e, True, errors="nan", **options))
        assert all(np.isnan(x[:, 1]).all() for x in (w, v, values))
        assert [w[2, 0].tolist(), v[2, 0].tolist()] == [x.tolist() for x in alone]
        np.testing.assert_allclose(values, w, atol=1e-14)


@pytest.mark.parametrize(
    ("d", "e", "options", "error", "words"),
    [
        ([1, 2], [1, 2], {}, ValueError, "one more element"),
        (1.0, [], {}, ValueError, "one more element"),
        ([1, 2], [1j], {}, TypeError, "must be real"),
        (np.ones((2, 2)), np.ones((3, 1)), {}, ValueError, "broadcast"),
        ([1, 2], [1], {"select": "x"}, ValueError, "select must be"),
        ([1, 2], [1], {"select": "i"}, ValueError, "a pair"),
        ([1, 2], [1], {"select": "i", "select_range": (-1, 0)}, ValueError, "0 <= first"),
        ([1, 2], [1], {"select": "v", "select_range": (1, 0)}, ValueError, "low < high"),
        ([1, 2], [1], {"lapack_driver": "syev"}, ValueError, "lapack_driver"),
    ],
)
def test_bad_arguments(d, e, options, error, words):
    with pytest.raises(error, match=f"eigh_tridiagonal: .*{words}"):
        eigh_tridiagonal(d, e, **options)


def test_results_return_to_the_device():
    d, e = (nr.asarray(x, dtype=nr.float32).to_device("pretend") for x in ([2, 2], [1]))
    w, v = eigh_tridiagonal(d, e)
    assert (w.device, v.device) == ("pretend", "pretend")
    assert w.to_device("cpu").tolist() == [1, 3]
