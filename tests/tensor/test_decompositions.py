from functools import reduce

import numpy as np
import pytest

import numr as nr
from numr.tensor import hosvd, parafac, tensor_train, tucker
from tests.support.matrices import DTYPES, adjoint, gaussian, wide

ROUTINES = [hosvd, tucker, parafac, tensor_train]
SHAPES = [(9, 40), (40, 36, 5), (70, 6, 7), (5, 6, 7, 8), (4, 5, 4, 5, 4)]


def outer_sum(weights, factors):
    return sum(w * reduce(np.multiply.outer, [x[:, r] for x in factors]) for r, w in enumerate(weights))


def planted(shape, weights, dtype="float64", noise=0.0, orthogonal=False):
    """No rank of any kind exceeds the number of weights."""
    rng, kind = np.random.default_rng(0), np.result_type(dtype, "float64")
    factors = [gaussian(rng, (length, len(weights)), kind) for length in shape]
    x = outer_sum(weights, [np.linalg.qr(f).Q for f in factors] if orthogonal else factors)
    return (x + noise * x.std() * gaussian(rng, shape, kind)).astype(dtype)


def error(result, x):
    scale = abs(wide(x)).max()
    return np.linalg.norm((wide(result.to_tensor()) - x) / scale) / np.linalg.norm(wide(x) / scale)


def eps(dtype):
    return float(np.finfo(dtype).eps)


def assert_orthonormal(columns):
    columns = np.asarray(columns)
    assert abs(adjoint(columns) @ columns - np.eye(columns.shape[1])).max() < 20 * eps(columns.dtype)


def unfolded(x, mode):
    return np.moveaxis(x, mode, 0).reshape(x.shape[mode], -1)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("routine", ROUTINES)
