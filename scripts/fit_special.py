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
#: Of the least-squares fits that lead to a quotient.
REWEIGHTINGS = 16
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


def quotient(target: Fit) -> Iterator[str]:
    """Yield the shortest N and D for each dtype, with D(0) = 1 and one term more than N.

    It is for a long interval of x >= 0, over which the function settles as a series in 1 / x.
    """
    low, high = (1 / (mp.mpf(end) + 2) for end in target.interval)
    points = [2 / (low + high - (high - low) * mp.cospi((k + 0.5) / SAMPLES)) - 2 for k in range(SAMPLES)]
    samples = [Sample(x, target.remainder(x), abs(target.weight(x))) for x in points]
    tops, bottoms, terms = {}, {}, 2
    for (dtype, precision), guard in zip(PRECISIONS.items(), target.guard_bits, strict=True):
        while _worst(samples, *(found := _levelled(samples, terms))) > 2.0 ** -(precision + guard):
            terms += 1
        tops[dtype], bottoms[dtype] = ([rounded(c, precision) for c in part] for part in found)
        error = _worst(samples, tops[dtype], bottoms[dtype]) * 2**precision
        print(f"{target.name} {dtype}: {terms} terms over {terms + 1}, {float(error):.2f} half-ulps")
    comment = f"{target.formula}, on [{target.interval[0]:.4g}, {target.interval[1]:.4g}]"
    yield from table(f"{target.name}_N", comment, tops)
    yield from table(f"{target.name}_D", "Its denominator.", bottoms)


def _errors(samples: list[Sample], top: Sequence[mp.mpf], bottom: Sequence[mp.mpf]) -> list[mp.mpf]:
    return [abs(mp.polyval(top[::-1], x) / mp.polyval(bottom[::-1], x) - y) * w for x, y, w in samples]


def _worst(samples: list[Sample], top: Sequence[mp.mpf], bottom: Sequence[mp.mpf]) -> mp.mpf:
    return max(_errors(samples, top, bottom))


def _levelled(samples: list[Sample], terms: int) -> tuple[list[mp.mpf], list[mp.mpf]]:
    """Fit N - y D, divided by the last D (Loeb), with more weight where the errors were great (Lawson)."""
    rows = [[x**k for k in range(terms)] + [-y * x ** (k + 1) for k in range(terms)] for x, y, _ in samples]
    bottom, emphasis = [mp.binomial(terms, k) / 3**k for k in range(terms + 1)], [mp.mpf(1)] * len(samples)
    for done in range(REWEIGHTINGS):
        scales = [
            e * (w / mp.polyval(bottom[::-1], x)) ** 2 for e, (x, _, w) in zip(emphasis, samples, strict=True)
        ]
        weighted = [
            [row[k] * scale for row, scale in zip(rows, scales, strict=True)] for k in range(2 * terms)
        ]
        gram = mp.matrix([[mp.fdot(left, right) for right in zip(*rows, strict=True)] for left in weighted])
        found = list(mp.lu_solve(gram, [mp.fdot(left, [s.y for s in samples]) for left in weighted]))
        top, bottom = found[:terms], [mp.mpf(1), *found[terms:]]
        if done > 2:  # by now D has settled
            errors = _errors(samples, top, bottom)
            emphasis = [e * error for e, error in zip(emphasis, errors, strict=True)]
    return top, bottom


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
