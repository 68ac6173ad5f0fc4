import gc
import weakref

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.contract import ALL_DTYPES


class Foreign:
    """Another library's array, of which only the protocol shows."""

    def __init__(self, inner, place=(1, 0)):
        self.inner, self.place = inner, place

    def __dlpack__(self, **options):
        return self.inner.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.place


class Old(Foreign):
    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__()


@pytest.mark.parametrize("producer", [Foreign, Old])
def test_every_dtype_comes_back_as_itself_in_the_same_memory(producer):
    for dtype in ALL_DTYPES:
        x = nr.zeros((2, 4), dtype)[::-1, 1::2]
        y = nr.from_dlpack(producer(x), copy=False)
        assert (y.dtype, y.shape, y.strides) == (dtype, x.shape, x.strides)
        assert nr.shares_memory(x, y)


def test_writes_are_seen_both_ways():
    source, x = np.zeros(2), nr.zeros(2)
    nr.from_dlpack(source)[0] = 1
    np.from_dlpack(x)[1] = 2
    assert (source.tolist(), x.tolist()) == ([1, 0], [0, 2])
    assert x._owner.is_exposed


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_narrow_floats_never_pass_as_integers(dtype):
    x = nr.asarray([1.5, -2], dtype)
    try:
        taken = np.from_dlpack(x)
    except (BufferError, RuntimeError) as error:  # before 2.5, NumPy knows no code for these
        assert "dtype" in str(error)  # noqa: PT017
    else:
        assert (taken.dtype.name, taken.tolist()) == (dtype, [1.5, -2])


def test_the_capsule_keeps_the_memory_alive_and_no_longer():
    source = np.arange(3.0)
    alive, capsule = weakref.ref(source), nr.asarray(source).__dlpack__()
    del source
    gc.collect()
    assert alive() is not None
    del capsule
    assert alive() is None


def test_pooled_memory_is_not_lent_again_while_exported():
    exported = np.from_dlpack(nr.zeros(100_000) + 1)
    assert not any(nr.shares_memory(nr.zeros(100_000), exported) for _ in range(3))
    assert (exported == 1).all()


def test_read_only_memory_stays_so():
    x = nr.broadcast_to(nr.zeros(2), (2,))
    assert not np.from_dlpack(x).flags.writeable
    with pytest.raises(BufferError, match="read"):
        x.__dlpack__()
    with pytest.raises(ValueError, match="read-only"):
        nr.from_dlpack(Foreign(x))[0] = 1
    assert np.from_dlpack(x, copy=True).flags.writeable


def test_copies_share_nothing():
    x = nr.zeros(2)
    for fresh in (
        np.from_dlpack(x, copy=True),
        nr.from_dlpack(x, copy=True),
        nr.from_dlpack(Foreign(x), copy=True),
    ):
        assert not nr.shares_memory(x, fresh)


def test_a_scalar_is_exported_as_a_copy():
    scalar = nr.zeros(2)[0]
    np.from_dlpack(scalar)[...] = 1
    assert scalar == 0
    with pytest.raises(BufferError, match="copy"):
        np.from_dlpack(scalar, copy=False)


def test_other_devices_are_reached_only_by_a_copy_that_is_asked_for():
    x = nr.from_dlpack(np.ones(2, "float32"), device="pretend")
    assert x.device == "pretend"
    assert np.from_dlpack(x, device="cpu").tolist() == [1, 1]
    assert nr.from_dlpack(Foreign(x, (2, 0)), device="cpu").tolist() == [1, 1]
    for refused in (x.__dlpack__, x.__dlpack_device__, lambda: nr.from_dlpack(Foreign(x, (2, 0)))):
        with pytest.raises(BufferError, match="device"):
            refused()


def test_bad_requests():
    with pytest.raises(AttributeError, match="list has no __dlpack__"):
        nr.from_dlpack([1])
    with pytest.raises(ValueError, match="stream"):
        nr.zeros(1).__dlpack__(stream=1)
    with pytest.raises(BufferError, match=r"\(2, 0\)"):
        nr.zeros(1).__dlpack__(dl_device=(2, 0))
