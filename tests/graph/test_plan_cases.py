"""Plans against the interpreter: for the table of cases, and for programs that are drawn at random."""

import random

import pytest

import numr as nr
from tests.autograd.test_cases import as_function
from tests.support.cases import Values, all_cases
from tests.support.derivatives import drawn
from tests.support.plans import checked_plan

_CASES = [x for x in all_cases() if any(isinstance(each, Values) for each in x.inputs)]
#: Each fused kernel has to be compiled, so only one row in so many runs every day.
_SAMPLED = 60


@pytest.mark.parametrize("mode", ["exact", pytest.param("fast", marks=pytest.mark.full)])
@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=str(case), marks=[pytest.mark.full] if at % _SAMPLED else [])
        for at, case in enumerate(_CASES)
        if not case.slopes.unrecordable
    ],
)
def test_a_plan_gives_what_its_graph_does(case, mode):
    dtype = next((x for x in ("float64", "complex128", "int32") if x in case.dtypes), case.dtypes[0])
    function, arrays = as_function(case, dtype)
    with nr.numerics(mode):
        checked_plan(function, *arrays, epsilons=0 if mode == "exact" else 2 * case.epsilons)


def _write(rng, x, y):
    """It changes a copy, or else an array that other values may be views of."""
    target = x if x.flags.writeable and rng.random() < 0.7 else x.copy()
    if rng.random() < 0.5:
        target[rng.randrange(4)] = y[rng.randrange(4)]
    else:
        target[1:] += y[rng.choice([slice(1, None), slice(3)])]
    return target


def _scatter(rng, x, y):
    (target := x.copy())[nr.asarray(rng.sample(range(4), 2))] = y[:2]
    return target


#: Each makes a 4 by 4 matrix from two.
_MOVES = (
    lambda _, x, y: x + y,
    lambda _, x, y: x - y[0],
    lambda _, x, y: x * (y[:, :1] < 1),
    lambda _, x, y: (x.reshape(2, 8) - y.reshape(2, 8)).reshape(4, 4),
    lambda _, x, y: x.T,
    lambda _, x, y: x[::-1],
    lambda _, x, y: x.copy(),
    lambda _, x, y: nr.broadcast_to(y[1] + y[2], (4, 4)),
    lambda rng, x, y: x - y.max(axis=rng.randrange(2), keepdims=True),
    lambda _, x, y: nr.sort(x, axis=0),
    _write,
    _scatter,
)


def random_program(seed):
    """Its arithmetic is free of sums in any order, so even a fast plan must give the same bits."""

    def program(*arguments):
        rng, values = random.Random(seed), [x.copy() for x in arguments]
        for _ in range(rng.randrange(4, 20)):
            values.append(rng.choice(_MOVES)(rng, rng.choice(values[-3:]), rng.choice(values)))
        return values[-1], *rng.sample(values, rng.randrange(3))

    return program


@pytest.mark.parametrize("seed", [pytest.param(x, marks=[pytest.mark.full] * (x > 2)) for x in range(60)])
def test_a_random_program(seed):
    checked_plan(random_program(seed), *drawn((4, 4), (4, 4)))
