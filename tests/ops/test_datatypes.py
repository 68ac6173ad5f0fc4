import itertools

import ml_dtypes
import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.contract import ALL_DTYPES, COMPLEX, FLOATS, INTEGERS

ADDED = (nr.bfloat16, nr.float8_e4m3fn, nr.float8_e5m2)
IN_NUMPY = [x for x in ALL_DTYPES if x not in ADDED]
FAMILIES = [
    "generic",
    "number",
    "integer",
    "signedinteger",
    "unsignedinteger",
    "inexact",
    "floating",
    "complexfloating",
]
LIMITS = """bits eps epsneg iexp machep max maxexp min minexp negep nexp nmant precision resolution
    smallest_normal smallest_subnormal tiny""".split()  # noqa: SIM905


@pytest.mark.parametrize("dtype", [*FLOATS, *COMPLEX], ids=str)
def test_finfo_agrees_with_numpy_and_ml_dtypes(dtype):
    ours, theirs = nr.finfo(dtype), ml_dtypes.finfo(dtype.dtype)
    assert {x: getattr(ours, x) for x in LIMITS} == {x: float(getattr(theirs, x)) for x in LIMITS}
    assert ours.dtype == theirs.dtype
    assert type(ours.max) is float


def test_iinfo_agrees_with_numpy():
    for dtype in INTEGERS:
        ours, theirs = nr.iinfo(dtype), np.iinfo(dtype.name)
        assert (ours.min, ours.max, ours.bits, ours.dtype) == (theirs.min, theirs.max, theirs.bits, dtype)


def test_limits_take_values_too_and_refuse_the_wrong_kind():
    assert nr.finfo(nr.zeros(1, "float32")).bits == nr.iinfo(np.int32(1)).bits == 32
    assert nr.finfo(1.0).bits == nr.iinfo(1).bits == nr.finfo(float).bits == 64
    with pytest.raises(ValueError, match="iinfo"):
        nr.finfo("int8")
    with pytest.raises(ValueError, match="bool is no integer"):
        nr.iinfo(bool)


def test_families_have_numpys_members_whichever_library_asks():
    for dtype, name in itertools.product(IN_NUMPY, FAMILIES):
        expected = np.issubdtype(dtype.name, getattr(np, name))
        for asker, owner in itertools.product((nr, np), repeat=2):
            assert asker.issubdtype(dtype, getattr(owner, name)) is expected, (dtype, name)
    for inner, outer in itertools.product(FAMILIES, repeat=2):
        expected = np.issubdtype(getattr(np, inner), getattr(np, outer))
        assert nr.issubdtype(getattr(nr, inner), getattr(nr, outer)) is expected


def test_the_added_floats_are_floating():
    for dtype in ADDED:
        for library in (nr, np):
            members = [x for x in FAMILIES if nr.issubdtype(dtype, getattr(library, x))]
            assert members == ["generic", "number", "inexact", "floating"]
        assert np.issubdtype(dtype, nr.floating)
        assert nr.isdtype(dtype, "real floating")
        assert not nr.issubdtype(dtype, dtype.storage)


def test_dtypes_that_numr_lacks_can_be_asked_about():
    assert not nr.issubdtype(np.dtype("U3"), nr.number)
    assert not nr.issubdtype(nr.float32, np.datetime64)
    assert nr.issubdtype(np.longdouble, nr.floating)


def test_scalar_results_are_instances_of_their_families():
    x = nr.asarray([1.0])
    assert isinstance(x[0], nr.floating)
    assert isinstance(np.int8(1), nr.integer)
    assert not isinstance(x[0], nr.integer)
    assert not isinstance(x, nr.floating)


def test_isdtype_agrees_with_numpy():
    kinds = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating"]
    for dtype, kind in itertools.product(IN_NUMPY, [*kinds, "numeric", np.int8, ("bool", np.float32), ()]):
        assert nr.isdtype(dtype, kind) is np.isdtype(dtype.dtype, kind)
    with pytest.raises(ValueError, match="'float' is no kind"):
        nr.isdtype(nr.float32, "float")


def test_promotion_and_casting_agree_with_numpy():
    for a, b in itertools.product(IN_NUMPY, repeat=2):
        assert nr.promote_types(a, b) == nr.result_type(nr.empty(0, a), b) == np.promote_types(a, b)
        assert nr.can_cast(nr.empty(0, a), b) == np.can_cast(a.dtype, b)
    for dtype, other in itertools.product(
        IN_NUMPY, (True, 300, 1.0, 1j, float, np.float64(1), np.ones(1, "i2"))
    ):
        assert nr.result_type(dtype, other) == np.result_type(dtype.dtype, other)


@pytest.mark.parametrize(
    "row",
    [
        "bfloat16 | float16 | float32",
        "float8_e4m3fn | float8_e5m2 | float16",
        "float8_e4m3fn float8_e5m2 | bfloat16 | bfloat16",
        "float8_e4m3fn float8_e5m2 | float16 int8 uint8 | float16",
        "bfloat16 | int8 uint8 bool | bfloat16",
        "float8_e4m3fn float8_e5m2 bfloat16 | int16 uint16 float32 | float32",
        "float8_e4m3fn float8_e5m2 bfloat16 | int32 uint32 int64 uint64 float64 | float64",
    ],
)
def test_the_contracts_table_of_promotions(row):
    left, right, (common,) = (part.split() for part in row.split("|"))
    for a, b in itertools.product(left, right):
        assert nr.result_type(a, b) is nr.promote_types(b, a) is nr.dtype(common)
        assert nr.can_cast(a, common)
        assert nr.result_type(a, 1e300, 7) is nr.dtype(a)


def test_the_default_float_is_that_of_the_arrays_device():
    assert nr.result_type(nr.zeros(1, int, device="pretend"), 1.0) is nr.float32


def test_bad_questions():
    with pytest.raises(ValueError, match="at least one"):
        nr.result_type()
    with pytest.raises(TypeError, match="does not name a dtype"):
        nr.can_cast(1, "int8")
    with pytest.raises(TypeError, match="float8_e4m3;"):
        nr.dtype(ml_dtypes.float8_e4m3)


def test_aliases_are_numpys():
    for name in [
        "bool_",
        "intp",
        "uintp",
        "int_",
        "uint",
        "intc",
        "uintc",
        "half",
        "single",
        "double",
        "csingle",
        "cdouble",
    ]:
        assert getattr(nr, name) is nr.dtype(getattr(np, name))
    assert (nr.ndarray, nr.euler_gamma, nr.dtype(None)) == (nr.Array, np.euler_gamma, nr.float64)
