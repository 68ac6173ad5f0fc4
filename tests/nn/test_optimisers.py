import copy

import numpy as np
import pytest

import numr as nr
from numr import nn
from numr.nn.optim import SGD, Adam, AdamW, ParamGroup, clip_grad_norm


def sgd_steps(x, slope, lr, momentum=0, dampening=0, weight_decay=0, nesterov=False):
    velocity = None
    while True:
        g = slope(x) + weight_decay * x
        if momentum:
            velocity = g if velocity is None else momentum * velocity + (1 - dampening) * g
            g = g + momentum * velocity if nesterov else velocity
        yield (x := x - lr * g)


def adam_steps(x, slope, lr, betas=(0.9, 0.999), eps=1e-8, weight_decay=0, is_apart=False):
    mean = square = 0
    for t in range(1, 1000):
        g = slope(x) + (0 if is_apart else weight_decay * x)
        mean, square = betas[0] * mean + (1 - betas[0]) * g, betas[1] * square + (1 - betas[1]) * g * g
        step = mean / (1 - betas[0] ** t) / (np.sqrt(square / (1 - betas[1] ** t)) + eps)
        yield (x := x - lr * (step + (weight_decay * x if is_apart else 0)))


RUNS = {
    "adam": (Adam, adam_steps, {"betas": (0.8, 0.9), "eps": 0.01, "weight_decay": 0.3}),
    "adamw": (AdamW, lambda *x, **y: adam_steps(*x, **y, is_apart=True), {"weight_decay": 0.3}),
    "sgd": (SGD, sgd_steps, {"weight_decay": 0.3, "dampening": 0.5}),
    "momentum": (SGD, sgd_steps, {"momentum": 0.9, "dampening": 0.5}),
    "nesterov": (SGD, sgd_steps, {"momentum": 0.9, "nesterov": True}),
}
START = np.linspace(-2, 2, 300)


def check_ten_steps(run, x, tolerance):
    kind, reference, settings = RUNS[run]
    optimizer, expected = kind([x], 0.1, **settings), reference(START, lambda x: x * x - 1, 0.1, **settings)
    for _ in range(10):
        optimizer.step([x * x - 1])
        values = next(expected)
        np.testing.assert_allclose(x.to_device("cpu"), values, rtol=tolerance, atol=tolerance)
    assert optimizer.param_groups[0].steps == 10


@pytest.mark.parametrize("run", RUNS)
def test_ten_steps_match_the_formulas(run):
    check_ten_steps(run, nr.array(START), 1e-12)


@pytest.mark.parametrize(
    "run", ["adamw", *(pytest.param(x, marks=pytest.mark.full) for x in ("adam", "momentum"))]
)
def test_ten_steps_on_a_gpu(run, gpu):
    x = nr.array(START, "float32", device=gpu)
    check_ten_steps(run, x, 1e-3 if run == "momentum" else 1e-4)


def test_adam_is_one_kernel_for_each_parameter_and_allocates_none():
    model = nn.MLP([200] * 4, bias=False, dtype="float64")
    optimizer, gradients = Adam(model), nr.grad(lambda model: model(nr.ones(200)).sum())(model)
    plan = nr.compile(optimizer.step).plan(gradients)
    large = [x for x in plan.steps if plan.specs[x.outputs[0]].size > 2 and x.kind != "view"]
    assert all(x.kind == "map" and "adam" in x.operations for x in large)
    assert sum(x.operations.count("adam") for x in large) == 3
    assert plan.peak_bytes < 1000


@pytest.mark.full
def test_a_narrow_parameter_has_wide_averages_and_is_rounded_once():
    narrow, wide = nr.array(START, "bfloat16"), nr.array(START, "bfloat16").astype("float32")
    for x in (narrow, wide):
        Adam([x], 0.1).step([nr.full(300, 1e-3, "bfloat16")])
    assert nr.array_equal(narrow, wide.astype("bfloat16"))
    model = nn.Linear(2, 2, dtype="bfloat16")
    assert Adam(model).named_state(model)["0.exp_avg_sq.weight"].dtype == nr.float32


