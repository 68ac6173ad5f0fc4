import bz2
import gzip
import io
import lzma
import os

import numpy as np
import pytest

import numr as nr
from tests.backend_parity import pretend  # noqa: F401  (registers the device)

TEXT, ROWS = "1.5,2\r\n# Ċ, whose UTF-16 holds a newline's byte\r\n3,-4\r\n", [[1.5, 2], [3, -4]]
ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
COMPRESSORS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress}
READERS = pytest.mark.parametrize("read", [nr.loadtxt, nr.genfromtxt])


@READERS
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_byte_order_mark_from_every_kind_of_source(read, encoding, tmp_path):
    data = f"\ufeff{TEXT}".encode(encoding)
    for suffix, compress in COMPRESSORS.items():
        (path := tmp_path / f"x.csv{suffix}").write_bytes(compress(data))
        assert read(path, delimiter=",").tolist() == ROWS
    assert read(str(tmp_path / "x.csv"), delimiter=",", encoding="utf-8").tolist() == ROWS
    for mode, opened_as in [("rb", None), ("r", encoding), ("r", "utf-8"), ("r", "latin-1")]:
        with open(tmp_path / "x.csv", mode, encoding=opened_as) as file:
            assert read(file, delimiter=",").tolist() == ROWS
            assert not file.closed
    for source in (io.BytesIO(data), io.StringIO(data.decode(encoding)), data.decode(encoding).splitlines()):
        assert read(source, delimiter=",").tolist() == ROWS


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_savetxt_writes_what_numpy_does_and_loadtxt_finds_it(suffix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nr.savetxt(f"x.csv{suffix}", ROWS, "%.1f", ",", header="é", footer="end", encoding="utf-8")
    assert np.loadtxt(f"x.csv{suffix}", delimiter=",", encoding="utf-8").tolist() == ROWS
    assert nr.loadtxt("x.csv", delimiter=",", encoding="utf-8").tolist() == ROWS
    assert os.listdir() == [f"x.csv{suffix}"]


@pytest.mark.parametrize("kind", [io.StringIO, io.BytesIO])
def test_an_open_file_is_read_no_further_than_asked(kind):
    file = kind()
    nr.savetxt(file, [1, 2, 3, 4])
    file.seek(0)
    assert [nr.loadtxt(file, max_rows=count).tolist() for count in (1, 3)] == [1, [2, 3, 4]]


def test_the_path_of_a_pipe_is_opened_once():
    source, sink = os.pipe()
    with open(source, "rb"):
        with open(sink, "wb") as file:
            file.write(b"1 2\n")
        assert nr.loadtxt(f"/dev/fd/{source}").tolist() == [1, 2]


@READERS
def test_a_url_is_not_followed(read, tmp_path):
    (path := tmp_path / "x").write_text("1")
    with pytest.raises(ValueError, match="fetches nothing"):
        read(path.as_uri())
    with pytest.raises(FileNotFoundError, match="other"):
        read(tmp_path / "other")


def test_keywords_reach_the_parser():
    lines = ["title", '"1";x;3 // note', '"4";y;6', "never read"]
    keywords = {"skiprows": 1, "max_rows": 2, "delimiter": ";", "comments": "/", "quotechar": '"'}
    x = nr.loadtxt(lines, nr.int16, usecols=nr.asarray([1, 0]), converters={1: ord}, unpack=True, **keywords)
    assert (x.dtype, x.tolist()) == (nr.int16, [[120, 121], [1, 4]])
    assert nr.loadtxt(["7"], ndmin=2).shape == (1, 1)
    filled = nr.genfromtxt(
        ["a,b", "1,", ",4", "end"], None, delimiter=",", skip_header=1, skip_footer=1, filling_values=0
    )
    assert (filled.dtype, filled.tolist()) == (nr.int64, [[1, 0], [0, 4]])


def test_digits_are_exact_and_a_narrow_float_overflows_as_casts_do():
    assert nr.loadtxt([f"{2**62 + 1} {-(2**63)}"], int).tolist() == [2**62 + 1, -(2**63)]
    assert nr.loadtxt(["1000 0.3"], nr.float8_e4m3fn).tolist() == [448, 0.3125]


@READERS
def test_parsing_for_a_device_is_a_counted_handover(read):
    with nr.tally() as counts:
        x = read(["1 2"], device="pretend")
        read(["1 2"])
    assert (x.device, x.dtype, x.tolist()) == ("pretend", nr.float32, [1, 2])
    assert counts.handovers == {("pretend", read.__name__): 1}


def test_errors_name_the_file_and_a_remedy(tmp_path):
    (path := tmp_path / "x.csv").write_text("1;2\n")
    with pytest.raises(ValueError, match=r"(?s)loadtxt: .*x\.csv: .*'1;2'.*delimiter="):
        nr.loadtxt(path)
    path.write_bytes("# °C\n1\n".encode("cp1252"))
    with pytest.raises(UnicodeDecodeError, match="pass the file's encoding="):
        nr.loadtxt(path, encoding="utf-8")
    assert nr.loadtxt(path, encoding="cp1252").item() == 1
    with pytest.raises(ValueError, match="not a int"):
        nr.loadtxt(3)
    with pytest.warns(UserWarning, match="no data"):
        assert nr.loadtxt([]).shape == (0,)


def test_results_are_numeric():
    with pytest.raises(TypeError, match="no dtype"):
        nr.loadtxt(["a"], str)
    with pytest.raises(TypeError, match="skip_header=1"):
        nr.genfromtxt(["a", "1"], names=True)
    for unpack in (False, True):
        with pytest.raises(TypeError, match="not all numbers"):
            nr.genfromtxt(["a 1", "b 2"], None, unpack=unpack)


@pytest.mark.parametrize("name", ["x.txt", "x.gz"])
def test_a_failure_halfway_leaves_the_old_file(name, tmp_path):
    (path := tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match="NaN"):
        nr.savetxt(path, [1.0, np.nan], fmt="%d")
    with pytest.raises(ValueError, match=r"shape \(1, 1, 1\)"):
        nr.savetxt(path, [[[1]]])
    assert (os.listdir(tmp_path), path.read_text()) == ([name], "old")


def test_scalars_serve_as_options():
    assert nr.genfromtxt(["1234"], delimiter=nr.int64(2), usecols=nr.int64(1)).tolist() == 34


@pytest.mark.parametrize("dtype", [str, "i4,f8", [("a", int)]], ids=str)
def test_a_dtype_of_text_or_records_points_to_read_table(dtype):
    with pytest.raises(TypeError, match=r"loadtxt: dtype=.*read_table"):
        nr.loadtxt(["1"], dtype)
