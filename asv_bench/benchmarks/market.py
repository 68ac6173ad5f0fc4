"""Matrix Market files beside SciPy's reader and writer, which are threaded C++."""

import io
import tempfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

import numr as nr

from ._matrices import COLLECTED, collected_path


def _scattered(count, draw):
    def make(rng):
        side = count // 10
        rows, columns = (
            np.sort(rng.integers(side, size=count, dtype="i4")),
            rng.integers(side, size=count, dtype="i4"),
        )
        return scipy.sparse.coo_array((draw(rng, count), (rows, columns)), shape=(side, side))

    return make


def _reals(rng, count):
    return rng.normal(size=count)


def _symmetric(rng):
    half = _scattered(10**6, _reals)(rng)
    return (half + half.T).tocoo()


#: How to make each matrix, and the options that it is written with.
CASES = {
    "real 1e3": (_scattered(10**3, _reals), {}),
    "real 3e4": (_scattered(30_000, _reals), {}),
    "real 1e6": (_scattered(10**6, _reals), {}),
    "real 1e7": (_scattered(10**7, _reals), {}),
    "8 digits 1e6": (_scattered(10**6, _reals), {"precision": 8}),
    "symmetric 1e6": (_symmetric, {"symmetry": "symmetric"}),
    "complex 1e6": (_scattered(10**6, lambda rng, count: _reals(rng, 2 * count).view("c16")), {}),
    "integer 1e6": (_scattered(10**6, lambda rng, count: rng.integers(1, 1000, count)), {}),
    "pattern 1e6": (_scattered(10**6, _reals), {"field": "pattern"}),
    "dense 1000x1000": (lambda rng: _reals(rng, (1000, 1000)), {}),
}


LIBRARIES = {"numr": nr.io, "scipy": scipy.io}


class MarketReading:
    """A file is read from the system's cache, so that the disk plays no part."""

    param_names = ("library", "case")
    params = (list(LIBRARIES), [f"mmread {name}" for name in (*CASES, *COLLECTED)])

    def setup(self, library, case):
        name, self.folder = case.partition(" ")[2], tempfile.TemporaryDirectory()
        if name in CASES:
            (make, options), self.path = CASES[name], Path(self.folder.name, "a.mtx")
            scipy.io.mmwrite(self.path, make(np.random.default_rng(0)), **options)
        else:
            self.path = collected_path(name)
        self.time_call(library, case)  # loads or compiles the kernels

    def teardown(self, library, case):
        self.folder.cleanup()

    def time_call(self, library, case):
        LIBRARIES[library].mmread(self.path, spmatrix=False)


class MarketWriting:
    param_names = ("library", "case")
    params = (list(LIBRARIES), [f"mmwrite {name}" for name in CASES])

    def setup(self, library, case):
        make, self.options = CASES[case.partition(" ")[2]]
        self.matrix, self.memory = make(np.random.default_rng(0)), io.BytesIO()
        self.time_call(library, case)

    def time_call(self, library, case):
        self.memory.seek(0)
        LIBRARIES[library].mmwrite(self.memory, self.matrix, **self.options)
