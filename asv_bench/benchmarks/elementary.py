"""The elementary functions, each beside NumPy's."""

from ._table import _Table

_UNARY = """sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan
    sinh cosh tanh arcsinh arccosh arctanh sinc angle""".split()  # noqa: SIM905
_REAL_UNARY = ("cbrt", "deg2rad", "rad2deg")
_BINARY = ("hypot", "arctan2", "logaddexp", "logaddexp2", "power")
_SIZE = 10**5


def _row(name, dtype, operands=1):
    low = 1.05 if name == "arccosh" else 0.05

    def draw(rng):
        real, imag = rng.uniform(low, low + 0.9, (2, _SIZE))
        return (real + 1j * imag if dtype.startswith("complex") else real).astype(dtype)

    return lambda xp, *x: getattr(xp, name)(*x), dtype, *[draw] * operands


def _rsqrt(xp, x):
    return xp.rsqrt(x) if hasattr(xp, "rsqrt") else 1 / xp.sqrt(x)


class Elementary(_Table):
    cases = {
        **{f"{f} {t}": _row(f, t) for f in _UNARY for t in ("float32", "float64", "complex128")},
        **{f"{f} {t}": _row(f, t) for f in _REAL_UNARY for t in ("float32", "float64")},
        **{f"{f} {t}": _row(f, t, 2) for f in _BINARY for t in ("float32", "float64")},
        "rsqrt float64": (_rsqrt, "float64", _SIZE),
        "sin of huge angles": (lambda xp, x: xp.sin(x), "float64", lambda rng: rng.uniform(0, 1e20, _SIZE)),
        "exp that underflows": (lambda xp, x: xp.exp(x), "float64", lambda rng: rng.uniform(-1e4, 0, _SIZE)),
    }
