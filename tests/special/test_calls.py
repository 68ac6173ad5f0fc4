"""Dtypes, keywords, and calls through SciPy."""

import pickle

import numpy as np
import pytest
import scipy.special

import numr as nr
from numr import special


def test_the_dtype_is_that_of_other_inexact_functions():
    single = nr.ones(2, dtype="float32")
    assert special.erf([1, 2]).dtype == special.gammainc(single, [1.0, 2.0]).dtype == nr.float64
    assert special.eval_legendre(3, single).dtype == special.gammainc(2.5, single).dtype == nr.float32
    assert special.sph_harm_y(1, 0, single, single).dtype == nr.complex64


@pytest.mark.parametrize("name", ["gammaln", "ndtr", "erfinv", "expit", "logsumexp", "softmax"])
def test_an_imaginary_part_is_refused(name):
    with pytest.raises(TypeError, match=f"{name} is not defined for .*complex"):
        getattr(special, name)([1j])


def test_out_and_where():
    out = nr.full((2, 2), 7.0)
    assert special.betainc([[1], [2]], 1, [0.5, 1], out=out, where=[True, False]) is out
    np.testing.assert_allclose(np.asarray(out), [[0.5, 7], [0.25, 7]], rtol=1e-15)


def test_a_function_pickles_by_its_name():
    assert pickle.loads(pickle.dumps(special.erf)) is special.erf


def test_scipys_ufuncs_reach_ours():
    x = nr.asarray([1.0, 2.0])
    assert isinstance(scipy.special.digamma(x), nr.Array)
    assert scipy.special.gammainc(2, x).tolist() == special.gammainc(2, x).tolist()


def test_scipy_keeps_what_we_lack():
    z = np.array([0.5 + 1j])
    assert scipy.special.ndtr(nr.asarray(z)) == scipy.special.ndtr(z)
    assert scipy.special.eval_legendre(2.5, nr.asarray([0.3])) == scipy.special.eval_legendre(2.5, 0.3)
