"""The discrete distributions of one variable."""

from __future__ import annotations

import builtins
from typing import Any

import numr.random.laws as laws
from numr.contract import DType, as_dtype, bool_, int64, integer_range, uint64
from numr.core.array import Array, ArrayLike
from numr.core.device import Device
from numr.core.shapes import as_shape, broadcast_together
from numr.random.arguments import Kind, Place, Size, as_number, device_of, everywhere, read, whole_array
from numr.random.drawing import Drawing
from numr.random.seeding import as_count

_WORDS = 1 << 64
_INT64_RANGE = integer_range(int64)


class Discrete(Drawing):
    """Part of `Generator`."""

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Size = None,
        dtype: Kind = None,
        endpoint: bool = False,
        *,
        device: Place = None,
    ) -> Array:
        """Draw evenly from `low` to below `high`, or from 0 to below `low`. The default dtype is int64.

        With `endpoint`, `high` itself is drawn too. The values do not depend on the dtype.

        >>> from numr.random import default_rng
        >>> default_rng(1).integers(1, 6, 5, endpoint=True)
        Array([1, 1, 1, 5, 2])
        """
        first: Any = 0 if high is None else low
        end: Any = low if high is None else high
        if type(first) is not int or type(end) is not int:
            device = device_of(device, first, end)
            first, end = _bound("low", first, device), _bound("high", end, device)
        least, greatest = _INT64_RANGE if dtype is None else _range_of(as_dtype(dtype))
        added = 1 if endpoint else 0
        if type(first) is type(end) is int and least <= first < end + added <= greatest + 1:
            values = first % _WORDS, (end + added - first) % _WORDS
        else:
            if size is None or 0 not in as_shape("integers", size):  # no draws need no range
                _check_bounds(first, end, bool(endpoint), least, greatest)
            values = _wrapped(first), _wrapped(_wrapped(end) - _wrapped(first) + added)
        return self._draw("integers", laws.INTEGERS, values, size, dtype, device)

    def bytes(self, length: int) -> builtins.bytes:
        """Return random bytes. They are not fit for secrets.

        >>> from numr.random import default_rng
        >>> default_rng(1).bytes(4).hex()
        '3acec06b'
        """
        count = as_count("bytes", "length", length)
        return self._bits.random_raw(-(-count // 8)).tobytes()[:count]

    def bernoulli(
        self, p: ArrayLike = 0.5, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw True with probability `p`. Any real dtype gives 0 and 1 instead. NumPy lacks this method.

        >>> from numr.random import default_rng
        >>> default_rng(1).bernoulli([0, 0.5, 1])
        Array([False,  True,  True])
        """
        return self._draw("bernoulli", laws.BERNOULLI, (p,), size, dtype, device)

    def binomial(
        self, n: ArrayLike, p: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw the numbers of successes in `n` trials that each succeed with probability `p`.

        >>> from numr.random import default_rng
        >>> default_rng(1).binomial([10, 2**62], 0.25)
        Array([                  1, 1152921504755445608])
        """
        return self._draw("binomial", laws.BINOMIAL, (n, p), size, dtype, device)

    def poisson(
        self, lam: ArrayLike = 1.0, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw from the Poisson distribution with mean `lam`.

        >>> from numr.random import default_rng
        >>> default_rng(1).poisson([3, 1e15])
        Array([               1, 1000000005053407])
        """
        return self._draw("poisson", laws.POISSON, (lam,), size, dtype, device)

    def geometric(
        self, p: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw the numbers of trials up to and with the first success. They saturate at the end of int64.

        >>> from numr.random import default_rng
        >>> default_rng(1).geometric(0.1, 3)
        Array([1, 1, 1])
        """
        return self._draw("geometric", laws.GEOMETRIC, (p,), size, dtype, device)

    def negative_binomial(
        self, n: ArrayLike, p: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw the numbers of failures before `n` successes. `n` need not be whole.

        >>> from numr.random import default_rng
        >>> default_rng(1).negative_binomial(5, 0.25, 3)
        Array([18,  9, 10])
        """
        return self._draw("negative_binomial", laws.NEGATIVE_BINOMIAL, (n, p), size, dtype, device)

    def hypergeometric(
        self,
        ngood: ArrayLike,
        nbad: ArrayLike,
        nsample: ArrayLike,
        size: Size = None,
        *,
        dtype: Kind = None,
        device: Place = None,
    ) -> Array:
        """Draw how many are good in a sample without replacement. As in NumPy, each kind has under 10**9.

        >>> from numr.random import default_rng
        >>> default_rng(1).hypergeometric(300, 700, 100, 3)
        Array([33, 31, 25])
        """
        return self._draw("hypergeometric", laws.HYPERGEOMETRIC, (ngood, nbad, nsample), size, dtype, device)

    def zipf(self, a: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None) -> Array:
        """Draw positive integers with probabilities proportional to `k**-a`, as far as int64 reaches.

        >>> from numr.random import default_rng
        >>> default_rng(1).zipf(1.5, 4)
        Array([88,  8,  1,  4])
        """
        return self._draw("zipf", laws.ZIPF, (a,), size, dtype, device)

    def logseries(
        self, p: ArrayLike, size: Size = None, *, dtype: Kind = None, device: Place = None
    ) -> Array:
        """Draw positive integers with probabilities proportional to `p**k / k`.

        >>> from numr.random import default_rng
        >>> default_rng(1).logseries(0.9, 4)
        Array([9, 4, 1, 1])
        """
        return self._draw("logseries", laws.LOGSERIES, (p,), size, dtype, device)


def _range_of(dtype: DType) -> tuple[int, int]:
    if dtype.kind not in "biu":
        raise TypeError(f"integers: dtype must be bool or an integer dtype, not {dtype}")
    return (0, 1) if dtype is bool_ else integer_range(dtype)


def _bound(what: str, value: Any, device: Device) -> Any:
    """Return a Python integer, or an array of int64 or uint64."""
    if as_number(value) is not None:
        return read("integers", laws.Parameter(what, None, int64), value, device)
    array = whole_array("integers", what, value, device)
    return array if array.dtype is uint64 else array.astype(int64, copy=False)


def _check_bounds(low: Any, high: Any, endpoint: bool, least: int, greatest: int) -> None:
    broadcast_together("integers", [x.shape for x in (low, high) if isinstance(x, Array)])
    if not everywhere(low >= least):
        raise ValueError(f"integers: low is out of bounds for the dtype, whose least value is {least}")
    if not everywhere(high <= greatest + (not endpoint)):
        raise ValueError(f"integers: high is out of bounds for the dtype, whose greatest value is {greatest}")
    if not everywhere(low <= high if endpoint else low < high):
        shown = f", but they are {low} and {high}" if type(low) is type(high) is int else ""
        raise ValueError(f"integers: low must be {'at most' if endpoint else 'less than'} high{shown}")


def _wrapped(x: Any) -> Any:
    return x % _WORDS if type(x) is int else x.astype(uint64, copy=False)
