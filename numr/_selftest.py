"""A quick check of a device: each group of kernels against the CPU's, and then its speed."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numr.ops as ops
from numr import fft, linalg, nn, random, sparse
from numr.core.array import Array
from numr.core.device import Device, synchronize

#: Not a multiple of any tile, and beyond the smallest.
_CHECKED_ORDER = 75
#: Of the largest element. A wrong kernel misses by far more, and float32's rounding here by far less.
_TOLERANCE = 1e-4
_TIMED_SECONDS = 0.05


class _Check(NamedTuple):
    name: str
    #: Takes a float32 square matrix, and returns the call to be checked and timed.
    prepare: Callable[[Array], Callable[[], Array]]


def _on(function: Callable[..., Any], operand: Callable[[Array], Any] = lambda a: a) -> Any:
    def prepare(a: Array) -> Callable[[], Array]:
        given = operand(a)
        return lambda: function(given)

    return prepare


def _definite(a: Array) -> Array:
    return a + a.T + (len(a) + 16) * ops.eye(len(a), dtype=a.dtype, device=a.device)


def _positions(a: Array) -> Array:
    return (abs(a) * 1000).astype("int64") % len(a)


def _scattered(pair: tuple[Array, Array]) -> Array:
    totals = ops.zeros_like(pair[0][0])
    ops.add.at(totals, pair[1], pair[0])
    return totals


def _images_and_filters(a: Array) -> tuple[Array, Array]:
    channels = min(len(a), 8)
    images = a[: len(a) // channels * channels].reshape(1, channels, -1, len(a))
    return images, a[:channels, :channels, None, None] * a[:3, :3]


_CHECKS = (
    _Check("element-wise", _on(lambda a: ops.exp(a) * a.T)),
    _Check("sum", _on(lambda a: a.sum(axis=0))),
    _Check("cumsum", _on(lambda a: a.cumsum(axis=1))),
    _Check("gather", _on(lambda pair: pair[0][0][pair[1]], lambda a: (a, _positions(a)))),
    _Check("scatter-add", _on(_scattered, lambda a: (a, _positions(a)))),
    _Check("sort", _on(lambda a: ops.sort(a, axis=None))),
    _Check("searchsorted", _on(lambda pair: ops.searchsorted(*pair), lambda a: (ops.sort(a[0]), a))),
    _Check("matmul", _on(lambda a: a @ a.T)),
    _Check(
        "matmul, float16", _on(lambda a: ops.matmul(a, a, dtype="float32"), lambda a: a.astype("float16"))
    ),
    _Check("matmul, int8", _on(lambda a: a @ a, lambda a: (a * 20).astype("int8"))),
    _Check("convolution", _on(lambda pair: nn.conv2d(pair[0], pair[1], padding=1), _images_and_filters)),
    _Check("solve", _on(lambda a: linalg.solve(a, a[0]), _definite)),
    _Check("cholesky", _on(linalg.cholesky, _definite)),
    _Check("qr", _on(lambda a: linalg.qr(a, "r"), _definite)),
    _Check("eigvalsh", _on(linalg.eigvalsh)),
    _Check("svdvals", _on(linalg.svdvals)),
    _Check("fft", _on(fft.fft, lambda a: a.astype("complex64"))),
    _Check(
        "sparse product", _on(lambda pair: pair[0] @ pair[1], lambda a: (sparse.csr_array(a * (a > 1)), a[0]))
    ),
    _Check("random", _on(lambda a: random.default_rng(1).random(a.shape, a.dtype, device=a.device))),
)


def _matrix(order: int) -> Array:
    return random.default_rng(0).standard_normal((order, order), "float32")


def _seconds(call: Callable[[], Array], device: Device) -> float:
    call()
    count = 1
    while True:
        synchronize(device)
        start = time.perf_counter()
        for _ in range(count):
            call()
        synchronize(device)
        if (spent := time.perf_counter() - start) > _TIMED_SECONDS:
            return spent / count
        count *= 4


def selftest(device: Device, order: int) -> bool:
    """Print a line for each check, with its time on a matrix of that order. Return whether all agree."""
    small, large = _matrix(_CHECKED_ORDER), _matrix(order).to_device(device)
    model = getattr(getattr(device._backend, "runtime", None), "model", "")
    print(f"{device}{model and f' ({model})'} against the CPU, and timed on float32 of {order} x {order}")
    agreeing = 0
    for name, prepare in _CHECKS:
        found, expected = prepare(small.to_device(device))().to_device("cpu"), prepare(small)()
        difference = float(abs(found - expected).max()) / float(abs(expected).max())
        agreeing += (agrees := difference <= _TOLERANCE)
        verdict, microseconds = "agrees" if agrees else "DIFFERS", _seconds(prepare(large), device) * 1e6
        print(f"  {name:18}{verdict:8}{difference:7.0e}{microseconds:12,.0f} µs", flush=True)
    print(f"{agreeing} of {len(_CHECKS)} agree")
    return agreeing == len(_CHECKS)
