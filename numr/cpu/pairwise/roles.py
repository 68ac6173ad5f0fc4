"""What the kernel and its launch agree on. Nothing here imports Numba."""

from typing import Literal

#: How an operand varies in a sum over `step` for each `row` and `column`. What is "held" does not vary with
#: the step, "spread" not with the column, and "packed" not with the row. A "series" has only the step.
Role = Literal["number", "series", "held", "spread", "packed"]
