"""An entry point for a part that the transforms only use inside."""

from numr.contract import float64
from numr.cpu.fft.roots import write_root
from numr.cpu.jit import Entry, kernel


def roots():
    @kernel
    def run(parts, n, step):
        for index in range(parts.shape[0]):
            write_root(parts.data + 2 * index, 1, index * step, n, 0)

    return Entry(run, float64, int, int)
