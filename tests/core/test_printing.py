import re
import tracemalloc

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)

VALUES = np.random.default_rng(0).standard_normal(6000).astype("float32")
SAMPLES = [
    *(VALUES[:count] for count in range(30)),
    VALUES,
    VALUES.reshape(2, 30, 100),
    VALUES.reshape(-1, 3).astype(float),
    np.array([[1, 2]], "uint8"),
    np.array([np.nan, -np.inf, 1e-30]),
    np.array([True, False]),
    np.array(1 + 2j),
    np.empty((0, 2)),
]


@pytest.mark.parametrize("options", [{}, {"precision": 2, "suppress": True, "linewidth": 40, "edgeitems": 1}])
def test_arrays_print_as_numpys_do(options):
    with nr.printoptions(**options):
        for values in SAMPLES:
            assert str(nr.asarray(values)) == str(values)
            assert repr(nr.asarray(values)) == "A" + repr(values)[1:]


def test_print_options_are_set_and_read():
    with nr.printoptions():
        nr.set_printoptions(precision=1)
        assert (str(nr.asarray([0.26])), nr.get_printoptions()["precision"]) == ("[0.3]", 1)
        with pytest.raises(TypeError, match="digits"):
            nr.set_printoptions(digits=1)


def test_narrow_floats_print_their_values():
    assert repr(nr.asarray([0.5, 1], "bfloat16")) == "Array([0.5, 1. ], dtype=bfloat16)"


@pytest.mark.parametrize("shape", [(6000,), (2, 30, 100), (1000, 6), (7, 857)])
def test_a_summary_of_another_device_is_the_same(shape):
    values = VALUES[: np.prod(shape)].reshape(shape)
    assert str(nr.asarray(values, device="pretend")) == str(values)


def test_a_summary_converts_only_what_it_shows():
    huge = nr.broadcast_to(nr.asarray(1, "bfloat16"), (1 << 15, 1 << 15))
    str(huge)  # loads the kernels
    tracemalloc.start()
    try:
        assert str(huge).count("1.") == 36
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()


def table_of(x):
    return [re.findall("<t[dh]>(.*?)</t[dh]>", row) for row in re.findall("<tr>(.*?)</tr>", x._repr_html_())]


def test_html_is_a_table_of_the_corners():
    assert table_of(nr.asarray([[1.5, 2.0]])) == [["", "0", "1"], ["0", "1.5", "2."]]
    head, values = table_of(nr.asarray(np.arange(0.0, 1000, 10)))
    assert (head[4:7], values[4:7]) == (["4", "…", "95"], ["40.", "…", "950."])
    rows = table_of(nr.asarray(np.arange(1200).reshape(30, 40)))
    assert (len(rows), rows[6], rows[-1][0], rows[-1][-1]) == (12, ["…"] * 12, "29", "1199")


def test_html_of_other_ranks():
    assert "<pre>[[[1.]]]</pre>" in nr.ones((1, 1, 1))._repr_html_()
    assert "shape (0, 2), float64" in nr.ones((0, 2))._repr_html_()
    assert nr.ones(1)[0]._repr_html_() is None


@pytest.mark.parametrize("shape", [(2,), (1, 1, 2)])
def test_users_text_stays_text_in_html(shape):
    with nr.printoptions(nanstr="<b>&"):
        page = nr.full(shape, nr.nan)._repr_html_()
    assert "<b>" not in page
    assert "&lt;b&gt;&amp;" in page
