import numpy as np
import pytest

import numr as nr
from numr.cpu import memory
from numr.ops.creation.positions import TABLE_LENGTH
from tests.backend_parity.pretend import BACKEND
from tests.support.cases import leaves
from tests.support.twins import assert_like_numpy

LIKE = np.ones((2, 3), "int64")
LONG = TABLE_LENGTH + 3


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("zeros", ((2, 0, 3),)),
        ("zeros", (300_000, "float32")),
        ("zeros", (np.array([2, 3]), int, "F")),
        ("ones", ((), complex)),
        ("full", ((2, 2), [1, 2])),
        ("full", (2, 2.9, int)),
        ("full", (2, True)),
        ("zeros_like", (LIKE,)),
        ("ones_like", (LIKE, float)),
        ("full_like", (LIKE, 7.9)),
        ("identity", (3,)),
        ("eye", (0,)),
        *(("eye", (3, columns, k)) for columns in (5, LONG) for k in (-3, -1, 2, 4, 9, -(10**12))),
        *(("tri", (rows, 3, k)) for rows in (0, 2, LONG) for k in (-LONG + 2, -1, 1, 10**6)),
        *(("arange", (n,)) for n in (-1, 0, TABLE_LENGTH - 1, TABLE_LENGTH, 70_001, TABLE_LENGTH**2 + 5)),
        ("arange", (9, -9000, -2)),
        ("arange", (-(2**63), 2**63 - 1, 2**62)),
        ("arange", (1, 3.1, 0.25)),
        ("arange", (1e6, 1e6 + 500, 0.1)),
        ("arange", (0.1, 500, 0.1, "float32")),
        ("arange", (-3, 3, 0.5, "int64")),
        ("arange", (0, 1, np.inf)),
        ("arange", (np.int8(5), 1)),
        ("arange", (250, 260, 1, "uint8")),
        ("arange", (0, 2, 1, bool)),
        ("linspace", (-1, 2.7, 5001)),
        ("linspace", (0, 1, 4, False)),
        ("linspace", (3, 4, 1)),
        ("linspace", (3, 4, 0)),
        ("linspace", (3, 3, 4)),
        ("linspace", (0, 1e-323, 5)),
        ("linspace", (-1, 1, 5, True, False, int)),
        ("linspace", (1, 2j, 5, True, True)),
        ("linspace", (np.float32(0), 1, 7)),
        ("linspace", ([[0], [1]], [2, 3, 5], LONG, True, True, None, -1)),
        ("geomspace", (1, 1000, 4)),
        ("indices", ((),)),
        ("indices", ((0, 2),)),
        ("vander", ([3, 2**40], 4)),
        ("vander", ([1.5], 0)),
        ("diag", ([], 1)),
        ("tril", (np.ones((2, 0, 3)),)),
        ("triu_indices", (0,)),
        ("meshgrid", (1, [2.0, 3.0])),
    ],
)
def test_values_and_dtypes_are_numpys(name, arguments):
    assert_like_numpy(lambda xp: getattr(xp, name)(*arguments))


@pytest.mark.parametrize(
    "call",
    [
        lambda xp: xp.logspace(0, [1, 2], 5, False, [[2.0], [3.0]], axis=1),
        lambda xp: xp.geomspace(-1, -50, 5, False),
        lambda xp: xp.mgrid[-1:1:5j, 0:1:0.3],
        lambda xp: xp.ogrid[:2, 1:2:1j],
        lambda xp: xp.r_[0:1:3j, 5, [1, 2]],
        lambda xp: xp.r_[xp.ones(2, "float32"), 0.1],
        lambda xp: xp.r_["1,2,0", [1, 2], [3, 4]],
        lambda xp: xp.r_["0,3,-2", [1, 2], [3, 4]],
        lambda xp: xp.c_[xp.ones((1, 3)), 0, 1:2],
    ],
)
def test_grids_and_shorthands_are_numpys(call):
    assert_like_numpy(call, rtol=1e-15)


