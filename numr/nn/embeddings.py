"""From tokens and labels to vectors."""

from __future__ import annotations

from numr import ops
from numr.contract import int64
from numr.core.array import Array, ArrayLike
from numr.core.shapes import as_integer
from numr.nn.operands import as_labels
from numr.ops.conversion import as_operand
from numr.ops.indexing.operations import selection_of
from numr.ops.labels import Labelling, as_positions, look_up

__all__ = ["embedding", "one_hot"]

_TOKENS, _LABELS = Labelling("embedding", "token", "embeddings"), Labelling("one_hot", "label", "classes")


def embedding(input: ArrayLike, weight: ArrayLike, padding_idx: int | None = None) -> Array:
    """Return the row of `weight` for each token. The row `padding_idx` takes no gradient.

    A token that is negative, or beyond the last row, is an IndexError.

    >>> embedding([2, 0], [[0.0, 0.1], [1.0, 1.1], [2.0, 2.1]])
    Array([[2. , 2.1],
           [0. , 0.1]])
    """
    name, table = "embedding", as_operand(weight, input)
    tokens = as_labels(name, "tokens", input, table)
    if table.ndim != 2:
        raise ValueError(f"{name}: the weight must have a shape (tokens, features), not {table.shape}")
    if padding_idx is not None:
        padding_idx, rows = as_integer(name, "padding_idx", padding_idx), table.shape[0]
        if not -rows <= padding_idx < rows:
            raise IndexError(f"{name}: padding_idx {padding_idx} is out of range for {rows} embeddings")
        padding_idx %= rows
    return look_up(_TOKENS, selection_of(2, (0,), tokens.ndim, 0), table, as_positions(tokens), padding_idx)


def one_hot(input: ArrayLike, num_classes: int = -1) -> Array:
    """Return int64 zeros with a last axis of `num_classes`, and a 1 at each label.

    By default the last class is the greatest label, which a recorded function cannot read.

    >>> one_hot([2, 0], 3)
    Array([[0, 0, 1],
           [1, 0, 0]])
    """
    name = "one_hot"
    labels, count = as_labels(name, "labels", input, None), as_integer(name, "num_classes", num_classes)
    if count == -1 and labels.size:
        count = max(int(labels.max()) + 1, 0)
    if count < 0:
        raise ValueError(f"{name}: num_classes must be a count, or -1 if there are labels, not {count}")
    classes = ops.arange(count, dtype=int64, device=labels.device)
    checked = look_up(_LABELS, selection_of(1, (0,), labels.ndim, 0), classes, as_positions(labels))
    return (checked[..., None] == classes).astype(int64)
