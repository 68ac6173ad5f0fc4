"""The table of op cases, which the modules of tests/cases/ fill, and how a result is judged against it."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES, is_narrow_float

# Each set starts with the dtype of the quick run, which the pretend device has too.
FLOATS = ("float32", "float64", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")
COMPLEX = ("complex64", "complex128")
INTEGERS = ("int32", "int8", "int16", "int64", "uint8", "uint16", "uint32", "uint64")
INEXACT, REAL, BITS = (*FLOATS, *COMPLEX), (*FLOATS, *INTEGERS), (*INTEGERS, "bool")
NUMERIC = (*REAL, *COMPLEX)
ORDERED, EVERY = (*REAL, "bool"), (*NUMERIC, "bool")
assert sorted(EVERY) == sorted(x.name for x in ALL_DTYPES)

#: Where a float comes from integers alone, it is the device's default float.
NARROWED = {nr.float64: nr.float32, nr.complex128: nr.complex64}
_EPSILON = {"bfloat16": 2.0**-7, "float8_e4m3fn": 2.0**-3, "float8_e5m2": 2.0**-2}
_SMALLEST = {"float16": 2.0**-24, "float8_e4m3fn": 2.0**-9, "float8_e5m2": 2.0**-16}


@dataclass(frozen=True)
class Values:
    """An input of the dtype under test, drawn evenly from `low` to `high`. Unsigned ones lose their sign."""

    shape: tuple = (3, 37)
    low: float = -4
    high: float = 4
    nans: bool = False

    def draw(self, rng, dtype):
        real, imag = rng.uniform(self.low, self.high, (2, *self.shape))
        if dtype.kind in "biu":
            whole = np.clip(np.rint(real), np.ceil(self.low), np.floor(self.high))
            return np.asarray(whole if dtype.kind == "i" else abs(whole) % (2 if dtype.kind == "b" else 128))
        values = real + 1j * imag if dtype.kind == "c" else real
        return np.where(self.nans & (rng.random(self.shape) < 0.15), np.nan, values)


@dataclass(frozen=True)
class Slopes:
    """How tests/autograd/test_cases.py differentiates a case, with respect to its `Values`."""

    #: The places of the inputs that have no derivative, such as a special function's order.
    fixed: tuple = ()
    #: Why it has no derivative at all. The test lists the reasons that count.
    exempt: str = ""
    #: Of the central differences.
    step: float = 1e-6
    #: The operation that makes a shape or a choice from values, and so cannot be recorded.
    unrecordable: str = ""


@dataclass(frozen=True)
class Case:
    """`call(xp, *inputs)` must give what it gives on NumPy, or what `reference(*inputs)` gives.

    An input is `Values`, or a NumPy array that keeps its own dtype. NumPy gets narrow floats as float32.
    """

    #: The public names that this covers, such as "cumsum", "Array.sort" or "add.at", with spaces between.
    names: str
    call: Callable
    inputs: tuple = (Values(),)
    dtypes: tuple = EVERY
    reference: Callable | None = None
    #: The error allowed in a float result, in epsilons of its largest element.
    epsilons: float = 0
    #: Integers and bools are taken as the default float, of whatever width they are.
    floats_integers: bool = False
    #: The result's shape, or a check, depends on values, so the host must read some.
    reads_device: bool = False
    #: Tells apart the cases of one name.
    label: str = ""
    slopes: Slopes = Slopes()

    def __str__(self):
        return "-".join([self.names.split()[0], *self.label.split()])

    def arrays(self, dtype):
        """Return fresh inputs on the CPU, which are the same each time."""
        rng, dtype = np.random.default_rng(0), getattr(nr, dtype)
        drawn = (x.draw(rng, dtype) if isinstance(x, Values) else x for x in self.inputs)
        return [
            nr.array(_rounded(x, dtype) if isinstance(source, Values) else x)
            for x, source in zip(drawn, self.inputs, strict=True)
        ]

    def expected(self, dtype):
        def for_numpy(x, source):
            if isinstance(source, Values) and self.floats_integers and x.dtype.kind in "biu":
                return np.asarray(x).astype(float)
            return np.asarray(x).astype("float32" if is_narrow_float(x.dtype) else x.dtype.name)

        inputs = list(map(for_numpy, self.arrays(dtype), self.inputs))
        with np.errstate(all="ignore"):
            return self.reference(*inputs) if self.reference else self.call(np, *inputs)


def _rounded(values, dtype):
    return values.astype(dtype.dtype)


def all_cases():
    modules = sorted(Path(__file__).parents[1].glob("cases/*.py"))
    return [case for x in modules for case in importlib.import_module(f"tests.cases.{x.stem}").CASES]


def case_parameters(allowed=EVERY):
    """Return each case in its first dtype, and then in the others, which belong to the full matrix."""
    return [
        pytest.param(case, dtype, id=f"{case}-{dtype}", marks=[pytest.mark.full] if at else [])
        for case in all_cases()
        for at, dtype in enumerate(x for x in case.dtypes if x in allowed)
    ]


def leaves(result):
    """Return the arrays and numbers of a result that may be nested in tuples and lists."""
    if isinstance(result, tuple | list):
        return [leaf for part in result for leaf in leaves(part)]
    return [result]


def assert_close(ours, expected, epsilons):
    """Compare an Array with NumPy's values. A narrow float may also be off by its one rounding."""
    expected, name = np.asarray(expected), ours.dtype.name
    actual = np.asarray(ours.to_device("cpu"))
    assert actual.shape == expected.shape
    if ours.dtype.kind not in "fc":
        return np.testing.assert_array_equal(actual, expected)
    relative = absolute = 0
    if is_narrow_float(ours.dtype):
        actual, absolute = actual.astype("float32"), _SMALLEST.get(name, 0)
        relative = _EPSILON.get(name) or 2.0**-10
        limit = 448 if name == "float8_e4m3fn" else np.inf
        with np.errstate(over="ignore"):
            expected = np.clip(expected, -limit, limit).astype(ours.dtype.dtype).astype("float32")
    largest = float(np.max(abs(expected[np.isfinite(expected)]), initial=0))
    absolute += epsilons * float(np.finfo(actual.dtype).eps) * largest
    return np.testing.assert_allclose(actual, expected, rtol=relative, atol=absolute)
