"""What the tests of a GPU's convolutions share."""

import itertools
from typing import NamedTuple

import numpy as np

import numr as nr
from numr.core.apply import apply
from numr.core.primitives.windows import Convolution, Geometry
from numr.ops.windows import convolution
from numr.ops.windows.geometry import fitted, result_size
from tests.support.gpu.products import fetched, placed, small_numbers

#: Each primitive's op, and which of x, w and y it takes and gives.
FACES = {
    "forward": (convolution.CONVOLVE_IMAGES, "xwy"),
    "transposed": (convolution.CONVOLVE_TRANSPOSED, "ywx"),
    "weights": (convolution.CONVOLVE_FOR_WEIGHTS, "xyw"),
}


class Layer(NamedTuple):
    x: tuple[int, ...]
    w: tuple[int, ...]
    strides: tuple[int, int] = (1, 1)
    padding: tuple[int, int] = (0, 0)
    dilations: tuple[int, int] = (1, 1)

    @property
    def geometry(self):
        groups = self.x[1] // self.w[1]
        return fitted(Geometry(self.strides, self.padding, self.padding, self.dilations, groups), *self[:2])

    @property
    def y(self):
        return self.x[0], self.w[0], *result_size(self.geometry, self.x, self.w)


def by_numpy(layer, roles, first, second):
    """Sum the trilinear form one tap at a time."""
    given = dict(zip(roles, (first, second, np.zeros(getattr(layer, roles[2]))), strict=True))
    groups, (top, left) = layer.geometry.groups, layer.padding
    padded = np.pad(given["x"], [(0, 0), (0, 0), (top, top), (left, left)])
    x, y = (a.reshape(len(a), groups, -1, *a.shape[2:]) for a in (padded, given["y"]))
    w = given["w"].reshape(groups, -1, *layer.w[1:])
    axes = {"x": "ngcpq", "w": "goc", "y": "ngopq"}
    for tap in itertools.product(*map(range, layer.w[2:])):
        rows, columns = (
            slice(at * dilation, at * dilation + (count - 1) * stride + 1, stride)
            for at, dilation, stride, count in zip(
                tap, layer.dilations, layer.strides, layer.y[2:], strict=True
            )
        )
        met = {"x": x[..., rows, columns], "w": w[(..., *tap)], "y": y}
        met[roles[2]] += np.einsum("{},{}->{}".format(*map(axes.get, roles)), *map(met.get, roles[:2]))
    given["x"] = padded[:, :, top : top + layer.x[2], left : left + layer.x[3]]
    return given[roles[2]]


def laid_out(values, dtype, gpu, layout):
    if layout == "channels last":
        return placed(values.transpose(0, 2, 3, 1), dtype, gpu).transpose(0, 3, 1, 2)
    return placed(values, dtype, gpu, layout)


def check(gpu, face, layer, dtype="float32", layouts=("rows", "rows"), has_bias=False):
    """The terms are small whole numbers, so every sum is exact, and is rounded once."""
    op, roles = FACES[face]
    values = [small_numbers(getattr(layer, role), dtype, seed) for seed, role in enumerate(roles[:2])]
    operands = [laid_out(x, dtype, gpu, layout) for x, layout in zip(values, layouts, strict=True)]
    expected, epilogue = by_numpy(layer, roles, *values), None
    if has_bias and face != "weights":
        bias = small_numbers((expected.shape[1], 1, 1), dtype, 2)
        operands.append(placed(bias, dtype, gpu))
        expected, epilogue = expected + bias, convolution.adding_bias(nr.dtype(dtype))
    with nr.tally() as counts:
        result = apply(op, Convolution(layer.geometry, epilogue), *operands)
    assert counts.kernels.total() == 1
    assert not counts.transfers
    np.testing.assert_array_equal(fetched(result), fetched(placed(expected, dtype, "cpu")), strict=True)
