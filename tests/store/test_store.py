"""The kernel store, as fresh processes meet it."""

import os
import pty
import subprocess
import sys
import textwrap

import pytest

from tests.support.processes import HANG_SECONDS, environment, output_of, run

HELPER = """
from numr.cpu.jit import shared

@shared
def grow(n: int) -> int:
    return n + {step}
"""
MAIN = """
import os, time
from numr.cpu.jit import Entry, kernel
from numr.cpu.simd import call_libm
from sample.helper import grow

def twice():
    print("compiling", flush=True)
    time.sleep(float(os.environ.get("COMPILE_SECONDS", 0)))
    return Entry(kernel(lambda n: grow(grow(n))), int)

def unresolvable():
    return Entry(kernel(lambda n: int(call_libm("numba_gamma", n))), int)
"""
CALL = """
import sys
from numr.store.loader import load_entry
print(load_entry("sample.main", "twice")(1), "numba" in sys.modules)
"""
COMPILED, LOADED = "compiling\n21 True", "21 False"


class Project:
    """A package of kernels, with a store of its own."""

    def __init__(self, root):
        self.package, self.store = root / "sample", root / "store" / "kernels"
        self.variables = {"PYTHONPATH": root, "NUMR_CACHE_DIR": root / "store", "PYTHONDONTWRITEBYTECODE": 1}
        self.package.mkdir()
        self.write(__init__="", helper=HELPER.format(step=10), main=MAIN, unrelated="")

    def write(self, **modules):
        for name, text in modules.items():
            (self.package / f"{name}.py").write_text(text)

    def call(self, code=CALL, **variables):
        return output_of(code, **{**self.variables, **variables})

    def start(self, stderr=subprocess.PIPE, **variables):
        variables = environment(**self.variables, **variables)
        return subprocess.Popen(
            [sys.executable, "-c", CALL], env=variables, stdout=subprocess.PIPE, stderr=stderr
        )


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_stored_kernel_loads_without_numba_from_a_private_folder(project):
    assert (project.call(), project.call()) == (COMPILED, LOADED)
    assert len(list(project.store.iterdir())) == 2
    assert project.store.stat().st_mode & 0o077 == 0


def test_the_key_follows_helpers_and_the_level_but_no_other_file(project):
    project.call()
    project.write(unrelated="changed = True")
    assert project.call() == LOADED
    assert project.call(NUMR_SIMD="neon" if os.uname().machine == "x86_64" else "avx2") == COMPILED
    project.write(helper=HELPER.format(step=20))
    assert project.call() == "compiling\n41 True"


def test_a_source_that_changed_after_it_was_imported_is_not_stored(project):
    edit = f"import sample.main; open(sample.helper.__file__, 'w').write({HELPER.format(step=20)!r})"
    assert project.call(edit + CALL) == COMPILED
    assert project.call() == "compiling\n41 True"


@pytest.mark.parametrize(
    "damage",
    [
        lambda path, other: path.write_bytes(path.read_bytes()[:-100]),
        lambda path, other: path.write_bytes(b""),
        lambda path, other: path.write_bytes(path.read_bytes()[:200] + b"\xcc" + path.read_bytes()[201:]),
        lambda path, other: path.write_bytes(other.read_bytes()),
        lambda path, other: path.unlink(),
    ],
    ids=["truncated", "empty", "one byte", "another entry", "deleted"],
)
def test_a_damaged_entry_is_a_miss_and_is_mended(project, damage):
    project.call()
    entries = sorted(project.store.iterdir())
    for path, other in (entries, entries[::-1]):
        damage(path, other)
        assert project.call() == COMPILED
    assert project.call() == LOADED


#: Permissions do not bind root, so the test refuses writes itself, as a read-only mount would.
READ_ONLY = """
import errno, os, sys

def refuse(event, arguments):
    if event == "open" and "kernels" in str(arguments[0]) and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        raise OSError(errno.EROFS, "Read-only file system")

sys.addaudithook(refuse)
"""


