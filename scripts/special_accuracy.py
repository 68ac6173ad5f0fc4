"""Measure the special functions against mpmath: `python scripts/special_accuracy.py [FAMILY ...]`.

It rewrites those families' tables in docs/special_accuracy.md, or all of them. The domains and the
exact values are in tests/special/claims.
"""

import math
import re
import sys
from pathlib import Path

import numpy as np
import scipy.special

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from numr import special  # noqa: E402
from tests.support.claims import FAMILIES, claims_of, worst_errors  # noqa: E402

PAGE = ROOT / "docs" / "special_accuracy.md"
TIMES_THE_TESTS = 20
HEAD = f"""# Accuracy of the special functions

Written by `scripts/special_accuracy.py`. Each figure is the worst error against mpmath over random points of
the domain: in units in the last place (ulp), or else relative. Where a row is marked †, the function has
zeros, and near them the error is relative to its usual size there. "Fails" means a NaN, an infinity or no
correct digit at some point. SciPy is version {scipy.__version__}.
"""


def shown(error, in_ulps):
    if math.isinf(error) or error >= (2.0**52 if in_ulps else 1):
        return "fails"
    return f"{error:.1e}" if not in_ulps else f"{error:.1f} ulp" if error < 1000 else f"{error:.0e} ulp"


def row(claim):
    count = TIMES_THE_TESTS * claim.count
    (ours, where), (theirs, _) = worst_errors(claim, [special, scipy.special], count)
    narrow, where32 = worst_errors(claim, [special], count, np.float32)[0] if claim.bound32 else (0, None)
    if ours > claim.bound or narrow > (claim.bound32 or 0):
        print(
            f"{claim.name} is beyond its claim: {ours:.3g} at {where}, {narrow:.3g} in float32 at {where32}"
        )
    name = f"`{claim.name}`" + ("" if claim.result is None else f"[{claim.result}]")
    errors = [shown(x, claim.bound >= 1) for x in (ours, theirs)] + [shown(narrow, True) if where32 else ""]
    return f"| {' | '.join([name + ' †' * bool(claim.envelope), claim.domain, str(count), *errors])} |"


def section(family):
    head = ["| function | domain | points | numr | SciPy | numr, float32 |", "|---|---|---|---|---|---|"]
    return "\n".join(
        [f"## {family.replace('_', ' ').capitalize()}", "", *head, *map(row, claims_of(family)), ""]
    )


if __name__ == "__main__":
    measured = {family: section(family) for family in sys.argv[1:] or FAMILIES}
    old = re.findall(r"^(## (.*)\n\n(?:\|.*\n)*)", PAGE.read_text() if PAGE.exists() else "", re.MULTILINE)
    sections = {title.lower().replace(" ", "_"): text for text, title in old} | measured
    PAGE.write_text("\n".join([HEAD, *(sections[family] for family in FAMILIES if family in sections)]))
