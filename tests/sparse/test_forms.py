import copy
import pickle

import numpy as np
import pytest
import scipy.sparse

import numr as nr
from numr.sparse import coo_array, csc_array, csr_array, issparse
from tests.support.processes import output_of
from tests.support.sparse_arrays import DEVICES, FORMATS, assert_same, class_of, snapshot, untidy

DENSE = np.array([[0, 2, 0, 1], [0, 0, 0, 0], [3, 0, 0, 4]], "float32")
each_format = pytest.mark.parametrize("format", FORMATS)


@each_format
def test_every_constructor_form(format):
    make, coo = class_of(format), scipy.sparse.coo_array(DENSE)
    sources = [DENSE, np.asfortranarray(DENSE), nr.asarray(DENSE), np.repeat(DENSE, 2, 1)[:, ::2]]
    sources += [coo.asformat(x) for x in (*FORMATS, "lil", "dok", "dia", "bsr")]
    sources += [scipy.sparse.csr_matrix(coo), *(class_of(x)(DENSE) for x in FORMATS)]
    sources += [(coo.data, x) for x in (coo.coords, np.array(coo.coords, "uint8"), np.array(coo.coords, int))]
    if format != "coo":
        own = coo.asformat(format)
        sources.append((own.data, own.indices.astype("int64"), own.indptr.tolist()))
    for source in sources:
        a = make(source)
        assert (a.format, a.nnz, a._entries[0].dtype, a._entries[1].dtype) == (format, 4, nr.int32, nr.int32)
        assert_same(a, DENSE)
        assert_same(make(source, shape=(3, 4), dtype=float), DENSE.astype(float))
        assert make(source, device="pretend").device == "pretend"
    assert_same(make(DENSE.tolist()), DENSE.astype(float))
    assert_same(make((2, np.int64(3))), np.zeros((2, 3)))
    assert_same(make(([], ([], [])), shape=(0, 3), dtype="float32"), np.zeros((0, 3), "float32"))


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: csr_array(([1.0], [3], [0, 1]), (1, 3)), ValueError, r"indices\[0\] is 3"),
        (lambda: csr_array(([1.0], [-1], [0, 1])), ValueError, r"indices\[0\] is -1"),
        (lambda: csr_array(([1.0], [2**32], [0, 1]), (1, 3)), ValueError, "is 4294967296"),
        (lambda: csr_array(([1.0], [0], [1, 1]), (1, 3)), ValueError, "start at 0"),
        (lambda: csr_array(([1.0], [0], [0, 2, 1]), (2, 3)), ValueError, "never decrease"),
        (lambda: csr_array(([1.0], [0], [0, 2]), (1, 3)), ValueError, "only 1 entries"),
        (lambda: csc_array(([1.0], [0], [0, 1]), (1, 3)), ValueError, "shape needs 4"),
        (lambda: csr_array(([1.0, 2.0], [0], [0, 1])), ValueError, "1 indices, but 2 values"),
        (lambda: csr_array(([1.0], [0.5], [0, 1])), TypeError, "must hold integers"),
        (lambda: csr_array(([[1.0]], [0], [0, 1])), ValueError, "one axis"),
        (lambda: coo_array(([1.0], ([0], [5])), (2, 2)), ValueError, r"col\[0\] is 5"),
        (lambda: coo_array(([1.0], ([-1], [0]))), ValueError, r"row\[0\] is -1"),
        (lambda: coo_array(([1.0], (np.array([2**63], "uint64"), [0]))), ValueError, "too large|outside"),
        (lambda: coo_array(([1.0], ([0, 1], [0]))), ValueError, "equally long"),
        (lambda: coo_array(([], ([], []))), ValueError, "pass shape="),
        (lambda: coo_array(([1.0], ([0], [0], [0]))), ValueError, "one or two axes"),
        (lambda: coo_array(([1.0], [0], [0, 1])), TypeError, "a tuple must be"),
        (lambda: coo_array((2.0, 3.0)), TypeError, "must be a shape"),
        (lambda: coo_array(np.zeros((2, 2, 2))), ValueError, "one or two axes"),
        (lambda: coo_array(scipy.sparse.coo_array((2, 2)), (2, 3)), ValueError, "not the shape"),
        (lambda: csr_array(5), ValueError, "one or two axes"),
        (lambda: csc_array([1, 2]), ValueError, "two axes"),
        (lambda: csr_array((-1, 2)), ValueError, "negative"),
        (lambda: csr_array((2**61, 2)), MemoryError, "cannot allocate"),
        (lambda: csr_array((2, 2)).asformat("lil"), ValueError, "'csr', 'csc' or 'coo'"),
        (lambda: csr_array((2, 2), dtype="float16").to_scipy(), TypeError, "cannot hold float16"),
        (lambda: nr.sparse.sparray((2, 2)), TypeError, "base class"),
        (lambda: np.asarray(csr_array((2, 2))), TypeError, "toarray"),
        (lambda: nr.asarray(csr_array((2, 2))), TypeError, "toarray"),
        (lambda: nr.asarray([csr_array((2, 2))]), TypeError, "toarray"),
        (lambda: len(csr_array((2, 2))), TypeError, "ambiguous"),
        (lambda: bool(csr_array((2, 2))), ValueError, "ambiguous"),
    ],
)
def test_bad_input_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()


