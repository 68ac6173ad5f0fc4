"""From what a user calls a seed to well-mixed words, by the hash that NumPy's SeedSequence publishes."""

from __future__ import annotations

import numbers
import operator
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from numr.contract import DTypeLike, as_dtype, uint32, uint64
from numr.core.array import Array
from numr.core.shapes import as_integer
from numr.ops.conversion import asarray

PICKLE_VERSION = 1

_MASK = (1 << 32) - 1
#: The first multiplier and its growth, for filling the pool and for reading it.
_FILLING, _READING = (0x43B0D7E5, 0x931E8875), (0x8B51F9DD, 0x58F38DED)
_KEPT, _ADDED = 0xCA01F9DD, 0x4973F715
_DEEPEST_NESTING = 32


class SeedSequence:
    """Entropy, and a place in a tree of independent streams. It gives the words that NumPy's does.

    >>> SeedSequence(1).spawn(2)[1]
    SeedSequence(1, spawn_key=(1,))
    """

    def __init__(
        self,
        entropy: Any = None,
        *,
        spawn_key: Iterable[int] = (),
        pool_size: int = 4,
        n_children_spawned: int = 0,
    ) -> None:
        self.entropy = int.from_bytes(os.urandom(16), "little") if entropy is None else _plain(entropy)
        self.spawn_key = tuple(map(_plain, spawn_key))
        self.pool_size = as_count("SeedSequence", "pool_size", pool_size)
        self.n_children_spawned = as_count("SeedSequence", "n_children_spawned", n_children_spawned)
        if self.pool_size < 4:
            raise ValueError(f"SeedSequence: pool_size must be at least 4, not {pool_size}")
        self._lock = threading.Lock()

    @property
    def state(self) -> dict[str, Any]:
        """The arguments that make this sequence again.

        >>> SeedSequence(**SeedSequence(1).spawn(2)[1].state)
        SeedSequence(1, spawn_key=(1,))
        """
        return {x: getattr(self, x) for x in ("entropy", "spawn_key", "pool_size", "n_children_spawned")}

    def generate_state(self, n_words: int, dtype: DTypeLike = uint32) -> Array:
        """Return words for seeding a generator, as uint32 or uint64.

        >>> SeedSequence(1).generate_state(2)
        Array([1835504127, 1731038949], dtype=uint32)
        """
        count, kind = as_count("generate_state", "n_words", n_words), as_dtype(dtype)
        if kind not in (uint32, uint64):
            raise ValueError(f"generate_state: dtype must be uint32 or uint64, not {kind}")
        return asarray(self._words(count, kind.bits), kind)

    def spawn(self, n_children: int) -> list[SeedSequence]:
        """Return new sequences, independent of this one and of all that it has spawned before."""
        count = as_count("spawn", "n_children", n_children)
        with self._lock:
            first = self.n_children_spawned
            self.n_children_spawned += count
        keys = ((*self.spawn_key, child) for child in range(first, first + count))
        return [SeedSequence(self.entropy, spawn_key=key, pool_size=self.pool_size) for key in keys]

    def _words(self, count: int, bits: int = 64) -> list[int]:
        pool, read = self._pool(), _hasher(*_READING)
        halves = [read(pool[at % len(pool)]) for at in range(count * bits // 32)]
        return halves if bits == 32 else [a | b << 32 for a, b in zip(halves[::2], halves[1::2], strict=True)]

    def _pool(self) -> list[int]:
        size, hashed, words = self.pool_size, _hasher(*_FILLING), _halves(self.entropy)
        words += [0] * (size - len(words)) + _halves(self.spawn_key)
        pool = [hashed(word) for word in words[:size]]
        for source in range(len(words)):
            for target in range(size):
                if source != target:
                    added = hashed(pool[source] if source < size else words[source])
                    mixed = (_KEPT * pool[target] - _ADDED * added) & _MASK
                    pool[target] = mixed ^ mixed >> 16
        return pool

    def __repr__(self) -> str:
        return f"SeedSequence({self.entropy}, spawn_key={self.spawn_key})"

    def __reduce__(self) -> tuple[Any, ...]:
        fields = self.entropy, self.spawn_key, self.pool_size, self.n_children_spawned
        return type(self)._restore, (PICKLE_VERSION, *fields)

    @classmethod
    def _restore(cls, version: int, *fields: Any) -> Self:
        """Pickles name this method, so it can never be renamed."""
        check_version(cls, version)
        entropy, key, size, children = fields
        return cls(entropy, spawn_key=key, pool_size=size, n_children_spawned=children)


def is_sequence_of_seeds(seed: Any) -> bool:
    """Return whether this is our SeedSequence or NumPy's, without importing `numpy.random`."""
    return hasattr(seed, "spawn_key") and hasattr(seed, "entropy")


def own_sequence(seed: Any) -> SeedSequence:
    if isinstance(seed, SeedSequence):
        return seed
    if not is_sequence_of_seeds(seed):
        return SeedSequence(seed)
    size, children = seed.pool_size, seed.n_children_spawned
    return SeedSequence(seed.entropy, spawn_key=seed.spawn_key, pool_size=size, n_children_spawned=children)


def check_version(cls: type, version: int) -> None:
    if version != PICKLE_VERSION:
        raise ValueError(
            f"this {cls.__name__} was pickled in format {version}, by a later numr; upgrade to read it"
        )


def as_count(name: str, what: str, value: Any) -> int:
    count = as_integer(name, what, value)
    if count < 0:
        raise ValueError(f"{name}: {what} must not be negative, but is {count}")
    return count


def _plain(seed: Any, depth: int = 0) -> Any:
    """Return a seed as a Python integer, or as lists of them."""
    seed = seed.tolist() if hasattr(seed, "tolist") else seed
    if isinstance(seed, numbers.Integral):
        return as_count("SeedSequence", "a seed", operator.index(seed))
    if not isinstance(seed, Sequence) or isinstance(seed, str | bytes) or depth > _DEEPEST_NESTING:
        raise TypeError(f"a seed is an integer, a sequence of integers or a SeedSequence, not {seed!r}")
    return [_plain(part, depth + 1) for part in seed]


def _halves(seed: Any) -> list[int]:
    if isinstance(seed, int):
        return [seed >> shift & _MASK for shift in range(0, seed.bit_length() or 1, 32)]
    return [half for part in seed for half in _halves(part)]


def _hasher(multiplier: int, growth: int) -> Callable[[int], int]:
    """Return a hash of 32 bits that changes with every use."""

    def hashed(word: int) -> int:
        nonlocal multiplier
        word ^= multiplier
        multiplier = multiplier * growth & _MASK
        word = word * multiplier & _MASK
        return word ^ word >> 16

    return hashed
