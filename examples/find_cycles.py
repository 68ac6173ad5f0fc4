"""Find the strongest cycles in a time series.

    python examples/find_cycles.py [FILE --time-column I --value-column J] [--plot out.png]

A polynomial trend is removed by least squares. Then, one at a time, the highest peak in the spectrum
of what is left joins the model, and the trend and all cycles are fitted again, periods included. The
search ends when a peak could be noise. Times may be uneven or have gaps. Standard errors assume
independent noise, so they are too small for a series that wanders.

With no file, it analyses a generated series whose periods are known.
"""

import argparse
import importlib.util
import itertools
import math
import random
import statistics
import sys
import warnings
from dataclasses import dataclass

import numr as nr

KNOWN_CYCLES = {27.3: 3.0, 11.0: 1.5, 3.7: 0.6}  # period: amplitude
FEWEST_REPEATS = 3  # a cycle must be shorter than a third of the record
SLOWEST = 1  # slower swings, down to one in the record, are fitted unreported: they would leak
PADDING = 8  # points of the spectrum for each one that the record resolves
FALSE_ALARM = 1e-3  # the chance that noise alone is reported as a cycle
ROUNDING = 1e-11  # a cycle this much smaller than the values is only their rounding
MOST_REFINEMENTS = 10


class InputError(Exception):
    """Something that the user can put right."""


@dataclass
class Series:
    start: float
    span: float
    cells: int  # how many of the usual steps between samples fill the span
    position: nr.Array  # the times, from 0 to 1; so a frequency counts cycles in the record
    unit: float
    values: nr.Array  # in that unit, so that no square overflows or underflows

    @property
    def fastest(self):
        """Just under Nyquist's frequency, at which a sine would vanish."""
        return self.cells / 2 - 0.05


@dataclass
class Fit:
    frequencies: list[float]
    coefficients: list[float]  # the trend's, and then a cosine's and a sine's for each frequency
    r: nr.Array  # the triangular factor of the model's columns
    residual: nr.Array
    squares: float


def make_series(times, values, degree):
    pairs = sorted((t, v) for t, v in zip(times, values, strict=True) if math.isfinite(t + v))
    if len(pairs) < len(times):
        print(f"left out {len(times) - len(pairs)} rows that lack a time or a value")
    steps = [later[0] - earlier[0] for earlier, later in itertools.pairwise(pairs) if later[0] > earlier[0]]
    needed = degree + 4 * FEWEST_REPEATS
    if len(steps) + 1 < needed:
        raise InputError(f"the series needs values at {needed} or more different times")
    start, span = pairs[0][0], pairs[-1][0] - pairs[0][0]
    # A few samples close together must not make the grid of the FFT endless.
    usual = max(statistics.median(steps), span / (16 * len(pairs)))
    cells = max(sum(round(step / usual) for step in steps), needed)
    table = nr.asarray(pairs)
    unit = float(nr.max(nr.abs(table[:, 1]))) or 1.0
    return Series(start, span, cells, (table[:, 0] - start) / span, unit, table[:, 1] / unit)


def model_columns(series, degree, frequencies):
    """Return Chebyshev polynomials, which stay well conditioned, and each frequency's cosine and sine."""
    x = 2 * series.position - 1
    columns = [nr.ones_like(x), x]
    while len(columns) <= degree:
        columns.append(2 * x * columns[-1] - columns[-2])
    phases = [math.pi * frequency * x for frequency in frequencies]
    return columns[: degree + 1] + [wave(phase) for phase in phases for wave in (nr.cos, nr.sin)]


def least_squares(columns, values):
    """Return the coefficients, R and the residual. QR of [columns, values] gives Qᵀ values without Q."""
    count = len(columns)
    rows = nr.empty((count + 1, len(values)))
    for index, column in enumerate([*columns, values]):
        rows[index] = column
    r = nr.linalg.qr(rows.T, mode="r")
    coefficients = nr.linalg.solve_triangular(r[:count, :count], r[:count, count], check_finite=False)
    return coefficients.tolist(), r[:count, :count], values - coefficients @ rows[:count]


def fit_model(series, degree, frequencies):
    coefficients, r, residual = least_squares(model_columns(series, degree, frequencies), series.values)
    return Fit(frequencies, coefficients, r, residual, float(residual @ residual))


