import pickle

import numpy as np
import pytest

import numr as nr
from numr.tensor import cp_to_tensor, fold, mode_dot, tt_to_tensor, tucker_to_tensor, unfold
from tests.support.matrices import gaussian


def drawn(*shapes):
    rng = np.random.default_rng(0)
    return [gaussian(rng, shape, "complex128") for shape in shapes]


def close(ours, wanted):
    assert ours.shape == wanted.shape
    np.testing.assert_allclose(ours, wanted, rtol=0, atol=1e-13 * abs(wanted).max(initial=0))


@pytest.mark.parametrize("shape", [(3,), (2, 3), (2, 3, 4), (2, 1, 4, 3), (2, 0, 3)])
def test_unfolding_folding_and_products_along_every_mode(shape):
    (x,) = drawn(shape)
    for mode in range(-x.ndim, x.ndim):
        rows = [np.take(x, at, mode).ravel().tolist() for at in range(shape[mode])]
        assert unfold(x, mode).tolist() == rows
        assert np.array_equal(fold(unfold(x, mode), mode, shape), x)
        matrix, vector = drawn((5, shape[mode]), (shape[mode],))
        wanted = np.moveaxis(np.tensordot(matrix, x, (1, mode)), 0, mode)
        close(mode_dot(x, matrix, mode), wanted)
        close(mode_dot(np.asfortranarray(x), matrix.conj().T, mode, transpose=True), wanted)
        close(mode_dot(x, vector, mode), np.tensordot(vector, x, (0, mode)))


def test_tucker_to_tensor():
    core, a, b, c, vector = drawn((2, 3, 4), (5, 2), (6, 3), (7, 4), (2,))
    whole = np.einsum("pqr,ip,jq,kr->ijk", core, a, b, c)
    close(tucker_to_tensor((core, [a, b, c])), whole)
    close(tucker_to_tensor((core, [x.conj().T for x in (a, b, c)]), transpose_factors=True), whole)
    close(tucker_to_tensor((core, [a, b, c]), skip_factor=1), np.einsum("pqr,ip,kr->iqk", core, a, c))
    close(tucker_to_tensor((core, [vector, c]), modes=[0, 2]), np.einsum("pqr,p,kr->qk", core, vector, c))


def test_cp_to_tensor():
    weights, a, b, c, d = drawn((3,), (2, 3), (4, 3), (5, 3), (6, 3))
    close(cp_to_tensor((weights, [a])), a @ weights)
    close(cp_to_tensor((None, [a, b]), mask=[1, 0, 1, 0]), a @ b.T * [1, 0, 1, 0])
    close(cp_to_tensor((weights, [a, b, c])), np.einsum("r,ir,jr,kr->ijk", weights, a, b, c))
    close(cp_to_tensor((weights, [a, b, c, d])), np.einsum("r,ir,jr,kr,lr->ijkl", weights, a, b, c, d))


def test_tt_to_tensor():
    a, b, c = drawn((1, 4, 2), (2, 5, 3), (3, 6, 1))
    close(tt_to_tensor([a, b, c]), np.einsum("aip,pjq,qkb->ijk", a, b, c))
    close(tt_to_tensor([a[..., :1]]), a[0, :, 0])


@pytest.mark.parametrize(
    ("name", "rank"), [("tucker", (2, 2, 2)), ("parafac", 2), ("tensor_train", (1, 2, 2, 1))]
)
def test_results_know_their_sizes_and_can_be_pickled(name, rank):
    result = getattr(nr.tensor, name)(np.arange(60).reshape(3, 4, 5), 2)
    assert b"formats" not in pickle.dumps(result)
    copy = pickle.loads(pickle.dumps(result))
    assert (type(copy), copy.shape, copy.rank, len(copy.factors)) == (type(result), (3, 4, 5), rank, 3)
    assert copy.to_tensor().dtype == nr.float64
    assert np.array_equal(copy.to_tensor(), result.to_tensor())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: unfold(x, 3), "axis 3"),
        (lambda x: fold(x.reshape(4, 6), 0, x.shape), r"unfolds to \(2, 12\)"),
        (lambda x: mode_dot(x, x[0].T, 0), "mode_dot: mode 0 .* 2 elements"),
        (lambda x: mode_dot(x, x, 2), "needs a vector"),
        (lambda x: tucker_to_tensor((x, [x[0]])), "3 modes need as many factors"),
        (lambda x: cp_to_tensor((None, [x[0], x[0].T])), "as many columns"),
        (lambda x: cp_to_tensor((None, [])), "needs a matrix"),
        (lambda x: cp_to_tensor(([1], [x[0], x[0]])), "as many weights"),
        (lambda x: cp_to_tensor((None, [x[0], x[0]]), mask=x[0]), "mask"),
        (lambda x: tt_to_tensor([x, x.T]), "begin and end with 1"),
        (lambda x: tt_to_tensor([]), "three axes"),
    ],
)
def test_shapes_that_do_not_fit(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones((2, 3, 4)))
