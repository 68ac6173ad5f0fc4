import inspect

import numpy as np
import pytest

import numr as nr
from numr.contract import is_narrow_float
from tests.support.cases import all_cases, assert_close, case_parameters, leaves

#: These compute nothing on arrays, and have tests of their own.
NOT_OPERATIONS = """devices get_num_threads set_num_threads synchronize tally show_config
    get_printoptions set_printoptions printoptions matmul_accumulator matmul_output_dtype mean_output_dtype
    sum_accumulator sum_output_dtype numerics compile elementwise grad value_and_grad vjp jvp jacobian hessian
    checkpoint stop_gradient""".split()  # noqa: SIM905


@pytest.mark.parametrize(("case", "dtype"), case_parameters())
def test_case_agrees_with_numpy(case, dtype):
    results, expectations = leaves(case.call(nr, *case.arrays(dtype))), leaves(case.expected(dtype))
    assert results
    for ours, expected in zip(results, expectations, strict=True):
        if not isinstance(ours, nr.Array):
            assert not isinstance(ours, np.ndarray | np.generic), "a NumPy value came back"
            assert ours == expected
            continue
        wanted = np.asarray(expected).dtype
        if is_narrow_float(getattr(nr, dtype)) and wanted == "float32":
            wanted = dtype
        assert ours.dtype == wanted
        assert_close(ours, expected, case.epsilons)


def test_every_public_function_has_a_case():
    covered = {name for case in all_cases() for name in case.names.split()}
    functions = {name for name in nr.__all__ if inspect.isfunction(getattr(nr, name))}
    assert sorted(functions - covered - set(NOT_OPERATIONS)) == []
