"""The kernels of sparse products and solves."""
