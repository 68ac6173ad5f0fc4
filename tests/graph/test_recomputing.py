"""Slices pushed through maps, maps computed where they are read, regions, and sums taken together."""

import math
import random

import numpy as np
import pytest

import numr as nr
from numr.core.op import forget_prepared_calls
from numr.graph import record
from numr.graph.planning import regions, speculating, storing
from tests.support import numpy_lanes
from tests.support.derivatives import drawn
from tests.support.plans import assert_agree, checked_plan, kernels


@pytest.fixture
def any_size(monkeypatch):
    """Small arrays are planned as large ones are."""
    monkeypatch.setattr(speculating, "LEAST_BYTES", 0)
    monkeypatch.setattr(storing, "LEAST_BYTES", 0)
    monkeypatch.setattr(regions, "LAUNCH_BYTES", {"cpu": -math.inf, "gpu": -math.inf})
    monkeypatch.setattr(regions, "_SHORTEST_ROW", 0)


@pytest.fixture
def uncompiled(monkeypatch):
    """Maps and float sums run on NumPy, so that many programs take no time to compile."""

    def mapping(_, expression, inputs, outputs):
        def launch(*arrays):
            assert [x.shape for x in arrays] == [x.shape for x in (*inputs, *outputs)]
            results = numpy_lanes.run(expression, *arrays[: len(inputs)])
            for target, result in zip(arrays[len(inputs) :], results, strict=True):
                target[...] = result if target.ndim else result.item()
            return 0

        return launch

    def summing(_, monoid, expression, axes, inputs, outputs):
        def launch(*arrays):
            terms = numpy_lanes.run(expression, *arrays[:-1])
            count = np.int64(math.prod(terms[0].shape[axis] for axis in axes))
            result, _ = numpy_lanes.run(monoid.finish, *(x.sum(axes) for x in terms), count)
            arrays[-1][...] = result.reshape(outputs[0].shape)
            return 0

        return launch

    backend = type(nr.Device("cpu")._unwrapped)
    monkeypatch.setattr(backend, "map", mapping)
    monkeypatch.setattr(backend, "reduce", summing)
    forget_prepared_calls()
    yield
    forget_prepared_calls()


class RandomProgram:
    """Slices, writes, joins, maps and sums of its arguments, which are the same on every call."""

    def __init__(self, seed):
        self.seed, draw = seed, random.Random(seed)
        self.shapes = [tuple(draw.randint(2, 7) for _ in range(draw.randint(1, 3)))] * 2

    def __call__(self, *arrays):
        self.draw, self.values = random.Random(self.seed), list(arrays)
        steps = [self.mapped, self.mapped, self.mapped, self.sliced, self.written, self.written, self.joined]
        for _ in range(self.draw.randint(2, 10)):
            self.values.append(self.draw.choice(steps)(self.any()))
        last = self.values[-1]
        sums = [self.summed(self.any()) for _ in range(self.draw.choice([0, 0, 2, 3]))]
        results, self.values = (last, *sums, *[self.any()] * self.draw.randint(0, 1)), []
        return results

    def any(self):
        return self.draw.choice(self.values[-2:] if self.draw.random() < 0.6 else self.values)

    def span(self, length, within):
        start = self.draw.randint(0, within - length)
        return slice(start, start + length)

    def index(self, shape):
        kinds = [
            lambda n: slice(None),
            lambda n: self.span(self.draw.randint(1, n), n),
            lambda n: self.span(max(n - 1, 1), n),
            lambda n: self.draw.randrange(-n, n),
            lambda n: slice(None, None, self.draw.choice([2, -1])),
        ]
        index = [self.draw.choices(kinds, [3, 3, 5, 2, 1])[0](n) for n in shape]
        if self.draw.random() < 0.1:
            index.insert(self.draw.randint(0, len(index)), None)
        return (*index, ...)

    def fitting(self, shape):
        """Return part of some value that broadcasts to the shape."""
        x = self.any()
        x = x[(*[0] * (x.ndim - len(shape)), ...)]
        lengths = zip(shape[len(shape) - x.ndim :], x.shape, strict=True)
        return x[(*(self.span(n if n <= own else 1, own) for n, own in lengths), ...)]

    def mapped(self, x):
        y = self.fitting(x.shape)
        forms = [
            lambda: x + y,
            lambda: x * y,
            lambda: 0.5 * x - y,
            lambda: nr.where(x > y, x, -y),
            lambda: -x,
        ]
        return self.draw.choice(forms)()

    def sliced(self, x):
        return x[self.index(x.shape)]

    def written(self, x):
        forms = [x.copy, x.copy, lambda: nr.zeros_like(x), lambda: x.astype("float32")]
        target = self.draw.choice(forms)()
        for _ in range(self.draw.randint(1, 3) if x.ndim else 0):
            index = self.index(x.shape)
            value = self.fitting(target[index].shape)
            target[index] = self.draw.choice([value, target[index] + value, target[index] + value, 2.0])
        return target

    def joined(self, x):
        if not x.ndim or x.size > 300:
            return x
        axis, y = self.draw.randrange(x.ndim), nr.broadcast_to(self.fitting(x.shape), x.shape)
        forms = [
            lambda: nr.concatenate([x, y[(*[slice(None)] * axis, slice(0))], y], axis),
            lambda: nr.stack([y, x], axis),
            lambda: nr.roll(x, 1, axis),
            lambda: nr.pad(x, [(at == axis, at == axis) for at in range(x.ndim)]),
        ]
        return self.draw.choice(forms)()

    def summed(self, x):
        total = self.draw.choice([nr.sum, nr.mean])
        return total(abs(x), self.draw.choice([None, None, 0])) if x.ndim else x


