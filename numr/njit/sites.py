"""Python's part in a call from compiled code: opening its site, and serving what no recipe covers."""

from __future__ import annotations

import ctypes
import math
import sys
import traceback
from collections import Counter
from functools import cache
from typing import Any

import numpy as np
from numba.core.runtime._nrt_python import c_helpers

from numr.contract import DType, as_dtype
from numr.core import errors
from numr.core.array import Array
from numr.core.device import Device
from numr.core.launch import HostArray
from numr.core.op import enrol
from numr.core.spec import spec_of
from numr.njit import layout
from numr.njit.catalogue import routine_named
from numr.njit.frames import Frame, Site, hold
from numr.njit.recipes import Recipe, recipe_of
from numr.njit.recording import RECORDER, Recording, StandIn, recording
from numr.njit.stand_ins import UnrecordableError, address_of
from numr.ops.conversion import CPU, asarray
from numr.ops.mapped import Elementwise
from numr.store.loader import immortal, load_address

#: A seat starts afresh when its recipes are so many, or keep so many bytes of plans and tables alive.
MOST_RECIPES, MOST_CONSTANT_BYTES = layout.PLACES // 2, 64 << 20
#: How many calls Python has served: "recorded" ones left a recipe, and "plain" ones did not.
counts: Counter[str] = Counter()

_OUR_PACKAGES = {"numr", "numpy", *sys.stdlib_module_names}
_sites: dict[int, Site] = {}
_memory = np.zeros(layout.FIRST_SEAT + (layout.SEATS + 1) * layout.SEAT_WORDS, np.int64)
_state = _memory[-address_of(_memory) % 128 // 8 :]
_own_memory = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.py_object)(
    c_helpers["meminfo_new_from_pyobject"]
)


class _Seat:
    """Owns the recipes in one seat's table. Only the thread that has taken the seat comes here."""

    def __init__(self, number: int) -> None:
        self._words = _state[layout.FIRST_SEAT + number * layout.SEAT_WORDS :][: layout.SEAT_WORDS]
        self._recipes: dict[int, Recipe] = {}
        #: The sizes of the constants, by their ids. Many recipes may share one plan.
        self._constants: dict[int, int] = {}
        self._bytes = 0

    def keep(self, recipe: Recipe, epoch: int, place: int, home: int) -> None:
        """`place` is where the search ended, and `home` where it began."""
        is_full = len(self._recipes) >= MOST_RECIPES or self._bytes > MOST_CONSTANT_BYTES
        if is_full or self._words[layout.SEAT_EPOCH] != epoch:
            self._words[layout.TABLE :] = 0
            self._words[layout.SEAT_EPOCH] = epoch
            self._recipes, self._constants, self._bytes, place = {}, {}, 0, home
        for constant in recipe.constants:
            self._bytes += constant.nbytes - self._constants.get(id(constant), 0)
            self._constants[id(constant)] = constant.nbytes
        # Ctrl-C may strike between any two lines, so the table never names a recipe that is not kept.
        self._recipes[recipe.address] = recipe
        self._words[layout.TABLE + place] = recipe.address


class _Epoch(dict[Any, Any]):
    """Outdates every recipe when the prepared calls are forgotten, as on a change of `numerics`."""

    def clear(self) -> None:
        _state[layout.EPOCH] += 1


_seat = cache(_Seat)


@cache
def open_site(description: str) -> int:
    """Return the address of the site's words. Users' cached code names this function: it can never move."""
    site = Site(description)
    run = _evaluator(site) or load_address("numr.njit.replay", "replayer")
    words = np.array([run, address_of(_state), site.key_words])
    immortal(words)
    site.address = address_of(words)
    _sites[site.address] = site
    return site.address


def _evaluator(site: Site) -> int | None:
    """Return the stored function for a site at which an element-wise function takes only numbers."""
    op = getattr(routine_named(site.name).run, "_op", None)
    if not isinstance(op, Elementwise) or any(form[0] != "array" or form[2] for _, form in site.arguments):
        return None
    inputs = tuple(spec_of((), as_dtype(form[1]), CPU) for _, form in site.arguments)
    outputs = tuple(spec_of((), dtype, CPU) for dtype, _ in site.results)
    return load_address("numr.njit.scalars", "evaluator", op.expression(None, inputs, outputs))


