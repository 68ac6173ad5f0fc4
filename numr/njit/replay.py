"""The stored kernel behind each call from compiled code: find a recipe and follow it, without the GIL."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types

from numr.cpu.jit import Const, Pointer, inline, kernel, staged
from numr.cpu.jit.emitter import I64, builder, call_symbol
from numr.cpu.jit.entry import text_constant
from numr.cpu.jit.types import ADDRESS
from numr.cpu.jit.values import Value, convert
from numr.cpu.simd import address_of, pointer_at
from numr.cpu.threads.primitives import call_system, exchange, pool_state, read
from numr.cpu.threads.state import INTERRUPTS
from numr.njit.layout import (
    ALLOCATE,
    ARENA,
    ARENA_BYTES,
    ARENA_CAPACITY,
    DATA_OF,
    DONE,
    EPOCH,
    FILL_WORDS,
    FILLS,
    FIRST_SEAT,
    IN_ARENA,
    IS_TAKEN,
    KEY,
    KEY_WORDS,
    LARGEST_KEPT_ARENA,
    MOST_VARIANTS,
    PATCH_WORDS,
    PATCHES,
    PLACE_BITS,
    PLACES,
    RAISED,
    RELEASE,
    RESULT_WORDS,
    RESULTS,
    SEAT_EPOCH,
    SEAT_WORDS,
    SEATS,
    SERVE,
    SITE,
    STATE,
    STEP_WORDS,
    STEPS,
    TABLE,
    THREAD_KEY,
)
from numr.njit.runners import Runner

_CACHE_LINE_BYTES = 64
#: A result of fewer bytes is aligned only as `malloc` does it, which is quicker.
_SMALL_BYTES = 512
#: 2⁶⁴ over the golden ratio, as a signed word.
_SCRAMBLE = -0x61C8864680B583EB
#: What following a recipe gives, beside `DONE` and `RAISED`, if the data take another way.
_DECLINED = -1


def replayer() -> Runner:
    return Runner(_run)


@kernel
def _run(site: Pointer, frame: Pointer) -> int:
    state = pointer_at(site[STATE], site)
    number = _take_seat(state)
    if number < 0:
        return _serve(site, frame, number, 0, 0)
    seat = _seat(state, number)
    status = _search(site, frame, state, seat, number)
    if seat[ARENA_CAPACITY] > LARGEST_KEPT_ARENA:
        _resize_arena(seat, 0)
    _publish(seat + IS_TAKEN, 0)
    return status


@inline
def _seat(state: Pointer, number: int) -> Pointer:
    return state + (FIRST_SEAT + number * SEAT_WORDS)


@inline
def _take_seat(state: Pointer) -> int:
    """Return this thread's last seat if it is free, or else the lowest that is, or -1."""
    last = _call("PyThread_tss_get", state[THREAD_KEY])
    if exchange(_seat(state, last) + IS_TAKEN, 1) == 0:
        return last
    for number in range(SEATS):
        flag = _seat(state, number) + IS_TAKEN
        if read(flag) == 0 and exchange(flag, 1) == 0:
            _call("PyThread_tss_set", state[THREAD_KEY], number)
            return number
    return -1


@inline
def _search(site: Pointer, frame: Pointer, state: Pointer, seat: Pointer, number: int) -> int:
    """Try the recipes for this key, and put the one that works first. If none does, ask Python."""
    table, home = seat + TABLE, _home(site, frame)
    place, first, tried = home, home, 0
    while table[place] != 0 and seat[SEAT_EPOCH] == state[EPOCH]:
        recipe = pointer_at(table[place], table)
        if _matches(recipe, site, frame):
            first = place if tried == 0 else first
            status = _follow(recipe, recipe + (KEY + site[KEY_WORDS]), frame, state, seat)
            if status != _DECLINED:
                table[first], table[place] = table[place], table[first]
                return status
            tried += 1
            if tried == MOST_VARIANTS:
                break
        place = (place + 1) & (PLACES - 1)
    return _serve(site, frame, number, place, home)


@inline
def _home(site: Pointer, frame: Pointer) -> int:
    mixed = address_of(site)
    for at in range(site[KEY_WORDS]):
        mixed = mixed * 33 + frame[at]
    return ((mixed * _SCRAMBLE) >> (64 - PLACE_BITS)) & (PLACES - 1)


@inline
def _matches(recipe: Pointer, site: Pointer, frame: Pointer) -> bool:
    if recipe[SITE] != address_of(site):
        return False
    differences = 0
    for at in range(site[KEY_WORDS]):
        differences |= recipe[KEY + at] ^ frame[at]
    return differences == 0


