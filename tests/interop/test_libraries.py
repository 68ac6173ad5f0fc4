"""Other libraries must make of an Array what they make of the ndarray with its values."""

import numpy as np
import pandas as pd
import pytest
import scipy.integrate
import scipy.interpolate
import scipy.linalg
import scipy.ndimage
import scipy.optimize
import scipy.signal
import scipy.sparse
import scipy.spatial
import scipy.special
import scipy.stats
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import numr as nr

T = np.linspace(1, 2, 6)
Y = np.array([3.0, 1.0, 4.0, 1.5, 5.0, 9.0])
GRID = np.outer(Y, T) + np.eye(6)

PLOTS = {
    "plot": lambda axes, t, y, grid: (
        axes.plot(t, y, t, grid),
        axes.axhline(y[0]),
        axes.set_xlim(t[0], t[-1]),
    ),
    "scatter": lambda axes, t, y, grid: axes.scatter(t, y, s=y, c=t),
    "hist": lambda axes, t, y, grid: (axes.hist(y, bins=3), axes.hist(y, bins=t, weights=t)),
    "imshow": lambda axes, t, y, grid: axes.imshow(grid, vmax=y[-1], extent=t[:4]),
    "errorbar": lambda axes, t, y, grid: axes.errorbar(t, y, yerr=t, xerr=t[0]),
    "contour": lambda axes, t, y, grid: axes.contour(t, t, grid, levels=t),
    "pcolormesh": lambda axes, t, y, grid: axes.pcolormesh(t, t, grid),
    "bar": lambda axes, t, y, grid: (axes.bar(t, y, yerr=t), axes.fill_between(t, y, t, where=y > 2)),
}


def pixels(draw, convert):
    canvas = FigureCanvasAgg(Figure(figsize=(1, 1)))
    axes = canvas.figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    draw(axes, *map(convert, (T, Y, GRID)))
    canvas.draw()
    return np.array(canvas.buffer_rgba())


@pytest.mark.parametrize("name", PLOTS)
def test_matplotlib_draws_the_same_picture(name):
    expected = pixels(PLOTS[name], np.array)
    assert expected.min() < 255
    np.testing.assert_array_equal(pixels(PLOTS[name], nr.array), expected)


def test_matplotlib_takes_the_columns_of_a_matrix_as_data_sets():
    def draw(axes, t, y, grid):
        return axes.hist(grid, bins=t), axes.boxplot(grid)

    np.testing.assert_array_equal(pixels(draw, nr.array), pixels(draw, np.array))


TABLES = {
    "series": lambda y, grid: pd.Series(y, index=y).to_frame(),
    "integers": lambda y, grid: pd.Series(y.astype("int64")).to_frame(),
    "matrix": lambda y, grid: pd.DataFrame(grid),
    "dict": lambda y, grid: pd.DataFrame({"y": y, "big": y > 2, "single": y.astype("float32")}),
    "assigned": lambda y, grid: pd.DataFrame(GRID).assign(y=y),
    "arithmetic": lambda y, grid: (y * pd.Series(T) + y - y[0]).to_frame(),
    "scalar": lambda y, grid: (pd.DataFrame(GRID) * y[0] - y)[pd.DataFrame(GRID) > y[0]],
    "ufunc": lambda y, grid: np.maximum(y, np.add(pd.Series(T), y)).to_frame(),
}


@pytest.mark.parametrize("name", TABLES)
def test_pandas_makes_the_same_table(name):
    pd.testing.assert_frame_equal(TABLES[name](nr.array(Y), nr.array(GRID)), TABLES[name](Y, GRID))


def test_tables_convert():
    table = pd.DataFrame({"count": [1, 2], "size": [0.5, 1.5], "flag": [True, False], "name": ["a", "b"]})
    assert nr.asarray(table["count"]).dtype == nr.int64
    assert nr.shares_memory(nr.asarray(table["size"]), table["size"].to_numpy())
    assert nr.asarray(table[["count", "size"]]).tolist() == [[1, 0.5], [2, 1.5]]
    assert nr.asarray([table["count"], table["size"]]).tolist() == [[1, 2], [0.5, 1.5]]
    assert nr.asarray(table[["size", "flag"]], float).tolist() == [[0.5, 1], [1.5, 0]]
    for mixed in (table, table["name"], table[["size", "flag"]]):
        with pytest.raises(TypeError, match="dtype object"):
            nr.asarray(mixed)


