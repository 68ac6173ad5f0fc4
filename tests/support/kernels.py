"""Small kernels that exercise the compiler, the SIMD layer and the thread pool."""

from numr.contract import int64
from numr.cpu import simd
from numr.cpu.jit import Const, Entry, Pointer, Variable, kernel, loop, record, shared, staged
from numr.cpu.threads.pool import parallel_for
from numr.cpu.threads.primitives import fetch_add


def tally_tasks():
    @kernel
    def task(index, seat, runs, seats):
        fetch_add(runs + index, 1)
        seats[index] = seat

    @kernel
    def run(runs, seats, threads):
        parallel_for(runs.shape[0], threads, task, runs.data, seats.data)

    return Entry(run, int64, int64, int)


@record
class Span:
    data: Pointer
    length: int = 2

    def __getitem__(self, at):
        return self.data[at]

    def after(self, skipped: int, shorter: int = 0):
        return Span(self.data + skipped, self.length - shorter)

    @property
    def last(self):
        return self[self.length - 1]


@shared
def factorial(n: int) -> int:
    return 1 if n <= 1 else n * factorial(n - 1)


@staged
def power_sum(span, exponent: Const):
    total = Variable(0)
    with loop(0, span.length) as at:
        term = span[at]
        for _ in range(exponent - 1):
            term *= span[at]
        total.value += term
    return total.value


def language():
    @kernel
    def run(x, out):
        span = Span(x.data, x.shape[0])
        out.data[0] = span.after(1, shorter=2).last
        out.data[1] = Span(x.data).last
        out.data[2] = factorial(span[2])
        out.data[3] = power_sum(span, 3)
        out.data[4] = span[0] // 0

    return Entry(run, int64, int64)


def lanewise(dtype, lanes):
    @kernel
    def run(x, y, out, count):
        a, b = simd.load_first(x.data, count, lanes), simd.load_strided(y.data, 2, lanes)
        simd.store_first(out.data, simd.multiply_add(a, simd.conj(b), -a * 2 + b[1]), count)
        simd.store(out.data + lanes, simd.select(a.real > b.real, a, simd.quotient(b, y.data[0])))
        out.data[2 * lanes] = simd.sum_lanes(b)

    return Entry(run, dtype, dtype, dtype, int)


def transposition(dtype, lanes):
    @staged
    def run(square) -> None:
        rows = [simd.load(square.data + row * lanes, lanes) for row in range(lanes)]
        for row, vector in enumerate(simd.transpose(rows)):
            simd.store(square.data + row * lanes, vector)

    return Entry(run, dtype)


def _ranges(a, b):
    total = 0
    for i in range(a):
        total += i
    for i in range(a, b):
        total = 3 * total + i
    for i in range(b, a, -2):
        total = 3 * total + i
    for i in range(-a, a, b or 1):
        total = 2 * total + i
    return total


def _floored_division(a, b):
    b = b or 1
    quotient, remainder = divmod(a, b)
    return ((quotient * 100 + remainder) * 100 + a // b) * 100 + a % b


def _branches(a, b):
    for _ in range(3):
        a, b = b, a + b
    if a > b:
        only_here = 2 * a
    while a > 0:
        a -= 2
        if a == b:
            break
    else:
        return -1 if 0 < b < 9 or not a else -2
    return only_here


def _tuples(a, b):
    pair = a, b
    for at, member in enumerate((a, b, 7 * a)):
        pair = pair[1] + member, pair[0] * at
    (first, second), third = pair, (*pair, b)[2]
    return first + 10 * second + 100 * third + pair[a % 2] + len(pair)


#: Functions of two small ints that mean the same in Python and in a kernel.
PLAIN_PYTHON = {function.__name__: function for function in (_ranges, _floored_division, _branches, _tuples)}


def plain_python(name):
    return Entry(kernel(PLAIN_PYTHON[name]), int, int)


def edges():
    @kernel
    def run(out, a, b):
        out.data[0], out.data[1] = a // b, a % b
        for _ in range(0, 3, b + 1):
            out.data[2] += 1

    return Entry(run, int64, int, int)
