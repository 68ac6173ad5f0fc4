"""NumPy's assertions, for arrays of any device and dtype. NumPy judges copies on the host."""

from __future__ import annotations

from typing import Any

import numpy.testing

from numr.core.array import Array

__all__ = [
    "assert_allclose",
    "assert_almost_equal",
    "assert_array_almost_equal",
    "assert_array_equal",
    "assert_array_less",
    "assert_equal",
]


def assert_allclose(actual: Any, desired: Any, *arguments: Any, **keywords: Any) -> None:
    """Raise AssertionError unless the values agree within `rtol` and `atol`.

    >>> assert_allclose([0.1 + 0.2], [0.3], rtol=1e-15)
    """
    numpy.testing.assert_allclose(*_on_host((actual, desired, *arguments)), **_on_host(keywords))


def assert_almost_equal(actual: Any, desired: Any, *arguments: Any, **keywords: Any) -> None:
    """Raise AssertionError unless the values agree to `decimal` places."""
    numpy.testing.assert_almost_equal(*_on_host((actual, desired)), *arguments, **keywords)


def assert_array_almost_equal(actual: Any, desired: Any, *arguments: Any, **keywords: Any) -> None:
    """Raise AssertionError unless the shapes agree, and the values to `decimal` places."""
    numpy.testing.assert_array_almost_equal(*_on_host((actual, desired)), *arguments, **keywords)


def assert_array_equal(actual: Any, desired: Any, *arguments: Any, **keywords: Any) -> None:
    """Raise AssertionError unless the shapes and the values are equal. NaN equals NaN."""
    numpy.testing.assert_array_equal(*_on_host((actual, desired)), *arguments, **keywords)


def assert_array_less(x: Any, y: Any, *arguments: Any, **keywords: Any) -> None:
    """Raise AssertionError unless each element of `x` is less than that of `y`."""
    numpy.testing.assert_array_less(*_on_host((x, y)), *arguments, **keywords)


def assert_equal(actual: Any, desired: Any, *arguments: Any, **keywords: Any) -> None:
    """Raise AssertionError unless the two are equal. They may be nested lists, tuples and dicts."""
    numpy.testing.assert_equal(*_on_host((actual, desired)), *arguments, **keywords)


def _on_host(value: Any) -> Any:
    if isinstance(value, Array):
        return value._readable()[()]
    if isinstance(value, dict):
        return {key: _on_host(x) for key, x in value.items()}
    return [_on_host(x) for x in value] if isinstance(value, list | tuple) else value
