from functools import partial

import numpy as np
import pytest

import numr as nr
from numr import nn
from numr.nn import scaled_dot_product_attention as attend
from numr.store.target import LEVELS, host_target
from tests.support.attention import attention, attention_gradients, attention_weights
from tests.support.cases import assert_close
from tests.support.guarded import beside_unreadable_pages
from tests.support.matrices import tuned
from tests.support.processes import run
from tests.support.strided import scattered, threads

DTYPES = ["float32", pytest.param("float64", marks=pytest.mark.full)]


def drawn(*shapes, dtype="float32"):
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape).astype(dtype) for shape in shapes]


def operands(queries, keys, size, width, batch=(2,), dtype="float32"):
    """The last is a gradient for the result."""
    sides = (queries, size), (keys, size), (keys, width), (queries, width)
    return drawn(*(batch + x for x in sides), dtype=dtype)


def with_gradients(query, key, value, g, mask=None, is_causal=False):
    function = partial(attend, attn_mask=mask, is_causal=is_causal)
    result, pull_back = nr.vjp(function, *map(nr.asarray, (query, key, value)))
    return [result, *pull_back(nr.asarray(g))]


def check(arrays, *options):
    *wide, g = (x.astype(float) for x in arrays)
    expected = attention(*wide, *options), *attention_gradients(g, *wide, *options)
    found = with_gradients(*arrays, *options)
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.dtype == arrays[0].dtype
        # A gradient may cancel to nothing, so the error is measured beside the operands too.
        atol = 32 * np.finfo(arrays[0].dtype).eps * max(1, abs(theirs).max())
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=0, atol=atol)
    return found


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize(
    "sides",
    [(1, 1, 1, 1), (1, 70, 64, 64), (3, 17, 5, 33), (4, 16, 16, 1), (49, 47, 7, 65), (97, 1100, 20, 3)],
)
def test_the_result_and_its_gradients_at_the_edges_of_blocks(sides, is_causal, dtype):
    check([beside_unreadable_pages(x, True) for x in operands(*sides, dtype=dtype)], None, is_causal)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("queries", [2, 50])
@pytest.mark.parametrize("axes", ["", "k", "qk", "q1", "h1k", "hqk"])
def test_masks_of_any_shape_and_layout(axes, queries, dtype):
    rng, arrays = np.random.default_rng(1), operands(queries, 37, 6, 5, dtype=dtype)
    shape = [{"h": 2, "q": queries, "k": 37, "1": 1}[x] for x in axes]
    is_seen = np.asarray(rng.random(shape) < 0.6)
    added = np.where(is_seen, rng.standard_normal(shape), -np.inf).astype(dtype)
    check(arrays, is_seen)
    check(arrays, beside_unreadable_pages(added, True), True)
    for _ in range(3):
        check([scattered(rng, x) for x in arrays], scattered(rng, added))


@pytest.mark.parametrize("queries", [3, 100])
def test_a_mask_that_ends_early_and_a_query_that_sees_nothing(queries):
    lengths = np.random.default_rng(0).integers(0, 70, (2, queries, 1))
    lengths[0, 1], lengths[1, :60], lengths[0, 0] = 0, 0, 149
    result, *_ = check(operands(queries, 150, 8, 8), np.arange(150) < lengths)
    assert not result[0, 1].any()


def test_scores_that_are_vast_or_not_numbers():
    query, key, value, _ = operands(5, 20, 4, 4)
    chosen = np.take_along_axis(value, (query @ key.mT).argmax(-1)[..., None], 1)
    np.testing.assert_array_equal(np.asarray(attend(query * 1e20, key, value)), chosen)
    least = np.full(20, np.finfo("float32").min)
    assert_close(attend(query, key, value, least), value.mean(1, keepdims=True).repeat(5, 1), 4)
    query[0, 2, 1] = np.nan
    np.testing.assert_array_equal(
        np.isnan(np.asarray(attend(query, key, value))).all(-1), np.isnan(query).any(-1)
    )


@pytest.mark.parametrize("heads", [1, 3, 9])
def test_neither_threads_nor_rounds_change_a_bit(heads):
    arrays = operands(200, 210, 24, 16, (heads,))
    expected = [x.tobytes() for x in check(arrays, None, True)]
    for count, work in ((1, 10**9), (2, 10**9), (4, 10**9), (1, 10**5), (2, 10**5), (4, 10**6)):
        with threads(count), tuned(SIGNAL_WORK=work):
            assert [x.tobytes() for x in with_gradients(*arrays, None, True)] == expected


def test_the_gradient_holds_no_matrix_of_scores():
    x = nr.zeros((2, 1024, 8), "float32")
    gradient = nr.grad(lambda *x: attend(*x, is_causal=True).sum(), (0, 1, 2))
    assert nr.compile(gradient).plan(x, x, x).peak_bytes < 8 * x.nbytes


