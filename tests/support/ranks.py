"""Real MPI jobs that stay on this machine.

Starting a job costs more than most checks do, so one job runs them all: each function `check_*(comm)` of
tests/distributed/checks/, or for the full matrix each `sweep_*(comm)`. To run those with a word in their
module's name or their own:

    python -m tests.support.ranks 3 WORD
"""

import pkgutil
import re
import signal
import subprocess
import sys
import sysconfig
import time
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


def names_of_checks(prefix):
    """Return each "module.function", without importing what only some checks need."""
    return [
        f"{path.stem}.{name}"
        for path in sorted(Path(ROOT, "tests/distributed/checks").glob("*.py"))
        for name in re.findall(rf"^def ({prefix}\w+)", path.read_text(), re.MULTILINE)
    ]


def check_named(name):
    return pkgutil.resolve_name(f"tests.distributed.checks.{name.replace('.', ':')}")


def run_checks(ranks, names):
    return mpiexec(ranks, "-c", f"from tests.support.ranks import as_a_rank; as_a_rank({ranks}, {names!r})")


def as_a_rank(ranks, names):
    from numr.distributed import init

    warnings.simplefilter("error")
    comm = init()
    assert comm.size == ranks
    if comm.rank:
        comm.barrier()  # so that they find the bytecode of rank 0's imports
    checks = [*map(check_named, names)]
    if not comm.rank:
        comm.barrier()
    for name, check in zip(names, checks, strict=True):
        started = time.process_time()
        check(comm)
        comm.barrier()
        if comm.rank == 0:
            print(f"passed {name} in {time.process_time() - started:.2f} s of CPU", flush=True)


if __name__ == "__main__":
    word = sys.argv[2] if len(sys.argv) > 2 else ""
    names = names_of_checks("sweep_" if "sweep" in word else "check_")
    job = run_checks(int(sys.argv[1]), [name for name in names if word in name])
    print(job.stdout, job.stderr, sep="")
    sys.exit(job.returncode)
