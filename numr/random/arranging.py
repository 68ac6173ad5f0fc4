"""Random orders and samples. An order is that of random words, so it is the same on every device."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import MutableSequence
from typing import Any, cast

import numpy as np

import numr.ops as ops
import numr.random.laws as laws
from numr.contract import int64, uint64
from numr.core.apply import check_writable
from numr.core.array import Array, ArrayLike
from numr.core.device import Device
from numr.core.errors import raise_if_late
from numr.core.shapes import Shape, normalize_axis
from numr.ops.conversion import CPU
from numr.ops.mapping import Out, as_target, written
from numr.random.arguments import Place, Size, device_of, few_chances, read, real_array, shape_of
from numr.random.drawing import Drawing

#: A sample of under one in this many is drawn with replacement, and then rid of repeats.
_SPARSE = 8
#: Each round all but finishes the sample.
_MOST_ROUNDS = 64
#: Probabilities become integers of this sum, whose running totals are exact on every device.
_TOTAL_WEIGHT = 2.0**62


class Arranging(Drawing):
    """Part of `Generator`."""

    def permutation(self, x: ArrayLike, axis: int = 0, *, device: Place = None) -> Array:
        """Return a copy of `x` with its slices along `axis` in a random order, or such an `arange(x)`.

        >>> from numr.random import default_rng
        >>> default_rng(1).permutation(5)
        Array([2, 0, 1, 4, 3])
        """
        target = device_of(device, x)
        population, count = _population("permutation", x, axis, target)
        order = self._order((count,), target)
        return _picked(population, order, axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put the slices of an array along `axis`, or the items of a list, in a random order in place.

        >>> from numr.random import default_rng
        >>> cards = ["ace", "king", "queen"]
        >>> default_rng(1).shuffle(cards)
        >>> cards
        ['queen', 'ace', 'king']
        """
        if isinstance(x, Array | np.ndarray):
            if isinstance(x, Array):
                check_writable("shuffle", x)
            elif not x.flags.writeable:
                raise ValueError(f"shuffle: the array of shape {x.shape} is read-only; use permutation()")
            x[...] = self.permutation(x, normalize_axis("shuffle", axis, x.shape))
        elif isinstance(x, MutableSequence):
            normalize_axis("shuffle", axis, (len(x),))
            items = list(x)
            for place, source in enumerate(self.permutation(len(items)).tolist()):
                x[place] = items[source]
        else:
            raise TypeError(f"shuffle: x must be an array or a mutable sequence, not a {type(x).__name__}")

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Out = None) -> Array:
        """Return `x` with each line along `axis` in a random order of its own, or with all elements so.

        >>> from numr.random import default_rng
        >>> default_rng(1).permuted([[0, 1, 2], [0, 1, 2]], axis=1)
        Array([[2, 0, 1],
               [1, 2, 0]])
        """
        array = _held(x, device_of(None, x))
        if isinstance(array, np.ndarray):
            places = self.permuted(ops.arange(array.size).reshape(array.shape), axis=axis)
            return cast(Array, _stored(_picked(array.reshape(-1), places, 0), out))
        target = None if out is None else as_target("permuted", out)
        if target is not None and target.shape != array.shape:
            raise ValueError(f"permuted: out has the shape {target.shape}, but x has {array.shape}")
        if axis is None:
            result = self.permutation(array.reshape(-1)).reshape(array.shape)
        else:
            along = normalize_axis("permuted", axis, array.shape)
            result = ops.take_along_axis(array, self._order(array.shape, array.device, along), along)
        if target is None:
            return result
        ops.copyto(target, result, casting="safe")
        return written(out, target)

    def choice(
        self,
        a: ArrayLike,
        size: Size = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
        *,
        device: Place = None,
    ) -> Array:
        """Draw slices of `a` along `axis`, or integers below `a`, evenly or with the probabilities `p`.

        A sample without replacement is always in the order drawn, whatever `shuffle` says. Text and
        objects, which an Array cannot hold, come back as NumPy holds them.

        >>> from numr.random import default_rng
        >>> default_rng(1).choice(10**18, 2, replace=False)
        Array([66802009339656385, 79012982354903053])
        >>> default_rng(1).choice([10, 20, 30], 5, p=[0.5, 0, 0.5])
        Array([10, 10, 10, 30, 10])
        """
        target, shape = device_of(device, a, p), shape_of("choice", size)
        (population, count), wanted = _population("choice", a, axis, target), math.prod(shape)
        if not shape and replace and target is CPU and (few := few_chances(p)) and len(few) == count:
            return _picked(population, self._one_of_few(few), axis)
        weights = None if p is None else _probabilities(p, count, target)
        if wanted > count and not (replace and count):
            problem = "an empty a" if replace else f"the {count} in a without replacement"
            raise ValueError(f"choice: cannot take a sample of {wanted} from {problem}")
        if not wanted:
            chosen = ops.empty(shape, int64, device=target)
        elif replace and weights is None:
            chosen = self._below(count, shape, target)
        elif replace and weights is not None:
            totals = ops.cumsum((weights * _TOTAL_WEIGHT).astype(int64))
            points = self._sample(laws.INTEGERS, (0, totals[-1].astype(uint64)), totals._spec.replace(shape))
            chosen = ops.searchsorted(totals, points, "right")
        else:
            line = self._distinct(count, wanted, target) if weights is None else self._race(weights, wanted)
            chosen = line.reshape(shape) if shape else line[0]
        return _picked(population, chosen, axis)

    def _one_of_few(self, chances: list[float]) -> Array:
        """Search the same running totals in Python's numbers."""
        totals = list(itertools.accumulate(int(chance * _TOTAL_WEIGHT) for chance in chances))
        point = self._below(totals[-1], (), CPU).item()
        return ops.asarray(bisect.bisect_right(totals, point))[()]

    def _below(self, count: int, shape: Shape, device: Device) -> Array:
        return self._draw("choice", laws.INTEGERS, (0, count), shape, None, device)

    def _order(self, shape: Shape, device: Device, axis: int = -1) -> Array:
        return ops.argsort(self._bits.random_raw(shape, device=device), axis, stable=True)

    def _distinct(self, count: int, wanted: int, device: Device) -> Array:
        if wanted * _SPARSE > count:
            return self._order((count,), device)[:wanted].copy()
        # Twice the expected repeats are spare, so one round is nearly always enough.
        spare = wanted * wanted // count
        drawn = self._below(count, (wanted + spare,), device)
        if not spare and not ops.any((ordered := ops.sort(drawn))[1:] == ordered[:-1]):
            return drawn
        for _ in range(_MOST_ROUNDS):
            is_first = ops.zeros(drawn.shape, bool, device=device)
            is_first[ops.unique(drawn, return_index=True)[1]] = True
            if len(drawn := drawn[is_first]) >= wanted:
                return drawn[:wanted]
            drawn = ops.concatenate((drawn, self._below(count, (2 * (wanted - len(drawn)) + 4,), device)))
        raise RuntimeError("choice: the bit generator keeps repeating itself")

    def _race(self, weights: Array, wanted: int) -> Array:
        """Return the first to finish, of runners whose times are exponential with these rates."""
        if (possible := int(ops.count_nonzero(weights))) < wanted:
            raise ValueError(f"choice: p has {possible} entries above 0, too few for a sample of {wanted}")
        times = -self._sample(laws.GUMBEL, (ops.log(weights), 1.0), weights._spec)
        if wanted * _SPARSE > len(times):
            return ops.argsort(times, stable=True)[:wanted].copy()
        leaders = ops.flatnonzero(times <= ops.partition(times, wanted - 1)[wanted - 1])
        return leaders[ops.argsort(times[leaders], stable=True)[:wanted]]


