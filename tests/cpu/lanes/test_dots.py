import itertools

import pytest

import numr as nr
from tests.support.whole import assert_identical, whole_numbers


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_a_stack_of_long_rows_times_vectors(dtype):
    big, v = whole_numbers(5, 64, 64, dtype=dtype), whole_numbers(5, 64, 1, dtype=dtype)
    for m, k in itertools.product((1, 2, 3, 4, 5, 8, 9, 16, 17, 31, 32), (13, 16, 17, 32)):
        stacks = big[:, :m, :k].copy(), big[:, :k, :m].mT, big[:, : 2 * m : 2, ::-2][..., :k]
        for a in (*stacks, big[0, :m, :k], big[0, 0, :k]):
            for b in (v[:, :k], v[:, ::-2][:, :k], v[0, :k, 0]):
                assert_identical(nr.matmul(a, b), a @ b)
