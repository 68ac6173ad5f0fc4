"""Integer contractions, against Python's own integers."""

import inspect
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numr as nr
from numr.contract import matmul_output_dtype
from tests.support.saturation import QUICK, assert_clamped_once, integers_of

LEAST, GREATEST = -(2**63), 2**63 - 1


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        (nr.int8, nr.int8, None),
        (nr.uint32, nr.uint32, None),
        (nr.int64, nr.int64, None),
        (nr.uint64, nr.uint64, None),
        (nr.uint64, nr.int64, nr.int64),
    ],
)
@QUICK
@given(data=st.data())
def test_fused_sums_are_exact_and_clamped_once(left, right, result, data):
    pairs = data.draw(st.lists(st.tuples(integers_of(left), integers_of(right)), min_size=2, max_size=40))
    a, b = (
        nr.asarray([x, x], dtype) for x, dtype in zip(zip(*pairs, strict=True), (left, right), strict=True)
    )
    products, dtype = [x * y for x, y in pairs], result or matmul_output_dtype(left, right)
    assert_clamped_once([sum(products)] * 2, dtype, partial(nr.vecdot, dtype=result), a, b)
    assert_clamped_once(products, dtype, partial(nr.einsum, dtype=result), "i,i->i", a[0], b[0])


def test_a_large_outer_product_clamps_too():
    x = nr.arange(-200, 200, dtype="int16")
    with pytest.warns(nr.SaturationWarning, match="^einsum: "):
        result = nr.einsum("i,j->ji", x, x[1:])
    assert result.tolist() == np.outer(range(-199, 200), range(-200, 200)).clip(-32768, 32767).tolist()


def test_huge_products_may_cancel():
    a = nr.asarray([LEAST] * 500 + [GREATEST] * 500 + [1] * 500 + [7])
    b = nr.asarray([GREATEST] * 1500 + [-6])
    assert nr.einsum("i,i", a, b) == nr.vdot(a, b) == nr.dot(a, b) == -42


@pytest.mark.parametrize("name", ["dot", "inner", "vdot", "tensordot", "vecdot", "matvec", "vecmat"])
def test_int8_widens_and_a_clamp_names_the_function(name):
    x = nr.full((2, 2), 100, "int8")
    assert getattr(nr, name)(x, x).dtype == nr.int32
    with pytest.warns(nr.SaturationWarning, match=f"^{name}: ") as caught:
        assert (getattr(nr, name)(x.astype("int16") * 2, x) == 32767).all()
    assert "dtype=" in str(caught[0].message)
    assert ("pass a wider dtype=" in str(caught[0].message)) == (
        "dtype" in inspect.signature(getattr(nr, name)).parameters
    )


@pytest.mark.parametrize("function", [nr.matmul, nr.vecdot, nr.matvec])
def test_dtype_and_out_mean_the_same_to_every_product(function):
    def call(a, stored, **options):
        return function(a, a[0], nr.empty(2, stored), **options)

    x = nr.full((2, 2), 200, "int16")
    assert_clamped_once([80000] * 2, nr.int16, partial(call, x, "int16", dtype="int64"))
    assert call(x, "int64").tolist() == call(x, "float64").tolist() == [80000] * 2
    assert call(x > 0, "int64").tolist() == [1] * 2
    with pytest.warns(nr.SaturationWarning):
        assert call(x, "int64", dtype="int16").tolist() == [32767] * 2


def test_dtype_or_out_gives_room():
    x = nr.full((2, 3), 200, "uint8")
    assert nr.einsum("ij,kj->ik", x, x, dtype="int32").tolist() == [[120000] * 2] * 2
    assert nr.dot(x, x[0], nr.empty(2, "int64")).tolist() == [120000] * 2
    assert_clamped_once([127] * 2, nr.int8, partial(nr.einsum, dtype="int8"), "ij->i", [[200, -73]] * 2)
    assert_clamped_once([600] * 2, nr.uint8, nr.einsum, "ij->i", x)


def test_an_operand_that_is_summed_alone_does_not_clamp_early():
    big, signs = nr.full(3, 30000, "int16"), nr.asarray([[1, -1], [-1, 2]], "int16")
    assert_clamped_once([0, 90000], nr.int16, nr.einsum, "i,jk->j", big, signs)
    assert_clamped_once([0, 3 * GREATEST], nr.int64, nr.einsum, "i,jk->j", nr.full(3, GREATEST), signs)


def test_only_the_last_of_several_steps_clamps():
    x, signs = nr.full((2, 2), 200, "int16"), nr.asarray([[1, 1], [-1, 0]], "int16")
    path = ["einsum_path", (0, 1), (0, 1)]
    assert_clamped_once([0, 80000], nr.int16, nr.einsum, "j,jk,kl", x[0], x, signs, optimize=path)
    assert_clamped_once([0, 80000], nr.int16, nr.linalg.multi_dot, [x[0], x, signs])
    nilpotent = nr.asarray([[0, 300, 0], [0, 0, 300], [0, 0, 0]], "int16")
    assert not nr.linalg.matrix_power(nilpotent, 4).any()
    with pytest.warns(nr.SaturationWarning, match="^matrix_power: "):
        assert nr.linalg.matrix_power(nilpotent, 2)[0, 2] == 32767


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("einsum", lambda x: nr.einsum("ij,jk,kl", x, x, x)),
        ("einsum", lambda x: nr.einsum("ij,ij,ij", x, x, x)),
        ("einsum", lambda x: nr.einsum("ij,k,k->", x, x[0] * 0, x[0])),
        ("multi_dot", lambda x: nr.linalg.multi_dot([x, x, x])),
        ("matrix_power", lambda x: nr.linalg.matrix_power(x, 3)),
    ],
)
def test_an_intermediate_beyond_int64_is_an_error(name, call):
    with pytest.raises(OverflowError, match=f"^{name}: .*int64"):
        call(nr.full((2, 2), 2**62))


def test_bools_are_or_and_unless_they_meet_numbers():
    mask, ones = np.array([[True, True], [False, True]]), np.ones(2, int)
    for arguments in [("ij,ij->j", mask, mask), ("ij->j", mask), ("ij,jk,kl", mask, mask, mask)]:
        np.testing.assert_array_equal(np.asarray(nr.einsum(*arguments)), np.einsum(*arguments), strict=True)
    assert nr.einsum("ij,ij->j", mask, mask, out=np.empty(2, int)).tolist() == [1, 2]
    path = ["einsum_path", (0, 1), (0, 1)]
    assert nr.einsum("ij,jk,k", mask, mask, ones, optimize=path).tolist() == [3, 1]
    assert nr.einsum("ij,k->k", mask, ones).tolist() == [3, 3]
