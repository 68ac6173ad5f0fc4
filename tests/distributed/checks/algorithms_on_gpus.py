"""The algorithms on the stand-in GPUs: through the host with MPI, and over the stand-in for NCCL."""

import numpy as np

import numr as nr
from numr.distributed import average_gradients
from tests.distributed.checks import conjugate_gradients, gpus, slabs, tall
from tests.support.gpu import devices
from tests.support.matrices import gaussian


def each_algorithm(comm, device):
    tall.unique_factors(comm, "float32", [(11, 3)], device)
    tall.all_solutions(comm, "float32", [(11, 3)], device)
    a, b = conjugate_gradients.scattered(30, "float32"), np.ones(30, "float32")
    assert conjugate_gradients.as_one_process(comm, a, b, device, rtol=1e-3).converged
    slabs.transforms(comm, gaussian(np.random.default_rng(1), (5, 4), "complex64"), device)
    mean = average_gradients(nr.full(3, comm.rank, "float32", device=device), comm=comm)
    assert mean.device == device
    np.testing.assert_allclose(mean.to_numpy(), (comm.size - 1) / 2, 1e-6)


def sweep_algorithms_through_the_host(comm):
    if comm.size in (1, 3):
        for device in devices.GPUS:
            if devices.is_metal(device) or devices.cuda.IS_INSTALLED:
                each_algorithm(comm, device)


@gpus.on_nccl
def sweep_algorithms_over_nccl(comm):
    each_algorithm(comm, comm.device.name)