def test_linspace_spans_all_floats_without_overflow():
    assert nr.linspace(-1.5e308, 1.5e308, 5).tolist() == [-1.5e308, -0.75e308, 0, 0.75e308, 1.5e308]
    assert float(nr.linspace(-1.5e308, 1.5e308, 3, retstep=True)[1]) == 1.5e308


def test_one_point_has_no_step():
    assert np.isnan(nr.linspace(0, 1, 1, retstep=True)[1])


def test_a_narrow_range_rounds_each_value_once():
    assert nr.arange(2048, 2054, dtype="float16").tolist() == [2048, 2048, 2050, 2052, 2052, 2052]


def test_results_are_fresh_and_writable():
    for make in (lambda: nr.arange(4.0), lambda: nr.ones(()), lambda: nr.eye(1), lambda: nr.full((), 2.0)):
        before = make().tolist()
        make()[...] = -1
        assert make().tolist() == before


def test_column_major_order_is_honoured():
    like = nr.ones((2, 3))
    made = [f((2, 3), order="F") for f in (nr.empty, nr.zeros, nr.ones)] + [nr.eye(2, 3, order="F")]
    made += [f(like, order="F") for f in (nr.empty_like, nr.zeros_like, nr.ones_like)]
    assert {(x.shape, x.strides) for x in (*made, nr.full_like(like, 1, order="F"))} == {((2, 3), (8, 16))}


@pytest.mark.parametrize(
    "call",
    [
        lambda: nr.arange(0.5, 10**6),
        lambda: nr.linspace(0, 1, 10**6),
        lambda: nr.tri(1000),
        lambda: nr.eye(1000),
        lambda: nr.logspace(0, 1, 10**6),
    ],
)
def test_nothing_but_the_result_is_allocated(call, monkeypatch):
    call()
    sizes, take = [], memory.BufferPool._map
    monkeypatch.setattr(memory._pool, "_recent", {})
    monkeypatch.setattr(memory.BufferPool, "_map", lambda *x: sizes.append(x[1]) or take(*x))
    result = call()
    assert result.nbytes <= sum(sizes) < 1.2 * result.nbytes


@pytest.mark.parametrize(
    "call",
    [
        lambda **on: [nr.zeros(2, **on), nr.ones(2, **on), nr.full(2, 0.5, **on), nr.ones_like([1], **on)],
        lambda **on: [nr.arange(LONG, **on), nr.arange(1, 2, 0.25, **on), nr.linspace(0, 1, LONG, **on)],
        lambda **on: [nr.logspace(0, 1, 3, **on), nr.geomspace(1, 4, 3, **on)],
        lambda **on: [nr.identity(2, **on), nr.eye(2, LONG, **on), nr.tri(3, **on)],
        lambda **on: [nr.indices((2, 3), **on), nr.diag_indices(2, **on), nr.fromfunction(abs, (2,), **on)],
        lambda **on: [nr.fromiter([1, 2], float, **on), nr.frombuffer(bytes(8), "int32", **on)],
    ],
)
def test_arrays_are_made_on_the_device_that_is_named(call):
    BACKEND.counts.clear()
    results = leaves(call(device="pretend"))
    assert BACKEND.counts["download"] == 0
    for ours, cpus in zip(results, leaves(call()), strict=True):
        assert (ours.device, ours.dtype) == ("pretend", "float32" if cpus.dtype == float else cpus.dtype)
        np.testing.assert_allclose(ours.tolist(), cpus.tolist(), rtol=1e-6)


def test_frombuffer_shares_memory_and_keeps_it_read_only():
    memory = bytearray(2)
    shared = nr.frombuffer(memory, "uint8")
    memory[1] = 7
    assert shared.tolist() == [0, 7]
    assert nr.frombuffer(b"\x80\x3f", "bfloat16").dtype == nr.bfloat16
    with pytest.raises(ValueError, match="read-only"):
        nr.frombuffer(bytes(8))[0] = 1


@pytest.mark.parametrize("shape", [(3, 3, 3), (2, 5), (4, 3), (5, 3), (9, 2), (3, 0)])
@pytest.mark.parametrize("wrap", [False, True])
def test_fill_diagonal_is_numpys(shape, wrap):
    def filled(xp, a):
        xp.fill_diagonal(a[::-1], [1.0, 2.0, 3.0, 4.0], wrap)
        return a

    assert_like_numpy(filled, np.zeros(shape))


