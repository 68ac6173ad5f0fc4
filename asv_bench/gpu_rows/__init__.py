"""What `beside_cupy.py` times. Each module has a list of `ROWS`."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    name: str
    #: `(xp, *operands)`, where `xp` is numr or CuPy.
    call: Callable
    #: `(draw)`: CuPy's arrays, which numr shares. `draw(shape, dtype)` gives normal floats or small integers.
    operands: Callable
    #: CuPy's form of the call, if it differs: `(*operands)`.
    peer: Callable | None = None
    #: `(xp, *operands)`: what the call takes in their place. It is not timed.
    prepare: Callable | None = None
    #: The least speed, as a share of CuPy's, or of a plain copy's bandwidth if the row counts its bytes.
    target: float = 0
    bytes_moved: int = 0
    flops: float = 0
    #: `(result)`: the array in which the two must agree. None if there is no such array.
    compared: Callable | None = lambda result: result
