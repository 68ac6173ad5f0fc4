"""Fourier transforms. Python imports `launch` and `kinds`; every other module is kernel code."""
