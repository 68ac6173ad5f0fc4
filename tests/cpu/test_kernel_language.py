import itertools

import numpy as np
import pytest

from numr.contract import as_dtype
from numr.store.loader import load_entry
from tests.support.guarded import beside_unreadable_pages
from tests.support.kernels import PLAIN_PYTHON
from tests.support.matrices import DTYPES, gaussian
from tests.support.processes import output_of

KERNELS = "tests.support.kernels"


def test_records_recursion_and_staging():
    out = np.full(5, -1)
    load_entry(KERNELS, "language")(np.array([2, 3, 5, 7]), out)
    assert out.tolist() == [5, 3, 120, 8 + 27 + 125 + 343, 0]


@pytest.mark.parametrize("name", PLAIN_PYTHON)
def test_a_kernel_means_what_python_does(name):
    run = load_entry(KERNELS, "plain_python", name)
    for a, b in itertools.product(range(-7, 8), repeat=2):
        assert run(a, b) == PLAIN_PYTHON[name](a, b), (a, b)


@pytest.mark.parametrize(("a", "b", "wanted"), [(5, 0, [0, 0, 3]), (-(2**63), -1, [0, 0, 0])])
def test_no_division_traps_and_a_range_without_a_step_is_empty(a, b, wanted):
    out = np.zeros(3, np.int64)
    load_entry(KERNELS, "edges")(out, a, b)
    assert out.tolist() == wanted


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("lanes", [2, 16])
def test_vector_arithmetic_and_partial_access(dtype, lanes):
    rng, run = np.random.default_rng(0), load_entry(KERNELS, "lanewise", as_dtype(dtype), lanes)
    for count in range(1, lanes + 1):
        x, y = beside_unreadable_pages(gaussian(rng, count, dtype), True), gaussian(rng, 2 * lanes, dtype)
        out = np.full(2 * lanes + 1, 99, dtype)
        run(x, y, out, count)
        a, b = np.pad(x, (0, lanes - count)), y[::2]
        first = np.where(np.arange(lanes) < count, a * b.conj() - 2 * a + b[1], 99)
        wanted = [*first, *np.where(a.real > b.real, a, b / y[0]), b.sum()]
        np.testing.assert_allclose(out, wanted, rtol=8 * np.finfo(dtype).eps, atol=16 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("lanes", [1, 2, 4, 8, 16])
def test_transposing_a_square_of_vectors(dtype, lanes):
    square = gaussian(np.random.default_rng(1), (lanes, lanes), dtype)
    wanted = square.T.copy()
    load_entry(KERNELS, "transposition", as_dtype(dtype), lanes)(square)
    np.testing.assert_array_equal(square, wanted)


@pytest.mark.parametrize("numba_goes_first", [True, False])
def test_the_users_own_numba_code_and_ours_compile_in_one_process(numba_goes_first, tmp_path):
    code = f"""
        import numba, numpy as np
        import numr as nr

        def theirs():
            return numba.njit(lambda x: int(np.sum(x[1:] * 2j).imag) + min(len(x), 9))(np.ones(3))

        def ours():
            return nr.linalg.cholesky(nr.eye(3) * 4).tolist()[2][2]

        print(sum(call() for call in (theirs, ours)[:: 1 if {numba_goes_first} else -1]))
    """
    assert output_of(code, NUMR_CACHE_DIR=tmp_path) == "9.0"
