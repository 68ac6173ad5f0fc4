import itertools
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.contract import ALL_DTYPES
from numr.ops.mapped import Keywords, signature_of
from tests.support.numbers import assert_same

QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=100)
NUMPYS = [x for x in ALL_DTYPES if x.storage.kind == x.kind]
CASTINGS = ["no", "equiv", "safe", "same_kind", "unsafe"]
CPU = nr.Device("cpu")
OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift"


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


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("other", [True, 3, 0.1, 2j, np.float64(0.1), np.int16(3), [3]], ids=repr)
def test_python_scalars_are_weak_and_all_else_is_strong(dtype, other):
    values = np.array([0, 1, 7]).astype(dtype)
    assert_same(nr.asarray(values) + other, values + other)
    assert_same(nr.add(other, values), values + other)


def test_numpy_scalars_keep_their_own_dtypes_and_values():
    x = nr.ones(1, "float32")
    numbers = [np.float64(0.1), 0.1, np.float64(0.2), np.float32(0.1), np.longlong(3), np.float64(0.1)]
    for number in numbers:
        assert_same(x + number, np.ones(1, "float32") + number)
    assert_same(nr.add(np.float32(0.1), 0.1), np.float32(0.1) + 0.1)


def test_numbers_alone_go_to_the_device_of_out():
    for device in ("cpu", "pretend", "cpu"):
        assert nr.add(1, 2, out=nr.zeros(1, int, device=device)).tolist() == [3]
        assert nr.add(1, 2).device == "cpu"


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
        (lambda x: nr.add(x, x, out=[0, 0, 0]), TypeError, "out must be an Array or a NumPy array"),
        (lambda x: nr.add(x, x, out=(x, x)), ValueError, "tuple of 1"),
        (lambda x: nr.add(x, x, out=np.broadcast_to(1, 3)), ValueError, "read-only"),
        (lambda x: nr.add(x, x, out=np.ma.array([1, 2, 3])), TypeError, "mask"),
        (lambda x: nr.add(x, x, out=nr.broadcast_to(x, 3)), ValueError, "read-only"),
        (lambda x: nr.add(1, 1, out=x[0]), TypeError, "cannot be changed"),
        (lambda x: nr.add(x, x, out=x, order="F"), TypeError, "add: unsupported keyword order"),
        (lambda x: nr.add(x, x, out=x, where=x), TypeError, "where must be an array of bool"),
        (lambda x: nr.add(x, x, out=x, where=None), TypeError, "NoneType"),
        (lambda x: nr.add(x, x, out=x, where=[True, False]), ValueError, "do not broadcast"),
        (lambda x: nr.add(x, x, out=x, where=[[True], [False]]), ValueError, "does not fit"),
        (lambda x: nr.add(x, x, out=x, casting="loose"), ValueError, "casting must be one of"),
        (lambda x: nr.add(x, 0.5, dtype="int64"), TypeError, "a Python float cannot be cast to int64"),
        (lambda x: nr.divide(x, x, dtype="int64"), TypeError, "not defined .* with dtype=int64"),
        (lambda x: nr.divmod(x, 2, out=x), TypeError, "tuple of 2"),
        (lambda x: nr.divmod(x, 2, x, out=(x, None)), TypeError, "not both"),
        (lambda x: nr.divmod(x, 2, x, nr.zeros(2, int)), ValueError, "does not fit"),
        (lambda x: nr.divmod(x, 2, x, nr.broadcast_to(x, 3)), ValueError, "read-only"),
        (lambda x: x + "text", TypeError, "str"),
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


@QUICK
@given(mutually_broadcastable_shapes(num_shapes=3, min_side=0, max_side=4, max_dims=4), st.booleans())
def test_operands_and_the_mask_broadcast(shapes, backward):
    rng = np.random.default_rng(0)
    a, b, chance = (np.array(rng.random(shape)) for shape in shapes.input_shapes)
    a, mask = np.flip(a) if backward else a, np.array(chance < 0.5)
    assert_same(nr.subtract(a, b), a - b)
    assert_same(nr.subtract(a, b, where=mask), np.where(mask, a - b, 0))
    old = np.array(rng.random(shapes.result_shape))
    assert_same(nr.subtract(a, b, nr.array(old), where=mask), np.where(mask, a - b, old))


@settings(QUICK, max_examples=400)
@given(
    st.sampled_from(
        ["add", "multiply", "maximum", "remainder", "bitwise_or", "less", "logical_and", "power"]
    ),
    st.lists(st.sampled_from([*NUMPYS, bool, int, float, complex]), min_size=2, max_size=2),
)
def test_promotion_is_numpys(name, kinds):
    operands = [x(1) if isinstance(x, type) else np.ones(1, x.name) for x in kinds]
    assert our_dtype(name, Keywords(), *kinds) == numpys_dtype(name, *operands)


