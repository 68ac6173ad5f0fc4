import operator

import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES, NARROW_FLOATS
from tests.support.numbers import assert_same

UNARY = "negative positive square abs conj isnan isinf isfinite bitwise_invert sqrt exp log sin cos"
BINARY = """add subtract multiply divide floor_divide remainder power maximum minimum equal not_equal less
    less_equal greater greater_equal
    bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"""
OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift"


def assert_agrees(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    tolerance = 4 * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
    np.testing.assert_allclose(actual, expected, rtol=tolerance, strict=True)


@pytest.mark.parametrize("dtype", ["bool", "int64", "float16", "float64", "complex64"])
@pytest.mark.parametrize("name", f"{UNARY} {BINARY}".split())
def test_each_function_is_numpys(name, dtype):
    oracle = getattr(np, name)
    operands = [np.array(x).astype(dtype) for x in ([[1], [3], [4]], [1, 2, 3])][: oracle.nin]
    try:
        expected = oracle(*operands)
    except TypeError:
        with pytest.raises(TypeError, match=f"{name} is not defined for {dtype}"):
            getattr(nr, name)(*operands)
        return
    if dtype == "bool" and expected.dtype == np.float16:
        expected = oracle(*(x.astype(float) for x in operands))  # the contract's default float
    assert_agrees(getattr(nr, name)(*operands), expected)


@pytest.mark.parametrize("name", OPERATORS.split())
def test_operators_with_reflection_and_in_place(name):
    plain, in_place = (getattr(operator, f"__{prefix}{name}__") for prefix in ("", "i"))
    a = np.array([5, 3, 1], float if name == "truediv" else int)
    x = nr.array(a)
    for ours, theirs in (((x, x), (a, a)), ((x, 3), (a, 3)), ((3, x), (3, a)), ((a, x), (a, a))):
        assert isinstance(plain(*ours), nr.Array)
        assert_same(plain(*ours), plain(*theirs))
    assert in_place(x, 3) is x
    assert_same(x, plain(a, 3))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "float32", "complex64"])
@pytest.mark.parametrize("other", [True, 3, 0.1, 2j, np.float64(0.1), np.int16(3), [3]], ids=repr)
def test_python_scalars_are_weak_and_all_else_is_strong(dtype, other):
    values = np.array([0, 1, 7]).astype(dtype)
    assert_same(nr.asarray(values) + other, values + other)
    assert_same(nr.add(other, values), values + other)


def test_weak_and_strong_float64_are_told_apart():
    assert nr.where(nr.asarray([True]), nr.ones(1, "f4"), 0.5).dtype is nr.float32
    assert nr.where(1.0, 2, nr.ones(1, "f4")).dtype is nr.float32
    assert nr.where(1.0, 2, nr.ones(1, "f8")).dtype is nr.float64
    assert nr.where(1.0, 2, 0.1).item() == 2.0


def test_equal_python_numbers_are_not_confused():
    x = nr.ones(1)
    assert [(x / zero).item() for zero in (0.0, -0.0, 0, False, -0.0)] == [
        np.inf,
        -np.inf,
        np.inf,
        np.inf,
        -np.inf,
    ]


def test_python_scalars_alone_give_a_scalar():
    result = nr.add(1, 2.5)
    assert (result.shape, result.dtype, hash(result)) == ((), nr.float64, hash(3.5))


def test_a_python_integer_must_fit_the_dtype_of_the_work():
    small = nr.asarray([100], "int8")
    with pytest.raises(OverflowError):
        small + 1000
    assert (small / 1000).tolist() == [0.1]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "uint64"])
@pytest.mark.parametrize(
    "number", [-(10**400), -1, 1, 300, 2**63, 2**64 - 1, 2**64], ids=lambda x: f"{x:x}"[:20]
)
def test_integers_compare_exactly_with_any_python_integer(dtype, number):
    values = np.array([0, 1, -1, 2**63 - 1]).astype(dtype)
    x = nr.asarray(values)
    assert (x < number).tolist() == nr.greater(number, x).tolist() == [v < number for v in values.tolist()]
    assert (x == number).tolist() == [v == number for v in values.tolist()]


def test_signed_and_unsigned_compare_without_a_float():
    signed, unsigned = nr.asarray([2**63 - 1, -1]), nr.asarray([2**63, 2**64 - 1], "uint64")
    assert (signed < unsigned).tolist() == (signed != unsigned).tolist() == [True, True]


