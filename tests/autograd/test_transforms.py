"""The calling conventions, nesting, and what is refused."""

import collections
import gc
import tracemalloc

import numpy as np
import pytest

import numr as nr

X = np.array([0.3, -1.2, 0.7])
Pair = collections.namedtuple("Pair", "weight bias")


def test_nests_keep_their_structure_and_unused_leaves_get_zeros():
    given = {"layer": Pair(nr.ones(2), 2.0), "more": [np.float32([1, 2]), None], "unused": (nr.ones((1, 2)),)}
    found = nr.grad(lambda p: (p["layer"].weight * p["layer"].bias * p["more"][0]).sum())(given)
    assert list(found) == list(given)
    assert (type(found["layer"]), found["layer"].weight.tolist(), found["layer"].bias) == (Pair, [2, 4], 3)
    assert (found["more"][0].dtype, found["more"][0].tolist(), found["more"][1]) == (nr.float32, [2, 2], None)
    assert found["unused"][0].tolist() == [[0, 0]]


def test_argnums_keywords_and_aux():
    def function(a, count, b, *, scale):
        return scale * count * a * b, {"a": a * 2, "note": "kept"}

    (value, aux), found = nr.value_and_grad(function, (0, -1), has_aux=True)(2.0, 3, 5.0, scale=10)
    assert (value, found, aux) == (300, (150, 60), {"a": 4, "note": "kept"})
    assert nr.grad(function, 2, has_aux=True)(2.0, 3, 5.0, scale=1)[0] == 6


def test_a_python_float_stays_weak():
    x = nr.ones(2, "float32")
    value, found = nr.value_and_grad(lambda rate: ((1 - rate) * x).sum())(0.25)
    assert (value.dtype, value, found) == (nr.float32, 1.5, -2)
    assert nr.graph.record(lambda x, rate: x * -rate, x, 0.1)(x, 2.0).dtype == nr.float32


def test_gradients_share_no_memory_and_can_be_written():
    ones = nr.ones(3)
    first, second = nr.vjp(lambda a, b: a + b, X, X)[1](ones)
    first += 1
    second *= 5
    assert (first.tolist(), second.tolist(), ones.tolist()) == ([2] * 3, [5] * 3, [1] * 3)
    assert nr.grad(nr.sum)(X).flags.writeable


