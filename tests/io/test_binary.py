import gzip
import io
import os
import pickle
import zipfile

import numpy as np
import pytest
from numpy.lib import format as npy

import numr as nr
from numr.contract import ALL_DTYPES
from tests.backend_parity.pretend import BACKEND

VALUES = np.arange(24.0).reshape(2, 3, 4)
UNKNOWN_TO_NUMPY = [nr.bfloat16, nr.float8_e4m3fn, nr.float8_e5m2]


def written(save, *arguments, **keywords):
    file = io.BytesIO()
    save(file, *arguments, **keywords)
    return file.getvalue()


def loaded(data, **keywords):
    return nr.load(io.BytesIO(data), **keywords)


def claiming(shape, descr="<f8"):
    return written(npy.write_array_header_1_0, {"descr": descr, "fortran_order": False, "shape": shape})


def bits(array):
    return np.asarray(array).tobytes()


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
def test_every_dtype_keeps_its_bits(dtype, tmp_path):
    raw = np.random.default_rng(0).integers(0, 2 if dtype is nr.bool else 256, 30 * dtype.itemsize, np.uint8)
    x = nr.asarray(raw.view(dtype.dtype).reshape(5, 6))
    nr.save(tmp_path / "x", x)
    copies = [nr.load(tmp_path / "x.npy", mode) for mode in (None, "r")]
    copies += [loaded(written(save, x=x))["x"] for save in (nr.savez, nr.savez_compressed)]
    for copy in copies:
        assert (copy.dtype, copy.shape, bits(copy)) == (dtype, x.shape, bits(x))


@pytest.mark.parametrize("values", [VALUES, VALUES.T, VALUES[:, ::-1, ::2], VALUES[:0], np.array(2.5)])
def test_files_are_byte_for_byte_numpys(values):
    data = written(np.save, values)
    assert written(nr.save, nr.asarray(values)) == data
    assert type(loaded(data)) is nr.Array
    np.testing.assert_array_equal(np.asarray(loaded(data)), values, strict=True)
    np.testing.assert_array_equal(np.load(io.BytesIO(written(nr.savez_compressed, values)))["arr_0"], values)


def test_a_large_strided_array_passes_in_pieces():
    values = np.arange(200_000.0).reshape(400, 500)[::-1, ::2]
    np.testing.assert_array_equal(loaded(written(nr.savez, x=values))["x"], values)


@pytest.mark.parametrize("dtype", UNKNOWN_TO_NUMPY, ids=str)
def test_numpy_sees_narrow_floats_as_opaque_bytes(dtype):
    opaque = np.load(io.BytesIO(written(nr.save, np.array([1.5, -2], dtype.dtype))))
    with pytest.raises(TypeError):
        opaque + 1
    assert opaque.view(dtype.dtype).tolist() == [1.5, -2]
    assert loaded(written(np.save, opaque)).dtype is dtype


@pytest.mark.parametrize(
    ("dtype", "field", "values"),
    [
        (nr.bfloat16, b"'numr:1:bfloat16', '|V2'", b"\xc0\x3f\x00\xc0"),
        (nr.float8_e4m3fn, b"'numr:1:float8_e4m3fn', '|V1'", b"\x3c\xc0"),
        (nr.float8_e5m2, b"'numr:1:float8_e5m2', '|V1'", b"\x3e\xc0"),
    ],
    ids=["bfloat16", "e4m3fn", "e5m2"],
)
def test_files_of_format_1_open_for_ever(dtype, field, values):
    """Users hold files with these bytes. A new format adds a test, and changes nothing that is read here."""
    header = b"{'descr': [(" + field + b")], 'fortran_order': False, 'shape': (2,), }"
    data = b"\x93NUMPY\x01\x00\x76\x00" + header.ljust(117) + b"\n" + values
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("x.npy", data)
    for x in (loaded(data), loaded(archive.getvalue())["x"]):
        assert (x.dtype, np.asarray(x).tolist()) == (dtype, [1.5, -2])
    assert written(nr.save, x) == data


def test_numbers_load_where_pickles_would_be_allowed():
    assert loaded(written(np.save, [1, 2]), allow_pickle=True).tolist() == [1, 2]


