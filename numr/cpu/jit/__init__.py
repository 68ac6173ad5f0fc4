"""The language of CPU kernels, and its compiler. Importing this imports Numba."""

import numr.cpu.jit.pipeline  # noqa: F401  (now, while the store holds Ctrl-C back)
from numr.cpu.jit.control import Variable, loop, when
from numr.cpu.jit.entry import Entry, Pointer, Scratch, Tensor
from numr.cpu.jit.functions import Const, inline, kernel, record, shared, staged

__all__ = [
    "Const",
    "Entry",
    "Pointer",
    "Scratch",
    "Tensor",
    "Variable",
    "inline",
    "kernel",
    "loop",
    "record",
    "shared",
    "staged",
    "when",
]
