"""Options that the tests and the doctests share."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--full-matrix", action="store_true", help="run each op case in all of its dtypes")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full-matrix"):
        for item in items:
            if item.get_closest_marker("full_matrix"):
                item.add_marker(pytest.mark.skip(reason="the full parity matrix needs --full-matrix"))
