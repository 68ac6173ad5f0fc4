"""Special functions inside `@njit`: of numbers, in one lane, and of arrays."""

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from numr import special
from numr.njit import sites
from tests.njit.matrix_calls import check

_ELEMENTWISE = [name for name in special.__all__ if hasattr(getattr(special, name), "nin")]
_USUAL = {"erf", "gammaln", "xlogy", "fresnel"}
_EDGES = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, np.inf, -np.inf, np.nan, 1e-310, 1e-30, 1e30, 171.5, -170.5]


@numba.njit
def _each(function, first, rest):
    return [function(first[at], *rest) for at in range(len(first))]


def _compare(name, dtype):
    function, rng = getattr(special, name), np.random.default_rng(15)
    values = np.concatenate(
        [_EDGES, rng.uniform(0, 1, 50), rng.standard_normal(150) * 10.0 ** rng.integers(0, 3, 150)]
    )
    x = (
        values + 1j * np.roll(np.nan_to_num(values, posinf=1, neginf=1), 1) if dtype[0] == "c" else values
    ).astype(dtype)
    for rest in [(3, 1, 0.25), (0.75, 2.5, 7), (2, 0.5, -0.5)][: 3 if function.nin > 1 else 1]:
        others = tuple(np.array(rest, dtype))[: function.nin - 1]
        expected = np.asarray(function(x, *others)).T
        served = sites.counts.total()
        found = np.array(_each(function, x, others), expected.dtype)
        assert sites.counts.total() == served
        for part in (np.real, np.imag):
            is_number = ~np.isnan(part(expected))
            np.testing.assert_array_equal(part(found), part(expected))
            assert part(found)[is_number].tobytes() == part(expected)[is_number].tobytes()


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.full] * (x not in _USUAL)) for x in _ELEMENTWISE]
)
def test_a_number_gets_the_bits_that_it_does_in_an_array(name):
    _compare(name, "float64")


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "dtype"),
    [(x, "float32") for x in _ELEMENTWISE] + [(x, "complex128") for x in ("erf", "gamma", "xlogy")],
)
def test_other_dtypes(name, dtype):
    _compare(name, dtype)


def test_arrays_and_numbers_broadcast():
    rng = np.random.default_rng(15)
    check(
        lambda x, y: (special.xlogy(x, y), special.xlogy(y[0], x)),
        lambda: (rng.random((3, 1)), rng.random(4)),
    )
    assert numba.njit(lambda: special.erf(1))() == special.erf(1)


def test_what_is_not_supported_is_named():
    with pytest.raises(TypingError, match="j0 is not defined for complex128"):
        numba.njit(lambda: special.j0(1j))()
    with pytest.raises(TypingError, match="the argument out is not supported"):
        numba.njit(lambda x: special.erf(x, x))(np.ones(2))
