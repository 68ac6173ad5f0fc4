"""Conversion and casts."""

import numpy as np

from tests.support.cases import BITS, Case, Slopes

#: Differences of rounded values are noise. tests/autograd/test_indexing.py has the gradient of such a cast.
NARROWED = Slopes(fixed=(0,))

CASES = [
    Case("asarray array", lambda xp, a: [xp.asarray(a), xp.array(a.T)]),
    Case("copy ascontiguousarray", lambda xp, a: [xp.copy(a[::-1]), xp.ascontiguousarray(a.T)]),
    Case("astype", lambda xp, a: xp.astype(a, np.complex64), slopes=NARROWED),
    Case("packbits", lambda xp, a: [xp.packbits(a), xp.packbits(a, 0, "little")], dtypes=BITS),
    Case(
        "unpackbits",
        lambda xp, a: [xp.unpackbits(a), *(xp.unpackbits(a, 0, n, "little") for n in (0, 5, 30, -3))],
        dtypes=("uint8",),
    ),
]
