"""Writing and counting by indices on a GPU. NumPy also works in index order, so floats have its bits."""

import numpy as np
import pytest

import numr as nr
from numr.cuda.graphs import capture
from numr.gpu import scattering
from tests.support.cases import EVERY
from tests.support.gpu.devices import default_float
from tests.support.gpu.selecting import any_bits, assert_same_bits, awkward, tune  # noqa: F401

pytestmark = pytest.mark.usefixtures("few_targets")


@pytest.fixture
def few_targets(tune):  # noqa: F811
    tune(scattering, FEW_TARGETS=0)
    return tune


def assigned(values, index, new):
    """NumPy does not promise which of several values stays."""
    result, places = values.copy(), np.arange(values.size).reshape(values.shape)[index]
    for place, value in zip(places.ravel(), np.broadcast_to(new, places.shape).ravel(), strict=True):
        result.flat[place] = value
    return result


def spread(rng, shape, dtype="float32"):
    """Return floats whose sum depends on its order."""
    return (rng.standard_normal(shape) * 10.0 ** rng.integers(-3, 4, shape)).astype(dtype)


@pytest.mark.parametrize("dtype", EVERY)
def test_every_dtype_is_assigned_and_updated(dtype, gpu):
    rng = np.random.default_rng(1)
    index = np.concatenate([rng.integers(-9, 9, 40), np.full(40, 4)])
    values, new = (rng.integers(0, 16, length).astype(nr.dtype(dtype).dtype) for length in (9, 80))
    x = nr.asarray(values, device=gpu)
    x[index] = new
    assert_same_bits(x, values := assigned(values, index, new))
    nr.fmin.at(x, index, new[::-1])
    np.fmin.at(values, index, new[::-1])
    assert_same_bits(x, values)


@pytest.mark.parametrize("targets", [3, 2000, 5000, 40000], ids=["crowded", "targets", "claims", "sorted"])
@pytest.mark.parametrize("row", [(), (8,)])
def test_the_last_of_duplicates_stays(row, targets, gpu):
    rng = np.random.default_rng(2)
    values, new = any_bits(rng, (targets, *row), "int32"), any_bits(rng, (1025, *row), "int32")
    index = rng.choice(rng.integers(-targets, targets, 500), 1025)
    x = nr.asarray(values, device=gpu)
    x[index] = new
    assert_same_bits(x, values := assigned(values, index, new))
    x[index[:99]] = new[0]
    assert_same_bits(x, assigned(values, index[:99], new[0]))


@pytest.mark.full
def test_keys_of_64_bits(few_targets, gpu):
    few_targets(scattering, MANY_KEYS=0)
    rng = np.random.default_rng(3)
    values, index, new = spread(rng, 20), rng.integers(0, 20, 700), spread(rng, 700)
    x = nr.asarray(values, device=gpu)
    x[index] = new
    nr.add.at(x, index, new)
    np.add.at(values := assigned(values, index, new), index, new)
    assert_same_bits(x, values)


@pytest.mark.parametrize(
    ("index", "shape"),
    [
        (np.s_[:, [[0], [4], [0]], [1, -2, 1]], (4, 3, 3)),
        (np.s_[[3, 0, 3], :, [1, 1, 1]], (3, 1)),
        (np.s_[..., [5, 0, 0]], (5, 3)),
        (np.s_[[1, 1], [2], [3, 3]], (2,)),
        (np.s_[1:3, ::2], (6,)),
    ],
    ids=str,
)
def test_several_indices_of_views(index, shape, gpu):
    rng = np.random.default_rng(4)
    values, new = spread(rng, (4, 5, 6)), spread(rng, shape)
    x, given = awkward(rng, values, gpu), awkward(rng, new, gpu)
    x[index] = given
    nr.add.at(x, index, given)
    np.add.at(values := assigned(values, index, new), index, new)
    assert_same_bits(x, values)


@pytest.mark.parametrize(("own", "shape"), [((4, 5), (4, 9)), ((4, 5), (1, 9)), ((1, 5), (4, 9))])
def test_indices_along_an_axis_broadcast(own, shape, gpu):
    rng = np.random.default_rng(5)
    values, index, new = spread(rng, own), rng.integers(0, 5, shape), spread(rng, (4, 9))
    found = nr.scatter_reduce(awkward(rng, values, gpu), index, new, axis=1)
    np.add.at(values, (np.arange(own[0])[:, None], index), new)
    assert_same_bits(found, values)


@pytest.mark.parametrize("row", [(), (3,), (34,)])
def test_floats_add_in_index_order_in_runs_of_any_length(row, gpu):
    rng = np.random.default_rng(6)
    lengths = [1, 0, 2, 3, 4, 5, 31, 32, 33, 255, 256, 257, *([] if row == (34,) else [512, 513, 1000])]
    index = rng.permutation(np.repeat(np.arange(len(lengths)), lengths))
    values, new = spread(rng, (len(lengths), *row)), spread(rng, (len(index), *row))
    x = nr.asarray(values, device=gpu)
    nr.add.at(x, index, new)
    np.add.at(values, index, new)
    assert_same_bits(x, values)


@pytest.mark.parametrize("shape", [(5,), (600,), (20, 3)], ids=["shared", "global", "rows"])
@pytest.mark.parametrize(
    "dtype",
    ["int64", "uint32", *(pytest.param(x, marks=pytest.mark.full) for x in ("int32", "uint64", "int8"))],
)
def test_integers_join_in_any_order(dtype, shape, gpu):
    rng = np.random.default_rng(7)
    values, index = np.full(shape, 5, dtype), rng.integers(0, shape[0], 2100)
    x = nr.asarray(values, device=gpu)
    for name in ("add", "maximum", "minimum"):
        new = any_bits(rng, (2100, *shape[1:]), dtype)
        new = (new > 120 if dtype == "int8" else new >> 12).astype(dtype) if name == "add" else new
        getattr(nr, name).at(x, index, new)
        getattr(np, name).at(values, index, new)
        assert_same_bits(x, values)