@inline
def _follow(recipe: Pointer, results: Pointer, frame: Pointer, state: Pointer, seat: Pointer) -> int:
    if recipe[ARENA_BYTES] > seat[ARENA_CAPACITY] and not _resize_arena(seat, recipe[ARENA_BYTES]):
        return _DECLINED
    fills = results + RESULT_WORDS * recipe[RESULTS]
    patches = fills + FILL_WORDS * recipe[FILLS]
    status, made = _DECLINED, _allocate(results, recipe[RESULTS], frame, state)
    if made == recipe[RESULTS]:
        for at in range(recipe[FILLS]):
            frame[fills[FILL_WORDS * at]] = fills[FILL_WORDS * at + 1]
        arena = (seat[ARENA] + _CACHE_LINE_BYTES - 1) & -_CACHE_LINE_BYTES
        for at in range(recipe[PATCHES]):
            patch = patches + PATCH_WORDS * at
            base = frame[patch[1]] if patch[1] >= 0 else arena if patch[1] == IN_ARENA else address_of(frame)
            pointer_at(patch[0], patch)[0] = base + patch[2]
        status = _take_steps(patches + PATCH_WORDS * recipe[PATCHES], recipe[STEPS])
    if status != DONE:
        for at in range(made):
            _call_at(state[RELEASE], frame[results[RESULT_WORDS * at]])
    return status


@inline
def _allocate(results: Pointer, count: int, frame: Pointer, state: Pointer) -> int:
    """Return how many of the results there was memory for."""
    for at in range(count):
        place, size = results[RESULT_WORDS * at], results[RESULT_WORDS * at + 1]
        frame[place] = _call_at(state[ALLOCATE], size, 16 if size < _SMALL_BYTES else _CACHE_LINE_BYTES)
        if frame[place] == 0:
            return at
        frame[place + 1] = _call_at(state[DATA_OF], frame[place])
    return count


@inline
def _take_steps(steps: Pointer, count: int) -> int:
    interrupts = read(pool_state() + INTERRUPTS)
    for at in range(count):
        step = steps + STEP_WORDS * at
        returned = _call_at(step[0], step[1], step[2], step[3])
        if read(pool_state() + INTERRUPTS) != interrupts and _has_exception():
            return RAISED
        if returned & step[4] != step[5]:
            return _DECLINED
    return DONE


@kernel
def _resize_arena(seat: Pointer, size: int) -> bool:
    _call("free", seat[ARENA])
    seat[ARENA] = _call("malloc", size + _CACHE_LINE_BYTES) if size > 0 else 0
    seat[ARENA_CAPACITY] = size if seat[ARENA] != 0 else 0
    return seat[ARENA] != 0


@kernel
def _has_exception() -> bool:
    held = call_system("PyGILState_Ensure")
    is_pending = _call("PyErr_Occurred") != 0
    call_system("PyGILState_Release", held)
    return is_pending


@kernel
def _serve(site: Pointer, frame: Pointer, seat: int, place: int, home: int) -> int:
    status, serve = RAISED, pointer_at(site[STATE], site)[SERVE]
    held = call_system("PyGILState_Ensure")
    if _call("PyErr_Occurred") == 0:
        answer = _call_python(serve, address_of(site), address_of(frame), seat, place, home)
        if answer != 0:
            status = _call("PyLong_AsSsize_t", answer)
            _call("Py_DecRef", answer)
    call_system("PyGILState_Release", held)
    return status


def _words(values: Any) -> list[Any]:
    return [convert(value, types.int64).ir for value in values]


@staged
def _call(name: Const, *arguments: Any) -> Any:
    """Call a C function whose parameters and result each fit a word."""
    return Value(types.int64, call_symbol(name, I64, *_words(arguments)))


@staged
def _call_at(address: int, *arguments: Any) -> Any:
    prototype = ir.FunctionType(I64, [I64] * len(arguments)).as_pointer()
    function, *words = _words((address, *arguments))
    return Value(types.int64, builder().call(builder().inttoptr(function, prototype), words))


@staged
def _call_python(function: int, *numbers: Any) -> Any:
    """Return the address of what a Python function returns for these ints, or 0 if it raised."""
    prototype = ir.FunctionType(I64, [I64, ADDRESS], var_arg=True)
    call, (callee, *words) = (
        ir.Function(builder().module, prototype, "PyObject_CallFunction"),
        _words((function, *numbers)),
    )
    return Value(types.int64, builder().call(call, [callee, text_constant("n" * len(words)), *words]))


@staged
def _publish(word: Pointer, value: int) -> None:
    builder().store_atomic(convert(value, types.int64).ir, word.pointing_to(I64), "release", 8)
