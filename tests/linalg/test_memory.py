"""Working memory, as a multiple of the input. Each thread's packing buffers are left out."""

import numpy as np
import pytest

import numr as nr
from numr.cpu import memory
from tests.support.matrices import tuned
from tests.support.strided import threads

ROUTINES = {
    "lu_factor": nr.linalg.lu_factor,
    "inv": nr.linalg.inv,
    "solve": lambda a: nr.linalg.solve(a, a[:, 0]),
    "qr": nr.linalg.qr,
    "pivoted qr": lambda a: nr.linalg.qr(a, pivoting=True),
    "lstsq": lambda a: nr.linalg.lstsq(a, a[:, 0]),
    "deficient lstsq": lambda a: nr.linalg.lstsq(a * (np.arange(a.shape[1]) > 0), a[:, 0]),
}


@pytest.mark.parametrize(
    ("name", "shape", "most"),
    [
        ("lu_factor", (1000, 1000), 0.05),
        ("inv", (1000, 1000), 0.2),
        ("solve", (1000, 1000), 1.1),
        ("qr", (20000, 100), 0.3),
        ("pivoted qr", (20000, 100), 0.7),
        ("pivoted qr", (100, 20000), 0.35),
        ("lstsq", (1000, 1000), 1.4),
        ("lstsq", (20000, 100), 0.3),
        ("lstsq", (100, 20000), 1.3),
        ("deficient lstsq", (1000, 1000), 4.1),
    ],
)
def test_scratch_is_bounded(name, shape, most, monkeypatch):
    a, asked, allocate = np.random.default_rng(0).standard_normal(shape), [], memory._working_memory
    monkeypatch.setattr(memory, "_working_memory", lambda count: asked.append(count) or allocate(count))
    with threads(1), tuned(COPIED_ROWS=16, TRIANGLE_LEAF=16, PACKED_BYTES=1 << 15):
        memory.idle_scratch.clear()
        ROUTINES[name](a)
    assert max(asked) <= most * a.nbytes
