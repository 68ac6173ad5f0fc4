"""The entry point, `cache=True` and `prange`, in fresh processes: Numba's threads would spoil later forks."""

import pytest

from tests.support.processes import output_of

_USERS_MODULE = """
import numba, numpy as np, numr as nr

@numba.njit(cache=True)
def first_term(x, n):
    return nr.fft.fft(x, n)[0].real

@numba.njit(cache=True, parallel=True)
def logistic(x):
    out = np.empty(len(x))
    for at in numba.prange(len(x)):
        out[at] = nr.special.expit(x[at])
    return out

@numba.njit(cache=True)
def times(a, x):
    return a @ x

def first_terms(x, lengths):
    out = np.zeros(len(lengths))
    for at in numba.prange(len(lengths)):
        out[at] = first_term(x, lengths[at])
    return out
"""
_LOOPS = """
import numba, numpy as np, pytest, users
terms, x = numba.njit(parallel=True)(users.first_terms), np.ones(64, complex)
lengths = np.tile(np.arange(1, 41), 50)
for place in (0, 1000, 1999):
    assert (terms(x, lengths) == lengths).all()
    with pytest.raises(ValueError, match="is -7 along"):
        terms(x, np.where(np.arange(2000) == place, -7, lengths))
print(sum(users.first_term.stats.cache_hits.values()))
"""


@pytest.fixture(scope="module")
def cached(tmp_path_factory):
    """The variables of a process that finds the user's functions in Numba's cache."""
    folder = tmp_path_factory.mktemp("users")
    (folder / "users.py").write_text(_USERS_MODULE)
    variables = {"PYTHONPATH": folder, "NUMBA_CACHE_DIR": folder / "cache", "NUMBA_NUM_THREADS": 3}
    code = """
        import warnings; warnings.simplefilter("error")
        import sys, numba
        numba.njit(lambda: 1)()
        assert "_numr_numba" in sys.modules and "numr" not in sys.modules
        import numpy as np, numr as nr, users
        users.first_term(np.ones(2, complex), 2), users.logistic(nr.zeros(2))
        users.times(nr.sparse.csr_array([[2.0]]), nr.ones(1))
    """
    output_of(code, **variables)
    return variables


@pytest.mark.full
def test_our_own_compiles_import_none_of_this(tmp_path):
    code = """
        import sys, numr as nr
        print("numba" in sys.modules, nr.ones(2) + 1, "numba" in sys.modules, "numr.njit" in sys.modules)
    """
    assert output_of(code, NUMR_CACHE_DIR=tmp_path) == "False [2. 2.] True False"


@pytest.mark.full
def test_cached_code_holds_no_address_and_needs_no_stored_kernel(cached, tmp_path):
    code = """
        import numr as nr, users
        print(users.logistic(nr.zeros(3)).tolist(), sum(users.logistic.stats.cache_hits.values()))
    """
    assert output_of(code, **cached, NUMR_CACHE_DIR=tmp_path) == "[0.5, 0.5, 0.5] 1"


@pytest.mark.parametrize("layer", ["default", pytest.param("workqueue", marks=pytest.mark.full)])
def test_a_workers_error_reaches_the_caller_even_from_a_cached_function(cached, layer):
    code = f"""{_LOOPS}
import numr as nr
print(users.times(nr.sparse.csr_array([[2.0]]), nr.ones(1)), sum(users.times.stats.cache_hits.values()))
print(users.logistic(nr.zeros(1)), sum(users.logistic.stats.cache_hits.values()))
"""
    assert output_of(code, **cached, NUMBA_THREADING_LAYER=layer).split() == ["1", "[2.]", "1", "[0.5]", "1"]


@pytest.mark.full
def test_workers_fill_an_empty_store_while_another_thread_compiles(cached, tmp_path):
    code = f"""
import threading, numba, numr as nr
other = threading.Thread(target=lambda: [numba.njit(lambda x: nr.sum(x))(1.0) for _ in range(20)])
other.start()
{_LOOPS}
other.join()
"""
    assert output_of(code, **cached, NUMR_CACHE_DIR=tmp_path) == "1"


@pytest.mark.full
def test_nothing_leaks():
    code = """
        import numba, numpy as np, numr as nr, warnings
        from numba.core.runtime import rtsys
        warnings.simplefilter("ignore")
        both = numba.njit(lambda x, k: (nr.fft.irfft2(x), nr.sum(k, 0)))
        for value in (1, 1, 2**62, 1):
            both(nr.ones((4, 4), complex), np.full((2, 2), value))
        stats = rtsys.get_allocation_stats()
        print(stats.mi_alloc > 0, stats.mi_alloc - stats.mi_free)
    """
    assert output_of(code, NUMBA_NRT_STATS=1) == "True 0"
