import inspect
import pickle

import numpy as np
import pytest

import numr as nr
from tests.support.numbers import assert_same

SHARED = [
    x for x in nr.__all__ if isinstance(getattr(np, x, None), np.ufunc) and not getattr(np, x).signature
]


@pytest.mark.parametrize("name", SHARED)
def test_each_of_numpys_ufuncs_is_a_plain_function_with_its_attributes(name):
    ours, theirs = getattr(nr, name), getattr(np, name)
    assert inspect.isfunction(ours)
    assert pickle.loads(pickle.dumps(ours)) is ours
    assert (ours.nin, ours.nout, ours.identity) == (theirs.nin, theirs.nout, theirs.identity)


def test_outer_takes_any_shapes_and_the_keywords():
    a, b = np.arange(6.0).reshape(2, 3), np.arange(4.0)
    assert_same(nr.subtract.outer(a, b), np.subtract.outer(a, b))
    assert_same(nr.subtract.outer(2.0, 3.0), np.subtract.outer(2.0, 3.0))
    out = nr.ones((4, 4))
    assert nr.subtract.outer(b, b, out=out, where=b > 1) is out
    assert_same(out, np.where(b > 1, np.subtract.outer(b, b), 1))
    assert [x.tolist() for x in nr.divmod.outer([7], [2, 3])] == [[[3, 2]], [[1, 1]]]


def test_the_methods_pass_on_their_arguments():
    x, out = nr.asarray([[1.0, 2.0], [3.0, 4.0]]), nr.zeros((2, 1))
    assert nr.add.reduce(x).tolist() == [4, 6]
    assert nr.add.reduce(x, 1, None, (out,), True, 10, [True, False]) is out
    assert out.tolist() == [[11], [13]]
    assert nr.add.accumulate(x, axis=1).tolist() == [[1, 3], [3, 7]]
    assert nr.add.reduceat(x, [0], axis=1).tolist() == [[3], [7]]
    assert nr.add.at(x, ([0, 0], [1, 1]), 5) is None
    assert x.tolist() == [[1, 12], [3, 4]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nr.negative.reduce(x), "negative.reduce: only a function of two operands"),
        (lambda x: nr.divmod.accumulate(x), "divmod.accumulate: only .* one result"),
        (lambda x: nr.fma.reduceat(x, [0]), "fma.reduceat: only"),
        (lambda x: nr.abs.outer(x, x), "abs.outer: only"),
        (lambda x: nr.modf.at(x, [0]), "modf.at: only"),
        (lambda x: nr.add.at(x, [0]), "a second operand is needed"),
        (lambda x: nr.abs.at(x, [0], 1), "there is no second operand"),
    ],
)
def test_a_method_needs_the_right_number_of_operands(call, message):
    with pytest.raises(ValueError, match=message):
        call(nr.ones(2))
