"""Iterative solvers, one to a file. Each is written once, over the primitives of any device."""
