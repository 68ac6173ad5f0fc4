"""Derivatives and graphs of sparse arrays. Differences of the dense results are the judge."""

import numpy as np
import pytest

import numr as nr
from numr import sparse
from numr.graph import record
from tests.support.derivatives import assert_derivatives

full = pytest.mark.full
FORMATS = ["csr", "csc", "coo"]
#: Unsorted, with a duplicate, an empty row and an empty column.
ROW, COL = [2, 0, 0, 3, 2, 0, 3], [1, 4, 0, 3, 0, 4, 1]


def drawn(*shape, kind=float, seed=0):
    real, imag = np.random.default_rng([seed, *shape]).uniform(0.5, 1.5, (2, *shape))
    return nr.array(real + 1j * imag if kind is complex else real)


def matrix(values, format="csr"):
    return getattr(sparse, f"{format}_array")((values, (ROW, COL)), shape=(4, 5))


def dense(x):
    return x.toarray() if sparse.issparse(x) else x


def assert_close(ours, expected, rtol=1e-12):
    np.testing.assert_allclose(dense(ours).to_numpy(), dense(expected).to_numpy(), rtol=rtol, atol=1e-14)


def assert_recordable(function, arrays):
    """A graph must hold for other values than its examples', and so must its gradient."""
    graph = record(function, *(nr.zeros_like(x) for x in arrays))
    assert_close(graph(*arrays), function(*arrays))
    gradient = nr.grad(lambda *given: ((y := function(*given)) * y).real.sum())
    assert_close(record(gradient, *arrays)(*arrays), gradient(*arrays))


@pytest.mark.parametrize("kind", [float, pytest.param(complex, marks=full)])
@pytest.mark.parametrize("columns", [(), pytest.param((3,), marks=full)])
@pytest.mark.parametrize("format", ["csr", *(pytest.param(x, marks=full) for x in FORMATS[1:])])
def test_products_with_dense_arrays(format, columns, kind):
    def products(values, x, y):
        a = matrix(values, format)
        return [a @ x, y.T @ a]

    arrays = [drawn(7, kind=kind), drawn(5, *columns, kind=kind), drawn(4, *columns, kind=kind)]
    assert_derivatives(products, arrays)
    assert_recordable(lambda *given: products(*given)[0], arrays)


@full
def test_products_of_mixed_dtypes():
    whole = matrix(nr.arange(7))
    assert_derivatives(lambda values, x: [matrix(values) @ x, whole @ x], [drawn(7), drawn(5, kind=complex)])
    narrow = matrix(drawn(7)).astype(nr.float16)
    found = nr.grad(lambda a: (a @ nr.arange(5, dtype=nr.float16)).sum())(narrow)
    assert found.dtype is nr.float16
    assert found.data.tolist() == narrow.indices.tolist()


@pytest.mark.parametrize("format", ["csr", *(pytest.param(x, marks=full) for x in FORMATS[1:])])
def test_the_gradient_of_a_sparse_argument_has_its_pattern(format):
    a, x, y = matrix(drawn(7), format), drawn(5), drawn(4)
    found = nr.grad(lambda a: (y * (a @ x)).sum())(a)
    ours, given = found.tocoo(), a.tocoo()
    assert type(found) is type(a)
    assert (ours.row.tolist(), ours.col.tolist()) == (given.row.tolist(), given.col.tolist())
    assert_close(found.data, y[given.row] * x[given.col])
    found._entries[1][:] = 0
    assert a._entries[1].tolist() != found._entries[1].tolist()


def test_a_graph_takes_other_values_but_no_other_pattern():
    a, x = matrix(drawn(7)), drawn(5)
    graph, other = record(lambda a, x: a @ x, a, x), matrix(drawn(7, seed=1))
    assert_close(graph(other, x), other @ x)
    a.indices[0] = 2
    assert_close(graph(other, x), other @ x)
    with pytest.raises(TypeError, match="csr pattern of 6 entries"):
        graph(a, x)


def test_a_huge_matrix_has_a_small_gradient():
    size = 1_000_000
    a = sparse.csr_array(([2.0, 3.0], ([5, size - 1], [7, 0])), shape=(size, size))
    x = nr.asarray(np.arange(size, dtype=float))
    assert nr.grad(lambda a: (a @ x).sum())(a).data.tolist() == [7, 0]


def test_values_and_gradients_may_be_strided():
    a, x, wide = matrix(drawn(7)), drawn(5), drawn(12)

    def product(values):
        return sparse.csr_array((values, a.indices, a.indptr), a.shape) @ x

    assert_close(nr.vjp(product, wide[::2])[0], product(wide[::2]))
    assert_close(record(product, a.data)(wide[::-2]), product(wide[::-2]))
    constant = nr.broadcast_to(nr.asarray(2.0), 6)
    assert_close(nr.jvp(product, [a.data], [constant])[1], product(constant))


@full
def test_room_beyond_the_last_pointer_has_no_gradient():
    a = sparse.csr_array([[1.0, 2.0], [0.0, 3.0]])
    a.indptr[-1], a.indices[-1] = 2, 99
    assert nr.grad(lambda a: (a @ nr.asarray([5.0, 7.0])).sum())(a).data.tolist() == [5, 7, 0]


@full
def test_sampling_by_pieces(monkeypatch):
    monkeypatch.setattr("numr.sparse.products_dense._PIECE_ELEMENTS", 6)
    assert_derivatives(lambda values, x: [matrix(values) @ x], [drawn(7), drawn(5, 3)])


@full
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (3, 3)])
def test_a_matrix_with_no_entries(shape):
    found = nr.grad(lambda a, x: (a @ x).sum(), (0, 1))(sparse.csr_array(shape), nr.ones(shape[1]))
    assert (found[0].shape, found[0].nnz, found[1].tolist()) == (shape, 0, [0] * shape[1])


