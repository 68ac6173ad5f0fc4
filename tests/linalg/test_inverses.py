"""Inverses and determinants."""

import math

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from tests.support import matrices
from tests.support.matrices import DTYPES, LIMIT, gaussian, sizes_around, wide
from tests.support.strided import scattered

each_device = pytest.mark.parametrize(("device", "dtype"), [("cpu", "float64"), ("pretend", "complex64")])


@pytest.mark.parametrize("dtype", DTYPES)
def test_inv_has_a_small_residual(dtype, blocks):
    rng = np.random.default_rng(0)
    for order in [*sizes_around("INVERSE_LEAF", "LU_PANEL"), 170]:
        for name, a in matrices.general_families(rng, order, order, dtype).items():
            if name not in ("zero", "rank-deficient", "zero columns"):
                inverse = nr.linalg.inv(scattered(rng, a))
                assert (inverse.shape, inverse.dtype) == (a.shape, dtype)
                assert matrices.solve_ratio(a, inverse, np.eye(order)) < LIMIT, (name, order)


def test_inv_of_a_permutation_is_exact(blocks):
    a = np.eye(150)[np.random.default_rng(1).permutation(150)]
    assert np.asarray(nr.linalg.inv(a)).tobytes() == a.T.tobytes()


@pytest.mark.parametrize("dtype", DTYPES)
def test_determinants_are_numpys(dtype, blocks):
    rng = np.random.default_rng(2)
    for order in sizes_around("LU_PANEL"):
        a = matrices.with_spectrum(rng, order, order, rng.uniform(0.5, 1.6, order), dtype)
        sign, logarithm = np.linalg.slogdet(wide(a))
        ours, tolerance = nr.linalg.slogdet(scattered(rng, a)), 4 * (order + 1) * np.finfo(dtype).eps
        assert (ours.sign.dtype, ours.logabsdet.dtype) == (dtype, a.real.dtype)
        assert abs(complex(ours.sign) - sign) < tolerance
        assert abs(float(ours.logabsdet) - logarithm) < tolerance
        assert abs(complex(nr.linalg.det(a)) / (sign * np.exp(logarithm)) - 1) < tolerance


@each_device
@pytest.mark.parametrize("direction", [1, -1])
def test_the_product_of_pivots_leaves_the_range_only_if_the_result_does(device, dtype, direction):
    exponent = direction * (np.finfo(dtype).maxexp - 2)

    def diagonal(*exponents):
        return nr.asarray(np.diag(2.0 ** np.array(exponents)), dtype, device=device)

    assert complex(nr.linalg.det(diagonal(*[exponent] * 120, 3, *[-exponent] * 120))) == 8
    assert complex(nr.linalg.det(diagonal(exponent, exponent, -exponent))) == 2.0**exponent
    beyond = diagonal(*[exponent] * 9)
    assert complex(nr.linalg.det(beyond)).real == (math.inf if direction > 0 else 0)
    assert float(nr.linalg.slogdet(beyond).logabsdet) == pytest.approx(9 * exponent * math.log(2), rel=1e-6)


def test_subnormal_pivots_keep_their_value():
    assert nr.linalg.det(np.diag([5e-324, 5e-324, 2.0**1000, 2.0**1000])) == 2.0**-148
    assert nr.linalg.det([[5e-324]]) == 5e-324


@each_device
def test_singular_empty_and_undefined_determinants(device, dtype):
    def results(a):
        a = nr.asarray(a, dtype, device=device)
        return [complex(x) for x in (nr.linalg.det(a), *nr.linalg.slogdet(a), nr.linalg.logdet(a))]

    assert results([[49, 1, 2], [-98, 5, 7], [49, 1, 2]]) == [0, 0, -math.inf, -math.inf]
    assert results(np.zeros((0, 0))) == [1, 1, 0, 0]
    assert np.isnan(results([[1, np.nan], [0, 1]])).all()
    assert nr.linalg.det(nr.zeros((0, 3, 3), dtype, device=device)).shape == (0,)


def test_a_negative_determinant_has_only_a_complex_logarithm():
    exchange = np.array([[0.0, 1], [1, 0]])
    assert math.isnan(nr.linalg.logdet(exchange))
    assert abs(complex(nr.linalg.logdet(exchange.astype("complex64")))) == pytest.approx(math.pi)


@pytest.mark.parametrize("name", ["inv", "det", "slogdet", "logdet"])
@pytest.mark.parametrize("shape", [(), (3,), (2, 3)])
def test_only_square_matrices_are_taken(name, shape):
    with pytest.raises(nr.linalg.LinAlgError, match=f"^{name}: .*shape is"):
        getattr(nr.linalg, name)(np.ones(shape))


def test_each_matrix_of_a_stack_is_treated_as_if_alone(blocks):
    rng = np.random.default_rng(3)
    stack = scattered(rng, gaussian(rng, (2, 1, 3, 35, 35), "float64"))
    for routine in (nr.linalg.inv, nr.linalg.det, nr.linalg.logdet):
        alone = [np.asarray(routine(stack[index])) for index in np.ndindex(2, 1, 3)]
        np.testing.assert_array_equal(np.asarray(routine(stack)).ravel(), np.ravel(alone))
