import pytest

import numr as nr


def test_real_and_imag_are_views():
    z = nr.asarray([1 + 2j, 3 + 4j], "complex64")
    z.real[0], z.imag[1] = 7, 8
    assert (z.tolist(), z.imag.dtype) == ([7 + 2j, 3 + 8j], nr.float32)
    assert {z[0].real, z[0].imag, z.real[1].imag} == {7, 2, 0}
    with pytest.raises(ValueError, match="read-only"):
        z.real.imag[0] = 1