def _serve(site: int, address: int, seat: int, place: int, home: int) -> int:
    """Carry the call out in Python, and keep its recipe if it has one. `seat` is -1 if none was free."""
    outer = sys.exception()
    try:
        frame, epoch = Frame(_sites[site], address), int(_state[layout.EPOCH])
        results, recipe = _recorded(frame) or (_plain(frame), None)
        if recipe and seat >= 0:
            _seat(seat).keep(recipe, epoch, place, home)
        counts["recorded" if recipe else "plain"] += 1
        _deliver(frame, results)
    except BaseException as error:
        _drop_tracebacks(error, outer)
        if not isinstance(error, Exception):
            raise
        hold(error)
        return layout.FAILED
    return layout.DONE


def _recorded(frame: Frame) -> tuple[list[HostArray], Recipe | None] | None:
    """Return None after any error of numr's, so that the user sees what the plain call raises."""

    def as_input(values: HostArray, dtype: DType) -> Array:
        if math.gcd(*values.strides) % values.itemsize or frame.key[0]:
            raise UnrecordableError("NumPy would copy an array that is not aligned")
        return recorded.input(values, dtype)

    warnings_before, results = errors.warnings_issued, list[StandIn]()
    try:
        with recording() as recorded:
            for x in _results(frame, frame.call(routine_named(frame.site.name).run, as_input), RECORDER):
                results.append((x if _is_fresh(x._storage, recorded, results) else x.copy())._storage)
    except Exception as error:
        if _is_foreign(error):
            raise
        return None
    recipe = recipe_of(recorded, frame, results) if errors.warnings_issued == warnings_before else None
    return [x.values for x in results], recipe


def _is_foreign(error: Exception) -> bool:
    """Return whether other code raised it, as a signal handler may, so that a second try would lose it."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(name.partition(".")[0] not in _OUR_PACKAGES for name in modules)


def _is_fresh(result: StandIn, recorded: Recording, others: list[StandIn]) -> bool:
    """Return whether a result fills, in order, a buffer that this call made and no other result has."""
    buffer = result.buffer
    if buffer.is_input or buffer not in recorded.buffers or any(buffer is other.buffer for other in others):
        return False
    return result.flags.c_contiguous and result.nbytes == buffer.size and not result.offset


def _plain(frame: Frame) -> list[HostArray]:
    returned = frame.call(routine_named(frame.site.name).run, asarray)
    return [x.copy()._storage for x in _results(frame, returned, CPU)]


def _results(frame: Frame, returned: Any, device: Device) -> list[Array]:
    values, wanted = returned if isinstance(returned, tuple) else (returned,), frame.site.results
    arrays = [x if isinstance(x, Array) and x.device is device else asarray(x, device=device) for x in values]
    if (found := [(x.dtype, x.ndim) for x in arrays]) != wanted:
        raise TypeError(
            f"{frame.site.name}: the results have the dtypes and dimensions {found}, but the caller was "
            f"compiled for {wanted}; if it was cached under another version of numr, delete its cache"
        )
    return arrays


def _deliver(frame: Frame, results: list[HostArray]) -> None:
    for place, values in zip(frame.site.result_places, results, strict=True):
        data = address_of(values)
        if values.ndim:
            frame.words[place : place + 2 + values.ndim] = [_own_memory(data, values), data, *values.shape]
        else:
            ctypes.memmove(frame.address + 8 * place, data, values.nbytes)


def _drop_tracebacks(error: BaseException | None, outer: BaseException | None) -> None:
    """Their locals view memory that is about to be freed, and a debugger would print them.

    They also hold every caller's locals, and an error that compiled code catches is kept until the next.
    """
    if error is not None and error is not outer and error.__traceback__:
        error.__traceback__ = None
        _drop_tracebacks(error.__cause__, outer)
        _drop_tracebacks(error.__context__, outer)


def _start() -> None:
    key = ctypes.PYFUNCTYPE(ctypes.c_int64)(("PyThread_tss_alloc", ctypes.pythonapi))()
    if not key or ctypes.pythonapi.PyThread_tss_create(ctypes.c_void_p(key)):
        raise MemoryError("numr could not get a key for each thread's state")
    _state[layout.SERVE], _state[layout.THREAD_KEY] = id(_serve), key
    _state[layout.ALLOCATE] = c_helpers["MemInfo_alloc_aligned"]
    _state[layout.DATA_OF], _state[layout.RELEASE] = c_helpers["MemInfo_data"], c_helpers["MemInfo_release"]
    immortal((_memory, _serve, _seat))
    enrol(_Epoch())


_start()
