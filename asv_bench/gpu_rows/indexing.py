"""Sorts, gathers, scatters and masks. CuPy's scatters use atomics, and so have no fixed order."""

from gpu_rows import Row

COUNT = 1 << 24


def _sorting(name, dtype, shape):
    def operands(draw):
        return [(draw(shape, "float64") * 2**28).astype(dtype)]

    return Row(f"{name} {dtype} {shape}", lambda xp, a: getattr(xp, name)(a), operands, target=0.7)


def _indices(draw, count, length):
    return (abs(draw((count,), "float64")) * 2**40).astype("int64") % length


def _gathering(name, shape, count):
    def operands(draw):
        return [draw(shape, "float32"), _indices(draw, count, shape[0])]

    return Row(name, lambda xp, a, index: a[index], operands, target=0.9)


def _scattering(name, call, dtype, shape, count):
    def operands(draw):
        return [draw(shape, dtype), _indices(draw, count, shape[0]), draw((count, *shape[1:]), dtype)]

    return Row(f"{name} {dtype}", call, operands, compared=None)


def _assign(xp, a, index, values):
    a[index] = values


def _add_at(xp, a, index, values):
    xp.add.at(a, index, values)


def _with_mask(draw):
    return [draw((4 * COUNT,), "float32"), draw((4 * COUNT,), "bool")]


ROWS = [
    _sorting("sort", "int32", (4 * COUNT,)),
    _sorting("sort", "float32", (4 * COUNT,)),
    _sorting("sort", "float64", (COUNT,)),
    _sorting("sort", "float32", (1 << 20,)),
    _sorting("sort", "float32", (1000,)),
    _sorting("argsort", "float32", (COUNT,)),
    _sorting("argsort", "float64", (COUNT,)),
    _sorting("sort", "float32", (COUNT // 32, 32)),
    _sorting("argsort", "float32", (COUNT // 1024, 1024)),
    _sorting("sort", "float32", (256, COUNT // 256)),
    _gathering("gather at random", (COUNT,), COUNT),
    _gathering("gather from a small table", (1000,), 4 * COUNT),
    _gathering("gather rows of 256", (1 << 18, 256), 1 << 18),
    _gathering("gather 1000", (1000,), 1000),
    _scattering("assign at random", _assign, "float32", (COUNT,), COUNT),
    _scattering("assign rows of 256", _assign, "float32", (1 << 18, 256), 1 << 17),
    _scattering("add.at at random", _add_at, "float32", (COUNT,), COUNT),
    _scattering("add.at into 16 bins", _add_at, "float32", (16,), COUNT // 4),
    _scattering("add.at rows of 256", _add_at, "float32", (1 << 14, 256), 1 << 18),
    _scattering("add.at into 1000 bins", _add_at, "int32", (1000,), COUNT),
    Row("flatnonzero", lambda xp, a, mask: xp.flatnonzero(mask), _with_mask, target=1),
    Row("select by a mask", lambda xp, a, mask: a[mask], _with_mask, target=1),
    Row("bincount", lambda xp, a: xp.bincount(a), lambda draw: [_indices(draw, COUNT, 1000)]),
    Row(
        "histogram", lambda xp, a: xp.histogram(a, 100, (-4, 4))[0], lambda draw: [draw((COUNT,), "float64")]
    ),
    Row("unique", lambda xp, a: xp.unique(a), lambda draw: [_indices(draw, COUNT, 1 << 20).astype("int32")]),
]
