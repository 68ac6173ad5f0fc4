"""A kernel that does nothing but multiply-adds in registers, as fast as one core can."""

from numr.cpu.jit import Entry, Variable, loop
from numr.cpu.simd import lanes_of, multiply_add, splat, store

CHAINS = 12


def multiply_adds(dtype):
    """Return the entry that takes rounds and a vector to work on, and returns the operations that it did."""

    def run(rounds, values):
        totals = [Variable(splat(values.data[chain], dtype)) for chain in range(CHAINS)]
        factor = splat(values.data[CHAINS], dtype)
        with loop(0, rounds):
            for total in totals:
                total.value = multiply_add(factor, factor, total.value)
        store(values.data, sum(total.value for total in totals))
        return rounds * (2 * CHAINS * lanes_of(dtype))

    return Entry(run, int, dtype)
