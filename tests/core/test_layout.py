import numpy as np
import pytest

import numr as nr

BASE = np.arange(24.0).reshape(4, 6)


@pytest.mark.parametrize(
    "view", [BASE, BASE.T, BASE[::2], BASE[1:2], BASE[:0, ::2], BASE[:, 3], BASE[0, 0, ...]]
)
def test_contiguity_is_numpys(view):
    flags = nr.asarray(view).flags
    assert (flags.c_contiguous, flags["F_CONTIGUOUS"]) == (view.flags.c_contiguous, view.flags.f_contiguous)


def test_an_array_can_be_frozen_and_thawed():
    x = nr.zeros(3)
    earlier = x[:]
    x.setflags(write=False)
    for write in (lambda: x.fill(1), lambda: x[1:].__setitem__(0, 1.0), lambda: x.__iadd__(1)):
        with pytest.raises(ValueError, match="read-only"):
            write()
    with pytest.raises(ValueError, match="cannot be made writable"):
        x[:].flags.writeable = True
    earlier[0] = 5
    x.flags.writeable = True
    x[1] = 6
    assert x.tolist() == earlier.tolist() == [5, 6, 0]


@pytest.mark.parametrize("index", [-3, slice(None, None, 7), [5, 1], slice(2, 7)])
@pytest.mark.parametrize("transpose", [False, True])
def test_flat_reads_and_writes_in_row_major_order(index, transpose):
    expected, ours = (x.T if transpose else x for x in (BASE.copy(), nr.array(BASE)))
    assert ours.flat[index].tolist() == expected.flat[index].tolist()
    for values in [-1] if index == -3 else [-1, [-2, -3]]:
        ours.flat[index] = expected.flat[index] = values
        assert ours.tolist() == expected.tolist()
    assert list(map(float, ours.flat)) == list(expected.flat)


def test_flat_compares_and_is_an_iterator():
    flat = nr.asarray([[1, 2], [3, 4]]).T.flat
    assert ((flat == 3).tolist(), (flat > 2).tolist()) == ([0, 1, 0, 0], [0, 1, 0, 1])
    assert (next(flat), list(flat), flat[np.int64(1)]) == (1, [3, 2, 4], 3)
    assert flat.copy().tolist() == [1, 3, 2, 4]


@pytest.mark.parametrize("order", ["C", "F", "A"])
@pytest.mark.parametrize("view", [BASE, BASE.T, BASE[::2]])
def test_copies_lie_in_the_order_asked_for(view, order):
    x = nr.asarray(view)
    assert x.copy(order).strides == view.copy(order).strides
    assert x.astype("float32", order).strides == view.astype("float32", order).strides
    assert (x.astype(float, order, copy=False) is x) == (view.astype(float, order, copy=False) is view)
    assert (x.flatten(order).tolist(), x.tobytes(order)) == (
        view.flatten(order).tolist(),
        view.tobytes(order),
    )
    assert not nr.shares_memory(x.flatten(order), x)


def test_flat_refuses_a_position_out_of_range():
    with pytest.raises(IndexError, match="index 3 is out of range for 3"):
        nr.ones(3).flat[3]


def test_item_and_tobytes():
    x = nr.asarray(BASE).T
    assert (x.item(1), x.item(1, 2), x.item((1, 2))) == (6, 13, 13)
    assert (x.tobytes(), x.tobytes("F")) == (BASE.T.tobytes(), BASE.tobytes())


def test_parts_can_be_assigned():
    z = nr.zeros(2, complex)
    z.real, z.imag = 1, [2, 3]
    assert z.tolist() == [1 + 2j, 1 + 3j]
    with pytest.raises(TypeError, match="no imaginary part"):
        nr.zeros(2).imag = 1
