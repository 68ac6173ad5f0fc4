"""The kernels beside SciPy, at sizes that reach each of their routes and several threads."""

import numpy as np
import pytest
import scipy.sparse

import numr as nr
from numr.sparse import coo_array, csr_array
from numr.sparse.operands import canonical
from numr.store.target import host_target
from tests.support.guarded import beside_unreadable_pages
from tests.support.processes import run
from tests.support.sparse_arrays import FORMATS, assert_same, host, snapshot, stored, untidy


@pytest.fixture(params=[1, 5])
def threads(request):
    before = nr.get_num_threads()
    nr.set_num_threads(request.param)
    yield request.param
    nr.set_num_threads(before)


def assert_same_arrays(ours, theirs):
    assert (ours.format, ours.shape) == (theirs.format, theirs.shape)
    for name in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(ours, name).to_numpy(), getattr(theirs, name), name)


def triplets(shape, count, seed=0):
    """A few rows are far longer than the rest, and some are empty."""
    rng = np.random.default_rng(seed)
    row = (shape[0] * rng.random(count) ** 3).astype(int)
    return rng.integers(-2, 3, count).astype(float), (row, rng.integers(0, shape[1], count))


def assert_operations_agree(a, s):
    shape, rng = s.shape, np.random.default_rng(2)
    b, t = (x.csr_array(triplets(shape, s.nnz // 2, 1), shape) for x in (nr.sparse, scipy.sparse))
    rows, columns = rng.integers(0, shape[0], 20_000), rng.integers(0, shape[1], 20_000)
    order = rng.permutation(shape[1])
    assert_same_arrays(a, s)
    assert_same_arrays(a.tocsc(), s.tocsc())
    assert_same_arrays(a + b, s + t)
    assert_same_arrays(a * b, s * t)
    assert_same_arrays(a[rows[:400]], s[rows[:400]])
    assert_same_arrays(a[3:-2, 1:-1], s[3:-2, 1:-1])
    assert_same_arrays(a[:, 1:], s[:, 1:])
    assert_same_arrays(a[:, order].sorted_indices(), s[:, order].sorted_indices())
    np.testing.assert_array_equal(a.tocoo().row.to_numpy(), s.tocoo().row)
    for ours, theirs in [(a[rows, columns], s[rows, columns]), (a.diagonal(1), s.diagonal(1))]:
        assert_same(ours, theirs)
    for axis in (0, 1):
        assert_same(a.sum(axis), s.sum(axis))
        assert_same(a.max(axis), s.max(axis))
    a.eliminate_zeros(), s.eliminate_zeros()
    assert_same_arrays(a, s)


SIZES = [((20_000, 30_000), 150_000), ((40, 70_000), 90_000), ((300, 200), 120_000), ((9000, 3), 70_000)]


@pytest.mark.parametrize(("shape", "count"), SIZES)
def test_large_arrays_agree_with_scipy(shape, count, threads):
    given = triplets(shape, count)
    assert_operations_agree(coo_array(given, shape).tocsr(), scipy.sparse.coo_array(given, shape).tocsr())


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("count", [4, 70, 900])
def test_no_kernel_reads_beyond_its_arrays(at_end, count):
    s = scipy.sparse.csr_array(triplets((9, 200), count), (9, 200))
    parts = tuple(beside_unreadable_pages(x, at_end) for x in (s.data, s.indices, s.indptr))
    a = csr_array(parts, s.shape)
    a.indices, a.indptr = (beside_unreadable_pages(x.astype("int32"), at_end) for x in parts[1:])
    assert_operations_agree(a, s)


def test_a_narrower_simd_level_is_right():
    level = "baseline" if host_target().level.vector_bytes <= 32 else "avx2"
    chosen = "beyond_its_arrays and True"
    finished = run("-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", chosen, NUMR_SIMD=level)
    assert finished.returncode == 0, finished.stdout + finished.stderr


def test_a_large_dense_matrix_goes_there_and_back(threads):
    rng = np.random.default_rng(0)
    dense = np.where(rng.random((700, 333)) < np.linspace(0, 1.2, 700)[:, None], rng.random((700, 333)), 0)
    assert_same_arrays(csr_array(dense), scipy.sparse.csr_array(dense))
    assert_same(csr_array(dense), dense)


def test_sums_have_the_same_bits_at_any_thread_count():
    rng, before, seen = np.random.default_rng(0), nr.get_num_threads(), set()
    given = rng.standard_normal(200_000), tuple(rng.integers(0, 300, (2, 200_000)))
    try:
        for count in (1, 2, 7):
            nr.set_num_threads(count)
            a = coo_array(given).tocsr()
            seen.add(b"".join(x.tobytes() for x in (a.data, a.sum(0), a.sum(1), coo_array(given).sum(0))))
    finally:
        nr.set_num_threads(before)
    assert len(seen) == 1


@pytest.mark.parametrize("index", ["int32", "int64"])
def test_lines_of_every_length_sort_stably(index):
    rng, lengths = np.random.default_rng(0), np.arange(140)
    for width in (5, 200, 60_000, 2**31 - 1 if index == "int32" else 2**62):
        row = np.repeat(lengths, lengths).astype(index)
        col, values = rng.integers(0, width, len(row)).astype(index), np.arange(len(row), dtype="float32")
        a, order = stored("csr", (140, width), row, col, values), np.lexsort((col, row))
        a.sort_indices()
        assert (a.indices.tolist(), a.data.tolist()) == (col[order].tolist(), values[order].tolist())


@pytest.mark.parametrize("format", FORMATS)
def test_a_survey_finds_one_flaw_anywhere(format, threads):
    rng = np.random.default_rng(0)
    a = csr_array(triplets((30_000, 30_000), 200_000), (30_000, 30_000)).asformat(format)
    indices = np.asarray(a.col if format == "coo" else a.indices)
    lines = np.asarray(a.tocoo().col if format == "csc" else a.tocoo().row)
    inner = np.flatnonzero(lines[1:] == lines[:-1]) + 1
    assert a.has_canonical_format
    for at in [*inner[:10], *inner[-10:], *rng.choice(inner, 20)]:
        before, old = indices[at - 1 : at + 1]
        indices[at] = before
        assert not a.has_canonical_format
        assert format == "coo" or a.has_sorted_indices
        indices[at - 1] = old
        assert format == "coo" or not a.has_sorted_indices
        indices[at] = rng.choice([-1, 30_000])
        with pytest.raises(ValueError, match=rf"\[{at}\] is .* outside an axis of length 30000"):
            a.check_format()
        indices[at - 1 : at + 1] = before, old


@pytest.mark.parametrize("dtype", ["int8", "int16", "complex128"])
def test_values_of_every_size_move(dtype):
    a, dense = untidy("coo", (30, 40), 300, dtype=dtype)
    assert_same(a.tocsr().tocsc()[2:, ::-2], dense[2:, ::-2])
    assert_same(csr_array(dense).diagonal(), dense.diagonal())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("wanted", ["csr", "csc"])
def test_canonical_tidies_a_copy(format, wanted):
    a, dense = untidy(format, (7, 9), 60)
    before, tidy = snapshot(a), canonical("f", a, wanted, nr.float64)
    assert (tidy.format, tidy.has_canonical_format, len(tidy.data)) == (wanted, True, tidy.nnz)
    np.testing.assert_array_equal(host(tidy), dense.astype(float), strict=True)
    assert snapshot(a) == before
