"""The blocked, threaded matrix product.

A block of B is packed to stay in the level 2 cache, and each strip of A passes over it from level 1.
Every element of C is summed in the same order whatever its tile, so how C is split among threads
cannot change a bit. A product of any shape comes here; `vector.py` is quicker for one column.
"""

from __future__ import annotations

from numr.cpu.gemm.copying import MOVE_WORK, clear_matrix, copy_matrix, pack_panels
from numr.cpu.gemm.matrix import Matrix, row_major
from numr.cpu.gemm.sizes import COPIED_ROWS, DEPTH_BYTES, PACKED_BYTES
from numr.cpu.gemm.team import Team, work_of
from numr.cpu.gemm.tile import ADD, SET, tile_columns, tile_rows, update_strip
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import lanes_of, size_of, sqrt
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.workspace import ceil_div, round_up

#: A diagonal so far up that all of any matrix is below it.
EVERYWHERE = 1 << 62
#: B is read where it lies if it spans no more than this, which the level 1 cache then holds.
_SMALL_B_BYTES = 24 << 10
#: B is also read where it lies if it has few rows for the prefetcher to follow, and few strips use it.
_FEW_ROWS = 32


@record
class Product:
    """`c` (`action`) `a @ b`, needed only where `column - row <= diagonal`."""

    c: Matrix
    a: Matrix
    b: Matrix
    action: int
    diagonal: int

    def part(self, row: int, column: int, rows: int, columns: int) -> Product:
        """Return the product that makes one block of `c`."""
        a, b = self.a.row_range(row, row + rows), self.b.column_range(column, column + columns)
        return Product(
            self.c.block(row, column, rows, columns), a, b, self.action, self.diagonal + row - column
        )

    def terms(self, start: int, stop: int) -> Product:
        """Return the product of these columns of `a`, to follow those before them."""
        action = ADD if self.action == SET and start > 0 else self.action
        a, b = self.a.column_range(start, stop), self.b.row_range(start, stop)
        return Product(self.c, a, b, action, self.diagonal)

    @property
    def work(self) -> int:
        """The multiply-adds, and the moving of A and B, which is most of a thin product."""
        return work_of(self.c.rows + MOVE_WORK, self.c.columns + MOVE_WORK, self.a.columns)


@shared
def multiply(c: Matrix, action: int, a: Matrix, b: Matrix, team: Team) -> None:
    """SET `c` to `a @ b`, ADD that or SUBTRACT it. The rows or the columns of `c` must be contiguous."""
    if c.column_stride != 1:
        c, a, b = c.T, b.T, a.T
    _multiply(Product(c, a, b, action, EVERYWHERE), team)


@inline
def multiply_lower(c: Matrix, action: int, a: Matrix, b: Matrix, team: Team) -> None:
    """As `multiply`, for the lower triangle of a row-major `c`. Up to `tile_rows` above it is spoilt."""
    _multiply(Product(c, a, b, action, 0), team)


