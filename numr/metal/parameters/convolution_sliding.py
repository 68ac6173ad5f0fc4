"""A correlation's arithmetic is a product's."""

from numr.metal.parameters.gemm_direct import direct_product

sliding_correlation = direct_product
