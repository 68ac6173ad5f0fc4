"""Modules as people write them: with closures, overrides, dataclasses and attributes that they change."""

import copy
import dataclasses
import functools

import numpy as np
import pytest

import numr as nr
from numr import nn
from numr.nn.optim import SGD


def holder(**parts):
    model = nn.Module()
    for name, part in parts.items():
        setattr(model, name, part)
    return model


class Scale(nn.Module):
    def __init__(self, factor=3.0):
        self.w = nr.full(2, factor)

    def forward(self, x):
        return self.w * x


CAPTURES = {
    "lambda": lambda m: lambda x: m.inner(x),
    "default": lambda m: lambda x, inner=m.inner: inner(x),
    "array": lambda m: (lambda w: lambda x: w * x)(m.inner.w),
    "method": lambda m: m.inner.forward,
    "partial": lambda m: functools.partial(Scale.forward, m.inner),
    "checkpoint": lambda m: nr.checkpoint(m.inner),
    "compile": lambda m: nr.compile(m.inner),
    "layer": lambda m: nn.Sequential(lambda x: m.inner(x)),
}


@pytest.mark.parametrize("capture", CAPTURES)
def test_a_function_that_holds_part_of_its_module_has_its_gradient(capture):
    model = holder(inner=Scale())
    model.functions = [CAPTURES[capture](model)]

    def loss(model):
        return model.functions[0](model.inner.w).sum()

    gradients = nr.grad(loss)(model)
    assert gradients.inner.w.tolist() == [6, 6]
    assert nr.jvp(loss, (model,), (gradients,))[1] == 72
    assert (loss(model), loss(gradients)) == (18, 72)


def test_parameters_that_could_not_be_found_are_refused():
    with pytest.raises(TypeError, match="0 is a function that hides a Scale's parameters"):
        nn.Sequential(nr.checkpoint(Scale())).parameters()
    with pytest.raises(TypeError, match="cannot have slots"):
        type("Slotted", (nn.Module,), {"__slots__": ("w",)})


def test_a_parameter_that_is_hidden_first_has_all_its_gradient():
    w = nr.ones(2)
    assert nr.grad(lambda m: (m._w + m.w).sum())(holder(_w=w, w=w)).w.tolist() == [2, 2]


def test_the_gradients_of_modules_that_share_a_parameter_add_up():
    first = Scale()
    second = holder(w=first.w)
    SGD(first, 1).step(nr.grad(lambda a, b: (a.w + 4 * b.w).sum(), (0, 1))(first, second))
    assert first.w.tolist() == [-2, -2]


@pytest.mark.parametrize("wrap", [lambda f: f, nr.compile])
def test_the_gradient_of_one_number_can_be_changed_in_place(wrap):
    model = holder(a=nr.asarray(1.0))

    def doubled():
        for x in (gradients := nr.grad(lambda m: 3 * m.a)(model)).parameters():
            x *= 2
        return gradients

    assert wrap(doubled)().a == 6


@pytest.mark.parametrize("settings", [{}, {"unsafe_hash": True}])
def test_equal_dataclasses_are_different_modules(settings):
    @dataclasses.dataclass(**settings)
    class Sized(Scale):
        size: int

    first, second = Sized(2), Sized(2)
    first.w, second.w = nr.ones(2), nr.zeros(2)
    value = nr.compile(lambda model: model.w * 2)
    assert [value(x).tolist() for x in (first, second)] == [[2, 2], [0, 0]]


def test_an_inner_modules_own_train_is_called_and_apply_goes_in_order():
    class Frozen(nn.Sequential):
        def train(self, mode=True):
            super().train(mode)
            self[0].eval()

    model, seen = nn.Sequential(Frozen(Scale(), Scale()), Scale()).train(), []
    assert [x.training for x in model.modules()] == [True, True, False, True, True]
    model.apply(seen.append)
    assert seen == [*model[0], model[0], model[1], model]


def test_a_compiled_function_sets_modes_at_every_call():
    model, runs = holder(inner=Scale()), []

    @nr.compile
    def evaluate():
        runs.append(None)
        return model.eval().inner(2.0)

    for _ in range(3):
        model.train()
        evaluate()
        assert not any(x.training for x in model.modules())
    assert len(runs) == 1


