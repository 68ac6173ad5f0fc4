"""Jacobi eigh and SVD on a GPU, judged by backward error."""

import numpy as np
import pytest

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.cuda import capture
from numr.gpu.dense import jacobi, spectra
from tests.support.gpu.devices import default_complex, default_float
from tests.support.matrices import DTYPES, gaussian, general_families, norm, wide, with_spectrum
from tests.support.spectra import eigh_ratios, from_lower, hermitian_families, is_good, svd_ratios

full = pytest.mark.full
BOTH = pytest.mark.parametrize("function", [nr.linalg.eigh, nr.linalg.svd])


@pytest.fixture
def rng():
    return np.random.default_rng(14)


@pytest.fixture
def tune(monkeypatch):
    def change(module=jacobi, **sizes):
        for name, size in sizes.items():
            monkeypatch.setattr(module, name, size)
        forget_prepared_calls()

    yield change
    forget_prepared_calls()


@pytest.fixture(params=["small", "blocked"])
def route(request, tune):
    """Sends even the least matrix by each route."""
    if request.param == "blocked":
        tune(SMALL_ORDER=0)


def host(x):
    return [host(each) for each in x] if isinstance(x, tuple) else np.asarray(x.to_device("cpu"))


def on_device(function, x, **options):
    with nr.tally() as counts:
        results = function(x, **options)
    assert {device for device, _ in counts.kernels} <= {str(x.device)}
    assert not counts.handovers
    return host(results)


def assert_same_bits(first, second):
    assert [x.tobytes() for x in first] == [x.tobytes() for x in second]


def check_eigh(families, gpu):
    stack = np.stack([*families.values()])
    values, vectors = on_device(nr.linalg.eigh, nr.asarray(stack, device=gpu))
    assert (values.dtype, vectors.dtype) == (stack.real.dtype, stack.dtype)
    for name, *case in zip(families, stack, values, vectors, strict=True):
        assert is_good(*eigh_ratios(*case)), name
    return stack, values


def check_svd(families, gpu, is_full=True):
    stack = np.stack([*families.values()])
    results = on_device(nr.linalg.svd, nr.asarray(stack, device=gpu), full_matrices=is_full)
    assert [x.shape for x in results] == [x.shape for x in np.linalg.svd(0 * stack, is_full)]
    for name, *case in zip(families, stack, *results, strict=True):
        assert is_good(*svd_ratios(*case)), name
    return stack, results[1]


def some(families, *names):
    return {name: families[name] for name in names}


@pytest.mark.parametrize("dtype", DTYPES)
def test_small_matrices_of_every_family(dtype, rng, gpu):
    for order in (5, 8):
        check_eigh(hermitian_families(rng, order, dtype), gpu)
    for shape in ((7, 7), (8, 3), (1, 5), (6, 7)):
        for is_full in (True, False):
            check_svd(general_families(rng, *shape, dtype), gpu, is_full)


@pytest.mark.parametrize("order", [1, 2, 3, 4, 9, 17, pytest.param(33, marks=full)])
def test_each_size_of_tile(order, rng, gpu):
    check_eigh(some(hermitian_families(rng, order, "float32"), "dense", "zero", "two values"), gpu)
    check_svd(some(general_families(rng, order, order, "float32"), "gaussian", "zero", "zero columns"), gpu)


@pytest.mark.parametrize("dtype", ["float32", pytest.param("complex128", marks=full)])
def test_blocked_matrices_that_converge_at_different_sweeps(dtype, rng, tune, gpu):
    tune(SMALL_ORDER=32)
    check_eigh(some(hermitian_families(rng, 35, dtype), "zero", "dense, near overflow", "ones"), gpu)
    check_svd(some(general_families(rng, 35, 35, dtype), "zero", "near underflow", "cyclic shift"), gpu)


@pytest.mark.parametrize("shape", [(33, 5), (6, 40)])
@pytest.mark.parametrize("is_full", [True, False])
def test_long_matrices_go_through_qr(shape, is_full, rng, gpu):
    check_svd(general_families(rng, *shape, "float32"), gpu, is_full)


def test_values_alone_are_the_same(route, rng, gpu):
    stack, values = check_eigh(some(hermitian_families(rng, 7, "float32"), "dense", "graded"), gpu)
    assert_same_bits(on_device(nr.linalg.eigvalsh, nr.asarray(stack, device=gpu)), values)
    for shape in ((7, 7), (5, 40)):
        stack, values = check_svd(some(general_families(rng, *shape, "float32"), "gaussian", "kahan"), gpu)
        assert_same_bits(on_device(nr.linalg.svdvals, nr.asarray(stack, device=gpu)), values)


def test_diagonal_and_simple_matrices_are_exact(route, gpu):
    diagonal = nr.asarray(np.diag(np.array([3, -1e-30, 0, -7, 0.1], "float32")), device=gpu)
    assert_same_bits([host(nr.linalg.eigh(diagonal))[0]], [np.array([-7, -1e-30, 0, 0.1, 3], "float32")])
    assert_same_bits([host(nr.linalg.svd(diagonal))[1]], [np.array([7, 3, 0.1, 1e-30, 0], "float32")])
    assert nr.linalg.eigh(nr.asarray([[2, 1], [1, 2]], dtype="float32", device=gpu))[0].tolist() == [1, 3]


