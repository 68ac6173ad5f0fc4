import numpy as np
import pytest

import numr as nr
from numr.ops.summation import evaluation
from tests.support.processes import output_of
from tests.support.whole import assert_identical, whole_numbers

LENGTHS = dict(zip("abijklAZ", (2, 5, 17, 18, 19, 3, 4, 0), strict=True))


def operands_of(subscripts, dtype="float64"):
    terms = subscripts.split("->")[0].split(",")
    return [whole_numbers(*(LENGTHS[x] for x in term.strip()), dtype=dtype) for term in terms]


def random_call(rng):
    """Return subscripts and operands, with diagonals, ellipses, axes that broadcast and any strides."""
    lengths = dict(zip("abcdE", rng.choice([0, 1, 2, 3, 17], 5, p=[0.02, 0.1, 0.4, 0.3, 0.18]), strict=True))
    terms, operands = [], []
    for _ in range(rng.integers(1, 5)):
        term = list(rng.choice(list(lengths), rng.integers(5), replace=rng.random() < 0.3))
        own = {label: 1 if rng.random() < 0.1 else length for label, length in lengths.items()}
        shape = [own[label] for label in term]
        if rng.random() < 0.15:
            at = rng.integers(len(term) + 1)
            term[at:at], shape[at:at] = ["..."], [2, 3][rng.integers(3) :]
        terms.append("".join(term))
        operands.append(np.asarray(whole_numbers(*shape), order=rng.choice(["C", "C", "F"])))
    inputs = ",".join(terms)
    output = [label for label in lengths if label in inputs and rng.random() < 0.5] + ["..."]
    return inputs + ("->" + "".join(rng.permutation(output)) if rng.random() < 0.8 else ""), operands


def test_random_subscripts():
    rng = np.random.default_rng(0)
    for _ in range(600):
        subscripts, operands = random_call(rng)
        assert_identical(nr.einsum(subscripts, *operands), np.einsum(subscripts, *operands))


@pytest.mark.parametrize(
    ("subscripts", "kernels"),
    [
        ("ij->ji", {}),
        ("ii", {"reduce": 1}),
        ("i,j->ij", {"map": 1}),
        ("ij,ij->j", {"reduce": 1}),
        ("ijk,ik->j", {"reduce": 1}),
        ("alk,lbk->abk", {"reduce": 1}),
        ("ij,jk->ki", {"gemm": 1}),
        ("ijk,jl->ilk", {"gemm": 1}),
        ("aibk,ajbk->abij", {"gemm": 1}),
        ("ijk,jil->kl", {"gemm": 1, "map": 1}),
        ("ila,lja->ija", {"gemm": 1, "map": 2}),
        ("ijl,jk->ik", {"gemm": 1, "reduce": 1}),
        ("bij,bjk,bk->bi", {"gemm": 2}),
    ],
)
def test_each_pair_is_one_kernel_and_copies_only_if_it_must(subscripts, kernels):
    operands = operands_of(subscripts)
    with nr.tally() as counts:
        result = nr.einsum(subscripts, *operands)
    assert {name: count for (_, name), count in counts.kernels.items()} == kernels
    assert_identical(result, np.einsum(subscripts, *operands))


@pytest.mark.parametrize("subscripts", ["aA", "bA, Aa", "iZ,Zj", "iZ,j->ij", "a,b,a,b,l,l,A,A,a,b->b"])
def test_implicit_order_empty_sums_and_many_operands(subscripts):
    operands = operands_of(subscripts)
    assert_identical(nr.einsum(subscripts, *operands), np.einsum(subscripts, *operands))


def test_the_order_is_cheap_without_being_asked():
    column = nr.ones(10**6)
    assert nr.einsum("i,j,i,j", column, column, column, column) == 1e12


@pytest.mark.parametrize(
    "optimize",
    [
        True,
        None,
        "greedy",
        "optimal",
        ("greedy", 10),
        ["einsum_path", (0, 2), (1, 0)],
        ["einsum_path", (0, 1, 2)],
    ],
)
def test_every_kind_of_optimize(optimize):
    operands = operands_of("ab,bl,lA")
    assert_identical(nr.einsum("ab,bl,lA", *operands, optimize=optimize), np.einsum("ab,bl,lA", *operands))


def test_a_given_path_is_followed():
    huge, tiny = nr.asarray([1e200, 1e200]), nr.asarray([1e-200, 1e-200])
    assert nr.einsum("i,i,i", huge, huge, tiny, optimize=["einsum_path", (0, 1), (0, 1)]) == np.inf
    assert nr.einsum("i,i,i", huge, huge, tiny, optimize=["einsum_path", (1, 2), (0, 1)]) < np.inf


def test_sublists():
    a, b = operands_of("abl,lb")
    for arguments in [(a, [..., 7, 2], b, [2, 7]), (a, [0, 1, 2], b, np.array([2, 1]), [1, 0]), (b, (30, 1))]:
        assert_identical(nr.einsum(*arguments), np.einsum(*arguments))