def our_dtype(name, keywords, *kinds):
    try:
        result = signature_of(getattr(nr, name)._op, keywords, CPU, *kinds).result
    except TypeError:
        return None
    return result.name


def numpys_dtype(name, *operands, **keywords):
    try:
        return getattr(np, name)(*operands, **keywords).dtype.name
    except TypeError:
        return None


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("name", ["add", "subtract", "floor_divide", "bitwise_and", "copysign", "negative"])
def test_dtype_and_casting_allow_what_numpy_allows(name):
    for source, dtype, casting in itertools.product(NUMPYS, NUMPYS, CASTINGS):
        count = getattr(np, name).nin
        expected = numpys_dtype(name, *[np.ones(1, source.name)] * count, dtype=dtype.name, casting=casting)
        assert our_dtype(name, Keywords(None, dtype, casting), *[source] * count) == expected


def test_dtype_chooses_the_arithmetic():
    small = nr.asarray([100], "int8")
    assert_same(nr.add(small, 1000, dtype="int64"), np.array([1100]))
    assert_same(nr.subtract([True], [True], dtype=int), np.array([0]))
    assert_same(nr.abs([3 + 4j], dtype="float32"), np.array([5], "float32"))
    assert_same(nr.ldexp([1.5], [2], dtype="float32"), np.array([6], "float32"))
    assert_same(nr.less([0.25], [0.5], dtype=bool), np.array([True]))
    assert_same(nr.add([1.75], [1.75], dtype=int, casting="unsafe"), np.array([2]))


def test_casting_governs_out():
    out = nr.zeros(1, int)
    assert nr.add([1.75], [1.75], out=out, casting="unsafe").tolist() == [3]
    with pytest.raises(TypeError, match="under the rule 'safe'"):
        nr.add([1.0], [1.0], out=nr.zeros(1, "float32"), casting="safe")
    with pytest.warns(np.exceptions.ComplexWarning, match="add: casting complex128 to int64"):
        assert nr.add([1 + 1j], 1, out=out, casting="unsafe").tolist() == [2]


def test_a_mask_keeps_the_bits_of_what_it_leaves():
    out = nr.asarray([2**62 + 1, 5])
    assert nr.add([1.0, 2.0], 1, out, where=[0, 1], casting="unsafe").tolist() == [2**62 + 1, 3]
    assert nr.add([1.0, 2.0], 1, where=False).tolist() == [0, 0]


def test_a_mask_that_overlaps_out_is_read_first():
    flags = nr.asarray([True, True, False, False] * 50)
    expected = np.array(flags)
    np.logical_not(expected[1:], out=expected[1:], where=expected[:-1].copy())
    nr.logical_not(flags[1:], out=flags[1:], where=flags[:-1])
    assert_same(flags, expected)


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.ones(3),
        lambda: np.ones(6)[::-2],
        lambda: np.ones(3, np.dtype(float).newbyteorder()),
        lambda: np.ones(3, [("tag", "u1"), ("value", "f8")])["value"],
    ],
    ids=["plain", "reversed", "swapped", "unaligned"],
)
def test_a_numpy_array_is_written_and_returned(make):
    out = make()
    assert nr.add(out, nr.asarray([1.0, 2.0, 3.0]), out=out) is out
    assert nr.add(out, 10, out=(out,), where=[True, False, True]) is out
    assert out.tolist() == [12, 3, 14]


def test_several_results_may_overwrite_their_operands():
    a, b = nr.asarray([7, -7, 9]), np.array([2, 2, 4])
    whole, rest = nr.divmod(a, b, b, a, where=[True, True, False])
    assert whole is b
    assert rest is a
    assert (b.tolist(), a.tolist()) == ([3, -4, 4], [1, 1, 9])
    fraction, whole = nr.modf([2.5], out=(None, nr.zeros((2, 1))))
    assert (fraction.tolist(), whole.tolist()) == ([[0.5], [0.5]], [[2], [2]])


def test_a_masked_write_counts_once():
    x = nr.zeros(3)
    before = x._owned().writes
    nr.add(x, 1, out=x, where=[True, False, True])
    assert x._owned().writes == before + 1


def test_a_number_that_its_dtype_cannot_hold_is_named():
    with pytest.raises(OverflowError, match=f"{2**70} does not fit int64"):
        nr.arange(2) + 2**70
    with pytest.raises(OverflowError, match="20001 bits"):
        nr.arange(2) + 2**20000
    with pytest.warns(RuntimeWarning, match="1000 is beyond the range of float8_e4m3fn"):
        assert (nr.asarray([448], "float8_e4m3fn") / 1000).tolist() == [1]
