"""Real MPI jobs that stay on this machine.

Starting a job costs more than most checks do, so one job runs them all: each function `check_*(comm)` of
tests/distributed/checks/, or for the full matrix each `sweep_*(comm)`. To run those with a word in their
module's name or their own:

    python -m tests.support.ranks 3 WORD
"""

import importlib
import os
import signal
import subprocess
import sys
import sysconfig
import warnings
from pathlib import Path

from tests.support.processes import HANG_SECONDS, ROOT, environment

#: MPICH's default launcher listens on every interface. This one only forks.
MPIEXEC = Path(sysconfig.get_path("scripts"), "mpiexec.gforker")
ON_THIS_MACHINE = {
    "MPIR_CVAR_CH4_NETMOD": "ucx",
    "UCX_TLS": "self,sm",
    "FI_PROVIDER": "shm",
    # There may be more ranks than cores.
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
    "NUMR_TEST_STAND_IN": "1",
    # Without bytecode, each rank of each job would spend seconds on its imports.
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPYCACHEPREFIX": ROOT / ".pytest_cache" / "bytecode",
}


def mpiexec(ranks, *arguments, **variables):
    """Run Python with these arguments on so many ranks, and return the finished process."""
    command = [MPIEXEC, "-n", str(ranks), sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command,
        env=environment(**{**ON_THIS_MACHINE, "MPIEXEC_TIMEOUT": HANG_SECONDS, **variables}),
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as job:
        try:
            out, err = job.communicate()
        except BaseException:
            job.send_signal(signal.SIGINT)  # which it passes on to the ranks
            raise
    return subprocess.CompletedProcess(command, job.returncode, out, err)


def checks(prefix="check_"):
    """Return the functions by "module.name", in the same order on every rank."""
    found = {}
    for path in sorted(Path(ROOT, "tests/distributed/checks").glob("*.py")):
        module = importlib.import_module(f"tests.distributed.checks.{path.stem}")
        found |= {f"{path.stem}.{name}": f for name, f in vars(module).items() if name.startswith(prefix)}
    return found


def run_checks(ranks, prefix="check_", word=""):
    code = f"from tests.support.ranks import as_a_rank; as_a_rank({ranks}, {prefix!r}, {word!r})"
    return mpiexec(ranks, "-c", code)


def as_a_rank(ranks, prefix, word):
    from numr.distributed import init

    warnings.simplefilter("error")
    comm = init()
    assert comm.size == ranks
    for name, check in checks(prefix).items():
        if word in name:
            started = os.times()
            check(comm)
            comm.barrier()
            if comm.rank == 0:
                print(f"passed {name} in {sum(os.times()[:2]) - sum(started[:2]):.2f} s of CPU", flush=True)


if __name__ == "__main__":
    word = sys.argv[2] if len(sys.argv) > 2 else ""
    job = run_checks(int(sys.argv[1]), "sweep_" if "sweep" in word else "check_", word)
    print(job.stdout, job.stderr, sep="")
    sys.exit(job.returncode)
