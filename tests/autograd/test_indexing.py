"""What the table of cases cannot show of indexing, views, creation and draws under a trace."""

import pickle

import numpy as np
import pytest

import numr as nr
from numr.lib.stride_tricks import as_strided
from tests.support.derivatives import assert_derivatives

record, full = nr.graph.record, pytest.mark.full
X = np.random.default_rng(3).uniform(0.5, 1.5, (3, 4))
ROWS = np.array([2, 0, 2, -1, 0])
V = np.random.default_rng(4).uniform(0.5, 1.5, (5, 4))


def assert_traces(function, *given, order=2):
    """Judge the derivatives, the graph, and the graph of the gradient."""
    arrays = [nr.array(x) for x in given]
    assert_derivatives(lambda *x: [function(*x)], arrays, order=order)
    np.testing.assert_allclose(record(function, *arrays)(*arrays), function(*arrays), rtol=1e-14)
    gradient = nr.grad(lambda x: nr.sum(function(*x).real * function(*x).real))
    for recorded, eager in zip(record(gradient, arrays)(arrays), gradient(arrays), strict=True):
        np.testing.assert_allclose(recorded, eager, rtol=1e-13)


def after(write):
    def function(x, *others):
        write(y := x.copy(), *others)
        return y

    return function


def assigned(x, index, values):
    y = x.copy()
    y[index] = values
    return y


def test_the_last_of_repeated_indices_wins():
    found = nr.grad(lambda x, v: (assigned(x, [0, 2, -3, 0], v) * X[0, :3]).sum(), (0, 1))(X[1, :3], X[2])
    assert [x.tolist() for x in found] == [[0, X[0, 1], 0], [0, X[0, 2], 0, X[0, 0]]]


@pytest.mark.parametrize(
    "write",
    [
        lambda y, v: y.__setitem__((slice(1), [1, 1, 2, 1]), v[0]),
        lambda y, v: y.__setitem__((ROWS[:, None], [1, 1, 3, 1]), v),
        lambda y, v: y.__setitem__(X > 1, v[0, 0]),
        lambda y, v: y.T.__setitem__(X.T > 1, v.reshape(-1)[: (X > 1).sum()]),
        lambda y, v: nr.put_along_axis(y[:1], np.array([[0, 1], [1, 1], [3, 0]]), v[:3, :2], 1),
        lambda y, v: y.T.flat.__setitem__(slice(1, 9), v[0, :3]),
        lambda y, v: nr.fill_diagonal(y.T, v[0, :2], wrap=True),
        lambda y, v: nr.add.at(y, np.zeros(0, int), v[0]),
        lambda y, v: nr.add.at(y[1], np.array(2), v[0, 0]),
        pytest.param(lambda y, v: nr.subtract.at(y, ROWS, v[0]), marks=full),
        pytest.param(lambda y, v: nr.fmin.at(y, ROWS, v), marks=full),
        pytest.param(lambda y, v: nr.divide.at(y, ROWS, v), marks=full),
        pytest.param(lambda y, v: nr.hypot.at(y.T, (slice(None), ROWS), v[:, 0]), marks=full),
        pytest.param(lambda y, v: nr.sin.at(y, ROWS), marks=full),
        pytest.param(lambda y, v: nr.less.at(y, [1], v[0]), marks=full),
    ],
)
def test_writes(write):
    assert_traces(after(write), X, V)


@full
@pytest.mark.parametrize("name", ["multiply", "divide"])
@pytest.mark.parametrize("values", [V, V + 1j * V[::-1]])
def test_complex_updates(name, values):
    assert_traces(after(lambda y, v: getattr(nr, name).at(y, ROWS, v)), X - 2j * X[::-1], values)


@full
def test_products_with_zeros_are_exact_to_third_order():
    index, values = np.array([0, 1, 0, 2, 1, 0, 2, 2, 2, 2, 2]), np.array([0, 0, 0, 0, 0, 0, 1, 2, 3, 1, 2.0])
    assert_traces(after(lambda y, v: nr.multiply.at(y, index, v)), X[0], values, order=3)


@full
def test_a_product_that_underflows_has_a_gradient():
    gradient = nr.grad(lambda v: nr.scatter_reduce(nr.ones(1), [0, 0], v, reduce="prod")[0])
    assert gradient(nr.asarray([1e-200, 1e-250])).tolist() == [1e-250, 1e-200]


@pytest.mark.parametrize(("include_self", "expected"), [(True, [1, 0, 0, 1]), (False, [0, 0, 0, 1])])
def test_the_last_of_equal_extremes_takes_the_gradient(include_self, expected):
    def total(x, v):
        return nr.scatter_reduce(x, [0, 1, 1, 2, 2], v, reduce="max", include_self=include_self).sum()

    of_x, of_v = nr.grad(total, (0, 1))(nr.asarray([9.0, 2, 0, 0]), nr.asarray([1, 2, 2, np.nan, 5]))
    assert (of_x.tolist(), of_v.tolist()) == (expected, [1 - include_self, 0, 1, 1, 0])


