import numpy as np
import pytest

import numr as nr
from numr.sparse.linalg import norm
from tests.support.sparse_arrays import DEVICES, FORMATS, host, untidy


def assert_near(ours, expected):
    np.testing.assert_allclose(host(ours), expected, rtol=8 * np.finfo(expected.dtype).eps, strict=True)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("shape", "entries"), [((7, 5), 12), ((2, 3), 40), ((3, 3), 0)])
def test_norms_are_those_of_the_dense_array(format, device, shape, entries):
    a, x = untidy(format, shape, entries, device=device)
    for order in (None, "fro", 1, -1, 2, np.inf, -np.inf):
        for axes in (None, (1, 0)):
            assert_near(norm(a, order, axes), np.linalg.norm(x, order, axes))
    with np.errstate(divide="ignore"):
        for order in (None, 0, 1, 3, -2, np.inf, -np.inf):
            for axis in (0, -1):
                assert_near(norm(a, order, axis), np.linalg.norm(x, order, axis))
            assert_near(norm(a[1], order), np.linalg.norm(x[1], order))


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_nothing_overflows_on_the_way(scale):
    a, x = untidy("csr", (9, 12), 30, dtype="complex128")
    for order, axis in [(None, None), (2, None), (2, 0), (3, 1)]:
        assert_near(norm(a * scale, order, axis), scale * np.linalg.norm(x, order, axis))


def test_the_spectral_norm_of_a_cluster():
    size = 2000
    line = nr.sparse.diags_array([-1, 2, -1], offsets=[-1, 0, 1], shape=(size, size))
    assert float(norm(line, 2)) == pytest.approx(2 + 2 * np.cos(np.pi / (size + 1)), rel=1e-13)


def test_values_that_are_not_finite_and_empty_axes():
    a = nr.sparse.csr_array([[np.nan, 1], [np.inf, 0], [0, 2]])
    np.testing.assert_array_equal(norm(a, axis=1), [np.nan, np.inf, 2])
    assert np.isnan(norm(a, 2))
    assert norm(a[:0], axis=0).tolist() == [0, 0]
    assert [float(norm(a[:0], order)) for order in (None, 1, 2, np.inf)] == [0] * 4


@pytest.mark.parametrize(
    ("order", "axis", "error"),
    [
        (3, None, ValueError),
        ("fro", 0, ValueError),
        (1, (0, 0), ValueError),
        ("nuc", None, NotImplementedError),
    ],
)
def test_bad_input(order, axis, error):
    with pytest.raises(error, match="sparse norm"):
        norm(nr.sparse.eye_array(2), order, axis)
