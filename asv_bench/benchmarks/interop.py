"""Conversion and contractions, each beside NumPy's."""

import numpy as np

from ._table import _Table

_NUMBERS = np.random.default_rng(0).random(90_000)
_FLAT, _NESTED = _NUMBERS.tolist(), _NUMBERS.reshape(300, 300).tolist()


class Conversion(_Table):
    cases = {
        "asarray of an ndarray": (lambda xp: xp.asarray(_NUMBERS), "f8"),
        "array of a list 9e4": (lambda xp: xp.array(_FLAT), "f8"),
        "array of lists 300^2": (lambda xp: xp.array(_NESTED), "f8"),
        "array of rows 300^2": (lambda xp, a: xp.array(list(a)), "f8", (300, 300)),
        "asfortranarray 1000^2": (lambda xp, a: xp.asfortranarray(a), "f8", (1000, 1000)),
    }


class Contraction(_Table):
    cases = {
        "tensordot 40^3": (lambda xp, a: xp.tensordot(a, a, ([0, 2], [1, 0])), "f8", (40, 40, 40)),
        "vecdot 1e5": (lambda xp, a, b: xp.vecdot(a, b), "f8", 10**5, 10**5),
        "vecdot rows 1000^2": (lambda xp, a, b: xp.vecdot(a, b), "f8", (1000, 1000), (1000, 1000)),
        "vecdot short rows": (lambda xp, a, b: xp.vecdot(a, b), "f8", (10**5, 3), (10**5, 3)),
        "vecdot columns 1000^2": (lambda xp, a, b: xp.vecdot(a, b, axis=0), "f8", (1000, 1000), (1000, 1000)),
    }
