import math

import numpy as np
import pytest

import numr as nr
from numr.contract import INTEGERS, integer_range
from numr.ops.elementwise.quotients import _with_divisor
from tests.support.numbers import assert_same, edge_values
from tests.support.ufuncs import as_tuple, on_lanes


def any_integers(dtype, count):
    """Return integers of every length in bits."""
    rng = np.random.default_rng(0)
    values = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype.name)
    return values >> rng.integers(0, dtype.bits, count).astype(dtype.name)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_a_fixed_divisor_gives_what_any_divisor_does(dtype):
    least, greatest = integer_range(dtype)
    near_powers = [
        s * 2**k + step for k in (2, dtype.bits // 2, dtype.bits - 1) for step in (-1, 0, 1) for s in (1, -1)
    ]
    divisors = [*edge_values(dtype.name).tolist(), *any_integers(dtype, 12).tolist(), *near_powers]
    divisors = range(least, greatest + 1) if dtype.bits == 8 else sorted(set(divisors))
    spread = (
        np.arange(least, greatest + 1, dtype=dtype.name) if dtype.bits <= 16 else any_integers(dtype, 500)
    )
    for divisor in (x for x in divisors if least <= x <= greatest):
        # The error of a reciprocal is greatest beside the last multiples.
        last = [
            s * (x // (abs(divisor) or 1) * abs(divisor)) + step
            for x, s in ((greatest, 1), (-least, -1))
            for step in (-1, 0, 1)
        ]
        edges = np.array([x for x in (least, greatest, *last) if least <= x <= greatest], dtype.name)
        values = np.concatenate([spread, edges])
        for function in (nr.divmod, nr.trunc_divide):
            op, constants = _with_divisor(function._op, dtype.name, "cpu", divisor)
            ours = on_lanes(op, values, *map(np.asarray, constants))
            general = on_lanes(function, values, np.array(divisor, dtype.name))
            assert np.array_equal(as_tuple(ours), as_tuple(general)), divisor


@pytest.mark.parametrize("divisor", [-7, np.int8(10), nr.asarray(2**40), np.uint64(3), 2.5], ids=repr)
def test_each_kind_of_scalar_divisor(divisor):
    values = any_integers(nr.int32, 5000)
    theirs = np.asarray(divisor) if isinstance(divisor, nr.Array) else divisor
    assert_same(nr.asarray(values) // divisor, values // theirs)


def test_a_fixed_divisor_in_place_and_under_a_mask():
    values = any_integers(nr.int64, 600)
    x = nr.array(values)
    x %= 7
    assert_same(x, values % 7)
    assert_same(
        nr.floor_divide(x, 2, out=x, where=x > 3), np.where(values % 7 > 3, values % 7 // 2, values % 7)
    )
    with pytest.raises(OverflowError):
        x // 2**63


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_truncation_and_common_divisors_are_exact(dtype):
    a, b = any_integers(dtype, 600).reshape(2, -1)
    both, modulus = list(zip(a.tolist(), b.tolist(), strict=True)), 1 << dtype.bits

    def truncated(x, y):
        return y and abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)

    for function, exact in ((nr.trunc_divide, truncated), (nr.gcd, math.gcd), (nr.lcm, math.lcm)):
        assert [x % modulus for x in on_lanes(function, a, b).tolist()] == [exact(*x) % modulus for x in both]
