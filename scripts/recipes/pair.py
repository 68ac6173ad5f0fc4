"""The logarithm beyond the working precision."""

import mpmath as mp
from fit_polynomials import Fit
from fit_special import constant, polynomial


def tables():
    def remainder(z):
        return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2 - 2 * z / 3) / z**2

    formula = "2 atanh s = 2s + 2s³/3 + s⁵ P(s²)"
    yield from polynomial(Fit("ATANH_TAIL", formula, remainder, lambda z: z * z / 2, (0, 0.0296), (13, 14)))
    yield from constant("TWO_THIRDS", mp.mpf(2) / 3)
