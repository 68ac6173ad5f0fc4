"""Sparse matrices as users may leave them: unsorted, with duplicates, and sharing NumPy's memory."""

import numpy as np
import scipy.sparse

import numr.sparse

FORMATS = ("csr", "csc", "coo")


def whole_numbers(rng, shape, dtype):
    """Return small values, whose sums of products are exact in any order."""
    dtype = np.dtype(dtype)
    real, imag = rng.integers(0 if dtype.kind in "bu" else -3, 2 if dtype.kind == "b" else 4, (2, *shape))
    return (real + 1j * imag if dtype.kind == "c" else real).astype(dtype)


def stored_as(format, data, row, col, shape, index="int32"):
    """Return SciPy's array of these triplets, with none merged or reordered within a line."""
    if format == "coo":
        a = scipy.sparse.coo_array((data, (row, col)), shape=shape)
        a.coords = tuple(x.astype(index) for x in a.coords)
        return a
    line, along, lines = (row, col, shape[0]) if format == "csr" else (col, row, shape[1])
    order = np.argsort(line, kind="stable")
    indptr = np.searchsorted(line[order], np.arange(lines + 1))
    a = getattr(scipy.sparse, f"{format}_array")((data[order], along[order], indptr), shape=shape)
    a.indices, a.indptr = a.indices.astype(index), a.indptr.astype(index)
    return a


def untidy(format, shape, entries, dtype="float64", index="int32", seed=0):
    """Return SciPy's array with lines of very different lengths."""
    rng = np.random.default_rng(seed)
    row, col = ((rng.random(entries * (min(shape) > 0)) ** 3 * side).astype(int) for side in shape)
    return stored_as(format, whole_numbers(rng, row.shape, dtype), row, col, shape, index)


def ours(a):
    """Return numr's array of the same memory."""
    return getattr(numr.sparse, f"{a.format}_array")(a)
