import pickle

import numpy as np
import pytest
import scipy.linalg

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.core.op import forget_prepared_calls
from numr.cpu.dense.eigh import launch
from numr.linalg import LinAlgError, NotPositiveDefiniteError, eigh, eigvalsh
from tests.support.alarms import stop_ever_later
from tests.support.matrices import DTYPES, TINY_BLOCKS, adjoint, gaussian, sizes_around, tuned
from tests.support.spectra import (
    eigh_ratios,
    from_lower,
    hermitian_families,
    is_good,
    svd_ratios,
    values_ratio,
)
from tests.support.strided import scattered, threads

#: Stacks of matrices this large do not go one to a lane.
ORDER = 19


@pytest.fixture
def two_stages(monkeypatch):
    monkeypatch.setattr(launch, "TWO_STAGE_BYTES", 0)
    forget_prepared_calls()
    yield
    forget_prepared_calls()


def hermitian(shape, dtype="float64", seed=0):
    return from_lower(gaussian(np.random.default_rng(seed), (*shape, shape[-1]), dtype))


def definite(shape, dtype="float64"):
    return hermitian(shape, dtype, 1) + 2 * shape[-1] * np.eye(shape[-1], dtype=dtype)


def bits(parts):
    return [np.asarray(part).tobytes() for part in parts]


@pytest.mark.parametrize("dtype", DTYPES)
def test_hard_families(dtype, blocks):
    rng = np.random.default_rng(0)
    for order in [*sizes_around("TRIDIAGONAL_LEAF", "TRIDIAGONAL_CROSSOVER"), 33]:
        for name, a in hermitian_families(rng, order, dtype).items():
            w, v = eigh(a)
            assert (w.dtype, v.dtype, v.shape) == (a.real.dtype, a.dtype, a.shape)
            assert is_good(*eigh_ratios(a, w, v), values_ratio(a, eigvalsh(a))), (order, name)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_ends_of_the_range(dtype):
    a = np.diag(np.arange(ORDER) % 3 + 1.0).astype(dtype)
    a[1, 0] = a[0, 1] = 1
    for scale in (np.finfo(dtype).max / 4, np.finfo(dtype).smallest_subnormal * 1024):
        w, v = eigh(a * scale)
        np.testing.assert_allclose(np.asarray(w) / scale, np.linalg.eigvalsh(a), rtol=2e-3)
        assert is_good(*eigh_ratios(a, eigvalsh(a), v))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_only_one_triangle_is_read_in_any_layout(dtype, blocks):
    rng, a = np.random.default_rng(0), hermitian((2, 3, ORDER), dtype)
    spoilt = np.where(np.tri(ORDER, dtype=bool), a, np.nan)
    if dtype == "complex128":
        spoilt.imag[..., range(ORDER), range(ORDER)] = np.inf
    for _ in range(6):
        view = scattered(rng, spoilt)
        before = view.tobytes()
        assert bits(eigh(view, overwrite_a=True)) == bits(eigh(a))
        assert view.tobytes() == before
    upper = adjoint(spoilt)
    for w, v in (eigh(upper, "U"), eigh(upper, UPLO="u"), eigh(upper, lower=False), eigh(spoilt, "L")):
        assert is_good(*eigh_ratios(a[1, 2], w[1, 2], v[1, 2]))
    assert bits([eigvalsh(upper, "U")]) == bits([eigh(a, eigvals_only=True)])


