"""Print the peer's time over numr's for chosen benchmarks, taken in turns in one process.

    python asv_bench/ratios.py --threads 2 "sum 1e5" "cholesky float64 1000"

asv times each library in a process of its own, minutes apart, which on a shared machine can hide a ratio.
"""

import argparse
import importlib
import inspect
import itertools
import math
import os
import statistics
import time
from pathlib import Path

TRIALS, TURNS, BURST_SECONDS = 5, 3, 0.03
#: A slow benchmark gets no further trial after this long, once it has had two.
PATIENCE_SECONDS = 15
#: Long enough for the other library's workers to stop spinning.
SETTLE_SECONDS = 0.15


def benchmarks():
    """Yield each benchmark's name, class and parameters. The first parameter is the library, ours first."""
    names = sorted(x.stem for x in Path(__file__).parent.glob("benchmarks/[a-z]*.py") if x.stem != "startup")
    for module in (importlib.import_module(f"benchmarks.{name}") for name in names):
        for name, cls in inspect.getmembers(
            module, lambda x: hasattr(x, "params") and hasattr(x, "time_call")
        ):
            for parameters in itertools.product(*cls.params[1:]):
                yield " ".join(map(str, parameters)) or name, cls, parameters


def best_of_burst(call, threads):
    time.sleep(SETTLE_SECONDS if threads > 1 else 0)
    best, repeats, deadline = math.inf, 1, time.perf_counter() + BURST_SECONDS
    while (start := time.perf_counter()) < deadline:
        for _ in range(repeats):
            call()
        best = min(best, (time.perf_counter() - start) / repeats)
        repeats = math.ceil(1e-3 / best)
    return best


def prepared(cls, *parameters):
    benchmark = cls()
    benchmark.setup(*parameters)
    return lambda: benchmark.time_call(*parameters)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="of benchmarks or their classes; by default, all")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    os.environ["NUMR_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(options.threads)
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they can pin the peer to a slower kernel
        os.environ.pop(name, None)
    import scipy.fft
    from threadpoolctl import threadpool_limits

    medians = []
    for name, cls, parameters in benchmarks():
        if options.names and not {name, cls.__name__} & set(options.names):
            continue
        try:
            calls, ratios = [prepared(cls, library, *parameters) for library in cls.params[0]], []
        except NotImplementedError as reason:
            print(f"{name:36}skipped: {reason}")
            continue
        with scipy.fft.set_workers(options.threads), threadpool_limits(options.threads):
            deadline = time.perf_counter() + PATIENCE_SECONDS
            while len(ratios) < (TRIALS if time.perf_counter() < deadline else 2):
                turns = [[best_of_burst(call, options.threads) for call in calls] for _ in range(TURNS)]
                ours, peers = map(min, zip(*turns, strict=True))
                ratios.append(peers / ours)
        medians.append(statistics.median(ratios))
        print(f"{name:36}{medians[-1]:6.2f}x  ({min(ratios):.2f} to {max(ratios):.2f})", flush=True)
    if len(medians) > 1:
        print(f"{'geometric mean':36}{statistics.geometric_mean(medians):6.2f}x")


if __name__ == "__main__":
    main()
