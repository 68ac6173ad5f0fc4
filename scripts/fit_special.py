"""Write the coefficients of families of special functions: `python scripts/fit_special.py error gamma`.

scripts/recipes/NAME.py has a function `tables()`, which yields the lines of
numr/scalar/special/NAME_coefficients.py, mostly through the functions here.
"""

import importlib
import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import mpmath as mp
from fit_polynomials import PRECISIONS, SAMPLES, Fit, Sample, minimax, pieces, rounded, table

MOST_TERMS = 48
SCRIPTS = Path(__file__).parent


def polynomial(target: Fit) -> Iterator[str]:
    """Yield the shortest polynomial for each dtype. Centre its variable, as it is rounded term by term."""
    low, high = map(mp.mpf, target.interval)
    points = [(low + high - (high - low) * mp.cospi((k + 0.5) / SAMPLES)) / 2 for k in range(SAMPLES)]
    samples = [Sample(x, target.remainder(x), abs(target.weight(x))) for x in points]
    fits: dict[int, tuple[list[mp.mpf], float]] = {}
    rows = {}
    for (dtype, precision), guard in zip(PRECISIONS.items(), target.guard_bits, strict=True):
        rows[dtype] = [rounded(c, precision) for c in _shortest(samples, precision + guard, fits)]
        error = max(abs(s.error(rows[dtype])) for s in samples) * 2**precision
        print(f"{target.name} {dtype}: {len(rows[dtype])} terms, {float(error):.2f} half-ulps")
    yield from table(target.name, f"{target.formula}, with P on [{float(low):.4g}, {float(high):.4g}]", rows)


def constant(name: str, x: mp.mpf, count: int = 2) -> Iterator[str]:
    """Yield a number as an unevaluated sum of `count` floats."""
    yield from table(name, "An unevaluated sum.", {t: pieces(x, count, p) for t, p in PRECISIONS.items()})


def numbers(
    name: str, comment: str, values: Sequence[mp.mpf], in_float32: int | None = None
) -> Iterator[str]:
    """Yield numbers as they are, such as a series. float32 may keep only the first few."""
    rows = {"float32": values[:in_float32], "float64": values}
    yield from table(name, comment, {t: [rounded(mp.mpf(x), PRECISIONS[t]) for x in rows[t]] for t in rows})


def _shortest(
    samples: list[Sample], bits: float, fits: dict[int, tuple[list[mp.mpf], float]]
) -> list[mp.mpf]:
    """Each term gains about as many bits as the last, which tells where to look next."""
    terms = 2
    while terms <= MOST_TERMS:
        if terms not in fits:
            found = minimax(samples, terms)
            fits[terms] = found, -float(mp.log(max(abs(s.error(found)) for s in samples), 2))
        enough = min((n for n in fits if fits[n][1] >= bits), default=None)
        short = max((n for n in fits if fits[n][1] < bits and n < (enough or math.inf)), default=1)
        if enough == short + 1:
            return fits[enough][0]
        gain = (fits[short][1] - fits[2][1]) / (short - 2) if short > 2 else 8
        terms = short + max(1, min(short, int((bits - fits[short][1]) / max(gain, 0.5))))
        terms = min(terms, enough - 1) if enough else terms
    raise ArithmeticError(f"no polynomial of {MOST_TERMS} terms fits to {bits} bits")


def write(family: str) -> None:
    with mp.workprec(256):
        lines = list(importlib.import_module(f"recipes.{family}").tables())
    head = (
        f'"""Written by `python scripts/fit_special.py {family}`; do not edit. Constant terms come first."""'
    )
    text = "\n".join([head, "", "from numr.contract import float32, float64", *lines, ""])
    (SCRIPTS.parent / "numr" / "scalar" / "special" / f"{family}_coefficients.py").write_text(text)


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted(path.stem for path in SCRIPTS.glob("recipes/*.py")):
        write(name)
