"""The principal powers, the logarithm and the sign of a Schur form. Each returns why it fails."""

from __future__ import annotations

from numr.cpu.dense.functions.blocks import eigenvalue, leading
from numr.cpu.dense.functions.refinement import add_if_small, find_defect
from numr.cpu.dense.functions.roots import take_square_root
from numr.cpu.dense.functions.series import take_logarithm, take_power
from numr.cpu.dense.functions.spectrum import (
    HIDDEN_SLACK,
    bare_rounding,
    check_cut,
    has_stray_zero,
    reflect_negligible,
    size_of_zeros,
)
from numr.cpu.dense.functions.squares import Squares, largest_row_sum
from numr.cpu.dense.functions.sylvester import solve_sylvester
from numr.cpu.dense.scaling import largest_entry, scale_matrix, unit_scale
from numr.cpu.dense.schur.forms import indices_room
from numr.cpu.dense.schur.reorder import reorder
from numr.cpu.gemm.copying import clear_matrix, copy_matrix
from numr.cpu.gemm.matrix import Matrix
from numr.cpu.gemm.product import multiply
from numr.cpu.gemm.team import Team
from numr.cpu.gemm.tile import SET, SUBTRACT
from numr.cpu.jit import Pointer, inline, kernel, record, shared
from numr.cpu.simd import as_pointer, modulus
from numr.scalar.matrix_functions import (
    DEFECTIVE,
    HIDDEN_ZEROS,
    INSEPARABLE,
    LOGARITHM,
    NO_FAILURE,
    ON_AXIS,
    OVERFLOWS,
    POWER,
    SIGN,
)

#: Zero eigenvalues have no Jordan block if what couples them is within so many times a negligible size.
_COUPLING_SLACK = 16


@record
class Form:
    """A = Z T Zᴴ, and what is known of its rounding."""

    a: Matrix
    t: Matrix
    z: Matrix
    #: How far rounding may have moved an eigenvalue, here or in the making of A.
    negligible: float
    #: Whether A is triangular, so that its eigenvalues are exactly those of T.
    is_exact: bool
    #: Whether to make up for the rounding of T and Z.
    is_refined: bool
    #: Whether the caller has made the rows of A's null space exactly zero, after `HIDDEN_ZEROS`.
    is_deflated: bool


@inline
def is_square_root(kind: int, exponent: float) -> bool:
    return kind == POWER and exponent == 0.5


@shared
def take_function(form: Form, kind: int, exponent: float, room: Pointer, team: Team) -> int:
    """Overwrite T with f(A), which is Z f(T) Zᴴ."""
    t, z = form.t, form.z
    if kind == SIGN:
        cause = _take_sign(form, room, team)
    elif kind == POWER and exponent > 0:
        cause = _take_positive_power(form, exponent, room, team)
    else:
        cause = _take_principal(form, t, kind, exponent, room, team)
    if cause != NO_FAILURE or team.should_stop(0):
        return cause
    half_way = Squares(room, t.rows)[0]
    multiply(half_way, SET, t, z.H, team)
    multiply(t, SET, z, half_way, team)
    return NO_FAILURE if largest_entry(t) >= 0 else OVERFLOWS


@kernel
def _take_principal(form: Form, t: Matrix, kind: int, exponent: float, room: Pointer, team: Team) -> int:
    """`t` is the whole of a form that is to be refined, and otherwise may be its leading part."""
    cause = check_cut(t, form.negligible, form.is_exact)
    if cause != NO_FAILURE or t.rows == 0:
        return cause
    if form.is_refined and _take_refined(form, kind, exponent, room, team):
        return NO_FAILURE
    return NO_FAILURE if _take_regular(t, kind, exponent, room, team) else OVERFLOWS


@kernel
def _take_regular(t: Matrix, kind: int, exponent: float, room: Pointer, team: Team) -> bool:
    if is_square_root(kind, exponent):
        take_square_root(t, team)
        return True
    squares = Squares(room, t.rows)
    return take_logarithm(t, squares, team) if kind == LOGARITHM else take_power(t, exponent, squares, team)


@inline
def _take_refined(form: Form, kind: int, exponent: float, room: Pointer, team: Team) -> bool:
    """f of [T E; 0 T] has the derivative along E in place of E. A failure leaves T as it was."""
    t, order, spare = form.t, form.t.rows, Squares(room, form.t.rows)
    defect = find_defect(form.a, t, form.z, spare, team)
    if not largest_entry(defect) > 0:
        return False
    if is_square_root(kind, exponent):  # the same, without finding the root twice
        take_square_root(t, team)
        solve_sylvester(t, 1, t, defect, -1.0, team)
        add_if_small(t, defect, 0.0)
        return True
    wide = Squares(spare[1].data, 2 * order)
    doubled, change = wide[0], wide[0].block(0, order, order, order)
    clear_matrix(doubled)
    copy_matrix(leading(doubled, order), t)
    copy_matrix(doubled.corner(order, order), t)
    copy_matrix(change, defect)
    if not _take_regular(doubled, kind, exponent, wide[1].data, team):
        return False
    copy_matrix(t, leading(doubled, order))
    add_if_small(t, change, 1.0 if kind == LOGARITHM else 0.0)  # a logarithm's terms are relative to I
    return True


