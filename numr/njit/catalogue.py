"""Finding the routine of a public function. A package's rules are imported when it is first met."""

from __future__ import annotations

import importlib
from typing import Any

from numr.njit.rules import ROUTINES, Routine

#: The modules that hold the rules of each public package.
_RULES = {
    "numr": ("reductions", "products"),
    "numr.fft": ("fourier",),
    "numr.linalg": ("linalg",),
    "numr.sparse": ("sparse",),
    "numr.special": ("special",),
}


def _import_rules(package: str) -> None:
    for module in _RULES[package]:
        importlib.import_module(f"numr.njit.{module}")


def routine_named(name: str) -> Routine:
    if name not in ROUTINES:
        _import_rules(".".join(name.split(".")[:-1][:2]))
    return ROUTINES[name]


def routine_of(function: Any) -> Routine | None:
    home = ".".join(function.__module__.split(".")[:2])
    package = home if home in _RULES else "numr"
    _import_rules(package)
    found = ROUTINES.get(f"{package}.{function.__name__}")
    return found if found and found.public is function else None
