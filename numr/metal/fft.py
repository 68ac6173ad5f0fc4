"""The room that Apple's GPUs have for Fourier transforms."""

from __future__ import annotations

from numr.gpu.fft.launch import Transforming
from numr.gpu.fft.tiles import Limits


class MetalTransforming(Transforming):
    #: A thread has 16 elements, or up to 32 in a block of at most 256, which leaves it half its registers.
    fourier_limits = Limits(held_bytes=128, tile_bytes=32 << 10, paired_bytes=32 << 10, longest_pass=1024)
