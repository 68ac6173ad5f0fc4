"""What the table of cases cannot show of linear algebra: shapes and options, singular matrices, ties."""

import itertools

import numpy as np
import pytest

import numr as nr
from numr import linalg
from numr.linalg import triangles
from tests.support.derivatives import assert_derivatives, inexact

KINDS = ["float64", pytest.param("complex128", marks=pytest.mark.full)]
WEIGHTS = np.random.default_rng(1).uniform(-1, 1, (4, 4))


def drawn(*shapes, dtype="float64"):
    rng = np.random.default_rng(0)
    parts = [rng.uniform(-1, 1, (2, *shape)) for shape in shapes]
    return [nr.array(real if dtype == "float64" else real + 1j * imag) for real, imag in parts]


def with_spectrum(values, rows=None):
    """Return a matrix with these singular values. If `rows` is not given, it is symmetric."""
    rng, count = np.random.default_rng(2), len(values)
    right = np.linalg.qr(rng.standard_normal((count, count))).Q
    left = right if rows is None else np.linalg.qr(rng.standard_normal((rows, count))).Q
    return nr.array(left * values @ right.T)


def check(function, *arrays, order=2):
    assert_derivatives(lambda *x: inexact(function(*x)), list(arrays), order=order)


def heavy(a):
    return a + 5 * nr.eye(*a.shape[-2:])


def projector(basis):
    return basis @ basis.mT.conj()


def moduli(parts):
    return [abs(part) for part in parts]


def whole_svd(a):
    u, values, vh = linalg.svd(a)
    count = values.shape[-1]
    return (
        moduli([u[..., :count], vh[..., :count, :]]),
        projector(u[..., count:]),
        projector(vh.mT[..., count:]),
    )


SQUARE, TALL, WIDE, SIDES = (2, 4, 4), (2, 6, 3), (2, 3, 6), (3, 1, 4, 2)
STRUCTURES = ("diagonal", "tridiagonal", "upper triangular", "lower triangular", "sym", "her", "pos")
CALLS = {
    "solve": (lambda a, b: linalg.solve(heavy(a), b, transposed=True), SQUARE, SIDES),
    "solve a vector": (lambda a, b: linalg.solve(heavy(a), b), SQUARE, (4,)),
    "structures": (lambda a, b: [linalg.solve(heavy(a), b, assume_a=x) for x in STRUCTURES], SQUARE, (4,)),
    "triangles": (
        lambda a, b: [
            linalg.solve_triangular(heavy(a), b, *options)
            for options in itertools.product("NTC", (False, True), (False, True))
        ],
        SQUARE,
        SIDES,
    ),
    "given factors": (
        lambda a, b: [
            linalg.cho_solve((heavy(a), True), b),
            linalg.lu_solve((heavy(a), [[2, 1, 3, 3]] * 2), b),
        ],
        SQUARE,
        (4,),
    ),
    "band wider than its matrix": (lambda ab, b: linalg.solve_banded((4, 1), heavy(ab), b), (2, 6, 3), (3,)),
    "cho_update": (
        lambda c, x: [
            linalg.cho_update((heavy(c), lower), x, downdate=down).c
            for lower, down in itertools.product((False, True), repeat=2)
        ],
        SQUARE,
        (3, 1, 4),
    ),
    "determinants": (lambda a: [linalg.det(a), linalg.slogdet(a), linalg.inv(a)], SQUARE),
    "lu": (lambda a: [(linalg.lu(x), linalg.lu(x, True), linalg.lu_factor(x)) for x in (a, a.mT)], WIDE),
    "qr": (
        lambda a: [
            linalg.qr(x, mode, pivoting=pivoting)
            for x in (a, a.mT, a[:, :3])
            for mode in ("reduced", "complete", "r", "raw")
            for pivoting in (False, True)
        ],
        TALL,
    ),
    "hessenberg": (lambda a: [linalg.hessenberg(a[:, :n, :n]) for n in (1, 2, 3, 4)], SQUARE),
    "some eigenpairs": (lambda a: moduli(linalg.eigh(a, subset_by_index=(1, 2))), SQUARE),
    "an interval": (lambda a: moduli(linalg.eigh(a, subset_by_value=(0, 9))), (4, 4)),
    "pencils": (
        lambda a, b: [
            (
                moduli(linalg.eigh(a, heavy(b), type=kind, lower=kind == 2)),
                linalg.eigvalsh(a, heavy(b), type=kind),
            )
            for kind in (1, 2, 3)
        ],
        SQUARE,
        (4, 4),
    ),
    "tridiagonal": (
        lambda d, e: [linalg.eigh_tridiagonal(d.real, e.real, only, "i", (1, 2)) for only in (False, True)],
        (2, 5),
        (4,),
    ),
    "full svd": (lambda a: [whole_svd(x) for x in (a, a.mT, a[:, :3])], TALL),
    "pinv": (lambda a: [linalg.pinv(a, rtol=x) for x in (None, 0.8, nr.asarray([[0.1], [0.8]]))], WIDE),
    "hermitian pinv": (lambda a: linalg.pinv(a, 0.4, hermitian=True), SQUARE),
    "truncated lstsq": (lambda a, b: linalg.lstsq(a, b, 0.8), TALL, (3, 1, 6, 2)),
    "wide lstsq": (lambda a, b: [linalg.lstsq(a, b, x) for x in (None, 0.8)], WIDE, (3,)),
    "polar": (lambda a: [linalg.polar(x, side) for x in (a, a[..., :3]) for side in ("left", "right")], WIDE),
    "spectral norms": (lambda a: [linalg.matrix_norm(a, ord=x) for x in ("nuc", 2, -2)], WIDE),
    "truncated tensors": (
        lambda x: [
            nr.tensor.hosvd(x, 2),
            [*nr.tensor.tensor_train(x, 2)],
            nr.tensor.tucker(x, 2, n_iter_max=2),
        ],
        (7, 2, 3),
    ),
    "masked tensor": (
        lambda x: nr.tensor.parafac(x, 2, 2, mask=nr.arange(36).reshape(3, 4, 3) % 7 > 0, svd_mask_repeats=1),
        (3, 4, 3),
    ),
}
EVERY_DAY = ("solve", "determinants", "some eigenpairs", "full svd", "truncated lstsq")


