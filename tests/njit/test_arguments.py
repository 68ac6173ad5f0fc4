"""numr's arrays and sparse arrays as the arguments of compiled code."""

import gc
import sys

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

import numr as nr
from numr.njit import sites
from numr.sparse import coo_array, csc_array, csr_array
from tests.njit.matrix_calls import compiled


def same(x):
    return x


def clear_first(x):
    x[0] = 0


def product(a, x):
    return a @ x


def test_an_array_shares_its_memory_and_comes_back_as_numpys():
    whole = nr.arange(12.0).reshape(3, 4)
    for x in (whole, whole.T, whole[::-1, 1::2]):
        back = compiled(same)(x)
        assert type(back) is np.ndarray
        assert back.__array_interface__ == np.asarray(x).__array_interface__
    compiled(clear_first)(whole[:, 1])
    assert whole[0].tolist() == [0, 0, 2, 3]


def test_what_comes_back_neither_leaks_nor_dangles():
    x = nr.arange(4.0)
    before = sys.getrefcount(x), sys.getrefcount(x._storage)
    compiled(same)(x).shape = (2, 2)
    assert (sys.getrefcount(x), sys.getrefcount(x._storage), x._storage.shape) == (*before, (4,))
    kept = compiled(same)(nr.full(1 << 16, 3.0))
    gc.collect()
    nr.zeros(1 << 16)  # which would take the block from the pool
    assert (kept == 3).all()


def test_it_is_an_ordinary_array_inside():
    def smooth(x):
        spectrum = None  # so that its type is optional
        for _ in range(2):
            spectrum = nr.fft.rfft(x)
            x = nr.fft.irfft(spectrum) + x[::-1] * np.ones_like(x)
        return x + nr.fft.irfft(spectrum)

    x = nr.arange(8.0)
    np.testing.assert_array_equal(numba.njit(smooth)(x), smooth(x))


def test_a_read_only_array_cannot_be_written():
    x = nr.ones(3)
    x.flags.writeable = False
    assert not compiled(same)(x).flags.writeable
    with pytest.raises(TypingError, match="readonly"):
        compiled(clear_first)(x)


def test_autograd_keeps_the_values_that_compiled_code_overwrites():
    weights = nr.asarray([2.0, 3.0])

    def loss(x):
        result = nr.sum(x * weights)
        compiled(clear_first)(weights)
        return result

    assert nr.grad(loss)(nr.ones(2)).tolist() == [2, 3]
    assert weights.tolist() == [0, 3]


def test_a_scalar_is_a_number():
    def stored(value):
        out = np.zeros(1, np.complex128)
        out[0] = value
        return out[0] + value * 2

    for value in (2, 2.5, True, 1 + 2j):
        assert compiled(stored)(nr.asarray([value])[0]) == 3 * value
    assert type(compiled(same)(nr.arange(3)[1])) is int


def test_a_dtype_is_numpys():
    assert numba.njit(lambda x: nr.sum(x, 0, nr.float64) + nr.int8(1.5))(np.ones(2)) == 3


def test_globals_are_frozen_as_numpys_are():
    x, a, flag = nr.asarray([1.0, 2.0]), csr_array([[0.0, 3.0]]), nr.asarray([True])[0]
    assert numba.njit(lambda: a @ x if flag else None)().tolist() == [6]
    clear = compiled(clear_first)
    with pytest.raises(TypingError, match="readonly"):
        numba.njit(lambda: clear(a.data))()


def test_globals_too_large_to_be_copied_stay_alive():
    count = 130_000
    x, a = nr.ones(count), csr_array((np.ones(count), np.arange(count), [0, count]), shape=(1, count))
    read = numba.njit(lambda: (x, a.data))
    read.compile(())
    a.data = np.zeros(count)
    litter = [nr.zeros(count) for _ in range(3)], [np.zeros(3) for _ in range(100)]
    assert [part.sum() for part in read()] == [count, count], len(litter)


def test_arrays_that_compiled_code_cannot_read():
    with pytest.raises(TypingError, match="no arrays or numbers of bfloat16"):
        compiled(same)(nr.zeros(2, nr.bfloat16))
    with pytest.raises(TypingError, match="custom_vjp"):
        nr.grad(lambda x: compiled(same)(x)[0])(nr.ones(2))
    with pytest.raises(TypingError, match="not a 2-d coo_array"):
        compiled(same)(coo_array([[1.0]]))


def test_an_array_on_a_gpu_is_refused(cuda_gpu):
    x = nr.zeros(2, device=cuda_gpu)
    with pytest.raises(TypingError, match=r"to_device\('cpu'\)"):
        compiled(same)(x)
    assert not hasattr(x, "_numba_type_")  # which would mislead @cuda.jit


def _matrix(rng, kind=csr_array, dtype="float64"):
    return kind((rng.integers(1, 9, (30, 20)) * (np.arange(600).reshape(30, 20) % 7 == 0) / 3).astype(dtype))


def test_a_sparse_product():
    rng = np.random.default_rng(15)
    for draw in (lambda: rng.random(20), lambda: rng.random(40)[::-2]):
        for _ in range(2):
            a, x, served = _matrix(rng), draw(), sites.counts.total()
            assert compiled(product)(a, x).tobytes() == (a @ x).tobytes()
        assert sites.counts.total() == served


def test_a_sparse_array_shares_its_parts():
    def doubled(a):
        a.data[a.indptr[1]] *= a.shape[1] - a.indices[0]
        return a

    a = csr_array([[0.0, 1.0, 0.0], [2.0, 0.0, 3.0]])
    back = numba.njit(doubled)(a)
    assert back.toarray().tolist() == a.toarray().tolist() == [[0, 1, 0], [4, 0, 3]]
    assert nr.shares_memory(back.data, a.data)


def test_bad_sparse_products():
    a, x = csr_array([[1.0, 2.0]]), np.ones(2)
    assert compiled(product)(a, x).tolist() == [3]
    with pytest.raises(ValueError, match="matmul"):
        compiled(product)(a, np.ones(3))
    a.indices[1] = 1 << 30
    with pytest.raises(ValueError, match="1073741824"):
        compiled(product)(a, x)
    with pytest.raises(TypingError, match="one or two dimensions"):
        compiled(product)(a, a)
    with pytest.raises(TypingError, match="only be multiplied by a dense array"):
        numba.njit(lambda a: nr.sum(a))(a)


@pytest.mark.full
@pytest.mark.parametrize("kind", [csr_array, csc_array])
@pytest.mark.parametrize(
    ("left", "right"), [("float32", "complex128"), ("int8", "int8"), ("int64", "int64"), ("bool", "bool")]
)
def test_other_sparse_products(kind, left, right):
    rng = np.random.default_rng(15)
    both = numba.njit(lambda a, x: (a.dot(x), nr.matmul(a, x)))
    for shape in (20, 20, (20, 3), (20, 3)):
        a, x = _matrix(rng, kind, left), rng.integers(0, 5, shape).astype(right)
        assert [(y.dtype, y.tobytes()) for y in both(a, x)] == [((a @ x).dtype, (a @ x).tobytes())] * 2
