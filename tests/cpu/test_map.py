import tracemalloc

import numpy as np
import pytest

import numr as nr
from numr.contract import ALL_DTYPES, as_dtype, float32, float64, int16
from numr.scalar import functions, record
from numr.scalar.casts import cast
from numr.store.loader import load_entry
from tests.support import numpy_lanes
from tests.support.numbers import assert_same, edge_values, pairs
from tests.support.strided import random_shape, scattered, threads


def compiled(expression, *inputs):
    outputs = [np.empty(inputs[0].shape, dtype.storage) for dtype in expression.outputs]
    load_entry("numr.cpu.map.kernel", "map_entry", expression)(*inputs, *outputs)
    return outputs


def hard_values(dtype, count=3000):
    noise = np.frombuffer(np.random.default_rng(0).bytes(count * dtype.itemsize), dtype.storage)
    return np.concatenate([edge_values(dtype.storage), noise != 0 if dtype.kind == "b" else noise])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
def test_any_layout_of_inputs_and_output(dtype):
    rng = np.random.default_rng(1)
    for _ in range(250):
        shape = random_shape(rng, 70_000)
        shapes = [[n if rng.random() < 0.8 else 1 for n in shape][rng.integers(2) :] for _ in range(2)]
        a, b = (scattered(rng, rng.integers(1, 100, own).astype(dtype)) for own in shapes)
        out = scattered(rng, np.zeros(shape, dtype))
        nr.add(a, b, out=nr.asarray(out))
        assert np.array_equal(out, np.broadcast_to(a + b, shape)), (shape, a.strides, b.strides, out.strides)
        assert np.count_nonzero(out.base) == out.size, "wrote outside the output"


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
def test_copies_between_any_layouts(dtype):
    rng = np.random.default_rng(4)
    for _ in range(250):
        shape = random_shape(rng, 70_000)
        source = scattered(
            rng, rng.integers(1, 100, [n if rng.random() < 0.9 else 1 for n in shape]).astype(dtype)
        )
        out = scattered(rng, np.zeros(shape, dtype))
        nr.asarray(out)[...] = source
        assert np.array_equal(out, np.broadcast_to(source, shape)), (shape, source.strides, out.strides)
        assert np.count_nonzero(out.base) == out.size, "wrote outside the output"


def test_operands_of_different_widths_in_place():
    rng = np.random.default_rng(2)
    for _ in range(150):
        shape = random_shape(rng, 70_000)
        a, b = (scattered(rng, rng.integers(0, 100, shape).astype(dtype)) for dtype in ("f8", "i1"))
        expected, target = a + b, nr.asarray(a)
        target += b
        assert np.array_equal(a, expected), (shape, a.strides, b.strides)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_an_element_gets_the_same_bits_wherever_it_lies(dtype):
    rng = np.random.default_rng(3)
    values = (rng.normal(size=(300, 1001)) * 10.0 ** rng.integers(0, 20, 1001)).astype(dtype)
    expected = np.asarray(nr.sin(values))
    for count in (1, 2, 5):
        with threads(count):
            assert_same(nr.sin(scattered(rng, values)), expected)
    for length in range(70):
        assert_same(nr.sin(values[0, length : 2 * length]), expected[0, length : 2 * length])


@pytest.mark.parametrize(
    ("name", "dtypes"),
    [
        *((name, "f4 f8 c8 c16") for name in ("exp", "log", "sin", "cos", "sqrt", "absolute", "divide")),
        *((name, "i1 u2 i4 u8 f4 f8") for name in ("floor_divide", "remainder", "power")),
        *((name, "? u1 i8 f4 c16") for name in ("maximum", "less_equal", "multiply")),
        *((name, "i1 u2 u4 i8") for name in ("bitwise_left_shift", "bitwise_right_shift", "negative")),
        ("power", "c8 c16"),
    ],
)
def test_compiled_functions_give_the_bits_of_their_definitions(name, dtypes):
    function = getattr(functions, name)
    for dtype in map(as_dtype, dtypes.split()):
        values, edges = hard_values(dtype), pairs(edge_values(dtype.storage))
        inputs = [np.append(values, edges[0]), np.append(values[::-1], edges[1])]
        inputs = inputs[: function.__code__.co_argcount]
        expression = record(function, *[dtype] * len(inputs))
        assert_same(*compiled(expression, *inputs), *numpy_lanes.run(expression, *inputs))


@pytest.mark.parametrize("source", ALL_DTYPES, ids=str)
def test_compiled_casts_give_the_bits_of_their_definitions(source):
    expression = record(lambda x: tuple(cast(x, target) for target in ALL_DTYPES), source)
    is_code = source.kind == "f" and source.bits < 32
    codes = np.arange(1 << 16).astype(f"u{source.itemsize}").view(source.storage) if is_code else None
    values = codes if is_code else hard_values(source)
    for actual, expected in zip(
        compiled(expression, values), numpy_lanes.run(expression, values), strict=True
    ):
        assert_same(actual, expected)


def test_a_kernel_takes_a_bounded_number_of_arrays():
    with pytest.raises(ValueError, match="at most 32"):
        compiled(record(lambda *many: many[0], *[int16] * 32), *[np.zeros(1, np.int16)] * 32)


def test_sixty_four_axes():
    shape = (2, 1, 1, 1) * 16
    values = np.arange(2.0**16).reshape(shape)
    assert np.array_equal(
        nr.add(values, values.T.reshape(shape)[::-1]), values + values.T.reshape(shape)[::-1]
    )


def test_casts_and_broadcasts_need_no_temporaries(monkeypatch):
    monkeypatch.setattr("numr.cpu.memory.SMALLEST_POOLED_BYTES", 1 << 40)  # tracemalloc cannot see the pool
    a, b, out = nr.ones((500, 499), int16), nr.ones(499, float32), nr.empty((500, 499), float64)
    nr.multiply(a, b, out=out)
    tracemalloc.start()
    nr.multiply(a, b, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000


@pytest.mark.parametrize("count", [1, 2, 3, 7])
def test_either_direction_writes_each_element_once(count):
    with threads(count):
        for length in (30_001, 140_000, 1_000_003):
            x = nr.zeros(length)
            for _ in range(2):  # successive large maps run in opposite directions
                x += 1
            assert np.all(np.asarray(x) == 2)
