import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)


@pytest.mark.parametrize("name", sorted(set(nr.testing.__all__) - {"assert_array_less"}))
@pytest.mark.parametrize(("dtype", "device"), [("float64", "cpu"), ("bfloat16", "pretend")])
def test_assertions_pass_and_fail(name, dtype, device):
    x, check = nr.asarray([1, nr.nan], dtype, device=device), getattr(nr.testing, name)
    check(x, x.copy())
    check(x[0], 1)
    with pytest.raises(AssertionError):
        check(x, [2, nr.nan])


def test_order_nesting_and_tolerances():
    x = nr.asarray([1.0, 2.0])
    nr.testing.assert_array_less(x, 3)
    nr.testing.assert_equal({"x": (x, x[0])}, {"x": ([1, 2], 1)})
    nr.testing.assert_allclose(x, [1.5, 2], atol=x[0])
    with pytest.raises(AssertionError):
        nr.testing.assert_array_less(x, 2)


def test_an_axis_error_is_caught_by_our_name():
    with pytest.raises(nr.exceptions.AxisError):
        nr.ones(2).sum(axis=1)