@inline
def _take_positive_power(form: Form, exponent: float, room: Pointer, team: Team) -> int:
    """Any zero eigenvalues are sorted to the end, where nothing but rounding may couple them."""
    t, keys, negligible = form.t, as_pointer(room, 0), form.negligible
    are_zeros_exact = form.is_exact or form.is_deflated
    if form.is_deflated:
        reflect_negligible(t, negligible)
    elif not are_zeros_exact and has_stray_zero(t, negligible):
        return HIDDEN_ZEROS
    zeros = size_of_zeros(t, negligible, are_zeros_exact)
    if zeros < 0:
        return _take_principal(form, t, POWER, exponent, room, team)
    for at in range(t.rows):
        keys[at] = modulus(eigenvalue(t, at)) <= zeros
    rank = _put_last(t, form.z, room, team)
    if rank < 0:
        return INSEPARABLE
    null = t.corner(rank, rank)
    dropped = largest_entry(null)
    if not are_zeros_exact and largest_row_sum(null) > negligible and dropped <= HIDDEN_SLACK * negligible:
        return HIDDEN_ZEROS
    if dropped > _COUPLING_SLACK * negligible:
        return DEFECTIVE
    clear_matrix(null)
    return _take_singular_power(form, rank, exponent, room, team)


@inline
def _take_singular_power(form: Form, rank: int, exponent: float, room: Pointer, team: Team) -> int:
    """T is [T₁ T₁₂; 0 0], and f(T) is f(T₁) [I T₁⁻¹ T₁₂; 0 0]."""
    regular, null = leading(form.t, rank), form.t.corner(rank, rank)
    coupling, is_root = form.t.block(0, rank, rank, null.rows), is_square_root(POWER, exponent)
    if not is_root:
        solve_sylvester(regular, 1, null, coupling, -1.0, team)
    cause = _take_principal(form, regular, POWER, exponent, room, team)
    if is_root:  # dividing by the root loses less than dividing by T₁ and multiplying back
        solve_sylvester(regular, 1, null, coupling, -1.0, team)
    else:
        spare = Squares(room, form.t.rows)[0].block(0, 0, rank, null.rows)
        copy_matrix(spare, coupling)
        multiply(coupling, SET, regular, spare, team)
    return cause


@inline
def _take_sign(form: Form, room: Pointer, team: Team) -> int:
    """With the left half-plane's eigenvalues first, the sign is [-I X; 0 I], where T₁ X - X T₂ = -2 T₁₂."""
    t, keys, spare = form.t, as_pointer(room, 0), Squares(room, form.t.rows)
    margin = 0.0 if form.is_exact else bare_rounding(form.negligible, t.rows)
    for at in range(t.rows):
        if abs(t[at, at].real) <= margin:
            return ON_AXIS
        keys[at] = t[at, at].real > 0
    scale = unit_scale(largest_entry(t), room)
    scale_matrix(t, scale)
    count = _put_last(t, form.z, room, team)
    if count < 0:
        return INSEPARABLE
    if form.is_refined:
        copy_matrix(spare[0], t)
        scale_matrix(spare[0], 1 / scale)
    left, right = leading(t, count), t.corner(count, count)
    coupling = t.block(0, count, count, right.rows)
    scale_matrix(coupling, -2.0)
    solve_sylvester(left, -1, right, coupling, -1.0, team)
    clear_matrix(left)
    clear_matrix(right)
    for at in range(t.rows):
        t[at, at] = -1 if at < count else 1
    if form.is_refined and 0 < count < t.rows:
        _refine_sign(t, form, spare, team)
    return NO_FAILURE


@inline
def _refine_sign(sign: Matrix, form: Form, spare: Squares, team: Team) -> None:
    """T is in the first square. With N = S T, the derivative L of the sign S has N L + L N = E - S E S."""
    change = find_defect(form.a, spare[0], form.z, Squares(spare[1].data, sign.rows), team)
    product = spare[2]
    multiply(product, SET, sign, change, team)
    multiply(change, SUBTRACT, product, sign, team)
    multiply(product, SET, sign, spare[0], team)
    solve_sylvester(product, 1, product, change, -1.0, team)
    add_if_small(sign, change, 0.0)


@kernel
def _put_last(t: Matrix, z: Matrix, room: Pointer, team: Team) -> int:
    """Sort by the flags that begin the room. Return how many are not set, or -1 on failure."""
    keys, count = as_pointer(room, 0), t.rows
    for at in range(t.rows):
        count -= keys[at]
    is_sorted = reorder(t, z, keys, room + indices_room(room, t.rows), team)
    return count if is_sorted and not team.should_stop(0) else -1
