import bz2
import gzip
import io
import tempfile

import numpy as np
import pytest
import scipy.io
import scipy.sparse

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.io import mminfo, mmread, mmwrite
from numr.io.market import writing
from numr.sparse import coo_array, csc_array, csr_array

FORMS = pytest.mark.parametrize("form", [nr.asarray, coo_array])


def written(a, **options):
    file = io.StringIO()
    mmwrite(file, a, **options)
    return file.getvalue()


def dense(a):
    return np.asarray(a.toarray() if hasattr(a, "toarray") else a)


def again(a, **options):
    return mmread(io.StringIO(written(a, **options)))


def kind(a, **options):
    return mminfo(io.StringIO(written(a, **options)))[4:]


@pytest.mark.usefixtures("pieces")
@pytest.mark.parametrize(
    "form", [np.asarray, np.asfortranarray, coo_array, csc_array, scipy.sparse.csr_matrix]
)
@pytest.mark.parametrize("field", ["integer", "real", "complex"])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_scipy_reads_what_is_written(form, field, symmetry):
    real, imag, chance = np.random.default_rng(0).normal(0, 1e6, (3, 19, 19))
    a = {"integer": real.astype(int), "real": real, "complex": real + 1j * imag}[field] * (chance > 5e5) + 0
    a = {"general": a, "symmetric": a + a.T, "skew-symmetric": a - a.T, "hermitian": a + a.conj().T}[symmetry]
    found = "symmetric" if symmetry == "hermitian" and field != "complex" else symmetry
    for asked, expected in ((symmetry, symmetry), (None, found), ("AUTO", found)):
        text = written(form(a), symmetry=asked)
        assert scipy.io.mminfo(io.StringIO(text))[4:] == (field, expected)
        for read in (scipy.io.mmread, mmread):
            np.testing.assert_array_equal(dense(read(io.StringIO(text), spmatrix=False)), a, strict=True)


@pytest.mark.parametrize(
    "values",
    [
        np.array([np.inf, -np.inf, np.nan, -0.0, 0.0, 5e-324, 2.2e-308, 1.7976931348623157e308, 1 / 3]),
        np.array([complex(-0.0, np.inf), complex(np.nan, -0.0), 1e-320j]),
        np.array([-(2**63), 2**63 - 1, 2**53 + 1, 0]),
        np.array([2**64 - 1, 2**63 + 1, 0], np.uint64),
    ],
)
def test_values_come_back_with_the_same_bits(values):
    places = np.arange(len(values))
    for result in (again(values[None]), again(coo_array((values, (places, places)))).data):
        assert (result.dtype, np.asarray(result).tobytes()) == (values.dtype, values.tobytes())


@pytest.mark.parametrize(
    ("dtype", "read_as"),
    [
        ("bool", "int64"),
        ("int8", "int64"),
        ("uint32", "uint64"),
        ("bfloat16", "float64"),
        ("complex64", "complex128"),
    ],
)
def test_narrow_dtypes_are_widened_exactly(dtype, read_as):
    a = nr.asarray([[0.1, 0, 100.7]]).astype(dtype)
    assert (again(a).dtype.name, again(a).tolist()) == (read_as, a.tolist())


def test_duplicates_keep_their_sum():
    places = [0, 0, 1], [1, 1, 0]
    assert again(coo_array(([1.5, 2, 3], places))).toarray().tolist() == [[0, 3.5], [3, 0]]
    assert again(coo_array(([1.0, 2, 3], places)), symmetry="symmetric").toarray().tolist() == [
        [0, 3],
        [3, 0],
    ]
    assert again(coo_array(([True] * 3, places))).toarray().tolist() == [[0, 1], [1, 0]]
    assert written(coo_array(([1.5, 2, 3], places)), field="pattern").endswith("symmetric\n%\n2 2 1\n2 1\n")


def test_empty_and_vast_matrices():
    for a in (nr.zeros((0, 0)), nr.zeros((3, 0)), nr.zeros((1, 1)), csr_array((4, 4)), coo_array((0, 2))):
        assert dense(again(a)).tolist() == dense(a).tolist()
        assert again(a, symmetry=None).shape == a.shape
    vast = coo_array(([2.5, 2.5], ([2**62, 7], [7, 2**62])), shape=(2**62 + 1,) * 2)
    assert written(vast, symmetry=None).endswith(f" 1\n{2**62 + 1} 8 2.5\n")


@FORMS
@pytest.mark.parametrize(
    ("a", "symmetry", "message"),
    [
        ([[1, 2], [3, 4]], "symmetric", r"a\[1, 0\] and a\[0, 1\] do not match"),
        ([[1, 0, 0], [0, 1, 0], [0, 3, 4]], "symmetric", r"a\[2, 1\] and"),
        ([[1, np.nan], [3, 4]], "symmetric", "do not match"),
        ([[0, 2], [-2, 4]], "skew-symmetric", r"a\[1, 1\] is not zero"),
        ([[0, 2], [-2, np.nan]], "skew-symmetric", r"a\[1, 1\] is not zero"),
        ([[0, -(2**63)], [-(2**63), 0]], "skew-symmetric", "do not match"),
        (np.array([[0, 1], [2**64 - 1, 0]], np.uint64), "skew-symmetric", "do not match"),
        ([[1j, 2j], [-2j, 4]], "hermitian", r"a\[0, 0\] is not real"),
        ([[1, 2j], [2j, 4]], "hermitian", "do not match"),
        ([[1, 2]], "symmetric", "must be square"),
        ([[1]], "diagonal", "symmetry must be None or one of"),
    ],
)
def test_a_symmetry_that_the_matrix_lacks_is_refused_before_writing(form, a, symmetry, message):
    file = io.BytesIO()
    with pytest.raises(ValueError, match=message):
        mmwrite(file, form(a), symmetry=symmetry)
    assert not file.getvalue()


