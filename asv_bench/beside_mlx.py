"""Time numr's Metal backend beside MLX, on the same values in one process.

    python asv_bench/beside_mlx.py [--only TEXT] [--order N]

A time is the median of five batches of calls, each ended by a wait. MLX factors matrices on the CPU.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import mlx.core as mx
import numpy as np

import numr as nr
from numr import nn

_BATCH_SECONDS, _SLOW_SECONDS = 0.02, 0.5


class Row(NamedTuple):
    name: str
    #: `(xp, *operands)`, where `xp` is numr or `mlx.core`.
    call: Callable
    operands: Callable
    #: MLX's form of the call, if it differs: `(*operands)`.
    peer: Callable | None = None
    #: The least speed, as a share of MLX's.
    target: float = 0


def draw(*shape, dtype="float32"):
    real, imag = np.random.default_rng(sum(shape)).standard_normal((2, *shape), "float32")
    return (real + 1j * imag if "complex" in dtype else real).astype(dtype)


def definite(order, *count):
    a = draw(*count, order, order)
    return a + a.swapaxes(-1, -2) + np.float32(order + 16) * np.eye(order, dtype="float32")


def products(order):
    def square(side, dtype="float32"):
        return lambda: (draw(side, side, dtype=dtype),) * 2

    for side in (order // 4, order // 2, order - 1, order):
        yield Row(f"matmul float32 {side}", lambda xp, a, b: a @ b, square(side), target=0.8)
    yield Row(f"matmul float32 {order} NT", lambda xp, a, b: a @ b.T, square(order), target=0.8)
    yield Row(f"matmul float32 {order} TN", lambda xp, a, b: a.T @ b, square(order), target=0.8)
    yield Row(f"matmul float16 {order}", lambda xp, a, b: a @ b, square(order, "float16"))
    yield Row(f"matmul {order} of 64", lambda xp, a: a @ a, lambda: [draw(order, 64, 64)])
    yield Row(f"matrix times vector {order}", lambda xp, a, b: a @ b[0], square(order))


def convolutions(order):
    """Each library is given its own layout: MLX has the channels last."""

    def row(name, channels, side, taps, dtype="float32", **options):
        def operands():
            x = draw(max(order // 128, 1), channels, side, side, dtype=dtype)
            w = draw(channels, channels // options.get("groups", 1), taps, taps, dtype=dtype)
            filters = w.transpose(1, 2, 3, 0) if "transpose" in name else w.transpose(0, 2, 3, 1)
            return x, w, x.transpose(0, 2, 3, 1).copy(), filters.copy()

        return Row(
            f"{name} {dtype} {channels}x{side} k{taps}{' depthwise' * ('groups' in options)}",
            lambda xp, x, w, *_: getattr(nn, name)(x, w, **options),
            operands,
            lambda _, __, x, w: getattr(mx, name)(x, w, **options).transpose(0, 3, 1, 2),
        )

    yield row("conv2d", 64, 56, 3, padding=1)
    yield row("conv2d", 256, 14, 3, padding=1)
    yield row("conv2d", 256, 14, 3, "float16", padding=1)
    yield row("conv2d", 256, 28, 1)
    yield row("conv2d", 128, 56, 3, padding=1, groups=128)
    yield row("conv_transpose2d", 64, 28, 4, stride=2, padding=1)


def arrays(order):
    calls = {
        "add": lambda xp, a: a + a,
        "add a transpose": lambda xp, a: a + a.T,
        "exp": lambda xp, a: xp.exp(a),
        "sum": lambda xp, a: a.sum(),
        "sum of columns": lambda xp, a: a.sum(axis=0),
        "variance of rows": lambda xp, a: a.var(axis=1),
        "cumsum of rows": lambda xp, a: xp.cumsum(a, axis=1),
        "sort rows": lambda xp, a: xp.sort(a, axis=1),
        "sort all": lambda xp, a: xp.sort(a.reshape(-1)),
        "rfft of rows": lambda xp, a: xp.fft.rfft(a),
    }
    for name, call in calls.items():
        yield Row(f"{name} {order}", call, lambda: [draw(order, order)])

    def indexed():
        return draw(order * order), np.random.default_rng(0).integers(0, order, order * order, "int32")

    def scattered(xp, a, at):
        xp.add.at(totals := xp.zeros_like(a), at, a)
        return totals

    yield Row(f"gather {order}", lambda xp, a, at: a[at], indexed)
    yield Row(f"scatter-add {order}", scattered, indexed, lambda a, at: mx.zeros_like(a).at[at].add(a))
    yield Row(f"fft2 {order}", lambda xp, a: xp.fft.fft2(a), lambda: [draw(order, order, dtype="complex64")])
    yield Row("add 1000", lambda xp, a: a + a, lambda: [draw(1000)])


def factorisations(order):
    def row(name, label, operands):
        def peer(*given):
            return getattr(mx.linalg, name)(*given, stream=mx.cpu)

        return Row(f"{name} {label}", lambda xp, *given: getattr(xp.linalg, name)(*given), operands, peer)

    for name, side in (("cholesky", order // 2), ("inv", order // 2), ("eigvalsh", order // 8)):
        yield row(name, side, lambda side=side: [definite(side)])
        yield row(name, f"{order} of 16", lambda: [definite(16, order)])


def seconds(call, wait):
    def batch(count):
        wait()
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait()
        return (time.perf_counter() - start) / count

    first = batch(1)
    if first > _SLOW_SECONDS:
        return first
    return statistics.median(batch(int(_BATCH_SECONDS / first) + 1) for _ in range(5))


def report(row):
    """Print a row's line, and return whether it is on target."""
    values = row.operands()
    ours, theirs = [nr.asarray(x, device="metal") for x in values], [mx.array(x) for x in values]

    def own_call():
        return row.call(nr, *ours)

    def peer_call():
        return row.peer(*theirs) if row.peer else row.call(mx, *theirs)

    found, expected = own_call().to_numpy(), np.array(peer_call())
    error = float(abs(found - expected).max()) / float(abs(expected).max())
    own = seconds(own_call, lambda: nr.synchronize("metal"))
    # MLX computes only what is evaluated.
    peer = seconds(
        lambda: mx.async_eval(peer_call()),
        lambda: (mx.synchronize(), mx.synchronize(mx.default_stream(mx.cpu))),
    )
    verdict = f"short of {row.target}" if peer / own < row.target else ""
    print(
        f"{row.name:36}{own * 1e6:13.1f}{peer * 1e6:13.1f}{peer / own:8.2f}x{error:9.0e}  {verdict}",
        flush=True,
    )
    return not verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="time the rows whose name has this text")
    parser.add_argument("--order", type=int, default=4096, help="the side of the largest matrices")
    options = parser.parse_args()
    print(nr.Device("metal")._backend.runtime.model)
    print(f"{'':36}{'numr µs':>13}{'MLX µs':>13}{'speed':>9}{'differs':>9}")
    rows = (row for area in (products, convolutions, arrays, factorisations) for row in area(options.order))
    met = [report(row) for row in rows if options.only in row.name]
    print(f"{sum(met)} of {len(met)} rows on target")


if __name__ == "__main__":
    main()