def test_weights_of_bincount():
    assert_traces(lambda w: nr.bincount([3, 0, 3, 1], w, minlength=5), X[0])


@full
def test_narrow_gradients_are_summed_in_float32():
    x, index = nr.zeros(100_000, "float16"), nr.zeros(3000, int)
    gradient = nr.grad(lambda x, index: x[index].sum())
    assert gradient(x, index)[0] == record(gradient, x, index)(x, index)[0] == 3000


@full
def test_casts_pass_the_gradient_on():
    def total(x):
        y = nr.concatenate([x, x.astype("float32")], dtype="float32")
        y[[0]] = x[1] * 2
        return y.astype("complex64").real.sum()

    gradient = nr.grad(total)(X[0])
    assert (gradient.dtype, gradient.tolist()) == (nr.float64, [1, 4, 2, 2])


def swapped_rows(x, i, j):
    y = x * 1
    y[i], y[j] = y[j].copy(), y[i].copy()
    return y


def through_a_row(x, i, j):
    y = x * x
    row = y[i]
    part = row[1:]
    y[:, 2] = x[:, 0]
    part[j] = row[2] * 3
    y[j] += row
    y[i][None][i - i][0] = 7
    return y * row


def into_zeros(x, i, j):
    y = nr.zeros((3, 4))
    y[i][j] = x[j, i]
    y[:, j] += x[:, i]
    y.flat[i] = 2
    return y


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i, j: x[i],
        lambda x, i, j: x[i, j],
        lambda x, i, j: x[None, ..., j],
        lambda x, i, j: x[i, ROWS],
        lambda x, i, j: x.reshape(3, 2, 2)[ROWS, :, j],
        lambda x, i, j: x.reshape(3, 2, 2)[i, :, 1],
        lambda x, i, j: x[:, j + nr.arange(2)],
        lambda x, i, j: x[[i, j]],
        lambda x, i, j: x.T.flat[i] * x.flat[j] * nr.asarray(X)[i, j],
        lambda x, i, j: x[nr.argmax(x[:, j])],
        swapped_rows,
        through_a_row,
        into_zeros,
    ],
)
def test_a_recorded_integer_is_an_index(function):
    def total(*arguments):
        return nr.sin(function(*arguments)).sum()

    x, examples = nr.array(X), (X * 0, np.int64(0), np.int64(0))
    given = x, np.int64(-1), np.int64(1)
    np.testing.assert_array_equal(record(function, *examples)(*given), function(x, -1, 1), strict=True)
    for gradient in record(nr.grad(total), *examples), nr.grad(record(total, *examples)):
        np.testing.assert_allclose(gradient(*given), nr.grad(total)(x, -1, 1), rtol=1e-14)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i, v: x[i] * v,
        assigned,
        lambda x, i, v: nr.scatter_reduce(x, i, v, reduce="mean"),
        lambda x, i, v: nr.scatter_reduce(x, i, v, reduce="max"),
        pytest.param(lambda x, i, v: nr.scatter_reduce(x, i, v, reduce="prod"), marks=full),
    ],
)
def test_recorded_index_arrays(function):
    gradient = nr.grad(lambda *arguments: nr.sin(function(*arguments)).sum(), (0, 2))
    for recorded, eager in zip(
        record(gradient, X, ROWS * 0, V)(X, ROWS, V), gradient(X, ROWS, V), strict=True
    ):
        np.testing.assert_allclose(recorded, eager, rtol=1e-14)


def test_steps_at_recorded_indices_are_refused():
    divided = after(lambda y, i: nr.divide.at(y, i, 2.0))
    assert record(divided, X, ROWS)(X, ROWS)[2].tolist() == (X[2] / 8).tolist()
    with pytest.raises(NotImplementedError, match=r"^divide\.at with recorded indices has no derivative"):
        record(nr.grad(lambda x, i: divided(x, i).sum()), X, ROWS)


@pytest.mark.parametrize(
    ("name", "function"),
    [("index", lambda x, i: x[:, i]), ("assignment", lambda x, i: assigned(x, (..., i), 1.0))],
)
@pytest.mark.parametrize("index", [np.int64(-5), np.array([0, -5])])
def test_a_graph_names_a_bad_index(name, function, index):
    message = f"{name}: index -5 is out of bounds for axis 1 with size 4"
    with pytest.raises(IndexError, match=f"^{message}$") as caught:
        record(function, X, index)(X, index)
    assert repr(pickle.loads(pickle.dumps(caught.value))) == repr(IndexError(message))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda i: nr.choose(i, [1.0, 2.0, 3.0]), "choose: an index is negative"),
        (lambda i: nr.unravel_index(i, (2, 2))[1], "unravel_index: an index is out of bounds"),
        (lambda i: nr.ravel_multi_index([i, i], (3, 3)), "ravel_multi_index: a coordinate lies outside"),
        pytest.param(lambda i: nr.geomspace(1.0, i + 1, 3), "geomspace: no geometric sequence", marks=full),
    ],
)
def test_a_graph_checks_values_when_it_runs(function, message):
    graph, good = record(function, ROWS), abs(ROWS)
    np.testing.assert_array_equal(graph(good), function(nr.asarray(good)))
    with pytest.raises(ValueError, match=message):
        graph(ROWS)


