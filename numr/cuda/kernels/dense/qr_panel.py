"""Householder QR of a panel that a block can hold the height of."""

from __future__ import annotations

from collections.abc import Sequence

from numr.contract import DType, int32, real_dtype
from numr.cuda.jit import (
    WARP,
    Arguments,
    Number,
    Pointer,
    Value,
    added,
    barrier,
    block_size,
    constant,
    fma,
    global_index,
    lane_index,
    leave_if,
    loop,
    select,
    shared,
    shuffle_xor,
    thread_index,
    warp_index,
    warp_reduce,
    when,
    wide,
)
from numr.cuda.kernels.dense.quotients import powers_near, taxicab_size
from numr.cuda.kernels.dense.reflectors import Reflector, inner_product, total
from numr.cuda.kernels.dense.relay import advance, take_ticket, wait_beyond
from numr.cuda.kernels.dense.strips import Handed, Strip


def _put_warp_sums(sums: Sequence[Number], place: Pointer) -> None:
    """Add up each of the sums over a warp. Each round halves how many a lane is responsible for."""
    width = len(sums)
    while half := len(sums) // 2:
        is_upper, low, high = lane_index() & half != 0, list(sums[:half]), list(sums[half:])
        sums = added(select(is_upper, high, low), shuffle_xor(select(is_upper, low, high), half))
    for shift in range(width.bit_length() - 1, 5):
        sums = added(sums, shuffle_xor(sums, 1 << shift))
    with when(lane_index() < width):
        place[lane_index()] = sums[0]


def qr_strips(given: Arguments, dtype: DType, slots: int, width: int) -> None:
    """Factor a panel (see `strips`). The reflectors go below its diagonal, and whole into `vectors`."""
    a, vectors, counters = given.stack(dtype), given.stack(dtype), given.pointer(int32)
    taus, all_strips = given.pointer(dtype), Handed(*given.pointers([dtype] * 2))
    steps, (rows, columns, offset, count) = given.integer(), given.integers(4, int32)
    ticket, room = take_ticket(counters), _Room(dtype, width)

    def task() -> tuple[Value, Value]:
        """Return the matrix and the strip. Asking again spares the registers that would hold addresses."""
        return wide(ticket[0] % count), ticket[0] // count

    number, own = task()
    part = a.matrix(number).from_(offset, offset + own * width)
    strip = Strip(part, rows, columns - own * width, slots, width)
    for earlier in loop(0, own):
        wait_beyond(earlier, counters + 1 + number)
        _apply(strip, strip.handed(all_strips, number + earlier * count))
    (number, own), handed = task(), strip.handed(all_strips, wide(ticket[0]))
    # A column beyond the matrix is zero, and reflects nothing.
    for at in range(width):
        step = own * width + at
        _measure(strip, room, at, step)
        with when(thread_index() < width):
            tau = _decide(room, at, handed.triangle + at * width)
            with when((thread_index() == 0) & (step < columns)):
                taus[number * steps + offset + step] = tau
        _reflect(strip, room, at, step, handed)
    advance(counters + 1 + number)
    number, own = task()
    part, whole = (x.matrix(number).from_(offset, offset + own * width) for x in (a, vectors))
    strip.write(part)
    strip.write(whole, lambda slot, at, x: x if slot else _written_out(x, own * width + at))


def _written_out(x: Number, step: Value) -> Number:
    """Return the element of a step's vector in a thread's first slot, given `x` for its tail."""
    return select(thread_index() > step, x, select(thread_index() == step, constant(x.dtype, 1), 0))


def _apply(strip: Strip, earlier: Handed) -> None:
    """Row j of the triangle is conj(tau_j) times the products of v_j with the earlier, and then with 1."""
    width, warps = strip.width, block_size() // WARP
    sums, columns = shared(strip.dtype, warps * width**2), strip.read_ahead(earlier)
    for at, vector in columns():
        products = [inner_product(vector, strip.column(x), 1) for x in range(width)]
        _put_warp_sums(products, sums + (warp_index() * width + at) * width)

    def right_side(row: int) -> Number:
        product = total([sums[(warp * width + row) * width + thread_index()] for warp in range(warps)])
        return strip.triangle[row * (width + 1)] * product

    strip.subtract(columns, right_side)