def test_a_read_only_store_compiles_in_memory_and_serves_what_it_has(project):
    assert project.call(READ_ONLY + CALL) == COMPILED
    assert list(project.store.iterdir()) == []
    project.call()
    assert project.call(READ_ONLY + CALL) == LOADED


def test_a_full_disk_costs_only_the_keeping(project):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert project.call(no_room + CALL) == COMPILED
    assert list(project.store.iterdir()) == []


def test_a_store_that_cannot_be_made_compiles_in_memory(project):
    assert project.call(NUMR_CACHE_DIR=project.package / "main.py" / "store") == COMPILED


def test_a_store_that_others_can_write_is_not_trusted(project):
    project.call()
    project.store.chmod(0o777)
    finished = run("-c", CALL, **project.variables)
    assert finished.stdout.strip() == COMPILED
    assert "another user can write there" in finished.stderr


def test_eight_processes_compile_the_same_kernel_at_once(project):
    processes = [project.start(COMPILE_SECONDS=1) for _ in range(8)]
    outputs = [process.communicate(timeout=HANG_SECONDS)[0].decode().strip() for process in processes]
    assert sorted(outputs) == [LOADED] * 7 + [COMPILED]
    assert len(list(project.store.iterdir())) == 2


def test_a_killed_compile_holds_nobody_up(project):
    with project.start(COMPILE_SECONDS=HANG_SECONDS) as process:
        assert process.stdout.readline() == b"compiling\n"
        process.kill()
    assert (project.call(), project.call()) == (COMPILED, LOADED)


def test_ctrl_c_during_the_import_of_numba_spoils_no_later_call(project):
    code = """
        import signal, sys
        from numr.store.loader import load_entry

        def press(event, arguments):
            if event == "import" and arguments[0] == "numba.core.callconv":
                signal.raise_signal(signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(press)
        try:
            load_entry("sample.main", "twice")
        except KeyboardInterrupt:
            print("stopped")
    """
    assert project.call(textwrap.dedent(code) + CALL) == "stopped\n" + COMPILED


def test_a_fork_during_another_threads_compile_leaves_a_child_that_can_compile(project):
    code = """
        import os, signal, threading, time
        import numr as nr, sample.main
        from numr.store.loader import load_entry

        threading.Thread(target=load_entry, args=("sample.main", "twice")).start()
        time.sleep(0.3)
        signal.alarm(60)
        if os.fork() == 0:
            os._exit(int(nr.asarray([3])[0] + 4))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert project.call(textwrap.dedent(code), COMPILE_SECONDS=1) == "compiling\n7"


def test_an_object_with_a_foreign_symbol_is_refused(project):
    finished = run("-c", CALL.replace("twice", "unresolvable"), **project.variables)
    assert "RuntimeError: a kernel of sample.main needs numba_gamma" in finished.stderr
    assert list(project.store.iterdir()) == []


def said_on_a_terminal(project, **variables):
    ours, theirs = pty.openpty()
    project.start(stderr=theirs, **variables).communicate(timeout=HANG_SECONDS)
    os.write(theirs, b"end")
    said = b""
    while not said.endswith(b"end"):
        said += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    return said.decode().removesuffix("end")


def test_a_long_compile_says_so_once_on_a_terminal(project):
    (line,) = said_on_a_terminal(project, COMPILE_SECONDS=2.5).splitlines()
    assert line.startswith("numr: compiling kernels for this machine. This happens only once")
    assert said_on_a_terminal(project) == ""


def test_a_long_compile_is_silent_in_a_pipe(project):
    assert project.start(COMPILE_SECONDS=2.5).communicate(timeout=HANG_SECONDS)[1] == b""


@pytest.mark.parametrize("state", ["enable", "disable"])
def test_a_compile_leaves_the_garbage_collector_as_it_was_even_if_it_fails(project, state):
    code = f"""
        import contextlib, gc
        from numr.store.loader import load_entry
        gc.{state}()
        with contextlib.suppress(RuntimeError):
            load_entry("sample.main", "unresolvable")
        print(gc.isenabled())
    """
    assert project.call(code) == str(state == "enable")
