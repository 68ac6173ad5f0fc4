"""What is particular to NVIDIA GPUs. Arrays get there by `device="cuda"`, and need nothing from here."""

from numr.cuda.graphs import Replay, capture
from numr.cuda.settings import allow_tf32, empty_cache, memory_statistics
from numr.gpu.memory import MemoryStatistics

__all__ = ["MemoryStatistics", "Replay", "allow_tf32", "capture", "empty_cache", "memory_statistics"]
