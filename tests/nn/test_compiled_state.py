"""A compiled function reads and changes modules and optimisers as the plain function does."""

import threading

import numpy as np
import pytest

import numr as nr
from numr import nn
from numr.nn.optim import SGD, AdamW, ParamGroup

X, Y = np.split(np.random.default_rng(0).normal(size=(8, 4)), [3], axis=1)


def loss_of(model, x, y):
    return ((model(x) - y) ** 2).mean()


def trained(wrap, device="cpu", dtype="float64"):
    """Return the losses and the final state of a run that changes its rates, and evaluates on the way."""
    kind, (x, y) = {"device": device, "dtype": dtype}, (nr.array(x, dtype, device=device) for x in (X, Y))
    first, last = nn.Linear(3, 5, bias=False, rng=0, **kind), nn.Linear(5, 1, rng=1, **kind)
    model = nn.Sequential(first, nn.BatchNorm(5, **kind), nn.Dropout(0.25, rng=2, device=device), last)
    optimizer, runs = AdamW([ParamGroup(model[:2]), ParamGroup(last, weight_decay=0.5)], 0.05), []

    def step(x, y):
        runs.append(None)
        loss, gradients = nr.value_and_grad(loss_of)(model, x, y)
        optimizer.step(gradients)
        return loss

    step, evaluate, losses = wrap(step), wrap(loss_of), []
    for at in range(5):
        optimizer.param_groups[0].lr, optimizer.param_groups[1]["weight_decay"] = 0.05 / (1 + at), at / 10
        losses += [step(x, y), evaluate(model.eval(), x, y), evaluate(model.train(), x, y)]
    arrays = [*losses, *model.state_dict().values(), *optimizer.named_state(model).values()]
    return [np.array(x.to_device("cpu")) for x in arrays], len(runs)


def test_a_compiled_step_trains_as_the_plain_one_does_and_is_recorded_once():
    (expected, _), (found, recordings) = trained(lambda f: f), trained(nr.compile)
    assert recordings == 1
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)


@pytest.mark.full
def test_a_compiled_step_trains_on_a_gpu_as_on_the_cpu(gpu):
    (expected, _), (found, _) = trained(lambda f: f), trained(nr.compile, gpu, "float32")
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)


def holder(**arrays):
    model = nn.Module()
    for name, values in arrays.items():
        setattr(model, name, nr.array(values, "float64"))
    return model


def as_graph(function):
    return lambda *arguments: nr.graph.record(function, *arguments)(*arguments)


def as_plan_under_a_recording(function):
    return lambda *arguments: as_graph(nr.graph.record(function, *arguments).compile())(*arguments)


@pytest.mark.parametrize("wrap", [nr.compile, as_graph, as_plan_under_a_recording])
def test_writes_to_state_keep_their_order(wrap):
    model = holder(a=[1, 2], b=[10, 20], c=[[1, 2], [3, 4]])
    model.c = model.c.T

    def shuffle(x):
        old = model.a.copy()
        model.a[...] = model.b + x
        model.b[::-1] = old
        model.c[0] += model.a
        return old, model.b * 1

    old, b = wrap(shuffle)(nr.ones(2))
    assert (old.tolist(), b.tolist()) == ([1, 2], [2, 1])
    assert (model.a.tolist(), model.b.tolist(), model.c.tolist()) == ([11, 21], [2, 1], [[12, 24], [2, 4]])


@pytest.mark.parametrize("alias", [lambda x: x[::-1], lambda x: np.asarray(x)[::-1]])
def test_an_argument_that_shares_state_is_read_as_it_was(alias):
    model = holder(a=np.arange(300))

    @nr.compile
    def add(x):
        model.a += x

    add(alias(model.a))
    assert model.a.tolist() == [299] * 300


def test_a_change_of_setting_or_of_structure_is_recorded_again():
    model, runs = holder(a=[1, 2]), []
    model.scale, model.more = 2.0, []

    @nr.compile
    def value():
        runs.append(None)
        return sum(model.more, model.a * model.scale * getattr(model, "x", 1))

    changes = [
        (lambda: None, [2, 4], 1),
        (lambda: model.a.fill(5), [10, 10], 1),
        (lambda: setattr(model, "scale", 3.0), [15, 15], 2),
        (lambda: setattr(model, "scale", float("2")), [10, 10], 2),
        (lambda: setattr(model, "a", nr.ones(2)), [2, 2], 3),
        (lambda: model.more.append(nr.ones(2)), [3, 3], 4),
        (lambda: setattr(model, "x", 2), [5, 5], 5),
    ]
    for change, expected, recordings in changes:
        change()
        assert (value().tolist(), len(runs)) == (expected, recordings)


def test_a_schedule_may_run_inside_the_step():
    model = holder(x=np.zeros(300))
    (group,) = (optimizer := SGD(model)).param_groups

    @nr.compile
    def step():
        group.lr = 1 / (1 + group.steps)
        optimizer.step(nr.grad(lambda model: model.x.sum())(model))

    for _ in range(3):
        step()
    assert (group.lr, float(model.x[0])) == (1 / 3, -1 - 1 / 2 - 1 / 3)


def test_a_graph_takes_a_modules_parameters_as_inputs_and_its_buffers_as_state():
    model = nn.BatchNorm(3, dtype="float64")
    graph = nr.graph.record(lambda model, x: model(x).sum(), model, X)
    assert len(graph.inputs) == 6
    assert {*map(id, graph.state.values())} == {id(x) for _, x in model.named_buffers()}
    assert model.num_batches_tracked == 0
    assert nr.grad(graph)(model.train(), X).bias.tolist() == [8, 8, 8]
    np.testing.assert_allclose(model.running_mean, 0.1 * X.mean(0))
    with pytest.raises(TypeError, match="its mode"):
        graph(model.eval(), X)


def test_dropout_under_a_checkpoint_keeps_its_mask():
    def gradient(wrap):
        layer = nn.Dropout(rng=0)
        slope = wrap(nr.grad(lambda x: nr.checkpoint(layer)(x).sum()))
        return [slope(nr.ones(64)).tolist() for _ in range(2)]

    plain = nn.Dropout(rng=0)
    assert gradient(lambda f: f) == gradient(nr.compile) == [plain(nr.ones(64)).tolist() for _ in range(2)]


def test_other_threads_see_plain_arrays_meanwhile():
    model, seen = holder(a=[1, 2]), []

    def waiting():
        (thread := threading.Thread(target=lambda: seen.append((model.a * 2).tolist()))).start()
        thread.join()
        return model.a * 2

    assert [nr.compile(waiting)().tolist()] == seen == [[2, 4]]


def test_what_a_replay_could_not_do_is_refused():
    model = holder(a=[1, 2])
    with pytest.raises(TypeError, match=r"cannot become Module\.a"):
        nr.compile(lambda: setattr(model, "a", model.a + 1))()
    optimizer = SGD([x := nr.ones(2)])
    with pytest.raises(TypeError, match="only the parameters of a Module"):
        nr.compile(lambda: optimizer.step([2 * x]))()
    model.b = model.a[::-1]
    with pytest.raises(ValueError, match="views of one memory"):
        nr.compile(lambda: model.a.__iadd__(model.b))()
    assert model.a.tolist() == [1, 2]
