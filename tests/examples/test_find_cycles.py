import numpy as np
import pytest
import scipy.optimize

from tests.support.processes import ROOT, output_of, run

SCRIPT = ROOT / "examples" / "find_cycles.py"
TIMES = np.arange(1200) / 12 + 1900


def cycles_in(output):
    """Return each line's period, amplitude and standard error."""
    lines = [line.split() for line in output.splitlines() if line.startswith("period")]
    return np.array([[float(words[at]) for at in (1, 3, 6)] for words in lines]).reshape(-1, 3)


def analyse(tmp_path, times, values, *options):
    rows = "".join(f"x,{value},{time}\n" for time, value in zip(times, values, strict=True))
    (tmp_path / "series.csv").write_text("site,level,year\n" + rows.replace("nan", ""))
    return run(SCRIPT, tmp_path / "series.csv", "--time-column", "year", "--value-column", 1, *options)


def wave(period, amplitude, times=TIMES):
    return amplitude * np.sin(2 * np.pi * times / period + 1)


def noise(count=None):
    return np.random.default_rng(0).standard_normal(count or len(TIMES))


def test_it_runs_on_our_kernels_alone_and_then_without_numba():
    code = f"""
        import runpy, sys
        import numpy.fft, numpy.linalg

        def disabled(*_, **__):
            raise AssertionError("NumPy computed")

        for module in (numpy.fft, numpy.linalg):
            for name in set(module.__all__) - {{"LinAlgError"}}:
                setattr(module, name, disabled)
        numpy.dot = numpy.matmul = numpy.einsum = disabled
        sys.modules["scipy"] = None
        runpy.run_path({str(SCRIPT)!r}, run_name="__main__")
        print("numba" in sys.modules)
    """
    found = cycles_in(output_of(code))
    np.testing.assert_allclose(found[:, 0], [27.3, 11.0, 3.7], rtol=1e-3)
    assert (abs(found[:, 1] - [3.0, 1.5, 0.6]) < 3 * found[:, 2]).all()
    assert output_of(code).endswith("False")


def test_amplitude_and_standard_error_are_those_of_least_squares(tmp_path):
    def model(t, amplitude, period, phase, *trend):
        return amplitude * np.sin(2 * np.pi * t / period + phase) + np.polyval(trend, t / 50)

    values = wave(7.3, 2) + 0.01 * (TIMES - 1930) ** 2 + noise()
    ((period, amplitude, error),) = cycles_in(analyse(tmp_path, TIMES, values).stdout)
    start = [2, 7.3, 1 + 2 * np.pi * 1950 / 7.3, 0, 0, 0, 0]
    best, covariance = scipy.optimize.curve_fit(model, TIMES - 1950, values, start)
    np.testing.assert_allclose([amplitude, period], best[:2], rtol=3e-4)
    np.testing.assert_allclose(error, covariance[0, 0] ** 0.5, rtol=0.02)


def test_uneven_shuffled_times_with_gaps_and_empty_cells(tmp_path):
    times = np.random.default_rng(1).uniform(0, 100, 900)
    times = times[(times < 40) | (times > 55)]
    values = wave(3.1, 1, times) + wave(9.4, 4, times) + 0.2 * noise(len(times))
    values[::17] = np.nan
    found = cycles_in(analyse(tmp_path, times, values).stdout)
    np.testing.assert_allclose(found[:, :2], [[9.4, 4], [3.1, 1]], rtol=0.02)


@pytest.mark.parametrize("slow", [36, 45, 70, 130])
def test_a_swing_longer_than_a_third_of_the_record_neither_shows_nor_hides_a_cycle(tmp_path, slow):
    found = cycles_in(analyse(tmp_path, TIMES, wave(slow, 10) + wave(2.5, 0.3) + 0.1 * noise()).stdout)
    np.testing.assert_allclose(found[:, :2], [[2.5, 0.3]], rtol=0.05)


def test_a_cycle_of_two_samples(tmp_path):
    found = cycles_in(analyse(tmp_path, TIMES, 3 * (-1) ** np.arange(len(TIMES)) + 0.1 * noise()).stdout)
    np.testing.assert_allclose(found[:, :2], [[1 / 6, 3]], rtol=0.01)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e200])
def test_a_noiseless_cycle_is_found_alone_at_any_scale(tmp_path, scale):
    found = cycles_in(analyse(tmp_path, TIMES, scale * (wave(4.4, 3) + 100)).stdout)
    np.testing.assert_allclose(found[:, :2], [[4.4, 3 * scale]], rtol=1e-6)


@pytest.mark.parametrize("values", [noise(), 0 * TIMES, TIMES**3], ids=["noise", "zero", "trend"])
def test_no_cycle_is_invented(tmp_path, values):
    assert analyse(tmp_path, TIMES, values).stdout.endswith("no cycle stands out from the noise\n")


def test_the_plot_is_a_picture(tmp_path):
    assert run(SCRIPT, "--plot", tmp_path / "out.png").returncode == 0
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("count", "options", "cause"),
    [
        (5, [], "different times"),
        (99, ["--value-column", "depth"], "depth"),
        (99, ["--value-column", 0], "text"),
    ],
)
def test_mistakes_get_one_line(tmp_path, count, options, cause):
    finished = analyse(tmp_path, TIMES[:count], noise(count), *options)
    (line,) = finished.stderr.splitlines()
    assert (finished.returncode, line.startswith("error: "), cause in line) == (1, True, True)
