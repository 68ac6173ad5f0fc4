"""Exported modules, compiled and run by XLA."""

import warnings

import numpy as np
import pytest

import numr as nr
from tests.autograd.test_cases import as_function, rows
from tests.support.cases import assert_close, leaves

X = np.random.default_rng(0).uniform(-2, 2, (4, 5))


def run_by_xla(graph, *arrays):
    import jax  # slow to import
    import jax.extend

    cpu = jax.extend.backend.get_backend("cpu")
    with jax.enable_x64():
        program = cpu.compile_and_load(graph.to_stablehlo(), cpu.devices()[:1])
        return [np.asarray(x) for x in program.execute([jax.device_put(np.asarray(x)) for x in arrays])]


def assert_exports(function, *arrays, epsilons=0):
    graph = nr.graph.record(function, *arrays)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", nr.SaturationWarning)
        ours = [x for x in leaves(graph(*arrays)) if isinstance(x, nr.Array)]
    for own, found in zip(ours, run_by_xla(graph, *arrays), strict=True):
        assert found.dtype == own.dtype.dtype
        assert_close(own, found, epsilons)


def model(x, weights, labels):
    hidden = nr.tanh(x @ weights[:, :3] + weights[0, 3:6])
    hidden[1:, ::2] *= nr.maximum(hidden[:-1, ::2], 0)
    logits = nr.concatenate([hidden, nr.sqrt(x[:, ::-3] ** 2 + 1)], axis=1)
    shifted = logits - logits.max(axis=1, keepdims=True)
    return (nr.log(nr.exp(shifted).sum(1)) - shifted[nr.arange(4), labels]).mean() + logits.var()


def test_a_loss_and_its_gradients():
    weights, labels = np.random.default_rng(1).uniform(-1, 1, (5, 6)), np.array([4, 0, -1, 2])
    assert_exports(nr.value_and_grad(model, (0, 1)), X, weights, labels, epsilons=64)


def test_a_factorisation_a_transform_and_a_sort():
    def function(x):
        factor = nr.linalg.cholesky(x @ x.T + nr.eye(4))
        solved = nr.linalg.solve_triangular(factor, x, lower=True)
        return nr.fft.irfft(nr.fft.rfft(solved, 8) * 2, 7), nr.sort(solved.cumsum(0), 1), solved.argsort(0)

    assert_exports(function, X, epsilons=64)


CONTRACT = {
    "a sum saturates once": (nr.sum, np.int8([127, 1, -2, 100])),
    "a wide sum is exact": (nr.sum, np.array([2**62, 2**62, -(2**62)])),
    "a scan carries on": (nr.cumsum, np.int32([2e9, 2e9, -2e9])),
    "bytes widen": (lambda x: x @ x.T, np.full((2, 300), -128, "int8")),
    "a product saturates": (lambda x: x @ x, np.int16([200, 200, -200])),
    "a wide product saturates": (lambda x: x @ x, np.full(2, -(2**63))),
    "halves sum in float32": (lambda x: (x.sum(), x @ x, x.cumsum()[-1]), np.ones(3000, "float16")),
    "division never traps": (lambda x: (x // x[::-1], x % x[::-1]), np.int32([-(2**31), 7, 0, -1])),
    "casts clamp": (lambda x: (x.astype("int8"), x.astype("float8_e4m3fn")), np.float32([1e9, -1.9, np.nan])),
    "NaN is last, and first found": (
        lambda x: (nr.sort(x), x.max(), x.argmax()),
        np.array([1, np.nan, 0, np.nan]),
    ),
    "a vast index is not negative": (
        lambda x: [nr.take(x, x, mode=mode) for mode in ("clip", "wrap")],
        np.uint64([2**63 + 2, 0, 1]),
    ),
    "the last write wins": (
        lambda x: (y := x * 0, y.__setitem__(x, nr.arange(4)))[0],
        np.array([1, 1, 0, 1]),
    ),
}


@pytest.mark.parametrize("name", CONTRACT)
def test_the_contract_is_written_out(name):
    assert_exports(*CONTRACT[name])


@pytest.mark.parametrize(
    ("function", "name"),
    [
        (nr.special.j0, "j0"),
        (lambda x: nr.linalg.svd(x)[1], "svd"),
        (lambda x: nr.linalg.schur(x[:, :4]), "schur"),
    ],
)
def test_an_operation_with_no_equivalent_is_refused_by_name(function, name):
    with pytest.raises(NotImplementedError, match=f"^to_stablehlo: {name} of float64 has no equivalent"):
        nr.graph.record(function, X).to_stablehlo()


def test_a_functions_name_cannot_become_code():
    def function(x):
        return x + 1

    function.__name__ = 'a" } evil {'
    assert nr.graph.record(function, X).to_stablehlo().startswith("module @numr_a_evil {\n")


@pytest.mark.parametrize(
    ("case", "dtype"),
    [
        row
        for row in rows(("float64", "complex64", "bfloat16", "int16", "bool"), lambda _: False)
        if not row.values[0].slopes.unrecordable
    ],
)
def test_each_case_is_right_or_is_refused(case, dtype):
    function, arrays = as_function(case, dtype)
    try:
        assert_exports(function, *arrays, epsilons=4 * max(case.epsilons, 4))
    except NotImplementedError as error:
        assert "has no equivalent in StableHLO" in str(error)  # noqa: PT017  (either outcome is right)