def test_a_later_or_damaged_format_is_refused():
    with pytest.raises(ValueError, match="format 2, by a later numr"):
        loaded(claiming((2,), [("numr:2:bfloat16", "|V2")]) + bytes(4))
    with pytest.raises(ValueError, match="does not take 1 bytes"):
        loaded(claiming((2,), [("numr:1:bfloat16", "|V1")]) + bytes(4))


@pytest.mark.parametrize("dtype", [">f8", ">i2", ">c8"])
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_byte_swapped_column_major_values(dtype, version):
    values = np.asfortranarray(VALUES * (1 + 2j if "c" in dtype else 1), dtype)
    np.testing.assert_array_equal(loaded(written(npy.write_array, values, version)), values)


def test_suffixes_are_added_once(tmp_path):
    nr.save(tmp_path / "a.npy", VALUES)
    nr.save(os.fsencode(tmp_path / "b.txt"), VALUES)
    nr.savez(str(tmp_path / "c"), VALUES)
    nr.savez_compressed(tmp_path / "d.npz", VALUES)
    assert sorted(os.listdir(tmp_path)) == ["a.npy", "b.txt.npy", "c.npz", "d.npz"]


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_an_open_file_holds_arrays_one_after_another(opener, tmp_path):
    with opener(tmp_path / "x", "wb") as file:
        nr.save(file, [1, 2])
        nr.save(file, 3.5)
    with opener(tmp_path / "x", "rb") as file:
        assert [nr.load(file).tolist() for _ in range(2)] == [[1, 2], 3.5]
        with pytest.raises(EOFError):
            nr.load(file)


def test_a_pipe_needs_no_seeking():
    source, sink = os.pipe()
    with open(sink, "wb", buffering=0) as file:
        nr.save(file, VALUES)
    with open(source, "rb") as file:
        np.testing.assert_array_equal(nr.load(file), VALUES)


@pytest.mark.parametrize(("mode", "on_disk"), [("r+", -1), ("c", 0)])
def test_writes_to_a_mapping(mode, on_disk, tmp_path):
    np.save(path := tmp_path / "x.npy", VALUES.T)
    mapped = nr.load(path, mmap_mode=mode)
    np.testing.assert_array_equal(mapped, VALUES.T)
    mapped[0, 0, 0] = -1
    assert (mapped[0, 0, 0].item(), np.load(path)[0, 0, 0]) == (-1, on_disk)


def test_a_read_only_mapping_follows_the_file_and_outlives_its_replacement(tmp_path):
    np.save(path := tmp_path / "x.npy", VALUES)
    mapped = nr.load(path, "r")
    with pytest.raises(ValueError, match="read-only"):
        mapped[0] = 1
    np.load(path, "r+")[0, 0, 0] = 7
    nr.save(path, mapped[0, 0])
    assert (nr.load(path).tolist(), mapped[1, 2].tolist()) == ([7, 1, 2, 3], [20, 21, 22, 23])


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_mapping_one_element_or_none(shape, tmp_path):
    np.save(tmp_path / "x.npy", np.ones(shape))
    np.testing.assert_array_equal(np.asarray(nr.load(tmp_path / "x.npy", "r")), np.ones(shape), strict=True)


