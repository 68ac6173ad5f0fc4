"""A gradient that is one number, broadcast over many elements."""

import numpy as np

import numr as nr


def test_it_counts_once_for_each_element_and_takes_no_room_in_a_graph():
    def function(x, row, shift):
        return (-(100 * (x * x + row - shift))).sum()

    x, row = np.linspace(0, 1, 6000).reshape(60, 100), np.ones(100)
    graph = nr.grad(nr.graph.record(function, x, row, 1.0), (0, 1, 2))
    for gradient in (nr.grad(function, (0, 1, 2)), graph):
        for found, expected in zip(gradient(x, row, 1.0), (-200 * x, -6000 * row, 600_000), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-14)
    assert not any(all(x.strides) for x in graph._constants.values() if x.shape == (60, 100))
