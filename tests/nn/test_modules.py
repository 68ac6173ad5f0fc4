import copy
import pickle

import numpy as np
import pytest

import numr as nr
from numr import nn


class Tied(nn.Module):
    def __init__(self):
        self.first = nn.Linear(3, 3, rng=0, dtype="float64")
        self.rest = [nn.Linear(3, 3, bias=False, rng=1, dtype="float64"), {"again": self.first}]
        self.rest[0].weight = self.first.weight
        self.gains = (nr.ones(3), 2.0)
        self.calls, self._table = nr.zeros((), "int64"), nr.ones(3)
        self.register_buffer("offset", np.ones(3))

    def forward(self, x):
        self.calls += 1
        return self.rest[0](self.first(x)) * self.gains[0] * self._table + self.offset


def total(model, x):
    return model(x).sum()


X = np.arange(6.0).reshape(2, 3)


def test_each_array_has_the_first_name_that_leads_to_it():
    model = Tied()
    assert [name for name, _ in model.named_parameters()] == ["first.weight", "first.bias", "gains.0"]
    assert [name for name, _ in model.named_buffers()] == ["calls", "offset"]
    assert [name for name, _ in model.named_modules()] == ["", "first", "rest.0"]
    assert model.state_dict()["offset"] is model.offset


def test_the_gradient_of_a_tied_weight_sums_its_uses():
    model = Tied()
    gradients = nr.grad(total)(model, X)
    w, b, ones = np.array(model.first.weight), np.array(model.first.bias), np.ones((2, 3))
    np.testing.assert_allclose(gradients.first.weight, ones.T @ (X @ w.T + b) + (ones @ w).T @ X)
    assert type(gradients) is Tied
    assert gradients.rest[0].weight is gradients.first.weight
    assert model.calls == 1


def test_a_gradient_serves_as_a_tangent():
    model = Tied()
    gradients = nr.grad(total)(model, X)
    slope = nr.jvp(lambda model: total(model, X), (model,), (gradients,))[1]
    np.testing.assert_allclose(slope, sum(float((g * g).sum()) for g in gradients.parameters()))


def test_what_a_differentiated_function_sets_reaches_the_module():
    def noting(model):
        model.eval().note = "seen"
        return total(model, X)

    nr.grad(noting)(model := Tied())
    assert (model.note, model.first.training) == ("seen", False)


def test_a_buffer_cannot_be_replaced_by_a_traced_array():
    def replacing(model):
        model.offset = model.first.bias * 2
        return total(model, X)

    with pytest.raises(TypeError, match=r"Tied.offset. Write into .* `.offset\[...\] = value`"):
        nr.grad(replacing)(Tied())


def test_numpy_arrays_and_scalars_become_parameters():
    model = nn.Module()
    model.a, model.b = np.ones(2), nr.ones(2).sum()
    model.b[...] = 5
    assert [x.tolist() for x in model.parameters()] == [[1, 1], 5]
    model.c = [np.ones(2)]
    with pytest.raises(TypeError, match=r"c\.0 is a NumPy array"):
        model.parameters()


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        (lambda state: state.pop("offset"), ValueError, "missing: offset"),
        (lambda state: state.update(other=1.0), ValueError, "unexpected: other"),
        (lambda state: state.update(offset=[1.0]), ValueError, r"offset is \(1,\), not \(3,\)"),
        (lambda state: state.update(calls=0.5), TypeError, "calls is float64"),
    ],
)
def test_a_failed_load_changes_nothing(change, error, message):
    model = Tied()
    before = {name: np.array(x) for name, x in model.state_dict().items()}
    change(state := {name: x + 1 for name, x in before.items()})
    with pytest.raises(error, match=message):
        model.load_state_dict(state)
    for name, x in model.state_dict().items():
        np.testing.assert_array_equal(x, before[name])


def test_a_load_may_swap_a_modules_own_arrays():
    model = nn.Module()
    model.a, model.b = nr.zeros(2), nr.ones(2)
    model.load_state_dict({"a": model.b, "b": model.a})
    assert (model.a.tolist(), model.b.tolist()) == ([1, 1], [0, 0])


def test_conversion_keeps_ties_and_wide_buffers():
    model = Tied().to(dtype="bfloat16")
    assert model.rest[0].weight is model.first.weight
    dtypes = [x.dtype.name for x in model.state_dict().values()]
    assert dtypes == ["bfloat16", "bfloat16", "bfloat16", "int64", "float32"]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_clone_is_apart_from_its_source(clone):
    model = Tied().eval()
    other = clone(model)
    np.testing.assert_array_equal(other(X), model(X))
    other.first.weight[...] = 0
    assert (other.rest[0].weight.any(), model.first.weight.all(), other.training) == (False, True, False)


def test_a_newer_pickle_is_refused():
    with pytest.raises(ValueError, match="newer numr"):
        nn.Module().__setstate__((2, {}))


def test_repr_shows_the_nesting():
    assert repr(nn.Sequential(nn.MLP([2, 3]), nn.relu, nn.Dropout(0.1))).splitlines() == [
        "Sequential(",
        "  (1): relu",
        "  (0): MLP(",
        "    activation=relu",
        "    (layers.0): Linear(2, 3, bias=True)",
        "  )",
        "  (2): Dropout(p=0.1)",
        ")",
    ]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.Linear(2.0, 3), "in_features must be an integer"),
        (lambda: nn.Linear(2, -3), "out_features must be at least 0"),
        (lambda: nn.Linear(2, 3, dtype="int32"), "real float"),
        (lambda: nn.MLP([3]), "sizes"),
        (lambda: nn.MLP([3, 4], "relu"), "activation"),
        (lambda: nn.Conv2d(4, 6, 3, groups=4), "out_channels=6"),
        (lambda: nn.Conv1d(4, 6, 0), "kernel_size"),
        (lambda: nn.Conv1d(4, 6, 3, padding="full"), "'full'"),
        (lambda: nn.Embedding(4, 2, padding_idx=4), "padding_idx 4"),
        (lambda: nn.Dropout(1.5), "1.5"),
        (lambda: nn.GroupNorm(3, 4), "3 equal groups"),
        (lambda: nn.BatchNorm(3, affine=False)(nr.ones((2, 4))), r"\(N, 3, ...\)"),
        (lambda: nn.Sequential(nn.Flatten), "the class Flatten"),
        (lambda: nn.Flatten()(nr.ones(3)), "no axes"),
        (lambda: nn.init.xavier_uniform_(nr.empty(3)), "two or more axes"),
        (lambda: nn.init.normal_(nr.empty(3, "int32")), "int32"),
    ],
)
def test_bad_settings_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_a_seed_gives_the_same_layers_and_a_generator_moves_on():
    first, second = (nn.MLP([30, 30, 30], rng=7) for _ in range(2))
    np.testing.assert_array_equal(first.layers[1].bias, second.layers[1].bias)
    assert not nr.array_equal(first.layers[0].weight, first.layers[1].weight)
    assert 0.99 < np.abs(first.layers[0].weight).max() * 30**0.5 <= 1


@pytest.mark.full
@pytest.mark.parametrize(("a", "b"), [(-1, 2), (7, 9), (-9, -7)])
def test_a_truncated_normal_has_its_mean_in_either_tail(a, b):
    from scipy.stats import truncnorm

    x = nn.init.trunc_normal_(nr.empty(20_000, "float32"), a=a, b=b, rng=0)
    assert abs(np.mean(x) - truncnorm.mean(a, b)) < 4 * truncnorm.std(a, b) / 20_000**0.5
