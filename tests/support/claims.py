"""What the manual claims of each special function's accuracy, and how that is measured against mpmath.

Each module of tests/special/claims has a list `CLAIMS`. The tests try a few points of each, and
scripts/special_accuracy.py many, for the manual's table.
"""

import importlib
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import mpmath as mp
import numpy as np

FAMILIES = sorted(path.stem for path in Path(__file__).parents[1].glob("special/claims/*.py"))


class Claim(NamedTuple):
    name: str
    #: In words, for the table.
    domain: str
    #: `draw(rng, count)` returns an array for each argument.
    draws: Callable
    #: Takes mpmath's numbers, and ints from integer arrays.
    exact: Callable
    #: In float64: ulps if it is 1 or more, and otherwise a relative error.
    bound: float
    #: In float32, always in ulps. None claims nothing.
    bound32: float | None = None
    #: Takes the arguments and returns a size. Near a zero, errors are relative to it instead.
    envelope: Callable | None = None
    #: Which result, of a function that has several.
    result: int | None = None
    #: The points that the tests try. The table takes twenty times as many.
    count: int = 100


def claims_of(family):
    return importlib.import_module(f"tests.special.claims.{family}").CLAIMS


def uniform(low, high):
    return lambda rng, count: rng.uniform(low, high, count)


def spread(low, high):
    """Draw evenly in the logarithm, between two bounds of one sign."""
    sign = math.copysign(1, low)
    return lambda rng, count: sign * np.exp(rng.uniform(*sorted(np.log(np.abs([low, high]))), count))


def whole(low, high):
    return lambda rng, count: rng.integers(low, high, count, endpoint=True)


def in_square(reach):
    return lambda rng, count: rng.uniform(-reach, reach, count) + 1j * rng.uniform(-reach, reach, count)


def less_than_one(rng, count):
    return 1 - spread(1e-15, 1)(rng, count)


def either(*draws):
    """Draw from each equally often."""
    return lambda rng, count: np.choose(rng.integers(len(draws), size=count), [x(rng, count) for x in draws])


def each(*draws):
    """Draw the arguments independently."""
    return lambda rng, count: [draw(rng, count) for draw in draws]


def worst_errors(claim, libraries, count, dtype=np.float64):
    """Return for each library the worst error, in the claim's unit, and the arguments that give it."""
    kinds = {
        "f": dtype,
        "c": np.result_type(dtype, np.complex64),
        "i": np.int64 if dtype is np.float64 else np.int16,
    }
    with np.errstate(all="ignore"):
        arguments = [x.astype(kinds[x.dtype.kind]) for x in claim.draws(np.random.default_rng(0), count)]
    # Narrowing takes some points out of the domain.
    kept = np.all([np.isfinite(x) & ((x != 0) | (x.dtype.kind == "i")) for x in arguments], axis=0)
    arguments = [x[kept] for x in arguments]
    points = list(zip(*(x.tolist() for x in arguments), strict=True))
    in_ulps = claim.bound >= 1 or dtype is not np.float64
    with mp.workdps(40), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        precise = [[x if isinstance(x, int) else mp.mpmathify(x) for x in point] for point in points]
        exact = [claim.exact(*point) for point in precise]
        sizes = [claim.envelope(*point) if claim.envelope else 0 for point in precise]
        worst = []
        for library in libraries:
            found = getattr(library, claim.name)(*arguments)
            found = np.asarray(found if claim.result is None else found[claim.result]).tolist()
            errors = [_error(*x, np.finfo(dtype), in_ulps) for x in zip(found, exact, sizes, strict=True)]
            worst.append((max(errors), points[np.argmax(errors)]))
    return worst


def _error(found, exact, envelope, limits, in_ulps):
    if abs(exact) > float(limits.max) and np.isinf(found):
        return 0.0 if isinstance(found, complex) or (found > 0) == (exact > 0) else math.inf
    if not np.isfinite(found):
        return math.inf
    size = max(abs(exact), abs(envelope), float(limits.tiny))
    unit = mp.ldexp(float(limits.eps), mp.frexp(size)[1] - 1) if in_ulps else size
    return float(abs(found - exact) / unit)