def test_numpys_assertions():
    x = nr.array(Y)
    for name in ("allclose", "array_equal", "array_almost_equal"):
        check = getattr(np.testing, f"assert_{name}")
        check(x, Y), check(Y, x), check(x, x), check(x[0], 3.0)
        for a, b in ((x, T), (T, x), (x[0], 4.0)):
            with pytest.raises(AssertionError):
                check(a, b)
    np.testing.assert_array_less(x, x + 1)
    assert x == pytest.approx(Y)


SCIPY = {
    "solve": lambda t, y, grid: scipy.linalg.solve(grid, y),
    "expm": lambda t, y, grid: scipy.linalg.expm(grid),
    "gammaln": lambda t, y, grid: scipy.special.gammaln(y),
    "logsumexp": lambda t, y, grid: scipy.special.logsumexp(grid, axis=0),
    "simpson": lambda t, y, grid: scipy.integrate.simpson(y, x=t),
    "solve_ivp": lambda t, y, grid: scipy.integrate.solve_ivp(lambda _, u: -y * u, (t[0], t[-1]), y).y,
    "spline": lambda t, y, grid: scipy.interpolate.CubicSpline(t, y)(t[1:] - 0.1),
    "curve_fit": lambda t, y, grid: scipy.optimize.curve_fit(lambda x, a, b: a * x + b, t, y)[0],
    "minimize": lambda t, y, grid: scipy.optimize.minimize(lambda x: ((x - y) * (x - y)).sum(), t).x,
    "lfilter": lambda t, y, grid: scipy.signal.lfilter(t[:2], t[2:4], y),
    "find_peaks": lambda t, y, grid: scipy.signal.find_peaks(y)[0],
    "gaussian_filter": lambda t, y, grid: scipy.ndimage.gaussian_filter(grid, 1),
    "cdist": lambda t, y, grid: scipy.spatial.distance.cdist(grid, grid),
    "ttest": lambda t, y, grid: scipy.stats.ttest_ind(t, y).pvalue,
    "pdf": lambda t, y, grid: scipy.stats.norm.pdf(y, t[0], t),
    "sparse": lambda t, y, grid: y @ (scipy.sparse.csr_array(grid) * y) @ scipy.sparse.csr_array(grid) @ t,
    "sparse product": lambda t, y, grid: scipy.sparse.csr_array(GRID) @ y,
}


@pytest.mark.parametrize("name", SCIPY)
def test_scipy_gives_the_same_answer(name):
    result = SCIPY[name](*map(nr.array, (T, Y, GRID)))
    np.testing.assert_allclose(np.asarray(result), SCIPY[name](T, Y, GRID), rtol=1e-6)


def test_a_mask_survives():
    x, masked = nr.asarray([1.0, 2.0]), np.ma.masked_array([10.0, 20.0], [False, True])
    for result in (x + masked, masked + x, np.add(x, masked), np.clip(masked + 1, x, 99)):
        assert result.tolist() == [11, None]


def test_a_scalar_scales_a_table_from_either_side():
    table, two = pd.DataFrame({"a": [1.0, 2.0]}), nr.asarray([1.0, 3.0]).mean()
    pd.testing.assert_frame_equal(two * table, table * 2)
    pd.testing.assert_frame_equal(table - two, table - 2)
    pd.testing.assert_frame_equal(two < table, table > 2)


def test_pandas_stores_our_values_in_a_column():
    table, x = pd.DataFrame({"a": [1.0, 2.0, 3.0], "b": [1, 2, 3]}), nr.asarray([7.0, 8.0])
    table.loc[0, "a"] = x[1]
    table.loc[1:, "a"] = x
    table.loc[0, "b"] = nr.int64(9)
    pd.testing.assert_frame_equal(table, pd.DataFrame({"a": [8.0, 7.0, 8.0], "b": [9, 2, 3]}))


def test_pandas_never_reads_a_mask_as_positions():
    table, mask = pd.DataFrame({"a": [1.0, 2.0, 3.0]}), nr.asarray([False, False, True])
    for rows in (table.iloc, table["a"].iloc):
        with pytest.raises(TypeError, match="to_numpy"):
            rows[mask]
    assert table.index[mask].tolist() == [2]
    assert pd.Series(mask, dtype=int).tolist() == np.asarray(mask, int).tolist() == [0, 0, 1]


def test_masked_arrays_see_values_and_not_our_storage():
    assert np.ma.getdata(nr.asarray([1.5], "bfloat16")).tolist() == [1.5]
