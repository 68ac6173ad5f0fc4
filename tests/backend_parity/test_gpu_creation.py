"""What makes arrays from no array, and so is not in the table of cases: ranges, windows and random draws."""

import pytest

import numr as nr
from tests.backend_parity import pretend  # noqa: F401
from tests.random.test_draws import PARAMETERS, draw
from tests.support.cases import assert_close, leaves
from tests.support.gpu.devices import is_metal

MAKERS = {
    "arange": lambda **on: [nr.arange(5000, **on), nr.arange(1, 9, 0.3, **on)],
    "spaces": lambda **on: [f(1, 3, 9, **on) for f in (nr.linspace, nr.logspace, nr.geomspace)],
    "indices": lambda **on: [nr.indices((2, 3), **on), nr.fromfunction(nr.add, (2, 3), **on)],
    "from the host": lambda **on: [nr.fromiter(range(9), float, **on), nr.frombuffer(bytes(16), **on)],
    "triangles": lambda **on: [nr.tri(3, 5, 1, **on), nr.tril_indices(4, **on), nr.triu_indices(4, 1, **on)],
    "diagonals": lambda **on: [nr.identity(3, **on), nr.diag_indices(3, **on)],
    "frequencies": lambda **on: [nr.fft.fftfreq(9, **on), nr.fft.rfftfreq(8, 0.1, **on)],
    "windows": lambda **on: [nr.signal.get_window(x, 17, **on) for x in ("hann", ("kaiser", 3.0))],
    "designs": lambda **on: [x(3, seed=1).random(8, **on) for x in (nr.random.Sobol, nr.random.Halton)],
}
ARRANGEMENTS = {
    "permutation": lambda rng, x: [rng.permutation(x), rng.permuted(x.reshape(4, -1), axis=1)],
    "choice": lambda rng, x: [rng.choice(x, 5, replace=False), rng.choice(x, 30, p=x / x.sum())],
    "multinomial": lambda rng, x: [rng.multinomial(50, x[:4] / 10, 6), rng.dirichlet(x[:3], 5)],
    "multivariate_normal": lambda rng, x: rng.multivariate_normal(
        x[:3], nr.diag(x[:3]), 4, method="cholesky"
    ),
}


def twin(gpu):
    """Return a device with the CPU's kernels, and this one's default float."""
    return "pretend" if is_metal(gpu) else "cpu"


def assert_same(ours, cpus, gpu, epsilons):
    for found, expected in zip(leaves(ours), leaves(cpus), strict=True):
        assert (found.device, found.dtype) == (gpu, expected.dtype)
        assert_close(found, expected.to_numpy(), epsilons)


@pytest.mark.parametrize("name", MAKERS)
def test_a_new_array_is_made_on_the_device(gpu, name):
    with nr.tally() as counts:
        made = MAKERS[name](device=gpu)
    assert not counts.handovers
    assert_same(made, MAKERS[name](device=twin(gpu)), gpu, 0)


@pytest.mark.parametrize("method", PARAMETERS)
def test_a_seed_gives_the_cpus_draws(gpu, method):
    with nr.tally() as counts:
        drawn = draw(nr.random.default_rng(3), method, size=300, device=gpu)
    assert counts.kernels[gpu, "counter_blocks"]
    assert not counts.handovers
    assert_same(drawn, draw(nr.random.default_rng(3), method, size=300, device=twin(gpu)), gpu, 0)


@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_a_seed_gives_the_cpus_arrangements(gpu, name):
    ours, cpus = (
        ARRANGEMENTS[name](nr.random.default_rng(3), nr.arange(1.0, 41.0, device=x)) for x in (gpu, twin(gpu))
    )
    assert_same(ours, cpus, gpu, 4)
