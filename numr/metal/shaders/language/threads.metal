// Where a thread is, and how threads work together. A block is a threadgroup, and a warp is a SIMD-group.
// Blocks of one launch can neither wait for each other nor read each other's writes, except by atomics.
#include "language/numbers.metal"
#include "language/tuples.metal"

struct Thread {
    // Its number in its block, which has THREADS, and in its warp; and that warp's in the block.
    int index, lane, warp;
    long block, blocks;

    long in_grid() const { return block * THREADS + index; }
};

// Waits for the whole block, and sees its writes to threadgroup memory. All must reach the same call.
inline void barrier() { metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup); }
// As `barrier`, and sees the block's writes to device memory too.
inline void device_barrier() {
    metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup | metal::mem_flags::mem_device);
}
// As `barrier`, for a warp. This and all that follows need all 32 lanes.
inline void warp_barrier() { metal::simdgroup_barrier(metal::mem_flags::mem_threadgroup); }

// A bit for each lane where the condition holds.
inline uint ballot(bool condition) { return uint(metal::simd_vote::vote_t(metal::simd_ballot(condition))); }

struct FromLane {
    ushort lane;
    uint operator()(uint word) const { return metal::simd_shuffle(word, lane); }
};
struct FromBelow {
    ushort distance;
    uint operator()(uint word) const { return metal::simd_shuffle_up(word, distance); }
};
struct FromAcross {
    ushort mask;
    uint operator()(uint word) const { return metal::simd_shuffle_xor(word, mask); }
};

// Metal shuffles nothing wider than a word.
template <class T, class Move> T by_words(T x, Move move) {
    if constexpr (sizeof(T) == 8) return T(ulong(move(uint(ulong(x) >> 32))) << 32 | move(uint(x)));
    else return T(move(uint(x)));
}
template <class Move> float by_words(float x, Move move) { return as_type<float>(move(as_type<uint>(x))); }
template <class Move> Complex by_words(Complex z, Move move) {
    return {by_words(z.real, move), by_words(z.imag, move)};
}
template <class Move> Tuple<> by_words(Tuple<>, Move) { return {}; }
template <class H, class... T, class Move> Tuple<H, T...> by_words(Tuple<H, T...> row, Move move) {
    return prepended(by_words(row.head, move), by_words(rest(row), move));
}

// The `x` of that lane, modulo 32. It is a number of any dtype, or a tuple of them.
template <class T> T shuffle(T x, int lane) { return by_words(x, FromLane{ushort(lane & (WARP - 1))}); }
// The `x` of the lane so much lower, or this lane's if there is none. All lanes must give one distance.
template <class T> T shuffle_up(T x, int distance) { return by_words(x, FromBelow{ushort(distance)}); }
// All lanes must give one mask.
template <class T> T shuffle_xor(T x, int mask) { return by_words(x, FromAcross{ushort(mask)}); }

// A `Join` is an expression, or any struct whose static `apply` takes two states, the earlier first.
struct Added {
    template <class T> static T apply(T a, T b) { return a + b; }
};
struct Greater {
    template <class T> static T apply(T a, T b) { return maximum(a, b); }
};
struct Lesser {
    template <class T> static T apply(T a, T b) { return minimum(a, b); }
};

// Joins each group of so many neighbours. If the join commutes exactly, all get the same bits.
// Metal's own reductions add in no stated order, and older GPUs lack them.
template <class Join, int LANES = WARP, class State> State warp_reduce(State state) {
    UNROLL for (int mask = LANES / 2; mask > 0; mask /= 2) state = Join::apply(state, shuffle_xor(state, mask));
    return state;
}

// Joins a whole block, whose size is a power of two, and gives every thread the same bits.
// There is a slot for each warp.
template <class Join, class State> State block_reduce(State state, Thread me, threadgroup State* slots) {
    state = warp_reduce<Join>(state);
    if constexpr (THREADS > WARP) {
        barrier();  // in a loop, the last round's reads may not be over
        if (me.lane == 0) slots[me.warp] = state;
        barrier();
        state = slots[me.lane & (THREADS / WARP - 1)];
        state = warp_reduce<Join, THREADS / WARP>(state);
    }
    return shuffle(state, 0);
}

// The join of the lanes up to and with this one.
template <class Join, class State> State warp_scan(State state, Thread me) {
    UNROLL for (int distance = 1; distance < WARP; distance *= 2) {
        State earlier = shuffle_up(state, distance);
        if (me.lane >= distance) state = Join::apply(earlier, state);
    }
    return state;
}
