import runpy

from tests.support.processes import ROOT, run

SCRIPT = ROOT / "examples" / "train_characters.py"
LINE = "the quick brown fox jumps over the lazy dog. "


def test_it_learns_a_line_and_resumes_to_the_same_bits(tmp_path):
    (text := tmp_path / "text.txt").write_text(LINE * 20)

    def trained(steps, name, *others):
        return run(SCRIPT, text, "--steps", steps, "--checkpoint", tmp_path / name, "--length", 3, *others)

    runs = [trained(24, "whole"), trained(20, "parts"), trained(24, "parts")]
    assert [(x.returncode, x.stderr) for x in runs] == [(0, "")] * 3
    assert runs[0].stdout == runs[2].stdout != runs[1].stdout
    # Guessing by the letters' frequencies takes 4.3 bits.
    assert float(runs[0].stdout.splitlines()[0].split()[-1]) < 2.5
    assert "another text or seed" in trained(30, "parts", "--seed", 1).stderr


def test_a_text_that_cannot_serve_is_explained(tmp_path):
    (text := tmp_path / "text.txt").write_bytes(b"caf\xe9")
    assert "give --encoding" in run(SCRIPT, text).stderr
    assert "has 4 characters" in run(SCRIPT, text, "--encoding", "latin-1").stderr


def test_an_accent_joins_its_letter(tmp_path):
    (text := tmp_path / "text.txt").write_text("cafe\u0301 " * 200, "utf-8")
    assert runpy.run_path(str(SCRIPT))["read_text"](text, "utf-8") == "caf\xe9 " * 200