def test_planted_tensors_are_recovered_to_rounding(routine, dtype):
    for shape in SHAPES:
        x = planted(shape, [1, 1, 1], dtype)
        result = routine(x, 3)
        assert {factor.dtype.name for factor in result.factors} == {dtype}
        assert error(result, x) < 30 * eps(dtype), shape


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("power", [0.2, 0.3, 0.5, 0.75])
@pytest.mark.parametrize("routine", ROUTINES)
def test_components_too_small_for_a_gram_matrix_are_found(routine, power, dtype):
    x = planted((36, 40, 33), np.geomspace(1, eps(dtype) ** power, 4), dtype, orthogonal=True)
    assert error(routine(x, 4), x) < 30 * eps(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("routine", ROUTINES)
def test_extreme_scales_and_ranks_that_are_too_generous(routine, dtype):
    x, information = planted((34, 6, 35), [1, 1], dtype), np.finfo(dtype)
    for scale in (information.max / 2**14, information.tiny * 2**10):
        assert error(routine(x * scale, 2), x * scale) < 30 * eps(dtype)
    for y in (x, np.ones_like(x), np.eye(1, x.size, dtype=dtype).reshape(x.shape)):
        assert error(routine(y, 5), y) < 1000 * eps(dtype)
    assert not np.asarray(routine(0 * x, 2).to_tensor()).any()


@pytest.mark.parametrize("routine", ROUTINES)
def test_the_input_is_neither_changed_nor_shared_and_may_have_any_strides(routine):
    x = planted((6, 7, 8), [1, 1], noise=0.1)
    before, result = x.copy(), routine(x, 2)
    assert np.array_equal(x, before)
    assert not any(np.shares_memory(x, np.asarray(factor)) for factor in result.factors)
    assert np.array_equal(routine(np.asfortranarray(x), 2).to_tensor(), result.to_tensor())


def test_hosvd_takes_the_singular_vectors_of_each_unfolding():
    x = planted((40, 5, 33), [1, 1, 1], "complex128", noise=0.3)
    result = hosvd(x, [3, 2, 20])
    for mode, factor in enumerate(map(np.asarray, result.factors)):
        wanted = np.linalg.svd(unfolded(x, mode), full_matrices=False).U[:, : factor.shape[1]]
        np.testing.assert_allclose(abs(adjoint(wanted) @ factor), np.eye(factor.shape[1]), atol=1e-10)
    assert error(hosvd(x), x) < 1e-14


@pytest.mark.parametrize("routine", [hosvd, tucker])
def test_a_rank_beyond_the_product_of_the_others_still_has_orthonormal_factors(routine):
    core, factors = routine(planted((9, 2, 3), [1, 1], noise=1), [8, 1, 2])
    assert core.shape == (8, 1, 2)
    for factor in factors:
        assert_orthonormal(factor)


@pytest.mark.parametrize("init", ["svd", "random"])
def test_tucker_improves_on_hosvd_until_it_is_stationary(init):
    x = planted((8, 9, 10, 7), [1, 1, 1], "complex128", noise=1)
    result, errors = tucker(x, 3, init=init, tol=1e-14, return_errors=True, random_state=1)
    assert 3 < len(errors) < 100
    assert (np.diff(errors) < 1e-14).all()
    assert errors[-1] == pytest.approx(error(result, x), rel=1e-12)
    assert errors[-1] < error(hosvd(x, 3), x)
    factors = [np.asarray(factor) for factor in result.factors]
    projected = np.einsum("ijkl,jq,kr,ls->iqrs", x, *(factor.conj() for factor in factors[1:]))
    best = np.linalg.svd(unfolded(projected, 0)).U[:, :3]
    np.testing.assert_allclose(best @ adjoint(best) @ factors[0], factors[0], atol=1e-6)


def test_tucker_without_sweeps_is_hosvd():
    x = planted((6, 7, 8), [1, 1], noise=1)
    np.testing.assert_allclose(tucker(x, 2, n_iter_max=0).core, hosvd(x, 2).core, atol=1e-12)


@pytest.mark.parametrize("fixed", [[1], [0, 2], [0, 1, 2]])
def test_fixed_factors_are_kept_even_if_they_are_not_orthonormal(fixed):
    x = planted((6, 7, 8), [1, 1], "complex128")
    core, factors = hosvd(x, 2)
    skewed = [np.asarray(factor) @ [[2, 1j], [0, 1]] for factor in factors]
    result = tucker(x, 2, fixed, init=(core, skewed))
    assert [mode for mode in range(3) if np.array_equal(result.factors[mode], skewed[mode])] == fixed
    assert error(result, x) < 1e-14


@pytest.mark.parametrize("shape", [(4, 5), (4, 5, 6), (4, 3, 5, 3), (3, 4, 3, 2, 3)])
@pytest.mark.parametrize(("ridge", "fixed"), [(0, []), (0.7, []), (0, [0]), (0, [-1])])
def test_a_sweep_of_parafac_is_least_squares_in_each_mode(shape, ridge, fixed):
    x, rng = planted(shape, [1, 1], "complex128", noise=1), np.random.default_rng(1)
    factors = [gaussian(rng, (length, 2), x.dtype) for length in shape]
    keywords = {"l2_reg": ridge, "fixed_modes": fixed, "return_errors": True}
    result, errors = parafac(x, 2, 1, (None, factors), **keywords)
    for mode in sorted(set(range(x.ndim)) - {at % x.ndim for at in fixed}):
        others = factors[:mode] + factors[mode + 1 :]
        design = np.stack([outer_sum(unit, others).ravel() for unit in np.eye(2)], axis=1)
        normal = adjoint(design) @ design + ridge * np.eye(2)
        factors[mode] = np.linalg.solve(normal, adjoint(design) @ unfolded(x, mode).T).T
    for ours, wanted in zip(result.factors, factors, strict=True):
        np.testing.assert_allclose(ours, wanted, rtol=1e-10)
    assert errors == [pytest.approx(error(result, x), rel=1e-10)]


@pytest.mark.parametrize(("dtype", "noise", "tol"), [("float64", 1e-10, 1e-15), ("float32", 1e-4, 1e-8)])
def test_parafac_follows_errors_that_inner_products_cannot_see(dtype, noise, tol):
    x = planted((12, 13, 14), [1, 1, 1], dtype, noise)
    result, errors = parafac(x, 3, tol=tol, return_errors=True)
    assert len(errors) < 100
    assert errors[-1] == pytest.approx(error(result, x), rel=1e-2)
    assert errors[-1] < noise


def test_parafac_with_more_components_than_a_mode_is_long():
    x = planted((3, 15, 16), [1] * 5)
    first, second = (parafac(x, 5, 2000) for _ in range(2))
    assert error(first, x) < 1e-5
    assert np.array_equal(first.factors[0], second.factors[0])


def test_normalised_factors_and_seeds():
    x = planted((6, 7, 8), [3, 2], orthogonal=True)
    weights, factors = parafac(x, 2, normalize_factors=True)
    np.testing.assert_allclose(weights, [3, 2])
    for factor in factors:
        assert_orthonormal(factor)
    assert parafac(x, 2).weights.tolist() == [1, 1]
    seeds = (1, 1, 2, np.random.RandomState(1))
    starts = [parafac(x, 2, 0, "random", random_state=seed).factors[0].tolist() for seed in seeds]
    assert starts[0] == starts[1] != starts[2] != starts[3]


def test_stopping_rules_and_reports(capsys):
    x, seen = planted((6, 7, 8), [1, 1], noise=1), []

    def callback(model, reported):
        seen.append(reported)
        assert reported == pytest.approx(error(model, x))
        return len(seen) == 3

    assert parafac(x, 2, callback=callback, return_errors=True, verbose=1)[1] == seen[1:]
    assert capsys.readouterr().out.count("relative error") == 2
    assert len(parafac(x, 2, 70, tol=None, return_errors=True)[1]) == 70
    errors = parafac(x, 2, tol=1e-3, return_errors=True, cvg_criterion="rec_error")[1]
    assert -np.diff(errors)[-1] < 1e-3 <= (-np.diff(errors)[:-1]).min(initial=1)


@pytest.mark.parametrize("tol", [0.5, 1e-2, 1e-6, 1e-12, 0])
def test_a_train_meets_its_tolerance_with_few_ranks(tol):
    x = 1 / (1 + np.indices((9, 8, 9, 10)).sum(axis=0))
    train = tensor_train(x, tol=tol)
    assert error(train, x) <= max(tol, 1e-14)
    for core in train[:-1]:
        assert_orthonormal(core.reshape(-1, core.shape[2]))
    for step, rank in enumerate(train.rank[1:-1], 1):
        values = np.linalg.svdvals(x.reshape(np.prod(x.shape[:step]), -1))
        assert np.linalg.norm(values[rank - 1 :]) >= tol * np.linalg.norm(x) / 3**0.5 or rank == 1


def test_the_ranks_of_a_train_are_bounds():
    x = planted((4, 5, 6), [1, 1], noise=1e-3)
    assert tensor_train(x, 9).rank == (1, 4, 6, 1)
    assert tensor_train(x, [1, 1, 9, 1]).rank == (1, 1, 5, 1)
    assert tensor_train(x, [1, 1, 9, 1], tol=1e-2).rank[1] == 1
    assert tensor_train(x, 9, tol=1e-2).rank == (1, 2, 2, 1)


@pytest.mark.parametrize("routine", ROUTINES)
def test_bad_tensors_and_ranks(routine):
    name, x = routine.__name__, np.ones((3, 4, 5))
    for bad in (np.nan, np.inf):
        with pytest.raises(nr.linalg.LinAlgError, match=f"{name}: the tensor holds NaN"):
            routine(np.where(np.arange(5) == 3, bad, x), 2)
    for tensor in (x[0, 0], x[:0], 1.0):
        with pytest.raises(ValueError, match="two or more axes and no empty one"):
            routine(tensor, 1)
    for rank in (0, -1, [2, 2], [1, 0, 1], []):
        with pytest.raises(ValueError, match=f"{name}: the rank must be a positive integer"):
            routine(x, rank)
    for rank in (0.0, 2.5, np.nan, "half"):
        with pytest.raises(ValueError, match=f"{name}: a rank must be an integer, a share"):
            routine(x, rank)


@pytest.mark.parametrize(
    ("routine", "share", "ranks"),
    [
        (parafac, 0.1, 6),
        (parafac, 1e-9, 1),
        (tucker, 0.1, (3, 3, 6)),
        (hosvd, "same", (9, 11, 18)),
        (tensor_train, np.float32(0.1), (1, 3, 4, 1)),
    ],
)
def test_a_share_of_the_size_gives_tensorlys_ranks(routine, share, ranks):
    assert routine(planted((10, 12, 20), [1, 1], noise=0.1), share).rank == ranks


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("routine", [tucker, parafac])
def test_missing_elements_are_recovered(routine, dtype):
    x = planted((12, 13, 14), [1, 1, 1], dtype)
    is_known = np.random.default_rng(1).random(x.shape) < 0.7
    result, errors = routine(np.where(is_known, x, np.nan), 3, mask=is_known, tol=0, return_errors=True)
    assert error(result, x) < max(100 * eps(dtype), 1e-10)
    first, errors = routine(x, 2, mask=is_known, return_errors=True)
    residual = (np.asarray(first.to_tensor()) - x)[is_known]
    assert errors[-1] == pytest.approx(np.linalg.norm(residual) / np.linalg.norm(x[is_known]), rel=1e-4)


def test_a_line_search_gets_through_a_swamp_sooner():
    rng = np.random.default_rng(0)
    x = outer_sum([1, 1, 1], [1 + 0.4 * rng.standard_normal((12, 3)) for _ in range(3)])
    plain, searched = (parafac(x, 3, 3000, return_errors=True, linesearch=on)[1] for on in (False, True))
    assert searched[-1] < 1e-5
    assert len(searched) < 0.6 * len(plain)
    assert (np.diff(searched) < 1e-9).all()


_ONES = [np.ones((length, 2)) for length in (3, 4, 5)]


@pytest.mark.parametrize(
    ("routine", "keywords", "kind", "message"),
    [
        (hosvd, {"rank": 4}, ValueError, "exceed"),
        (tucker, {"rank": [2, 5, 2]}, ValueError, "exceed"),
        (tucker, {"mask": np.ones((3, 4))}, ValueError, "does not broadcast"),
        (tucker, {"mask": np.zeros(5)}, ValueError, "the mask must be 1"),
        (parafac, {"mask": np.arange(5)}, ValueError, "the mask must be 1"),
        (tucker, {"fixed_factors": [0]}, ValueError, "needs the factors"),
        (tucker, {"init": (None, _ONES[:2])}, ValueError, "must have the shapes"),
        (tucker, {"init": "zeros"}, ValueError, "init must be"),
        (tucker, {"n_iter_max": -1}, ValueError, "n_iter_max"),
        (tucker, {"tol": np.nan}, ValueError, "tol"),
        (parafac, {"svd": "randomized_svd"}, NotImplementedError, "randomized_svd"),
        (parafac, {"orthogonalise": 3}, NotImplementedError, "orthogonalise"),
        (parafac, {"sparsity": 0.1}, NotImplementedError, "sparsity"),
        (parafac, {"svd_mask_repeats": -2}, ValueError, "svd_mask_repeats"),
        (parafac, {"cvg_criterion": "change"}, ValueError, "cvg_criterion"),
        (parafac, {"fixed_modes": [0, 1, 2]}, ValueError, "leave a mode"),
        (parafac, {"l2_reg": "1"}, TypeError, "l2_reg"),
        (parafac, {"init": ([1j, 1], _ONES)}, TypeError, "complex"),
        (parafac, {"init": ([np.nan, 1], _ONES)}, ValueError, "init holds NaN"),
        (parafac, {"init": (None, [1e200 * x for x in _ONES])}, ValueError, "overflowed"),
        (parafac, {"init": "random", "random_state": "a"}, TypeError, "random_state"),
        (tensor_train, {"rank": [2, 2, 2, 1]}, ValueError, "begin and end with 1"),
        (tensor_train, {"rank": None}, TypeError, "give a rank"),
        (tensor_train, {"tol": -1}, ValueError, "tol"),
    ],
)
def test_bad_and_unsupported_arguments_are_named(routine, keywords, kind, message):
    with pytest.raises(kind, match=f"{routine.__name__}: .*{message}"):
        routine(np.ones((3, 4, 5)), **{"rank": 2, **keywords})
