"""What the tests of the GPU's factorisations share."""

import contextlib
from unittest import mock

import numpy as np
import scipy.linalg

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.gpu.dense.substitution import Substituting
from numr.metal.dense import MetalFactoring
from tests.support import matrices
from tests.support.matrices import LIMIT, gaussian

#: Cut-offs with which a matrix of under a hundred rows takes every blocked route.
TINY = {
    "small_order": 4,
    "cholesky_panel": 64,
    "solve_leaf": 64,
    "strip_threads": 32,
    "strip_width": 2,
    "strip_slots": (2,),
    "panel_strips": 4,
    "tall_lu_panel": 4,
    "tall_qr_panel": 6,
    "tall_threads": 32,
    "reflector_block": 16,
}


@contextlib.contextmanager
def shrunk(**changes):
    forget_prepared_calls()
    try:
        with contextlib.ExitStack() as patches:
            for kind in Substituting, MetalFactoring:
                sizes = kind.dense_sizes._replace(**TINY | changes)
                patches.enter_context(mock.patch.object(kind, "dense_sizes", sizes))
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


def check_lu(gpu, stack):
    factors, swaps = on(gpu, nr.linalg.lu_factor, stack)
    for a, packed, exchanges in zip(stack, factors, swaps, strict=True):
        assert matrices.lu_ratio(a, packed, exchanges) < LIMIT
        assert abs(np.tril(packed, -1)).max() <= (1.5 if a.dtype.kind == "c" else 1)
    return factors, swaps


def check_pivots(gpu, rng, rows, columns, dtype):
    """Two entries of 1 or -1 to a row keep elimination exact, so there are ties at most steps."""
    tied = np.zeros((rows, columns), dtype)
    tied[np.arange(rows)[:, None], rng.integers(0, columns, (rows, 2))] = rng.choice([-1, 1], (rows, 2))
    stack = np.stack([gaussian(rng, (rows, columns), dtype), tied])
    for a, swaps in zip(stack, check_lu(gpu, stack)[1], strict=True):
        assert swaps.tolist() == scipy.linalg.get_lapack_funcs("getrf", (a,))(a)[1].tolist()


def check_qr(gpu, stack, mode="reduced"):
    q, r = on(gpu, nr.linalg.qr, stack, mode=mode)
    assert not np.tril(r, -1).any()
    for each in zip(stack, q, r, strict=True):
        assert max(matrices.qr_ratios(*each)) < LIMIT
    return q, r


def check_signs(gpu, rng, shape, dtype, mode="reduced"):
    """A column that is zero under a real diagonal is not reflected."""
    stack = np.stack([gaussian(rng, shape, dtype), np.eye(*shape, dtype=dtype)])
    for ours, lapacks in zip(check_qr(gpu, stack, mode), np.linalg.qr(stack, mode), strict=True):
        assert abs(ours - lapacks).max() <= 1000 * np.finfo(dtype).eps * abs(lapacks).max()


def check_cholesky(gpu, rng, order, dtype):
    stack = stack_of(matrices.definite_families(rng, order, dtype))
    unread = np.where(np.tri(order, dtype=bool), stack, np.nan)
    if stack.dtype.kind == "c":
        unread.imag[:, range(order), range(order)] = 3
    for a, factor in zip(stack, on(gpu, nr.linalg.cholesky, unread), strict=True):
        assert matrices.cholesky_ratio(a, factor) < LIMIT
        assert not np.triu(factor, 1).any()
        assert (factor.diagonal().real > 0).all()
        assert not factor.diagonal().imag.any()


def check_triangular(gpu, rng, order, columns, dtype, lower, is_unit):
    mask = np.tri(order, k=-is_unit, dtype=bool)
    mask, scales = mask if lower else mask.T, [1, 1] if is_unit else matrices.extreme_scales(dtype).values()
    scales = np.array(list(scales), dtype)[:, None, None]
    a = (gaussian(rng, (2, order, order), dtype) / order + np.eye(order, dtype=dtype)) * scales
    b = gaussian(rng, (2, order, columns), dtype) * scales
    x = on(gpu, nr.linalg.solve_triangular, np.where(mask, a, np.nan), b, lower=lower, unit_diagonal=is_unit)
    for each in zip(np.where(mask, a, np.eye(order, dtype=dtype)), x, b, strict=True):
        assert matrices.solve_ratio(*each) < LIMIT
