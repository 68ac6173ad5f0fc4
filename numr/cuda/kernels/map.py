"""Element-wise kernels. An output may be an input, so a thread loads all that it needs before it stores."""

from __future__ import annotations

from numr.cuda.jit import (
    Arguments,
    Number,
    Pointer,
    barrier,
    block_index,
    block_size,
    evaluate,
    minimum,
    shared_matrix,
    thread_index,
    when,
)
from numr.scalar.expression import Expression


def map_runs(
    given: Arguments, expression: Expression, ndim: int, rounds: int, width: int, moves: tuple[bool, ...]
) -> None:
    """A thread takes a run of `width` elements in each of its rounds, or one at any alignment if that is 0.

    `moves` says which operands are contiguous along a run. The others are constant along it.
    """
    inputs = len(expression.inputs)
    starts, count = given.pointers((*expression.inputs, *expression.outputs)), given.integer()
    walk = given.walk(ndim, len(starts))

    def load(operand: int, place: Pointer) -> list[Number]:
        return place.load(width) if width and moves[operand] else [place[0]] * (width or 1)

    first = block_index() * (block_size() * rounds) + thread_index()
    positions = [first + at * block_size() for at in range(rounds)]
    places = [walk.pointers(starts, minimum(position, count - 1)) for position in positions]
    loaded = [[load(*pair) for pair in enumerate(each[:inputs])] for each in places]
    for position, each, runs in zip(positions, places, loaded, strict=True):
        with when(position < count):
            results = [evaluate(expression, *(run[at] for run in runs)) for at in range(width or 1)]
            for place, run in zip(each[inputs:], zip(*results, strict=True), strict=True):
                if width:
                    place.store(run)
                else:
                    place[0] = run[0]


def map_tiles(
    given: Arguments, expression: Expression, ndim: int, side: int, turned: tuple[int, ...]
) -> None:
    """A block takes a square of the last two axes. The `turned` inputs are read down its columns."""
    inputs = len(expression.inputs)
    starts, (rows, columns) = given.pointers((*expression.inputs, *expression.outputs)), given.integers(2)
    walk = given.walk(ndim, len(starts))
    *outer, top, left = walk.coordinates(block_index())
    top, left = top * side, left * side

    def place(operand: int, row: Number, column: Number) -> Pointer:
        """Beyond the edge it is the last row or column."""
        coordinates = *outer, minimum(top + row, rows - 1), minimum(left + column, columns - 1)
        pairs = zip(coordinates, walk.strides[operand], strict=True)
        return starts[operand].shifted(sum(at * stride for at, stride in pairs))

    fast = thread_index() % side
    slow = [thread_index() // side + at for at in range(0, side, block_size() // side)]
    tiles = {at: shared_matrix(expression.inputs[at], side, side, padding=1) for at in turned}
    loaded = [
        [place(at, *((fast, x) if at in tiles else (x, fast)))[0] for x in slow] for at in range(inputs)
    ]
    for at, tile in tiles.items():
        for column, element in zip(slow, loaded[at], strict=True):
            tile[fast, column] = element
    barrier()
    for number, row in enumerate(slow):
        with when((top + row < rows) & (left + fast < columns)):
            elements = (tiles[at][row, fast] if at in tiles else loaded[at][number] for at in range(inputs))
            for at, result in enumerate(evaluate(expression, *elements), inputs):
                place(at, row, fast)[0] = result
