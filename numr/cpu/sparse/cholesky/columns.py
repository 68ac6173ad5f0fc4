"""The columns of the tables that describe a factor. Numba is not imported here."""

#: For each block: its columns, its rows, where the list of those ends, and where its values start.
WIDTH, HEIGHT, ROWS_END, OFFSET = BLOCK_FIELDS = range(4)
#: For each block: where its updates end, its own work, and that of its subtree and of its parent's.
UPDATES_END, WORK, SUBTREE_WORK, PARENT_WORK = SCHEDULE_FIELDS = range(4)
#: For each update: the block that it comes from, and the range of its rows that are the target's columns.
SOURCE, LOW, HIGH = UPDATE_FIELDS = range(3)
#: Of the whole factor.
BLOCKS, VALUES, UPDATES, ENTRIES, TOTAL_WORK = TOTAL_FIELDS = range(5)

#: What `symmetry.compare_triangles` finds. A lopsided matrix is Hermitian, but its pattern is not.
HERMITIAN, LOPSIDED, NOT_POSITIVE, NOT_HERMITIAN = range(4)
