import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

import numr as nr
from numr.ops.views import view

SOURCE = np.arange(24.0).reshape(2, 1, 3, 4)


@pytest.mark.parametrize(
    "take",
    [
        lambda xp, x: x.reshape(4, -1),
        lambda xp, x: x[..., ::2].reshape((6, 2)),
        lambda xp, x: x.ravel(),
        lambda xp, x: x.T,
        lambda xp, x: x.mT,
        lambda xp, x: x.transpose(2, 0, -1, 1),
        lambda xp, x: xp.swapaxes(x, 0, 2),
        lambda xp, x: x.squeeze(),
        lambda xp, x: xp.expand_dims(x, (0, -2)),
        lambda xp, x: xp.broadcast_to(x, (5, 2, 6, 3, 4)),
    ],
)
def test_views_are_numpys_and_copy_nothing(take):
    ours = np.asarray(take(nr, nr.asarray(SOURCE)))
    np.testing.assert_array_equal(ours, take(np, SOURCE), strict=True)
    assert np.shares_memory(ours, SOURCE)


def test_reshape_copies_only_when_it_must_and_may():
    x = nr.asarray(SOURCE).T
    assert x.reshape(-1).tolist() == SOURCE.T.ravel().tolist()
    assert not np.shares_memory(np.asarray(nr.reshape(SOURCE, -1, copy=True)), SOURCE)
    with pytest.raises(ValueError, match="copy=False"):
        x.reshape(-1, copy=False)


def test_ravel_copies_what_is_not_contiguous():
    assert not np.shares_memory(np.asarray(nr.ravel(SOURCE[..., ::2])), SOURCE)


@settings(derandomize=True, deadline=None, database=None)
@given(arrays.basic_indices(SOURCE.shape, allow_newaxis=True))
def test_basic_indexing_is_numpys(index):
    ours, numpys = nr.array(SOURCE), SOURCE.copy()
    assert ours[index].tolist() == numpys[index].tolist()
    ours[index] = numpys[index] = -1
    assert ours.tolist() == numpys.tolist()


def test_numpys_integers_and_ours_index():
    x = nr.asarray([5, 6, 7])
    assert (int(x[np.int8(1)]), int(x[x.argmax()]), x[x.argmin() + 1 :].tolist()) == (6, 7, [6, 7])


@pytest.mark.parametrize("index", [2, (0, 0, 0, 0, 0), 2**70, 1.0, "a", (..., ...)])
def test_a_bad_index_is_an_index_error(index):
    with pytest.raises(IndexError):
        nr.asarray(SOURCE)[index]


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.reshape(5, -1),
        lambda x: x.reshape(-1, -1),
        lambda x: x.reshape(-2, -12),
        lambda x: x.transpose(0, 1),
        lambda x: x.transpose(0, 0, 1, 2),
        lambda x: nr.swapaxes(x, 0, 4),
        lambda x: x.squeeze(0),
        lambda x: nr.expand_dims(x, 5),
        lambda x: nr.broadcast_to(x, (3, 4)),
        lambda x: nr.broadcast_shapes(x.shape, 5),
    ],
)
def test_errors_name_the_shape(call):
    with pytest.raises(ValueError, match=re.escape("(2, 1, 3, 4)")):
        call(nr.asarray(SOURCE))


@pytest.mark.parametrize("order", "CFAK")
@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (3, 2, 1, 0), (2, 1, 3, 0)])
def test_orders_are_numpys(order, axes):
    source = SOURCE.transpose(axes)
    line = np.asarray(nr.ravel(source, order))
    np.testing.assert_array_equal(line, source.ravel(order))
    assert np.shares_memory(line, SOURCE) == np.shares_memory(source.ravel(order), SOURCE)
    if order != "K":
        assert nr.reshape(source, (4, 6), order).tolist() == source.reshape((4, 6), order=order).tolist()


@pytest.mark.parametrize("function", [nr.reshape, nr.expand_dims, nr.squeeze, nr.transpose, nr.flip])
def test_a_float_is_refused_even_after_the_equal_integer(function):
    x, number = nr.ones(1), int(function is nr.reshape)
    function(x, (number,))
    with pytest.raises(TypeError, match="integer"):
        function(x, (float(number),))


@pytest.mark.parametrize("dtype", ["int64", "uint8", "float32", "complex128"])
def test_another_dtype_reads_the_same_bytes(dtype):
    ours = np.asarray(view(nr.asarray(SOURCE)[::-1, :, ::2], dtype))
    np.testing.assert_array_equal(ours, SOURCE[::-1, :, ::2].view(dtype), strict=True)
    assert np.shares_memory(ours, SOURCE)


def test_any_byte_but_zero_is_true():
    flags = view(nr.asarray([0, 1, 2, 255] * 20, "uint8"), bool)
    assert ((~flags).tolist()[:4], int(flags.sum())) == ([True, False, False, False], 60)


@pytest.mark.parametrize(
    ("part", "text"),
    [
        (np.s_[0, 0, ...], "0-d"),
        (np.s_[:, :7], "divide"),
        (np.s_[:, :16:2], "contiguous"),
        (np.s_[:, :8], "strides"),
        (np.s_[0, 1:9], "aligned"),
    ],
)
def test_bytes_that_make_no_whole_items_are_refused(part, text):
    with pytest.raises(ValueError, match=text):
        view(nr.zeros((2, 17), "uint8")[part], "float64")