class _Room:
    """The shared memory of a step."""

    def __init__(self, dtype: DType, width: int) -> None:
        self.width, self.warps = width, block_size() // WARP
        self.sizes, self.scale = shared(real_dtype(dtype), self.warps), shared(real_dtype(dtype), 1)
        self.products, self.top = shared(dtype, self.warps * width), shared(dtype, width)
        #: What is subtracted from each column, in units of the vector.
        self.multiples = shared(dtype, width)
        self.factor, self.beta = shared(dtype, 1), shared(dtype, 1)


def _tail(strip: Strip, at: int, step: Value) -> list[Number]:
    first, *rest = strip.column(at)
    return [select(thread_index() > step, first, 0), *rest]


def _measure(strip: Strip, room: _Room, at: int, step: Value) -> None:
    """Each warp scales its part of the column by its own size, and takes the products with all columns."""
    tail = _tail(strip, at, step)
    (size,) = warp_reduce([total([taxicab_size(x) for x in tail])], added)
    _, scale = powers_near(size)
    products = [constant(strip.dtype, 0)] * strip.width
    for row, x in zip(strip.rows, tail, strict=True):
        entries = row.values
        entries[at] = scaled = x * scale
        products = [fma(scaled.conj(), entry, each) for entry, each in zip(entries, products, strict=True)]
    _put_warp_sums(products, room.products + warp_index() * strip.width)
    with when(lane_index() == 0):
        room.sizes[warp_index()] = size
    with when(thread_index() == step):
        room.top.store(strip.rows[0].values)
    barrier()


def _decide(room: _Room, at: int, triangle_row: Pointer) -> Number:
    """Make the reflector, with a thread to each column, and return tau."""
    column, head, sizes = thread_index(), room.top[at], room.sizes.load(room.warps)
    size = total(sizes)
    power, scale = powers_near(size + taxicab_size(head))
    ratios = [powers_near(x)[0] * scale for x in sizes]
    squares = total([room.products[warp * room.width + at].real * x * x for warp, x in enumerate(ratios)])
    product = total([room.products[warp * room.width + column] * x for warp, x in enumerate(ratios)])
    reflector = Reflector.of(head, size, squares, power, scale)
    room.multiples[column] = multiple = reflector.multiple(room.top[column], product)
    triangle_row[column] = select(column == at, reflector.tau.conj(), multiple)
    with when(column == 0):
        room.scale[0], room.factor[0], room.beta[0] = scale, reflector.factor, reflector.beta
    return reflector.tau


def _reflect(strip: Strip, room: _Room, at: int, step: Value, handed: Handed) -> None:
    barrier()
    scale, factor, multiples = room.scale[0], room.factor[0], room.multiples.load(strip.width)
    for slot, x in enumerate(strip.column(at)):
        entry = kept = x * scale * factor
        if slot == 0:
            entry = _written_out(entry, step)
            kept = select(thread_index() > step, kept, select(thread_index() == step, room.beta[0], x))
        strip.rows[slot][at].value, strip.element(handed, slot, at)[0] = kept, entry
        strip.update(slot, entry, multiples, at + 1)


def weigh_products(given: Arguments, dtype: DType) -> None:
    """Set up `(I + D stril(VᴴV)) Tᴴ = D`, with `D = diag(conj(tau))`, for the T of `I - V T Vᴴ`."""
    products, weights, taus = given.pointers([dtype] * 3)
    size, steps, offset = given.integers(3)
    order, at = given.divisor(), global_index()
    leave_if(at >= size)
    rest, column = order.divmod(at)
    number, row = order.divmod(rest)
    weight = taus[number * steps + offset + row].conj()
    weights[at] = select(row == column, weight, 0)
    with when(column < row):
        products[at] = weight * products[at]
