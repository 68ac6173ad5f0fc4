"""Dask's operations on chunks that are Arrays. As a script, it runs some on a cluster of two workers."""

import contextlib
import sys
from unittest import mock

import numpy as np

import numr as nr

LOOPBACK = "127.0.0.1"
VALUES = np.random.default_rng(0).normal(size=(12, 10))
#: Of the Dask array `x`, and of `whole`, which holds the same values in one piece.
CALCULATIONS = {
    "arithmetic": lambda x, whole: (x * 2 - 1) / (x * x + 1),
    "ufunc": lambda x, whole: np.exp(-abs(x)),
    "where": lambda x, whole: np.where(x > 0, x, 0),
    "an Array on either side": lambda x, whole: whole * (x - whole[0, 0]) + whole,
    "an Array in a ufunc": lambda x, whole: np.add(whole, x),
    "sum": lambda x, whole: x.sum(),
    "sum of columns": lambda x, whole: x.sum(axis=0),
    "count": lambda x, whole: (x > 0).sum(axis=1),
    "centring": lambda x, whole: x - x.mean(axis=0),
    "std": lambda x, whole: x.std(axis=1, ddof=1),
    "max": lambda x, whole: x.max(),
    "argmax": lambda x, whole: x.argmax(),
    "argmin of columns": lambda x, whole: x.argmin(axis=0, split_every=2),
    "cumsum": lambda x, whole: x.cumsum(axis=0),
    "matmul": lambda x, whole: x @ x.T,
    "matmul with an Array": lambda x, whole: whole.T @ x,
    "dot": lambda x, whole: x.T.dot(x[:, 0]),
    "slices": lambda x, whole: x[9:1:-1, ::3],
    "chosen rows": lambda x, whole: x[[1, 7, 3]],
    "rechunk": lambda x, whole: x.rechunk((7, 3)) + 1,
    "concatenate": lambda x, whole: np.concatenate([x, whole, x], axis=1),
}
_ON_CLUSTER = ("ufunc", "centring", "argmax", "matmul", "rechunk")


@contextlib.contextmanager
def watching_numpy():
    """Give a list of the shapes of the Arrays that NumPy reads, which it must do before it can compute."""
    shapes, export = [], nr.Array.__array__

    def watched(self, *arguments, **keywords):
        if self.size > 1:  # Dask tries dtypes on single elements
            shapes.append(self.shape)
        return export(self, *arguments, **keywords)

    with mock.patch.object(nr.Array, "__array__", watched):
        yield shapes


def check(name):
    import dask.array as da

    calculate, whole = CALCULATIONS[name], nr.array(VALUES)
    expected = calculate(da.from_array(VALUES, (5, 4)), VALUES).compute(scheduler="synchronous")
    with watching_numpy() as read:
        found = calculate(da.from_array(whole, (5, 4)), whole).compute()
    assert isinstance(found, nr.Array), (name, type(found))
    assert read == [], name
    np.testing.assert_allclose(found.to_numpy(), expected, rtol=1e-13, atol=1e-14, strict=True, err_msg=name)


def _keep_to_loopback(event, arguments):
    """Dask finds its own address by looking for a route to the internet, unless it is given a host."""
    if event in ("socket.bind", "socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    _hosts.add(host)
    if host != LOOPBACK:
        raise RuntimeError(f"{event} was refused for {host!r}")


_hosts, _watch = set(), contextlib.ExitStack()


def _start_watching():
    _watch.seen = _watch.enter_context(watching_numpy()), _watch.enter_context(nr.tally())


def _report():
    read, tally = _watch.seen
    return read, tally.kernels.total(), _hosts


def _on_cluster(client):
    from dask.base import tokenize

    # Functions of this script must be called where they live, not sent with copies of their globals.
    client.run(lambda: sys.modules["__mp_main__"]._start_watching())
    for name in _ON_CLUSTER:
        check(name)
    first, second = client.scheduler_info()["workers"]
    big = client.submit(nr.arange, 300_000.0, workers=[first])
    assert float(client.submit(nr.sum, big, workers=[second]).result()) == 299_999 * 150_000
    assert client.nbytes(summary=False)[big.key] > 2_400_000
    assert client.submit(tokenize, nr.array(VALUES)).result() == tokenize(nr.array(VALUES))
    reports = client.run(lambda: sys.modules["__mp_main__"]._report()).values()
    assert [(read, kernels > 0, hosts) for read, kernels, hosts in reports] == [([], True, {LOOPBACK})] * 2


def main():
    from distributed import Client, LocalCluster

    # Without a dashboard the scheduler still serves its health, and by default on a fixed port.
    cluster = LocalCluster(
        host=LOOPBACK,
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
    )
    with cluster, Client(cluster, timeout=300) as client:
        _on_cluster(client)
    assert _hosts == {LOOPBACK}
    print("passed")


if __name__ in ("__main__", "__mp_main__"):
    sys.addaudithook(_keep_to_loopback)
    sys.modules["pandas"] = None  # which each process would import just to report its version
if __name__ == "__main__":
    main()
