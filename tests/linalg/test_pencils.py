import contextlib
import pickle

import numpy as np
import pytest
import scipy.linalg

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.cpu.dense.qz import launch
from numr.linalg import pencils as front_end
from tests.support.alarms import stop_ever_later
from tests.support.matrices import (
    DTYPES,
    TINY_BLOCKS,
    adjoint,
    extreme_scales,
    gaussian,
    general_families,
    norm,
    ratio,
    tuned,
    wide,
)
from tests.support.strided import threads

LIMIT = 20


def pencils(order, dtype):
    rng, eye = np.random.default_rng(order), np.eye(order)
    one, other = (general_families(rng, order, order, dtype) for _ in range(2))
    a, b, shift = one["gaussian"], other["gaussian"], one["cyclic shift"]
    u, v = (np.linalg.qr(wide(gaussian(rng, (order, order), dtype))).Q for _ in range(2))
    kept, grades = np.arange(order) % 3 != 1, np.geomspace(1, np.finfo(dtype).tiny ** 0.45, order)
    families = {
        **{f"{name}, gaussian": (x, b) for name, x in one.items()},
        **{f"gaussian, {name}": (a, x) for name, x in other.items()},
        **{f"{name}, identity": (x, eye) for name, x in one.items()},
        **{f"both {name}": (one[name], other[name]) for name in one},
        "huge, tiny": (one["near overflow"], other["near underflow"]),
        "tiny, huge": (one["near underflow"], other["near overflow"]),
        "equal": (a, a),
        "reversed shift": (eye[::-1], 3 * shift[::-1]),
        "opposite shifts": (shift, shift.T),
        "hidden jordan": (u @ one["jordan"] @ v, u @ v),
        "jordan at infinity": (u @ v, u @ np.eye(order, k=1) @ v),
        "lower nilpotent": (np.eye(order, k=-1), np.eye(order, k=1)),
        "shared null rows": (a * kept[:, None], b * kept[:, None]),
        "hidden singular": (u @ (a * kept) @ v, u @ (b * kept) @ v),
        "zeros on the diagonal": (np.triu(a, -1), np.triu(b, 1) + np.diag(kept)),
        "skew": (np.eye(order, k=1) - np.eye(order, k=-1), eye),
        "steep": (a * grades * grades[:, None], b),
        "both steep": (a * grades * grades[:, None], b * grades[::-1] * grades[:, None]),
        "sparse": tuple(x * (rng.random((order, order)) * order < 1.2) for x in (a, b)),
        "tiny block": (
            np.where(np.arange(order) > 0, a, eye),
            np.where(np.arange(order) > 0, b * grades[-1], eye),
        ),
        "signs": tuple(rng.integers(-1, 2, (2, order, order))),
    }
    return {name: (x.astype(dtype), y.astype(dtype)) for name, (x, y) in families.items()}


def check_form(a, b, result):
    s, t, q, z = map(wide, result)
    order, pairs = len(a), np.flatnonzero(np.diag(s, -1))
    for given, form in ((a, s), (b, t)):
        assert ratio(wide(given) - q @ form @ adjoint(z), a.dtype, norm(wide(given)), order) < LIMIT
    for basis in (q, z):
        assert ratio(np.eye(order) - adjoint(basis) @ basis, a.dtype, order) < LIMIT
    assert not np.tril(s, -1 if s.dtype.kind == "c" else -2).any()
    assert not np.tril(t, -1).any()
    assert np.array_equal(np.diag(t), abs(np.diag(t)))
    assert (np.diff(pairs) > 1).all()
    for at in pairs:
        (p, x), (y, r) = s[at : at + 2, at : at + 2] / abs(s[at : at + 2, at : at + 2]).max()
        assert t[at, at + 1] == 0
        assert t[at + 1, at + 1] > 0
        share = t[at + 1, at + 1] / t[at, at]
        assert (p * share - r) ** 2 < -4 * x * y * share * (1 + 1e-9) + (1e-15 * r) ** 2


def check_side(a, b, values, vectors):
    sizes = [norm(wide(x)) or 1 for x in (a, b)]
    alpha, beta = (x / size for x, size in zip(wide(values), sizes, strict=True))
    largest, vectors = np.maximum(np.maximum(abs(alpha), abs(beta)), 1e-300), wide(vectors)
    alpha, beta, x, y = alpha / largest, beta / largest, wide(a) / sizes[0], wide(b) / sizes[1]
    assert ratio(x @ vectors * beta - y @ vectors * alpha, a.dtype, norm(vectors)) < LIMIT
    assert abs(np.linalg.norm(vectors, axis=0) - 1).max() < LIMIT * np.finfo(a.dtype).eps


def check_vectors(a, b, values, left, right):
    check_side(a, b, values, right)
    check_side(adjoint(a), adjoint(b), wide(values).conj(), left)


def solve(a, b, **keywords):
    return nr.linalg.eig(a, b, left=True, homogeneous_eigvals=True, **keywords)


