"""Conversion, questions about dtypes and memory, and contractions."""

from tests.support.cases import Case, Slopes


def _orders(xp, a):
    results = [xp.asfortranarray(a), xp.asanyarray(a.T, order="C"), xp.array(a, order="F", ndmin=3)]
    return [*results, *(x.strides[-2:] == (x.itemsize, 3 * x.itemsize) for x in results)]


def _promotions(xp, a):
    common = xp.result_type(a, "complex64", 1.0), xp.promote_types(a.dtype, "float64")
    return [*map(str, common), xp.can_cast(a.dtype, "float32"), xp.can_cast(a.dtype, "int8", "same_kind")]


def _kinds(xp, a):
    return [xp.isdtype(a.dtype, ("bool", "real floating")), xp.issubdtype(a.dtype, xp.inexact)]


def _overlaps(xp, a):
    return [ask(a[:, ::2], b) for ask in (xp.shares_memory, xp.may_share_memory) for b in (a[:, 1::2], a[1])]


CASES = [
    Case("asfortranarray asanyarray array", _orders),
    Case("asarray", lambda xp, a: xp.asarray([[a[0, 1], a[2, 3]], a[1, :2]]), label="of a list"),
    Case("from_dlpack", lambda xp, a: xp.from_dlpack(a[::-1], copy=True)),
    Case("result_type promote_types can_cast", _promotions),
    Case("isdtype issubdtype", _kinds),
    Case("seterr geterr", lambda xp: sorted(xp.seterr(**xp.geterr())), inputs=(), dtypes=("float32",)),
    Case("shares_memory may_share_memory", _overlaps, slopes=Slopes(fixed=(0,))),
]
