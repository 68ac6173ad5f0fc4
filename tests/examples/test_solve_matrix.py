import pytest
import scipy.io
import scipy.sparse as sp

from tests.support.processes import ROOT, run
from tests.support.sparse_systems import grid

SCRIPT = ROOT / "examples" / "solve_matrix.py"


def solved(tmp_path, a, *options):
    scipy.io.mmwrite(tmp_path / "a.mtx", a)
    finished = run(SCRIPT, tmp_path / "a.mtx", "--plot", tmp_path / "out.png", *options)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    heading, _, *rows, _ = finished.stdout.splitlines()
    return heading, {row[:18].strip(): row[18:].split() for row in rows}


@pytest.mark.parametrize(
    ("a", "kind", "method"),
    [
        (grid(12).astype(int), "Hermitian", "cg + amg"),
        (grid(12, 2, 0.3), "general", "bicgstab + spilu"),
        (sp.vstack([grid(6), sp.eye_array(36)]), "oblong", "lsqr"),
    ],
)
def test_each_kind_of_matrix_gets_its_methods(tmp_path, a, kind, method):
    heading, rows = solved(tmp_path, a)
    assert kind in heading
    assert rows[method][-1] == "converged"
    assert max(float(row[1]) for row in rows.values()) < 1e-6


def test_a_method_that_fails_does_not_stop_the_others(tmp_path):
    scipy.io.mmwrite(tmp_path / "b.mtx", [[1.0], [0.0]])
    _, rows = solved(tmp_path, sp.diags_array([2.0, 0.0]), "--rhs", tmp_path / "b.mtx")
    assert (rows["spsolve"][0], rows["minres"][-1]) == ("failed:", "converged")


def test_a_bad_file_is_one_line_of_error(tmp_path):
    (tmp_path / "a.mtx").write_text("1,2\n")
    finished = run(SCRIPT, tmp_path / "a.mtx")
    assert finished.returncode == 1
    assert finished.stderr.startswith("error: ")
    assert len(finished.stderr.splitlines()) == 1
