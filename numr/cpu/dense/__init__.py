"""Factorisations. Each has its algorithm in `factor` or `solve`, and its driver in `entry`."""
