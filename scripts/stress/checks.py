"""The checks that are too long for the tests, on Linux: `python -m scripts.stress [CHECK ...]`."""

import argparse
import multiprocessing
import random
import re
import sys
import time
import timeit
from pathlib import Path

import numr as nr
from scripts.stress.programs import PROGRAMS, result_of

#: How much more a unit of work, and of memory, may cost at ten times the size, which outgrows the cache.
MOST_SLOWING, MOST_SWELLING = 4, 1.5
#: Less memory than this is lost in the allocators' own.
LEAST_MIB = 4
#: By how much the last third of a long run may exceed the middle one.
MOST_CREEP = 1.03


def _mib(field):
    """Return VmRSS, the resident memory, or VmHWM, its peak."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def endurance(options):
    """Run every area at ever new sizes, which churn each cache of plans and buffers."""
    rng, peaks, calls = random.Random(0), [], 0
    for _ in range(3):
        deadline, peak = time.monotonic() + 20 * options.minutes, 0
        while time.monotonic() < deadline:
            for name in PROGRAMS:
                result_of(name, round(10 ** rng.uniform(2.5, 4.7)))
            calls, peak = calls + len(PROGRAMS), max(peak, _mib("VmRSS"))
        peaks.append(peak)
        print(f"after {calls} calls: {peak:.0f} MiB", flush=True)
    return peaks[2] <= MOST_CREEP * peaks[1]


def _cost(name, count):
    result_of(name, 1000)  # loads the kernels
    before, call = _mib("VmRSS"), PROGRAMS[name].make(count)
    call()
    peak = max(_mib("VmHWM") - before, LEAST_MIB)
    return min(timeit.repeat(call, number=1, repeat=2)), peak


def growth(options):
    """Compare each area at its benchmark's count of elements and at ten times that, in fresh processes."""
    print("At ten times the size, with the ratio to what the complexity predicts:")
    holds = True
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, program in PROGRAMS.items():
            # The first run may compile, and the compiler's memory must not count.
            *_, small, large = (pool.apply(_cost, (name, program.size * times)) for times in (1, 1, 10))
            slowing = large[0] / small[0] / 10**program.time
            swelling = large[1] / small[1] / 10**program.memory
            holds &= (is_fine := slowing <= MOST_SLOWING and swelling <= MOST_SWELLING)
            figures = f"{large[0]:7.2f} s ({slowing:.2f}x){large[1]:7.0f} MiB ({swelling:.2f}x)"
            print(f"{name:16}{figures}{'' if is_fine else '  FAILS'}", flush=True)
    return holds


def huge(options):
    """Work on an array of more than 2**31 elements. It needs about 7 GB."""
    width = 1 << 16
    count = (1 << 31) + width
    x = nr.ones(count, "int8")
    x[-3], x[[count - 2]] = 7, 0
    rows = x.reshape(-1, width)
    checks = {
        "sum": lambda: x.sum(dtype="int64") == count + 5,
        "mean": lambda: x.mean() == (count + 5) / count,
        "argmax": lambda: x.argmax() == count - 3,
        "map": lambda: (x + x)[-4:].tolist() == [2, 14, 0, 2],
        "reversed copy": lambda: x[::-1].copy()[:4].tolist() == [1, 0, 7, 1],
        "transposed copy": lambda: rows.T.copy()[-3, -1] == 7,
        "columns": lambda: rows.max(axis=0)[-4:].tolist() == [1, 7, 1, 1],
        "rows": lambda: rows.sum(axis=1, dtype="int64")[-2:].tolist() == [width, width + 5],
        "nonzero": lambda: nr.flatnonzero(x != 1).tolist() == [count - 3, count - 2],
        "mask": lambda: x[x > 0][-2:].tolist() == [7, 1],
        "gather": lambda: x[[count - 3, 0]].tolist() == [7, 1],
        "scan": lambda: nr.maximum.accumulate(x)[-4:].tolist() == [1, 7, 7, 7],
        "sort": lambda: nr.sort(x)[[0, 1, -2, -1]].tolist() == [0, 1, 1, 7],
        "search": lambda: nr.searchsorted(x[:-2], 7) == count - 3,
        "bincount": lambda: nr.bincount(x).tolist() == [1, count - 2, 0, 0, 0, 0, 0, 1],
        "product": lambda: (rows @ nr.ones(width, "int8"))[-2:].tolist() == [width, width + 5],
        "concatenate": lambda: nr.concatenate([x, x[-3:]])[-3:].tolist() == [7, 0, 1],
    }
    failed = [name for name, check in checks.items() if not check()]
    print(f"{len(checks) - len(failed)} of {len(checks)} checks hold on {count} elements", *failed)
    return not failed


def main():
    known = {check.__name__: check for check in (endurance, growth, huge)}
    parser = argparse.ArgumentParser("python -m scripts.stress")
    parser.add_argument("checks", nargs="*", help=f"of {', '.join(known)} (default: all)")
    parser.add_argument("--minutes", type=float, default=10, help="of endurance (default: 10)")
    options = parser.parse_args()
    if unknown := set(options.checks) - set(known):
        parser.error(f"there is no check {unknown.pop()!r}")
    failed = [name for name in options.checks or known if not known[name](options)]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
