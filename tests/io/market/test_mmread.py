import bz2
import gzip
import io
import lzma
import random
import re

import numpy as np
import pytest
import scipy.io

import numr as nr
from numr.io import mminfo, mmread
from numr.io.market import reading, source

REAL = "%%MatrixMarket matrix coordinate real general\n"
SAMPLE = REAL + "% Müller's\n3 4 4\n1 1 1.5\n3 2 -2e-3\n2 4 7\n1 1 .25\n"
VALUES = [[1.75, 0, 0, 0], [0, 0, 0, 7], [0, -0.002, 0, 0]]


def read(text):
    return mmread(io.BytesIO(text if isinstance(text, bytes) else text.encode()))


def banner(words):
    return f"%%MatrixMarket matrix {words}\n"


class Trickle:
    """A stream of unknown length that gives a few bytes at a time."""

    def __init__(self, data):
        self._file = io.BytesIO(data)

    def read(self, count):
        return self._file.read(min(count, 3))


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
@pytest.mark.parametrize(
    "kind",
    [f"{x} {y}" for x in ("coordinate", "array") for y in ("real", "integer", "complex")]
    + ["coordinate pattern"],
)
def test_every_kind_of_file_is_read_as_scipy_reads_it(kind, symmetry):
    rng, (format, field) = random.Random(0), kind.split()
    height, gap = 41 if symmetry == "general" else 37, symmetry == "skew-symmetric"
    places = [(i, j) for j in range(37) for i in range(0 if symmetry == "general" else j + gap, height)]
    places = rng.choices(places, k=200) if format == "coordinate" else places
    text = banner(f"{kind} {symmetry}") + f"{height} 37{' 200' * (format == 'coordinate')}\n"
    for row, column in places:
        numbers = {"pattern": [], "integer": [rng.randint(-(2**62), 2**62)]}.get(field)
        numbers = [rng.gauss(0, 9) for _ in range(1 + (field == "complex"))] if numbers is None else numbers
        text += " ".join(map(str, [row + 1, column + 1] * (format == "coordinate") + numbers)) + "\n"
    ours, theirs = read(text), scipy.io.mmread(io.StringIO(text), spmatrix=False)
    assert mminfo(io.StringIO(text)) == scipy.io.mminfo(io.StringIO(text))
    assert type(ours) is (nr.Array if format == "array" else nr.sparse.coo_array)
    assert ours.shape == theirs.shape
    for part in ("row", "col", "data") if format == "coordinate" else ("T",):
        np.testing.assert_array_equal(np.asarray(getattr(ours, part)), getattr(theirs, part), strict=True)
    assert format == "coordinate" or ours.flags.c_contiguous


VARIANTS = {
    "CRLF": SAMPLE.replace("\n", "\r\n"),
    "CR": SAMPLE.replace("\n", "\r"),
    "no final newline": SAMPLE[:-1],
    "blank lines": "\n" + SAMPLE.replace("\n", "\n \t\n\n"),
    "comments": SAMPLE.replace("\n", "\n  % 1 1 1\n")
    .replace("7\n", "7 % seven\n")
    .replace("4 4", "4 4%size"),
    "long comments": SAMPLE.replace("\n", "\n%" + "1 " * 400_000 + "\n"),
    "case": SAMPLE.upper(),
    "one percent sign": SAMPLE[1:],
    "spaces": SAMPLE.replace(" ", "\t  ").replace("\n", " \n\t"),
    "Fortran": SAMPLE.replace("-2e-3", "-0.2D-02").replace("3 2", "+3 0000000002"),
    "Ctrl-Z": SAMPLE + "\x1a",
    "Latin-1": SAMPLE.encode("latin-1"),
    **{x: SAMPLE.encode(x) for x in ("utf-8-sig", "utf-16", "utf-32")},
    **{x.__name__: x.compress(SAMPLE.encode("utf-8-sig")) for x in (gzip, bz2, lzma)},
}


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_other_programs_save_them(variant):
    assert read(VARIANTS[variant]).toarray().tolist() == VALUES


@pytest.mark.parametrize("variant", ["CRLF", "utf-8-sig", "utf-16", "gzip", "bz2", "lzma"])
def test_a_stream_may_give_a_few_bytes_at_a_time(variant):
    data = VARIANTS[variant]
    assert mmread(Trickle(data if isinstance(data, bytes) else data.encode())).toarray().tolist() == VALUES


