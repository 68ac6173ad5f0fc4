"""The Bessel, Airy, elliptic and hypergeometric functions, beside SciPy's."""

from . import special
from .special import LIBRARIES, _even

_WIDE, _UNIT, _SIGNED = _even(0, 30), _even(0, 1), _even(-1, 1)
_OPERANDS = {
    "j0 j1 y0 y1 i0 i1 i0e i1e k0 k1 k0e k1e": (_WIDE,),
    "jv yv iv ive kv kve": (_even(0, 10), _WIDE),
    "airy fresnel": (_even(-10, 10),),
    "ellipk ellipe": (_UNIT,),
    "ellipkinc ellipeinc": (_even(0, 3), _UNIT),
    "hyp1f1": (1.3, 2.7, _even(-20, 20)),
    "hyp2f1": (1.3, 0.6, 2.7, _SIGNED),
}


class Bessel(special.Special):
    cases = {
        **{name: operands for names, operands in _OPERANDS.items() for name in names.split()},
        "j0 float32": (_even(0, 30, dtype="float32"),),
        "jv order 3": (3, _WIDE),
        "jv order 200": (200, _even(100, 400)),
        "iv small arguments": (1, _even(0, 2)),
        "kv half an order": (0.5, _WIDE),
        "hyp1f1 small arguments": (0.5, 1.5, _SIGNED),
        "hyp1f1 large arguments": (0.5, 1.5, _even(-500, 0)),
        "hyp1f1 any parameters": (_even(-10, 10), _even(0, 10), _even(-20, 20)),
        "hyp1f1 polynomial": (-20, 1.5, _WIDE),
        "hyp2f1 small arguments": (1.3, 0.6, 2.7, _even(0, 0.5)),
        "hyp2f1 logarithmic": (0.5, 0.5, 1, _UNIT),
        "hyp2f1 far left": (1.3, 0.6, 2.7, _even(-100, 0)),
        "hyp2f1 positive parameters": (_even(0, 5), _even(0, 5), _even(0, 5), _SIGNED),
        "hyp2f1 any parameters": (_even(-10, 10), _even(-10, 10), _even(0, 10), _SIGNED),
        "hyp2f1 polynomial": (-10, 11, 1, _UNIT),
    }
    params = (list(LIBRARIES), list(cases))
