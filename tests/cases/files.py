"""Files, written and read again in memory."""

import io
from dataclasses import replace

from tests.support.cases import INEXACT, REAL, Case, Slopes


def _again(xp, write, read, a, written=None, **keywords):
    """Return what is read from a file of `a`, on its device."""
    file = io.BytesIO()
    write(file, a, **(written or {}))
    return read(
        io.BytesIO(file.getvalue()), **keywords, **({"device": a.device} if hasattr(xp, "Array") else {})
    )


CASES = [
    Case("save load", lambda xp, a: [_again(xp, xp.save, xp.load, x) for x in (a, a.T, a[::-1, ::2])]),
    Case(
        "savez savez_compressed",
        lambda xp, a: [_again(xp, write, xp.load, a)["arr_0"] for write in (xp.savez, xp.savez_compressed)],
    ),
    Case(
        "savetxt loadtxt",
        lambda xp, a: _again(
            xp, xp.savetxt, xp.loadtxt, a, {"header": "x"}, dtype=a.dtype, usecols=(4, 0), unpack=True
        ),
        dtypes=INEXACT,
    ),
    Case(
        "genfromtxt",
        lambda xp, a: _again(xp, xp.savetxt, xp.genfromtxt, a, {"fmt": "%d"}, dtype=a.dtype, skip_footer=1),
        dtypes=REAL,
    ),
]
CASES = [replace(case, reads_device=True, slopes=Slopes(fixed=(0,))) for case in CASES]
