import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from numr.contract import complex64, float16, float32, float64, int8, int32, uint8
from numr.scalar import coefficients, functions, python_source, record
from numr.scalar.casts import cast
from numr.scalar.language import branch, constant, lookup, loop, select
from tests.support.numpy_lanes import evaluate

ROOT = Path(__file__).parents[2]


def python_output(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, cwd=ROOT, env=os.environ | environment, encoding="utf-8")


def test_an_expression_knows_its_dtypes():
    expression = record(lambda z, x: (cast(z, float16), x), complex64, int8)
    assert (expression.inputs, expression.outputs) == ((complex64, int8), (float16, int8))


def test_expressions_are_equal_when_their_steps_are():
    def plus(number):
        return record(lambda x: x + number, float32)

    assert len({plus(0.0), plus(0.0), plus(-0.0), record(lambda x: x + 0.0, float64)}) == 3


def test_repr_is_the_same_in_another_process():
    script = "from numr import contract, scalar; from numr.scalar.functions import sin\n"
    script += "print(scalar.record(sin, contract.complex64))"
    assert python_output("-c", script, PYTHONHASHSEED="7").strip() == repr(record(functions.sin, complex64))


def test_repeated_and_unused_steps_are_dropped():
    source = python_source(record(lambda x: (x / x, x * x + x * x)[1], float64))
    assert (source.count("multiply"), source.count("divide")) == (1, 0)


@pytest.mark.parametrize(
    ("mistake", "dtypes"),
    [
        (lambda a, b: a + b, (float32, float64)),
        (lambda a: a * 0.5, (int32,)),
        (lambda a: a + 256, (uint8,)),
        (lambda a: a / a, (int32,)),
        (lambda a: a if a > 0 else -a, (float32,)),
        (lambda a: select(a, a, a), (float32,)),
        (lambda a, b: branch(a > 0, lambda: (b,), (a,)), (float32, float64)),
    ],
)
def test_nothing_converts_silently(mistake, dtypes):
    with pytest.raises(TypeError):
        record(mistake, *dtypes)


def test_a_step_inside_a_branch_is_not_reused_after_it():
    def function(x):
        (inside,) = branch(x > 1, lambda: (x * x,), (x,))
        return inside + x * x

    assert evaluate(function, np.array([1, 3], np.int32)).tolist() == [2, 18]


def test_each_lane_leaves_a_loop_by_itself_or_at_the_limit():
    def halvings(x):
        return loop(lambda x, _: x > 1, lambda x, n: (x >> 1, n + 1), (x, constant(int32, 0)), 5)[1]

    assert evaluate(halvings, np.array([1, 2, 9, 2**20], np.int32)).tolist() == [0, 1, 3, 5]


def test_lookup_stays_inside_its_table():
    indices = np.array([0, 1, 2, 3, -1], np.int32)
    assert evaluate(lambda i: lookup(float32, [0.5, 2, 4], i), indices).tolist() == [0.5, 2, 4, 4, 4]


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "sqrt", "absolute"])
def test_single_precision_needs_no_float64(name):
    assert "float64" not in repr(record(getattr(functions, name), complex64))


def test_the_coefficients_are_what_the_script_fits():
    fitted = python_output("scripts/fit_polynomials.py", PYTHONIOENCODING="utf-8")
    assert fitted == Path(coefficients.__file__).read_text(encoding="utf-8")
