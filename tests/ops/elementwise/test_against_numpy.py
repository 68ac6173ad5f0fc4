"""Each exact function's dtypes and values at the edges, in every dtype."""

import itertools

import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES, NARROW_FLOATS, is_narrow_float
from numr.ops.elementwise.logic import ISNEGINF, ISPOSINF
from numr.ops.mapped import NO_KEYWORDS, signature_of
from tests.support.numbers import any_floats, assert_same, edge_values, pairs
from tests.support.ufuncs import as_tuple, every_code, on_lanes

UNARY = """negative positive abs fabs sign conj square reciprocal floor ceil trunc rint modf frexp signbit
    spacing isnan isinf isfinite logical_not bitwise_invert bitwise_count""".split()  # noqa: SIM905
BINARY = """add subtract multiply divide floor_divide remainder fmod divmod gcd lcm maximum minimum fmax fmin
    heaviside copysign nextafter equal not_equal less less_equal greater greater_equal logical_and logical_or
    logical_xor bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift""".split()  # noqa: SIM905
NUMPYS = [x.name for x in ALL_DTYPES if x.storage.kind == x.kind]
#: Complex results of these are rounded more than once.
ROUNDED = {"abs", "sign", "square", "reciprocal", "multiply", "divide"}
#: Either of 0.0 and -0.0 may be the answer.
EXTREMES = {"maximum", "minimum", "fmax", "fmin"}


def numpy_results(name, *operands):
    """Return NumPy's results, but with the contract's float for integers and its answers for their traps."""
    with np.errstate(all="ignore"):
        results = as_tuple(getattr(np, name)(*operands))
        if results[0].dtype.kind == "f" and all(x.dtype.kind in "biu" for x in operands):
            return as_tuple(getattr(np, name)(*(x.astype(float) for x in operands)))
    if name == "reciprocal" and results[0].dtype.kind in "iu":
        results[0][operands[0] == 0] = 0
    return results


@pytest.mark.parametrize("name", UNARY + BINARY)
def test_values_at_the_edges(name):
    function = getattr(nr, name)
    for dtype in NUMPYS:
        operands = pairs(edge_values(dtype)) if function.nin == 2 else [edge_values(dtype)]
        if (name in ROUNDED and "complex" in dtype) or (name, dtype) == ("spacing", "float16"):
            continue
        if name in ("gcd", "lcm") and dtype in ("int8", "int16"):
            operands = [np.maximum(x, -np.iinfo(dtype).max) for x in operands]  # NumPy's MIN is undefined
        try:
            expected = numpy_results(name, *operands)
        except TypeError:
            with pytest.raises(TypeError, match=f"{name} is not defined for {dtype}"):
                on_lanes(function, *operands)
            continue
        for ours, theirs in zip(as_tuple(on_lanes(function, *operands)), expected, strict=True):
            if name in EXTREMES or (name, dtype) == ("nextafter", "float16"):
                np.testing.assert_array_equal(ours, theirs, strict=True)
            else:
                assert_same(ours, theirs)


@pytest.mark.parametrize("name", [*BINARY, "power", "float_power"])
def test_result_dtypes_of_mixed_operands(name):
    op, cpu = getattr(nr, name)._op, nr.Device("cpu")
    for first, second in itertools.product(NUMPYS, repeat=2):
        dtypes = getattr(nr, first), getattr(nr, second)
        try:
            expected = numpy_results(name, np.ones(1, first), np.ones(1, second))
        except TypeError:
            with pytest.raises(TypeError, match="not defined"):
                signature_of(op, NO_KEYWORDS, cpu, *dtypes)
        else:
            assert list(signature_of(op, NO_KEYWORDS, cpu, *dtypes).results) == [x.dtype for x in expected]


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_every_code_of_a_narrow_float(dtype):
    codes = every_code(dtype)
    functions = {name: getattr(nr, name) for name in UNARY if name != "spacing" and "bitwise" not in name}
    with np.errstate(all="ignore"):
        wide = codes.astype("float32")
        for name, function in {**functions, "isposinf": ISPOSINF, "isneginf": ISNEGINF}.items():
            expected = as_tuple(getattr(np, name)(wide))
            for ours, theirs in zip(as_tuple(on_lanes(function, codes)), expected, strict=True):
                if theirs.dtype == "float32":
                    assert ours.dtype == codes.dtype
                    theirs = np.clip(theirs, -448, 448) if dtype is nr.float8_e4m3fn else theirs
                    ours, theirs = ours.astype("float32"), theirs.astype(codes.dtype).astype("float32")
                assert_same(ours, theirs)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_the_sign_of_a_complex_number(dtype):
    edges, info = edge_values(dtype), np.finfo(dtype)
    np.testing.assert_allclose(on_lanes(nr.sign, edges), np.sign(edges), rtol=2 * info.eps)
    extremes = np.array([(1 - 1j) * float(x) for x in (info.max, info.smallest_subnormal)], dtype)
    np.testing.assert_allclose(on_lanes(nr.sign, extremes), (1 - 1j) / 2**0.5, rtol=2 * info.eps)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_of_any_size(dtype):
    values = any_floats(np.random.default_rng(0), dtype, 3000)
    for name in ("floor", "ceil", "trunc", "modf", "frexp", "spacing"):
        expected = numpy_results(name, values)
        for ours, theirs in zip(as_tuple(on_lanes(getattr(nr, name), values)), expected, strict=True):
            assert_same(ours, theirs)


@pytest.mark.parametrize("dtype", [x for x in ALL_DTYPES if not is_narrow_float(x)], ids=str)
def test_fused_functions_are_their_parts(dtype):
    a, b = pairs(edge_values(dtype.name))
    c = np.roll(a, 5)
    assert_same(on_lanes(nr.add_mul, a, b, c), on_lanes(nr.multiply, on_lanes(nr.add, a, b), c))
    if dtype.kind != "f":
        assert_same(on_lanes(nr.fma, a, b, c), on_lanes(nr.add, on_lanes(nr.multiply, a, b), c))