def test_the_ends_of_the_range(route, gpu):
    limits = np.finfo("float32")
    for shape in ((6, 6), (40, 6)):
        ones = nr.ones(shape, dtype="float32", device=gpu)
        u, s, vh = host(nr.linalg.svd(ones * float(limits.max), full_matrices=False))
        assert s[0] == np.inf
        np.testing.assert_allclose(u[:, :1] * vh[:1], np.prod(shape) ** -0.5, rtol=1e-5)
        s = host(nr.linalg.svd(nr.asarray(host(ones) * (1000 * limits.smallest_subnormal), device=gpu)))[1]
        assert s[0] / limits.smallest_subnormal == round(1000 * np.prod(shape) ** 0.5)


@pytest.mark.parametrize("dtype", ["float32", pytest.param("complex64", marks=full)])
def test_subnormal_elements_and_values_count_though_arithmetic_flushes_them(dtype, route, rng, metal_gpu):
    tiny, noise = np.finfo(dtype).tiny, gaussian(rng, (7, 7), dtype)
    families = {
        "astride the least normal": noise * tiny,
        "graded into the subnormals": with_spectrum(rng, 7, 7, np.geomspace(8, 1e-4, 7), dtype, True) * tiny,
        "wild": noise * (tiny ** (1.1 * rng.random((7, 7)))).astype(dtype),
    }
    check_eigh({name: from_lower(a) for name, a in families.items()}, metal_gpu)
    check_svd(families, metal_gpu)


def test_a_complex_diagonal_that_scaling_makes_subnormal_keeps_unit_phases(route, metal_gpu):
    diagonals = {"subnormal": [1, 1e-40j, -1e-38 + 1e-39j, 0, 2j], "scaled": [1e30, 1e-10j, -3e-9, 1e-8j, 0]}
    check_svd({name: np.diag(x).astype("complex64") for name, x in diagonals.items()}, metal_gpu)


@pytest.mark.parametrize(
    ("name", "dtype", "order"),
    [
        ("eigh", "float32", 64),
        ("eigh", "complex64", 32),
        ("eigvalsh", "complex64", 64),
        ("svd", "float32", 32),
        ("svd", "complex64", 32),
        ("svdvals", "complex64", 64),
    ],
)
@pytest.mark.parametrize("beyond", [0, pytest.param(1, marks=full)])
def test_the_largest_matrices_that_fit_threadgroup_memory(name, dtype, order, beyond, rng, metal_gpu):
    # A few dense rows and columns reach the tile's edges, and leave most steps idle.
    a, dense = np.diag(rng.standard_normal(order + beyond)).astype(dtype), [0, 13, -2, -1]
    a[np.ix_(dense, dense)] = from_lower(gaussian(rng, (4, 4), dtype))
    found = on_device(getattr(nr.linalg, name), nr.asarray(a, device=metal_gpu))
    if name in ("eigh", "svd"):
        assert is_good(*(eigh_ratios if name == "eigh" else svd_ratios)(a, *found))
    else:
        expected = getattr(np.linalg, name)(wide(a))
        np.testing.assert_allclose(found, expected, rtol=0, atol=16 * np.finfo(dtype).eps * norm(a))


def test_eigh_reads_only_the_lower_triangle(route, rng, gpu):
    a = from_lower(gaussian(rng, (6, 6), default_complex(gpu)))
    damaged = np.where(np.tri(6), a, np.nan)
    damaged.imag[range(6), range(6)] = 5
    assert_same_bits(*(host(nr.linalg.eigh(nr.asarray(x, device=gpu))) for x in (a, damaged)))


@BOTH
def test_views_give_the_bits_of_their_copies(function, route, rng, gpu):
    x = nr.asarray(gaussian(rng, (2, 3, 7, 13), "float32"), device=gpu)
    for view in (x[:, :2, ::-1, ::2], x[0, :2, :, 1:8].mT, nr.broadcast_to(x[0, 0, :1, :7], (2, 7, 7))):
        assert_same_bits(on_device(function, view), on_device(function, view.copy()))


@BOTH
def test_bits_depend_on_neither_the_neighbours_nor_the_threads(function, route, rng, tune, gpu):
    stack = gaussian(rng, (3, 6, 6), "float32")
    stack[1] = np.diag([-0.0, 0, 1, -2, 3, 3])
    stack = nr.asarray(stack, device=gpu)
    alone = [host(function(matrix)) for matrix in stack]
    tune(MANY_TILES=0)
    assert_same_bits(host(function(stack)), map(np.stack, zip(*alone, strict=True)))


