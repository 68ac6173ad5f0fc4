"""Derivatives of products: the shapes, options and edge values that the table of cases does not have."""

import numpy as np
import pytest

import numr as nr
from tests.support.derivatives import assert_derivatives, drawn

full = pytest.mark.full
DTYPES = ["float64", pytest.param("complex128", marks=full)]
ACTIVATIONS = ["gelu", *(pytest.param(x, marks=full) for x in ("gelu_tanh", "silu", "sigmoid", "tanh"))]
SEMIRINGS = ["min_plus", *(pytest.param(x, marks=full) for x in ("max_plus", "max_min", "min_max"))]


def gradients(function, *arrays):
    found = nr.grad(lambda x: function(*x).sum())([nr.asarray(x) for x in arrays])
    return [x.tolist() for x in found]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "shapes",
    [
        ((3,), (3,)),
        ((9, 8), (8,)),
        ((8,), (8, 9)),
        ((5, 2, 3), (3, 4)),
        ((2, 3), (5, 3, 4)),
        ((3,), (2, 3, 4)),
        ((2, 4, 3), (3,)),
        ((2, 1, 2, 3), (4, 3, 2)),
        ((0, 2, 3), (3, 2)),
        ((2, 0), (3, 0, 2)),
        ((2, 3, 0), (0, 2)),
        ((2, 3, 2), (2, 0)),
    ],
)
def test_matmul(shapes, dtype):
    assert_derivatives(lambda a, b: [a @ b], drawn(*shapes, dtype=dtype))


@full
def test_a_real_factor_beside_a_complex_one():
    assert_derivatives(
        lambda a, b: [a @ b, nr.vecdot(b.T[0], a)], [*drawn((2, 3)), *drawn((3, 4), dtype=complex)]
    )


def test_a_shared_matrix_gets_no_stack_of_gradients():
    for arrays in drawn((50, 2, 30), (30, 40)), drawn((40, 30), (50, 30, 2)):
        graph = nr.graph.record(nr.grad(lambda x: (x[0] @ x[1]).sum()), arrays)
        assert max(x.size for x in graph.specs) < 50 * 30 * 40


def test_a_constant_factor_gets_no_gradient():
    a, b = drawn((2, 3), (3, 4))
    graph = nr.graph.record(nr.grad(lambda a, b: (a @ b).sum()), a, b)
    assert [x.op.name for x in graph.nodes].count("matmul") == 2


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations(activation):
    def layer(*x):
        return [nr.matmul_bias_activation(*x, activation)]

    assert_derivatives(layer, drawn((2, 2, 3), (3, 4), (4,)), order=3)
    assert_derivatives(layer, drawn((3,), (3, 4), ()))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activations_have_no_curvature_far_out(activation):
    one = nr.ones((1, 1))
    curvature = nr.grad(nr.grad(lambda x: nr.matmul_bias_activation(one, one, x, activation).sum()))
    assert [float(curvature(x)) for x in (-np.inf, -1e300, 1e300, np.inf)] == [0, 0, 0, 0]


def test_a_bias_alone_and_a_product_of_no_terms():
    a, b, bias = drawn((2, 3), (3, 4), (4,))
    assert gradients(lambda x: nr.matmul_bias(a, b, x), bias) == [[2] * 4]
    assert gradients(nr.matmul_bias, a[:, :0], b[:0], bias) == [[[], []], [], [2] * 4]


def test_scales_have_gradients():
    a, b, rows, columns = drawn((2, 3), (3, 4), (2,), (4,))
    assert_derivatives(lambda *x: [nr.scaled_matmul(*x)], [a, b, rows, columns])
    assert_derivatives(lambda x: [nr.scaled_matmul(a, b, 2.0, x)], [columns])


@full
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float8_e4m3fn"])
@pytest.mark.parametrize(
    "function",
    [
        nr.matmul,
        nr.vecdot,
        lambda a, b: nr.scaled_matmul(a, b, 0.5, 2.0, "float32"),
        lambda a, b: nr.matmul_bias_activation(a, b, 0.5, "relu"),
        lambda a, b: nr.semiring_matmul(a, b, "min_plus"),
        lambda a, b: nr.convolve(a[0], b[0]),
    ],
)
def test_narrow_floats_keep_their_dtype(function, dtype):
    values = [[[1, -2], [3, 1]], [[2, 1], [-1, 0.5]]]
    gradient = nr.grad(lambda x: function(*x).astype("float32").sum())
    found, expected = (gradient([nr.asarray(x, kind) for x in values]) for kind in (dtype, "float32"))
    assert [(x.dtype.name, x.tolist()) for x in found] == [(dtype, x.tolist()) for x in expected]


@full
def test_a_traced_number_is_a_weak_bias():
    a = nr.ones((2, 2), "float32")
    assert nr.graph.record(lambda x: nr.matmul_bias(a, a, x), 1.0)(2.0).dtype == nr.float32


@pytest.mark.parametrize("semiring", SEMIRINGS)
@pytest.mark.parametrize("shapes", [((2, 1, 2, 3), (4, 3, 2)), ((3,), (3, 4))])
def test_semirings(semiring, shapes):
    assert_derivatives(lambda a, b: [nr.semiring_matmul(a, b, semiring) ** 2], drawn(*shapes))


def test_terms_that_tie_share_the_gradient():
    found = gradients(
        lambda a, b: nr.semiring_matmul(a, b, "min_plus"), [1.0, 2.0, np.inf], [2.0, 1.0, -np.inf]
    )
    assert found == [[0.5, 0.5, 0]] * 2
    found = gradients(lambda a, b: nr.semiring_matmul(a, b, "max_min"), [2.0, 2.0, 0.0], [2.0, 3.0, 9.0])
    assert found == [[0.25, 0.5, 0], [0.25, 0, 0]]


def test_what_is_pruned_has_no_gradient():
    found = gradients(lambda a, b: b @ nr.prune_2_4(a), [[1.0, -4.0, 2.0, 3.0]], [5.0])
    assert found == [[[0, 5, 0, 5]], [-1]]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ij,k->i", ((2, 3), (4,))),
        ("ij,ij->j", ((2, 3), (1, 3))),
        ("iij,jk->k", ((2, 2, 3), (3, 4))),
        ("ij->", ((2, 3),)),
        ("ij,ij->j", ((0, 3), (0, 3))),
        ("i,,j->ji", ((2,), (), (3,))),
        ("bij,bjk,bk->bi", ((2, 3, 4), (2, 4, 2), (2, 2))),
    ],
)
def test_einsum(subscripts, shapes, dtype):
    assert_derivatives(lambda *x: [nr.einsum(subscripts, *x)], drawn(*shapes, dtype=dtype))