def test_a_dead_units_averages_reach_zero_and_not_a_subnormal():
    model = nn.Module()
    model.x = nr.ones(300)
    optimizer = Adam(model, betas=(0.6, 0.6))
    for gradient in [1e-140, *[0.0] * 800]:
        optimizer.step([nr.full(300, gradient)])
    assert not any(x.any() for name, x in optimizer.named_state(model).items() if "exp_avg" in name)


def test_gradients_are_matched_by_key_or_by_module():
    arrays = {"a": nr.zeros(300), "b": nr.zeros(300)}
    SGD(arrays, 1).step({"b": nr.full(300, 2.0), "a": nr.ones(300)})
    assert (arrays["a"][0], arrays["b"][0]) == (-1, -2)
    first, second, free = nn.Module(), nn.Module(), nr.zeros(300)
    first.x, second.x, second.frozen = nr.zeros(300), nr.zeros(300), nr.zeros(300)
    optimizer = SGD([{"params": [second.x, free], "lr": 10}, ParamGroup(first.parameters())], 1)
    loss = nr.grad(lambda a, b, c: (a.x + 2 * b.x + b.frozen + 3 * c).sum(), (0, 1, 2))
    optimizer.step(loss(first, second, free))
    assert [x[0] for x in (first.x, second.x, second.frozen, free)] == [-1, -20, 0, -30]


def test_a_step_is_a_write_that_a_saved_array_notices():
    x = nr.ones(300)
    pull = nr.vjp(lambda y: y * x, nr.ones(300))[1]
    SGD([x], 1).step([x])
    assert not x.any()
    with pytest.raises(RuntimeError, match="changed in place"):
        pull(nr.ones(300))


def test_a_model_and_its_optimiser_are_copied_together():
    model = nn.Module()
    model.x = nr.array(START)
    (optimizer := Adam(model, 0.1)).step([model.x])
    other, others = copy.deepcopy((model, optimizer))
    others.step([other.x])
    assert not nr.array_equal(model.x, other.x)
    optimizer.step([model.x])
    assert nr.array_equal(model.x, other.x)


def test_clipping_leaves_short_and_zero_gradients_alone():
    for values in ([0.3, 0.4], [0.0, 0.0]):
        assert clip_grad_norm([nr.asarray(values)], 1)[0][0].tolist() == values


def set_on_group(optimizer, name, value):
    setattr(optimizer.param_groups[0], name, value)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda m: Adam([]), "no parameters"),
        (lambda m: Adam(m, lr=-1), "lr must be from 0"),
        (lambda m: Adam(m, lr=float("nan")), "lr must be from 0"),
        (lambda m: Adam(m, betas=(0.9, 1)), "betas must be less than 1"),
        (lambda m: Adam([m.weight, m.weight[0]]), "parameters 0 and 1 share memory"),
        (lambda m: Adam([np.ones(2)]), "parameter 0 .* not a ndarray"),
        (lambda m: Adam([ParamGroup(m, momentum=0.9)]), "'momentum' is not among"),
        (lambda m: Adam(Adam(m).param_groups), "another optimiser"),
        (lambda m: SGD(m, nesterov=True), "needs a momentum"),
        (lambda m: set_on_group(SGD(m), "momentum", 0.9), "keeps no velocities"),
        (lambda m: set_on_group(SGD(m), "learning_rate", 0.9), "'learning_rate' is not among"),
        (lambda m: SGD(m).step(m), "not the module"),
        (lambda m: SGD(m).step([m.weight]), "2 of the optimiser's parameters"),
        (lambda m: SGD(m).step([m.bias, m.weight]), r"parameter 0 is float32\[3, 2\]"),
        (lambda m: SGD(m).named_state(nn.Linear(2, 3)), "that the model lacks"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises((TypeError, ValueError, AttributeError), match=message):
        misuse(nn.Linear(2, 3))