def assert_random_programs_agree(seeds, device="cpu", dtype="float64"):
    kinds = set()
    for seed in seeds:
        program = RandomProgram(seed)
        arrays = [x.to_device(device) for x in drawn(*program.shapes, dtype=dtype)]

        def total(*arrays, program=program):
            return sum((x * x).sum() for x in program(*arrays))

        function = program if seed % 3 else nr.grad(total, (0, 1))
        with nr.numerics("exact" if seed % 2 else "fast"):
            plan = checked_plan(function, *arrays, epsilons=0 if seed % 2 else 1000)
        kinds.update(kernels(plan))
    assert "regions" in kinds


@pytest.mark.usefixtures("any_size", "uncompiled")
def test_random_programs():
    assert_random_programs_agree(range(80))


@pytest.mark.full
@pytest.mark.usefixtures("any_size", "uncompiled")
def test_many_random_programs(monkeypatch):
    assert_random_programs_agree(range(80, 400))
    # Now some arrays count as small, and some regions as not worth their launches.
    monkeypatch.setattr(storing, "LEAST_BYTES", 100)
    monkeypatch.setattr(regions, "LAUNCH_BYTES", {"cpu": 20})
    assert_random_programs_agree(range(400, 800))


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def membrane(u):
    return ((u[1:] - u[:-1]) ** 2).sum() + ((u[:, 1:] - u[:, :-1]) ** 2).sum()


def misfit(p, t, y):
    return ((p[0] * t * t + p[1] * t + p[2] - y) ** 2).mean()


def planned(function, *shapes):
    return record(function, *map(nr.zeros, shapes)).compile()


def test_the_gradient_of_a_stencil_is_one_pass_with_the_same_bits():
    (x,) = drawn(20_000)
    with nr.numerics("exact"):
        plan = checked_plan(nr.grad(rosenbrock), x)
    assert (kernels(plan), plan.peak_bytes) == (["regions"], x.nbytes)
    assert kernels(planned(nr.value_and_grad(rosenbrock), 20_000)) == ["reduce", "regions"]


def test_edges_and_corners_share_one_kernel():
    (turn,) = planned(nr.grad(membrane), (300, 300))._schedule.turns
    expressions = [region.expression for region in turn.task.form.regions]
    assert (len(expressions), len(set(expressions))) == (9, 2)


def test_regions_are_not_cut_where_launches_would_be_most_of_the_work():
    assert "regions" not in kernels(planned(nr.grad(rosenbrock), 100))
    assert "regions" not in kernels(planned(nr.grad(membrane), (65, 65)))
    assert "regions" not in kernels(planned(nr.grad(membrane), (100_000, 3)))


def test_each_step_of_a_stencil_is_one_pass():
    def diffuse(u):
        for _ in range(4):
            u = u.copy()
            u[1:-1] += 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2])
        for _ in range(3):
            padded = nr.pad(u, 1)
            u = u + 0.1 * (padded[2:] - 2 * u + padded[:-2])
        return u

    assert kernels(planned(diffuse, 100_000)) == ["regions"] * 7


