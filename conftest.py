"""Options and fixtures that the tests and the doctests share."""

import pytest

from tests.support.gpu import cuda


def pytest_addoption(parser):
    parser.addoption(
        "--full-matrix", action="store_true", help="run the tests marked full, and all the others"
    )


def _runs_full_matrix(config):
    return config.getoption("--full-matrix") or config.getoption("markexpr").split()[:1] == ["full"]


def pytest_configure(config):
    cuda.audits_all = _runs_full_matrix(config)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "gpu" in getattr(item, "fixturenames", ()) and config.getoption("markexpr").startswith("full"):
            item.add_marker(pytest.mark.full)  # so that every kernel is compiled for both targets
        elif item.get_closest_marker("full") and not _runs_full_matrix(config):
            item.add_marker(pytest.mark.skip(reason="the full parity matrix needs -m full"))


@pytest.fixture(params=cuda.GPUS)
def gpu(request):
    """The name of each GPU device. A fault that the test has not yet waited for fails it."""
    if not cuda.IS_INSTALLED:
        pytest.skip("numba-cuda has no build for this platform")
    import numr as nr

    yield request.param
    nr.synchronize(request.param)
