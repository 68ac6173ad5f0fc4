"""The namespace must have every name that array-api-strict has, and accept every call that it accepts."""

import enum
import inspect

import array_api_strict as strict
import pytest

import numr as nr
import numr.array_api as xp

STANDARD = [x for x in strict.__all__ if "strict" not in x.lower() and x not in ("Device", "__version__")]
INFO, STRICT_INFO = xp.__array_namespace_info__(), strict.__array_namespace_info__()
PAIRS = {
    **{x: (getattr(xp, x), getattr(strict, x)) for x in STANDARD if inspect.isfunction(getattr(strict, x))},
    **{f"linalg.{x}": (getattr(xp.linalg, x), getattr(strict.linalg, x)) for x in xp.linalg.__all__},
    **{f"fft.{x}": (getattr(xp.fft, x), getattr(strict.fft, x)) for x in xp.fft.__all__},
    **{f"info.{x}": (getattr(INFO, x), getattr(STRICT_INFO, x)) for x in dir(STRICT_INFO) if x[0] != "_"},
}


def parameters(function):
    """Names count only where they can be used. array-api-strict has a mark of its own for some Nones."""
    return [
        (
            x.kind,
            x.name if x.kind in (x.POSITIONAL_OR_KEYWORD, x.KEYWORD_ONLY) else None,
            None if isinstance(x.default, enum.Enum) else x.default,
        )
        for x in inspect.signature(function).parameters.values()
    ]


def test_the_names_are_the_standards():
    assert sorted(xp.__all__) == sorted(STANDARD)
    assert xp.__array_api_version__ == strict.__array_api_version__


@pytest.mark.parametrize("name", PAIRS)
def test_signature(name):
    ours, theirs = PAIRS[name]
    if ours.__module__.startswith("numr.array_api") or parameters(ours) == parameters(theirs):
        assert parameters(ours) == parameters(theirs)
        return
    # One of numr's own functions may take more, if the standard passes it nothing but positions.
    standard = inspect.signature(theirs).parameters.values()
    assert all(x.kind in (x.POSITIONAL_ONLY, x.VAR_POSITIONAL) for x in standard)
    inspect.signature(ours).bind(*standard)


def test_extensions_have_every_standard_function_that_numr_has():
    for name in ("linalg", "fft"):
        available = set(getattr(strict, name).__all__) & set(getattr(nr, name).__all__)
        assert available <= set(getattr(xp, name).__all__)


def test_the_array_has_the_standards_attributes():
    not_standard = {"__annotations__", "__buffer__"}
    expected = {x for x in dir(strict.zeros(1)) if x.startswith("__") or not x.startswith("_")}
    assert expected - not_standard - set(dir(nr.Array)) == set()


def test_an_array_names_its_namespace():
    x = nr.zeros(1)
    assert x.__array_namespace__() is x[0].__array_namespace__(api_version="2024.12") is xp
    with pytest.raises(ValueError, match=r"2030\.01"):
        x.__array_namespace__(api_version="2030.01")
