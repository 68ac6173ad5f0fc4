import gzip
import runpy
import struct

import numpy as np
import pytest

from tests.support.processes import ROOT, run

SCRIPT = ROOT / "examples" / "train_digits.py"
IMAGES = np.pad(np.random.default_rng(0).integers(256, size=(10, 3, 3)), ((0, 0), (1, 1), (1, 1)))
LABELS = np.arange(10)


@pytest.fixture(scope="module")
def read_digits():
    return runpy.run_path(str(SCRIPT))["read_digits"]


def idx(values):
    return (
        bytes([0, 0, 8, values.ndim])
        + struct.pack(f">{values.ndim}I", *values.shape)
        + bytes(values.ravel().tolist())
    )


def written_as_idx(folder, images=None, labels=None, suffix=""):
    pack = gzip.compress if suffix else bytes
    (folder / f"t10k-labels-idx1-ubyte{suffix}").write_bytes(pack(labels or idx(LABELS)))
    (path := folder / f"t10k-images-idx3-ubyte{suffix}").write_bytes(pack(images or idx(IMAGES)))
    return path


def written_as_table(folder, *columns, **options):
    np.savetxt(path := folder / "digits.csv", np.column_stack(columns), "%g", ",", comments="", **options)
    return path


PIXELS = IMAGES.reshape(10, 25)
HEADER = ",".join(["label", *(f"pixel{at}" for at in range(25))])


@pytest.mark.parametrize(
    "write",
    [
        written_as_idx,
        lambda folder: written_as_idx(folder, suffix=".gz"),
        lambda folder: written_as_table(folder, PIXELS, LABELS),
        lambda folder: written_as_table(folder, LABELS, PIXELS, header=HEADER),
        lambda folder: written_as_table(
            folder,
            PIXELS[:, :1],
            LABELS,
            PIXELS[:, 1:],
            header=HEADER.replace("label,pixel0", "pixel0,Label"),
        ),
    ],
)
def test_each_kind_of_file_gives_the_same_digits(read_digits, tmp_path, write):
    images, labels = read_digits(write(tmp_path), None)
    assert (images.tolist(), labels.tolist()) == (IMAGES.tolist(), LABELS.tolist())


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda folder: written_as_idx(folder, images=idx(IMAGES)[:-1]), "250 values, but has 249"),
        (lambda folder: written_as_idx(folder, images=idx(LABELS)), "no IDX file of images"),
        (lambda folder: written_as_idx(folder, labels=idx(LABELS[1:])), "has 9 labels"),
        (lambda folder: written_as_table(folder, PIXELS), "not 25 numbers"),
        (lambda folder: written_as_table(folder, PIXELS, LABELS - 1), "not -1"),
        (
            lambda folder: written_as_table(folder, PIXELS, np.where(LABELS == 2, np.nan, LABELS)),
            "row 3 .* 26",
        ),
        (lambda folder: written_as_table(folder, LABELS, PIXELS[:, 1:], LABELS), "--label-column"),
        (lambda folder: folder / "absent.csv", "absent.csv"),
    ],
)
def test_a_bad_file_is_explained(read_digits, tmp_path, write, message):
    with pytest.raises(SystemExit, match=message):
        read_digits(write(tmp_path), None)


def test_it_learns_scikit_learns_digits(tmp_path):
    finished = run(SCRIPT, "--epochs", 6, "--save", tmp_path / "digits.safetensors")
    assert (finished.returncode, finished.stderr) == (0, "")
    assert float(finished.stdout.split()[-1].rstrip("%")) >= 97
    assert (tmp_path / "digits.safetensors").stat().st_size > 200_000