@pytest.mark.parametrize(
    ("data", "keywords", "message"),
    [
        (written(np.save, VALUES), {"mmap_mode": "w+"}, "must be None"),
        (written(np.save, VALUES), {"mmap_mode": "r", "device": "pretend"}, "on the CPU"),
        (written(np.save, VALUES)[:-1], {"mmap_mode": "r+"}, "cut short"),
        (written(np.save, VALUES.astype(">f4")), {"mmap_mode": "r"}, "byte order"),
        (written(np.savez, VALUES), {"mmap_mode": "r"}, "cannot be mapped"),
        (written(np.save, np.array([None])), {"allow_pickle": True}, "never unpickles"),
        (pickle.dumps([1]), {"allow_pickle": True}, "pickles are never read"),
        (written(np.save, np.array([None])), {}, "never unpickles"),
        (pickle.dumps([1]), {}, "pickles are never read"),
        (b"1 2 3\n4 5 6\n", {}, "loadtxt"),
        (claiming((10**15,)), {}, "8,000,000,000,000,000 bytes"),
        (claiming((2**62, 4)), {}, "no array has the shape"),
        (claiming((2**62, 0)), {}, "no array has the shape"),
        (claiming((-1,)) + bytes(8), {}, "no array has the shape"),
        (npy.magic(2, 0) + b"\xff" * 4, {}, "max_header_size"),
        (npy.magic(9, 0), {}, "unknown .npy version"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_refusals_leave_the_file_alone(data, keywords, message, tmp_path):
    (path := tmp_path / "x.npy").write_bytes(data)
    with pytest.raises(ValueError, match=message):
        nr.load(path, **keywords)
    assert path.read_bytes() == data


@pytest.mark.parametrize("dtype", ["U3", "M8[s]", "i4,f8", "V2"])
def test_other_dtypes_are_named(dtype, tmp_path):
    values = np.zeros(2, dtype)
    with pytest.raises(TypeError, match="which numr lacks; read it with NumPy"):
        loaded(written(np.save, values))
    with pytest.raises(TypeError, match="savez: 'bad' cannot be saved"):
        nr.savez(tmp_path / "x", good=VALUES, bad=values)
    assert os.listdir(tmp_path) == []


def test_every_truncation_is_an_error():
    for data in (written(nr.save, VALUES), written(nr.savez, VALUES)):
        for length in range(1, len(data)):
            with pytest.raises(ValueError, match=r"^load: "):
                loaded(data[:length])
    with pytest.raises(ValueError, match="cut short"):
        nr.load(gzip.GzipFile(fileobj=io.BytesIO(gzip.compress(written(nr.save, VALUES)[:-1]))))


@pytest.mark.filterwarnings("ignore:Reading `.npy`", "ignore::DeprecationWarning", "ignore::SyntaxWarning")
@pytest.mark.parametrize("save", [nr.save, nr.savez, nr.savez_compressed])
def test_no_flipped_byte_gives_a_strange_error_or_wrong_values_from_an_archive(save, tmp_path):
    data, refused = written(save, VALUES), []
    for at in range(len(data)):
        (path := tmp_path / "x").write_bytes(data[:at] + bytes([data[at] ^ 0x41]) + data[at + 1 :])
        try:
            result = nr.load(path)
            if isinstance(result, nr.io.NpzFile):
                with result:
                    assert all(bits(x) == VALUES.tobytes() for x in result.values())
        except (ValueError, TypeError) as error:
            refused.append(str(error))
    assert len(refused) > 100
    assert [x for x in refused if not x.startswith("load: ")] == []


def test_an_archive_is_a_lazy_mapping(tmp_path):
    np.savez(path := tmp_path / "x.npz", [1, 2], labels=["a", "b"])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("notes.txt", "by hand")
    with nr.load(path) as archive:
        assert archive.files == list(archive) == ["labels", "arr_0", "notes.txt"]
        assert ("labels" in archive, "other" in archive, len(archive)) == (True, False, 3)
        kept = archive["arr_0.npy"]
        with pytest.raises(TypeError, match=r"'labels' in .*x\.npz holds the dtype <U1"):
            archive["labels"]
        with pytest.raises(ValueError, match="not an array"):
            archive["notes.txt"]
        with pytest.raises(KeyError, match="arr_0"):
            archive["other"]
    assert kept.tolist() == [1, 2]
    with pytest.raises(ValueError, match="closed"):
        archive["arr_0"]
    assert loaded(written(nr.savez)).files == []


def test_devices():
    x = nr.asarray(VALUES.astype("f4"), device="pretend")
    BACKEND.counts.clear()
    copies = [
        loaded(written(nr.save, x), device="pretend"),
        loaded(written(nr.savez, x=x), device="pretend")["x"],
    ]
    assert BACKEND.counts == {"upload": 2, "download": 2}
    assert [(copy.device, copy.tolist()) for copy in copies] == [("pretend", VALUES.tolist())] * 2


def test_bad_arguments():
    with pytest.raises(ValueError, match="arr_0 is both"):
        nr.savez(io.BytesIO(), [1], arr_0=[2])
    with pytest.raises(TypeError, match="open as text"):
        nr.save(io.StringIO(), [1])
    with pytest.raises(TypeError, match="a path or an open file, not a list"):
        nr.save([1], [1])
    with pytest.raises(ValueError, match="needs the file's path"):
        loaded(b"", mmap_mode="r")
