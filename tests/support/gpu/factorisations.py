"""What the tests of the GPU's factorisations share."""

import contextlib
from unittest import mock

import numpy as np

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.gpu.dense import sizes

#: Cut-offs with which a matrix of under a hundred rows takes every blocked route.
TINY = {
    "SMALL_ORDER": 4,
    "CHOLESKY_PANEL": 64,
    "SOLVE_LEAF": 64,
    "STRIP_THREADS": 32,
    "STRIP_WIDTH": 2,
    "STRIP_SLOTS": (2,),
    "PANEL_STRIPS": 4,
    "TALL_LU_PANEL": 4,
    "TALL_QR_PANEL": 6,
    "TALL_THREADS": 32,
    "REFLECTOR_BLOCK": 16,
}


@contextlib.contextmanager
def shrunk(**changes):
    forget_prepared_calls()
    try:
        with mock.patch.multiple(sizes, **TINY | changes):
            yield
    finally:
        forget_prepared_calls()


def on(gpu, function, *operands, **options):
    """Return the results as NumPy's arrays, having checked that the GPU alone made them."""
    arrays = [x if isinstance(x, nr.Array) else nr.asarray(x, device=gpu) for x in operands]
    with nr.tally() as counts:
        results = function(*arrays, **options)
    assert {device for device, _ in counts.kernels} == {gpu}
    assert not counts.handovers
    if isinstance(results, tuple):
        return [np.asarray(x.to_device("cpu")) for x in results]
    return np.asarray(results.to_device("cpu"))


def views_of(gpu, values):
    """Return the same values by columns, backwards, and spaced out from an odd address."""
    spaced = np.zeros((*values.shape[:-1], 2 * values.shape[-1] + 1), values.dtype)
    spaced[..., 1::2] = values
    return [
        nr.asarray(values.swapaxes(-1, -2).copy(), device=gpu).mT,
        nr.asarray(values[..., ::-1, ::-1].copy(), device=gpu)[..., ::-1, ::-1],
        nr.asarray(spaced, device=gpu)[..., 1::2],
    ]


def stack_of(families):
    return np.stack(list(families.values()))
