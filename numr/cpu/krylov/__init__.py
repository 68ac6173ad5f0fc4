"""Kernels that stand in for several steps of a Krylov iteration."""
