"""The generator that users hold, and the ways to seed one."""

from __future__ import annotations

from typing import Any, Self

from numr.random.arranging import Arranging
from numr.random.continuous import Continuous
from numr.random.counters import Philox
from numr.random.discrete import Discrete
from numr.random.gamma_family import GammaFamily
from numr.random.multivariate import Multivariate
from numr.random.seeding import PICKLE_VERSION, check_version
from numr.random.streams import BitGenerator


class Generator(Continuous, GammaFamily, Discrete, Multivariate, Arranging):
    """Draws from distributions, with the arguments of NumPy's `Generator`. Threads may share one.

    >>> from numr.random import PCG64
    >>> Generator(PCG64(1)).random(2)
    Array([0.51182162, 0.9504637 ])
    """

    def __init__(self, bit_generator: BitGenerator) -> None:
        if not isinstance(bit_generator, BitGenerator):
            kind = type(bit_generator)
            raise TypeError(
                f"Generator: expected one of numr's bit generators, not a {kind.__module__}.{kind.__name__}; "
                "default_rng() takes seeds"
            )
        self._bits = bit_generator

    @property
    def bit_generator(self) -> BitGenerator:
        """The source of its words."""
        return self._bits

    def spawn(self, n_children: int) -> list[Self]:
        """Return new generators, whose streams are independent of this one and of each other.

        >>> default_rng(1).spawn(2)
        [Generator(Philox), Generator(Philox)]
        """
        return list(map(type(self), self._bits.spawn(n_children)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({type(self._bits).__name__})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._restore, (PICKLE_VERSION, self._bits)

    @classmethod
    def _restore(cls, version: int, *fields: Any) -> Self:
        """Pickles name this method, so it can never be renamed."""
        check_version(cls, version)
        return cls(*fields)


def default_rng(seed: Any = None) -> Generator:
    """Return a `Generator` on `Philox`, whose stream is not that of NumPy's `default_rng`.

    The seed is None for fresh entropy, an integer, a sequence of them, or our `SeedSequence` or NumPy's.
    Our `Generator` is returned as it is, and our bit generator is wrapped. One of NumPy's generators
    is asked for a seed, which moves it on.

    >>> default_rng(1).integers(1000, size=3)
    Array([66, 79,  5])
    """
    if isinstance(seed, Generator):
        return seed
    if isinstance(seed, BitGenerator):
        return Generator(seed)
    if hasattr(seed, "random_raw"):
        seed = seed.random_raw(2)
    elif callable(getattr(seed, "bytes", None)):
        seed = int.from_bytes(seed.bytes(16), "little")
    return Generator(Philox(seed))
