import pickle

import numpy as np
import pytest
import scipy.linalg

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.cpu import memory
from numr.linalg import EigResult, LinAlgError, eig, eigvals, hessenberg, schur
from tests.support.alarms import stop_ever_later
from tests.support.guarded import beside_unreadable_pages
from tests.support.matrices import (
    DTYPES,
    TINY_BLOCKS,
    adjoint,
    extreme_scales,
    gaussian,
    norm,
    sizes_around,
    tuned,
    wide,
)
from tests.support.nonsymmetric import SCHUR_LIMIT, eigenvector_ratio, nonsymmetric_families
from tests.support.strided import threads


def random(shape, dtype="float64"):
    return gaussian(np.random.default_rng(0), shape, dtype)


def bits(*parts):
    return [np.asarray(part).tobytes() for part in parts]


def worst_ratio(a, values, left, right):
    return np.max([eigenvector_ratio(a, values, right), eigenvector_ratio(adjoint(a), np.conj(values), left)])


def check_normalised(vectors, label):
    eps, vectors = np.finfo(np.asarray(vectors).dtype).eps, wide(vectors)
    assert (abs(np.linalg.norm(vectors, axis=0) - 1) < 8 * eps).all(), label
    largest, largest_real = (abs(x).max(axis=0, initial=0) for x in (vectors, vectors * (vectors.imag == 0)))
    assert (largest_real >= (1 - 8 * eps) * largest).all(), label


def check_eigenpairs(a, label):
    values, left, right = eig(a, left=True)
    assert (values.dtype, left.dtype, right.dtype) == (np.result_type(a, "complex64"),) * 3
    assert worst_ratio(a, values, left, right) < SCHUR_LIMIT, label
    check_normalised(left, label)
    check_normalised(right, label)
    return np.asarray(values)


@pytest.mark.parametrize("dtype", DTYPES)
def test_hard_families(dtype, blocks):
    for order in sizes_around("SCHUR_LEAF", "EIGENVECTOR_PANEL"):
        for name, a in nonsymmetric_families(np.random.default_rng(order), order, dtype).items():
            values = check_eigenpairs(a, (order, name))
            if name not in ("graded rows", "coupled swaps"):  # these may be solved again, in another order
                moved = abs(wide(eigvals(a)) - values).max(initial=0)
                assert moved <= 10 * SCHUR_LIMIT * np.finfo(dtype).eps * norm(wide(a)), (order, name)


@pytest.mark.parametrize("dtype", DTYPES)
def test_residuals_do_not_grow_with_the_order(dtype):
    """LAPACK's ratios for these are from 40 to 150."""
    families = nonsymmetric_families(np.random.default_rng(0), 301, dtype)
    for name in ("cyclic shift", "grcar", "coupled swaps", "clement"):
        check_eigenpairs(families[name], name)
    for name, scale in extreme_scales(dtype).items():
        check_eigenpairs((families["grcar"] * scale).astype(dtype), name)


def test_refinement_reaches_each_matrix_of_a_stack_and_any_device():
    shift = np.roll(np.eye(200, dtype="float32"), 1, axis=0)
    stack = np.stack([random((200, 200), "float32"), shift, shift * np.nan, shift.T]).reshape(2, 2, 200, 200)
    together = eig(stack, left=True, errors="nan")
    for index in [(0, 0), (0, 1), (1, 1)]:
        assert bits(*(x[index] for x in together)) == bits(*eig(stack[index], left=True))
    assert bits(eigvals(shift)) != bits(together[0][0, 1])
    elsewhere = eig(nr.asarray(shift, device="pretend"), left=True)
    assert bits(*(x.to_device("cpu") for x in elsewhere)) == bits(*(x[0, 1] for x in together))


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_vectors_are_those_of_lapack(dtype, blocks):
    a = random((30, 30), dtype)
    (values, *sides), (their_values, *their_sides) = eig(a, left=True), scipy.linalg.eig(a, left=True)
    places = abs(np.asarray(values)[:, None] - their_values).argmin(axis=0)
    np.testing.assert_allclose(np.asarray(values)[places], their_values, atol=1e-12)
    for ours, theirs in zip(sides, their_sides, strict=True):
        ours = np.asarray(ours)[:, places]
        signs = np.sign((ours * theirs.conj()).sum(axis=0).real) if dtype == "float64" else 1
        np.testing.assert_allclose(ours * signs, theirs, atol=1e-11)


