"""The element-wise functions that are not elementary ones, each beside NumPy's."""

from ._table import _Table

N = 10**5


def _integers(dtype):
    return lambda rng: rng.integers(-30_000, 30_000, N).astype(dtype)


def _flags(rng):
    return rng.random(N) < 0.5


def _each(names, dtype, *operands):
    def calling(name):
        return lambda xp, *arrays: getattr(xp, name)(*arrays)

    return {f"{name} {dtype} 1e5": (calling(name), dtype, *operands) for name in names.split()}


def _ours_or(name, numpys):
    """Time a function that NumPy lacks against what its users write instead."""
    return lambda xp, *arrays: getattr(xp, name, numpys)(*arrays)


class Arithmetic(_Table):
    cases = {
        **_each("negative positive abs fabs sign square reciprocal", "f8", N),
        **_each("subtract multiply divide heaviside float_power", "f8", N, N),
        **_each("conj isreal iscomplex", "c16", N),
        "fma 1e5": (_ours_or("fma", lambda a, b, c: a * b + c), "f8", N, N, N),
        "add_mul 1e5": (_ours_or("add_mul", lambda a, b, c: (a + b) * c), "f8", N, N, N),
        "pow_scalar 7 1e5": (lambda xp, a: getattr(xp, "pow_scalar", pow)(a, 7), "f8", N),
        "cube 1e5": (lambda xp, a: a**3, "f8", N),
        "add in place 8": (lambda xp, a, b: a.__iadd__(b), "f8", 8, 8),
        "add under a mask 1e5": (lambda xp, a, b, m: xp.add(a, a, out=b, where=m), "f8", N, N, _flags),
        "outer 300^2": (lambda xp, a: xp.subtract.outer(a, a), "f8", 300),
    }


class Division(_Table):
    cases = {
        **_each("floor_divide remainder fmod divmod", "f8", N, N),
        **_each("floor_divide gcd lcm", "i8", _integers("i8"), N),
        "trunc_divide 1e5": (_ours_or("trunc_divide", lambda a, b: (a / b).astype(int)), "i8", N, N),
        **{f"{x} // 7 1e5": (lambda xp, a: a // 7, x, _integers(x)) for x in ("i2", "i4", "i8")},
        **{f"{x} % 7 1e5": (lambda xp, a: a % 7, x, _integers(x)) for x in ("i4", "i8")},
    }


class Floats(_Table):
    cases = {
        **_each("floor ceil trunc fix rint modf frexp signbit spacing nan_to_num", "f8", N),
        **_each("copysign nextafter", "f8", N, N),
        "ldexp 1e5": (lambda xp, a, k: xp.ldexp(a, k), "f8", N, lambda rng: rng.integers(-9, 9, N, "i4")),
        "round 2 1e5": (lambda xp, a: xp.round(a, 2), "f8", N),
        "round int64 -2 1e5": (lambda xp, a: xp.round(a, -2), "i8", _integers("i8")),
    }


class Logic(_Table):
    cases = {
        **_each("isnan isinf isfinite isposinf isneginf", "f8", N),
        **_each("equal not_equal less less_equal greater greater_equal", "f8", N, N),
        **_each("maximum minimum fmax fmin isclose allclose array_equal array_equiv", "f8", N, N),
        **_each("logical_and logical_or logical_xor", "bool", _flags, _flags),
        **_each("logical_not", "bool", _flags),
        **_each("bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift", "i4", N, N),
        **_each("bitwise_invert bitwise_count", "i4", N),
        "clip 1e5": (lambda xp, a: xp.clip(a, 3, 7), "f8", N),
        "where 8": (lambda xp, a: xp.where(a > 5, a, 0.0), "f8", 8),
        "select 1e5": (lambda xp, a, m, n: xp.select([m, n], [a, 1.0]), "f8", N, _flags, _flags),
        "piecewise 1e5": (lambda xp, a, m: xp.piecewise(a, [m], [xp.negative, 1]), "f8", N, _flags),
    }
