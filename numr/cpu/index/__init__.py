"""Kernels that gather and scatter."""
