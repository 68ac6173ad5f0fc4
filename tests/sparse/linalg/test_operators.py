import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from numpy.testing import assert_allclose

import numr as nr
from numr.sparse.linalg import LinearOperator, aslinearoperator, cg, eigsh, qmr
from tests.support.iterative import matrix_free, vector

A, B = vector(12, "complex128").reshape(3, 4), vector(12, "complex128", 1).reshape(3, 4)


class OnlyMatmat(LinearOperator):
    """As SciPy's users write them: with a NumPy dtype, and no call of the base's constructor."""

    def __init__(self, a):
        self.a, self.shape, self.dtype = a, a.shape, a.dtype

    def _matmat(self, x):
        return self.a @ np.asarray(x)

    def _adjoint(self):
        return OnlyMatmat(self.a.conj().T)


FORMS = {
    "dense": aslinearoperator,
    "coo": lambda a: aslinearoperator(nr.sparse.coo_array(a)),
    "SciPy's matrix": lambda a: aslinearoperator(sp.csc_array(a)),
    "SciPy's operator": lambda a: aslinearoperator(scipy.sparse.linalg.aslinearoperator(a)),
    "functions": matrix_free,
    "subclass": OnlyMatmat,
}
EXPRESSIONS = {
    "itself": (lambda a, b: a, A),
    "adjoint": (lambda a, b: a.H, A.conj().T),
    "transpose": (lambda a, b: a.T, A.T),
    "sum": (lambda a, b: a + 2j * b - a / 4, A + 2j * B - A / 4),
    "NumPy's number": (lambda a, b: np.float64(3) * -a * nr.asarray(2.0), -6 * A),
    "product": (lambda a, b: a @ b.H, A @ B.conj().T),
    "power": (lambda a, b: (a.T * b) ** 3, np.linalg.matrix_power(A.T @ B, 3)),
    "no power": (lambda a, b: (a.T * b) ** 0, np.eye(4)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_the_algebra_is_that_of_matrices(form, expression):
    combine, expected = EXPRESSIONS[expression]
    operator = combine(FORMS[form](A), FORMS[form](B))
    rows, columns = expected.shape
    assert tuple(operator.shape) == expected.shape
    for shape in (), (1,), (2,), (0,):
        x = vector(columns * int(np.prod(shape)), "complex128").reshape(columns, *shape)
        y = vector(rows * int(np.prod(shape)), "complex128").reshape(rows, *shape)
        assert_allclose(operator @ x, expected @ x, strict=True)
        assert_allclose(operator.H.dot(y), expected.conj().T @ y, strict=True)
        assert_allclose(nr.asarray(y.T) @ operator, y.T @ expected, strict=True)
        assert_allclose(y.T @ operator, y.T @ expected, strict=True)


def test_the_dtype_is_found_by_a_trial():
    dtypes = [LinearOperator((2, 2), lambda x, c=c: c * x).dtype for c in (2, 1000, 0.5, 1j)]
    assert dtypes == [nr.int8, nr.float64, nr.float64, nr.complex128]
    assert cg(LinearOperator((2, 2), lambda x: 2 * x), nr.ones(2, "float32")).x.dtype == nr.float32
    assert eigsh(LinearOperator((2, 2), lambda x: 2 * x), 1)[0].dtype == nr.float64


def test_a_function_may_change_its_argument_and_reuse_its_result():
    weights, buffer = nr.arange(1.0, 9), nr.empty(8)

    def careless(x):
        nr.multiply(x.ravel(), weights, out=buffer)
        x[...] = np.nan
        return buffer

    operator = LinearOperator((8, 8), careless, dtype=float)
    assert_allclose(cg(operator, weights, rtol=1e-12).x, np.ones(8))
    assert_allclose(operator @ nr.eye(8), np.diag(weights))
    assert_allclose(eigsh(operator, 2)[0], [7, 8])


def test_a_pickle_names_only_what_is_public():
    square = aslinearoperator(A).H @ aslinearoperator(B) - (LinearOperator((4, 4), np.cumsum) ** 2).H.H
    stored = pickle.dumps(square)
    assert b"operators" not in stored
    assert_allclose(pickle.loads(stored) @ np.eye(4), A.conj().T @ B - np.tri(4) @ np.tri(4))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: LinearOperator((2,), abs), ValueError, "two axes"),
        (lambda: LinearOperator((2, 2), np.eye(2)), TypeError, "matvec must be a function"),
        (lambda: LinearOperator((3, 2), abs), ValueError, "must return 3 elements"),
        (lambda: LinearOperator((2, 2), lambda x: None), TypeError, "returned None"),
        (lambda: aslinearoperator(A) @ np.ones(3), ValueError, r"shape \(4,\)"),
        (lambda: aslinearoperator(A) @ np.ones((3, 2)), ValueError, r"shape \(4, k\)"),
        (lambda: aslinearoperator(A) @ 2, ValueError, "use \\*"),
        (lambda: aslinearoperator(A) @ aslinearoperator(A), ValueError, "cannot multiply"),
        (lambda: aslinearoperator(A) + aslinearoperator(A.T), ValueError, "cannot add"),
        (lambda: aslinearoperator(A) ** 2, ValueError, "square"),
        (lambda: aslinearoperator(A) @ sp.eye_array(4), TypeError, "toarray"),
        (lambda: aslinearoperator(np.ones((2, 2, 2))), ValueError, "needs a matrix"),
        (lambda: aslinearoperator(abs), TypeError, "LinearOperator"),
        (lambda: type("Empty", (LinearOperator,), {})(float, (2, 2)), TypeError, "must define"),
        (lambda: qmr(LinearOperator((2, 2), abs), [1.0, 2.0]), NotImplementedError, "rmatvec"),
        (
            lambda: cg(LinearOperator((1, 1), lambda x: 1j * x, dtype=float), [1.0]),
            TypeError,
            "complex dtype",
        ),
    ],
)
def test_misuse_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def _banded(order, offsets, dtype):
    values = [vector(order - abs(k), dtype, seed) for seed, k in enumerate(offsets)]
    return sp.diags_array(values, offsets=offsets, format="csr")


@pytest.mark.parametrize(("stored", "used"), [("f8", "f8"), ("f4", "f4"), ("f8", "c16"), ("c8", "c8")])
@pytest.mark.parametrize("kind", ["band", "holes", "mixed", "unsorted", "oblong", "scattered"])
def test_a_product_that_is_repeated_stays_right(kind, stored, used):
    """After some calls, the strips of rows that run along diagonals are repacked."""
    a = _banded(2011, [-40, -1, 0, 1, 2, 40], stored)
    scattered = sp.random_array(a.shape, density=0.003, rng=0, dtype=stored, format="csr")
    if kind == "holes":
        a.data[::7] = 0
        a.eliminate_zeros()
    elif kind == "unsorted":
        a.indices[a.indptr[100:200]] = a.indices[a.indptr[101:201] - 1]
    else:
        mixed = sp.vstack([a[:900], scattered[900:1100], a[1100:]], format="csr")
        a = {"band": a, "mixed": mixed, "oblong": a[:, 30:1900], "scattered": scattered}[kind]
    x, out = nr.asarray(vector(a.shape[1], used)), nr.empty(a.shape[0], used)
    write, expected = aslinearoperator(a)._applier(x._spec), a @ np.asarray(x)
    for _ in range(30):
        out[...] = np.nan
        write(x, out)
        assert_allclose(out, expected, rtol=0, atol=30 * np.finfo(used).eps)
