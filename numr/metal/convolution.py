"""Convolutions on Apple's GPUs, which take the tiles of products."""

from __future__ import annotations

from numr.gpu.convolution.launch import Convolving
from numr.gpu.gemm.forms import Arithmetic
from numr.metal.gemm import AppleTiling
from numr.metal.runtime import MetalRuntime


class AppleWindowTiling(AppleTiling):
    def kernel_for(self, arithmetic: Arithmetic) -> tuple[str, str]:
        if self.has_matrices:
            return "convolution.matrices", "matrix_correlation"
        return "convolution.tiled", "tiled_correlation"


class MetalConvolving(Convolving):
    def __init__(self, runtime: MetalRuntime) -> None:
        super().__init__(runtime)
        self.window_tiling = AppleWindowTiling(runtime.has_simdgroup_matrices)
