import pytest

import numr as nr
from numr import contract
from numr.contract import ExactInteger


def test_sums_keep_integers_and_count_bools():
    assert [nr.sum_output_dtype(x).name for x in ("uint8", "bool", "bfloat16")] == [
        "uint8",
        "int64",
        "bfloat16",
    ]
    assert [nr.mean_output_dtype(x).name for x in ("uint8", "bool", "float16")] == ["float64"] * 2 + [
        "float16"
    ]


def test_only_int8_products_widen():
    for dtype in contract.ALL_DTYPES:
        assert nr.matmul_output_dtype(dtype, dtype) is (nr.int32 if dtype is nr.int8 else dtype)
    assert nr.matmul_output_dtype("int8", "uint8") is nr.int16


def test_an_int8_product_takes_only_an_int32_bias():
    assert contract.matmul_bias_dtype(nr.int8, nr.int8, nr.int32) is nr.int32
    with pytest.raises(TypeError, match="int32"):
        contract.matmul_bias_dtype(nr.int8, nr.int8, nr.int8)


@pytest.mark.parametrize(
    ("exponent", "function", "operator"),
    [(2, "int8", "int8"), (2.0, "int8", "float64"), (-1, "float64", "float64"), (0.5, "float64", "float64")],
)
def test_powers_of_integers(exponent, function, operator):
    assert contract.power_scalar_dtype(nr.int8, exponent) == function
    assert contract.power_operator_dtype(nr.int8, exponent) == operator
    assert contract.power_operator_dtype(nr.float16, exponent) is nr.float16


def test_linear_algebra_and_fft_take_floats_of_32_bits_or_more():
    assert contract.linalg_dtype(nr.float8_e5m2) is nr.float32
    assert contract.linalg_dtype(nr.int8, nr.float32) is nr.float64
    assert contract.linalg_dtype(nr.int8, default_float=nr.float32) is nr.float32
    assert (contract.spectrum_dtype(nr.float16), contract.spectrum_dtype(nr.bool)) == (
        "complex64",
        "complex128",
    )


def test_accumulators_cannot_overflow():
    assert nr.sum_accumulator("uint32", terms=2**31) == ExactInteger(64)
    assert nr.sum_accumulator("uint32", terms=2**31 + 1) == ExactInteger(128)
    assert nr.sum_accumulator("uint64").limbs == 2
    assert nr.matmul_accumulator("uint32", "uint32") == ExactInteger(128)
    assert nr.matmul_accumulator("uint64", "uint64") == ExactInteger(192)
    assert nr.matmul_accumulator("float8_e5m2", "bfloat16") is nr.sum_accumulator("float16") is nr.float32
