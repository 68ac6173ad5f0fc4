import pytest

import numr as nr
from numr.cpu.text import launch


@pytest.fixture(params=["whole", "in pieces"])
def pieces(request, monkeypatch):
    """Also with tiny tasks and blocks on three threads, so that small files meet every seam."""
    threads = nr.get_num_threads()
    if request.param == "in pieces":
        monkeypatch.setattr(launch, "PIECE_BYTES", 7)
        monkeypatch.setattr(launch, "PIECE_ENTRIES", 2)
        monkeypatch.setattr(launch, "_MOST_PIECES", 5)
        nr.set_num_threads(3)
    yield
    nr.set_num_threads(threads)
