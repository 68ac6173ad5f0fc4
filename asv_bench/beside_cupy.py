"""Time numr's CUDA backend beside CuPy, on the same operands in one process.

    python asv_bench/beside_cupy.py [--only TEXT] [--once] [AREA ...]

An area is a module of gpu_rows/. A time is the median of five batches of calls, each ended by a wait.
"""

import argparse
import importlib
import statistics
import time
from pathlib import Path

import cupy

import numr as nr

_BATCH_SECONDS, _SLOW_SECONDS = 0.004, 0.1


def draw(shape, dtype):
    kind = cupy.dtype(dtype).kind
    if kind in "biu":
        return cupy.random.randint(0, 2 if kind == "b" else 16, shape).astype(dtype)
    values = cupy.random.standard_normal(shape)
    return (values + 1j * cupy.random.standard_normal(shape) if kind == "c" else values).astype(dtype)


def seconds(call):
    def batch(count):
        cupy.cuda.Device().synchronize()
        start = time.perf_counter()
        for _ in range(count):
            call()
        cupy.cuda.Device().synchronize()
        return (time.perf_counter() - start) / count

    first = batch(1)
    if first > _SLOW_SECONDS:
        return first
    return statistics.median(batch(int(_BATCH_SECONDS / first) + 1) for _ in range(5))


def copy_bandwidth():
    source, target = (cupy.ones(1 << 28, "float32") for _ in range(2))
    return 2 * source.nbytes / seconds(lambda: target.data.copy_from_device_async(source.data, source.nbytes))


def calls_of(row):
    theirs = row.operands(draw)
    ours = [nr.from_dlpack(x) for x in theirs]
    if row.prepare:
        ours, theirs = row.prepare(nr, *ours), row.prepare(cupy, *theirs)
    return lambda: row.call(nr, *ours), lambda: row.peer(*theirs) if row.peer else row.call(cupy, *theirs)


def difference(row, ours, theirs):
    """Return the greatest difference, relative to CuPy's greatest element."""
    if row.compared is None:
        return float("nan")
    ours, theirs = (cupy.from_dlpack(row.compared(x)) + cupy.zeros(1, "float32") for x in (ours, theirs))
    return float(abs(ours - theirs).max() / abs(theirs).max())


def report(row, bandwidth, once):
    """Print a row's line, and return whether it is on target."""
    ours, theirs = calls_of(row)
    error = difference(row, ours(), theirs())
    if once:
        return True
    own, peer = seconds(ours), seconds(theirs)
    share = row.bytes_moved / own / bandwidth if row.bytes_moved else peer / own
    rate = (
        f"{share:.0%} of a copy"
        if row.bytes_moved
        else f"{row.flops / own / 1e12:.1f} TFLOP/s" * bool(row.flops)
    )
    verdict = f"short of {row.target}" if share < row.target else ""
    print(
        f"{row.name:44}{own * 1e6:11.1f}{peer * 1e6:11.1f}{peer / own:8.2f}x{error:9.0e}  {rate:15}{verdict}",
        flush=True,
    )
    return not verdict


def main():
    areas = [x.stem for x in sorted(Path(__file__).with_name("gpu_rows").glob("[a-z]*.py"))]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("areas", nargs="*", default=areas, help=", ".join(areas))
    parser.add_argument("--only", default="", help="time the rows whose name has this text")
    parser.add_argument("--once", action="store_true", help="call each row once, to compile or to profile it")
    options = parser.parse_args()
    bandwidth = copy_bandwidth()
    print(f"{nr.Device('cuda')._backend.runtime.model}: a copy moves {bandwidth / 1e12:.2f} TB/s")
    print(f"{'':44}{'numr µs':>11}{'CuPy µs':>11}{'speed':>9}{'differs':>9}")
    modules = (importlib.import_module(f"gpu_rows.{area}") for area in options.areas)
    met = [
        report(x, bandwidth, options.once) for each in modules for x in each.ROWS if options.only in x.name
    ]
    print(f"{sum(met)} of {len(met)} rows on target")


if __name__ == "__main__":
    main()