def test_leading_axes_broadcast_and_their_gradients_add_up():
    *arrays, g = drawn((3, 1, 5, 4), (6, 4), (2, 6, 7), (3, 2, 5, 7))
    result, *found = with_gradients(*arrays, g)
    assert_close(result, attention(*arrays), 8)
    for_query, for_key, for_value = attention_gradients(g, *arrays)
    expected = for_query.sum(1, keepdims=True), for_key.sum((0, 1)), for_value.sum(0)
    for ours, theirs in zip(found, expected, strict=True):
        assert_close(ours, theirs, 16)


@pytest.mark.parametrize("sides", [(0, 3, 4, 5), (2, 0, 4, 5), (2, 3, 4, 0)])
def test_empty_operands_give_zeros(sides):
    arrays = operands(*sides)
    for ours, like in zip(with_gradients(*arrays, None, True), [arrays[3], *arrays[:3]], strict=True):
        np.testing.assert_array_equal(np.asarray(ours), np.zeros_like(like), strict=True)


def test_dropout_drops_weights_as_the_function_does():
    query, key, value, _ = operands(5, 7, 3, 4)
    kept = np.asarray(nn.dropout(nr.ones((2, 5, 7), "float32"), 0.5, key=[1, 2]))
    found = attend(query, key, value, dropout_p=0.5, dropout_key=[1, 2])
    assert_close(found, attention_weights(query, key) * kept @ value, 8)


@pytest.mark.parametrize(
    ("shapes", "keywords", "error", "message"),
    [
        ([(4,), (3, 4), (3, 4)], {}, ValueError, r"length, size.*query is \(4,\)"),
        ([(2, 4), (3, 5), (3, 4)], {}, ValueError, "agree in their last axis"),
        ([(2, 4), (3, 4), (2, 4)], {}, ValueError, "as many keys as values"),
        ([(4, 2, 4), (2, 3, 4), (2, 3, 4)], {}, ValueError, "enable_gqa=True"),
        ([(4, 2, 4), (3, 3, 4), (3, 3, 4)], {"enable_gqa": True}, ValueError, "a multiple"),
        ([(2, 4), (3, 4), (3, 4)], {"enable_gqa": True}, ValueError, "heads"),
        ([(4, 2, 4), (2, 3, 4), (2, 3, 4), (2, 2, 3)], {"enable_gqa": True}, ValueError, "to 4 heads"),
        ([(2, 4), (3, 4), (3, 4), (3, 2)], {}, ValueError, r"attn_mask of shape \(3, 2\).*\(2, 3\)"),
        ([(2, 4)] * 3, {"attn_mask": [1, 0]}, TypeError, "bools.*not int64"),
        ([(2, 4)] * 3, {"dropout_p": 0.1}, TypeError, "rng= or dropout_key="),
        ([(2, 4)] * 3, {"dropout_p": 2}, ValueError, "dropout_p must be from 0 to 1"),
    ],
)
def test_bad_arguments_are_named(shapes, keywords, error, message):
    with pytest.raises(error, match=message):
        attend(*drawn(*shapes), **keywords)


def test_the_causal_mask_ends_at_the_last_key():
    assert nn.causal_mask(3, 2).tolist() == [[False, False], [True, False], [True, True]]
    assert nn.causal_mask(2).tolist() == [[True, False], [True, True]]
    with pytest.raises(ValueError, match="negative"):
        nn.causal_mask(2, -1)


def test_decoding_with_a_cache_is_causal_attention():
    query, key, value, _ = operands(9, 9, 4, 4)
    cache, found = nn.KeyValueCache((2, 9, 4)), []
    first, _ = cache.append(value, key)
    cache.truncate()
    for part in (slice(0, 5), slice(5, 6), slice(6, 9)):
        keys, values = cache.append(key[:, part], value[:, part])
        found.append(attend(query[:, part], keys, values, nn.causal_mask(part.stop - part.start, len(cache))))
    assert_close(nr.concatenate(found, 1), attention(query, key, value, is_causal=True), 8)
    assert np.shares_memory(np.asarray(first), np.asarray(keys))


def test_a_cache_refuses_what_does_not_fit_and_stays_as_it_was():
    cache, x = nn.KeyValueCache((2, 4, 3)), nr.ones((2, 3, 3), "float32")
    cache.append(x, x)
    with pytest.raises(ValueError, match="full: 3 of its 4 positions are used, and 3 more"):
        cache.append(x, x)
    with pytest.raises(ValueError, match=r"value has the shape \(1, 1, 3\), where \(2, 1, 3\)"):
        cache.append(x[:, :1], x[:1, :1])
    with pytest.raises(ValueError, match="from 0 to the 3 held"):
        cache.truncate(4)
    with pytest.raises(TypeError, match="same in every run"):
        nr.compile(lambda x: cache.append(x, x))(x[:, :1])
    assert (len(cache), cache.capacity) == (3, 4)


@pytest.mark.full
@pytest.mark.parametrize("level", [name for name, x in LEVELS.items() if x is not host_target().level])
def test_the_other_levels(level):
    chosen = "float32 and (edges or masks) or ends_early or a_bit"
    finished = run("-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", chosen, NUMR_SIMD=level)
    assert finished.returncode == 0, finished.stdout + finished.stderr
