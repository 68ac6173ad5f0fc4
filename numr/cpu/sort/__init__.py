"""Kernels that sort and select."""
