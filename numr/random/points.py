"""What the designs of evenly spread points share, and the Latin hypercube."""

from __future__ import annotations

import math
import threading
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numr.ops as ops
from numr.contract import DType, int64
from numr.core.array import Array, ArrayLike
from numr.core.device import Device
from numr.core.shapes import broadcasts_to
from numr.core.spec import spec_of
from numr.core.tracing import recordings, refuse_drawing
from numr.random.arguments import Kind, Place, device_of, dtype_of, everywhere, whole_array
from numr.random.drawing import digits_of
from numr.random.generator import Generator, default_rng
from numr.random.seeding import PICKLE_VERSION, as_count, check_version


class Design(ABC):
    """Points in the unit cube of `d` dimensions, with the methods of SciPy's `QMCEngine`."""

    #: The constructor's own keywords, which are also attributes.
    _options: ClassVar[tuple[str, ...]] = ()

    def __init__(self, d: int, scramble: bool, optimization: str | None, rng: Any, seed: Any) -> None:
        name = type(self).__name__
        if optimization is not None:
            raise NotImplementedError(f"{name}: optimization={optimization!r} is not offered; pass None")
        if rng is not None and seed is not None:
            raise TypeError(f"{name}: give rng or seed, not both")
        self.d, self.scramble, self.num_generated = as_count(name, "d", d), bool(scramble), 0
        self._lock = threading.RLock()
        #: All that is random about the design follows from these words.
        self._seed = default_rng(seed if rng is None else rng).bit_generator.random_raw(2).tolist()

    def random(self, n: int = 1, *, workers: int = 1, dtype: Kind = None, device: Place = None) -> Array:
        """Return the next `n` points as rows, with coordinates in [0, 1). `workers` has no effect."""
        if recordings.count:
            refuse_drawing()
        count, target = as_count("random", "n", n), device_of(device)
        spec = spec_of((count, self.d), dtype_of("random", dtype, target), target)
        target._backend.allocator(spec)  # refuses an absurd size
        with self._lock:
            self._check_room("random", count)
            if spec.size:
                points = self._points(self.num_generated, count, spec.dtype, target)
            else:
                points = ops.empty(spec.shape, spec.dtype, device=target)
            self.num_generated += count
        return points

    def integers(
        self,
        l_bounds: ArrayLike,
        *,
        u_bounds: ArrayLike | None = None,
        n: int = 1,
        endpoint: bool = False,
        workers: int = 1,
        device: Place = None,
    ) -> Array:
        """Return the next `n` points, scaled to integers from `l_bounds` to below `u_bounds`, or from 0."""
        target = device_of(device, l_bounds, u_bounds)
        bounds = (0, l_bounds) if u_bounds is None else (l_bounds, u_bounds)
        low, high = (whole_array("integers", "the bounds", x, target).astype(int64) for x in bounds)
        if not all(broadcasts_to(x.shape, (self.d,)) for x in (low, high)):
            raise ValueError(f"integers: the bounds must be numbers, or vectors of length {self.d}")
        span = high - low + bool(endpoint)
        if not everywhere((low <= high) & (span > 0)):
            raise ValueError("integers: between the bounds there must be from 1 to below 2**63 integers")
        points = self.random(n, device=target)
        return low + ops.minimum((points * span.astype(points.dtype)).astype(int64), span - 1)

    def reset(self) -> Self:
        """Go back to the first point."""
        with self._lock:
            self.num_generated = 0
        return self

    def fast_forward(self, n: int) -> Self:
        """Skip `n` points, in a time that does not depend on their number."""
        count = as_count("fast_forward", "n", n)
        with self._lock:
            self._check_room("fast_forward", count)
            self.num_generated += count
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        options = {name: getattr(self, name) for name in ("d", "scramble", *self._options)}
        return type(self)._restore, (PICKLE_VERSION, options, self._seed, self.num_generated)

    @classmethod
    def _restore(cls, version: int, *fields: Any) -> Self:
        """Pickles name this method, so it can never be renamed."""
        check_version(cls, version)
        design = cls(**fields[0])
        design._seed, design.num_generated = fields[1:]
        return design

    def _rng(self, *key: int) -> Generator:
        return default_rng([*self._seed, *key])

    def _check_room(self, name: str, count: int) -> None:
        if self.num_generated + count > (most := self._most_points()):
            raise ValueError(
                f"{name}: this {type(self).__name__} has {most} points, of which {self.num_generated} "
                f"are used, so it cannot give {count} more"
            )

    def _most_points(self) -> int:
        return 1 << 63

    @abstractmethod
    def _points(self, first: int, count: int, dtype: DType, device: Device) -> Array: ...


def as_rows(columns: Array, dtype: DType) -> Array:
    """Transpose coordinates in [0, 1], and keep them below 1 however they are rounded."""
    ops.minimum(columns, 1 - 2.0 ** -digits_of(dtype), out=columns)
    return ops.asarray(columns.T, dtype, order="C")


class LatinHypercube(Design):
    """Each call of `random(n)` puts one point in each of the `n` equal slices of every axis.

    Without `scramble` a point is in the middle of its cell. With `strength=2` every pair of axes is
    stratified too, for which `n` must be the square of a prime `p`, and `d` at most `p + 1`.

    >>> import numr as nr
    >>> nr.sort(LatinHypercube(2, scramble=False, rng=1).random(4)[:, 0])
    Array([0.125, 0.375, 0.625, 0.875])
    """

    _options = ("strength",)

    def __init__(
        self,
        d: int,
        *,
        scramble: bool = True,
        strength: int = 1,
        optimization: str | None = None,
        rng: Any = None,
        seed: Any = None,
    ) -> None:
        if strength not in (1, 2):
            raise ValueError(f"LatinHypercube: strength must be 1 or 2, not {strength!r}")
        super().__init__(d, scramble, optimization, rng, seed)
        self.strength = int(strength)

    def _points(self, first: int, count: int, dtype: DType, device: Device) -> Array:
        rng, shape = self._rng(first), (self.d, count)
        cells = rng._order(shape, device)
        if self.strength == 2:
            # Each point keeps its coarse slice, and takes a random cell within it.
            keys = self._orthogonal_array(rng, count, device) * count + cells
            cells = ops.argsort(ops.argsort(keys))
        columns = cells.astype(device._backend.default_float)
        columns += rng.random(shape, device=device) if self.scramble else 0.5
        columns /= count
        return as_rows(columns, dtype)

    def _orthogonal_array(self, rng: Generator, count: int, device: Device) -> Array:
        """Return rows of symbols, any two of which show every pair once: lines in the plane modulo p."""
        p = math.isqrt(count)
        if p * p != count or p < 2 or any(p % factor == 0 for factor in range(2, math.isqrt(p) + 1)):
            raise ValueError(f"LatinHypercube: with strength=2, n must be the square of a prime, not {count}")
        if self.d > p + 1:
            raise ValueError(f"LatinHypercube: with strength=2 and n={count}, d must be at most {p + 1}")
        x, y = ops.divmod(rng.permutation(count, device=device), p)
        symbols = (x + ops.arange(self.d, device=device)[:, None] * y) % p
        symbols[p:] = y
        return ops.take_along_axis(rng._order((self.d, p), device), symbols, 1)
