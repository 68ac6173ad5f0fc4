"""The algorithms among the user's own messages."""

import numpy as np

from numr.distributed import cg, lstsq, tsqr
from tests.support.collectives import part, same


def check_algorithms_leave_alone_what_the_user_has_sent(comm):
    """Each message has the shape of one that an algorithm expects, so taking it would raise nothing."""
    whole, own = part(0, (4 * comm.size, 2)), slice(4 * comm.rank, 4 * comm.rank + 4)
    square, b, ranks = np.eye(len(whole)) + 0.25, whole @ [2.0, 3.0], range(comm.size)
    for message, solve, expected in [
        (np.full((2, 2), 9.0), lambda: tsqr(whole[own], "r", comm=comm) ** 2, np.linalg.qr(whole, "r") ** 2),
        (np.full((2, 3), 9.0), lambda: lstsq(whole[own], b[own], comm=comm)[0], [2, 3]),
        (np.full(4, own.start), lambda: cg(square[own], (square @ b)[own], comm=comm).x, b[own]),
    ]:
        for dest in ranks:
            comm.send(message, dest)
        np.testing.assert_allclose(solve().to_numpy(), expected, atol=1e-10)
        for source in ranks:
            same(comm.recv(source), np.full_like(message, 9 if message.ndim == 2 else 4 * source))
