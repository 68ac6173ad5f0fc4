import base64
import copy
import math
import numbers
import operator
import pickle
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse

import numr as nr


def test_attributes_are_numpys():
    source = np.zeros((4, 6), "float32")[::2, ::-3]
    x = nr.asarray(source)
    for name in ("shape", "ndim", "size", "dtype", "strides", "itemsize", "nbytes"):
        assert getattr(x, name) == getattr(source, name), name
    assert (len(x), x.device) == (2, "cpu")


ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and_",
    "or_",
    "xor",
    "lshift",
    "rshift",
]


@pytest.mark.parametrize("name", [*ARITHMETIC, "lt", "le", "gt", "ge", "eq", "ne"])
def test_operators_work_from_both_sides_and_in_place(name):
    function = getattr(operator, name)
    a, b = np.array([7, 2, 3]), np.array([2, 5, 3])
    for left, right in ((nr.asarray(a), b), (a, nr.asarray(b)), (a.tolist(), nr.asarray(b))):
        result = function(left, right)
        assert isinstance(result, nr.Array)
        assert result.tolist() == function(a, b).tolist()
    in_place = getattr(operator, f"i{name.rstrip('_')}", None)
    if in_place and name != "truediv":
        x = nr.array(a)
        assert in_place(x, b) is x
        assert x.tolist() == function(a, b).tolist()


def test_numpys_in_place_operators_write_in_place():
    target = alias = np.ones((2, 2), "float32")
    target += nr.ones(2)
    target *= nr.ones(3).sum()
    for row in target:
        row -= nr.asarray([1, 2])
    assert target is alias
    assert alias.tolist() == [[5, 4], [5, 4]]


def test_divmod_works_from_both_sides():
    assert [x.tolist() for x in divmod(nr.asarray([7, -7]), 2)] == [[3, -4], [1, 1]]
    assert [x.tolist() for x in divmod(7, nr.asarray([2, -2]))] == [[3, -4], [1, -1]]


def test_a_type_that_answers_for_itself_is_asked():
    class OptsOut:
        __array_ufunc__ = None

        def __radd__(self, other):
            return "theirs"

    assert nr.ones(2) + OptsOut() == "theirs"
    assert (nr.ones(2) * np.ma.array([1.0, 2.0], mask=[True, False])).tolist() == [None, 2]
    assert (nr.ones(2) @ scipy.sparse.eye_array(2)).tolist() == [1, 1]


def test_an_integer_scalar_repeats_a_sequence():
    two = nr.asarray([2])[0]
    assert ([0] * two, two * "-", float(two * 1.5)) == ([0, 0], "--", 3)


@pytest.mark.parametrize("other", [None, "text", np.str_("text"), object()])
def test_no_element_equals_what_is_no_number(other):
    x = nr.ones(2)
    assert ((x == other).tolist(), x[x != other].tolist()) == ([False, False], [1, 1])
    assert (x[0] == other, other in x, 1 in x, 2 in x) == (False, False, True, False)


def test_an_object_that_is_no_array_is_asked_for_its_answer():
    class Unit:
        def __rmul__(self, other):
            return "theirs"

    assert nr.ones(2) * Unit() == "theirs"
    with pytest.raises(TypeError, match="Fraction"):
        operator.eq(nr.ones(2), Fraction(1))
    with pytest.raises(TypeError, match="NoneType"):
        nr.ones(2) + None


def test_beside_pythons_other_objects_a_scalar_is_its_number():
    two = total = nr.asarray([2])[0]
    total += Fraction(1, 2)
    assert (total, Fraction(1, 2) ** two, divmod(two, Fraction(3, 2))) == (2.5, 0.25, (1, 0.5))
    assert (two == Decimal(2), two < Fraction(5, 2), two != Fraction(2)) == (True, True, False)
    assert timedelta(1) * two == two * timedelta(1) == timedelta(2)
    assert two * np.timedelta64(1, "s") == np.timedelta64(2, "s")


def test_a_scalar_stays_one_when_its_axes_are_rearranged():
    two = nr.asarray([2])[0]
    assert {two.T, two.squeeze(), two.reshape(())} == {2}
    assert not isinstance(two, Iterable)


def test_bytes_are_those_of_the_elements():
    assert bytes(nr.arange(3)) == bytes(np.arange(3))
    assert nr.frombuffer(nr.arange(3), int).tolist() == [0, 1, 2]


def test_an_array_keeps_its_shape_and_says_what_to_do_instead():
    x = nr.ones(4)
    with pytest.raises(AttributeError, match=r"reshape\(\(2, 2\)\)"):
        x.shape = (2, 2)
    with pytest.raises(ValueError, match="delete"):
        del x[0]


def test_a_0d_array_as_an_index_gives_a_copy_and_a_scalar_gives_a_view():
    x = nr.zeros((2, 2))
    x[nr.asarray(0)][0] = x[np.asarray(0)][1] = x[nr.arange(2)[1]][0] = 1
    assert x.tolist() == [[0, 0], [1, 0]]


def test_the_conjugate_method_leaves_a_real_array_as_it_is():
    x = nr.asarray([True])
    assert x.conj() is x


