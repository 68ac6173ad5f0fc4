"""The convolutions of neural networks, which sum over channels too.

The result is cut into blocks of pixels. For each, the pixels that it reads are copied into a padded band, in
which every tap is one offset. So a register tile reads the windows from the band as GEMM reads a panel,
through a table of offsets. Python plans the blocks and writes the tables, once for each shape.
"""
