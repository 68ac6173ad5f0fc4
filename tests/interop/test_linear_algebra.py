"""NumPy's products and `numpy.linalg`, given our arrays."""

import inspect

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.interop.functions import _our_arguments, _route

CALLS = {
    "dot": lambda x: np.dot(x, x[0]),
    "vdot": lambda x: np.vdot(x, x.T),
    "inner": lambda x: np.inner(x, np.ones(3, "float32")),
    "outer": lambda x: np.outer(x, x[0]),
    "kron": lambda x: np.kron(x, x),
    "cross": lambda x: np.cross(x, x.T, 0, 1, 0),
    "tensordot": lambda x: np.tensordot(x, x, 1),
    "vecdot": lambda x: np.vecdot(x, x, axis=0),
    "matvec": lambda x: np.matvec(x, x),
    "vecmat": lambda x: np.vecmat(x, x),
    "einsum": lambda x: np.einsum("ij,jk,k", x, x, x[0], optimize=True),
    "einsum with sublists": lambda x: np.einsum(x, [0, 1], [1]),
    "norm": lambda x: np.linalg.norm(x, 1, 0, True),
    "matrix_norm": lambda x: np.linalg.matrix_norm(x, ord=-1),
    "matrix_power": lambda x: np.linalg.matrix_power(x, 3),
    "multi_dot": lambda x: np.linalg.multi_dot([x, x, x]),
    "trace": lambda x: np.linalg.trace(x[None], offset=1),
}


@pytest.mark.parametrize("name", CALLS)
def test_products_run_numrs_on_any_device(name):
    values = np.arange(9, dtype="float32").reshape(3, 3)
    result = CALLS[name](nr.asarray(values, device="pretend"))
    assert (result.device, result.tolist()) == ("pretend", CALLS[name](values).tolist())


def test_out_is_written():
    x, out = nr.ones((2, 2)), nr.empty(2)
    assert np.dot(x, x[0], out) is out
    assert out.tolist() == [2, 2]
    assert np.einsum("ij,ij->i", x, x + x, out=out) is out
    assert out.tolist() == [4, 4]


def test_the_trace_of_narrow_integers_has_numpys_dtype():
    assert np.linalg.trace(nr.full((2, 2), 100, "int8")) == 200


@pytest.mark.parametrize("name", sorted(set(np.linalg.__all__) & set(nr.linalg.__all__) - {"LinAlgError"}))
def test_every_argument_of_numpys_reaches_ours(name):
    """Or else the call would fall back to LAPACK without a word."""
    function = getattr(np.linalg, name)
    theirs = inspect.signature(function).parameters.values()
    arguments = tuple(x.name for x in theirs if x.kind is not x.KEYWORD_ONLY)
    keywords = {x.name: x.name for x in theirs if x.kind is x.KEYWORD_ONLY}
    route = _route(function)
    arguments, keywords = _our_arguments(route, arguments, keywords)
    bound = inspect.signature(route.ours).bind(*arguments, **keywords).arguments
    assert all(bound[x.name] == x.name for x in theirs if x.default is not x.empty)
