"""What the bit generators share: a stream of 64-bit words, read in order under a lock."""

from __future__ import annotations

import copy
import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from numr.contract import uint64
from numr.core.array import Array, wrap
from numr.core.device import Device, DeviceLike
from numr.core.launch import HostArray
from numr.core.shapes import ShapeLike, as_integer, as_shape
from numr.core.spec import spec_of
from numr.core.tracing import all_recordings, recordings, refuse_drawing
from numr.ops.conversion import CPU
from numr.random.seeding import (
    PICKLE_VERSION,
    SeedSequence,
    as_count,
    check_version,
    is_sequence_of_seeds,
    own_sequence,
)

#: Small draws are served from this many words, made ahead of time.
_WORDS_AHEAD = 1100
_NO_WORDS = np.empty(0, np.uint64)


class BitGenerator(ABC):
    """The base of `Philox`, `Threefry`, `PCG64` and `Xoshiro256`. Threads may share one.

    >>> from numr.random import PCG64
    >>> isinstance(PCG64(1), BitGenerator)
    True
    """

    _name: ClassVar[str]
    _origin: Any
    #: Words made ahead of time from the origin, and how many of them are used up.
    _ahead: HostArray
    _used: int

    def __init__(self, sequence: Any, origin: Any) -> None:
        #: What it was seeded from. NumPy's own object is kept, so that both count the same children.
        self.seed_seq = sequence
        self.lock = threading.RLock()
        self._move_to(origin)

    @property
    def state(self) -> dict[str, Any]:
        """The place in the stream, which can be assigned. Philox and PCG64 use NumPy's format."""
        with self.lock:
            return {"bit_generator": self._name, **self._describe(self._here())}

    @state.setter
    def state(self, state: Mapping[str, Any]) -> None:
        if not isinstance(state, Mapping):
            raise TypeError(f"{self._name}: the state must be a dict, not a {type(state).__name__}")
        if state.get("bit_generator") != self._name:
            raise ValueError(f"{self._name}: this is the state of {state.get('bit_generator')!r}")
        try:
            origin = self._read(state)
        except KeyError as error:
            raise ValueError(f"{self._name}: the state lacks the entry {error}") from None
        with self.lock:
            self._move_to(origin)

    def random_raw(
        self, size: ShapeLike | None = None, output: bool = True, *, device: DeviceLike | None = None
    ) -> Any:
        """Return the next words as uint64, or one as a Python integer. Without `output`, skip them.

        >>> from numr.random import PCG64
        >>> PCG64(1).random_raw()
        9441442522235856127
        """
        shape = () if size is None else as_shape("random_raw", size)
        target, count = CPU if device is None else Device(device), math.prod(shape)
        target._backend.allocator(spec_of(shape, uint64, target))  # refuses an absurd size
        with self.lock:
            words = self._take(count, target)[:count]
        if not output:
            return None
        return (
            words.item() if size is None else (words.copy() if count < _WORDS_AHEAD else words).reshape(shape)
        )

    def spawn(self, n_children: int) -> list[Self]:
        """Return generators of this kind, whose streams are independent of this one and of each other."""
        if self.seed_seq is None:
            raise TypeError(f"spawn: this {self._name} was given a key and no seed; use jumped() instead")
        with self.lock:
            children = self.seed_seq.spawn(as_count("spawn", "n_children", n_children))
        return list(map(type(self), children))

    def jumped(self, jumps: int = 1) -> Self:
        """Return a generator that is so far along this stream, `jumps` times over, as never to be met."""
        count, twin = as_count("jumped", "jumps", jumps), copy.copy(self)
        twin._move_to(twin._jump(twin._here(), count))
        # With this one's seeds it would spawn the same children.
        twin.seed_seq = SeedSequence(twin._generate(twin._origin, 4)[0][:4])
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        sequence = None if self.seed_seq is None else own_sequence(self.seed_seq)
        with self.lock:
            return type(self)._restore, (PICKLE_VERSION, sequence, self._here())

    @classmethod
    def _restore(cls, version: int, *fields: Any) -> Self:
        """Pickles name this method and hold an origin, so neither can ever change."""
        check_version(cls, version)
        restored = cls.__new__(cls)
        BitGenerator.__init__(restored, *fields)
        return restored

    def _take(self, count: int, device: Device) -> Array:
        """Use up `count` words, and return them with the one that follows. The caller holds the lock."""
        if device is CPU:
            words, start = self._take_on_host(count)
            return wrap(words[start : start + count + 1], spec_of((count + 1,), uint64, CPU))
        if recordings.count:
            refuse_drawing()
        taken, origin = self._generate_on(device, self._here(), count)
        self._move_to(origin)
        return taken

    def _take_on_host(self, count: int) -> tuple[HostArray, int]:
        """As `_take`, but return memory and the index of the first word."""
        if all_recordings and recordings.count:
            refuse_drawing()
        start = self._used
        if start + count < len(self._ahead):
            self._used = start + count
            return self._ahead, start
        here = self._here()
        if count < _WORDS_AHEAD:
            self._origin, self._ahead, self._used = here, self._generate(here, _WORDS_AHEAD)[0], count
            return self._ahead, 0
        words, origin = self._generate(here, count)
        self._move_to(origin)
        return words, 0

    def _move_to(self, origin: Any) -> None:
        """An origin is the immutable state at the first of the words that were made ahead."""
        self._origin, self._ahead, self._used = origin, _NO_WORDS, 0

    def _here(self) -> Any:
        return self._skip(self._origin, self._used) if self._used else self._origin

    @abstractmethod
    def _generate(self, origin: Any, count: int) -> tuple[HostArray, Any]:
        """Return `count + 1` words, and the origin of the last."""

    @abstractmethod
    def _generate_on(self, device: Device, origin: Any, count: int) -> tuple[Array, Any]: ...

    @abstractmethod
    def _skip(self, origin: Any, count: int) -> Any: ...

    @abstractmethod
    def _jump(self, origin: Any, jumps: int) -> Any: ...

    @abstractmethod
    def _describe(self, origin: Any) -> dict[str, Any]: ...

    @abstractmethod
    def _read(self, state: Mapping[str, Any]) -> Any: ...


def seeded(seed: Any, count: int) -> tuple[Any, list[int]]:
    """Return the sequence to keep for a seed, and its first words."""
    own = own_sequence(seed)
    return seed if is_sequence_of_seeds(seed) else own, own._words(count)


def to_words(number: int, count: int) -> HostArray:
    """Return a writable array of a number's words, lowest first."""
    return np.frombuffer(bytearray(number.to_bytes(8 * count, "little")), "<u8")


def from_words(words: Any) -> int:
    return sum(int(word) << 64 * at for at, word in enumerate(words))


def as_number(name: str, what: str, value: Any, count: int) -> int:
    """Read an integer that fits `count` words, or a sequence of just so many words."""
    value = value.tolist() if hasattr(value, "tolist") else value
    is_listed = isinstance(value, list | tuple)
    parts = [as_integer(name, what, part) for part in (value if is_listed else [value])]
    bits = 64 if is_listed else 64 * count
    if bits * len(parts) != 64 * count or not all(0 <= part < 1 << bits for part in parts):
        raise ValueError(
            f"{name}: {what} must be from 0 to below 2**{64 * count}, or {count} uint64 words, not {value}"
        )
    return from_words(parts)