@shared
def _multiply(product: Product, team: Team) -> None:
    c, depth = product.c, product.a.columns
    if c.rows == 0 or c.columns == 0:
        return
    if depth == 0:
        if product.action == SET:
            clear_matrix(c)
        return
    step = even_step(depth, max(1, team.tuning[DEPTH_BYTES] // size_of(c.data)), 1)
    if product.work <= team.round_work:
        _share_out(product, step, team)
        team.should_stop(product.work)
        return
    # Too long to make Ctrl-C wait for: go by rounds of whole depth blocks, and if need be of rows.
    terms = step * max(1, team.round_work // product.terms(0, step).work)
    rows = even_step(c.rows, max(1, team.round_work // ((c.columns + MOVE_WORK) * terms)), tile_rows(c.data))
    for start in range(0, depth, terms):
        for row in range(0, c.rows, rows):
            part = product.terms(start, min(start + terms, depth)).part(
                row, 0, min(rows, c.rows - row), c.columns
            )
            _share_out(part, step, team)
            if team.should_stop(part.work):
                return


@inline
def even_step(length: int, most: int, multiple: int) -> int:
    """Return the step that cuts `length` into the fewest nearly equal pieces of about `most` or less."""
    if length <= most:
        return length
    return round_up(ceil_div(length, ceil_div(length, most)), multiple)


@kernel
def _share_out(product: Product, step: int, team: Team) -> None:
    c, threads = product.c, team.threads_for(product.work)
    if threads == 1:
        _multiply_alone(product, step, team)
        return
    # A thread packs its columns of B, which costs about twice as much as reading its rows of A.
    down, best = 1, 2.0 * c.columns + c.rows * threads
    for parts in range(2, threads + 1):
        cost = 2.0 * c.columns * parts + c.rows * threads / parts
        if threads % parts == 0 and cost < best:
            down, best = parts, cost
    parallel_for(threads, threads, _multiply_part, product, step, down, threads // down, team)


@kernel
def _multiply_part(
    index: int, seat: int, product: Product, step: int, down: int, across: int, team: Team
) -> None:
    c, is_triangle = product.c, product.diagonal == 0 and product.c.rows == product.c.columns
    row, rows_end = _share(c.rows, index // across, down, tile_rows(c.data), False)
    column, columns_end = _share(c.columns, index % across, across, tile_columns(c.data), is_triangle)
    _multiply_alone(product.part(row, column, rows_end - row, columns_end - column), step, team.alone(seat))


@inline
def _share(length: int, part: int, parts: int, multiple: int, is_triangle: bool) -> tuple[int, int]:
    start = _boundary(length, part / parts, multiple, is_triangle)
    return start, _boundary(length, (part + 1) / parts, multiple, is_triangle)


@inline
def _boundary(length: int, fraction: float, multiple: int, is_triangle: bool) -> int:
    if is_triangle:
        fraction = 1.0 - sqrt(1.0 - fraction)  # equal areas
    return min(length, int(fraction * ceil_div(length, multiple) + 0.5) * multiple)


@shared
def _multiply_alone(product: Product, step: int, team: Team) -> None:
    c, width = product.c, tile_columns(product.c.data)
    if c.rows == 0 or c.columns == 0:
        return
    most_columns = max(1, team.tuning[PACKED_BYTES] // (size_of(c.data) * step * width)) * width
    columns = even_step(c.columns, most_columns, width)
    rows = c.rows if product.a.has_plain_rows else even_step(c.rows, team.tuning[COPIED_ROWS], 1)
    for start in range(0, product.a.columns, step):
        terms = product.terms(start, min(start + step, product.a.columns))
        for row in range(0, c.rows, rows):
            band = terms.part(row, 0, min(rows, c.rows - row), c.columns)
            if not band.a.has_plain_rows:
                a = row_major(team.a_buffer, band.a.rows, band.a.columns)
                copy_matrix(a, band.a)
                band = Product(band.c, a, band.b, band.action, band.diagonal)
            for column in range(0, min(c.columns, band.diagonal + band.c.rows), columns):
                _multiply_block(band.part(0, column, band.c.rows, min(columns, c.columns - column)), team)


@inline
def _multiply_block(block: Product, team: Team) -> None:
    b, width = block.b, tile_columns(block.b.data)
    is_small = b.rows * abs(b.row_stride) * size_of(b.data) <= _SMALL_B_BYTES
    if b.has_plain_rows and (is_small or max(b.rows, block.c.rows) <= _FEW_ROWS):
        # A last, partial vector must not be read past the end of B, so only its panel is packed.
        in_place = b.columns if b.columns % lanes_of(b.data) == 0 else b.columns - b.columns % width
        sweep(block.part(0, 0, block.c.rows, in_place), b.data, b.row_stride, width)
        block = block.part(0, in_place, block.c.rows, b.columns - in_place)
    if block.c.columns > 0:
        pack_panels(team.b_buffer, block.b)
        sweep(block, team.b_buffer, width, width * b.rows)


@shared
def sweep(block: Product, b: Pointer, b_stride: int, panel_stride: int) -> None:
    """Do a product whose B lies in panels, each a tile wide."""
    c, height = block.c, tile_rows(b)
    row = max(0, -block.diagonal)
    while row < c.rows:
        left = c.rows - row
        # One or two rows cannot keep the arithmetic units busy, so the last two strips share evenly.
        rows = height if left >= 2 * height else left if left <= height else left - left // 2
        strip = c.block(row, 0, rows, min(c.columns, block.diagonal + row + rows))
        update_strip(strip, block.a.row_range(row, row + rows), b, b_stride, panel_stride, block.action)
        row += rows
