"""Philox and Threefry: a thread enciphers one counter."""

from __future__ import annotations

from numr.contract import uint64
from numr.cuda.jit import Arguments, convert, evaluate, global_index, leave_if
from numr.scalar.expression import Expression


def counter_blocks(given: Arguments, cipher: Expression) -> None:
    state, blocks, count, at = given.pointer(uint64), given.pointer(uint64), given.integer(), global_index()
    leave_if(at >= count)
    words = evaluate(cipher, convert(at, uint64), *(state[place] for place in range(len(cipher.inputs) - 1)))
    (blocks + at * len(words)).store(words)