def test_which_symmetry_is_found():
    signed, lone_zero = [[1, -0.0], [0.0, 1]], coo_array(([1.0, 0], ([0, 0], [0, 1])), shape=(2, 2))
    for a in (signed, lone_zero, nr.eye(100)):
        assert [kind(a)[1], kind(a, symmetry=None)[1]] == ["general", "symmetric"]
    assert kind([[1, np.nan], [np.nan, 1]]) == ("real", "symmetric")
    assert kind([[np.nan, 1], [-1, 0]]) == ("real", "general")


@FORMS
def test_a_field_converts_values_but_never_changes_them(form):
    for a in ([[1, -2]], [[1.0, -2.0]], [[1 + 0j, -2]]):
        for field in ("integer", "real", "complex"):
            assert kind(form(a), field=field)[0] == field
            assert dense(again(form(a), field=field)).tolist() == [[1, -2]]
    changed = [
        (0.5, "integer"),
        (2.0**64, "unsigned-integer"),
        (-1.0, "unsigned-integer"),
        (np.nan, "integer"),
        (2.0**63, "integer"),
        (1j, "integer"),
        (1j, "real"),
    ]
    for value, field in [*changed, (2**53 + 1, "real"), (2**63 - 1, "complex"), (-1, "unsigned-integer")]:
        with pytest.raises(ValueError, match="cannot hold the value"):
            written(form([[value]]), field=field)


@pytest.mark.parametrize("precision", [0, 1, 3, 16])
def test_a_precision_prints_as_scipy_does(precision):
    a, theirs = np.array([[np.pi, -1e-300j, 99.96]]), io.BytesIO()
    scipy.io.mmwrite(theirs, a, "note", None, precision)
    assert written(a, comment="note", precision=precision) == theirs.getvalue().decode()
    assert again(a, precision=40).tolist() == a.tolist()


def test_a_comment_stays_a_comment():
    text = written([[1, 2]], comment="a\n1 1\r5\r\n\n%%MatrixMarket\x0c2 2\u20283\x85é\0\udc80")
    assert all(line.startswith("%") for line in text.splitlines()[:-3])
    assert "\n%1 1\n%5\n" in text
    for read in (mmread, scipy.io.mmread):
        assert read(io.BytesIO(text.encode())).tolist() == [[1, 2]]


def test_paths_and_open_files(tmp_path):
    a, text = [[1.5, 2]], written([[1.5, 2]]).encode()
    for name, unpack in {"a.mtx": bytes, "a.mtx.gz": gzip.decompress, "a.bz2": bz2.decompress}.items():
        mmwrite(tmp_path / name, a)
        assert unpack((tmp_path / name).read_bytes()) == text
    mmwrite(str(tmp_path / "plain"), a)
    assert (tmp_path / "plain.mtx").read_bytes() == text
    for mode, buffering in (("w+", -1), ("w+b", -1), ("w+b", 0)):
        with open(tmp_path / "b", mode, buffering) as own, tempfile.NamedTemporaryFile(mode) as wrapped:
            for file in (own, wrapped):
                mmwrite(file, a)
                file.seek(0)
                assert mmread(file).tolist() == a


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupted(*_):
        yield b"1\n"
        raise KeyboardInterrupt

    (tmp_path / "a.mtx").write_text("old")
    monkeypatch.setattr(writing, "printed_lines", interrupted)
    with pytest.raises(KeyboardInterrupt):
        mmwrite(tmp_path / "a.mtx", [[1, 2]])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_bad_arguments():
    edited = coo_array(nr.eye(200))
    edited.row[3] = 200
    for a, options, message in [
        ([1, 2], {}, "only matrices"),
        ([[1]], {"field": "pattern"}, "only a sparse array"),
        ([[1]], {"field": "float"}, "field must be None or one of"),
        (edited, {}, r"row\[3\] is 200"),
    ]:
        with pytest.raises(ValueError, match=message):
            written(a, **options)
    with pytest.raises(TypeError, match="comment must be a string"):
        written([[1]], comment=b"x")


@FORMS
def test_another_device_hands_over_to_the_cpu(form):
    with nr.tally() as counts:
        result = mmread(io.StringIO(written(form([[1, 2]]).to_device("pretend"))), device="pretend")
    assert result.device == "pretend"
    assert dense(result.to_device("cpu")).tolist() == [[1, 2]]
    assert counts.handovers["pretend", "mmread"] == counts.handovers["pretend", "mmwrite"] == 1
