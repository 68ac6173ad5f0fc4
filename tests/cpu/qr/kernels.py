"""Entry points for the parts of QR that other factorisations use inside."""

from numr.contract import int64
from numr.cpu.dense.qr.apply import apply_reflectors, reflectors_room
from numr.cpu.dense.qr.tall import factor_tall, multiply_tall_q, tall_room
from numr.cpu.gemm.batch import Batch
from numr.cpu.gemm.team import open_team
from numr.cpu.jit import Entry, Scratch, kernel


def reflect(dtype):
    @kernel
    def run(scratch, tuning, adjoint, conjugate, vectors, taus, c):
        one = Batch(c.shape, 0, 0)
        team, space = open_team(scratch, tuning, c.data, 1 << 40)
        room, space = space.take(c.data, reflectors_room(c.data, c.shape[0], c.shape[1], team))
        if space.is_short:
            return space.request
        v, tau = one.matrix(vectors, 0), one.column(taus, 0)
        if conjugate:
            v, tau = v.conjugate, tau.conjugate
        apply_reflectors(one.matrix(c, 0), v, tau, adjoint, room, team)
        return 0

    return Entry(run, Scratch, int64, int, int, dtype, dtype, dtype)


def tall(dtype):
    @kernel
    def run(scratch, tuning, a, x, q, r):
        one = Batch(a.shape, 0, 0)
        team, space = open_team(scratch, tuning, a.data, 1 << 40)
        room, space = space.take(a.data, tall_room(a.data, a.shape[0], a.shape[1], True, team))
        if space.is_short:
            return space.request
        factor_tall(one.matrix(a, 0), one.matrix(r, 0), one.matrix(q, 0), room, team)
        multiply_tall_q(one.matrix(q, 0), one.matrix(x, 0), room, team)
        return 0

    return Entry(run, Scratch, int64, dtype, dtype, dtype, dtype)
