"""The processor that kernels are compiled for."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cache
from typing import Any

from numr.store.interrupts import uninterrupted


@dataclass(frozen=True)
class Level:
    """A family of vector instructions. Kernels size their vectors and register tiles by it."""

    name: str
    vector_bytes: int
    registers: int
    features: tuple[str, ...]


AVX512 = Level("avx512", 64, 32, ("avx512f", "avx512dq", "avx512bw", "avx512vl"))
AVX2 = Level("avx2", 32, 16, ("avx2", "fma"))
NEON = Level("neon", 16, 32, ("neon",))
BASELINE = Level("baseline", 16, 16, ())
LEVELS = {level.name: level for level in (AVX512, AVX2, NEON, BASELINE)}

_X86_MODELS = {AVX2: "haswell", BASELINE: "x86-64"}


@dataclass(frozen=True)
class Target:
    """What LLVM is told about the processor, and the level that shapes the kernels."""

    triple: str
    cpu: str
    features: str
    level: Level

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    def machine(self) -> Any:
        """Return a new LLVM target machine."""
        target = llvm().Target.from_triple(self.triple)
        return target.create_target_machine(self.cpu, self.features, opt=3, jit=True)


@cache
def llvm() -> Any:
    """Return llvmlite's binding, which is imported only when the first kernel is needed."""
    with uninterrupted():
        import llvmlite.binding

    llvmlite.binding.initialize_native_target()
    llvmlite.binding.initialize_native_asmprinter()
    return llvmlite.binding


@cache
def host_target() -> Target:
    """Return this machine's target, at the level that `NUMR_SIMD` names or else the best it has."""
    triple, features = llvm().get_process_triple(), llvm().get_host_cpu_features()
    if triple.startswith(("aarch64", "arm64")):
        present = [NEON, BASELINE]  # every 64-bit Arm has NEON, though macOS lists no features
    else:
        present = [x for x in LEVELS.values() if all(features.get(name) for name in x.features)]
    name = os.environ.get("NUMR_SIMD") or present[0].name
    if name not in LEVELS:
        raise ValueError(f"NUMR_SIMD must be one of {', '.join(LEVELS)}, not {name!r}")
    level = LEVELS[name]
    if triple.startswith("x86_64") and level in present[1:]:
        return Target(triple, _X86_MODELS[level], "", level)
    # A level that the host lacks keeps its shapes, and LLVM builds them from the host's instructions.
    tuning = ",-prefer-256-bit" if level is AVX512 and level in present else ""
    return Target(triple, llvm().get_host_cpu_name(), features.flatten() + tuning, level)
