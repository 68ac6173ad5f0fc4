"""Products whose operands, sums and result differ in type, or whose arithmetic is not multiply and add.

One driver, compiled once, moves blocks between small loops that it knows only by address: a *lift* turns
each operand into words while it is packed, a *strip* folds words in register tiles, and a *finish* turns
the sums into the result while they are still in the level 1 cache.
"""