def spectrum(series, values):
    """Return the amplitudes, and the frequency between two. Each sample goes to its nearest grid point."""
    cells = series.cells
    grid = [0.0] * (cells + 1)
    for position, value in zip(series.position.tolist(), values.tolist(), strict=True):
        grid[round(position * cells)] += value
    length = 1 << (PADDING * cells).bit_length()
    return nr.abs(nr.fft.rfft(grid, length)) * (2 / len(values)), cells / length


def is_allowed(series, frequencies):
    """Each must be in range, and far enough from the others for the record to tell them apart."""
    ordered = sorted(frequencies)
    in_range = ordered[0] > SLOWEST and ordered[-1] <= series.fastest
    return in_range and all(high - low > 0.5 for low, high in itertools.pairwise(ordered))


def highest_peak(series, fit):
    """Return the frequency of the highest new peak, or None."""
    amplitudes, spacing = spectrum(series, fit.residual)
    peaks = nr.where(amplitudes[1:] >= amplitudes[:-1], amplitudes[1:], 0.0)
    peaks[:-1] *= amplitudes[1:-1] > amplitudes[2:]
    while peaks[index := int(nr.argmax(peaks))] > 0:
        frequency = min((index + 1) * spacing, series.fastest)
        if is_allowed(series, [*fit.frequencies, frequency]):
            return frequency
        peaks[index] = 0.0
    return None


def refine(series, degree, fit):
    """Move the frequencies by Gauss-Newton steps, for as long as the fit improves."""
    lever = math.pi * (2 * series.position - 1)
    for _ in range(MOST_REFINEMENTS):
        columns = model_columns(series, degree, fit.frequencies)
        slopes = [
            lever * (fit.coefficients[at + 1] * columns[at] - fit.coefficients[at] * columns[at + 1])
            for at in range(degree + 1, len(columns), 2)
        ]
        shifts = least_squares(columns + slopes, fit.residual)[0][len(columns) :]
        for damping in (1, 0.5, 0.1):
            moved = [
                min(f + damping * shift, series.fastest)
                for f, shift in zip(fit.frequencies, shifts, strict=True)
            ]
            if (
                is_allowed(series, moved)
                and (trial := fit_model(series, degree, moved)).squares < fit.squares
            ):
                fit = trial
                break
        else:
            break
        if max(map(abs, shifts)) < 1e-9:
            break
    return fit


def noise_variance(fit):
    return fit.squares / (len(fit.residual) - len(fit.coefficients) - len(fit.frequencies))


def find_cycles(series, degree, most):
    fit, count = fit_model(series, degree, []), len(series.values)
    rounding = count * ROUNDING**2
    while len(fit.frequencies) < (count - degree - 2) // 4 and fit.squares > rounding:
        if sum(frequency > FEWEST_REPEATS for frequency in fit.frequencies) >= most:
            break
        frequency = highest_peak(series, fit)
        if frequency is None:
            break
        trial = refine(series, degree, fit_model(series, degree, [*fit.frequencies, frequency]))
        # The F test for one more cycle. A search over all frequencies is about two tries for each sample.
        freedom = count - len(trial.coefficients) - len(trial.frequencies)
        if (trial.squares / fit.squares) ** (freedom / 2) * 2 * series.cells > FALSE_ALARM:
            break
        fit = trial
    return fit


def cycles_of(series, degree, fit):
    """Return each cycle's amplitude, its standard error and its period, strongest first."""
    cycles = []
    for frequency, at in zip(fit.frequencies, itertools.count(degree + 1, 2)):
        if frequency <= FEWEST_REPEATS:
            continue
        amplitude = math.hypot(*fit.coefficients[at : at + 2])
        gradient = nr.zeros(len(fit.coefficients))
        gradient[at : at + 2] = [part / amplitude for part in fit.coefficients[at : at + 2]]
        # The covariance is the noise's variance times the inverse of RᵀR.
        spread = nr.linalg.solve_triangular(fit.r, gradient, trans="T", check_finite=False)
        error = math.sqrt(noise_variance(fit) * float(spread @ spread))
        cycles.append((series.unit * amplitude, series.unit * error, series.span / frequency))
    return sorted(cycles, reverse=True)