@pytest.mark.parametrize("shape", [(0, 0), (0, 4, 4), (2, 0, 0), (0, 40, 3), (2, 3, 0), (0, 70)])
def test_empty_arrays(shape, gpu):
    a = np.zeros(shape, "float32")
    for is_full in (True, False):
        results = host(nr.linalg.svd(nr.asarray(a, device=gpu), is_full))
        for ours, theirs in zip(results, np.linalg.svd(a, is_full), strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)
    if shape[-1] == shape[-2]:
        assert [x.shape for x in nr.linalg.eigh(nr.asarray(a, device=gpu))] == [shape[:-1], shape]


@pytest.mark.parametrize(
    ("function", "shape"), [(nr.linalg.eigh, (6, 6)), (nr.linalg.svd, (6, 6)), (nr.linalg.svd, (6, 40))]
)
def test_the_first_matrix_with_nan_or_infinity_is_named_or_blanked(function, shape, route, rng, gpu):
    a = gaussian(rng, (2, 2, *shape), "float32")
    expected = host(function(nr.asarray(a, device=gpu)))
    a[0, 1, 5, 2], a[1, 1, 0, 0] = -np.inf, np.nan
    with pytest.raises(nr.linalg.LinAlgError, match=r"matrix \[0, 1\].* holds NaN or infinity"):
        function(nr.asarray(a, device=gpu))
    for ours, good in zip(host(function(nr.asarray(a, device=gpu), errors="nan")), expected, strict=True):
        assert np.isnan(ours[:, 1]).all()
        assert_same_bits(ours[:, 0], good[:, 0])


@BOTH
def test_running_out_of_sweeps_is_reported(function, route, rng, tune, gpu):
    tune(MOST_SWEEPS=1)
    a = nr.asarray(np.stack([np.eye(8), *gaussian(rng, (2, 8, 8), "float64")]).astype("float32"), device=gpu)
    with pytest.raises(nr.linalg.LinAlgError, match=r"matrix \[1\].* did not converge"):
        function(a)
    for x in host(function(a, errors="nan")):
        assert np.isfinite(x[0]).all()
        assert np.isnan(x[1:]).all()


@BOTH
def test_a_recording_queues_every_sweep_and_gives_the_same_bits(function, route, rng, tune, cuda_gpu):
    tune(MOST_SWEEPS=10)
    replay = capture(function, nr.zeros((2, 7, 7), dtype="float32", device=cuda_gpu))
    a = nr.asarray(gaussian(rng, (2, 7, 7), "float32"), device=cuda_gpu)
    assert_same_bits(host(replay(a)), host(function(a)))


@full
def test_what_is_built_on_the_svd(rng, gpu):
    dtype = default_float(gpu)
    a, b = with_spectrum(rng, 7, 5, np.array([3.0, 2, 1]), dtype), gaussian(rng, 7, dtype)
    x, _, rank, _ = nr.linalg.lstsq(nr.asarray(a, device=gpu), nr.asarray(b, device=gpu))
    assert int(rank) == 3
    np.testing.assert_allclose(host(x), np.linalg.lstsq(a, b, 1e-3)[0], atol=450 * np.finfo(dtype).eps)


@full
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [4, 16, 31, 64])
def test_each_tile_in_every_dtype_with_few_threads_and_many(order, dtype, rng, tune, gpu):
    if gpu.endswith(":1"):
        tune(MANY_TILES=0)
    names = ["clustered"] if order > 32 else ["zero", "graded", "clustered"]
    check_eigh(some(hermitian_families(rng, order, dtype), *names), gpu)
    check_svd(some(general_families(rng, order, order, dtype), *names), gpu)


@full
def test_the_largest_tile_without_vectors(rng, gpu):
    a = from_lower(gaussian(rng, (64, 64), default_complex(gpu)))
    values, x = np.linalg.eigvalsh(wide(a)), nr.asarray(a, device=gpu)
    tolerance = 4500 * np.finfo(a.dtype).eps
    np.testing.assert_allclose(host(nr.linalg.eigvalsh(x)), values, atol=tolerance)
    np.testing.assert_allclose(host(nr.linalg.svdvals(x)), np.sort(abs(values))[::-1], atol=tolerance)


@full
@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_blocked_matrices_of_every_family(dtype, rng, tune, gpu):
    tune(SMALL_ORDER=0, MANY_TILES=0)
    check_eigh(hermitian_families(rng, 33, dtype), gpu)
    check_svd(general_families(rng, 33, 33, dtype), gpu)


@full
@pytest.mark.parametrize(("order", "dtype"), [(65, "complex128"), (97, "float32")])
def test_many_blocks(order, dtype, rng, tune, gpu):
    tune(spectra, PRECONDITIONED_ORDER=96)
    check_eigh(some(hermitian_families(rng, order, dtype), "dense"), gpu)
    check_svd(some(general_families(rng, order, order, dtype), "gaussian"), gpu)


@full
def test_long_complex_matrices(rng, gpu):
    for shape, is_full in (((70, 8), True), ((7, 40), False)):
        check_svd(general_families(rng, *shape, "complex64"), gpu, is_full)