def test_any_true_byte_adds_one(gpu):
    x, flags = nr.zeros(2, "int64", device=gpu), nr.asarray([2, 0, 255, 1], "uint8", device=gpu).view(bool)
    nr.add.at(x, [0, 0, 1, 1], flags)
    assert x.tolist() == [1, 2]


@pytest.mark.parametrize(
    "dtype", ["int64", *(pytest.param(x, marks=pytest.mark.full) for x in ("int8", "int32"))]
)
@pytest.mark.parametrize("repeats", [1, 40])
def test_integer_totals_are_exact_and_clamped_once(repeats, dtype, gpu):
    greatest = np.iinfo(dtype).max
    x, new = nr.asarray(np.array([1, 1, 1], dtype), device=gpu), np.array([greatest, -greatest], dtype)
    nr.add.at(x, [0, 0] * repeats, np.repeat(new, repeats))
    assert x.tolist() == [1, 1, 1]
    with pytest.warns(nr.SaturationWarning):
        nr.add.at(x, [1] * repeats, greatest)
    with pytest.warns(nr.SaturationWarning):
        nr.multiply.at(x, [2] * 3 * repeats, -greatest)
    assert x.tolist() == [1, greatest, -greatest - 1 if repeats == 1 else greatest]


@pytest.mark.parametrize(
    ("dtype", "write"),
    [
        ("float32", lambda x, index: x.__setitem__(index, 7)),
        ("float32", lambda x, index: x.__setitem__(index, np.ones((3, 1), "float32"))),
        ("float32", lambda x, index: x[:, :0].__setitem__(index, 7)),
        ("float32", lambda x, index: nr.add.at(x, index, np.float32(7))),
        ("float16", lambda x, index: nr.add.at(x, index, np.float16(7))),
        ("int64", lambda x, index: nr.add.at(x, index, 7)),
        ("float32", lambda x, index: nr.put(x[:, ::2], index, 7)),
    ],
)
def test_a_bad_index_leaves_the_target_unchanged(dtype, write, gpu):
    x = nr.ones((50, 3), dtype, device=gpu)
    with pytest.raises(IndexError, match=r"index -101 is out of bounds for an axis with size (50|100)"):  # noqa: PT012
        write(x, [0, -101, 2])
        nr.synchronize(gpu)
    assert_same_bits(x, np.ones((50, 3), dtype))


@pytest.mark.parametrize(("mode", "place"), [("wrap", 2), ("clip", 4)])
def test_modes_of_put(mode, place, gpu):
    x = nr.zeros(5, "int32", device=gpu)
    nr.put(x, [12, 0], [1, 2], mode)
    assert x.tolist() == [2, *(int(at == place) for at in range(1, 5))]


@pytest.mark.parametrize("bins", [3, 5000])
def test_bincount(bins, gpu):
    rng = np.random.default_rng(8)
    values, weights = rng.integers(0, bins, 5000), spread(rng, 5000, default_float(gpu))
    x = nr.asarray(values, device=gpu)
    assert_same_bits(nr.bincount(x), np.bincount(values))
    np.add.at(totals := np.zeros(values.max() + 1, weights.dtype), values, weights)
    assert_same_bits(nr.bincount(x, weights), totals)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("is_shared", [True, False], ids=["shared", "global"])
@pytest.mark.parametrize(
    "edges", [np.linspace(-1, 1, 11), [-2, -1.9, 0, 0, 0.1, 0.5, 3, 3], [-np.inf, 0, 1, np.inf], [0, 0]]
)
def test_histogram(few_targets, edges, is_shared, dtype, gpu):
    if not is_shared:
        few_targets(nr.Device(gpu)._backend, shared_bins=())
    edges = np.array(edges, dtype)
    values = np.concatenate(
        [np.random.default_rng(9).standard_normal(5000), edges, [np.nan, np.inf]], dtype=dtype
    )
    x = nr.asarray(values, device=gpu)
    with nr.tally() as counts:
        found, _ = nr.histogram(x, edges)
    assert counts.kernels[gpu, "histogram"] == 1
    assert_same_bits(found, np.histogram(values, edges)[0])


def test_the_device_scatters_without_the_host(gpu):
    x, index = nr.zeros(5, "float32", device=gpu), nr.asarray([1, 1], device=gpu)
    new = nr.ones(2, "float32", device=gpu)
    with nr.tally() as counts:
        x[index] = new
        nr.add.at(x, index, new)
    assert counts.kernels == {(gpu, "scatter"): 2}
    assert not counts.transfers


def test_a_recording_sorts_gathers_and_scatters_afresh(cuda_gpu):
    gpu = cuda_gpu

    def step(x, index):
        totals = nr.zeros(5, "float32", device=gpu)
        totals[index] = x
        nr.add.at(totals, index, x[nr.argsort(x)])
        return totals

    replay = capture(step, nr.ones(3, "float32", device=gpu), nr.zeros(3, int, device=gpu))
    x = nr.asarray(np.float32([4, 2, 1]), device=gpu)
    assert replay(x, nr.asarray([3, 0, 3], device=gpu)).tolist() == [4, 0, 0, 6, 0]
    with pytest.raises(IndexError, match="index 5"):
        replay(x, nr.asarray([3, 5, 3], device=gpu)).tolist()
    assert replay(x, nr.asarray([1, 1, 0], device=gpu)).tolist() == [5, 5, 0, 0, 0]