@pytest.mark.parametrize("dtype", KINDS)
@pytest.mark.parametrize(
    "name", [x if x in EVERY_DAY else pytest.param(x, marks=pytest.mark.full) for x in CALLS]
)
def test_shapes_and_options(name, dtype):
    function, *shapes = CALLS[name]
    check(function, *drawn(*shapes, dtype=dtype))


@pytest.mark.parametrize("dtype", KINDS)
def test_a_cholesky_gradient_by_blocks(dtype, monkeypatch):
    monkeypatch.setattr(triangles, "_CHOLESKY_LEAF", 2)
    check(lambda a: linalg.cholesky(heavy(a)), *drawn((2, 7, 7), dtype=dtype))


@pytest.mark.full
@pytest.mark.parametrize("dtype", KINDS)
@pytest.mark.parametrize("name", ["det", "expm", "pinv", "polar", "cholesky"])
def test_third_derivatives(name, dtype):
    check(lambda a: getattr(linalg, name)(heavy(a)), *drawn((3, 3), dtype=dtype), order=3)


@pytest.mark.full
@pytest.mark.parametrize("shape", [(0, 0), (0, 3, 3), (1, 1)])
def test_the_least_shapes(shape):
    names = "det slogdet inv cholesky lu qr eigh svd pinv polar expm hessenberg"
    for name in names.split():
        function = getattr(linalg, name)
        found = nr.grad(lambda a, f=function: sum(x.sum() for x in inexact(f(a))))(nr.full(shape, 2.0))
        assert found.shape == shape
        assert nr.isfinite(found).all(), name


@pytest.mark.parametrize(
    "a",
    [
        np.zeros((3, 3)),
        np.ones((3, 3)),
        np.eye(4, k=1),
        np.diag([2.0, 0.0, 3.0]),
        np.arange(9.0).reshape(3, 3),
        np.array([[0.0, 1, 2], [0, 3, 4], [0, 5, 7]]),
        1e-200 * np.array([[1.0, 2], [3, 4]]),
    ],
)
def test_det_has_its_cofactors_without_an_inverse(a):
    def cofactors(a):
        signed = [
            (-1) ** (i + j) * np.linalg.det(np.delete(np.delete(a, i, 0), j, 1))
            for i, j in np.ndindex(a.shape)
        ]
        return np.reshape(signed, a.shape)

    gradient, step = nr.grad(linalg.det), np.outer(*WEIGHTS[:2, : len(a)])
    found, change = nr.jvp(gradient, (nr.array(a),), (step,))
    np.testing.assert_allclose(found, cofactors(a), rtol=0, atol=1e-13 * abs(a).max())
    # Along a matrix of rank one, the cofactors change linearly.
    np.testing.assert_allclose(change, cofactors(a + step) - cofactors(a), rtol=0, atol=1e-13)


def test_what_is_singular_has_nan_and_spares_the_stack():
    stack = nr.asarray([[[1.0, 2], [2, 4]], [[2.0, 0], [0, 4]]])
    for function in (linalg.logdet, lambda a: linalg.solve(a, nr.ones(2), errors="nan")):
        found = nr.grad(lambda a, f=function: f(a).sum())(stack)
        assert nr.isnan(found[0]).all()
        assert nr.isfinite(found[1]).all()
    with pytest.raises(linalg.SingularMatrixError, match=r"^solve: matrix \[0\]"):
        nr.grad(lambda a: linalg.solve(a, nr.ones(2)).sum())(stack)


