// The first step of a scatter: the key of each position's target. See `numr.gpu.selections.Split`.
#include "index/subscripts.metal"

// Lists the keys, or notes in each target's zeroed claim its last position plus one, or both.
template <class Key, class Indices, class Mode, int NDIM, int ROUNDS, bool LISTS, bool CLAIMS> struct find_keys {
    using Shared = None;

    static void claim(device uint* place, long position, bool is_crowded) {
        uint wanted = uint(position + 1);
        if (!is_crowded || fetch(place) < wanted) fetch_max(place, wanted);
    }

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device Key* keys = LISTS ? given.pointer<Key>() : nullptr;
        device Key* table = CLAIMS ? given.pointer<Key>() : nullptr;
        auto subscripts = Subscripts<Indices, Mode>::read(given);
        long count = given.integer();
        bool is_crowded = given.integer() != 0;
        auto walk = given.walk<NDIM, 1 + Indices::SIZE>();
        // From the end, so that a crowded target is soon claimed for good, and then only read.
        long last = count - 1 - (me.block * (THREADS * ROUNDS) + me.index);

        long kept[ROUNDS];
        Indices indices[ROUNDS];
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            auto offsets = walk.offsets(maximum(last - round * THREADS, 0l));
            kept[round] = offsets.at[0];
            indices[round] = subscripts.load(offsets);
        }
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            long position = last - round * THREADS;
            if (position < 0) return;
            Located place = subscripts.locate(indices[round]);
            Key key = place.is_inside ? Key(kept[round] + place.worth) : Key(0);
            if constexpr (LISTS) keys[position] = key;
            if constexpr (CLAIMS) {
                if (place.is_inside) claim(table + key, position, is_crowded);
            }
        }
    }
};

// Where the elements of a scatter's targets and values lie.
template <class Element, class Value, class Ndims> struct Places {
    CONSTANT int TARGET_NDIM = int(number_at<Ndims>(0));
    CONSTANT int POSITION_NDIM = int(number_at<Ndims>(1));
    CONSTANT int SLICE_NDIM = int(number_at<Ndims>(2));
    device Element* x;
    device Value* values;
    Status status;
    Walk<TARGET_NDIM, 1> targets;
    Walk<POSITION_NDIM, 1> positions;
    Walk<SLICE_NDIM, 2> slices;

    // `Split.words`.
    static Places read(thread Arguments& given) {
        return {given.pointer<Element>(),      given.pointer<Value>(),         given.status(),
                given.walk<TARGET_NDIM, 1>(), given.walk<POSITION_NDIM, 1>(), given.walk<SLICE_NDIM, 2>()};
    }

    // Then nothing may be written. An earlier launch decided it, so a plain load, which is cached, will do.
    bool has_bad_index() const { return *(device uint*)status.words >= BAD_INDEX; }

    device Element* element(long key, long column) const {
        return shifted(x, targets.offsets(key).at[0] + slices.offsets(column).at[0]);
    }
    device Value* value(long position, long column) const {
        return shifted(values, positions.offsets(position).at[0] + slices.offsets(column).at[1]);
    }
};