def generated_series():
    noise = random.Random(1)
    times = [0.25 * step for step in range(2000)]
    waves = [sum(a * math.sin(2 * math.pi * t / p + p) for p, a in KNOWN_CYCLES.items()) for t in times]
    return times, [5 + 4e-5 * t**2 + wave + noise.gauss(0, 1) for t, wave in zip(times, waves, strict=True)]


def read_series(options):
    table = nr.io.read_table(
        options.file, delimiter=options.delimiter, decimal=options.decimal, missing=options.missing
    )
    keys = options.time_column, options.value_column
    if keys == (None, None) and len(table.positions) == 2:
        return [table[position].tolist() for position in table.positions]
    if None in keys:
        columns = ", ".join(map(str, table.names or table.positions))
        raise InputError(f"choose --time-column and --value-column; the numeric columns are {columns}")
    is_position = [key.isdecimal() and (int(key) in table or key not in table) for key in keys]
    return [
        table[int(key) if by_place else key].tolist() for key, by_place in zip(keys, is_position, strict=True)
    ]


def draw(path, series, degree, fit):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 7), layout="constrained")
    above, below = figure.subplots(2)
    times = (series.start + series.span * series.position).tolist()
    above.plot(times, (series.unit * series.values).tolist(), ".", markersize=2, color="gray", label="data")
    above.plot(
        times, (series.unit * (series.values - fit.residual)).tolist(), linewidth=1, label="trend and cycles"
    )
    above.set(xlabel="time", ylabel="value")
    above.legend()
    amplitudes, spacing = spectrum(series, fit_model(series, degree, []).residual)
    first = math.ceil(FEWEST_REPEATS / spacing)
    periods = [series.span / (spacing * index) for index in range(first, len(amplitudes))]
    below.semilogx(
        periods, (series.unit * amplitudes[first:]).tolist(), linewidth=1, label="spectrum without the trend"
    )
    if cycles := cycles_of(series, degree, fit):
        heights, errors, found = zip(*cycles, strict=True)
        below.errorbar(found, heights, errors, fmt="o", markersize=4, label="fitted cycles")
    below.set(xlabel="period", ylabel="amplitude")
    below.legend()
    figure.savefig(path, dpi=120)


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", nargs="?", help="a text table")
    parser.add_argument("--time-column", help="a name, or a position in the file from 0")
    parser.add_argument("--value-column", help="a name, or a position in the file from 0")
    parser.add_argument("--degree", type=int, default=3, help="of the trend (default 3)")
    parser.add_argument("--cycles", type=int, default=5, help="the most to find (default 5)")
    parser.add_argument("--plot", metavar="OUT.png", help="draw the data, the fit and the spectrum")
    parser.add_argument("--delimiter", help="between cells, if the file leaves it in doubt")
    parser.add_argument("--decimal", help="the decimal mark, if the file leaves it in doubt")
    parser.add_argument("--missing", action="append", default=[], help="a cell that means no value")
    options = parser.parse_args()
    if not 0 <= options.degree <= 30 or options.cycles < 1:
        parser.error("--degree must be from 0 to 30, and --cycles at least 1")
    if not options.file and (options.time_column or options.value_column):
        parser.error("columns were chosen, but no file was given")
    if options.plot and not importlib.util.find_spec("matplotlib"):
        parser.error('--plot needs matplotlib: use uv run --extra plot, or pip install ".[plot]"')
    return options


def analyse(options):
    if options.file:
        times, values = read_series(options)
    else:
        print("generated series with periods", ", ".join(map(str, KNOWN_CYCLES)))
        times, values = generated_series()
    series = make_series(times, values, options.degree)
    print(f"{len(series.values)} samples from {series.start:g} to {series.start + series.span:g}")
    fit = find_cycles(series, options.degree, options.cycles)
    cycles = cycles_of(series, options.degree, fit)
    for amplitude, error, period in cycles:
        print(f"period {period:<10.5g} amplitude {amplitude:<10.4g} standard error {error:.2g}")
    if not cycles:
        print("no cycle stands out from the noise")
    if options.plot:
        draw(options.plot, series, options.degree, fit)


def main():
    warnings.showwarning = lambda message, *_: print(f"warning: {message}", file=sys.stderr)
    try:
        analyse(parse_options())
    except KeyError as error:  # its str() would add quotes
        sys.exit(f"error: {error.args[0]}")
    except (InputError, OSError, ValueError, IndexError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
