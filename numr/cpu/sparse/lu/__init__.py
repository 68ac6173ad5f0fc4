"""Sparse LU: two eliminations that write one format, and its solves. `launch.py` is the way in."""
