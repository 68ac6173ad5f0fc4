"""The numbers that choose between equally correct ways. Costs are in cycles for each cell, roughly."""

#: The radices that have butterflies of their own, best first, with the cost of a pass.
PASS_COSTS = {8: 4.8, 10: 5.3, 6: 3.8, 9: 5.3, 5: 4.0, 7: 5.6, 4: 3.0, 3: 2.7, 2: 2.2, 1: 2.0}
#: Larger primes than these take the generic pass, and beyond this one only Bluestein serves.
LARGEST_RADIX = 127
GENERIC_COST, GENERIC_COST_PER_UNIT = 5.0, 0.8

TWIST_COST = 6.0
#: For each unit of the radix of a pass that writes the result, whose rows compete for the cache.
CLOSING_COST = 0.15
TRANSPOSE_COST = 3.5
CHIRP_COST = 8.0
#: Bluestein's method doubles the rounding error. To be chosen, it must be this much faster, and must
#: save more than the cycles that any call from Python takes.
CHIRP_HANDICAP, CALL_COST = 2.0, 9000.0
#: In cycles: starting a pass over one group, and copying one element of a strided line.
PASS_OVERHEAD = 15.0
STRIDED_COPY_COST = 6.0
#: Against lines abreast, a grid also pays these cycles a line, and more if its rows straddle cache lines.
LINE_OVERHEAD, RAGGED_HANDICAP = 120.0, 1.35

FIRST_CACHE_BYTES = 32 << 10
SECOND_CACHE_BYTES = 512 << 10
MOST_WHOLE_TWIDDLE_BYTES = 128 << 10

#: A panel takes this much of each row, or up to twice as much if it then stays small.
ROW_BYTES = 128
GOOD_PANEL_BYTES, MOST_PANEL_BYTES = 8 << 10, 256 << 10
#: The same, for a grid so large that it comes from main memory.
FAR_BYTES = 4 << 20
FAR_ROW_BYTES, MOST_FAR_PANEL_BYTES = 1024, 1 << 20
MOST_COLUMN_PANEL_BYTES = 320 << 10
#: How far ahead a loop that only moves strided rows asks for them.
ROWS_AHEAD = 6

#: Several axes are transformed slab by slab, if a slab can stay in the cache from one axis to the next.
GOOD_SLAB_BYTES, MOST_SLAB_BYTES = 128 << 10, 768 << 10

#: The least data for which another thread pays: across lines, and within one line.
BYTES_PER_THREAD = 48 << 10
BYTES_PER_THREAD_IN_LINE = 96 << 10
#: Short lines are handed to the threads in runs of about this size.
TASK_BYTES = 32 << 10
#: A result of up to this size is first tried with so much working memory on the stack.
SHORT_BYTES, STACK_BYTES = 16 << 10, 56 << 10
BYTES_BETWEEN_INTERRUPTS = 128 << 20
