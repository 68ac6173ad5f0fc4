import operator

import numpy as np
import pytest

from numr.contract import INTEGERS
from numr.scalar import functions
from tests.support.numbers import any_floats, assert_same, edge_values, pairs
from tests.support.numpy_lanes import evaluate

INTEGER_NAMES = [dtype.name for dtype in INTEGERS]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
ANY_KIND = ["add", "multiply", "isnan", "isinf", "isfinite", *COMPARISONS]
NUMERIC = [*ANY_KIND, "subtract", "negative", "positive", "square", "conj"]
ORDERED = ["floor_divide", "remainder", "absolute"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_invert", "maximum", "minimum"]
SHIFTS = ["bitwise_left_shift", "bitwise_right_shift"]
EXACT = {
    "bool": [*ANY_KIND, *BITWISE, "absolute"],
    **{name: [*NUMERIC, *ORDERED, *BITWISE, *SHIFTS] for name in INTEGER_NAMES},
    **{name: [*NUMERIC, *ORDERED, "divide", "sqrt"] for name in ("float32", "float64")},
    **{name: sorted({*NUMERIC} - {"multiply", "square"}) for name in ("complex64", "complex128")},
}


@pytest.mark.parametrize(("dtype", "name"), [(dtype, name) for dtype in EXACT for name in EXACT[dtype]])
def test_exact_functions_match_numpy_at_the_edges(dtype, name):
    oracle = getattr(np, name)
    operands = pairs(edge_values(dtype))[: oracle.nin]
    with np.errstate(all="ignore"):
        expected = oracle(*operands)
    assert_same(evaluate(getattr(functions, name), *operands), expected)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("name", ["maximum", "minimum"])
def test_extremes_propagate_nan(dtype, name):
    a, b = pairs(edge_values(dtype))
    np.testing.assert_array_equal(evaluate(getattr(functions, name), a, b), getattr(np, name)(a, b))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["floor_divide", "remainder"])
def test_float_division_is_exact_for_any_ratio(dtype, name):
    a, b = pairs(any_floats(np.random.default_rng(0), dtype, 60))
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(a, b)
    assert_same(evaluate(getattr(functions, name), a, b), expected)


@pytest.mark.parametrize("dtype", INTEGER_NAMES)
def test_integer_powers_wrap(dtype):
    values = edge_values(dtype)
    base, exponent = pairs(values, values[values >= 0])
    modulus = 1 << 8 * values.itemsize
    results = evaluate(functions.power, base, exponent).tolist()
    expected = [pow(x, p, modulus) for x, p in zip(base.tolist(), exponent.tolist(), strict=True)]
    assert [x % modulus for x in results] == expected


@pytest.mark.parametrize(
    ("name", "compare"), list(zip(COMPARISONS, ["eq", "ne", "lt", "le", "gt", "ge"], strict=True))
)
def test_int64_and_uint64_compare_exactly(name, compare):
    unsigned = np.append(edge_values("uint64"), np.uint64(2**63 - 1))
    signed, unsigned = pairs(edge_values("int64"), unsigned)
    for a, b in ((signed, unsigned), (unsigned, signed)):
        expected = list(map(getattr(operator, compare), a.tolist(), b.tolist()))
        assert evaluate(getattr(functions, name), a, b).tolist() == expected
