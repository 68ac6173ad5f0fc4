"""The counter-based bit generators. Any word can be computed on its own, on any device."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Self, TypeAlias

import numpy as np

import numr.ops as ops
from numr.contract import uint64
from numr.core.apply import apply
from numr.core.array import Array
from numr.core.backend import Backend, HostArray, Launch, Specs
from numr.core.derivative import NO_FLOAT_RESULTS
from numr.core.device import Device
from numr.core.op import Op
from numr.core.shapes import as_integer
from numr.core.spec import Spec
from numr.cpu.random.launch import counter_words
from numr.ops.conversion import asarray
from numr.ops.creation.positions import counting
from numr.random.streams import BitGenerator, as_number, seeded, to_words
from numr.scalar.random.ciphers import BLOCK_WORDS, CIPHERS, block_expression

#: The key, and the position of a word: four times its block's counter, plus its place in the block.
Origin: TypeAlias = tuple[int, int]

_COUNTER_BITS = 64 * BLOCK_WORDS
_COUNTERS = 1 << _COUNTER_BITS
#: The words between carries out of a counter's lowest word.
_RUN = BLOCK_WORDS << 64


def _blocks_rule(options: tuple[str, int], state: Spec) -> Spec:
    return state.replace((options[1], BLOCK_WORDS))


def _prepare_blocks(backend: Backend, options: tuple[str, int], inputs: Specs, outputs: Specs) -> Launch:
    (name, count), (state,) = options, inputs
    if override := getattr(backend, "counter_blocks", None):
        return override(block_expression(name), inputs, outputs)
    column, places = state.replace((count,)), range(state.size)
    constants = (state.replace(()),) * state.size
    launch = backend.map(block_expression(name), (column, *constants), (column,) * BLOCK_WORDS)

    def by_columns(words: Any, blocks: Any) -> int:
        offsets, columns = counting(count, uint64, state.device), (blocks[:, at] for at in range(BLOCK_WORDS))
        return launch(offsets._storage, *(words[at, ...] for at in places), *columns)

    return by_columns


#: Its options are the cipher's name and the number of blocks.
BLOCKS = Op("random blocks", _blocks_rule, _prepare_blocks, derivative=NO_FLOAT_RESULTS)


class _CounterBased(BitGenerator):
    def __init__(self, seed: Any = None, counter: Any = None, key: Any = None) -> None:
        if key is None:
            sequence, key = seeded(seed, self._key_words)
        elif seed is None:
            sequence = None
        else:
            raise ValueError(f"{self._name}: give a seed or a key, not both")
        super().__init__(sequence, self._after(key, 0 if counter is None else counter, BLOCK_WORDS))

    def advance(self, delta: int) -> Self:
        """Skip what is left of the current block and `delta` more blocks of four words, as NumPy does."""
        blocks = as_integer("advance", "delta", delta)
        with self.lock:
            self._move_to(_later_block(self._here(), blocks))
        return self

    @property
    def _key_words(self) -> int:
        return CIPHERS[self._name][1]

    def _after(self, key: Any, counter: Any, used: int) -> Origin:
        block = as_number(self._name, "the counter", counter, BLOCK_WORDS)
        return as_number(self._name, "the key", key, self._key_words), BLOCK_WORDS * block + used

    def _runs(self, origin: Origin, count: int) -> Iterator[tuple[HostArray, int, int]]:
        """Yield a counter with the key, and a range of the words from there, in which no counter carries."""
        key, position = origin
        while count:
            (block, used), length = divmod(position, BLOCK_WORDS), min(count, _RUN - position % _RUN)
            state = to_words(key << _COUNTER_BITS | block % _COUNTERS, BLOCK_WORDS + self._key_words)
            yield state, used, used + length
            position, count = position + length, count - length

    def _generate(self, origin: Origin, count: int) -> tuple[HostArray, Origin]:
        runs = [
            counter_words(self._name, x, end)[start:end] for x, start, end in self._runs(origin, count + 1)
        ]
        return runs[0] if len(runs) == 1 else np.concatenate(runs), self._skip(origin, count)

    def _generate_on(self, device: Device, origin: Origin, count: int) -> tuple[Array, Origin]:
        runs = []
        for state, start, end in self._runs(origin, count + 1):
            blocks = apply(BLOCKS, (self._name, -(-end // BLOCK_WORDS)), asarray(state, device=device))
            runs.append(blocks.reshape(-1)[start:end])
        return runs[0] if len(runs) == 1 else ops.concatenate(runs), self._skip(origin, count)

    def _skip(self, origin: Origin, count: int) -> Origin:
        return origin[0], origin[1] + count

    def _jump(self, origin: Origin, jumps: int) -> Origin:
        return _later_block(origin, jumps << 128)

    def _describe(self, origin: Origin) -> dict[str, Any]:
        key, (block, last) = origin[0], divmod(origin[1] - 1, BLOCK_WORDS)
        words = np.zeros(BLOCK_WORDS, np.uint64)
        if last < BLOCK_WORDS - 1:
            words = self._generate((key, BLOCK_WORDS * block), BLOCK_WORDS - 1)[0].copy()
        state = {"counter": to_words(block % _COUNTERS, BLOCK_WORDS), "key": to_words(key, self._key_words)}
        return {"state": state, "buffer": words, "buffer_pos": last + 1, "has_uint32": 0, "uinteger": 0}

    def _read(self, state: Mapping[str, Any]) -> Origin:
        used = as_integer(self._name, "buffer_pos", state["buffer_pos"])
        if not 0 <= used <= BLOCK_WORDS:
            raise ValueError(f"{self._name}: buffer_pos must be from 0 to {BLOCK_WORDS}, not {used}")
        return self._after(state["state"]["key"], state["state"]["counter"], used)


def _later_block(origin: Origin, blocks: int) -> Origin:
    key, position = origin
    return key, BLOCK_WORDS * ((-(-position // BLOCK_WORDS) + blocks) % _COUNTERS)


class Philox(_CounterBased):
    """Philox4x64-10, the default. It gives NumPy's words for the same seed, or key and counter.

    >>> hex(Philox(key=0, counter=2**256 - 1).random_raw())
    '0x16554d9eca36314c'
    """

    _name = "Philox"


class Threefry(_CounterBased):
    """Threefry4x64-20, with a key of 256 bits. As in `Philox`, the first block is that of `counter + 1`.

    >>> hex(Threefry(key=0, counter=2**256 - 1).random_raw())
    '0x9218ebde6c85537'
    """

    _name = "Threefry"
