import numpy as np
import pytest

from numr import special
from tests.support.claims import FAMILIES, claims_of, worst_errors

CLAIMS = [
    pytest.param(claim, id=f"{family}-{claim.name}-{at}")
    for family in FAMILIES
    for at, claim in enumerate(claims_of(family))
]


@pytest.mark.parametrize("claim", CLAIMS)
def test_float64_is_as_accurate_as_the_manual_says(claim):
    ((error, arguments),) = worst_errors(claim, [special], claim.count)
    assert error <= claim.bound, arguments


@pytest.mark.parametrize("claim", [x for x in CLAIMS if x.values[0].bound32])
def test_float32_is_as_accurate_as_the_manual_says(claim):
    ((error, arguments),) = worst_errors(claim, [special], claim.count, np.float32)
    assert error <= claim.bound32, arguments