def test_paths_and_open_files(tmp_path):
    path, packed = tmp_path / "a.mtx", tmp_path / "b.mtx.gz"
    path.write_text(SAMPLE, "utf-8-sig")
    packed.write_bytes(VARIANTS["gzip"])
    for name in (path, str(path), bytes(path), packed, tmp_path / "a", tmp_path / "b.mtx"):
        assert mmread(name).toarray().tolist() == VALUES
    with (
        open(path, "rb") as a,
        open(path, encoding="latin-1") as b,
        gzip.open(packed, "rt", encoding="utf-8") as c,
    ):
        for file in (a, b, c):
            assert mmread(file, spmatrix=False).toarray().tolist() == VALUES
            assert not file.closed
    with pytest.raises(FileNotFoundError, match=r"missing'"):
        mmread(tmp_path / "missing")
    with pytest.raises(TypeError, match="must be a path or an open file"):
        mmread(3)
    path.write_text(SAMPLE + "1 1 1\n")
    with pytest.raises(ValueError, match=r"^mmread: .*a\.mtx: line 8: "):
        mmread(path)


def test_empty_and_vast_matrices():
    assert read(REAL + "0 5 0").shape == (0, 5)
    assert read(banner("array real general") + "3 0\n").shape == (3, 0)
    assert read(banner("array integer skew-symmetric") + "1 1\n").tolist() == [[0]]
    vast = read(
        banner("coordinate pattern symmetric") + f"{2**63 - 1} {2**63 - 1} 1\n{2**63 - 1} 3000000000\n"
    )
    assert vast.row.tolist() == vast.col.tolist()[::-1] == [2**63 - 2, 2999999999]


def test_a_symmetric_file_may_list_either_triangle():
    text = banner("coordinate integer skew-symmetric") + "3 3 3\n1 2 5\n3 1 7\n3 1 1\n"
    assert read(text).toarray().tolist() == [[0, 5, -8], [-5, 0, 0], [8, 0, 0]]


FAULTS = [
    ("", "line 1: the file is empty"),
    ("\n1 1 1\n", "line 2: a Matrix Market file begins with"),
    (banner("coordinate real"), "line 1: a Matrix Market file begins with"),
    (banner("coordinate quaternion general"), "line 1: the field must be real or"),
    (banner("array pattern general"), "line 1: a pattern must have the coordinate format"),
    (REAL + "%\n", "line 2: the file is cut short"),
    (REAL + "%\n2 2\n", "line 3: expected the counts of rows, columns and entries"),
    (REAL + "2 -2 0\n", "line 2: expected the counts"),
    (REAL + f"2 {2**63} 0\n", "line 2: expected the counts"),
    (banner("array real symmetric") + "2 3\n", "line 2: a symmetric matrix must be square"),
    (banner("array real general") + f"0 {2**62}\n", "no dense array has the shape"),
    (SAMPLE.replace("4 4", "4 5"), "line 7: the file is cut short: it ends after 4 of the 5 entries"),
    (SAMPLE.replace("4 4", "4 2"), "line 6: the header promises 2 entries, but '2 4 7' follows"),
    (SAMPLE + "\n%\nend", "line 10: the header promises 4 entries, but 'end' follows"),
    (SAMPLE[:-5], "line 7: expected a row, a column and a value, separated by spaces, not '1 1'"),
    (SAMPLE.replace("4 7", "4 7 0"), "line 6: expected a row, a column and a value"),
    (SAMPLE.replace("4 7", "4-7"), "line 6: expected a row, a column and a value"),
    (SAMPLE.replace("3 2", "0 2"), "line 5: the row '0' is outside the matrix's 1 to 3"),
    (SAMPLE.replace("3 2", "4 2"), "line 5: the row '4' is outside"),
    (SAMPLE.replace("3 2", "3 5"), "line 5: the column '5' is outside the matrix's 1 to 4"),
    (SAMPLE.replace("3 2", "3 -2"), "line 5: the column '-2' is outside"),
    (SAMPLE.replace("3 2", f"{2**64 + 1} 2"), "line 5: the row '18446744073709551617' is outside"),
    (SAMPLE.replace("3 2", "3 2.5"), "line 5: the column '2.5' is not written as an integer"),
    (SAMPLE.replace("1.5", "1,5"), "line 4: '1,5' is not a number; write a decimal point"),
    (SAMPLE.replace("2e-3", "2e-"), "line 5: '-2e-' is not a number"),
    (SAMPLE.replace("real", "integer"), "line 4: '1.5' is not written as an integer"),
    (banner("array complex general") + "1 1\n1 2j\n", "line 3: '2j' is not a number"),
    (banner("array integer general") + f"1 1\n{2**63}\n", "line 3: '9223372036854775808' does not fit int64"),
    (banner("array integer skew-symmetric") + f"2 2\n{-(2**63)}\n", "does not fit int64"),
    (
        banner("coordinate real symmetric") + "2 2 2\n2 1 5\n1 2 5\n",
        "only one of the entries (2, 1) and (1, 2)",
    ),
]


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize(("text", "message"), FAULTS, ids=[message for _, message in FAULTS])
def test_a_fault_is_named_with_its_line(text, message):
    for line_break in ("\n", "\r\n", "\r"):
        with pytest.raises(ValueError, match=re.escape(message)):
            read(text.replace("\n", line_break))


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_lines_are_counted_through_many_blocks(line_break, pack):
    lines = [REAL[:-1], "9 9 150000", *["1 2 3.25", "", "9 9 1"] * 75_000]
    assert read(pack(line_break.join(lines).encode())).data.tolist() == [3.25, 1] * 75_000
    lines[200_000] = lines[220_000] = "1 2 x"
    with pytest.raises(ValueError, match="line 200001: 'x'"):
        read(pack(line_break.join(lines).encode()))


