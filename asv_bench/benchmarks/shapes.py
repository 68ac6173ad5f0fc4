"""Making and rearranging arrays, each beside NumPy's."""

from ._table import _Table

SQUARE = (1000, 1000)


def _counts(rng):
    return rng.integers(0, 5, 10**5)


def _positions(rng):
    return rng.integers(0, 10**5, 1000)


class Create(_Table):
    cases = {
        "empty 8": (lambda xp: xp.empty(8), "f8"),
        "zeros 8": (lambda xp: xp.zeros(8), "f8"),
        "zeros_like 8": (lambda xp, a: xp.zeros_like(a), "f8", 8),
        "ones 8": (lambda xp: xp.ones(8), "f8"),
        "full 8": (lambda xp: xp.full(8, 2.5), "f8"),
        "full 1e6": (lambda xp: xp.full(10**6, 2.5), "f8"),
        "arange 8": (lambda xp: xp.arange(8), "f8"),
        "arange 1e5": (lambda xp: xp.arange(10**5), "f8"),
        "arange by 0.1 1e6": (lambda xp: xp.arange(0, 10**5, 0.1), "f8"),
        "linspace 8": (lambda xp: xp.linspace(0, 1, 8), "f8"),
        "linspace 1e6": (lambda xp: xp.linspace(0, 1, 10**6), "f8"),
        "logspace 1e5": (lambda xp: xp.logspace(0, 3, 10**5), "f8"),
        "geomspace 1e5": (lambda xp: xp.geomspace(1, 50, 10**5), "f8"),
        "eye 3": (lambda xp: xp.eye(3), "f8"),
        "eye 1000": (lambda xp: xp.eye(1000), "f8"),
        "diag 1000": (lambda xp, a: xp.diag(a), "f8", 1000),
        "fill_diagonal 1000": (lambda xp, a: xp.fill_diagonal(a, 0), "f8", SQUARE),
        "tri 1000": (lambda xp: xp.tri(1000), "f8"),
        "tril 3": (lambda xp, a: xp.tril(a), "f8", (3, 3)),
        "tril 1000": (lambda xp, a: xp.tril(a), "f8", SQUARE),
        "triu_indices 1000": (lambda xp: xp.triu_indices(1000), "f8"),
        "meshgrid 8": (lambda xp, a: xp.meshgrid(a, a), "f8", 8),
        "meshgrid 1000": (lambda xp, a: xp.meshgrid(a, a), "f8", 1000),
        "indices 1000^2": (lambda xp: xp.indices(SQUARE), "f8"),
        "vander 1e5 by 6": (lambda xp, a: xp.vander(a, 6), "f8", 10**5),
    }


class Views(_Table):
    cases = {
        "reshape": (lambda xp, a: a.reshape(-1, 2), "f8", (4, 4)),
        "T": (lambda xp, a: a.T, "f8", (4, 4)),
        "ravel": (lambda xp, a: a.ravel(), "f8", (4, 4)),
        "expand_dims": (lambda xp, a: xp.expand_dims(a, 0), "f8", (4, 4)),
        "squeeze": (lambda xp, a: xp.squeeze(a), "f8", (4, 1)),
        "moveaxis": (lambda xp, a: xp.moveaxis(a, 0, -1), "f8", (4, 4)),
        "diagonal": (lambda xp, a: xp.diagonal(a), "f8", (4, 4)),
        "split": (lambda xp, a: xp.split(a, 4), "f8", (4, 4)),
    }


class Rearrange(_Table):
    cases = {
        "concatenate 8": (lambda xp, a, b: xp.concatenate([a, b]), "f8", 8, 8),
        "concatenate 1e6": (lambda xp, a, b: xp.concatenate([a, b]), "f8", 10**6, 10**6),
        "concatenate 2000 of 8": (lambda xp, a: xp.concatenate([a] * 2000), "f8", 8),
        "stack 2000 of 8": (lambda xp, a: xp.stack([a] * 2000), "f8", 8),
        "column_stack 1e5 by 3": (lambda xp, a: xp.column_stack([a, a, a]), "f8", 10**5),
        "hstack 1000^2": (lambda xp, a: xp.hstack([a, a]), "f8", SQUARE),
        "block 500^2": (lambda xp, a: xp.block([[a, a], [a, a]]), "f8", (500, 500)),
        "tile 1000 by 1000": (lambda xp, a: xp.tile(a, 1000), "f8", 1000),
        "tile 3 by 1e5": (lambda xp, a: xp.tile(a, 10**5), "f8", 3),
        "repeat 1e5 by 3": (lambda xp, a: xp.repeat(a, 3), "f8", 10**5),
        "repeat 1e5 by counts": (lambda xp, a, counts: xp.repeat(a, counts), "f8", 10**5, _counts),
        "roll 8": (lambda xp, a: xp.roll(a, 1), "f8", 8),
        "roll 1000^2": (lambda xp, a: xp.roll(a, 1, 1), "f8", SQUARE),
        "pad 8": (lambda xp, a: xp.pad(a, 1), "f8", 8),
        "pad reflect 1000^2": (lambda xp, a: xp.pad(a, 3, "reflect"), "f8", SQUARE),
        "append 8": (lambda xp, a: xp.append(a, 1.0), "f8", 8),
        "insert 1e5": (lambda xp, a, at: xp.insert(a, at, 0), "f8", 10**5, _positions),
        "delete 1e5": (lambda xp, a, at: xp.delete(a, at), "f8", 10**5, _positions),
        "resize 1e6": (lambda xp, a: xp.resize(a, 10**6), "f8", 999),
    }
