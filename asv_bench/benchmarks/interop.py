"""Conversion, beside NumPy's."""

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
