import copy
import pickle
import threading

import numpy as np
import pytest

import numr as nr
import tests.backend_parity.pretend  # noqa: F401  (registers the device)
from numr.random import PCG64, Generator, Philox, SeedSequence, Threefry, Xoshiro256, default_rng

ALL = [Philox, Threefry, PCG64, Xoshiro256]
TWINS = [(Philox, np.random.Philox), (PCG64, np.random.PCG64)]
ONES = 2**64 - 1
SEEDS = [0, 1, 2**32, 2**200 + 5, [], [1, 2**40, 0], [[1, 2], [3]], range(9), np.arange(3), np.uint8(7)]


def words(bits, count=9, **options):
    return bits.random_raw(count, **options).tolist()


@pytest.mark.parametrize(("ours", "numpys"), TWINS)
@pytest.mark.parametrize("seed", SEEDS, ids=str)
def test_seeds_give_numpys_words(ours, numpys, seed):
    assert words(ours(seed)) == words(numpys(seed))


@pytest.mark.parametrize(("ours", "numpys"), TWINS)
def test_calls_of_any_lengths_follow_numpys_stream_and_state(ours, numpys):
    a, b = ours(5), numpys(5)
    for count in (1, 0, 3, 1090, 1, 1, 1099, 1100, 2, 1101, 70_001, 5):
        assert words(a, count) == words(b, count)
        assert a.random_raw() == b.random_raw()
        theirs, mine = numpys(), ours()
        theirs.state, mine.state = a.state, b.state
        assert words(theirs) == words(mine) == words(copy.copy(a))
    assert a.random_raw(7, output=False) is b.random_raw(7, output=False) is None
    for delta in (0, 1, 2**100 + 3, -7):
        assert words(a.advance(delta)) == words(b.advance(delta))
    assert words(a.jumped(3)) == words(b.jumped(3))
    np.testing.assert_array_equal(Generator(a).random((3, 5)), np.random.Generator(b).random((3, 5)))


@pytest.mark.parametrize("device", ["cpu", "pretend"])
@pytest.mark.parametrize("counter", [7, 2**64 - 3, 2**192 - 2, 2**256 - 3, [ONES, ONES, 4, 5]])
def test_a_counter_carries(counter, device):
    theirs = np.array(counter, "u8") if isinstance(counter, list) else counter
    expected = words(np.random.Philox(key=2**100 + 1, counter=theirs), 99)
    assert words(Philox(key=2**100 + 1, counter=counter), 99, device=device) == expected


@pytest.mark.parametrize(
    ("counter", "key", "expected"),
    [  # Random123's known answers
        ("0 0 0 0", "0 0 0 0", "09218ebde6c85537 55941f5266d86105 4bd25e16282434dc ee29ec846bd2e40b"),
        (
            f"{ONES:x} " * 4,
            f"{ONES:x} " * 4,
            "29c24097942bba1b 0371bbfb0f6f4e11 3c231ffa33f83a1c cd29113fde32d168",
        ),
        (
            "243f6a8885a308d3 13198a2e03707344 a4093822299f31d0 082efa98ec4e6c89",
            "452821e638d01377 be5466cf34e90c6c be5466cf34e90c6c c0ac29b7c97c50dd",
            "a7e8fde591651bd9 baafd0c30138319b 84a5c1a729e685b9 901d406ccebc1ba4",
        ),
    ],
)
def test_threefry_gives_the_known_answers(counter, key, expected):
    counter, key, expected = ([int(x, 16) for x in text.split()] for text in (counter, key, expected))
    assert words(Threefry(counter=counter, key=key).advance(-1), 4) == expected


def xoshiro_at(state):
    bits = Xoshiro256(0)
    bits.state = {"bit_generator": "Xoshiro256", "s": state}
    return bits


def test_xoshiro_gives_the_known_answers():
    assert words(xoshiro_at([1, 2, 3, 4]), 8) == [
        *(11520, 0, 1509978240, 1215971899390074240, 1216172134540287360),
        *(607988272756665600, 16172922978634559625, 8476171486693032832),
    ]


def test_a_jump_of_xoshiro_is_its_step_squared_128_times():
    def state_of(bits):
        return np.unpackbits(bits.state["s"].view("u1"), bitorder="little")

    units = [xoshiro_at(1 << bit) for bit in range(256)]
    for bits in units:
        bits.random_raw()
    step = np.array([state_of(bits) for bits in units], "f4")
    for _ in range(128):
        step = (step @ step).astype("i2").astype("f4") % 2
    np.testing.assert_array_equal(state_of(Xoshiro256(3).jumped()), state_of(Xoshiro256(3)) @ step % 2)


