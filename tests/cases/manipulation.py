"""Views, and copies that rearrange."""

import numpy as np

from tests.support.cases import ORDERED, REAL, Case, Slopes, Values

CUBE, VECTOR, MATRIX = Values((4, 2, 6)), Values((7,)), Values((3, 5))
PAIR = (MATRIX, MATRIX)


def _joined(xp, a, b):
    out = xp.empty_like(a, shape=(3, 10))
    return [
        xp.concatenate([a, b[:1], a[::-1]]),
        xp.concat((a, b.T), axis=None),
        xp.concatenate([a, b], -1, out),
        out,
    ]


def _padded(*modes, **keywords):
    return lambda xp, a: [xp.pad(a, ((1, 8), (11, 2)), mode, **keywords) for mode in modes]


def _questions(xp, a):
    return [xp.shape(a), xp.ndim(a), xp.size(a), xp.size(a, 1), xp.iterable(a), xp.isscalar(a[0, 0])]


def _trimmed(xp, a):
    padded = xp.pad(a, (2, 3))
    return [xp.trim_zeros(padded), xp.trim_zeros(padded, "f"), xp.trim_zeros(padded[:2])]


CASES = [
    Case(
        "reshape ravel",
        lambda xp, a: [
            xp.reshape(a, (-1, 3)),
            xp.reshape(a, (6, 8), order="F"),
            xp.ravel(a.T),
            xp.ravel(a, "F"),
        ],
        (CUBE,),
    ),
    Case(
        "transpose permute_dims matrix_transpose swapaxes",
        lambda xp, a: [
            xp.transpose(a),
            xp.permute_dims(a, (1, 2, 0)),
            xp.matrix_transpose(a),
            xp.swapaxes(a, 0, 1),
        ],
        (CUBE,),
    ),
    Case("moveaxis rollaxis", lambda xp, a: [xp.moveaxis(a, (0, 1), (-1, 0)), xp.rollaxis(a, 0, 2)], (CUBE,)),
    Case("expand_dims squeeze", lambda xp, a: [xp.expand_dims(a, (0, 2)), xp.squeeze(a[:1, :1], 0)]),
    Case(
        "broadcast_to broadcast_arrays broadcast_shapes",
        lambda xp, a: [
            xp.broadcast_to(a, (2, 3, 37)),
            xp.broadcast_arrays(a[:, :1], a[0]),
            xp.broadcast_shapes(a.shape, (2, 1, 1)),
        ],
    ),
    Case(
        "atleast_1d atleast_2d atleast_3d",
        lambda xp, a: [f(a[0, 0], a[0], a) for f in (xp.atleast_1d, xp.atleast_2d, xp.atleast_3d)],
    ),
    Case(
        "flip flipud fliplr", lambda xp, a: [xp.flip(a), xp.flip(a, -1), xp.flipud(a), xp.fliplr(a)], (CUBE,)
    ),
    Case("rot90", lambda xp, a: [xp.rot90(a, k, (2, 0)) for k in range(-1, 4)], (CUBE,)),
    Case("diagonal", lambda xp, a: [xp.diagonal(a, k, 2, 0) for k in (-9, -1, 0, 2)], (CUBE,)),
    Case(
        "sliding_window_view",
        lambda xp, a: xp.lib.stride_tricks.sliding_window_view(a[::-1], (2, 3), (0, -1)),
        (CUBE,),
    ),
    Case("concatenate concat", _joined, PAIR),
    Case(
        "concatenate",
        lambda xp, a, b: xp.concatenate([a, b], dtype="complex64", casting="unsafe"),
        PAIR,
        label="cast",
        slopes=Slopes(fixed=(0, 1)),
    ),
    Case("stack", lambda xp, a, b: [xp.stack([a, b], -1), xp.stack([a[0, 0], b[0, 0]]), xp.stack(a)], PAIR),
    Case(
        "vstack hstack dstack column_stack",
        lambda xp, a, b: [
            *(
                f(x)
                for f in (xp.vstack, xp.hstack, xp.dstack, xp.column_stack)
                for x in ([a, b], [a[0], b[0]])
            ),
            xp.vstack([a, b[0]]),
            xp.column_stack([a, b[:, 0]]),
        ],
        PAIR,
    ),
    Case("block", lambda xp, a, b: xp.block([[a, b[:, :2]], [b[0, :2], a[0]]]), PAIR),
    Case("unstack", lambda xp, a: xp.unstack(a, axis=1), (CUBE,)),
    Case(
        "split array_split hsplit vsplit dsplit",
        lambda xp, a: [
            xp.split(a, [1, 9], -1),
            xp.array_split(a, 3),
            xp.hsplit(a, 2),
            xp.vsplit(a, 2),
            xp.dsplit(a, 3),
        ],
        (CUBE,),
    ),
    Case("tile", lambda xp, a: [xp.tile(a, 2), xp.tile(a, (2, 1, 3)), xp.tile(a[0, 0], 3)]),
    Case("repeat", lambda xp, a: [xp.repeat(a, 2), xp.repeat(a, 3, axis=0)]),
    Case(
        "repeat",
        lambda xp, a, counts: xp.repeat(a, counts, axis=1),
        (MATRIX, np.array([0, 2, 0, 3, 0])),
        reads_device=True,
        label="counts",
    ),
    Case("roll", lambda xp, a: [xp.roll(a, 5), xp.roll(a, -1, 2), xp.roll(a, (1, 9), (0, 2))], (CUBE,)),
    Case("pad", _padded("constant", "edge", "reflect", "symmetric", "wrap"), (MATRIX,)),
    Case("pad", _padded("maximum", "minimum", stat_length=2), (MATRIX,), ORDERED, label="extremes"),
    Case(
        "pad",
        _padded("mean", "median"),
        (MATRIX,),
        ("float32", "float64", "int32"),
        epsilons=4,
        label="averages",
    ),
    Case("pad", _padded("linear_ramp", end_values=1), (MATRIX,), REAL[:2], epsilons=4, label="ramp"),
    Case("append", lambda xp, a, b: [xp.append(a, b[0]), xp.append(a, b, 1)], PAIR),
    Case(
        "insert",
        lambda xp, a, b: [xp.insert(a, 1, b[:, 0], 1), xp.insert(a, [3, 0, 3], b, 0), xp.insert(a, -1, 1)],
        PAIR,
        reads_device=True,
    ),
    Case(
        "delete",
        lambda xp, a: [xp.delete(a, -1, 0), xp.delete(a, [0, 4, 0], 1), xp.delete(a, slice(1, None, 3))],
        reads_device=True,
    ),
    Case("resize", lambda xp, a: [xp.resize(a, (5, 7)), xp.resize(a, 4)], (MATRIX,)),
    Case("trim_zeros", _trimmed, (VECTOR,), reads_device=True, slopes=Slopes(unrecordable="trim_zeros")),
    Case("shape ndim size iterable isscalar", _questions),
    Case("ndindex ndenumerate", lambda xp, a: [list(xp.ndindex(2, 3)), list(xp.ndenumerate(a))], (MATRIX,)),
    Case("apply_along_axis", lambda xp, a: xp.apply_along_axis(xp.diag, 1, a, k=1), (CUBE,)),
    Case(
        "vectorize",
        lambda xp, a, b: xp.vectorize(max, otypes=["float32"])(a, b[0]),
        PAIR,
        ("float32",),
        reads_device=True,
        slopes=Slopes(fixed=(0, 1)),
    ),
]
