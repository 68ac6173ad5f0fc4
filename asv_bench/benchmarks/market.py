"""Matrix Market files beside SciPy's reader and writer, which are threaded C++."""

import io
import tempfile
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

import numr as nr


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


class MatrixMarket:
    """A file is read from the system's cache, and written to memory, so that the disk plays no part."""

    param_names = ("library", "case")
    params = (["numr", "scipy"], list(CASES))

    def setup(self, library, case):
        make, self.options = CASES[case]
        self.io, self.matrix = {"numr": nr.io, "scipy": scipy.io}[library], make(np.random.default_rng(0))
        self.folder, self.memory = tempfile.TemporaryDirectory(), io.BytesIO()
        self.path = Path(self.folder.name, "a.mtx")
        scipy.io.mmwrite(self.path, self.matrix, **self.options)
        self.time_read(library, case)  # these load or compile the kernels
        self.time_write(library, case)

    def teardown(self, library, case):
        self.folder.cleanup()

    def time_read(self, library, case):
        self.io.mmread(self.path, spmatrix=False)

    def time_write(self, library, case):
        self.memory.seek(0)
        self.io.mmwrite(self.memory, self.matrix, **self.options)
