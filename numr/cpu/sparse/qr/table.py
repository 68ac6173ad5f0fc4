"""What Python and the kernels agree on. A plan's table has a row for each front, and a last of totals."""

#: Where the front's share of these starts.
ROWS, ENTRIES, R_ENTRIES, REFLECTORS = range(4)
#: Where the rows that it passes up are kept.
PASSED = 4
#: Links to its children, in ascending order and ending with -1.
FIRST_CHILD, SIBLING = 5, 6
#: Its multiply-adds, with an allowance for assembly.
WORK = 7
FIELDS = 8
#: In the last row: how many tasks there are.
TASKS = FIRST_CHILD

#: What `solve.py` can do with the factors of A P = Q R: Q b, Qᴴ b, (Aᴴ)⁺ b and A⁺ b.
TIMES_Q, TIMES_Q_ADJOINT, LEAST_NORM, LEAST_SQUARES = range(4)
#: The bit of those that take Qᴴ.
ADJOINT = 1
