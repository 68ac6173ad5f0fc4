"""SIMD-group matrices take what the lanes' own arithmetic does."""

from numr.metal.parameters.gemm_tiled import tiled_product

matrix_product = tiled_product
