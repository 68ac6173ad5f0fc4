"""Fourier transforms of an array that is cut into slabs along one axis."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numr import fft
from numr.core.array import Array, ArrayLike
from numr.core.shapes import Axes, ShapeLike, as_integer, normalize_axis
from numr.distributed.agreement import agreed
from numr.distributed.algorithms.arguments import as_communicator, check_untraced
from numr.distributed.protocol import Communicator
from numr.fft.arguments import Norm, axes_and_lengths, checked_axes
from numr.ops.conversion import as_operand


def fftn(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    *,
    split_axis: int = 0,
    result_split_axis: int | None = None,
    comm: Communicator | None = None,
) -> Array:
    """Return this rank's slab of `numr.fft.fftn` of the array whose slabs along `split_axis` are `x`.

    The result is cut as `x` is. Another `result_split_axis` halves the traffic. Along that axis, or along
    one whose length `s` changes, the cut is that of `array_split`. `comm` defaults to `init()`.

    >>> fftn([[1, 2], [3, 5]]).real.tolist()
    [[11.0, -3.0], [-5.0, 1.0]]
    """
    return _transform(fft.fftn, x, (s, axes, norm), split_axis, result_split_axis, comm)


def ifftn(
    x: ArrayLike,
    s: ShapeLike | None = None,
    axes: Axes = None,
    norm: Norm = None,
    *,
    split_axis: int = 0,
    result_split_axis: int | None = None,
    comm: Communicator | None = None,
) -> Array:
    """Return the inverse of `fftn`, whose arguments it takes.

    >>> spectrum = fftn([[1, 2], [3, 5]], result_split_axis=1)
    >>> ifftn(spectrum, split_axis=1, result_split_axis=0).real.tolist()
    [[1.0, 2.0], [3.0, 5.0]]
    """
    return _transform(fft.ifftn, x, (s, axes, norm), split_axis, result_split_axis, comm)


def _transform(
    local: Callable[..., Array],
    given: ArrayLike,
    options: tuple[Any, Any, Any],
    split: int,
    result_split: int | None,
    comm: Communicator | None,
) -> Array:
    name = local.__name__
    comm = as_communicator(name, comm)
    with agreed(comm, name) as terms:
        x = as_operand(given)
        check_untraced(name, x)
        if x.ndim < 2:
            raise ValueError(
                f"{name}: slabs need two axes or more, but the shape is {x.shape}; numr.fft takes a vector"
            )
        split = _axis(name, "split_axis", split, x)
        result_split = split if result_split is None else _axis(name, "result_split_axis", result_split, x)
        terms["split_axis and result_split_axis"] = split, result_split
        terms["the other axes' lengths"] = x.shape[:split] + x.shape[split + 1 :]
        terms["the dtype"] = x.dtype
        terms["s, axes and norm"] = checked = checked_axes(name, *options, None, None)
    counts, norm = comm.all_gather(x.shape[split]).tolist(), checked[2]
    shape = (*x.shape[:split], sum(counts), *x.shape[split + 1 :])
    lengths = dict(zip(*axes_and_lengths(name, checked, shape), strict=True))
    if comm.size == 1:
        return local(x, *checked)
    length = lengths.pop(split, None)
    with agreed(comm, name):
        x = local(x, tuple(lengths.values()), tuple(lengths), norm)
    if length is None and result_split == split:
        return x
    # The longest axis keeps the most ranks busy.
    longest = max((axis for axis in range(x.ndim) if axis != split), key=x.shape.__getitem__)
    across = longest if result_split == split else result_split
    x = comm.all_to_all(x, split_axis=across, concat_axis=split)
    if length is not None:
        with agreed(comm, name):
            x = local(x, (length,), (split,), norm)
    if result_split != split:
        return x
    return comm.all_to_all(
        x, split_axis=split, concat_axis=across, counts=counts if length == shape[split] else None
    )


def _axis(name: str, what: str, given: int, x: Array) -> int:
    return normalize_axis(name, as_integer(name, what, given), x.shape)