def test_nesting_to_any_order_keeps_the_levels_apart():
    function = nr.sin
    for expected in (np.cos(1), -np.sin(1), -np.cos(1), np.sin(1), np.cos(1)):
        function = nr.grad(function)
        assert function(1.0) == pytest.approx(expected)
    assert nr.grad(lambda x: x * nr.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert nr.grad(lambda x: x * nr.jvp(lambda y: x * y, [2.0], [1.0])[1])(3.0) == 6


def test_a_complex_gradient_points_uphill():
    assert nr.grad(lambda z: (z * nr.conj(z)).real)(3 + 4j) == 6 + 8j
    assert nr.grad(lambda z: z * z, holomorphic=True)(3 + 4j) == 6 + 8j
    assert nr.jacobian(lambda z: z * z, holomorphic=True)(nr.asarray([1j])).tolist() == [[2j]]
    assert nr.jacobian(lambda x: x * 1j)(X[:1]).tolist() == [[1j]]


@pytest.mark.parametrize("rows", [0, 2, 5])
def test_a_jacobian_by_rows_or_by_columns(rows):
    weights = np.arange(rows * 6.0).reshape(rows, 2, 3)
    found = nr.jacobian(lambda a, b: {"y": (weights * a).sum(2) * b}, (0, 1))(X, 2.0)
    np.testing.assert_allclose(found["y"][0], 2 * weights)
    np.testing.assert_allclose(found["y"][1], weights @ X)


def test_python_may_branch_on_a_value():
    gradient = nr.grad(lambda x: x * x if x > 0 else -x if x else x * 5)
    assert [gradient(x) for x in (3.0, -1.0, 0.0)] == [6, -1, 5]


def test_numpys_own_functions_are_traced():
    np.testing.assert_allclose(nr.grad(lambda x: np.sum(X * np.sin(x) * x[0] / x[0]))(X), X * np.cos(X))


def test_a_long_tape_does_not_overflow_the_stack():
    def chain(x):
        for _ in range(100_000):
            x = x + 1
        return x

    assert nr.value_and_grad(chain)(0.0) == (100_000, 1)


@pytest.mark.parametrize(
    ("function", "argument", "error", "words"),
    [
        (lambda x: x, X, TypeError, r"grad: .* not an array of shape \(3,\); take its sum"),
        (lambda x: (x, x), 1.0, TypeError, "one number.*has_aux"),
        (lambda x: None, 1.0, TypeError, "one number"),
        (lambda x: x > 0, 1.0, TypeError, "returns bool"),
        (lambda x: x * 1j, 1.0, TypeError, "holomorphic=True"),
        (nr.sin, 1, TypeError, "not a Python int. Convert it"),
        (nr.sum, np.arange(3), TypeError, "not an array of int64"),
        (lambda x: float(x), 1.0, TypeError, r"^float: .*stop_gradient\(\)"),
        (lambda x: x.item(), 1.0, TypeError, "^item: "),
        (lambda x: np.asarray(x).sum(), X, TypeError, "^converting to NumPy: "),
        (
            lambda x: nr.linalg.schur(x[:, None] * x)[0].sum(),
            X,
            NotImplementedError,
            "^schur has no derivative",
        ),
    ],
)
def test_what_has_no_gradient_says_why(function, argument, error, words):
    with pytest.raises(error, match=words):
        nr.grad(function)(argument)


def test_a_traced_array_that_outlives_its_trace_is_refused():
    kept = []
    nr.grad(lambda x: kept.append(x * 2) or x)(1.0)
    for use in (lambda x: x + 1, float, lambda x: x[None]):
        with pytest.raises(TypeError, match="after the grad that made it had returned"):
            use(kept[0])
    assert repr(kept[0]) == "Traced(float64[] under grad)"


def test_a_saved_array_that_changes_is_an_error_and_an_unsaved_one_is_not():
    def function(x, operation):
        other = nr.ones(3)
        result = operation(x, other)
        other[0] = 5
        return result.sum()

    with pytest.raises(RuntimeError, match=r"^multiply: .*changed in place.*copy\(\)"):
        nr.grad(function)(X, nr.multiply)
    assert nr.grad(function)(X, nr.add).tolist() == [1, 1, 1]


def test_what_numpy_can_write_is_saved_as_it_was():
    def function(x):
        shared, own = np.ones(3), nr.ones(3)
        total = x * shared + x * own
        shared[:] = 10
        np.asarray(own)[:] = 100
        return (total + x * shared).sum()

    assert nr.grad(function)(X).tolist() == [12] * 3


def test_stop_gradient_lets_values_out():
    def function(x):
        return x * float(nr.stop_gradient(x)) + nr.stop_gradient({"a": x})["a"]

    assert nr.value_and_grad(function)(3.0) == (12, 3)
    assert nr.grad(nr.graph.record(lambda x: x * nr.stop_gradient(x), 1.0))(3.0) == 3


@pytest.fixture
def doubled():
    """Its rule is twice the true one, so that using it shows."""
    function = nr.custom_vjp(lambda power, x, unused: x * x * power, nondiff_argnums=(0,))
    function.defvjp(lambda power, x, _: (x * x * power, x), lambda power, x, g: (4 * power * x * g, None))
    return lambda x: function(3, x, x)


def test_a_custom_rule_serves_every_mode(doubled):
    assert (doubled(2.0), nr.grad(doubled)(2.0), nr.jvp(doubled, [2.0], [1.0])[1]) == (12, 24, 24)
    assert nr.grad(nr.grad(doubled))(2.0) == 12
    assert nr.grad(nr.graph.record(doubled, 1.0))(2.0) == nr.grad(nr.checkpoint(doubled))(2.0) == 24


def test_a_custom_function_may_use_numpy():
    sine = nr.custom_vjp(lambda x: np.sin(np.asarray(x)))
    sine.defvjp(lambda x: (np.sin(np.asarray(x)), np.cos(np.asarray(x))), lambda slope, g: (g * slope,))
    np.testing.assert_allclose(nr.grad(lambda x: sine(x).sum())(X), np.cos(X))


def test_a_custom_rule_that_cannot_be_right_is_refused():
    def gradient(bwd, closes_over=False):
        def function(x):
            custom = nr.custom_vjp(lambda y: y)
            custom.defvjp(lambda y: (y * x if closes_over else y, None), bwd)
            return custom(x).sum()

        nr.grad(function)(X)

    with pytest.raises(TypeError, match="a tuple of 1"):
        gradient(lambda _, g: g)
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        gradient(lambda _, g: (g[:2],))
    with pytest.raises(TypeError, match="not among its arguments"):
        gradient(lambda _, g: (g,), closes_over=True)


def test_a_checkpoint_gives_the_same_derivatives_even_of_what_it_closes_over():
    def function(wrap, x, weight):
        step = wrap(lambda y, count: (nr.sin(y * weight) * count, y, "note"))
        first, second, _ = step(step(x, 2)[0], 3)
        return (first * second).sum()

    for transform in (nr.grad, nr.hessian):
        found, expected = (transform(function, (1, 2))(wrap, X, 0.5) for wrap in (nr.checkpoint, lambda f: f))
        for ours, plain in zip(*(nr.graph.trees.flatten(x)[0] for x in (found, expected)), strict=True):
            np.testing.assert_allclose(ours, plain, rtol=1e-13)


def test_checkpoints_cut_the_peak_memory_of_a_chain_fourfold():
    def peak(wrap):
        def ten_steps(x):
            for _ in range(10):
                x = nr.sin(x)
            return x

        def chain(x):
            for _ in range(10):
                x = wrap(ten_steps)(x)
            return x.sum()

        x = nr.ones(10_000)  # too small for the pool, which would hide it
        nr.grad(chain)(x)
        gc.collect()
        tracemalloc.start()
        nr.grad(chain)(x)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert 4 * peak(nr.checkpoint) <= peak(lambda f: f)


def test_a_checkpoint_neither_copies_a_constant_nor_misses_a_change_to_it():
    large = nr.ones(10_000)

    def chain(x):
        for _ in range(50):
            x = nr.checkpoint(lambda y: (y * large).sum() / large.size)(x)
        return x

    def changing(x):
        scratch = nr.ones(())
        first = x * scratch
        scratch += 1
        return first + x * scratch

    assert nr.grad(nr.checkpoint(changing))(1.0) == 3
    assert nr.grad(chain)(1.0) == pytest.approx(1)
    tracemalloc.start()
    nr.grad(chain)(1.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * large.nbytes


def test_the_gradient_of_a_slice_stays_on_the_device(gpu):
    x = nr.arange(6, dtype="float32", device=gpu)
    with nr.tally() as counts:
        found = nr.grad(lambda x: (x[1::2] * x[:3]).sum() + x[4])(x)
    assert {device for device, _ in counts.kernels} == {gpu}
    assert not counts.transfers[gpu, "download"]
    assert (found.device, found.tolist()) == (gpu, [1, 3, 5, 1, 1, 2])


def test_a_gradient_comes_back_from_another_device(gpu):
    found = nr.grad(lambda x: (x.to_device(gpu) * 3).sum().to_device("cpu"))(nr.ones(2, "float32"))
    assert (found.device, found.tolist()) == ("cpu", [3, 3])
