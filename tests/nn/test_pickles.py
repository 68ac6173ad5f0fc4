import copy
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import numr as nr
from numr import nn
from numr.nn.pickling import restore

#: What `everything()` gave in the first release. It must never be made again.
VERSION_1 = Path(__file__).with_name("data") / "trained_1.pickle"
ACTIVATIONS = "elu", "gelu", "leaky_relu", "relu", "sigmoid", "silu", "softplus"


def everything():
    model = nn.Module()
    model.images = nn.Sequential(nn.Conv2d(1, 2, 2, padding=1), nn.BatchNorm(2), nn.Flatten())
    model.lines = nn.Sequential(nn.Embedding(3, 2, 0), nn.Conv1d(2, 2, 1), nn.GroupNorm(1, 2))
    model.rows = [nn.MLP([2, 2, 2], dropout=0.5), nn.LayerNorm(2), nn.RMSNorm(2)]
    model.tied = {"weight": model.rows[0].layers[0].weight}
    model.activations = [getattr(nn, name) for name in ACTIVATIONS]
    for at, x in enumerate(model.state_dict().values()):
        x[...] = np.arange(at, at + x.size).reshape(x.shape)
    model.rows[1].weight[...] = 1
    optimizers = [
        nn.optim.AdamW([nn.optim.ParamGroup(model.images, lr=0.5), nn.optim.ParamGroup(model.lines)]),
        nn.optim.Adam(model.rows[0], 0.25, (0.5, 0.75)),
        nn.optim.SGD({"w": model.rows[1].weight}, 0.5, 0.5, nesterov=True),
    ]
    optimizers[2].step({"w": nr.asarray([1, 2], "float32")})
    model.lines.eval()
    cache = nn.KeyValueCache((4, 2), value_size=1)
    cache.append([[1.0, 2.0]], [[3.0]])
    return model, optimizers, cache


def loaded():
    return pickle.loads(VERSION_1.read_bytes())


def test_the_first_format_has_all_that_the_classes_now_need():
    (model, optimizers, _), (fresh, fresh_optimizers, _) = loaded(), everything()
    assert (repr(model), repr(optimizers)) == (repr(fresh), repr(fresh_optimizers))
    assert model.activations == fresh.activations
    old, new = (
        [*root.modules(), *each, *(group for x in each for group in x.param_groups)]
        for root, each in ((model, optimizers), (fresh, fresh_optimizers))
    )
    assert [set(x.__getstate__()[1]) for x in old] == [set(x.__getstate__()[1]) for x in new]
    assert [x.training for x in model.modules()] == [x.training for x in fresh.modules()]
    for optimizer, other in zip(optimizers, fresh_optimizers, strict=True):
        state = model.state_dict() | optimizer.named_state(model)
        expected = fresh.state_dict() | other.named_state(fresh)
        assert list(state) == list(expected)
        for name, x in state.items():
            np.testing.assert_array_equal(x, expected[name], name, strict=True)


def test_the_first_format_goes_on_training_and_decoding():
    model, optimizers, cache = loaded()
    assert model.tied["weight"] is model.rows[0].layers[0].weight
    assert model.rows[1].weight.tolist() == [0.25, -0.5]
    optimizers[2].step({"w": nr.zeros(2, "float32")})
    assert (model.rows[1].weight.tolist(), optimizers[2].param_groups[0].steps) == ([0.125, -0.75], 2)
    keys, values = cache.append([[4.0, 5.0]], [[6.0]])
    assert (keys.tolist(), values.tolist(), cache.capacity) == ([[1, 2], [4, 5]], [[3], [6]], 4)


def test_a_pickle_names_only_the_modules_that_cannot_move():
    words = {x for _, x, _ in pickletools.genops(pickle.dumps(everything())) if isinstance(x, str)}
    homes = {x.removeprefix("numr.") for x in words if x.startswith("numr.")}
    assert homes == {"core.array", "nn", "nn.activations", "nn.optim", "nn.pickling"}


def test_a_class_of_a_later_release_is_refused():
    with pytest.raises(ValueError, match="Conv9d was pickled by a newer numr"):
        restore("numr.nn", "Conv9d")


def test_a_cache_is_stored_and_copied_without_its_unused_positions():
    cache = nn.KeyValueCache((10_000, 2))
    cache.append([[1.0, 2.0]], [[3.0, 4.0]])
    assert len(pickle.dumps(cache)) < 1000
    other = copy.copy(cache)
    keys, _ = cache.append([[5.0, 6.0]], [[7.0, 8.0]])
    other.append([[0.0, 0.0]], [[0.0, 0.0]])
    assert keys.tolist() == [[1, 2], [5, 6]]
