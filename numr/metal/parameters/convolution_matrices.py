"""SIMD-group matrices take what the lanes' own arithmetic does."""

from numr.metal.parameters.convolution_tiled import tiled_correlation

matrix_correlation = tiled_correlation
