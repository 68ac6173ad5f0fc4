"""Options and fixtures that the tests and the doctests share."""

import gc

import pytest

import numr as nr
from tests.support.gpu import cuda, devices, metal, metal_audit

_FIXTURES = {"gpu", "cuda_gpu", "metal_gpu"}


def pytest_addoption(parser):
    parser.addoption(
        "--full-matrix", action="store_true", help="run the tests marked full, and all the others"
    )


def _runs_full_matrix(config):
    return config.getoption("--full-matrix") or config.getoption("markexpr").split()[:1] == ["full"]


def pytest_configure(config):
    cuda.audits_all = metal_audit.audits_all = _runs_full_matrix(config)


def pytest_terminal_summary(terminalreporter, config):
    if not _runs_full_matrix(config):
        terminalreporter.write_line("The full parity matrix was left out: run it with -m full.")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The tests are millions of objects that never die, which each collection of garbage would walk."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def _parameters(item):
    return getattr(getattr(item, "callspec", None), "params", {})


def _is_fourth_dtype(item):
    """A factorisation has one source, which the other three dtypes try in both precisions and both kinds."""
    dtype = _parameters(item).get("dtype")
    return "linalg" in item.nodeid.split("/") and isinstance(dtype, str) and dtype == "complex64"


def _exists(item):
    """Metal has no float64, so a test has no form for that pair of parameters."""
    given = _parameters(item)
    return not (devices.is_metal(given.get("gpu", "")) and devices.is_wide(list(given.values())))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    items[:] = filter(_exists, items)
    for item in filter(_is_fourth_dtype, items):
        item.add_marker(pytest.mark.full)
    if not _runs_full_matrix(config):
        # They outnumber the rest, and to skip each would take a minute.
        config.hook.pytest_deselected(items=[x for x in items if x.get_closest_marker("full")])
        items[:] = [x for x in items if not x.get_closest_marker("full")]
    for item in items:
        if _FIXTURES & {*getattr(item, "fixturenames", ())} and config.getoption("markexpr").startswith(
            "full"
        ):
            item.add_marker(pytest.mark.full)  # so that every kernel is audited
        if item.get_closest_marker("download") and config.getoption("markexpr").split()[:1] != ["download"]:
            item.add_marker(pytest.mark.skip(reason="fetching a model needs -m download"))


def _checked(name):
    """A fault that the test has not yet waited for fails it."""
    if not (devices.is_metal(name) or cuda.IS_INSTALLED):
        pytest.skip("numba-cuda has no build for this platform")
    yield name
    nr.synchronize(name)


@pytest.fixture(params=devices.GPUS)
def gpu(request):
    """The name of each GPU device."""
    yield from _checked(request.param)


@pytest.fixture(params=cuda.GPUS)
def cuda_gpu(request):
    yield from _checked(request.param)


@pytest.fixture(params=metal.GPUS)
def metal_gpu(request):
    yield from _checked(request.param)
