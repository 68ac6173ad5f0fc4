import numpy as np
import pytest
import scipy.optimize
import scipy.stats

from tests.support.processes import ROOT, run

SCRIPT = ROOT / "examples" / "fit_gaussian_process.py"


def fitted(tmp_path, *arguments):
    finished = run(SCRIPT, *arguments, "--plot", tmp_path / "out.png")
    assert (finished.returncode, finished.stderr) == (0, "")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    found = dict(line.split(": ") for line in finished.stdout.splitlines() if ": " in line)
    assert found.pop("outcome") == "converged"
    return [float(number) for numbers in found.values() for number in numbers.split()]


def test_it_finds_what_a_search_without_gradients_does(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, (40, 2)) * [5, 300]
    y = 7 + 3 * np.sin(x[:, 0]) * np.cos(x[:, 1] / 100) + 0.2 * rng.standard_normal(40)
    np.savetxt(tmp_path / "points.csv", np.c_[x, y], delimiter=",", header="east,north,height", comments="")

    def loss(logs):
        amplitude, noise, *lengths = np.exp(logs)
        distances = (((x[:, None] - x) / lengths) ** 2).sum(-1)
        covariance = amplitude**2 * np.exp(-distances / 2) + noise**2 * np.eye(40)
        return -scipy.stats.multivariate_normal(cov=covariance).logpdf(y - y.mean())

    best = scipy.optimize.minimize(loss, np.log([2, 0.2, 1.5, 150]), method="Nelder-Mead")
    np.testing.assert_allclose(fitted(tmp_path, tmp_path / "points.csv"), np.exp(best.x), rtol=2e-3)


@pytest.mark.full
def test_it_recovers_the_noise_of_its_own_data(tmp_path):
    assert fitted(tmp_path)[1] == pytest.approx(0.2, rel=0.15)


def test_a_bad_file_is_one_line_of_error(tmp_path):
    (tmp_path / "points.csv").write_text("1,2\n3\n4,5\n")
    finished = run(SCRIPT, tmp_path / "points.csv")
    assert finished.returncode == 1
    assert finished.stderr.startswith("error: ")
    assert len(finished.stderr.splitlines()) == 1
