"""Keys: one digest of everything that a kernel's machine code depends on."""

from __future__ import annotations

import hashlib
import importlib.util
import re
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from numr.store.target import host_target

_STARTED = time.time()
_IMPORT = re.compile(rb"^[ \t]*(?:from ([\w.]+) import (\([^)]*\)|.*)|import ([\w.]+))", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    path: Path
    digest: str
    imports: frozenset[str]


def kernel_key(module: str, *description: object) -> str:
    """Return the key of the kernel that `module` builds from `description`, whose repr must be stable."""
    return _digest(repr((_toolchain(), module, source_digest(module), description)).encode())


@cache
def source_digest(module: str) -> str:
    """Return a digest of the module's text and that of each module of ours that it reaches."""
    return _digest(repr([(name, _source(name).digest) for name in sorted(reached_modules(module))]).encode())


@cache
def reached_modules(module: str) -> frozenset[str]:
    """Return `module` and all that it imports from its own top-level package or from numr, at any depth."""
    reached, pending = {module}, [module]
    while pending:
        fresh = _source(pending.pop()).imports - reached
        reached |= fresh
        pending += fresh
    return frozenset(reached)


def sources_are_settled(module: str) -> bool:
    """Return whether no source has changed under this process, which may have imported the old text."""
    try:
        changes = [_source(name).path.stat().st_ctime for name in reached_modules(module)]
    except OSError:
        return False
    # A time in the future is another machine's clock, and must not disable the store.
    return not any(_STARTED <= change <= time.time() for change in changes)


@cache
def _source(module: str) -> Source:
    path = _locate(module)
    if path is None:
        raise ImportError(f"numr compiles its kernels from source, but the source of {module} is missing")
    text = path.read_bytes()
    packages = ("numr", module.partition(".")[0])
    imports: set[str] = set()
    for origin, names, whole in _IMPORT.findall(text):
        origin = (origin or whole).decode()
        if origin.partition(".")[0] not in packages or _locate(origin) is None:
            continue
        imports.add(origin)
        candidates = (f"{origin}.{name}" for name in re.findall(r"\b[a-z_]\w*", names.decode()))
        imports.update(name for name in candidates if name in _submodules(origin))
    return Source(path, _digest(text), frozenset(imports))


@cache
def _submodules(package: str) -> frozenset[str]:
    path = _locate(package)
    if path is None or path.name != "__init__.py":
        return frozenset()
    return frozenset(f"{package}.{child.stem}" for child in path.parent.iterdir())


@cache
def _locate(module: str) -> Path | None:
    """Find a module's file without importing its parents, which may import Numba."""
    package, *parts = module.split(".")
    spec = importlib.util.find_spec(package)
    if spec is None:
        return None
    if not spec.submodule_search_locations:
        return Path(spec.origin) if spec.origin and not parts else None
    stem = Path(next(iter(spec.submodule_search_locations)), *parts)
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


@cache
def _toolchain() -> str:
    # Reading the version files is far quicker than importing Numba or the package metadata.
    versions = [_locate(f"{package}._version") for package in ("numba", "llvmlite")]
    digests = [path and _digest(path.read_bytes()) for path in versions]
    return repr((host_target(), sys.version_info[:2], sys.abiflags, digests))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
