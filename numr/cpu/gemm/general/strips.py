"""The strips: rows of register tiles, for each arithmetic.

A strip takes the sums' address and row stride, their rows and columns, whether they start afresh, the
address and row stride of A's words, the address of the packed B, the words to sum, and the address and row
stride of a 2:4 matrix's positions. Only the plain one may write to the result: others store whole vectors.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from numr.contract import DType, int32, int64, uint8
from numr.cpu.gemm.general.dots import dot_bias, dot_step
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import EVERYWHERE, Product, sweep
from numr.cpu.gemm.scheduling import in_own_register, keep_order
from numr.cpu.gemm.tile import ADD, SET, fold_products, tile_columns, tile_rows
from numr.cpu.jit import Entry, Tensor, Variable, loop, when
from numr.cpu.jit.values import as_value
from numr.cpu.map.loops import native_function, on_vectors
from numr.cpu.reduce.staging import least
from numr.cpu.simd import LEVEL, cast, lanes_of, load, multiply_add, pointer_at, select, splat, store
from numr.scalar.expression import Expression

_PIECE_BYTES, _PIECE_ROWS = 24 << 10, 96


class _Strip(NamedTuple):
    sums: Any
    sums_stride: Any
    rows: Any
    columns: Any
    is_fresh: Any
    a: Any
    a_stride: Any
    b: Any
    depth: Any
    positions: Any
    positions_stride: Any


def _entry(word: DType, shape: tuple[int, int], write: Callable[[_Strip], None]) -> Entry:
    """Return the entry point that writes down the strip's address, and its tile's rows and columns."""

    def strip(*arguments: Any) -> None:
        given = _Strip(*arguments)
        pointers = {name: pointer_at(getattr(given, name), word) for name in ("sums", "a", "b")}
        strides = {name: getattr(given, name) // word.itemsize for name in ("sums_stride", "a_stride")}
        write(given._replace(is_fresh=given.is_fresh != 0, **pointers, **strides))

    def enter(words: Tensor) -> None:
        words.data[0], words.data[1], words.data[2] = native_function(strip, len(_Strip._fields)), *shape

    return Entry(enter, int64)


def _usual_shape(word: DType) -> tuple[int, int]:
    return tile_rows(word), tile_columns(word)


def plain(word: DType) -> Entry:
    """Multiply and add floats, in the very code that their own product uses."""

    def write(strip: _Strip) -> None:
        width = tile_columns(word)
        c = Matrix(strip.sums, strip.rows, strip.columns, strip.sums_stride, 1)
        a = Matrix(strip.a, strip.rows, strip.depth, strip.a_stride, 1)
        b = Matrix(strip.b, strip.depth, strip.columns, width, 1)
        product = Product(c, a, b, select(strip.is_fresh, SET, as_value(ADD)), EVERYWHERE)
        sweep(product, strip.b, width, width * strip.depth)

    return _entry(word, _usual_shape(word), write)


def of_expression(step: Expression, identity: int | str) -> Entry:
    """Fold with `step(a, b, total)`. An infinite identity is given as text, which keys the store."""
    (word,) = step.outputs
    on_words = on_vectors(step, lanes_of(word))

    def fold(strip: _Strip, start: Any) -> Any:
        return _fold_dense(lambda *words: on_words(*words)[0], strip, start)

    first = float(identity) if isinstance(identity, str) else identity
    return _entry(word, _usual_shape(word), partial(_tiles, _usual_shape(word), first, fold))


def dots(kind: str) -> Entry:
    """Sum in int32 the products of the narrow integers that share a word."""

    def fold(strip: _Strip, start: Any) -> Any:
        return _fold_dense(partial(dot_step, kind), strip, start)

    shape = _usual_shape(int32)
    return _entry(int32, shape, partial(_tiles, shape, 0, fold, row_bias=partial(dot_bias, kind)))


def sparse(word: DType) -> Entry:
    """Each kept value of a 2:4 matrix loads the row of B that it meets, so those loads must hit level 1.

    The tile is therefore wide, and many rows pass over a short piece of each panel.
    """
    vectors = LEVEL.registers // (8 if word.kind == "c" else 4)
    width, terms = vectors * lanes_of(word), _PIECE_BYTES // (vectors * LEVEL.vector_bytes)

    def write(strip: _Strip) -> None:
        with loop(0, strip.columns, width) as left, loop(0, strip.depth, terms) as first:
            piece = strip._replace(
                sums=strip.sums + left,
                columns=least(strip.columns - left, width),
                is_fresh=strip.is_fresh & (first == 0),
                a=strip.a + first // 4,
                b=strip.b + left * strip.depth + first * width,
                depth=least(strip.depth - first, terms),
                positions=strip.positions + first // 4,
            )
            _tiles((3, width), 0, partial(_fold_sparse, width, strip.depth // 4), piece)

    return _entry(word, (_PIECE_ROWS, width), write)


def _tiles(shape: tuple[int, int], identity: Any, fold: Any, strip: _Strip, row_bias: Any = None) -> None:
    """Cover the sums with tiles. Odd rows go one at a time, which spares the compiler many shapes."""
    (height, width), lanes = shape, lanes_of(strip.b)
    whole = strip.rows - strip.rows % height
    for rows, first, last in ((height, 0, whole), (1, whole, strip.rows)):
        with loop(first, last, rows) as top:
            a = strip.a + top * strip.a_stride
            biases = [row_bias and row_bias(a + row * strip.a_stride, strip.depth) for row in range(rows)]
            with loop(0, strip.columns, width) as left:
                tile = strip._replace(
                    sums=strip.sums + top * strip.sums_stride + left,
                    a=a,
                    b=strip.b + left * strip.depth,
                    positions=strip.positions + top * strip.positions_stride,
                )
                needed = (strip.columns - left + lanes - 1) // lanes
                for vectors in range(1, width // lanes + 1):
                    with when(needed >= vectors if vectors * lanes == width else needed == vectors):
                        _tile(tile, vectors, identity, biases, fold)


def _tile(tile: _Strip, vectors: int, identity: Any, biases: list[Any], fold: Any) -> None:
    lanes = lanes_of(tile.b)
    places = [
        [tile.sums + row * tile.sums_stride + vector * lanes for vector in range(vectors)]
        for row in range(len(biases))
    ]
    start = []
    for row, bias in zip(places, biases, strict=True):
        totals = [select(tile.is_fresh, splat(identity, tile.b), load(place)) for place in row]
        start.append(totals if bias is None else [total - bias for total in totals])
    for row, totals in zip(places, fold(tile, start), strict=True):
        for place, total in zip(row, totals, strict=True):
            store(place, total)


def _fold_dense(step: Any, tile: _Strip, start: Any) -> Any:
    return fold_products(step, start, tile.depth, tile.a, tile.a_stride, tile.b, tile_columns(tile.b))


def _fold_sparse(width: int, second: Any, tile: _Strip, start: Any) -> Any:
    """A row of A holds the first value of each group of four, and from `second` on the second of each."""
    lanes, groups = lanes_of(tile.b), tile.depth // 4
    sums = [[Variable(total) for total in totals] for totals in start]
    rows = [
        (tile.a + row * tile.a_stride, pointer_at(tile.positions + row * tile.positions_stride, uint8))
        for row in range(len(start))
    ]
    with loop(0, groups) as group:
        four_rows = tile.b + 4 * width * group
        for (values, positions), totals in zip(rows, sums, strict=True):
            both = cast(positions[group], int64)
            for at, position in ((group, both & 3), (second + group, (both >> 2) & 3)):
                spread, b_row = splat(values[at], tile.b), in_own_register(four_rows + position * width)
                for vector, total in enumerate(totals):
                    total.value = multiply_add(spread, load(b_row + vector * lanes), total.value)
            keep_order()
    return [[total.value for total in totals] for totals in sums]
