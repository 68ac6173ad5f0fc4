"""What the kernel and its launch agree on. Nothing here imports Numba."""

from typing import Literal

#: Of a sum over `step` for each `row` and `column`. A "number" varies with none of them, and the others with
#: all but one: what is "held" not with the step, "spread" not with the column, and "packed" not with the row.
Role = Literal["number", "held", "spread", "packed"]
