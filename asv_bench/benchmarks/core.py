"""Element-wise operations and reductions, each beside NumPy's."""

from ._table import _Table


def _stencil(xp, u):
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


class Map(_Table):
    cases = {
        "add 8": (lambda xp, a, b: a + b, "f8", 8, 8),
        "scale 8": (lambda xp, a: a * 2.0, "f8", 8),
        "add 2e4": (lambda xp, a, b: a + b, "f8", 20_000, 20_000),
        "add 1e7": (lambda xp, a, b: a + b, "f8", 10**7, 10**7),
        "add float16 1e5": (lambda xp, a: a + a, "f2", 10**5),
        "short rows": (lambda xp, a, b: a - b, "f8", (10**5, 3), 3),
        "stencil 500^2": (_stencil, "f8", (500, 500)),
        "transposed copy 2000^2": (lambda xp, a: xp.ascontiguousarray(a.T), "f8", (2000, 2000)),
        "where 1e5": (lambda xp, a: xp.where(a > 5, a, 0.0), "f8", 10**5),
        "exp 1e5": (lambda xp, a: xp.exp(a), "f8", 10**5),
        "log float32 1e5": (lambda xp, a: xp.log(a), "f4", 10**5),
        "sin 1e5": (lambda xp, a: xp.sin(a), "f8", 10**5),
        "element of 8": (lambda xp, a: a[3], "f8", 8),
        "slice of 8^2": (lambda xp, a: a[1:-1, ::2], "f8", (8, 8)),
        "packbits 1e6": (lambda xp, a: xp.packbits(a), "?", 10**6),
        "unpackbits 1e5": (lambda xp, a: xp.unpackbits(a), "u1", 10**5),
        "power 1e5": (lambda xp, a, b: a**b, "f8", 10**5, 10**5),
    }


class Reduce(_Table):
    cases = {
        "sum 8": (lambda xp, a: xp.sum(a), "f8", 8),
        "sum 1e5": (lambda xp, a: xp.sum(a), "f8", 10**5),
        "sum int64 1e5": (lambda xp, a: xp.sum(a), "i8", 10**5),
        "sum columns 1000^2": (lambda xp, a: xp.sum(a, axis=0), "f8", (1000, 1000)),
        "sum columns 1024^2": (lambda xp, a: xp.sum(a, axis=0), "f8", (1024, 1024)),
        "sum short rows": (lambda xp, a: xp.sum(a, axis=1), "f8", (10**5, 3)),
        "max 1e5": (lambda xp, a: xp.max(a), "f8", 10**5),
        "argmax 1e5": (lambda xp, a: xp.argmax(a), "f8", 10**5),
    }