def test_factors_whose_last_pivot_is_zero():
    check(lambda a: [linalg.lu(a), moduli(linalg.qr(a)[:1])], nr.asarray([[1.0, 2], [2, 4]]))


@pytest.mark.parametrize(
    ("function", "factorisation"),
    [
        (lambda a: linalg.solve(a, a[0]), "lu_factor"),
        (linalg.logdet, "lu_factor"),
        (linalg.det, "lu_factor"),
        (linalg.cholesky, "cholesky"),
        (lambda a: linalg.qr(a, "r"), "qr"),
        (linalg.eigvalsh, "eigh"),
        (linalg.svdvals, "svd"),
        (lambda a: linalg.lstsq(a, a[0])[0], "svd"),
    ],
)
def test_a_gradient_factors_only_once(function, factorisation):
    graph = nr.grad(nr.graph.record(lambda a: function(a).sum(), nr.eye(3)))
    whole = {"lu_factor", "cholesky", "qr", "eigh", "svd", "solve", "inv", "det", "slogdet", "lstsq"}
    assert [node.op.name for node in graph.nodes if node.op.name in whole] == [factorisation]


@pytest.mark.parametrize("a", [nr.eye(4) * nr.asarray([1, 1, 1, 3]), with_spectrum([1, 1, 1, 3])])
class TestRepeatedValues:
    def test_values_alone(self, a):
        check(lambda a: [(f(a) ** 3).sum() for f in (linalg.eigvalsh, linalg.svdvals)], a, order=1)

    def test_vectors_that_stand_apart_and_whole_subspaces(self, a):
        check(lambda a: [x[..., -1] ** 2 for x in linalg.eigh(a)], a, order=1)
        check(lambda a: linalg.svd(a).U[:, 0] ** 2, a, order=1)
        check(lambda a: projector(linalg.eigh(a, subset_by_index=(3, 3)).eigenvectors), a)
        found = nr.grad(lambda a: (projector(linalg.eigh(a).eigenvectors[:, :3]) * WEIGHTS).sum())(a)
        rest = nr.grad(lambda a: (projector(linalg.eigh(a).eigenvectors[:, 3:]) * WEIGHTS).sum())(a)
        np.testing.assert_allclose(found, -rest, rtol=0, atol=1e-14)

    def test_functions_with_no_basis(self, a):
        check(lambda a: [linalg.pinv(a), linalg.pinv(a, 0.5), linalg.polar(a), linalg.lstsq(a, a[0])[0]], a)

    def test_what_cannot_be_known_is_nan(self, a):
        def rebuilt(a):
            values, vectors = linalg.eigh(a)
            return (vectors * values @ vectors.T * WEIGHTS).sum()

        for function in (rebuilt, lambda a: (linalg.svd(a).U * WEIGHTS).sum()):
            assert nr.isnan(nr.grad(function)(a)).any()
            assert nr.isnan(nr.jvp(function, (a,), (nr.array(WEIGHTS),))[1])


def test_leading_vectors_of_a_matrix_of_low_rank():
    def truncated(a):
        u, values, vh = linalg.svd(a)
        return u[:, :2] * values[:2] @ vh[:2]

    for a in (with_spectrum([3, 2, 0, 0], 6), nr.eye(6, 4) * nr.asarray([3, 2, 0, 0])):
        check(truncated, a, order=1)


def test_an_arbitrary_basis_has_nan():
    assert nr.isnan(nr.grad(lambda a: linalg.svd(a).U[:, -1].sum())(*drawn((5, 2)))).all()


@pytest.mark.full
def test_an_arbitrary_phase_has_nan():
    (a,) = drawn((3, 3), dtype="complex128")
    for vectors in (lambda a: linalg.eigh(a).eigenvectors, lambda a: linalg.svd(a).U):
        assert nr.isnan(nr.grad(lambda a, f=vectors: f(a).sum().real)(a)).any()


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_the_gradient_of_expm_is_linear_at_any_scale(scale):
    pull = nr.vjp(linalg.expm, *drawn((4, 4)))[1]
    np.testing.assert_allclose(pull(WEIGHTS * scale)[0] / scale, pull(WEIGHTS)[0], rtol=1e-13)


def test_a_recorded_lstsq_has_nan_residuals_where_rank_is_lacking():
    a, b = drawn((5, 2), (5,))
    graph = nr.graph.record(linalg.lstsq, a, b)
    assert nr.isnan(graph(a[:, [0, 0]], b)[1]).tolist() == [True]


@pytest.mark.parametrize("order", [3, 40])
def test_a_function_of_a_matrix_is_refused_by_name_on_every_route(order):
    with pytest.raises(NotImplementedError, match=r"^sqrtm has no derivative"):
        nr.grad(lambda a: linalg.sqrtm(a).sum())(nr.eye(order))
