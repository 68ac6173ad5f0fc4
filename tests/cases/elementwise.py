"""Element-wise arithmetic, rounding, comparisons, choices and bit operations."""

import numpy as np

from tests.support.cases import (
    BITS,
    COMPLEX,
    EVERY,
    FLOATS,
    INTEGERS,
    NUMERIC,
    ORDERED,
    REAL,
    Case,
    Slopes,
    Values,
)

ONE, TWO = (Values(),), (Values(), Values((37,)))
NANS = (Values(nans=True), Values((37,), nans=True))
DIVISION = (Values(low=-100, high=100), Values((37,), 1, 9))
LONG = (Values((5000,), -100, 100),)
MASK = np.arange(37) % 3 == 0
SPECIAL = np.array([1.5, np.inf, -np.inf, np.nan, -0.0], "float32")
#: NumPy gets a narrow float as a float32, whose neighbours and roundings on the way are not its own.
MACHINE = ("float32", "float64")


def each(names, inputs, dtypes, **options):
    """Return a case for each function. Its other names follow it after "=", and must give the same."""

    def case(aliases):
        def call(xp, *operands):
            return [getattr(xp, name)(*operands) for name in aliases]

        def reference(*operands):
            return [getattr(np, aliases[0])(*operands)] * len(aliases)

        return Case(" ".join(aliases), call, inputs, dtypes, reference, **options)

    return [case(entry.split("=")) for entry in names.split()]


def keywords(xp, a, b, mask):
    out = xp.array(a)
    return [xp.add(a, b, out=(out,), where=mask), xp.add(a, b, dtype="complex64", casting="unsafe")]


def by_scalars(xp, a):
    return [xp.floor_divide(a, 7), xp.remainder(a, 10), xp.divmod(a, 3), xp.fmod(a, 7), a // 1]


def pieces(xp, a):
    return xp.piecewise(a, [a < 1, a > 2], [lambda part: part + part, 1, xp.abs])


PYTHON_BOOL = Slopes(unrecordable="record")

CASES = [
    *each("add", TWO, EVERY),
    *each("subtract", TWO, NUMERIC),
    *each("multiply", TWO, EVERY, epsilons=1),
    *each("divide=true_divide", DIVISION, NUMERIC, epsilons=2, floats_integers=True),
    *each("negative positive", ONE, NUMERIC),
    *each("square abs=absolute conj=conjugate", ONE, EVERY, epsilons=1),
    *each("sign", (Values(nans=True),), NUMERIC, epsilons=2),
    *each("reciprocal", (Values(low=1),), NUMERIC, epsilons=2),
    *each("fabs", ONE, ORDERED, floats_integers=True),
    *each("heaviside copysign", TWO, ORDERED, floats_integers=True),
    Case("add", keywords, (*TWO, MASK), ("float32", "int16", "complex64"), label="keywords"),
    Case("subtract.outer", lambda xp, a, b: xp.subtract.outer(a, b), TWO, NUMERIC),
    Case("fma", lambda xp, a, b: xp.fma(a, b, a), TWO, reference=lambda a, b: a * b + a, epsilons=2),
    Case(
        "add_mul", lambda xp, a, b: xp.add_mul(a, b, a), TWO, reference=lambda a, b: (a + b) * a, epsilons=1
    ),
    *each("floor_divide remainder=mod fmod divmod", DIVISION, REAL),
    Case("floor_divide", by_scalars, LONG, INTEGERS, label="by scalars"),
    Case(
        "trunc_divide",
        lambda xp, a, b: xp.trunc_divide(a, b),
        DIVISION,
        REAL,
        reference=lambda a, b: np.trunc(a / b).astype(a.dtype),
    ),
    *each("gcd lcm", DIVISION, INTEGERS),
    *each("power=pow", (Values(low=1), Values((37,), 0, 3)), NUMERIC, epsilons=8, reads_device=True),
    *each("float_power", (Values(low=1), Values((37,))), ("float64", "complex128"), epsilons=16),
    Case(
        "pow_scalar",
        lambda xp, a: [xp.pow_scalar(a, 3.0), xp.pow_scalar(a, 5)],
        (Values(low=-2, high=2),),
        NUMERIC,
        reference=lambda a: [a**3, a**5],
        epsilons=4,
    ),
    *each("floor ceil trunc=fix", ONE, ORDERED),
    *each("rint", ONE, EVERY, floats_integers=True),
    *each("modf frexp", ONE, ORDERED, floats_integers=True),
    Case(
        "round around", lambda xp, a: [xp.round(a), xp.round(a, 1), xp.around(a, decimals=-1)], LONG, NUMERIC
    ),
    *each("signbit", ONE, ORDERED),
    *each("nextafter", TWO, MACHINE),
    *each("spacing", ONE, MACHINE),
    *each("ldexp", (Values(), np.arange(37, dtype="int32") % 7 - 3), FLOATS),
    Case("nan_to_num", lambda xp, a: [xp.nan_to_num(a), xp.nan_to_num(a, nan=2)], NANS[:1]),
    *each("maximum minimum fmax fmin", NANS, EVERY),
    Case(
        "clip",
        lambda xp, a, b: [xp.clip(a, b, 3), xp.clip(a, min=1), xp.clip(a, None, b), xp.clip(a, None, None)],
        NANS,
        NUMERIC,
    ),
    Case("where", lambda xp, a, b, m: [xp.where(m, a, b), xp.where(m, a, False)], (*TWO, MASK)),
    Case(
        "where",
        lambda xp, a: xp.where(a > 1),
        dtypes=REAL,
        reads_device=True,
        label="alone",
        slopes=Slopes(unrecordable="where"),
    ),
    Case("select", lambda xp, a, b, m: xp.select([m, a > b], [a, b], 1), (*TWO, MASK)),
    Case("piecewise", pieces, dtypes=REAL, reads_device=True, slopes=Slopes(unrecordable="piecewise")),
    *each("equal not_equal less less_equal greater greater_equal", NANS, EVERY),
    *each("logical_and logical_or logical_xor", TWO, ("bool", *NUMERIC)),
    *each("logical_not isnan isinf isfinite isreal iscomplex isrealobj iscomplexobj", NANS[:1], EVERY),
    *each("isposinf isneginf", (SPECIAL,), ("float32",)),
    Case("isclose", lambda xp, a, b: [xp.isclose(a, b), xp.isclose(a, b, 0.25, 1, equal_nan=True)], NANS),
    Case(
        "allclose",
        lambda xp, a, b: [xp.allclose(a, b), xp.allclose(a, b, atol=20)],
        TWO,
        reads_device=True,
        slopes=PYTHON_BOOL,
    ),
    Case(
        "array_equal",
        lambda xp, a, b: [xp.array_equal(a, a), xp.array_equal(a, a, equal_nan=True), xp.array_equal(a, b)],
        NANS,
        slopes=PYTHON_BOOL,
        reads_device=True,
    ),
    Case(
        "array_equiv",
        lambda xp, a, b: [xp.array_equiv(a, b), xp.array_equiv(b, b[None])],
        TWO,
        slopes=PYTHON_BOOL,
        reads_device=True,
    ),
    Case("real imag", lambda xp, a: [xp.real(a), xp.imag(a)], dtypes=(*COMPLEX, *ORDERED)),
    *each("bitwise_and bitwise_or bitwise_xor", TWO, BITS),
    *each("bitwise_invert=invert=bitwise_not bitwise_count", ONE, BITS),
    *each("bitwise_left_shift=left_shift bitwise_right_shift=right_shift", DIVISION, BITS),
]
