"""How jobs start and end."""

import contextlib
import importlib
import sys
import textwrap
import types
import weakref

import pytest

import numr as nr
from numr.distributed import MPICommunicator, init
from numr.distributed.agreement import in_words
from numr.distributed.communicators import nccl, starting
from numr.distributed.communicators.mpi import cores, job
from tests.support import processes
from tests.support.ranks import ON_THIS_MACHINE, mpiexec

_OPENING = "import sys, time\nimport numr as nr\ncomm = nr.distributed.init()\n"
#: MPICH removes its shared memory only if the job ends well.
_TIDYING = """
import pathlib, re
if (maps := pathlib.Path("/proc/self/maps")).exists() and comm.rank == 0:
    for name in set(re.findall("/dev/shm/mpich_shm_.*[0-9]$", maps.read_text(), re.MULTILINE)):
        pathlib.Path(name).unlink()
comm.barrier()
"""


def run(ranks, code, *, will_fail=False, **variables):
    return mpiexec(ranks, "-c", _OPENING + _TIDYING * will_fail + textwrap.dedent(code), **variables)


def test_an_uncaught_exception_ends_the_job_with_its_traceback():
    code = """
        def divide():
            return 1 / 0
        divide() if comm.rank else time.sleep(500)
        print("survived")
    """
    finished = run(2, code, will_fail=True)
    assert finished.returncode != 0
    assert "survived" not in finished.stdout
    for words in ("in divide", "ZeroDivisionError", "Rank 1 did not catch this"):
        assert words in finished.stderr


@pytest.mark.full
def test_so_does_one_before_init():
    code = "import os, numr.distributed as d; 1 / int(os.environ['PMI_RANK']); d.init()"
    finished = mpiexec(2, "-c", code)
    assert "ZeroDivisionError" in finished.stderr
    assert "signaled with Terminated" in finished.stderr


def test_ranks_are_told_of_one_that_has_exited_and_nodes_are_found():
    code = """
        from numr.distributed.communicators.mpi import post
        post.PATIENCE_SECONDS = 0.0
        assert type(comm) is nr.distributed.HierarchicalCommunicator
        assert comm._within.all_gather(comm.rank).tolist() == [[0, 2], [1]][comm.rank % 2]
        part = comm.split(0)
        if comm.rank == 0:
            sys.exit()
        comm.send(nr.ones(100_000), 0)
        for call in (comm.barrier, part.barrier, lambda: comm.recv(0)):
            try:
                call()
            except RuntimeError as error:
                sys.stdout.write(f"{error}\\n")
    """
    finished = run(3, code, MPIR_CVAR_NUM_CLIQUES=2)
    assert (finished.returncode, finished.stderr) == (0, "")
    assert finished.stdout.count("barrier: rank 0 will never make this call") == 4
    assert finished.stdout.count("would wait for ever, since rank 0 has exited") == 2


@pytest.mark.full
def test_an_interrupted_wait_ends_the_job_though_it_is_caught():
    code = """
        import signal
        if comm.rank == 0:
            time.sleep(500)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.alarm(1)
        for kind in (KeyboardInterrupt, RuntimeError):
            try:
                comm.barrier()
            except kind as error:
                print(error, flush=True)
    """
    finished = run(2, code, will_fail=True)
    assert finished.returncode != 0
    assert "barrier: KeyboardInterrupt() broke off an earlier call" in finished.stdout
    assert "rank 1 ends the job" in finished.stderr


@pytest.mark.full
def test_living_with_mpi4py_and_with_forks():
    code = """
        import os
        from mpi4py import MPI
        own = MPI.COMM_WORLD.Split(comm.rank // 2)
        pair = nr.distributed.MPICommunicator(own)
        request = own.isend("theirs", own.size - 1 - own.rank)
        assert pair.exchange({pair.size - 1 - pair.rank: 5}, [pair.size - 1 - pair.rank])
        assert own.recv() == "theirs"
        request.wait()
        if (child := os.fork()) == 0:
            try:
                comm.barrier()
            except RuntimeError as error:
                os._exit(7 * ("forked" in str(error)))
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        for _ in range(2500):  # more than MPI has room for
            comm.split(0)
        MPI.Finalize()
    """
    finished = run(3, code)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.full