@pytest.mark.parametrize("options", [{}, {"spawn_key": (3, 2**40)}, {"pool_size": 8, "spawn_key": [1]}])
@pytest.mark.parametrize("entropy", [0, 2**127, list(range(11))])
def test_seed_sequences_are_numpys(entropy, options):
    ours, numpys = SeedSequence(entropy, **options), np.random.SeedSequence(entropy, **options)
    assert words(Philox(numpys)) == words(np.random.Philox(numpys))
    for a, b in zip([ours, *ours.spawn(2), *ours.spawn(1)], [numpys, *numpys.spawn(3)], strict=True):
        for dtype in (np.uint32, np.uint64):
            assert a.generate_state(9, dtype).tolist() == b.generate_state(9, dtype).tolist()


def test_children_are_counted_with_those_of_numpys_sequence():
    sequence = np.random.SeedSequence(4)
    children = [*default_rng(sequence).spawn(2), default_rng(sequence.spawn(1)[0])]
    assert [words(x.bit_generator) for x in children] == [words(x) for x in np.random.Philox(4).spawn(3)]


@pytest.mark.parametrize("kind", ALL)
def test_relatives_have_streams_of_their_own(kind):
    parent = kind(1)
    family = [parent, kind(), kind(), parent.jumped(), *parent.jumped(2).spawn(2), *parent.spawn(2)]
    family += [*parent.spawn(1), *family[-1].spawn(2)]
    assert len({word for bits in family for word in words(bits, 100)}) == 100 * len(family)


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_alike(kind, clone):
    rng = Generator(kind(np.random.SeedSequence(2)))
    rng.random(3), rng.spawn(1)
    twin = clone(rng)
    assert twin.random(5).tolist() == rng.random(5).tolist()
    assert twin.spawn(1)[0].random() == rng.spawn(1)[0].random()


@pytest.mark.parametrize("thing", [default_rng(1), Philox(1), SeedSequence(1), nr.random.Sobol(2)], ids=type)
def test_a_later_pickle_is_refused(thing):
    restore, (version, *fields) = thing.__reduce__()
    with pytest.raises(ValueError, match="by a later numr"):
        restore(version + 1, *fields)


def test_the_first_format_of_pickles_is_read():
    sequence = SeedSequence._restore(1, 5, (), 4, 0)
    rng = Generator._restore(1, Philox._restore(1, sequence, (9, 4 * 8 + 1)))
    assert words(rng.bit_generator, 3) == words(np.random.Philox(key=9, counter=7), 4)[1:]


@pytest.mark.parametrize("kind", ALL)
def test_another_device_gets_the_same_words(kind):
    bits = kind(1)
    with nr.tally() as counts:
        found = words(bits, 3) + words(bits, 9001, device="pretend") + words(bits, 3)
    assert found == words(kind(1), 9007)
    assert sum(counts.handovers.values()) == (kind in (PCG64, Xoshiro256))


@pytest.mark.parametrize("kind", [Philox, PCG64])
def test_threads_that_share_a_generator_share_out_its_stream(kind):
    rng, found = Generator(kind(1)), []

    def work():
        for size in (None, None, 7, None, 3000) * 30:
            found.extend(np.ravel(rng.random(size)).tolist())

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(found) == sorted(Generator(kind(1)).random(4 * 30 * 3010).tolist())


def test_default_rng_takes_generators():
    rng, bits = default_rng(1), PCG64(1)
    assert default_rng(rng) is rng
    assert default_rng(bits).bit_generator is bits
    for make in (np.random.default_rng, np.random.RandomState, np.random.MT19937):
        source = make(1)
        assert default_rng(source).random() == default_rng(make(1)).random() != default_rng(source).random()
    arrays = [nr.sparse.random_array((9, 9), density=0.5, rng=default_rng(1)).toarray() for _ in range(2)]
    assert nr.array_equal(*arrays)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: default_rng(-1), ValueError, "seed must not be negative"),
        (lambda: default_rng(1.5), TypeError, "a seed is an integer"),
        (lambda: default_rng([1, "2"]), TypeError, "a seed is an integer"),
        (lambda: Generator(1), TypeError, "default_rng"),
        (lambda: Philox(1, key=1), ValueError, "not both"),
        (lambda: Philox(key=2**128), ValueError, "the key"),
        (lambda: Threefry(key=[1, 2]), ValueError, "the key"),
        (lambda: Philox(counter=-1), ValueError, "the counter"),
        (lambda: Philox(key=1).spawn(1), TypeError, "no seed"),
        (lambda: Philox(1).spawn(-1), ValueError, "n_children"),
        (lambda: Philox(1).random_raw(2**62), MemoryError, "cannot allocate"),
        (lambda: Xoshiro256(1).jumped(2**40), ValueError, "at most"),
        (lambda: xoshiro_at([0, 0, 0, 0]), ValueError, "all zero"),
        (lambda: setattr(Philox(), "state", PCG64().state), ValueError, "state of 'PCG64'"),
        (lambda: setattr(PCG64(), "state", {"bit_generator": "PCG64"}), ValueError, "lacks"),
        (lambda: SeedSequence(1, pool_size=2), ValueError, "pool_size"),
    ],
)
def test_bad_input(call, error, text):
    with pytest.raises(error, match=text):
        call()
