"""LU, Cholesky, QR and solves: stacks of small matrices, and single large ones."""

import cupy
from cupyx.scipy import linalg as peers

from gpu_rows import Row

#: The elements of a stack.
ELEMENTS = 1 << 25


def _matrices(order, dtype, is_stack):
    shape = (ELEMENTS // order**2,) * is_stack + (order, order)

    def general(draw):
        return draw(shape, dtype)

    def definite(draw):
        a = general(draw)
        return a + a.swapaxes(-1, -2) + (8 * order**0.5 + 8) * cupy.eye(order, dtype=dtype)

    return shape, general, definite


def _stack_rows(order, dtype):
    shape, general, definite = _matrices(order, dtype, True)
    name = f"{shape[0]} x {order} {dtype}"
    return [
        Row(f"cholesky {name}", lambda xp, a: xp.linalg.cholesky(a), lambda draw: [definite(draw)], target=1),
        Row(
            f"solve {name}",
            lambda xp, a, b: xp.linalg.solve(a, b),
            lambda draw: [definite(draw), draw((*shape[:-1], 1), dtype)],
            target=1,
        ),
        Row(
            f"inv {name}",
            lambda xp, a: xp.linalg.inv(a),
            lambda draw: [general(draw)],
            target=1,
            compared=None,
        ),
    ]


def _large_rows(order, dtype):
    _, general, definite = _matrices(order, dtype, False)
    name, cube = f"{order} {dtype}", order**3
    return [
        Row(
            f"lu_factor {name}",
            lambda xp, a: xp.linalg.lu_factor(a, check_finite=False),
            lambda draw: [general(draw)],
            peer=lambda a: peers.lu_factor(a, check_finite=False),
            flops=2 * cube / 3,
            compared=lambda result: result[0][:64],
        ),
        Row(
            f"cholesky {name}",
            lambda xp, a: xp.linalg.cholesky(a),
            lambda draw: [definite(draw)],
            flops=cube / 3,
        ),
        Row(
            f"qr {name}",
            lambda xp, a: xp.linalg.qr(a),
            lambda draw: [general(draw)],
            flops=8 * cube / 3,
            compared=lambda result: result[1],
        ),
    ]


def _triangular_row(order, columns, dtype):
    return Row(
        f"solve_triangular {order} by {columns} {dtype}",
        lambda xp, a, b: xp.linalg.solve_triangular(a, b, check_finite=False),
        lambda draw: [_matrices(order, dtype, False)[2](draw), draw((order, columns), dtype)],
        peer=peers.solve_triangular,
        flops=order**2 * columns,
    )


ROWS = [
    *(
        row
        for x in ((4, "float32"), (16, "float64"), (32, "float32"), (64, "float32"))
        for row in _stack_rows(*x)
    ),
    *(row for x in ((512, "float32"), (2048, "float64"), (8192, "float32")) for row in _large_rows(*x)),
    _triangular_row(4096, 4096, "float64"),
    _triangular_row(4096, 1, "float64"),
    Row(
        "qr 1000000 by 32 float32",
        lambda xp, a: xp.linalg.qr(a),
        lambda draw: [draw((1_000_000, 32), "float32")],
        compared=lambda result: result[1],
    ),
]
