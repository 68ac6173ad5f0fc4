"""Parameters that a shader needs beyond its CUDA twin's, which can run Python while it compiles.

For the kernel `name` of `area/file.metal`, a function `name` in `area_file.py` here takes the host's
parameters and returns the template's arguments.
"""