def test_integers_wrap_and_division_never_traps():
    x = nr.asarray([127, -128], "int8")
    assert ((x + 1).tolist(), abs(x).tolist(), (-x).tolist()) == ([-128, -127], [127, -128], [-127, -128])
    assert ((x // 0).tolist(), (x % 0).tolist(), (x // -1).tolist()) == ([0, 0], [0, 0], [-127, -128])
    assert ((x << 8).tolist(), (x >> 8).tolist()) == ([0, 0], [0, -1])


@pytest.mark.parametrize(
    ("dtype", "exponent", "result"),
    [
        ("int8", 2, "int8"),
        ("int8", 3, "int8"),
        ("int8", 2.0, "float64"),
        ("int8", -1, "float64"),
        ("uint8", -2, "float64"),
        ("int8", 0.5, "float64"),
        ("bool", 2, "int64"),
        *(("float32", exponent, "float32") for exponent in (2, 0.5, -1, 3, 0, -2.5)),
        ("complex64", 3, "complex64"),
    ],
)
def test_a_python_exponent_decides_the_dtype(dtype, exponent, result):
    values = np.array([1, 2, 5]).astype(dtype)
    assert_agrees(nr.asarray(values) ** exponent, values.astype(result) ** exponent)


@pytest.mark.parametrize("exponent", [127, 128, 200, 10**30 + 1])
def test_any_whole_power_of_an_integer_wraps(exponent):
    values = np.arange(256, dtype=np.uint8)
    expected = np.array([pow(x, exponent, 256) for x in range(256)], np.uint8)
    assert_same(nr.asarray(values.view(np.int8)) ** exponent, expected.view(np.int8))


def test_integers_refuse_an_array_of_negative_powers():
    for base in (2, [2, 2], nr.asarray([2, 2])):
        with pytest.raises(ValueError, match="negative powers"):
            nr.power(base, [1, -1])
    assert nr.power(2.0, [1, -1]).tolist() == [2, 0.5]


@pytest.mark.parametrize("dtype", NARROW_FLOATS, ids=str)
def test_narrow_floats_compute_in_float32_and_round_once(dtype):
    x = nr.asarray([0.3, 1.7, -5.0], dtype)
    wide = x.astype("float32")
    assert (x * x).dtype is (x + 1).dtype is nr.exp(x).dtype is dtype
    assert (x * x).tolist() == (wide * wide).astype(dtype).tolist()
    assert (x + 1).tolist() == (wide + 1).astype(dtype).tolist()
    assert nr.exp(x).tolist() == nr.exp(wide).astype(dtype).tolist()


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_where_in_every_dtype(dtype):
    chosen = nr.where([[0.0], [np.nan]], nr.asarray([1, 0], dtype), nr.asarray(1, dtype))
    assert (chosen.dtype, chosen.tolist()) == (dtype, [[1, 1], [1, 0]])


def test_out_takes_a_broadcast_and_cast_result():
    out = nr.zeros((2, 2), "float32")
    assert nr.add(nr.asarray([127, 1], "int8"), 1, out) is out
    assert out.tolist() == [[-128, 2], [-128, 2]]
    assert nr.sqrt(4, out=out).tolist() == [[2, 2], [2, 2]]


def test_in_place_operations_read_the_old_values():
    values = np.arange(130.0 * 130).reshape(130, 130)
    x = nr.array(values)
    x += x.T
    x -= x[0]
    assert_same(x, (values + values.T) - (values + values.T)[0])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x + nr.ones((2, 2)), ValueError, r"add: the shapes \(3,\) and \(2, 2\)"),
        (lambda x: nr.add(x, nr.ones((2, 3), int), out=x), ValueError, r"\(2, 3\) does not fit.*\(3,\)"),
        (lambda x: nr.add(x, 0.5, out=x), TypeError, "float64 result cannot be stored as int64"),
        (lambda x: nr.add(x, x, out=np.ones(3, int)), TypeError, "out must be an Array"),
        (lambda x: nr.add(x, x, out=nr.broadcast_to(x, 3)), ValueError, "read-only"),
        (lambda x: nr.add(1, 1, out=x[0]), TypeError, "cannot be changed"),
        (lambda x: nr.add(x, x, where=True), TypeError, "where"),
        (lambda x: x + "text", TypeError, "dtype"),
        (lambda x: x + None, TypeError, "NoneType"),
        (lambda x: x & 1.5, TypeError, "int64 and a Python float"),
    ],
)
def test_bad_arguments_raise_and_change_nothing(call, error, message):
    x = nr.asarray([1, 2, 3])
    with pytest.raises(error, match=message):
        call(x)
    assert x.tolist() == [1, 2, 3]


def test_empty_operands():
    assert (nr.ones((0, 3)) + nr.ones(3)).shape == (0, 3)
    assert nr.power(nr.ones(0, int), nr.ones(0, int)).shape == (0,)


def test_real_and_imag_are_views():
    z = nr.asarray([1 + 2j, 3 + 4j], "complex64")
    z.real[0], z.imag[1] = 7, 8
    assert (z.tolist(), z.imag.dtype) == ([7 + 2j, 3 + 8j], nr.float32)
    assert {z[0].real, z[0].imag, z.real[1].imag} == {7, 2, 0}
    with pytest.raises(ValueError, match="read-only"):
        z.real.imag[0] = 1
