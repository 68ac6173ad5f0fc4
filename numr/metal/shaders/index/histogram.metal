// Counting values in bins, by integer atomics.
#include "index/totals.metal"

// A block adds a span of values to zeroed totals. With ROOM, it counts in threadgroup memory first.
template <class T, int ROOM> struct count_in_bins {
    CONSTANT int BATCH = 8;
    struct Shared { uint counts[ROOM > 0 ? ROOM : 1]; };

    // Floats are compared as these integers, which keep a subnormal apart from zero. NaN lies beyond infinity.
    static int rank(T x) {
        int bits = as_type<int>(x);
        return bits < 0 ? -(bits & 0x7FFFFFFF) : bits;
    }

    // The last bin that starts at or before the value. Equal bins seldom need more than the guess.
    static int bin_of(int value, device T* edges, int bins, int guess) {
        int low = rank(edges[guess]) <= value ? guess : 0, high = value < rank(edges[guess + 1]) ? guess : bins - 1;
        while (low < high) {
            int probe = (low + high + 1) >> 1;
            if (rank(edges[probe]) <= value) low = probe;
            else high = probe - 1;
        }
        return low;
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        device T* x = given.pointer<T>();
        device T* edges = given.pointer<T>();
        device long* totals = given.pointer<long>();
        long count = given.integer(), span = given.integer(), end = minimum((me.block + 1) * span, count);
        int bins = given.short_integer();
        T least = edges[0], greatest = edges[bins], scale = T(bins) / (greatest - least);

        if constexpr (ROOM > 0) {
            for (int bin = me.index; bin < bins; bin += THREADS) shared.counts[bin] = 0;
            barrier();
        }
        for (long first = me.block * span + me.index; first < end; first += BATCH * THREADS) {
            T values[BATCH];
            UNROLL for (int at = 0; at < BATCH; at++) values[at] = x[minimum(first + at * THREADS, end - 1)];
            UNROLL for (int at = 0; at < BATCH; at++) {
                int value = rank(values[at]);
                if (first + at * THREADS >= end || value < rank(least) || value > rank(greatest)) continue;
                int guess = int(minimum(maximum((values[at] - least) * scale, 0.0f), T(bins - 1)));
                int bin = bin_of(value, edges, bins, guess);
                if constexpr (ROOM > 0) fetch_add(shared.counts + bin, 1u);
                else add_atomically(totals + bin, 1l);
            }
        }
        if constexpr (ROOM > 0) {
            barrier();
            for (int bin = me.index; bin < bins; bin += THREADS) {
                if (shared.counts[bin] != 0) add_atomically(totals + bin, long(shared.counts[bin]));
            }
        }
    }
};
