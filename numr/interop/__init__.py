"""The protocols through which other libraries call numr. Internal: `Array`'s special methods lead here."""

from __future__ import annotations

import importlib
from types import FrameType, ModuleType

from numr.interop.dask_chunks import dask_token, is_dask_array, register_with_dask
from numr.interop.functions import call_function
from numr.interop.ufuncs import call_ufunc

__all__ = [
    "call_function",
    "call_ufunc",
    "dask_token",
    "is_dask_array",
    "namespace",
    "refuse_mask_as_positions",
    "register_with_dask",
]

#: Each revision of the standard only adds to the one before it, in all that numr offers.
_API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def namespace(api_version: str | None = None) -> ModuleType:
    """Return `numr.array_api`, if it serves that revision of the array API standard."""
    if api_version is not None and api_version not in _API_VERSIONS:
        raise ValueError(
            f"__array_namespace__: the array API version is one of {', '.join(_API_VERSIONS)}, "
            f"not {api_version!r}"
        )
    return importlib.import_module("numr.array_api")


def refuse_mask_as_positions(caller: FrameType | None) -> None:
    """pandas knows only NumPy's masks. It passes ours to `take`, which would pick rows 0 and 1 in silence."""
    if (
        caller
        and caller.f_code.co_name == "take"
        and str(caller.f_globals.get("__name__")).startswith("pandas.")
    ):
        raise TypeError("pandas would read this bool Array as positions; index with mask.to_numpy()")