def check_families(order, dtype):
    for name, (a, b) in pencils(order, dtype).items():
        try:
            check_form(a, b, nr.linalg.qz(a, b))
            check_vectors(a, b, *solve(a, b))
        except (AssertionError, nr.linalg.LinAlgError) as error:
            error.add_note(name)
            raise


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [1, 2, 3, 4, 5, 7, 8, 9, 10, 14, 15, 16, 17, 33, 50])
def test_hard_pencils(order, dtype):
    check_families(order, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_residuals_do_not_grow_with_the_order(dtype):
    families, (huge, tiny) = pencils(260, dtype), extreme_scales(dtype).values()
    for name in ("cyclic shift, identity", "reversed shift", "opposite shifts", "skew"):
        check_vectors(*families[name], *solve(*families[name]))
    a, b = families["opposite shifts"]
    values, vectors = nr.linalg.eig(a, b)
    check_side(a, b, [values, np.ones(260)], vectors)
    a, b = a * huge, b * tiny
    b[0] = 0
    check_vectors(a, b, *solve(a, b))


@contextlib.contextmanager
def launched_with(monkeypatch, **settings):
    with monkeypatch.context() as patch:
        for name, value in settings.items():
            patch.setattr(launch, name, value)
        forget_prepared_calls()
        try:
            yield
        finally:
            forget_prepared_calls()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("depth", [1, 3])
def test_hard_pencils_with_a_short_journal_and_tiny_blocks(depth, dtype, monkeypatch):
    with launched_with(monkeypatch, JOURNAL_DEPTH=depth), tuned(**TINY_BLOCKS):
        check_families(37, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
def test_forms_that_are_made_in_place_have_the_same_values(dtype, monkeypatch):
    stacks = [random_pair((2, order, order), dtype) for order in (1, 14, 15, 30, 47)]
    stacks[2][1, 0, 0, 0] = np.nan
    wanted = [nr.linalg.qz(*pair, errors="nan") for pair in stacks]
    monkeypatch.setattr(front_end, "FRAMED_ORDER", 1)
    with launched_with(monkeypatch):
        for pair, parts in zip(stacks, wanted, strict=True):
            result = nr.linalg.qz(*pair, errors="nan")
            assert result.AA.strides[-2] > parts.AA.strides[-2]
            for ours, part in zip(result, parts, strict=True):
                np.testing.assert_allclose(ours, part, rtol=0, atol=1e5 * np.finfo(dtype).eps)


def random_pair(shape, dtype="float64"):
    return gaussian(np.random.default_rng(0), (2, *shape), dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("order", [2, 6, 31, 130])
def test_eigenvalues_are_scipys_with_vectors_or_without(order, dtype):
    a, b = random_pair((order, order), dtype)
    b += 3 * order**0.5 * np.eye(order)
    wanted = scipy.linalg.eigvals(wide(a), wide(b))
    left, right = nr.linalg.eig(a, b, True, False), nr.linalg.eig(a, b)
    check_vectors(a, b, [right.eigenvalues, np.ones(order)], left.eigenvectors, right.eigenvectors)
    values = values_of(a, b)
    assert values.tolist() == left.eigenvalues.tolist() == right.eigenvalues.tolist()
    assert values.dtype == np.result_type(dtype, "complex64")
    gaps = abs(values[:, None] - wanted)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 500 * np.finfo(dtype).eps


def test_a_real_pencil_has_exact_conjugates_with_the_upper_one_first():
    values, left, right = map(np.asarray, nr.linalg.eig(*random_pair((20, 20)), left=True))
    upper, real = np.flatnonzero(values.imag > 0), values.imag == 0
    assert 0 < 2 * len(upper) == 20 - real.sum() < 20
    for x in (values, left, right):
        assert np.array_equal(x[..., upper], x[..., upper + 1].conj())
        assert not x[..., real].imag.any()


def values_of(a, b):
    return np.asarray(nr.linalg.eigvals(a, b))


def test_infinite_and_indeterminate_eigenvalues():
    values = values_of(np.diag([6.0, -1, 0, 1]), np.diag([2.0, 0, 0, 2.0**-200]))
    np.testing.assert_array_equal(np.sort(values), [3, 2.0**200, np.inf, np.nan])


def test_eigenvalues_that_a_permutation_isolates_are_exact():
    a, b = (np.tril(1e6 * x, -1) for x in random_pair((12, 12)))
    a, b = a + np.diag(np.arange(12.0)), b + np.eye(12)
    a[5:7, 5:7], b[6, 5] = [[0, -1e6], [1e6, 0]], 0
    rows, columns = (np.random.default_rng(seed).permutation(12) for seed in (0, 1))
    values = values_of(a[rows][:, columns], b[rows][:, columns])
    assert sorted(values[values.imag == 0].real) == [0, 1, 2, 3, 4, 7, 8, 9, 10, 11]
    np.testing.assert_allclose(values[values.imag != 0], [1e6j, -1e6j], rtol=1e-14)


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_zero_row_of_b_gives_one_infinite_eigenvalue(dtype):
    a, b = random_pair((30, 30), dtype)
    b[::3] = 0
    assert np.isinf(values_of(a, b)).sum() == np.isinf(values_of(a.T, b.T)).sum() == 10


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_eigenvalues_survive_a_norm_that_overflows(dtype):
    a, b = np.array([[1, 1], [1, 0.5]], dtype), np.array([[1, -1], [1, 1]], dtype)
    large = np.finfo(dtype).max
    alpha, beta = wide(solve(a * large, b * large)[0]) / 2**10
    for values in (alpha / beta, values_of(a * large, b * large)):
        np.testing.assert_allclose(np.sort(values), np.sort(scipy.linalg.eigvals(a, b)), rtol=1e-5)


def test_a_numerator_that_would_underflow_is_raised_with_its_denominator():
    a, b = np.array([[0, 1e-171], [0, 0j]]), np.array([[-1, 1], [1e-181, 0j]])
    check_vectors(a, b, *solve(a, b))


@pytest.mark.parametrize("dtype", DTYPES)
def test_repeated_eigenvalues_have_independent_vectors(dtype):
    a, b = random_pair((30, 30), dtype)
    low = a[:, :15] @ a[:15]
    for pair in [(low, b), (b, low), (b, b), (a, b * (np.arange(30) % 2 == 0))]:
        assert max(np.linalg.cond(wide(x)) for x in solve(*pair)[1:]) < 1e4


def test_complex_output_of_real_matrices():
    a, b = random_pair((9, 9), "float32")
    result = nr.linalg.qz(a, b, "complex")
    assert [x.dtype for x in result] == [nr.complex64] * 4
    check_form(a, b, result)
    assert nr.linalg.qz([[1]], [[True]]).Q.dtype == nr.float64
    assert type(pickle.loads(pickle.dumps(result))) is nr.linalg.QZResult


def everything(a, b):
    return [np.asarray(x) for x in (*nr.linalg.qz(a, b), *solve(a, b))]


def test_stacks_broadcast_and_may_have_any_strides():
    a, b = random_pair((3, 12, 12))
    a, b = a[:, None, ::2, ::-2], b[:2, :6, :6].mT
    together = everything(a, b)
    for index in np.ndindex(3, 2):
        for stacked, alone in zip(
            together, everything(a[index[0], 0].copy(), b[index[1]].copy()), strict=True
        ):
            assert np.array_equal(stacked[index], alone)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (2, 0, 0)])
def test_empty(shape):
    shapes = [x.shape for x in everything(np.ones(shape), np.ones(shape))]
    assert shapes == [shape] * 4 + [(*shape[:-2], 2, shape[-1]), shape, shape]


@pytest.mark.parametrize("shape", [(150, 150), (7, 20, 20)])
def test_bits_do_not_depend_on_threads(shape):
    a, b = random_pair(shape)
    with threads(1):
        wanted = [x.tobytes() for x in everything(a, b)]
    with threads(3):
        assert [x.tobytes() for x in everything(a, b)] == wanted


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("which", [0, 1])
def test_a_matrix_that_is_not_finite_is_named(which, bad):
    pair = random_pair((3, 4, 4))
    pair[which, 1, 3, 0] = bad
    for call in (nr.linalg.qz, solve):
        with pytest.raises(
            nr.linalg.LinAlgError, match=rf"pencil \[1\] of the batch, {'ab'[which]} holds NaN"
        ):
            call(*pair)
    for part in (*nr.linalg.qz(*pair, errors="nan"), *solve(*pair, errors="nan")):
        assert np.isnan(np.asarray(part)).reshape(3, -1).mean(axis=1).tolist() == [0, 1, 0]


def test_the_iteration_is_capped(monkeypatch):
    with (
        launched_with(monkeypatch, MOST_SWEEPS=0),
        pytest.raises(nr.linalg.LinAlgError, match="qz: the QZ iteration did not converge"),
    ):
        nr.linalg.qz(*random_pair((5, 5)))


@pytest.mark.parametrize(
    ("shapes", "keywords", "message"),
    [
        (((2, 3), (2, 3)), {}, "square"),
        (((2, 2), (2,)), {}, "needs a matrix"),
        (((2, 2), (3, 3)), {}, "one order"),
        (((2, 2, 2), (3, 2, 2)), {}, "broadcast"),
        (((2, 2), (2, 2)), {"output": "upper"}, "output must be"),
        (((2, 2), (2, 2)), {"sort": "lhp"}, "sort must be None"),
    ],
)
def test_bad_arguments(shapes, keywords, message):
    with pytest.raises(ValueError, match=message):
        nr.linalg.qz(*map(np.ones, shapes), **keywords)


@pytest.mark.parametrize("call", [nr.linalg.qz, solve])
def test_ctrl_c_stops_every_stage_of_a_long_call(call):
    a, b = random_pair((150, 150))
    wanted = call(a, b)
    with tuned(SIGNAL_WORK=100_000):
        stops, result = stop_ever_later(lambda: call(a, b))
    assert stops > 3
    assert all(map(np.array_equal, result, wanted))