def _held(given: Any, device: Device) -> Any:
    """Return an Array, or one of NumPy's for text and objects."""
    try:
        array = ops.asarray(given)
    except (TypeError, OverflowError):
        raise_if_late()
        return np.asanyarray(given)
    # Python's floats are read again, since the device may have another default.
    return array if array.device is device else ops.asarray(given, device=device)


def _population(name: str, given: Any, axis: int, device: Device) -> tuple[Any, int]:
    """Return the array to draw from, or None for a range, and the number of candidates."""
    if not isinstance(given, int):
        given = _held(given, device)
        if given.ndim:
            return given, given.shape[normalize_axis(name, axis, given.shape)]
        given = given.item()
    if not isinstance(given, int) or not 0 <= given <= 2**63:
        raise ValueError(
            f"{name}: the population must be an array, or an integer from 0 to 2**63, not {given}"
        )
    return None, int(given)


def _picked(population: Any, indices: Array, axis: int) -> Any:
    if isinstance(population, np.ndarray):
        return population.take(np.asarray(indices.to_device("cpu")), axis)
    return indices if population is None else ops.take(population, indices, axis)


def _stored(objects: Any, out: Any) -> Any:
    if out is None:
        return objects
    if not isinstance(out, np.ndarray) or out.shape != objects.shape:
        raise ValueError(
            f"permuted: for text and objects, out must be a NumPy array of shape {objects.shape}"
        )
    np.copyto(out, objects, casting="safe")
    return out


def _probabilities(p: ArrayLike, count: int, device: Device) -> Array:
    given = real_array("choice", "p", p, device)
    if given.shape != (count,):
        raise ValueError(f"choice: p must have the shape {(count,)}, to match a, not {given.shape}")
    weights = read("choice", laws.Parameter("p", laws.NOT_NEGATIVE), given, device)
    coarser = given.dtype if given.dtype.kind == "f" else weights.dtype
    if abs((total := float(ops.sum(weights))) - 1) > math.sqrt(ops.finfo(coarser).eps):
        raise ValueError(f"choice: p must sum to 1, not to {total}")
    return weights
