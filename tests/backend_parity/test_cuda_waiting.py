"""The executor ends each block before the next, so here a kernel is made to find another unfinished."""

import numpy as np
import pytest

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.cuda import cubins


@pytest.fixture
def late_levels(cuda_gpu, monkeypatch):
    """In a warp's first round, no level has been written yet."""
    from numr.cuda.jit import Variable, select
    from numr.cuda.kernels.sparse import levels

    start, settle, load, cubin_of, rounds = (
        levels._Rows.__init__,
        levels._Rows.settle,
        levels.load_fresh,
        cubins.cubin_of,
        [],
    )

    def counted_start(*arguments):
        start(*arguments)
        rounds[:] = [Variable(0)]

    def counted_settle(*arguments):
        settle(*arguments)
        rounds[0].value += 1

    monkeypatch.setattr(levels._Rows, "__init__", counted_start)
    monkeypatch.setattr(levels._Rows, "settle", counted_settle)
    monkeypatch.setattr(levels, "load_fresh", lambda place: select(rounds[0].value == 0, 0, load(place)))
    # The altered kernel must neither come from the store nor enter it.
    monkeypatch.setattr(
        cubins, "cubin_of", lambda x, y: (cubins.build if x.function == "find_levels" else cubin_of)(x, y)
    )
    monkeypatch.setattr(nr.Device(cuda_gpu)._backend.runtime, "_kernels", {})
    forget_prepared_calls()
    yield rounds
    forget_prepared_calls()


@pytest.mark.parametrize("density", [0.03, 0.5])
def test_levels_are_right_when_rows_have_had_to_wait(cuda_gpu, late_levels, density):
    a = np.eye(128) - np.tril(np.random.default_rng(0).random((128, 128)) < density, -1) / 8
    a[33, 32] = a[34, 33] = a[35, 0] = a[35, 34] = -1
    matrix = nr.sparse.csr_array(nr.asarray(a)).to_device(cuda_gpu)
    x = nr.sparse.linalg.spsolve_triangular(matrix, nr.ones(128, device=cuda_gpu))
    assert late_levels
    np.testing.assert_allclose(x.to_numpy(), np.linalg.solve(a, np.ones(128)), rtol=1e-12)
