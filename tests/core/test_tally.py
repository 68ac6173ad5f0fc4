import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.core.tally import count_handover


def test_kernels_are_counted_inside_the_block_alone():
    x = nr.ones(3, "float32")
    x + x
    with nr.tally() as outer:
        x + x
        with nr.tally() as inner:
            x += x
            x.sum()
        nr.transpose(x[1:])
        x + x
    x + x
    assert inner.kernels == {("cpu", "map"): 1, ("cpu", "reduce"): 1}
    assert outer.kernels == {("cpu", "map"): 3, ("cpu", "reduce"): 1}
    assert not outer.transfers


def test_transfers_and_handovers_are_counted_by_backend():
    with nr.tally() as t:
        x = nr.asarray([1.0, 2.0], device="pretend")
        (x + x).tolist()
        count_handover(x.device, "schur")
    assert repr(t).splitlines() == [
        "pretend kernels: 1 map",
        "pretend transfers: 1 download, 1 upload",
        "pretend handovers: 1 schur",
    ]


def test_overrides_and_data_dependent_calls_are_counted():
    x = nr.asarray([[2.0, 1.0], [1.0, 3.0]], "float32")
    calls = [
        lambda: nr.linalg.solve(x, x),
        lambda: x[x > 1],
        lambda: x[[1, 0]],
        lambda: nr.sort(x),
        lambda: x.cumsum(),
        lambda: nr.searchsorted(x[1], x),
    ]
    for call in calls:
        call()
        with nr.tally() as t:
            call()
        counted = t.kernels.copy()
        call()
        assert counted == t.kernels
        assert t.kernels.keys() - {("cpu", "map")}


def test_an_error_ends_the_count():
    with pytest.raises(ZeroDivisionError), nr.tally() as t:
        _ = 1 / 0
    nr.ones(3, "float32").sum()
    assert repr(t) == "nothing ran"