@pytest.mark.usefixtures("any_size", "uncompiled")
def test_a_zero_outweighs_an_infinity_even_where_that_is_not_looked_for_at_first():
    def total(x):
        return nr.where(x > 0, nr.sqrt(x) * x, 0).sum()

    x = nr.asarray([4.0, 0.0, -1.0, np.inf, 9.0, np.nan, 1.0])
    with nr.numerics("exact"):
        plan = checked_plan(nr.grad(total), x)
    steps = [turn.task.form.expression.body.steps for turn in plan._schedule.turns if turn.task.node is None]
    assert any(each[-1].operation == "branch" for each in steps)


def test_the_gradient_of_a_recurrence_keeps_rows_and_not_versions():
    def total(x):
        y = x.copy()
        for at in range(1, 40):
            y[at] = y[at - 1] * x[at]
        return y.sum()

    assert planned(nr.grad(total), (40, 100)).peak_bytes < 6 * 40 * 100 * 8


def test_a_product_is_made_as_it_is_read_and_takes_a_second_epilogue():
    x, weight, bias = drawn((20, 7), (30, 7), 30)
    turned = checked_plan(nr.grad(lambda weight, x: ((x @ weight.T) ** 2).sum()), weight, x, epsilons=64)
    assert kernels(turned)[-1] == "gemm"
    finished = checked_plan(lambda *x: abs(nr.matmul_bias(*x)) - x[2], x, weight.T, bias, epsilons=64)
    assert kernels(finished) == ["gemm"]


def test_a_small_write_stays_in_place():
    def touched(x):
        y = nr.cumsum(x)
        y[0], y[-1] = 0, 0
        return y

    assert planned(touched, 100_000).peak_bytes == 800_000


def test_only_the_part_of_a_map_that_is_read_is_computed():
    assert planned(lambda x: nr.exp(x)[:10] * 2, 100_000).peak_bytes == 80


@pytest.mark.usefixtures("any_size", "uncompiled")
def test_a_slice_of_a_slice_to_any_depth():
    def tail(x):
        for _ in range(400):
            x = x[1:]
        y = x * x
        return y[1:] - y[:-1]

    x = nr.arange(404.0)
    assert checked_plan(tail, x)(x).tolist() == [801, 803, 805]


def test_a_dear_map_is_stored_and_a_cheap_one_is_not():
    def twice(function):
        return planned(lambda x: ((y := function(x)).max(), y.min()), 100_000)

    assert kernels(twice(lambda x: x * x)) == ["reduce", "reduce"]
    assert kernels(twice(lambda x: nr.sin(nr.log(x)) / x)) == ["map", "reduce", "reduce"]


def test_recomputing_never_keeps_more_memory_alive():
    def spread(x):
        total = nr.cumsum(x) + nr.sort(x)
        return total.max(), (nr.cumprod(x) * total).min()

    assert planned(spread, 100_000).peak_bytes < 2.1 * 800_000


def test_sums_over_the_same_data_share_passes():
    plan = checked_plan(nr.value_and_grad(misfit), *drawn(3, 5000, 5000), epsilons=256)
    assert kernels(plan).count("reduce") == 2


def test_a_sum_is_not_paired_with_one_that_needs_it():
    plan = planned(lambda x: ((x - x.mean()) ** 2).sum(), 100_000)
    assert kernels(plan) == ["reduce", "reduce"]


@pytest.mark.full
@pytest.mark.usefixtures("any_size")
def test_regions_and_paired_sums_on_a_gpu(gpu):
    def on_gpu(*shapes):
        return [x.to_device(gpu) for x in drawn(*shapes, dtype="float32")]

    with nr.numerics("exact"):
        assert kernels(checked_plan(nr.grad(membrane), *on_gpu((9, 11)))) == ["regions"]
    plan = checked_plan(nr.value_and_grad(misfit), *on_gpu(3, 50, 50), epsilons=256)
    assert kernels(plan).count("reduce") == 2
    assert_random_programs_agree(range(1, 6), gpu, "float32")


@pytest.mark.full
@pytest.mark.usefixtures("any_size")
def test_regions_may_be_captured(cuda_gpu):
    compiled = nr.compile(nr.grad(membrane))
    x, y = (x.to_device(cuda_gpu) for x in drawn((9, 11), (9, 11), dtype="float32"))
    assert_agree(nr.cuda.capture(compiled, x)(y), nr.grad(membrane)(y), 0)
