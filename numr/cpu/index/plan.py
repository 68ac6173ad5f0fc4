"""The words that describe a gather or a scatter to the driver, and a tile to a mover."""

from __future__ import annotations

from numr.contract import INTEGERS, int64, uint8, uint16, uint32, uint64

#: An item is moved as one integer, or as two.
WORD_OF_SIZE = {1: uint8, 2: uint16, 4: uint32, 8: uint64, 16: uint64}

#: A plan starts with these words. Two follow for each index array: its axis of `x`, and its dtype's
#: place in `INTEGERS`. Then, for each axis of the selection from the last, the kept axis of `x` or -1.
#: Only a copy has a mover for contiguous slices, and an item size; for an update both are 0.
MOVER, SLICE_MOVER, ITEM_SIZE, MODE, DIRECTION, NDIM, TRAILING, HEADER = range(8)
RAISE, WRAP, CLIP = range(3)
#: A scatter in place looks at every index before it writes.
GATHER, SCATTER, SCATTER_IN_PLACE = range(3)
INT64 = INTEGERS.index(int64)

#: The operands are `x`, the array that has the selection's shape, and then the indices.
INDEXED, DENSE, FIRST_INDEX = range(3)

#: A tile is lines of columns of int64 positions, each of which stands for a slice of elements. A position
#: counts from the end if negative, must be below LIMIT, and is SCALE bytes of `x`.
#: All positions lie within SPAN bytes.
LINES, COLUMNS, SLICE, LIMIT, SCALE, SPAN = range(6)
#: Each of these starts four words: an address, and its steps for a line, a column and along a slice.
INDEXED_WORDS, DENSE_WORDS, POSITION_WORDS, TILE_WORDS = range(6, 22, 4)
