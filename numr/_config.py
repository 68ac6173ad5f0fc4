"""A report of how numr runs on this machine."""

from __future__ import annotations

from typing import Any, Literal, overload

from numr._version import __version__
from numr.core.device import Device, backend_failures
from numr.cpu.threads.state import get_num_threads
from numr.store import disk, upkeep
from numr.store.target import host_target

_LIBRARIES = ("numpy", "numba", "llvmlite", "ml_dtypes")


@overload
def show_config(mode: Literal["stdout"] = "stdout") -> None: ...
@overload
def show_config(mode: Literal["dicts"]) -> dict[str, dict[str, Any]]: ...
def show_config(mode: str = "stdout") -> dict[str, dict[str, Any]] | None:
    """Print the versions, the CPU's level, the threads, the store and each backend's status.

    With `mode="dicts"`, return them instead. `python -m numr info` prints the same.

    >>> show_config("dicts")["backends"]["cpu"]
    'usable'
    """
    if mode not in ("stdout", "dicts"):
        raise ValueError(f"show_config: the mode is 'stdout' or 'dicts', not {mode!r}")
    report = {"versions": _versions(), "cpu": _processor(), "store": store_facts(), "backends": _backends()}
    if mode == "dicts":
        return report
    for section, facts in report.items():
        print_section(section, facts)
    return None


def print_section(section: str, facts: dict[str, Any]) -> None:
    print(section, *(f"  {name:<12}{value}" for name, value in facts.items()), sep="\n")


def _versions() -> dict[str, Any]:
    import platform
    from importlib import metadata  # slow to import

    versions = {"numr": __version__, "python": platform.python_version()}
    for name in _LIBRARIES:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            versions[name] = "not installed"
    return versions


def _processor() -> dict[str, Any]:
    target = host_target()
    return {
        "target": target.triple,
        "model": target.cpu,
        "level": target.level.name,
        "threads": get_num_threads(),
    }


def store_facts() -> dict[str, Any]:
    folder = disk.folder()
    if folder is None:
        return {"folder": "none can be used, so kernels are compiled in memory; set NUMR_CACHE_DIR"}
    sizes = [x.size for x in upkeep.files_in(folder) if x.is_entry]
    contents = {"kernels": len(sizes), "bytes": sum(sizes), "limit": upkeep.limit()}
    return {"folder": str(folder), "writable": disk.is_writable(), **contents}


def _backends() -> dict[str, Any]:
    failures = backend_failures()
    return {
        name: f"unusable: {failures[name]}" if failures[name] else _usable(name) for name in sorted(failures)
    }


def _usable(name: str) -> str:
    failure = getattr(Device(name)._unwrapped, "last_failure", None)
    return f"usable, but a command buffer failed: {failure}" if failure else "usable"
