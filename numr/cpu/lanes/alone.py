"""Which single matrices are so small that one lane finishes before a general driver has set itself up."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from numr.core.launch import Launch, Specs
from numr.cpu.lanes.sizes import ALONE, REALS_ALONE
from numr.cpu.tuning import TUNING
from numr.store.loader import load_entry


class _Routine(NamedTuple):
    module: str
    #: The most elements in any operand for which it beats the general driver, if they are real or complex.
    most_real: int
    most_complex: int


#: `eigh` and `svd` are left out, as their general drivers keep more digits of a graded matrix's small values.
_ROUTINES = {
    "cholesky": _Routine("cholesky", 144, 72),
    "det": _Routine("determinants", 121, 64),
    "expm": _Routine("exponential", 36, 25),
    "gemm": _Routine("products", 81, 25),
    "inv": _Routine("lu", 81, 49),
    "lu": _Routine("lu", 100, 64),
    "qr": _Routine("qr", 144, 72),
    "slogdet": _Routine("determinants", 121, 64),
    "solve": _Routine("lu", 81, 49),
}
#: Between these lengths of its rows, and with no longer side, a real product keeps rows in vectors instead.
_SHORTEST_ROW, _LONGEST_SIDE = 5, 16


def alone(
    routine: str, inputs: Specs, outputs: Specs, lenient: int = False, variant: tuple[int, ...] = ()
) -> Launch | None:
    """Return the launch of a routine on one small matrix, or None if these operands are not that.

    The `variant` goes to the routine's factory.
    """
    if routine not in _ROUTINES or max(spec.ndim for spec in inputs) > 2:
        return None
    (module, most_real, most_complex), dtype = _ROUTINES[routine], inputs[0].dtype
    most, parts = (most_complex, 2) if dtype.kind == "c" else (most_real, 1)
    sizes = [spec.size for spec in (*inputs, *outputs)]
    if min(sizes) == 0 or max(sizes) > min(most, TUNING[REALS_ALONE] // parts):
        return None
    return partial(load_entry(f"{__package__}.{module}", routine, dtype, ALONE, *variant), lenient)


def product_alone(inputs: Specs, outputs: Specs) -> Launch | None:
    """As `alone`, for a product whose operands and result have one dtype."""
    (a, b), longest = inputs, min(_LONGEST_SIDE, TUNING[REALS_ALONE])
    has_rows = a.ndim == b.ndim == 2 and a.dtype.kind == "f" and b.shape[1] >= _SHORTEST_ROW
    if has_rows and a.size and max(*a.shape, *b.shape) <= longest:
        return load_entry(f"{__package__}.rows", "gemm_alone", a.dtype, _LONGEST_SIDE)
    return alone("gemm", inputs, outputs)
