"""Views and writes mean under a trace what they mean in NumPy."""

import numpy as np
import pytest

import numr as nr

X = np.array([[0.3, -1.2, 0.7], [1.1, 0.4, -0.6]])


def through_a_view(xp, x):
    y = x * 2
    row = y[1]
    y.T[0] = xp.sin(x[:, 2])
    row *= x[0]
    return y * row


def into_zeros(xp, x):
    out = xp.zeros((2, 3))
    for at in range(3):
        out[0, at] = x[1, at] * out[0, at - 1] + x[0, at]
    return out


def added_into_a_part_of_zeros(xp, x):
    out = xp.zeros((3, 4))
    out[1:, ::-1][:, :3] += x
    out[0] += out[1] * out[2]
    return out


def into_an_earlier_view(xp, x):
    out = xp.ones(12).reshape(3, 4)
    column, flat, turned = out[:2, 1], out.reshape(-1)[1::5], out.T
    column[...] = x[0, :2] * x[1, 1:]
    return (flat * flat).sum() + turned * 3


def into_two_views_whose_base_is_gone(xp, x):
    left, right = (lambda a: (a[:4], a[:1:-1]))(xp.ones(6))
    left[1:] = x[0]
    return right * left


def beside_a_new_axis(xp, x):
    base = xp.zeros((3, 1))
    deeper = base[..., None]
    deeper[0] = x[1, 1]
    return base * x[0]


def accumulated(xp, x):
    total, number = xp.zeros(3), 0.0
    for row in x:
        total += row * total.sum() + row
        number += row[0]
    return total * number


def overlapping(xp, x):
    y = x.copy()
    y[:, 1:] = y[:, :-1]
    y[:, 1:] *= y[:, :-1]
    return y


def elements_are_copies(xp, x):
    y = x.reshape(-1).copy()
    y[0], y[4] = y[4], y[0]
    first = y[0]
    first += 1
    return y * y * first


def after_it_was_saved(xp, x):
    y = x + 1
    y[0, 0] = 2
    z = y * y
    y[1] = 5
    y[0, 1] = x[1, 1]
    return z + y


def a_reshape_that_copies(xp, x):
    y = x + 0
    copied, viewed = y.T.reshape(-1), y.reshape(-1)
    copied[0] = viewed[1] = 7
    return (y * y).reshape(-1) + copied


def complex_parts(xp, x):
    z = x * (1 + 2j)
    z.imag[0] = x[1] * x[0]
    z.real *= x
    return (z * z).real


def with_out_and_where(xp, x):
    y = x * x
    xp.sin(x, out=y, where=X > 0)
    return xp.multiply(y, y, out=y)


def constants_over_everything(xp, x):
    y = x * 3
    y[...] = 1
    y[0] = x[1]
    return y


PROGRAMS = [
    through_a_view,
    into_zeros,
    added_into_a_part_of_zeros,
    into_an_earlier_view,
    into_two_views_whose_base_is_gone,
    beside_a_new_axis,
    accumulated,
    overlapping,
    elements_are_copies,
    after_it_was_saved,
    a_reshape_that_copies,
    complex_parts,
    with_out_and_where,
    constants_over_everything,
]


def differences(function, x):
    steps = 1e-6 * np.eye(x.size).reshape(-1, *x.shape)
    return (
        np.reshape([np.asarray(function(x + h)) - np.asarray(function(x - h)) for h in steps], x.shape) / 2e-6
    )


@pytest.mark.parametrize("program", PROGRAMS)
def test_values_and_derivatives(program):
    def total(xp, x):
        return xp.sin(program(xp, x)).sum()

    def ours(x):
        return total(nr, x)

    def slope(x):
        return (nr.grad(ours)(x) * X).sum()

    graph = nr.graph.record(lambda x: program(nr, x), X * 0)
    np.testing.assert_allclose(graph(X), program(np, X.copy()), rtol=1e-14)
    expected = differences(lambda x: total(np, x), X)
    for gradient in (nr.grad(ours), nr.graph.record(nr.grad(ours), X), nr.grad(nr.graph.record(ours, X))):
        np.testing.assert_allclose(gradient(X), expected, atol=1e-6)
    np.testing.assert_allclose(nr.jvp(ours, [X], [X])[1], (expected * X).sum(), atol=1e-6)
    np.testing.assert_allclose(nr.grad(slope)(X), differences(slope, X), atol=1e-5, rtol=1e-6)


@pytest.mark.parametrize("trace", [nr.grad, lambda f: lambda x: nr.graph.record(f, x)])
def test_what_cannot_be_written_says_so(trace):
    def attempt(target):
        def function(x):
            target(x)[...] = x * 2
            return x.sum()

        trace(function)(nr.ones(3))

    with pytest.raises(ValueError, match=r"cannot change its arguments; write to a copy"):
        attempt(lambda x: x[:])
    with pytest.raises(ValueError, match="read-only"):
        attempt(lambda x: nr.broadcast_to(x + 1, (2, 3)))
    with pytest.raises(TypeError, match="memory that NumPy shares"):
        attempt(lambda _: nr.asarray(np.zeros(3)))
    with pytest.raises(TypeError, match="converting to NumPy"):
        attempt(lambda _: np.zeros(3))


def test_an_outer_array_gets_what_was_written_to_it():
    log = nr.zeros(3)
    tail = log[1:]

    def function(x):
        log[1] = x * x
        return tail.sum()

    assert nr.grad(function)(3.0) == 6
    assert (type(log), log.tolist(), tail.tolist()) == (nr.Array, [0, 9, 0], [9, 0])
    with pytest.raises(TypeError, match="an array that outlives it"):
        nr.graph.record(function, 2.0)
    assert log.tolist() == [0, 9, 0]


def test_an_inner_trace_may_write_to_an_outer_ones_array():
    def outer(x):
        kept = x * nr.ones(2)

        def inner(y):
            kept[0] = x * y * y
            return kept.sum()

        return nr.grad(inner)(3.0) + kept.sum()

    assert nr.value_and_grad(outer)(2.0) == (32, 16)
