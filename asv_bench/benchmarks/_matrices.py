"""SciPy's sparse matrices, for the benchmarks of both libraries."""

import os
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

#: Public matrices, from the SuiteSparse collection and the Matrix Market. The repository does not hold them.
COLLECTED = (
    *("1138_bus", "adder_dcop_05", "bayer10", "bcsstk13", "bcsstk15", "cryg2500"),
    *("hangGlider_2", "orsirr_1", "sherman5", "west0479", "young1c"),
)


def collected_path(name):
    """Return the file in the folder that NUMR_BENCH_MATRICES names, or skip the benchmark."""
    path = Path(os.environ.get("NUMR_BENCH_MATRICES", ""), f"{name}.mtx")
    if not path.exists():
        raise NotImplementedError(f"{path.name} is not in the folder NUMR_BENCH_MATRICES")
    return path


def collected(name):
    return sp.csc_array(scipy.io.mmread(collected_path(name), spmatrix=False))


def grid(side, dimensions=2, drift=0.0):
    line = sp.diags_array([-1.0 - drift, 2.0, -1.0 + drift], offsets=[-1, 0, 1], shape=(side, side))
    whole = line
    for _ in range(dimensions - 1):
        whole = sp.kronsum(whole, line)
    return sp.csr_array(whole)


def scattered(size, per_row, seed=0):
    """Return triplets in no order, with some duplicates."""
    rng = np.random.default_rng(seed)
    places = rng.integers(size, size=(2, size * per_row), dtype="int32")
    return sp.coo_array((rng.normal(size=size * per_row), tuple(places)), shape=(size, size))