def test_fill_diagonal_reads_values_as_they_were():
    a = nr.asarray([[1.0, 2.0], [3.0, 4.0]])
    nr.fill_diagonal(a, a[::-1, 0])
    assert a.tolist() == [[3, 2], [3, 1]]


@pytest.mark.parametrize(
    ("call", "error", "name"),
    [
        (lambda: nr.empty(-1), ValueError, "empty"),
        (lambda: nr.empty((1,) * 65), ValueError, "empty"),
        (lambda: [nr.empty((2,)), nr.empty((2.0,))], TypeError, "empty"),
        (lambda: nr.zeros(2, order="K"), ValueError, "zeros"),
        (lambda: nr.ones_like(LIKE, order="Z"), ValueError, "ones_like"),
        (lambda: nr.full(1, 300, "int8"), OverflowError, "300"),
        (lambda: nr.full(3, [1, 2]), ValueError, "full"),
        (lambda: nr.eye(2.0), TypeError, "eye"),
        (lambda: nr.arange(), TypeError, "arange"),
        (lambda: nr.arange(0, 1, 0), ValueError, "arange"),
        (lambda: nr.arange(np.inf), ValueError, "arange"),
        (lambda: nr.arange(2**63, 2**63 + 2), OverflowError, "arange"),
        (lambda: nr.arange(-1, 2, dtype="uint8"), OverflowError, "arange"),
        (lambda: nr.arange(3, dtype=bool), TypeError, "arange"),
        (lambda: nr.linspace(0, 1, -1), ValueError, "linspace"),
        (lambda: nr.linspace(0, 1, 2.5), TypeError, "linspace"),
        (lambda: nr.linspace([0, 1], [1, 2, 3]), ValueError, "linspace"),
        (lambda: nr.geomspace(0, 1), ValueError, "geomspace"),
        (lambda: nr.meshgrid([1], indexing="yx"), ValueError, "meshgrid"),
        (lambda: nr.mgrid[1:], TypeError, "mgrid"),
        (lambda: nr.r_["r", 1], ValueError, "r_"),
        (lambda: nr.tril(1), ValueError, "tril"),
        (lambda: nr.triu_indices_from([1]), ValueError, "triu_indices_from"),
        (lambda: nr.diag(1), ValueError, "diag"),
        (lambda: nr.diag_embed([1], 0, 1, -1), ValueError, "diag_embed"),
        (lambda: nr.diag_indices_from(LIKE), ValueError, "diag_indices_from"),
        (lambda: nr.fill_diagonal(nr.ones((2, 2, 3)), 0), ValueError, "fill_diagonal"),
        (lambda: nr.fill_diagonal(nr.broadcast_to(1, (2, 2)), 0), ValueError, "read-only"),
        (lambda: nr.fill_diagonal([[1]], 0), TypeError, "fill_diagonal"),
        (lambda: nr.vander(LIKE), ValueError, "vander"),
        (lambda: nr.fromiter([1], int, 2), ValueError, "fromiter"),
    ],
)
def test_bad_arguments_raise(call, error, name):
    with pytest.raises(error, match=name):
        call()


@pytest.mark.parametrize(
    "call",
    [
        *(lambda shape=shape: nr.zeros(shape) for shape in (10**15, 2**63, (10**10, 10**10))),
        lambda: nr.arange(10**15),
        lambda: nr.arange(1e30),
        lambda: nr.tri(10**10),
    ],
)
def test_an_impossible_allocation_is_a_memory_error_and_life_goes_on(call):
    with pytest.raises(MemoryError, match="allocate"):
        call()
    assert float(nr.ones(10**6).sum()) == 10**6


def test_a_grid_of_fractional_steps_passes_through_zero_exactly():
    assert nr.mgrid[-1:1:0.1, 0:2].tolist() == np.mgrid[-1:1:0.1, 0:2].tolist()
