"""Every area at once, from threads and processes. `python -m scripts.stress` has the longer checks."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from scripts.stress.programs import PROGRAMS, result_of
from tests.support.processes import output_of

THREADS = 8


def test_eight_threads_get_the_bits_that_one_does():
    calls = [(name, count) for name in PROGRAMS for count in (900, 20_000)]
    expected = {call: result_of(*call).tobytes() for call in calls}
    together = threading.Barrier(THREADS)

    def wrong_calls(seed):
        together.wait()
        shuffled = random.Random(seed).sample(calls, len(calls))
        return [call for call in shuffled if result_of(*call).tobytes() != expected[call]]

    with ThreadPoolExecutor(THREADS) as pool:
        assert list(pool.map(wrong_calls, range(THREADS))) == [[]] * THREADS


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes_gets_the_bits_that_its_parent_does(method):
    code = f"""
        import multiprocessing
        from scripts.stress.programs import result_of
        calls = [(name, 10**5) for name in ("matmul", "fft", "solve", "sort", "random", "gradient")]
        expected = [result_of(*call).tobytes() for call in calls]  # which starts the parent's workers
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            found = pool.starmap(result_of, calls)
        print([type(x).__name__ for x in found] == ["Array"] * 6, [x.tobytes() for x in found] == expected)
    """
    assert output_of(code, NUMR_NUM_THREADS=2) == "True True"