def test_ranks_compile_each_kernel_once_between_them(tmp_path):
    code = """
        from numr.store import loader
        compiled, load = [], loader._load_compiled
        loader._load_compiled = lambda module, key, code: (compiled.append(key), load(module, key, code))
        assert comm.all_reduce(1.0) == 3
        sys.stdout.write("".join(f"{key}\\n" for key in compiled))
    """
    finished = run(3, code, NUMR_CACHE_DIR=tmp_path)
    assert finished.returncode == 0, finished.stderr
    assert sorted(finished.stdout.split()) == sorted(x.name for x in (tmp_path / "kernels").iterdir()) != []


@pytest.fixture
def unstarted(monkeypatch):
    monkeypatch.setattr(starting, "_world", starting._world.__wrapped__)
    monkeypatch.setitem(sys.modules, "mpi4py", None)


@pytest.mark.usefixtures("unstarted")
@pytest.mark.parametrize(
    "variable", ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS", "PMIX_RANK"]
)
def test_a_launched_process_without_mpi4py_says_what_to_install(monkeypatch, variable):
    assert init().size == 1
    monkeypatch.setenv(variable, "2")
    with pytest.raises(ImportError, match=r"numr\[mpi\]"):
        init()
    assert init("local").size == 1


def test_a_missing_mpi_library_says_what_to_install(monkeypatch):
    def import_module(name):
        if name == "mpi4py.MPI":
            raise RuntimeError("cannot load MPI library")  # as mpi4py's wheels do

    monkeypatch.setattr(job, "importlib", types.SimpleNamespace(import_module=import_module))
    with pytest.raises(ImportError, match="pip install mpich"):
        MPICommunicator()


@pytest.mark.full
def test_the_launcher_of_another_mpi_is_noticed():
    code = """
        from numr.distributed import init
        try:
            init()
        except RuntimeError as error:
            print(error)
    """
    told = processes.output_of(code, OMPI_COMM_WORLD_SIZE=4, **ON_THIS_MACHINE)
    assert "4 processes were started, but MPI knows only of this one" in told


def test_a_missing_nccl_says_what_to_install(monkeypatch):
    if importlib.util.find_spec("nccl") and not importlib.util.find_spec("nvidia.nccl"):
        with pytest.raises(ImportError, match="pip install nvidia-nccl"):
            nccl.binding()
    monkeypatch.setitem(sys.modules, "nccl.bindings.nccl", None)
    with pytest.raises(ImportError, match=r"numr\[nccl\]"):
        nccl.binding.__wrapped__()


@pytest.mark.parametrize(
    ("masks", "quota", "shares"),
    [
        ([range(16)] * 4, 256, [4] * 4),
        ([range(16)] * 3, 256, [5] * 3),
        ([range(2)] * 3, 256, [1] * 3),
        ([range(16)] * 2, 6, [3, 3]),
        ([range(8), range(8, 16), range(8, 16)], 256, [8, 4, 4]),
    ],
)
def test_ranks_share_cores(masks, quota, shares):
    assert [cores.share_of(own, masks, quota) for own in masks] == shares


def test_a_later_communicator_only_ever_lowers_the_share(monkeypatch):
    for name in ("NUMR_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    counts = [16]
    for name, value in {
        "_share": None,
        "own_cores": lambda: range(16),
        "cgroup_limit": lambda: 256,
        "default_thread_count": lambda: 16,
        "get_num_threads": lambda: counts[-1],
        "set_num_threads": counts.append,
    }.items():
        monkeypatch.setattr(cores, name, value)
    for ranks in (2, 4, 1):
        cores.take_share([range(16)] * ranks)
    counts.append(7)  # the user's choice
    cores.take_share([range(16)] * 8)
    assert counts == [16, 8, 4, 4, 7]


def test_an_interrupted_wait_keeps_the_memory_of_its_requests(monkeypatch):
    class Request:
        def __init__(self, memory):
            self.memory = memory

        def test(self):
            raise KeyboardInterrupt

    monkeypatch.setattr(job, "commitment", job._Commitment())
    kept = weakref.ref(memory := nr.empty(3))
    with contextlib.suppress(KeyboardInterrupt):
        job.wait(Request(memory).test)
    del memory
    assert kept() is not None


def test_many_ranks_are_listed_briefly():
    assert [in_words(range(n)) for n in (1, 3, 1000)] == [
        "rank 0",
        "ranks 0, 1 and 2",
        "ranks 0, 1, 2 and 997 others",
    ]
