"""Algorithms on two ranks, beside the one-process function on the whole problem. Each has one thread."""

from functools import partial

import numr as nr
from numr import distributed

from ._ranks import best_seconds, on_ranks

_ITERATIONS = 100


def _own(x, comm):
    rows = x.shape[0]
    return x[rows * comm.rank // comm.size : rows * (comm.rank + 1) // comm.size].copy()


def _normal(*shape):
    return nr.random.default_rng(0).standard_normal(shape)


def _lstsq(comm, rows, columns):
    a, b = _normal(rows, columns), _normal(rows)
    return partial(nr.linalg.lstsq, a, b), partial(distributed.lstsq, _own(a, comm), _own(b, comm))


def _tsqr(comm, rows, columns, mode):
    a = _normal(rows, columns)
    return partial(nr.linalg.qr, a, mode), partial(distributed.tsqr, _own(a, comm), mode)


def _cg(comm, side):
    line = nr.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    a, b = nr.sparse.kronsum(line, line, format="csr"), _normal(side * side)
    return (
        partial(nr.sparse.linalg.cg, a, b, rtol=1e-12, maxiter=_ITERATIONS),
        partial(distributed.cg, _own(a, comm), _own(b, comm), rtol=1e-12, maxiter=_ITERATIONS),
    )


def _fftn(comm, shape, result_split_axis):
    x = _normal(*shape) + 1j
    return partial(nr.fft.fftn, x), partial(
        distributed.fftn, _own(x, comm), result_split_axis=result_split_axis
    )


CASES = {
    "lstsq 1000000 x 20": (_lstsq, 1_000_000, 20),
    "lstsq 200000 x 100": (_lstsq, 200_000, 100),
    "lstsq 40000 x 400": (_lstsq, 40_000, 400),
    "lstsq 20000 x 50": (_lstsq, 20_000, 50),
    "tsqr 200000 x 100, R alone": (_tsqr, 200_000, 100, "r"),
    "tsqr 200000 x 100": (_tsqr, 200_000, 100, "reduced"),
    "cg 1000 x 1000": (_cg, 1000),
    "cg 300 x 300": (_cg, 300),
    "fftn 192³": (_fftn, (192, 192, 192), None),
    "fftn 192³, left turned": (_fftn, (192, 192, 192), 1),
}


def seconds_of_both(comm, case, turns=7):
    """The other rank sleeps while the first works alone."""
    make, *arguments = CASES[case]
    alone, together = make(comm, *arguments)
    return best_seconds(comm, [alone if comm.rank == 0 else lambda: None, together], turns=turns)


class TwoRanks:
    param_names = ("case",)
    params = (list(CASES),)
    timeout = 600

    def setup_cache(self):
        return {case: on_ranks(2, seconds_of_both, case) for case in CASES}

    def track_seconds(self, seconds, case):
        return seconds[case][1]

    def track_speed_over_one_process(self, seconds, case):
        alone, together = seconds[case]
        return alone / together

    track_seconds.unit, track_speed_over_one_process.unit = "seconds", "ratio"