def test_a_module_that_is_made_in_the_function_is_no_reason_to_record_again():
    model, runs = nn.Sequential(Scale(), Scale()), []
    first = nr.compile(lambda: runs.append(None) or nn.Flatten(0)(model[:1](2.0)))
    assert ([first().tolist() for _ in range(2)], len(runs)) == ([[6, 6]] * 2, 1)


def test_a_new_parameter_is_noticed():
    model = Scale()
    total = nr.compile(lambda: sum(model.parameters()))
    total()
    model.v = nr.ones(2)
    assert total().tolist() == [4, 4]


def test_an_array_or_a_list_that_the_function_starts_is_started_each_time():
    model = holder(_memory=None, calls=[])

    @nr.compile
    def add(x):
        if model._memory is None:
            model._memory = nr.zeros(2)
        model._memory += x

    note = nr.compile(lambda: model.calls.append(1))
    for _ in range(2):
        model._memory = None
        model.calls.clear()
        add(nr.ones(2))
        note()
        assert (model._memory.tolist(), model.calls) == ([1, 1], [1])


def test_endless_recording_is_reported_with_its_cause():
    model = holder(epoch=0)
    read = nr.compile(lambda: model.epoch)
    for model.epoch in range(7):
        read()
    model.epoch = 7
    with pytest.warns(RuntimeWarning, match=r"Module\.epoch keeps changing"):
        read()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m, w, g: m.parts.update(a=m.w * 2), r"which items Module\.parts has"),
        (lambda m, w, g: m.empty.append(m.w * 2), r"which items Module\.empty has"),
        (lambda m, w, g: setattr(g, "w", g.w * 2), r"cannot become Module\.w"),
        (lambda m, w, g: m.w.__iadd__(w), "through a variable from outside"),
        (lambda m, w, g: copy.deepcopy(m), "would keep its present values"),
    ],
)
def test_what_would_be_lost_or_stale_is_refused(change, message):
    model = holder(w=nr.ones(2), parts={"a": nr.ones(2)}, empty=[])
    with pytest.raises((TypeError, ValueError), match=message):
        nr.compile(functools.partial(change, model, model.w, nr.stop_gradient(model)))()


def test_a_differentiated_function_can_replace_an_item_that_is_no_parameter():
    model = holder(w=nr.ones(2), _cache={"last": nr.zeros(2)})
    nr.grad(lambda m: m._cache.update(last=nr.ones(2)) or m.w.sum())(model)
    assert model._cache["last"].tolist() == [1, 1]


def test_pytorchs_entries_load_with_their_ties_and_without_dropouts_key(tmp_path):
    model = nn.Sequential(shared := Scale(), nn.Dropout(), shared, holder(w=shared.w))
    model.load_state_dict({name: np.ones(2) for name in ("0.w", "2.w", "3.w")})
    assert shared.w.tolist() == [1, 1]
    with pytest.raises(ValueError, match=r"0\.w is tied"):
        model.load_state_dict({"0.w": np.ones(2), "3.w": np.zeros(2)})
    nn.save_checkpoint(path := tmp_path / "plain.safetensors", nn.Sequential(Scale(5.0)))
    nn.load_checkpoint(path, model)
    assert shared.w.tolist() == [5, 5]


def test_pytorchs_spellings_work_or_say_what_does():
    model = Scale()
    model.register_buffer("later", None)
    assert (model.to(nr.float32).w.dtype, model.to("cpu").later, [*model.buffers()]) == (nr.float32, None, [])
    with pytest.raises(AttributeError, match=r"use the function nn\.relu"):
        nn.ReLU()
    with pytest.raises(AttributeError, match="gradients are not kept"):
        SGD(model).zero_grad()


def test_a_truncated_normal_refuses_a_tail_whose_probabilities_underflow():
    with pytest.raises(ValueError, match="too far in the tail"):
        nn.init.trunc_normal_(nr.empty(3, "float32"), std=0.02, a=1, b=2)


def test_a_truncated_normal_does_not_leap_to_a_far_bound(monkeypatch):
    monkeypatch.setattr(nr.random.Generator, "random", lambda _, shape, *more, device: nr.zeros(shape))
    assert -0.2 < nn.init.trunc_normal_(nr.empty(1), std=0.02, rng=0) < 0
