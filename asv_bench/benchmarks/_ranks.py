"""Timings that need several MPI ranks, which stay on this machine and have one thread each."""

import json
import math
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

#: The mpich wheel's launcher that only forks, and opens no port.
_MPIEXEC = Path(sysconfig.get_path("scripts"), "mpiexec.gforker")
_VARIABLES = {"MPIR_CVAR_CH4_NETMOD": "ucx", "UCX_TLS": "self,sm", "NUMR_NUM_THREADS": "1"}
_AS_A_RANK = """
import importlib, json, sys
from numr.distributed import init
module, name, *arguments = json.loads(sys.argv[1])
result = getattr(importlib.import_module(f"benchmarks.{module}"), name)(comm := init("mpi"), *arguments)
if comm.rank == 0:
    print(json.dumps(result))
"""


def on_ranks(ranks, function, *arguments):
    """Return what `function(comm, *arguments)`, of one of these modules, returns on rank 0."""
    if not _MPIEXEC.exists():
        raise NotImplementedError("it needs the mpich wheel")
    request = json.dumps([function.__module__.rpartition(".")[2], function.__name__, *arguments])
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    command = [_MPIEXEC, "-n", str(ranks), sys.executable, "-c", _AS_A_RANK, request]
    environment = {**os.environ, **_VARIABLES, "PYTHONPATH": path}
    return json.loads(subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout)


def best_seconds(comm, calls, repeats=1, turns=9):
    """Return each call's best time on its slowest rank. The calls take turns."""
    best = [math.inf] * len(calls)
    for _ in range(turns):
        for at, call in enumerate(calls):
            comm.barrier()
            comm.barrier()  # a rank may have slept in the first
            started = time.perf_counter()
            for _ in range(repeats):
                call()
            seconds = (time.perf_counter() - started) / repeats
            best[at] = min(best[at], float(comm.all_reduce(seconds, "max")))
    return best