@each_format
@pytest.mark.parametrize("index", ["int32", "int64"])
def test_scipy_shares_memory_both_ways(format, index):
    source = untidy(format, (6, 7), 30, index=index)[0].to_scipy()
    a, names = class_of(format)(source), ("row", "col") if format == "coo" else ("indices", "indptr")
    back, apart = a.to_scipy(), class_of(format)(source, copy=True)
    assert type(back) is class_of(format, scipy.sparse)
    for name in ("data", *names):
        assert name == "data" or getattr(back, name).dtype == index
        assert np.shares_memory(getattr(source, name), getattr(back, name))
        assert not np.shares_memory(getattr(source, name), getattr(apart, name).to_numpy())
    assert (issparse(a), issparse(source), issparse(a.data)) == (True, True, False)


def test_scipy_is_not_imported():
    code = "import sys, numr as nr; nr.sparse.csr_array([[1.0]]).T * 2; print('scipy.sparse' in sys.modules)"
    assert output_of(code).strip() == "False"


@each_format
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shape", [(6, 9), (1, 5), (0, 3), (4, 0)])
def test_conversions_keep_the_values_and_their_source(format, device, shape):
    a, dense = untidy(format, shape, 40, device=device)
    before = snapshot(a)
    for other in FORMATS:
        assert a.asformat(other).format == other
        assert_same(a.asformat(other, copy=True), dense)
        assert_same(class_of(other)(nr.asarray(dense, device=device)), dense)
    assert_same(a.T, dense.T)
    assert a.toarray("F").flags.f_contiguous
    assert a.todense("C").flags.c_contiguous
    for order in "CF":
        assert_same(a.reshape(shape[::-1], order=order), dense.reshape(shape[::-1], order=order))
        assert_same(a.reshape(-1, order=order).reshape(shape, order=order), dense)
    assert [x.tolist() for x in a.nonzero()] == [x.tolist() for x in dense.nonzero()]
    assert snapshot(a) == before


@each_format
@pytest.mark.parametrize("device", DEVICES)
def test_tidying_in_place_spares_arrays_that_share_memory(format, device):
    a, dense = untidy(format, (6, 9), 60, device=device)
    theirs, transposed = a.to_scipy().copy(), a.T
    assert not a.has_canonical_format
    sorts = ["sort_indices"] * (format != "coo")
    for method in ("eliminate_zeros", *sorts, "sum_duplicates", "eliminate_zeros"):
        getattr(a, method)(), getattr(theirs, method)()
        assert a.nnz == theirs.nnz
        assert_same(a, dense)
    assert a.has_canonical_format
    assert a.data.tolist() == theirs.data.tolist()
    assert_same(transposed, dense.T)
    a.resize(8, 4)
    assert_same(a, np.pad(dense, (0, 2))[:, :4])


