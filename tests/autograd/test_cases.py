"""Every row of the table of cases: its derivatives to second order, its graph, and its gradient on GPUs."""

import numpy as np
import pytest

import numr as nr
from tests.support.cases import Values, all_cases, assert_close, leaves
from tests.support.derivatives import assert_derivatives, directions, inexact

#: Integers and bools need no reason, since the test sees that they are not floats.
EXEMPTIONS = {"random draws", "Schur, QZ or eig"}


def rows(dtypes, every_day):
    return [
        pytest.param(case, dtype, id=f"{case}-{dtype}", marks=[] if every_day(at) else [pytest.mark.full])
        for case in all_cases()
        if any(isinstance(x, Values) and at not in case.slopes.fixed for at, x in enumerate(case.inputs))
        for at, dtype in enumerate(x for x in dtypes if x in case.dtypes)
    ]


def as_function(case, dtype, device="cpu"):
    """Return the case as a function of the inputs that vary, and those inputs."""
    given = [x.to_device(device) for x in case.arrays(dtype)]
    places = [at for at, x in enumerate(case.inputs) if isinstance(x, Values) and at not in case.slopes.fixed]

    def function(*arrays):
        varied = dict(zip(places, arrays, strict=True))
        return case.call(nr, *(varied.get(at, x).copy() for at, x in enumerate(given)))  # some write to them

    return function, [given[at] for at in places]


@pytest.mark.parametrize(("case", "dtype"), rows(("float64", "complex128"), lambda at: at == 0))
def test_derivatives(case, dtype):
    function, arrays = as_function(case, dtype)
    if case.slopes.exempt:
        assert case.slopes.exempt in EXEMPTIONS
        with pytest.raises((NotImplementedError, TypeError), match=r"stop_gradient\(\)"):
            nr.jvp(lambda *x: inexact(function(*x)), arrays, arrays)
    elif inexact(function(*arrays)):
        assert_derivatives(lambda *x: inexact(function(*x)), arrays, case.slopes.step)
    else:
        found = nr.vjp(lambda *x: (x, function(*x)), *arrays, has_aux=True)[2]
        assert_same(found, function(*arrays), 0)


def assert_same(found, expected, epsilons):
    for ours, plain in zip(leaves(found), leaves(expected), strict=True):
        if isinstance(plain, nr.Array):
            assert (type(ours), ours.dtype) == (type(plain), plain.dtype)
            assert_close(ours, np.asarray(plain), epsilons)
        else:
            assert ours == plain


@pytest.mark.parametrize(("case", "dtype"), rows(("float64", "complex128", "int32"), lambda at: at == 0))
def test_a_graph_gives_what_the_function_does(case, dtype):
    function, arrays = as_function(case, dtype)
    if case.slopes.unrecordable:
        with pytest.raises(TypeError, match=f"^{case.slopes.unrecordable}: "):
            nr.graph.record(function, *arrays)
    else:
        assert_same(nr.graph.record(function, *arrays)(*arrays), function(*arrays), case.epsilons)


@pytest.mark.parametrize(("case", "dtype"), rows(("float32", "complex64"), lambda _: False))
def test_a_gradient_stays_on_the_gpu(case, dtype, gpu):
    if not case.slopes.exempt:
        assert_gradient_matches_the_cpus(case, dtype, gpu)


def assert_gradient_matches_the_cpus(case, dtype, gpu):
    def gradients(device):
        function, arrays = as_function(case, dtype, device)
        outputs, pull = nr.vjp(lambda *x: inexact(function(*x)), *arrays)
        cotangents = directions(outputs, 2)
        with nr.tally() as counts:
            return pull(cotangents), counts

    (found, counts), (expected, _) = gradients(gpu), gradients("cpu")
    assert counts.handovers or case.reads_device or not counts.transfers[gpu, "download"]
    for ours, cpus in zip(found, expected, strict=True):
        assert ours.device == gpu
        # A rule is a few operations, each with the case's own difference between devices.
        assert_close(ours, np.asarray(cpus), 16 * max(case.epsilons, 4))
