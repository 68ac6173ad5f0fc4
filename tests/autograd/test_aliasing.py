"""Memory that the user's code shares with a derivative changes no answer silently."""

import gc

import numpy as np
import pytest

import numr as nr


def vector():
    return nr.array([1.0, 2.0, 3.0])


def custom(function, bwd):
    made = nr.custom_vjp(function)
    made.defvjp(lambda *x: (function(*x), x), bwd)
    return made


def test_a_stopped_array_misses_later_writes_traced_or_not():
    def function(x):
        state = nr.ones(3)
        before = nr.stop_gradient(state)
        state += x
        return (before * state).sum()

    value, gradient = nr.value_and_grad(function)(vector())
    assert (function(vector()), value, gradient.tolist()) == (9, 9, [1, 1, 1])


def test_a_rule_may_change_its_cotangent():
    def bwd(_, g):
        g *= 2
        return (g,)

    double, w = custom(lambda x: x * 2, bwd), vector()
    (found,) = nr.vjp(lambda x: x + double(x), vector())[1](w)
    assert (found.tolist(), w.tolist()) == ([3, 6, 9], [1, 2, 3])


def test_rules_may_reuse_their_buffers():
    result, gradient = nr.zeros(3), nr.zeros(3)
    square = custom(
        lambda x: nr.multiply(x, x, out=result), lambda x, g: (nr.multiply(g, 2 * x[0], out=gradient),)
    )
    value, found = nr.value_and_grad(lambda x, y: (square(x) + square(y)).sum(), (0, 1))(
        vector(), vector() * 2
    )
    assert (value, [x.tolist() for x in found]) == (70, [[2, 4, 6], [4, 8, 12]])


def test_no_argument_is_changed_by_another_road():
    x, double = vector(), custom(lambda x: nr.add(x, x, out=x), lambda _, g: (2 * g,))
    with pytest.raises(ValueError, match="fwd cannot change its arguments"):
        nr.vjp(double, x)
    with pytest.raises(ValueError, match="cannot change its arguments, whose memory"):
        nr.vjp(lambda y: nr.add(y, y, out=x), x)
    assert (type(x), x.tolist()) == (nr.Array, [1, 2, 3])


def test_a_column_major_target_keeps_its_strides():
    def function(x):
        out = nr.zeros((3, 2)).T
        out[0] = x
        out.T.reshape(-1)[1] = x[2] * 2
        out.reshape(-1)[0] = 100
        return (out * out).sum()

    value, gradient = nr.value_and_grad(function)(vector())
    assert (function(vector()), value, gradient.tolist()) == (50, 50, [2, 4, 30])


def test_a_target_that_the_collector_cannot_find_is_refused():
    def written(x, out):
        nr.add(x, x, out=out[:2])
        return out.sum()

    old = nr.zeros(3)
    gc.freeze()
    assert nr.grad(written)(1.0, nr.zeros(3)) == 4
    with pytest.raises(TypeError, match=r"gc.freeze\(\) has hidden"):
        nr.grad(written)(1.0, old)


def test_a_checkpoint_refuses_to_repeat_a_side_effect():
    state = nr.ones(3)

    def step(x):
        y = x * state
        state[...] += 1
        return y

    with pytest.raises(TypeError, match=r"checkpoint: .* outlives it"):
        nr.vjp(nr.checkpoint(step), vector())


def test_a_result_from_an_earlier_trace_is_refused():
    kept = []
    nr.vjp(kept.append, 1.0)
    with pytest.raises(TypeError, match="used after the vjp"):
        nr.grad(lambda _: kept[0])(1.0)


def test_a_rule_in_numpy_serves_a_tall_jacobian_but_not_forward_mode():
    double = custom(lambda x: x * 2, lambda _, g: (2 * np.asarray(nr.stop_gradient(g)),))
    assert nr.jacobian(lambda x: double(x) * vector())(1.0).tolist() == [2, 4, 6]
    with pytest.raises(TypeError, match="forward mode needs a bwd that is linear"):
        nr.jvp(double, [1.0], [1.0])
    pair = custom(lambda x: (x * 2, x * 0), lambda _, g: (2 * g[0],))
    assert nr.jvp(lambda x: pair(x)[1], [1.0], [1.0])[1] == 0


def test_a_rule_gets_keywords_and_defaults_by_position():
    scaled = custom(lambda x, by=2.0: x * by, lambda x, g: (g * x[1], None))
    assert (nr.grad(scaled)(1.0), nr.grad(scaled)(1.0, by=3.0)) == (2, 3)
    with pytest.raises(TypeError, match="by has no position"):
        custom(lambda x, *, by: x * by, None)(1.0, by=2.0)
    with pytest.raises(ValueError, match="count from the left"):
        nr.custom_vjp(scaled, nondiff_argnums=(-1,))


def test_a_traced_scalar_gives_what_has_no_gradient():
    def function(x):
        assert (f"{x:.2f}", int(x), x == "auto", x in (None, "auto")) == ("2.50", 2, False, False)
        return x

    nr.vjp(function, 2.5)