@pytest.mark.parametrize("dtype", DTYPES)
def test_bits_do_not_depend_on_threads(dtype, blocks, request):
    for shape in [(83,), (3, 41)] if "tiny" in request.node.name else [(450,), (3, 150)]:
        a = hermitian(shape, dtype)
        results = []
        for count in (1, 2, 5):
            with threads(count):
                results.append(bits([*eigh(a), eigvalsh(a)]))
        assert results[0] == results[1] == results[2]
        if len(shape) == 1:
            assert is_good(*eigh_ratios(a, *eigh(a)), values_ratio(a, eigvalsh(a)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_two_stages(dtype, two_stages, blocks):
    rng = np.random.default_rng(0)
    for order in (17, 32, 33, 34, 64, 65, 99):
        for name, a in hermitian_families(rng, order, dtype).items():
            first, count = rng.integers(order - order // 16 + 1), order // 16
            w, v = eigh(a, subset_by_index=(first, first + count - 1))
            ratios = values_ratio(a, eigvalsh(a)), values_ratio(a, w, slice(first, first + count))
            assert is_good(*eigh_ratios(a, w, v), *ratios), (order, name)
    a, results = hermitian((2, 250), dtype), []
    a[1, 200, 3] = np.nan
    for count in (1, 2, 5):
        with threads(count):
            w, v = eigh(a, subset_by_index=(7, 20), errors="nan")
            results.append(bits([w, v, eigvalsh(a[0])]))
    assert results[0] == results[1] == results[2]
    assert is_good(*eigh_ratios(a[0], w[0], v[0]))
    assert np.isnan(np.asarray(v[1])).all()


def test_result_dtypes_and_empty_shapes():
    result = eigh([[2, 1], [1, 2]])
    assert pickle.loads(pickle.dumps(result)).eigenvalues.tolist() == pytest.approx([1, 3])
    assert (result.eigenvectors.dtype, eigvalsh(np.eye(2, dtype="float16")).dtype) == (nr.float64, nr.float32)
    for shape in [(0, 0), (3, 0, 0), (0, ORDER, ORDER)]:
        for options in ({}, {"b": np.zeros(shape)}, {"subset_by_value": (0, 1)}):
            w, v = eigh(np.zeros(shape), **options)
            assert (w.shape, v.shape) == (shape[:-1], shape)


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_subsets_are_slices_of_the_whole(dtype, blocks):
    rng = np.random.default_rng(0)
    for name, a in hermitian_families(rng, 40, dtype).items():
        whole = np.asarray(eigh(a).eigenvalues)
        for first, last in [(0, 0), (39, 39), (0, 39), (3, 30), sorted(rng.integers(0, 40, 2))]:
            w, v = eigh(a, subset_by_index=(first, last))
            assert w.tolist() == whole[first : last + 1].tolist()
            assert is_good(*eigh_ratios(a, w, v)), name
            assert is_good(
                values_ratio(a, eigvalsh(a, subset_by_index=[first, last]), slice(first, last + 1))
            )
            if whole[first] < whole[last]:
                w, v = eigh(a, subset_by_value=(whole[first], whole[last]))
                assert w.tolist() == whole[(whole > whole[first]) & (whole <= whole[last])].tolist()
                assert is_good(*eigh_ratios(a, w, v)), name


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_up_to_a_quarter_of_the_vectors(dtype, blocks):
    rng, least = np.random.default_rng(0), launch.SPARING_ORDER
    for order, count in [(least - 1, 3), (least, 1), (least, least // 4), (least, least // 4 + 1), (101, 25)]:
        for name, a in hermitian_families(rng, order, dtype).items():
            first = rng.integers(order - count + 1)
            w, v = eigh(a, subset_by_index=(first, first + count - 1))
            assert is_good(*eigh_ratios(a, w, v), values_ratio(a, w, slice(first, first + count))), name
    a = hermitian((2, least), dtype)
    a[0, 5, 3] = np.inf
    w, v = eigh(a, subset_by_index=(1, 2), errors="nan")
    assert np.isnan(np.asarray(v[0])).all()
    assert bits([w[1], v[1]]) == bits(eigh(a[1], subset_by_index=(1, 2)))


def test_a_subset_of_a_stack_of_small_matrices_goes_in_lanes_too():
    a = hermitian((40, 3))
    assert bits(eigh(a, subset_by_index=(0, 0))) == bits(part[..., :1] for part in eigh(a))


@pytest.mark.parametrize("depth", [72, 512])
def test_the_real_products_of_a_complex_matrix_fit_their_buffers(depth):
    a = hermitian((2, 200), "complex128")
    with tuned(**TINY_BLOCKS | {"DEPTH_BYTES": depth, "MERGE_BLOCK": 64}), threads(2):
        for matrix in a:
            assert is_good(*eigh_ratios(matrix, *eigh(matrix)), *svd_ratios(matrix, *nr.linalg.svd(matrix)))


def test_subsets_by_value_of_a_stack():
    a = np.stack([np.diag(np.arange(ORDER) - shift) for shift in (0.0, 3.0, np.nan)])
    w, v = eigh(a, subset_by_value=(1, 3), errors="nan")
    np.testing.assert_array_equal(w, [[2, 3], [2, 3], [np.nan] * 2])
    assert abs(v[:2]).argmax(axis=1).tolist() == [[2, 3], [5, 6]]
    assert eigh(a[0], subset_by_value=(100, np.inf)).eigenvectors.shape == (ORDER, 0)
    with pytest.raises(ValueError, match="different numbers of eigenvalues"):
        eigvalsh(a[:2], subset_by_value=(-np.inf, 3))


@pytest.mark.parametrize("kind", [1, 2, 3])
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_generalised_problems(dtype, kind):
    a, b = hermitian((2, ORDER), dtype), definite((ORDER,), dtype)
    for lower, subset in [(True, None), (False, (2, 5))]:
        options = {"type": kind, "lower": lower, "subset_by_index": subset}
        unread = np.tri(ORDER, k=-1, dtype=bool).T if lower else np.tri(ORDER, k=-1, dtype=bool)
        given = np.where(unread, np.nan, a + (1j * np.eye(ORDER) if dtype == "complex128" else 0))
        w, v = (np.asarray(x[1]) for x in eigh(given, np.where(unread, np.nan, b), **options))
        np.testing.assert_allclose(w, scipy.linalg.eigvalsh(a[1], b, **options), atol=1e-12)
        np.testing.assert_allclose(eigvalsh(a[1], b=b, **options), w, atol=1e-12)
        left, right = {1: (a[1] @ v, b @ v), 2: (a[1] @ b @ v, v), 3: (b @ a[1] @ v, v)}[kind]
        np.testing.assert_allclose(left, right * w, atol=1e-11)
        metric = np.linalg.inv(b) if kind == 3 else b
        np.testing.assert_allclose(adjoint(v) @ metric @ v, np.eye(len(w)), atol=1e-13)


def test_bounds_and_eigenvalues_beyond_the_range():
    a = np.diag(np.float32([-1, 2]))
    assert eigvalsh(a, subset_by_value=(-1e300, 0)).tolist() == [-1]
    assert eigh(a, subset_by_value=(1e300, 1e301)).eigenvectors.shape == (2, 0)
    with pytest.raises(LinAlgError, match="overflows when b is taken into it"):
        eigh(1e300 * np.eye(2), 1e-300 * np.eye(2))


def test_b_must_be_definite():
    a, b = hermitian((ORDER,)), definite((3, ORDER))
    b[1, 4, 4] = -1
    with pytest.raises(NotPositiveDefiniteError, match=r"eigh: b must .* matrix \[1\] .*pivot 4") as caught:
        eigh(a, b)
    assert (caught.value.batch_index, caught.value.pivot) == ((1,), 4)
    for part in eigh(a, b, errors="nan"):
        assert np.isnan(np.asarray(part[1])).all()
        assert np.isfinite(np.asarray(part[::2])).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_a_matrix_that_is_not_finite(dtype, bad):
    good = hermitian((2, 3, ORDER), dtype)
    for place in [(0, 0), (ORDER - 1, 2), (ORDER - 1, ORDER - 1)]:
        a = good.copy()
        a[1, 0][place] = a[1, 2][place] = bad
        for function in (eigh, eigvalsh):
            with pytest.raises(
                LinAlgError, match=rf"{function.__name__}: matrix \[1, 0\] .* NaN or infinity"
            ):
                function(a, check_finite=False)
        for ours, clean in zip(
            [*eigh(a, errors="nan"), eigvalsh(a, errors="nan")], [*eigh(good), eigvalsh(good)], strict=True
        ):
            expected = np.array(clean)
            expected[1, ::2] = np.nan
            np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "words"),
    [
        ((np.ones(3),), {}, LinAlgError, "needs a matrix"),
        ((np.ones((2, 3)), "U"), {}, LinAlgError, r"square, but the shape is \(2, 3\)"),
        ((np.eye(2), np.eye(3)), {}, ValueError, "needs b with"),
        ((np.ones((2, 1, 1)), np.ones((3, 1, 1))), {}, ValueError, "broadcast"),
        ((np.eye(2), "X"), {}, ValueError, "UPLO must be"),
        ((np.eye(2), "L"), {"UPLO": "L"}, TypeError, "both by position"),
        ((np.eye(2), "L"), {"lower": False}, ValueError, "contradicts"),
        ((np.eye(2),), {"type": 4}, ValueError, "type must be"),
        ((np.eye(2),), {"driver": "gvd"}, ValueError, "without b, driver"),
        ((np.eye(2),), {"errors": "ignore"}, ValueError, "errors must be"),
        ((np.eye(2),), {"subset_by_index": (0, 2)}, ValueError, "last < 2"),
        ((np.eye(2),), {"subset_by_index": (0.0, 1)}, TypeError, "integer"),
        ((np.eye(2),), {"subset_by_index": 1}, ValueError, "a pair"),
        ((np.eye(2),), {"subset_by_value": (1, np.nan)}, ValueError, "low < high"),
        ((np.eye(2),), {"subset_by_value": (0, 1), "subset_by_index": (0, 1)}, ValueError, "not both"),
    ],
)
def test_bad_arguments(arguments, options, error, words):
    with pytest.raises(error, match=f"eigh: .*{words}"):
        eigh(*arguments, **options)


def test_a_device_without_the_override_gives_the_same_subset():
    a = nr.asarray(hermitian((ORDER,), "float32"))
    for options in ({"subset_by_index": (2, 5)}, {"subset_by_value": (-1, 2)}):
        for theirs, ours in zip(eigh(a.to_device("pretend"), **options), eigh(a, **options), strict=True):
            assert theirs.device == "pretend"
            np.testing.assert_allclose(theirs.to_device("cpu"), ours, atol=1e-5)


@pytest.mark.parametrize("function", [eigh, eigvalsh])
def test_a_signal_stops_every_stage(function):
    a = nr.asarray(hermitian((120,)))
    with tuned(**TINY_BLOCKS):
        wanted = bits(function(a))
        stops, result = stop_ever_later(lambda: function(a))
    assert stops > 0
    assert bits(result) == wanted