def assigned(a, x):
    a = a.copy()
    a[0, 0], a[1, 2], a[3, :] = x[0], x[1], x
    a.setdiag(x[:2], 1)
    return a


def scaled_in_place(a, x):
    a = a.copy()
    a *= x[0]
    return a


OTHER = sparse.csr_array(np.triu(np.arange(1.0, 21).reshape(4, 5)))
#: Of a sparse array of the shape (4, 5), and a vector of 5. These keep their patterns whatever the values.
FIXED = {
    "toarray": lambda a, x: a,
    "conversions": lambda a, x: a.tocsc().tocoo().tocsr().T,
    "sparse product": lambda a, x: a @ (a * x).T,
    "constant factor": lambda a, x: OTHER.T @ a,
    "sparse vector": lambda a, x: a @ sparse.coo_array((x[:2], ([4, 1],)), shape=(5,)),
    "add": lambda a, x: a + OTHER - 2 * a * x,
    "add dense": lambda a, x: a + x,
    "multiply": lambda a, x: a * OTHER + a * a,
    "scale": lambda a, x: -a / x[0] + OTHER * x[1] + OTHER / x,
    "in place": scaled_in_place,
    "functions": lambda a, x: a.tanh() + abs(a) + a.power(3) + a.conj() + a.real + a.sqrt(),
    "sum": lambda a, x: a.sum() + a.mean(),
    "sum of rows": lambda a, x: a.sum(1) + a.mean(1),
    "sum of columns": lambda a, x: a.sum(0),
    "diagonal": lambda a, x: a.diagonal() + a.trace(),
    "diags_array": lambda a, x: sparse.diags_array([x, x[1:], -1], offsets=[0, 1, -2]),
    "from dense": lambda a, x: sparse.csc_array(x[:, None] * x),
    "triangles": lambda a, x: sparse.tril(a) - sparse.triu(a, 1, "csr"),
    "blocks": lambda a, x: sparse.block_array([[a, OTHER], [None, a]], format="csr"),
    "stack": lambda a, x: sparse.vstack([a, a]),
    "kron": lambda a, x: sparse.kron(a, a),
    "reshape": lambda a, x: a.reshape(10, 2),
    "slices": lambda a, x: a[2:, 1:4] + a[[3, 0]][:, [4, 0, 0]],
    "elements": lambda a, x: a[[0, 1, 3], [4, 1, 1]] + a[0, 4],
}
OF_VALUES = {
    "assignment": assigned,
    "extremes": lambda a, x: a.real.max(1).sum() + (-a.real).min(0).sum() + a.real.max(),
    "maximum": lambda a, x: a.real.maximum(OTHER / 5) + a.real.maximum(0),
    "norms": lambda a, x: sum(sparse.linalg.norm(a, *how).sum() for how in [(), (1,), (2, 0), (3, 1)]),
}


@full
@pytest.mark.parametrize(("format", "kind"), [("csr", float), ("csc", float), ("coo", complex)])
@pytest.mark.parametrize("name", [*FIXED, *OF_VALUES])
def test_operations(name, format, kind):
    def function(values, x):
        return dense((FIXED | OF_VALUES)[name](matrix(values, format), x))

    arrays = [drawn(7, kind=kind), drawn(5, kind=kind)]
    assert_derivatives(lambda *given: [function(*given)], arrays)
    if name in FIXED:
        assert_recordable(function, arrays)


ZEROS = {
    "cancelled sum": lambda x: sparse.diags_array(x + 1) - sparse.eye_array(2),
    "zero product": lambda x: sparse.diags_array(x) @ sparse.eye_array(2),
    "from dense": lambda x: sparse.csr_array(nr.diag(x)),
    "eliminated": lambda x: [a := sparse.diags_array(x), a.eliminate_zeros()][0],
    "inserted": lambda x: [a := sparse.csr_array((2, 2)), a.setdiag(x)][0],
}


@full
@pytest.mark.parametrize("name", ZEROS)
def test_a_zero_keeps_its_derivative(name):
    assert nr.grad(lambda x: ZEROS[name](x).sum())(nr.zeros(2)).tolist() == [1, 1]


@full
def test_only_true_nonzeros_are_found_and_only_shared_entries_multiplied():
    def counts(x):
        a = sparse.diags_array(x)
        return a.sum(), (len(a.nonzero()[0]), len(sparse.find(a)[2]), (a * sparse.eye_array(3, k=1)).nnz)

    assert nr.grad(counts, has_aux=True)(nr.asarray([1.0, 0.0, 2.0]))[1] == (2, 2, 0)


def test_a_traced_number_cannot_be_added():
    with pytest.raises(NotImplementedError, match="traced number would fill"):
        nr.grad(lambda shift: (OTHER + shift).sum())(0.0)


@full
def test_a_jacobian_runs_over_the_stored_values():
    found = nr.jacobian(lambda a: a @ nr.asarray([5.0, 7.0]))(sparse.csr_array([[1.0, 2.0], [0.0, 3.0]]))
    assert found.tolist() == [[5, 7, 0], [0, 0, 7]]


def test_a_product_on_a_gpu(gpu):
    a, x = matrix(drawn(7)).astype(nr.float32), drawn(5).astype(nr.float32)
    pull = nr.vjp(lambda a: a @ x.to_device(gpu), a.to_device(gpu))[1]
    (found,) = pull(nr.asarray([1, 1, 1, 2], x.dtype).to_device(gpu))
    assert found.device == gpu
    assert found.data.tolist() == (x.to_numpy()[[0, 4, 0, 1, 1, 3]] * [1, 1, 1, 1, 2, 2]).tolist()