@full
def test_a_graph_saturates_integers():
    x = nr.asarray([100, 0], "int8")
    graph = record(after(lambda y, v: nr.add.at(y, [0, 0], v)), x, x)
    assert graph(x, nr.asarray([100, -90], "int8")).tolist() == [110, 0]
    with pytest.warns(nr.SaturationWarning, match="add.at"):
        assert graph(x, x).tolist() == [127, 0]


def test_a_recorded_mask_can_be_written_through_but_not_read_through():
    def function(x):
        y = nr.tile(x, 3)
        y[x[:, 0] > 1] = y[0] * 2
        y[x[:, 1] < 1, 1:] = 5
        y[y > 2] = x[0, 0]
        return y

    assert_traces(function, X)
    with pytest.raises(TypeError, match=r"^indexing: this needs the values .* numr\.where"):
        record(lambda x: x[x > 1], X)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: nr.lib.stride_tricks.sliding_window_view(x, (3, 2, 2), (1, 0, 1)),
        lambda x: as_strided(x, (3, 4), (16, 8)),
        lambda x: as_strided((x * x)[1:, ::-2], (2, 3), (32, -8)),
        lambda x: as_strided(x[1, 1], (2,), (0,)),
        lambda x: x.view("complex128").T,
        lambda x: x.view("complex128")[:, 1:].view("float64").view("float64"),
        lambda x: nr.array([[x[0, 0], 1], (2.0, x[1, 1] * x[0, 0])]),
        lambda x: nr.asarray([x[0], X[0], [1, x[2, 2], 3, 4]]),
        lambda x: nr.asarray(x.T.flat),
        lambda x: nr.fromiter((row[0] * row[1] for row in x), float, 2),
        lambda x: nr.pad(x, 1, constant_values=x[:2, :2]),
        lambda x: nr.vectorize(lambda a, b: a * b)(x[0], X[1]),
        lambda x: nr.full((2, 4), x[0], order="F") * nr.full_like(x[:2], x[1, 1]),
        lambda x: nr.r_[x[0, 0] : x[0, 1] : 3j, x[2, 2], 1],
        lambda x: nr.linspace(x[0], x[1, 0], 1) * nr.linspace(x[0], 3, 5, False, retstep=True)[1],
    ],
)
def test_views_and_constructions(function):
    assert_traces(function, X)


def test_a_traced_number_takes_the_dtype_of_the_arrays_that_it_joins():
    def function(x, t):
        return nr.r_[x, t], nr.choose([0, 1], [x, t]), nr.linspace(x, t, 3), nr.logspace(x, t, 3, base=t)

    graph = record(function, nr.zeros(2, "float32"), 2.0)
    assert [graph.specs[number].dtype for number in graph.outputs] == [nr.float32] * 4


def test_a_loop_may_write_to_the_rows_that_it_walks():
    def function(x):
        y = nr.ones((3, 4))
        for row in y:
            row *= x * y[0]
        return y

    assert_traces(function, X[0])


@pytest.mark.parametrize("ends", [(-1e308, 1.5e308), (0.0, 5e-324), (1.0, 1.0)])
def test_linspace_between_extreme_ends(ends):
    gradient = nr.grad(lambda a, b: nr.linspace(a, b, 5)[1], (0, 1))(*ends)
    assert [x.item() for x in gradient] == [0.75, 0.25]


def test_a_view_as_another_float_has_no_derivative():
    with pytest.raises(NotImplementedError, match="view of float64 as float32 has no derivative"):
        nr.grad(lambda x: x.view("float32").astype(float).sum())(X)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.random(),
        lambda rng: rng.normal(size=3),
        lambda rng: rng.permutation(3),
        lambda rng: rng.bit_generator.random_raw(),
        pytest.param(lambda rng: nr.sparse.random_array((2, 2), density=0.5), marks=full),
    ],
)
def test_a_draw_cannot_be_recorded(draw):
    rng = nr.random.default_rng(1)
    draw(rng)
    state = repr(rng.bit_generator.state)
    with pytest.raises(TypeError, match="Draw them outside the function, and pass them in"):
        record(lambda x: (x, draw(rng)), X)
    assert repr(rng.bit_generator.state) == state


def test_the_points_of_a_design_cannot_be_recorded():
    design = nr.random.Halton(2, scramble=False)
    with pytest.raises(TypeError, match="Draw them outside"):
        record(lambda x: x + design.random(), X[0, :2])


def test_a_draw_is_a_constant_under_grad():
    rng = nr.random.default_rng
    np.testing.assert_array_equal(nr.grad(lambda x: (x * rng(1).random(4)).sum())(X[0]), rng(1).random(4))
    order = rng(1).permutation(4)
    np.testing.assert_array_equal(nr.grad(lambda x: (rng(1).permutation(x) * X[0]).sum())(X[1])[order], X[0])
    with pytest.raises(NotImplementedError, match=r"draw has no derivative.*stop_gradient"):
        nr.grad(lambda x: rng(1).normal(x).sum())(X[0])
