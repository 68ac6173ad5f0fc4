"""Recording, inspecting and printing a graph."""

import collections
import dataclasses

import numpy as np
import pytest

import numr as nr
from numr.graph import Graph, record


def layer(parameters, x, *, count):
    y = nr.sin(x @ parameters["w"].T) * 2
    y[0, 1:] = count
    return {"total": y.sum(axis=1), "note": "<b>"}


PARAMETERS, X = {"w": nr.ones((3, 2))}, nr.ones((4, 2))


def test_a_graph_prints_as_text():
    assert str(record(lambda x: (x[1:, ::2].T.sum(0) * 2, "note"), X)) == (
        "graph <lambda>(%0: float64[4, 2]):\n"
        "  %1: float64[3, 1] = index(%0, [1:, ::2])\n"
        "  %2: float64[1, 3] = transpose(%1, (1, 0))\n"
        "  %3: float64[3] = sum(%2, axis=0)\n"
        "  %4: float64[] = constant(2.0)\n"
        "  %5: float64[3] = multiply(%3, %4)\n"
        "  return %5, 'note'"
    )


def test_a_card_keeps_text_as_text():
    card = record(layer, PARAMETERS, X, count=3)._repr_html_()
    assert "&lt;b&gt;" in card
    assert "<b>" not in card
    assert "matmul(%1, %2)" in card
    card = record(lambda x: (nr.sin(x) * 2, "<b>"), X).compile()._repr_html_()
    assert "Plan of &lt;lambda&gt;: 1 step" in card
    assert "<b>" not in card


def test_it_takes_other_values_and_cannot_be_changed():
    graph, other = record(layer, PARAMETERS, X, count=3), {"w": nr.arange(6.0).reshape(3, 2)}
    assert graph(other, X, count=3)["total"].tolist() == layer(other, X, count=3)["total"].tolist()
    with pytest.raises(dataclasses.FrozenInstanceError):
        graph.nodes = ()


def test_what_it_closes_over_is_fixed_as_it_was():
    shared, own = np.ones(2), nr.ones(2)
    graph = record(lambda x: (x + shared + own, own), X[0])
    shared[:] = own[:] = 5
    graph(X[0])[1][:] = next(iter(graph.constants.values()))[:] = 7
    assert [x.tolist() for x in graph(X[0])] == [[3, 3], [1, 1]]


def test_its_derivative_is_a_graph():
    gradient = nr.grad(record(lambda x, y: (x * x * y).sum(), X, 1.0), (0, 1))
    assert isinstance(gradient, Graph)
    assert isinstance(nr.hessian(record(lambda x: (x * x).sum(), X[0])), Graph)
    assert [x.tolist() for x in gradient(X, 3.0)] == [[[6, 6]] * 4, 8]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (
            lambda g: g(PARAMETERS, X[:3], count=3),
            ValueError,
            r"recorded as float64\[4, 2\].*is float64\[3, 2\]",
        ),
        (lambda g: g(PARAMETERS, X.astype("float32"), count=3), ValueError, "is float32"),
        (lambda g: g(PARAMETERS, X, count=4), ValueError, "recorded for 3, not 4"),
        (lambda g: g({"v": X}, X, count=3), TypeError, "must be nested as {'w': \\*}"),
    ],
)
def test_other_kinds_of_argument_are_refused(call, error, words):
    with pytest.raises(error, match=words):
        call(record(layer, PARAMETERS, X, count=3))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (
            lambda x: x if x.sum() > 0 else -x,
            r"^record: Python cannot branch on the result of greater.*where\(\)",
        ),
        (lambda x: x[x > 0], r"^indexing: .*perhaps for a shape.*where\(\)"),
        (nr.nonzero, "^nonzero: "),
        (lambda x: nr.zeros(x.argmax()), "^zeros: .*the result of argmax"),
        (np.asarray, "^converting to NumPy: .*an argument"),
    ],
)
def test_what_needs_values_names_the_operation_and_the_way_out(function, words):
    with pytest.raises(TypeError, match=words):
        record(function, X)


def test_a_dict_keeps_its_factory_and_the_types_of_its_keys():
    assert nr.grad(lambda d: d["x"] * d["missing"])(collections.defaultdict(lambda: 3, x=1.0))["x"] == 3
    keys = nr.compile(lambda d: repr(list(d)))
    assert (keys({1: X}), keys({1.0: X})) == ("[1]", "[1.0]")