def test_one_operand_gives_a_writable_view():
    x = nr.zeros((2, 2))
    nr.einsum("ii->i", x)[...] = 1
    nr.einsum("ij->ji", x)[0, 1] = 5
    assert x.tolist() == [[1, 0], [5, 1]]


def test_out_dtype_order_and_casting():
    a, b = operands_of("ab,bl")
    expected, out = a @ b, np.empty((2, 3))
    assert nr.einsum("ab,bl", a, b, out=out) is out
    assert out.tolist() == expected.tolist()
    assert nr.einsum("ab,bl", a, b, order="F").flags.f_contiguous
    assert nr.einsum("ab->ba", a, order="C").flags.c_contiguous
    assert nr.einsum("ba,lb", a.T, b.T, order="A").flags.f_contiguous
    for options in ({"dtype": "float32"}, {"out": np.empty((2, 3), "float32")}):
        with pytest.raises(TypeError, match="rule 'safe'"):
            nr.einsum("ab,bl", a, b, **options)
        assert np.array_equal(nr.einsum("ab,bl", a, b, casting="same_kind", **options), expected)
    assert nr.einsum("i,i", [1.5, 2.5], [2.5, 1.5], dtype=int, casting="unsafe") == 4


def test_narrow_floats_round_once():
    x, tiny = nr.full(3000, 300, "float16"), nr.asarray(2.0**-14, "float16")
    result = nr.einsum("i,i,", x, x, tiny, optimize=["einsum_path", (0, 1), (0, 1)])
    assert_identical(result, np.float16(3000 * 300 * 300 * 2.0**-14))


def test_a_repeated_call_is_not_parsed(monkeypatch):
    operands = operands_of("ab,bl,l")
    first = nr.einsum("ab,bl,l", *operands)
    monkeypatch.delattr(evaluation, "parse")
    assert nr.einsum("ab,bl,l", *operands).tolist() == first.tolist()


def test_two_operands_need_no_search():
    code = "import sys, numr; numr.einsum('i,i', [1.0, 2], [1.0, 2]); print('opt_einsum' in sys.modules)"
    assert output_of(code) == "False"


@pytest.mark.parametrize(
    ("subscripts", "position", "fault"),
    [
        ("ij,j2", 4, "'2' is not a letter"),
        ("ij, jé", 5, "'é' is not a letter"),
        ("i..,j", 1, "'.' is not a letter"),
        ("ij,jk-ik", 5, "'-' is not a letter"),
        ("...i...,j", 4, "at most one ellipsis"),
        ("ij,jk->i->k", 8, "cannot come after"),
        ("ij,jk->i,k", 8, "cannot come after"),
        ("ij,jk->ii", 8, "repeats 'i'"),
        ("ij,jk->il", 8, "'l', which no operand has"),
    ],
)
def test_a_malformed_string_says_where(subscripts, position, fault):
    with pytest.raises(ValueError, match=f"{fault}.*position {position} ") as caught:
        nr.einsum(subscripts, nr.eye(2), nr.eye(2))
    _, shown, pointer = str(caught.value).splitlines()
    assert shown[pointer.index("^") :] == subscripts[position:]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: nr.einsum(), ValueError, "needs a string"),
        (lambda a: nr.einsum("ij", dtype=float), ValueError, "for 1 operands, but there are 0"),
        (lambda a: nr.einsum("ij,jk", a), ValueError, "for 2 operands, but there are 1"),
        (lambda a: nr.einsum("i", a), ValueError, r"operand 0 has the shape \(2, 3\)"),
        (lambda a: nr.einsum("ijk...", a), ValueError, "name 3 axes"),
        (
            lambda a: nr.einsum("ij,jk", a, a),
            ValueError,
            "'j' has the length 3 in operand 0.* 2 in operand 1",
        ),
        (lambda a: nr.einsum("ii", a[:1]), ValueError, "'i' has the length 1 in operand 0"),
        (lambda a: nr.einsum("...,...", a, a.T), ValueError, "under the ellipsis"),
        (lambda a: nr.einsum("...j->j", a), ValueError, "needs '...' too"),
        (lambda a: nr.einsum(a, [0, -1]), ValueError, "negative"),
        (lambda a: nr.einsum(a, [0, 1], [2]), ValueError, "no operand has"),
        (lambda a: nr.einsum(a, [0, 1.0]), TypeError, "must be an integer"),
        (lambda a: nr.einsum(a, 0), TypeError, "a sublist is"),
        (lambda a: nr.einsum("ij", a, optimize="best"), TypeError, "not 'best'"),
        (lambda a: nr.einsum("ij,ij", a, a, optimize=["einsum_path", (0, 2)]), ValueError, "the step"),
        (lambda a: nr.einsum("ij,ij", a, a, optimize=["einsum_path"]), ValueError, "leaves 2 terms"),
        (lambda a: nr.einsum("ij", a, order="Z"), ValueError, "order must be"),
        (lambda a: nr.einsum("ij", a, casting="any"), ValueError, "casting must be"),
        (lambda a: nr.einsum("ij->i", a, out=nr.zeros(3)), ValueError, "does not fit"),
    ],
)
def test_bad_calls(call, error, message):
    with pytest.raises(error, match=message):
        call(nr.zeros((2, 3)))
