"""`average_gradients`."""

import numpy as np

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (it registers the device)
from numr import nn
from numr.distributed import average_gradients
from tests.support.collectives import part, raises_everywhere
from tests.support.spread import Metered, assert_same_everywhere, host, own, splits


def check_uneven_batches_train_as_one_process(comm):
    x, y = nr.asarray(part(0, (11, 3))), nr.asarray(part(1, (11, 2)))
    gradient = nr.grad(lambda model, x, y: ((model(x) - y) ** 2).sum() / max(len(x), 1))
    for counts in splits(11, comm):
        alone, shared = (nn.MLP([3, 4, 2], rng=0, dtype="float64") for _ in range(2))
        optimizers, rows = [nn.optim.SGD(m.parameters(), lr=0.1) for m in (alone, shared)], own(counts, comm)
        for _ in range(2):
            optimizers[0].step(gradient(alone, x, y))
            mean = average_gradients(gradient(shared, x[rows], y[rows]), counts[comm.rank], comm=comm)
            optimizers[1].step(mean)
        assert type(mean) is nn.MLP
        assert_same_everywhere(comm, *shared.parameters())
        for found, expected in zip(shared.parameters(), alone.parameters(), strict=True):
            np.testing.assert_allclose(host(found), host(expected), atol=1e-14)


def check_trees_keep_their_nesting_dtypes_and_devices(comm):
    def tree(factor):
        plain = nr.arange(6.0).reshape(2, 3) * factor
        on_device = plain.astype("float32").to_device("pretend")
        return {"a": (plain.T, None, plain[:0]), "b": [plain * 1j, plain[1, 1], on_device, plain[0, 1, ...]]}

    given = tree(comm.rank)
    found, expected = average_gradients(given, comm=comm), tree((comm.size - 1) / 2)
    assert (list(found), type(found["a"]), found["a"][1]) == (["a", "b"], tuple, None)
    for x, wanted in zip([*found["a"][::2], *found["b"]], [*expected["a"][::2], *expected["b"]], strict=True):
        assert (type(x), x.device) == (type(wanted), wanted.device)
        np.testing.assert_allclose(host(x), host(wanted), 4 * nr.finfo(x.dtype).eps, strict=True)
    assert given["a"][0].tolist() == tree(comm.rank)["a"][0].tolist()
    assert average_gradients([], comm=comm) == []


def check_narrow_gradients_neither_overflow_nor_underflow(comm):
    extremes = nr.asarray([65504, 2.0**-24], "float16")
    mean = average_gradients(extremes, 1000, comm=comm)
    assert (mean.dtype, mean.tolist()) == ("float16", extremes.tolist())


def check_nan_spreads_unless_it_has_no_weight(comm):
    is_odd = comm.rank == comm.size - 1
    x = nr.asarray([np.nan if is_odd else 2.0])
    assert np.isnan(average_gradients(x, comm=comm).item())
    if comm.size > 1:
        assert abs(average_gradients(x, 0 if is_odd else 5, comm=comm).item() - 2) < 1e-15


def check_small_gradients_share_buckets(comm):
    arrays, metered = [nr.full(n, float(n)) for n in (10, 20, 30, 500, 40, 50, 60)], Metered(comm)
    means = average_gradients(arrays, bucket_bytes=800, comm=metered)
    assert [size // 8 for size in metered.sizes() if size > 16] == [60, 500, 90, 60]
    assert [x.round(9).tolist() for x in means] == [x.tolist() for x in arrays]


def check_averaging_mistakes(comm):
    is_odd, x = comm.rank == comm.size - 1, nr.ones(2)
    for kind, words, arguments in [
        (ValueError, "weight must be finite and not negative", (x, -1 if is_odd else 1)),
        (ValueError, "weight must be real and finite", (x, np.nan if is_odd else 1)),
        (ValueError, "positive and finite sum", (x, 0)),
        (TypeError, "not of int64", (nr.arange(2) if is_odd else x,)),
    ]:
        raises_everywhere(comm, kind, words, lambda given=arguments: average_gradients(*given, comm=comm))
    if comm.size == 1:
        return
    for what, usual, odd in [
        ("the number of arrays", [x, x], [x, None]),
        ("the nesting", {"a": x, "b": x}, {"b": x, "a": x}),
        ("array 0", [x, x[:1]], [x[:1], x]),
    ]:
        given = odd if is_odd else usual
        raises_everywhere(
            comm, ValueError, f"disagree on {what}", lambda g=given: average_gradients(g, comm=comm)
        )
