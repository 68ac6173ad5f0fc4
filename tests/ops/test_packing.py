import numpy as np
import pytest

import numr as nr
from tests.support.numbers import assert_same


@pytest.mark.parametrize("order", ["big", "little"])
def test_every_byte_is_unpacked_and_packed_again(order):
    codes = np.arange(256, dtype="uint8")
    bits = nr.unpackbits(codes, bitorder=order)
    assert_same(bits, np.unpackbits(codes, bitorder=order))
    for values in (codes, codes[1:-7], codes[::2], np.asarray(bits) * 128):
        assert_same(nr.packbits(values, bitorder=order), np.packbits(values, bitorder=order))


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (0, 9)])
def test_empty_and_single_inputs(shape):
    values = np.ones(shape, "uint8")
    for name in ("packbits", "unpackbits"):
        assert_same(getattr(nr, name)(values, axis=-1), getattr(np, name)(values, axis=-1))


def test_bad_input_is_refused():
    with pytest.raises(TypeError, match="not float64"):
        nr.packbits([0.5])
    with pytest.raises(TypeError, match="not int64"):
        nr.unpackbits([1])
    with pytest.raises(ValueError, match="bit order"):
        nr.packbits([1], bitorder="middle")
    with pytest.raises(ValueError, match="cannot drop 9 of 8"):
        nr.unpackbits(np.ones(1, "uint8"), count=-9)