def test_an_element_is_a_value():
    x = nr.asarray([1.0, 2.0, 3.0])
    x[0], x[2] = x[2], x[0]
    first, *_ = x
    total = earlier = x.sum()
    total += first
    x[...] = 0
    assert (float(first), float(earlier), float(total)) == (3, 6, 9)


def test_nothing_can_change_a_scalar():
    scalar = nr.asarray([5])[0]
    with pytest.raises(TypeError, match="cannot be changed"):
        scalar[...] = 1
    with pytest.raises(TypeError, match="cannot be changed"):
        nr.add(1, 1, out=scalar)
    for alias in (scalar[None], scalar[...], scalar.reshape(1), nr.asarray(scalar), np.asarray(scalar)):
        alias[...] = 0
    assert int(scalar) == 5


def test_a_scalar_behaves_as_a_number():
    two, nan = nr.asarray([2])[0], nr.asarray([np.nan])[0]
    assert {2: "found"}[two] == "found"
    assert hash(nan) == hash(nan)
    assert ("abc"[two], list(range(two)), f"{two / 3:.2f}", round(two / 3, 1)) == ("c", [0, 1], "0.67", 0.7)
    assert [f(two / -3) for f in (math.trunc, math.floor, math.ceil, round)] == [0, -1, 0, -1]
    assert (two.is_integer(), (two / 8).is_integer(), (two / 8).as_integer_ratio()) == (True, False, (1, 4))
    assert isinstance(two, numbers.Number)
    assert ("%d %.1f" % (two, two), f"{two}", f"{two:03d}") == ("2 2.0", "2", "002")  # noqa: UP031
    assert nr.asarray([two, two]).tolist() == [2, 2]
    with pytest.raises(TypeError, match="unhashable"):
        hash(nr.ones(()))


@pytest.mark.parametrize("convert", [bool, float, int, operator.index, nr.Array.item])
def test_many_elements_are_no_number(convert):
    with pytest.raises((TypeError, ValueError), match=r"shape \(2,\)"):
        convert(nr.asarray([1, 2]))


def test_a_dtype_converts_as_numpys_scalar_types_do():
    assert repr(nr.float32(0.1)) == "Array(0.1, dtype=float32)"
    assert hash(nr.int8(3)) == 3
    assert nr.uint8([1, 2]).tolist() == [1, 2]
    assert (nr.float32.type, nr.int16.char, nr.uint8.str) == (np.float32, "h", "|u1")


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_are_independent(duplicate):
    x = nr.asarray([[1, 2], [3, 4]], "bfloat16").T
    other = duplicate(x)
    other[0, 0] = 9
    assert (x.tolist(), other.tolist(), other.dtype) == ([[1, 3], [2, 4]], [[9, 3], [2, 4]], "bfloat16")
    assert hash(duplicate(x[1, 1])) == hash(4)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_pickles_arrays_scalars_dtypes_and_methods(protocol):
    x = nr.arange(6.0).reshape(2, 3)
    kept = x.T, x[1, 1], x.dtype, nr.add, nr.add.outer
    array, scalar, dtype, function, method = pickle.loads(pickle.dumps(kept, protocol))
    assert (array.tolist(), {scalar}) == (x.T.tolist(), {4})
    assert (dtype, function, method) == kept[2:]


#: `asarray([[1.5, -2]], "bfloat16")`, pickled in format 1. Every later version must read it.
FORMAT_1 = """
gASVxgAAAAAAAACMD251bXIuY29yZS5hcnJheZSMB3Jlc3RvcmWUk5QoSwGMFm51bXB5Ll9jb3JlLm11bHRpYXJyYXmUjAxfcmVj
b25zdHJ1Y3SUk5SMBW51bXB5lIwHbmRhcnJheZSTlEsAhZRDAWKUh5RSlChLAUsBSwKGlGgGjAVkdHlwZZSTlIwCdTKUiYiHlFKU
KEsDjAE8lE5OTkr/////Sv////9LAHSUYolDBMA/AMCUdJRijAhiZmxvYXQxNpSMA2NwdZSIdJRSlC4=
"""


def test_format_1_pickles_open():
    x = pickle.loads(base64.b64decode(FORMAT_1))
    assert (x.tolist(), x.dtype) == ([[1.5, -2]], "bfloat16")


def test_a_later_pickle_format_is_refused():
    restore, (_, *fields) = nr.ones(1).__reduce_ex__(5)
    with pytest.raises(ValueError, match="format 3"):
        restore(3, *fields)


def test_devices():
    assert nr.Device("cpu") is pickle.loads(pickle.dumps(nr.ones(1).device))
    with pytest.raises(ValueError, match="no device 'tpu'"):
        nr.ones(1, device="tpu")
    with pytest.raises(TypeError, match="asarray"):
        nr.Array([1])


def test_a_scalar_can_be_compared_approximately():
    total = nr.asarray([0.1, 0.2]).sum()
    assert total == pytest.approx(0.3)
    assert total != pytest.approx(0.31)
    assert pytest.approx(total) == 0.3
