"""Element-wise work and reductions, which run at the speed of memory."""

from gpu_rows import Row

SIDE = 8192
COUNT = SIDE * SIDE


def _row(name, call, dtype, itemsize, shapes, passes, target=0.85):
    def operands(draw):
        return [draw(shape, dtype) for shape in shapes]

    return Row(f"{name} {dtype}", call, operands, target=target, bytes_moved=passes * COUNT * itemsize)


SQUARE = (SIDE, SIDE)
ROWS = [
    row
    for kind in (("float32", 4), ("float64", 8))
    for row in (
        _row("add", lambda xp, a, b: a + b, *kind, [SQUARE] * 2, 3),
        _row("scale", lambda xp, a: a * 2.5, *kind, [SQUARE], 2),
        _row("add a row", lambda xp, a, b: a + b, *kind, [SQUARE, (SIDE,)], 2),
        _row("difference", lambda xp, a: a[:, 1:] - a[:, :-1], *kind, [SQUARE], 2),
        _row("exp", lambda xp, a: xp.exp(a), *kind, [SQUARE], 2),
        _row("sin", lambda xp, a: xp.sin(a), *kind, [SQUARE], 2),
        _row("transpose", lambda xp, a: xp.ascontiguousarray(a.T), *kind, [SQUARE], 2),
        _row("sum", lambda xp, a: a.sum(), *kind, [SQUARE], 1),
        _row("sum of rows", lambda xp, a: a.sum(axis=1), *kind, [SQUARE], 1),
        _row("sum of columns", lambda xp, a: a.sum(axis=0), *kind, [SQUARE], 1),
        _row("sum of short rows", lambda xp, a: a.sum(axis=1), *kind, [(COUNT // 64, 64)], 1),
        _row("max", lambda xp, a: a.max(), *kind, [SQUARE], 1),
        _row("argmax", lambda xp, a: a.argmax(), *kind, [SQUARE], 1),
        _row("variance", lambda xp, a: a.var(), *kind, [SQUARE], 1),
    )
] + [
    _row("add", lambda xp, a, b: a + b, "float16", 2, [SQUARE] * 2, 3),
    _row("add", lambda xp, a, b: a + b, "int8", 1, [SQUARE] * 2, 3),
    _row("add", lambda xp, a, b: a + b, "complex64", 8, [SQUARE] * 2, 3),
    _row("sum", lambda xp, a: a.sum(), "int32", 4, [SQUARE], 1),
    Row("add 1000 float32", lambda xp, a: a + a, lambda draw: [draw((1000,), "float32")]),
    Row("sum 1000 float32", lambda xp, a: a.sum(), lambda draw: [draw((1000,), "float32")]),
    Row("item", lambda xp, a: a.sum().item(), lambda draw: [draw((1000,), "float32")], compared=None),
]
