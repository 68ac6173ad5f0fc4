"""`compile` and `elementwise`."""

import dataclasses

import numpy as np
import pytest

import numr as nr
from numr.graph import compiling
from tests.support.derivatives import drawn
from tests.support.plans import assert_agree
from tests.support.processes import output_of


def counting(function, **options):
    """Return the compiled function, and a list that grows whenever Python runs the original."""
    runs = []
    return nr.compile(lambda *x, **named: runs.append(1) or function(*x, **named), **options), runs


def test_it_records_once_for_each_signature():
    scaled, runs = counting(lambda x, by=2.0: x * by)
    x = nr.asarray([1.0, 2.0])
    assert [scaled(x, by).tolist() for by in (2.0, 3.0, 4.0)] == [[2, 4], [3, 6], [4, 8]]
    assert scaled(np.asarray([5.0, 6.0]), 2.0).tolist() == [10, 12]
    assert len(runs) == 1
    calls = [(x, 2), (x, 3), (x, True), (x[:1], 2.0), (x, x), (x, x[0]), (x,)]
    for arguments in calls * 2:
        assert_agree(scaled(*arguments), arguments[0] * (*arguments, 2.0)[1], 0)
    assert scaled(x, by=5.0).tolist() == [5, 10]
    assert scaled(x).tolist() == [2, 4]
    assert len(runs) == 2 + len(calls)


def test_nests_and_weak_numbers():
    step = nr.compile(lambda state, rate: {key: x * rate for key, x in state.items()})
    state = {"a": nr.ones(2, "float32"), "b": nr.ones(3)}
    assert_agree(step(state, 0.1), {key: x * 0.1 for key, x in state.items()}, 0)


def test_static_arguments_may_be_branched_on():
    @nr.compile(static_argnums=1)
    def either(x, level):
        return x + x if level > 0.5 else x * x

    x = nr.asarray([3.0])
    assert [either(x, level).item() for level in (1.0, 0.0, 1.0, 0.0)] == [6, 9, 6, 9]
    with pytest.raises(TypeError, match="must be hashable"):
        either(x, [1.0])
    with pytest.raises(TypeError, match="compile: Python cannot branch"):
        nr.compile(either.__wrapped__)(x, 1.0)


@dataclasses.dataclass(frozen=True)
class Settings:
    scale: object


@pytest.mark.parametrize("held", [lambda x: x, lambda x: ((x,),), lambda x: frozenset([x]), Settings])
def test_static_values_that_are_equal_but_not_the_same_are_kept_apart(held):
    shown = nr.compile(lambda value: [type(value), repr(value)], static_argnums=0)
    for number in (0, False, 0.0, -0.0, 0j, complex(0, -0.0), np.float32(0), np.float32(-0.0)):
        assert shown(held(number)) == [type(held(number)), repr(held(number))]


def test_keywords_keep_their_order():
    listed, x, y = nr.compile(lambda **named: list(named.values())), nr.ones(1), nr.zeros(1)
    assert listed(b=x, a=y) == listed(a=x, b=y) == [1, 0]
    assert nr.graph.record(lambda a, b: a, b=x, a=y)(a=x, b=y) == 1


def test_numpys_types_and_strings_are_not_arrays():
    same = nr.compile(lambda *x: x)
    assert same(np.float32, np.str_("a")) == (np.float32, "a")


@pytest.mark.parametrize(("example", "number"), [(1, 2.5), (True, 2), (1.0, 1j)])
def test_a_graph_does_not_cut_a_number_down_to_its_input(example, number):
    with pytest.raises(ValueError, match="input 0 was recorded as"):
        nr.graph.record(lambda x: x, nr.asarray(example))(number)


def test_bad_arguments():
    with pytest.raises(TypeError, match="must be a function, not a int"):
        nr.compile(3)
    with pytest.raises(TypeError, match="positions of arguments"):
        nr.compile(abs, static_argnums=["x"])
    with pytest.raises(TypeError, match="takes a function"):
        nr.elementwise(3)


def test_the_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(compiling, "MOST_PLANS", 3)
    doubled, runs = counting(lambda x: x + x)
    for length in (1, 2, 3, 1, 4, 2, 1):
        assert doubled(nr.ones(length)).shape == (length,)
    assert len(runs) == 5


def test_the_cache_tells_exact_from_fast():
    total, x = nr.compile(lambda x: (x * x).sum()), nr.ones(3)
    launches = []
    for mode in ("fast", "exact", "fast", "exact"):
        with nr.numerics(mode), nr.tally() as counts:
            total(x)
        launches.append(counts.kernels.total())
    assert launches == [1, 2, 1, 2]


class Model:
    def __init__(self, weight):
        self.weight = weight

    @nr.compile
    def predict(self, x):
        """Scale."""
        return x * self.weight