@each_format
def test_tocoo_shares_values_only_where_scipys_does(format):
    ours, theirs = (class_of(format, library)(np.eye(2)) for library in (nr.sparse, scipy.sparse))
    for a in (ours, theirs):
        a.tocoo().data[:] = 5
    assert_same(ours, theirs)


def test_only_a_matrix_has_a_matrix_transpose():
    assert_same(csr_array([[1, 2]]).mT, [[1], [2]])
    with pytest.raises(ValueError, match="needs a matrix"):
        _ = csr_array([1, 2]).mT


def test_indices_widen_when_they_must():
    vast = 10**12
    a = coo_array(([1.0, 2.0, 3.0], ([vast - 1, 5, vast - 1], [7, vast - 2, 7])), (vast, vast))
    a.sum_duplicates()
    assert snapshot(abs(-a)) == [[5, vast - 1], [vast - 2, 7], [2, 4]]
    assert (a.row.dtype, a.sum(), a.max()) == (nr.int64, 6, 4)
    wide = csr_array(([1.0, 2.0], ([0, 1], [vast - 1, 3])), (2, vast))
    assert ((wide + wide)[0, vast - 1], wide[:, [3, -1]].toarray().tolist()) == (2, [[0, 1], [2, 0]])
    flat = coo_array(([1.0], ([99_999], [99_999]))).reshape(1, -1)
    assert flat.col.tolist() == [10**10 - 1]
    assert flat.reshape(10**5, -1).col.dtype == nr.int32


def test_spare_room_after_the_last_pointer_is_ignored():
    a = csr_array(DENSE)
    a.indices, a.data = [*a.indices.tolist(), 99], np.append(a.data.to_numpy(), np.float32(5))
    assert (a.nnz, a.sum(), a.indptr.dtype) == (4, 10, nr.int64)
    assert_same(a + a, 2 * DENSE)


@each_format
def test_pickles_and_copies(format):
    a, dense = untidy(format, (5, 4), 20)
    for twin in (pickle.loads(pickle.dumps(a)), copy.deepcopy(a), a.copy()):
        assert (type(twin), snapshot(twin)) == (type(a), snapshot(a))
        twin.data[:] = 9
    assert_same(a, dense)
    assert_same(pickle.loads(pickle.dumps(a[1])), dense[1])


#: Format 1, with lists standing for the arrays, whose own format is pinned elsewhere.
PICKLED = b"cnumr.sparse.exchange\nrestore\n(I1\nVcsc\n(I2\nI1\nt((F7.0\nl(I1\nl(I0\nI1\nlttR."
DAMAGE = [(b"I1\nV", b"I2\nV", "later numr"), (b"l(I1", b"l(I2", "outside"), (b"csc", b"x", "damaged")]


def test_the_pickle_format_is_pinned_and_checked():
    a = pickle.loads(PICKLED)
    assert_same(a, [[0.0], [7.0]])
    function, (*header, parts) = a.__reduce__()
    assert (function.__module__, function.__name__) == ("numr.sparse.exchange", "restore")
    assert [*header, *(x.tolist() for x in parts)] == [1, "csc", (2, 1), [7], [1], [0, 1]]
    for old, new, message in DAMAGE:
        with pytest.raises(ValueError, match=message):
            pickle.loads(PICKLED.replace(old, new))


def test_printing_reads_as_scipys():
    for format in FORMATS:
        for dense in (DENSE, np.arange(60.0).reshape(6, 10)):
            assert str(class_of(format)(dense)) == str(class_of(format, scipy.sparse)(dense))
    assert "on pretend" in repr(csr_array(DENSE, device="pretend"))
