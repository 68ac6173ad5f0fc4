"""The generators whose every word depends on the one before. Each state is four words."""

from __future__ import annotations

from typing import Any

from numr.contract import uint64
from numr.cpu.jit import Entry, Tensor, Variable, loop
from numr.cpu.random.launch import PCG_FACTOR
from numr.cpu.random.wide import times
from numr.cpu.simd import cast


def words_entry(name: str) -> Entry:
    """Return the entry point that fills the words, and moves the state past all of them but the last."""
    step = {"PCG64": _pcg, "Xoshiro256": _xoshiro}[name]

    def enter(state: Tensor, words: Tensor) -> None:
        held, last = [Variable(state.data[at]) for at in range(4)], words.shape[0] - 1
        with loop(0, last) as index:
            words.data[index], *following = step(*(variable.value for variable in held))
            for variable, word in zip(held, following, strict=True):
                variable.value = word
        words.data[last] = step(*(variable.value for variable in held))[0]
        for at, variable in enumerate(held):
            state.data[at] = variable.value

    return Entry(enter, uint64, uint64)


def _pcg(low: Any, high: Any, step_low: Any, step_high: Any) -> tuple[Any, ...]:
    """O'Neill's congruential generator of 128 bits, with her XSL-RR output."""
    factor_high, factor_low = divmod(PCG_FACTOR, 1 << 64)
    upper, lower = times(low, factor_low)
    upper += low * factor_high + high * factor_low + step_high
    low = lower + step_low
    high = upper + cast(low < lower, uint64)
    return _rotate(low ^ high, -(high >> 58)), low, high, step_low, step_high


def _xoshiro(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, ...]:
    """Blackman and Vigna's xoshiro256**."""
    return _rotate(b * 5, 7) * 9, a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 17), _rotate(b ^ d, 45)


def _rotate(word: Any, count: Any) -> Any:
    return (word << (count & 63)) | (word >> (-count & 63))