def test_each_object_has_its_own_method():
    x, models = nr.ones(2), [Model(nr.full(2, 2.0)), Model(nr.full(2, 3.0))]
    assert [model.predict(x)[0] for model in models * 2] == [2, 3, 2, 3]
    assert (Model.predict.__name__, Model.predict.__doc__) == ("predict", "Scale.")


def test_a_gradient_reaches_what_a_cached_function_closes_over():
    x, model = nr.asarray([1.0, 5.0]), Model(nr.ones(2))
    model.predict(x)

    def loss(weight):
        model.weight = weight
        return model.predict(x).sum()

    assert nr.grad(loss)(nr.ones(2)).tolist() == [1, 5]
    assert nr.graph.record(loss, x)(nr.full(2, 2.0)) == 12


def test_derivatives_inside_and_outside():
    def cubes(x):
        return (x * x * x).sum()

    x = nr.asarray([1.0, 2.0])
    assert nr.grad(nr.compile(cubes))(x).tolist() == nr.compile(nr.grad(cubes))(x).tolist() == [3, 12]
    assert nr.grad(nr.graph.record(cubes, x).compile())(x).tolist() == [3, 12]


def test_a_failed_derivative_does_not_stop_compiling():
    doubled, runs = counting(lambda x: x + x)
    with pytest.raises(ZeroDivisionError):
        nr.grad(lambda x: 1 / 0)(1.0)
    doubled(nr.ones(2)), doubled(nr.ones(2))
    assert len(runs) == 1


def test_a_fused_kernel_is_loaded_from_the_store():
    code = """
        import sys, numr as nr
        f = nr.compile(lambda x, y: (x * y + x - 2.5, x < y))
        print(f(nr.asarray([2.0]), nr.asarray([3.0]))[0].item(), "numba" in sys.modules)
    """
    output_of(code, PYTHONHASHSEED=1)
    assert output_of(code, PYTHONHASHSEED=2) == "5.5 False"


def test_elementwise_is_one_kernel_that_broadcasts():
    def split(x, y, unused, *, knee):
        return nr.where(x < knee, x * y, x - 2), x + 1

    mapped, (x, y, z) = nr.elementwise(split), drawn((3, 1), 4, (2, 1, 1))
    with nr.tally() as counts:
        found = mapped(x, y.tolist(), z, knee=0.25)
    assert counts.kernels == {("cpu", "map"): 1}
    assert_agree(found, tuple(nr.broadcast_to(each, (2, 3, 4)) for each in split(x, y, z, knee=0.25)), 0)
    assert_agree(mapped(2.0, 3.0, 0.0, knee=5.0), (nr.asarray(6.0)[()], nr.asarray(3.0)[()]), 0)
    assert nr.grad(lambda x: mapped(x, y, z, knee=0.25)[1].sum())(x).tolist() == [[8]] * 3
    with pytest.raises(ValueError, match=r"^split: "):
        mapped(y, nr.zeros(5), z, knee=0.25)


def test_elementwise_has_numbers_under_a_trace_too():
    @nr.elementwise
    def mapped(x, y):
        old, total = x, nr.zeros(())
        x += y
        total += x
        return total * old

    x, y = nr.asarray([1.0, 2.0]), nr.asarray([[3.0], [4.0]])
    assert_agree(nr.graph.record(mapped, x, y)(x, y), mapped(x, y), 0)
    assert nr.grad(lambda y: mapped(x, y).sum())(nr.ones(2)).tolist() == x.tolist() == [1, 2]
    with pytest.raises(TypeError, match="uses sum"):
        nr.graph.record(nr.elementwise(lambda x: x - x.sum()), x)


def test_elementwise_takes_the_parts_of_complex_numbers():
    power = nr.elementwise(lambda z: z.real * z.real + z.imag * z.imag)
    assert power(nr.asarray([3 + 4j])).tolist() == [25]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x - x.sum(), "uses sum, which cannot be part of one element-wise kernel"),
        (lambda x: nr.stack([x, x]), "cannot be part of one element-wise kernel"),
        (lambda x: x if x > 0 else -x, r"elementwise: Python cannot branch on the result of .*where\(\)"),
        (lambda x: x + nr.ones(3), "uses an array that is not among its arguments"),
        (lambda x: 1.0, "must return numbers that it computes"),
    ],
)
def test_elementwise_says_what_prevents_one_kernel(function, message):
    with pytest.raises(TypeError, match=message):
        nr.elementwise(function)(nr.ones(3))


def test_elementwise_bounds_its_operands():
    with pytest.raises(ValueError, match="31 arguments and results"):
        nr.elementwise(lambda *x: sum(x))(*drawn(*[2] * 30))
