"""Compiled kernels on disk: keys, locking and loading. Internal, and it never imports Numba."""
