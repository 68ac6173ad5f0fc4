import errno
import os
import stat

import pytest

import numr as nr
from numr.io.atomic import replacing

WRITERS = {
    "x.npy": nr.save,
    "x.npz": nr.savez,
    "y.npz": nr.savez_compressed,
    "x.txt": nr.savetxt,
    "x.gz": nr.savetxt,
}


def write(path, data):
    with replacing(str(path)) as file:
        file.write(data)


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_old_file_and_no_litter(name, tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "full")

    (path := tmp_path / name).write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="full"):
        WRITERS[name](path, [1.0, 2.0])
    assert (os.listdir(tmp_path), path.read_bytes()) == ([name], b"old")


def test_an_interrupt_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), replacing(str(tmp_path / "x")):
        raise KeyboardInterrupt
    assert os.listdir(tmp_path) == []


def test_permissions_follow_the_umask_and_then_the_old_file(tmp_path):
    (tmp_path / "plain").touch()
    write(path := tmp_path / ("x" * 255), b"first")
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode
    path.chmod(0o640)
    write(path, b"second")
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (0o640, b"second")


def test_a_protected_file_is_not_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "x").write_bytes(b"old")
    path.chmod(0o444)
    if os.geteuid() == 0:  # who may write anything
        monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(PermissionError):
        write(path, b"new")
    assert path.read_bytes() == b"old"


def test_a_link_is_followed_even_to_a_file_that_is_not_there_yet(tmp_path):
    (tmp_path / "data").mkdir()
    (link := tmp_path / "link").symlink_to("data/x")
    for data in (b"first", b"second"):
        write(link, data)
        assert link.is_symlink()
        assert (tmp_path / "data/x").read_bytes() == data


def test_a_pipe_and_a_descriptor_are_written_in_place(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe, b"piped")
        assert reader.read() == b"piped"
    with open(tmp_path / "log", "wb") as log:
        write(f"/dev/fd/{log.fileno()}", b"logged")
        assert os.path.samestat(os.fstat(log.fileno()), os.stat(tmp_path / "log"))
    assert (tmp_path / "log").read_bytes() == b"logged"


def test_errors_name_the_users_path(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing/x\.npy"):
        nr.save(tmp_path / "missing" / "x", [1])
    with pytest.raises(IsADirectoryError):
        nr.savetxt(tmp_path, [1])
    assert os.listdir(tmp_path) == []
