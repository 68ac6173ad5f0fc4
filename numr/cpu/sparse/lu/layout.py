"""How LU factors are stored, and the words that Python and the kernels exchange.

The pivots are cut into blocks, and a table has one row for each. At VALUES a block has its square of
L and U by columns, then WIDTH vectors of LOWER elements of L, then WIDTH vectors of UPPER elements of U.
At INDICES it has the places of those LOWER elements, and then of the UPPER ones, in no order.
L's vectors are columns below the square. U's are all rows to its right, or all columns above it.
"""

START, WIDTH, LOWER, UPPER, VALUES, INDICES, TABLE_COLUMNS = range(7)

#: An elimination's `progress`: what it has written, and the column that had no pivot.
PIVOTS_DONE, BLOCKS_USED, VALUES_USED, INDICES_USED, BAD_COLUMN, PROGRESS_WORDS = range(6)

#: An elimination's `settings`: two thresholds for pivots, its margin of room, and the growth that it met.
PREFERRED, LEAST, MARGIN, GROWTH = range(4)

FINISHED, OUT_OF_ROOM, SINGULAR = range(3)

#: What the multifrontal elimination needs if no pivot is delayed. A task's front and stack are its thread's.
(
    TASKS,
    ALL_WORK,
    ALL_VALUES,
    ALL_INDICES,
    HANDED_OVER,
    TASK_FRONT,
    TASK_STACK,
    TOP_FRONT,
    TOP_STACK,
    NEEDS_WORDS,
) = range(10)

#: A task is a range of fronts that holds whole subtrees, and the room that their blocks take.
FIRST_FRONT, FRONTS_END, TASK_WORK, TASK_VALUES, TASK_INDICES, TASK_COLUMNS = range(6)

#: The columns that the left-looking elimination takes at once, and the right-hand sides that a solve does.
PANEL = 8
