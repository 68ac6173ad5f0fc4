"""Random sparse arrays in every form that their entries may take, with their dense values."""

import numpy as np
import scipy.sparse

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)

FORMATS = ("csr", "csc", "coo")
#: The CPU runs its overrides, and the pretend device the composed forms.
DEVICES = ("cpu", "pretend")


def class_of(format, library=nr.sparse):
    return getattr(library, f"{format}_array")


def untidy(format, shape, entries, seed=0, dtype="float32", device="cpu", index="int32"):
    """Return an array with unsorted entries, duplicates and zeros, and its dense form. Sums are exact."""
    rng = np.random.default_rng(seed)
    entries = entries if all(shape) else 0
    row, col = (rng.integers(0, max(length, 1), entries).astype(index) for length in shape)
    values = rng.integers(-3, 4, entries).astype(dtype)
    if values.dtype.kind == "c":
        values += 1j * rng.integers(-3, 4, entries)
    dense = np.zeros(shape, dtype)
    np.add.at(dense, (row, col), values)
    return stored(format, shape, row, col, values).to_device(device), dense


def stored(format, shape, row, col, values):
    """Return the array that stores just these entries, with indices of their dtype."""
    row, col = np.asarray(row), np.asarray(col)
    a = class_of(format)(shape)
    if format == "coo":
        a.row, a.col, a.data = row, col, values
        return a
    major, minor = (row, col) if format == "csr" else (col, row)
    order = np.argsort(major, kind="stable")
    a.indptr = np.searchsorted(major[order], np.arange(shape[format == "csc"] + 1)).astype(row.dtype)
    a.indices, a.data = minor[order], nr.asarray(values)[order]
    return a


def host(x):
    return (x.toarray() if isinstance(x, nr.sparse.sparray) else x).to_numpy()


def assert_same(ours, expected):
    """Compare a sparse or dense result with NumPy's or SciPy's, in shape, dtype and every element."""
    expected = expected.toarray() if scipy.sparse.issparse(expected) else np.asarray(expected)
    np.testing.assert_array_equal(host(ours), expected, strict=True)
    if isinstance(ours, nr.sparse.sparray):
        np.testing.assert_array_equal(ours.to_scipy().toarray(), expected)


def snapshot(a):
    return [x.tolist() for x in a._entries[:3]]
