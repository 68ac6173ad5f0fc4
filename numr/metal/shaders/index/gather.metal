// Copying the elements that indices select.
#include "index/subscripts.metal"

// A thread moves WORDS at once in each of its rounds. An index out of range gives zero.
template <class Word, int WORDS, class Indices, class Mode, int NDIM, int ROUNDS> struct gather {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device Word* x = given.pointer<Word>();
        device Word* out = given.pointer<Word>();
        auto subscripts = Subscripts<Indices, Mode>::read(given);
        long count = given.integer(), first = me.block * (THREADS * ROUNDS) + me.index;
        auto walk = given.walk<NDIM, 1 + Indices::SIZE>();
        if (first >= count) return;

        long kept[ROUNDS];
        Indices indices[ROUNDS];
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            long position = first + round * THREADS;
            auto offsets = walk.offsets(position < count ? position : first);
            kept[round] = offsets.at[0];
            indices[round] = subscripts.load(offsets);
        }
        Run<Word, WORDS> units[ROUNDS] = {};
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            Located place = subscripts.locate(indices[round]);
            if (place.is_inside) units[round] = load_run<WORDS>(shifted(x, kept[round] + place.worth));
        }
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            long position = first + round * THREADS;
            if (position < count) store_run(out + position * WORDS, units[round]);
        }
    }
};
