"""Which dot-product instructions the target has. Nothing here imports Numba."""

from __future__ import annotations

from numr.store.target import AVX2, AVX512, NEON, host_target


def _has(*names: str) -> bool:
    return {f"+{name}" for name in names} <= set(host_target().features.split(","))


def has_pair_dots() -> bool:
    """Every x86 has them, though not at a level that was forced above its own."""
    target = host_target()
    is_forced_lower = not target.features
    return target.is_x86 and (is_forced_lower or target.level is NEON or _has(*target.level.features))


def byte_dots() -> str | None:
    """Return the kind of `dots.py` in which the target multiplies four bytes at once, if it can."""
    target = host_target()
    if target.is_x86:
        needs = {AVX512: "avx512vnni", AVX2: "avxvnni"}.get(target.level)
        return "offset_quads" if needs and _has(needs) else None
    # macOS lists no features.
    return "quads" if target.level is NEON and (_has("dotprod") or target.cpu.startswith("apple-m")) else None