@pytest.mark.parametrize("open_as", [io.BytesIO, Trickle, lambda data: io.BytesIO(gzip.compress(data))])
@pytest.mark.parametrize(
    "text", [REAL + "9 9 4000000000\n1 1 1\n", banner("array real symmetric") + "90000 90000\n1\n"]
)
def test_nothing_is_allocated_for_a_false_promise(text, open_as, monkeypatch):
    allocator = reading.allocator
    monkeypatch.setattr(
        reading, "allocator", lambda shape, dtype: allocator(shape, dtype) if shape == (0,) else 1 / 0
    )
    with pytest.raises(ValueError, match=r"line 3: the file is cut short: it ends after 1 of the 4,0"):
        mmread(open_as(text.encode()))


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(source, "LONGEST_LINE", 1 << 20)
    with pytest.raises(ValueError, match="line 3: the line is longer than 1 MiB"):
        read(REAL + "1 1 1\n" + "1" * (20 << 20))


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_damaged_compression_is_a_value_error(module):
    data = module.compress(SAMPLE.encode())
    for damaged in [data[:length] for length in range(len(data))] + [data[:30] + b"junk" + data[34:]]:
        with pytest.raises(ValueError, match=r"mmread: line \d"):
            read(damaged)


@pytest.mark.usefixtures("pieces")
def test_a_mutated_file_is_refused_or_read_as_its_words_say():
    rng, accepted = random.Random(0), 0
    start, body = (REAL + "30 40 12\n").encode(), "".join(f"{x + 9} {3 * x + 1} {x / 7}\n" for x in range(12))
    for _ in range(2000):
        data = bytearray(body.encode()[: rng.choice([None, None, rng.randrange(1, len(body))])])
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.randint(0, 2)] = rng.choices(
                b"0123456789 \t\r\n.e%\0\xff", k=rng.randint(0, 3)
            )
        try:
            lines = filter(None, (line.partition(b"%")[0].split() for line in data.splitlines()))
            entries = [(int(row) - 1, int(column) - 1, float(value)) for row, column, value in lines]
        except ValueError:
            entries = []
        if len(entries) == 12 and all(0 <= row < 30 and 0 <= column < 40 for row, column, _ in entries):
            a, accepted = read(start + data), accepted + 1
            assert list(zip(a.row.tolist(), a.col.tolist(), a.data.tolist(), strict=True)) == entries
        else:
            with pytest.raises(ValueError, match=r"mmread: line \d"):
                read(start + data)
    assert accepted > 100
