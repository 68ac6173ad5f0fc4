"""What is particular to Apple's GPUs. Arrays get there by `device="metal"`, and need nothing from here."""

from numr.gpu.memory import MemoryStatistics
from numr.metal.settings import empty_cache, memory_statistics

__all__ = ["MemoryStatistics", "empty_cache", "memory_statistics"]
