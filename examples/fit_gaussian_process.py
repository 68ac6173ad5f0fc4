"""Fit a Gaussian process's hyperparameters, by the gradient of its likelihood through a Cholesky factor.

    python examples/fit_gaussian_process.py [FILE.csv] [--steps 100] [--plot fit.png]

Each row of the file is a point's coordinates and then its value, perhaps under a line of names. Without a
file the points are 200 noisy samples of a wave. The kernel is the squared exponential, with a length for each
coordinate.
"""

import argparse
import importlib.util
import math
import sys

import numr as nr
from numr.linalg import cholesky, solve_triangular

#: Added to the noise's variance, so that exact data still give a positive definite matrix.
JITTER = 1e-8
#: The fit has converged when no slope of the loss is steeper.
TOLERANCE = 1e-5


def wave(count=200, noise=0.2):
    rng = nr.random.default_rng(0)
    x = rng.uniform(0, 10, (count, 1))
    return x, nr.sin(2 * x[:, 0]) + 0.3 * x[:, 0] + noise * rng.standard_normal(count)


def read_points(path):
    with open(path, encoding="utf-8-sig") as file:
        rows = [line.split(",") for line in file if line.strip()]
    try:
        float(rows[0][-1])
    except (IndexError, ValueError):
        rows = rows[1:]
    if len(rows) < 3 or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
        raise ValueError("the file needs three or more rows, each with the same two or more columns")
    table = nr.asarray([[float(field) for field in row] for row in rows])
    if not nr.isfinite(table).all():
        raise ValueError("the file holds NaN or infinity")
    if (table == table[0]).all(axis=0).any():
        raise ValueError("a column has the same value in every row")
    return table[:, :-1], table[:, -1]


def kernel(logs, first, second):
    """`logs` holds the logarithms of the amplitude, the noise and each length, so that all stay positive."""
    lengths = nr.exp(logs[2:])
    steps = (first / lengths)[:, None] - second / lengths
    return nr.exp(2 * logs[0] - (steps * steps).sum(axis=-1) / 2)


def factor_of(logs, x):
    return cholesky(kernel(logs, x, x) + (nr.exp(2 * logs[1]) + JITTER) * nr.eye(len(x)))


def loss(logs, x, y):
    """Return the negative logarithm of the marginal likelihood, for each point."""
    factor = factor_of(logs, x)
    whitened = solve_triangular(factor, y, lower=True)
    return (whitened @ whitened / 2 + nr.log(factor.diagonal()).sum()) / len(y) + math.log(2 * math.pi) / 2


def descend(function, point, value, slope, direction):
    """Halve a step until the function falls enough. Return the step, value and slope, or else None."""
    step = direction / max(1, float(abs(direction).max()))
    for _ in range(30):
        try:
            new_value, new_slope = function(point + step)
            if new_value < value + 1e-4 * (slope @ step):
                return step, new_value, new_slope
        except nr.linalg.NotPositiveDefiniteError:
            pass
        step = step / 2
    return None


def minimise(function, point, steps):
    """Return the best point that BFGS finds, and why it stopped. `function` gives a value and a gradient."""
    (value, slope), identity = function(point), nr.eye(len(point))
    inverse_hessian = identity
    for count in range(steps + 1):
        print(f"{count:4}{float(value):12.6f}{float(abs(slope).max()):12.1e}", flush=True)
        if abs(slope).max() < TOLERANCE:
            return point, "converged"
        if count == steps:
            break
        if (found := descend(function, point, value, slope, -inverse_hessian @ slope)) is None:
            return point, "no step lowers the loss"
        step, value, new_slope = found
        point, change, slope = point + step, new_slope - slope, new_slope
        if (curvature := step @ change) > 0:
            shear = identity - nr.outer(step, change) / curvature
            inverse_hessian = shear @ inverse_hessian @ shear.T + nr.outer(step, step) / curvature
    return point, "out of steps"


def predict(logs, x, y, places):
    """Return the mean and the standard deviation of a new value at each place."""
    factor = factor_of(logs, x)
    weights = solve_triangular(factor, kernel(logs, x, places), lower=True)
    variance = nr.exp(2 * logs[:2]).sum() + JITTER - (weights * weights).sum(axis=0)
    return solve_triangular(factor, y, lower=True) @ weights, nr.sqrt(nr.maximum(variance, 0))


def draw(path, logs, x, y):
    """Show the fit along the first coordinate, with any others at their means."""
    from matplotlib.figure import Figure

    along = nr.linspace(x[:, 0].min(), x[:, 0].max(), 300)
    places = nr.zeros((len(along), x.shape[1])) + x.mean(axis=0)
    places[:, 0] = along
    mean, deviation = predict(logs, standard(x, x), standard(y, y), standard(places, x))
    mean, margin = y.mean() + y.std() * mean, 2 * y.std() * deviation
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    band = (mean - margin).tolist(), (mean + margin).tolist()
    axes.fill_between(along.tolist(), *band, alpha=0.25, label="two standard deviations")
    axes.plot(along.tolist(), mean.tolist(), label="mean")
    axes.plot(x[:, 0].tolist(), y.tolist(), "k.", markersize=3, label="data")
    axes.set(xlabel="first coordinate", ylabel="value")
    axes.legend()
    figure.savefig(path, dpi=120)


def standard(values, sample):
    return (values - sample.mean(axis=0)) / sample.std(axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", help="comma-separated coordinates and values")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--plot", metavar="OUT.png", help="where to draw (default: fit.png)")
    options = parser.parse_args()
    can_plot = importlib.util.find_spec("matplotlib") is not None
    advice = 'plotting needs matplotlib: use uv run --extra plot, or pip install ".[plot]"'
    if options.plot and not can_plot:
        parser.error(advice)
    if options.steps < 0:
        parser.error("--steps must not be negative")
    try:
        x, y = wave() if options.file is None else read_points(options.file)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")

    # In units of each column's spread, one start suits any data.
    points, values = standard(x, x), standard(y, y)
    start = nr.log(nr.asarray([1.0, 0.3, *[0.3] * x.shape[1]]))
    print(f"{'step':>4}{'loss':>12}{'slope':>12}")
    logs, outcome = minimise(nr.value_and_grad(lambda logs: loss(logs, points, values)), start, options.steps)
    amplitude, noise = (nr.exp(logs[:2]) * y.std()).tolist()
    lengths = " ".join(f"{length:.5g}" for length in (nr.exp(logs[2:]) * x.std(axis=0)).tolist())
    print(f"outcome: {outcome}\namplitude: {amplitude:.5g}\nnoise: {noise:.5g}\nlengths: {lengths}")

    path = options.plot or "fit.png"
    try:
        if can_plot:
            draw(path, logs, x, y)
    except (OSError, ValueError) as error:
        sys.exit(f"error: cannot write {path}: {error}")
    print(f"the fit is drawn in {path}" if can_plot else advice)


if __name__ == "__main__":
    main()