@pytest.mark.parametrize(
    "a", [random((41, 41)), np.roll(np.eye(200), 1, axis=0)], ids=["as found", "refined"]
)
def test_a_real_matrix_has_exact_pairs_and_exactly_real_vectors(a, blocks):
    values, vectors = map(np.asarray, eig(a))
    above = np.flatnonzero(values.imag > 0)
    assert 0 < 2 * len(above) == np.count_nonzero(values.imag) < len(a)
    assert np.array_equal(values[above + 1], values[above].conj())
    assert np.array_equal(vectors[:, above + 1], vectors[:, above].conj())
    assert not vectors[:, values.imag == 0].imag.any()


@pytest.mark.parametrize("dtype", DTYPES)
def test_balancing_undoes_a_scaling(dtype, blocks):
    plain, information = random((12, 12), dtype), np.finfo(dtype)
    scales = 2.0 ** np.linspace(0, information.maxexp // 2.5, 12).round()
    values, left, right = map(wide, eig((plain * scales[:, None] / scales).astype(dtype), left=True))
    unscaled = (x / abs(x).max(axis=0) for x in (left * scales[:, None], right / scales[:, None]))
    assert worst_ratio(plain, values, *unscaled) < SCHUR_LIMIT


def test_balancing_keeps_the_small_eigenvalues_of_graded_rows():
    """Unbalanced, the error is 2e-3."""
    a = random((8, 8)) * np.geomspace(1e-14, 1, 8)[:, None]
    assert np.prod(np.asarray(eigvals(a))).real == pytest.approx(np.linalg.det(a), rel=1e-4, abs=0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_balancing_is_given_up_where_it_ruins_the_vectors(dtype, blocks):
    rng, information, shape = np.random.default_rng(0), np.finfo(dtype), (200, 7, 7)
    sizes = (np.eye(7, k=1) + np.eye(7, k=-1)) * float(information.tiny) ** (rng.random(shape) / 3)
    stack = (random(shape, dtype) * sizes).astype(dtype)
    for a, *result in zip(stack, *map(np.asarray, eig(stack, left=True)), strict=True):
        assert worst_ratio(a, *result) < SCHUR_LIMIT


def test_balancing_spares_a_nearly_triangular_matrix():
    a = np.diag([1.0, 2, 3, 4]) + np.eye(4, k=1) + 1e-32 * np.eye(4, k=-3)
    assert worst_ratio(a, *eig(a, left=True)) < SCHUR_LIMIT


@pytest.mark.parametrize("dtype", DTYPES)
def test_vectors_that_would_overflow_are_scaled(dtype, blocks):
    order, turn = 200, [[0, 1e-3], [-1e-3, 0]]
    above = np.triu(random((order, order), dtype), 2)
    for a in (
        above,
        above + np.eye(order),
        above * float(np.finfo(dtype).max) ** 0.5,
        above + np.kron(np.eye(order // 2), turn),
    ):
        values, left, right = eig(a.astype(dtype), left=True)
        assert worst_ratio(a.astype(dtype), values, left, right) < SCHUR_LIMIT
        check_normalised(right, dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_lone_block_keeps_a_pair_that_is_within_rounding_of_the_axis(dtype, blocks):
    a, tiny = np.diag([3.0, -1, -1, 2, 5]).astype(dtype), np.finfo(dtype).eps / 2
    a[1, 2], a[2, 1] = -tiny, tiny
    for matrix in (a, a[1:3, 1:3]):
        assert {-1 + tiny.item() * 1j, -1 - tiny.item() * 1j} <= set(eigvals(matrix).tolist())


def test_what_each_choice_returns():
    a = random((2, 5, 5))
    values, left, right = eig(a, left=True)
    assert bits(*eig(a)) == bits(values, right)
    assert bits(*eig(a, left=True, right=False)) == bits(values, left)
    assert bits(eig(a, right=False)) == bits(values)
    homogeneous = np.stack([values, np.ones((2, 5))], axis=1)
    assert bits(eigvals(a, homogeneous_eigvals=True), eig(a, homogeneous_eigvals=True)[0]) == 2 * bits(
        homogeneous
    )
    assert [x.shape for x in eig(np.zeros((0, 4, 4)))] == [(0, 4), (0, 4, 4)]
    assert eigvals([[1, 0], [0, 2]]).dtype == "complex128"


def test_the_result_has_names_and_pickles():
    result = pickle.loads(pickle.dumps(eig(np.diag([1.0, 2]))))
    assert type(result) is EigResult
    assert (result.eigenvalues.tolist(), result.eigenvectors.tolist()) == ([1, 2], [[1, 0], [0, 1]])


def test_numpy_and_the_array_api_reach_it():
    a = nr.asarray(random((4, 4)))
    for linalg in (np.linalg, a.__array_namespace__().linalg):
        result = linalg.eig(a)
        assert isinstance(result.eigenvectors, nr.Array)
        assert bits(*result, linalg.eigvals(a)) == bits(*eig(a), eigvals(a))


def test_failures_are_named_or_become_nan(blocks):
    a = np.stack([np.eye(9), np.roll(np.eye(9), 1, axis=0), np.full((9, 9), np.inf)])
    with pytest.raises(LinAlgError, match=r"eig: matrix \[2\] of the batch holds NaN or infinity"):
        eig(a)
    with pytest.raises(LinAlgError, match="eigvals: the matrix must be square"):
        eigvals(a[:, 1:])
    with tuned(SCHUR_SWEEPS=2):
        with pytest.raises(LinAlgError, match=r"eigvals: matrix \[1\] of the batch did not converge"):
            eigvals(a)
        for part in map(np.asarray, eig(a, left=True, errors="nan")):
            assert np.isfinite(part[0]).all()
            assert np.isnan(part[1:]).all()


def every_result(a):
    return bits(*eig(a, left=True), eigvals(a), *schur(a, "complex", sort="lhp"), *hessenberg(a, True))


@pytest.mark.parametrize("dtype", ["float64", "complex64"])
def test_bits_depend_on_neither_threads_nor_strides(dtype):
    for shape, sizes in [
        ((260, 260), {}),
        ((40, 6, 6), {}),
        ((37, 37), TINY_BLOCKS),
        ((3, 11, 11), TINY_BLOCKS),
    ]:
        a = random(shape, dtype)
        with tuned(**sizes):
            with threads(1):
                wanted = every_result(a)
            with threads(3):
                assert every_result(a) == wanted, shape
                assert every_result(np.asfortranarray(a[..., ::-1])[..., ::-1]) == wanted, shape


def test_refined_bits_do_not_depend_on_threads():
    a = sum(np.eye(260, k=k) for k in range(4)) - np.eye(260, k=-1)
    with threads(1):
        wanted = bits(*eig(a, left=True))
    with threads(3):
        assert bits(*eig(a, left=True)) == wanted


@pytest.mark.parametrize("dtype", DTYPES)
def test_working_memory_suffices_and_is_written_before_it_is_read(dtype, blocks, monkeypatch):
    class Forgetful(list):
        def append(self, _):
            pass

    def poisoned(count):
        return beside_unreadable_pages(np.full(count, 255, np.uint8), at_end=True)

    matrices = [random((order, order), dtype) for order in (1, 2, 4, 7, 8, 16, 33, 129)]
    wanted = [every_result(a) for a in matrices]
    monkeypatch.setattr(memory, "idle_scratch", Forgetful())
    monkeypatch.setattr(memory, "_working_memory", poisoned)
    assert [every_result(beside_unreadable_pages(a, at_end=True)) for a in matrices] == wanted


@pytest.mark.parametrize("function", [eig, lambda a: schur(a, sort="lhp")[:2]], ids=["eig", "schur"])
def test_a_signal_stops_every_stage(function):
    a = nr.asarray(random((70, 70)))
    with tuned(**TINY_BLOCKS):
        wanted = bits(*function(a))
        stops, result = stop_ever_later(lambda: function(a))
    assert stops > 0
    assert bits(*result) == wanted
