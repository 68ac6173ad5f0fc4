// One pass of a stable radix sort, from the lowest digit up: count, sum the counts, and distribute.
// A line is cut into chunks, and a chunk into tiles. A block has a thread for each value of a digit.
#include "sort/keys.metal"
#include "sort/prefix.metal"

enum : int { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

// The digit by which a pass sorts.
template <class Raw, bool IS_FLOAT> struct Digit {
    Order<Raw, IS_FLOAT> order;
    int shift;

    static Digit read(thread Arguments& given) { return {Order<Raw, IS_FLOAT>::read(given), given.short_integer()}; }
    int of(Raw element) const { return int(uint(order.key(element) >> shift) & (DIGITS - 1)); }
};

// Writes each chunk's counts, and for each tile those of the earlier tiles of its chunk.
template <class Raw, bool IS_FLOAT, int RUN, class Place> struct count_digits {
    CONSTANT int TILE = DIGITS * RUN;
    struct Shared { uint counts[DIGITS]; };

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        device Raw* source = given.pointer<Raw>();
        device uint* tile_counts = given.pointer<uint>();
        device Place* chunk_counts = given.pointer<Place>();
        auto digit = Digit<Raw, IS_FLOAT>::read(given);
        long length = given.integer(), tiles = given.integer(), span = given.integer();
        long line = me.block, chunk = given.divisor().take_remainder(line);
        shared.counts[me.index] = 0;
        for (long tile = chunk * span; tile < minimum((chunk + 1) * span, tiles); tile++) {
            device Raw* start = source + (line * length + tile * TILE + me.index);
            int left = int(minimum(length - tile * TILE, TILE)) - me.index;
            Raw elements[RUN];
            UNROLL for (int at = 0; at < RUN; at++) elements[at] = at * DIGITS < left ? start[at * DIGITS] : Raw(0);
            barrier();
            tile_counts[(line * tiles + tile) * DIGITS + me.index] = shared.counts[me.index];
            barrier();
            UNROLL for (int at = 0; at < RUN; at++) {
                if (at * DIGITS < left) fetch_add(shared.counts + digit.of(elements[at]), 1u);
            }
        }
        barrier();
        chunk_counts[me.block * DIGITS + me.index] = shared.counts[me.index];
    }
};

// Makes the counts running sums along a line. A block takes SUMMED digits, and a thread RUN chunks.
template <class Place, int SUMMED, int RUN> struct sum_chunks {
    struct Shared { Place totals[THREADS]; };

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        device Place* counts = given.pointer<Place>();
        int chunks = given.short_integer(), part = me.index / SUMMED, digit = me.index % SUMMED;
        long line = me.block / (DIGITS / SUMMED), group = me.block % (DIGITS / SUMMED);
        device Place* start = counts + ((line * chunks + part * RUN) * DIGITS + group * SUMMED + digit);
        int left = chunks - part * RUN;
        Place own[RUN], total = 0;
        UNROLL for (int at = 0; at < RUN; at++) {
            total += at < left ? start[at * DIGITS] : 0;
            own[at] = total;
        }
        shared.totals[me.index] = total;
        barrier();
        Place before = 0;
        for (int earlier = digit; earlier < me.index; earlier += SUMMED) before += shared.totals[earlier];
        UNROLL for (int at = 0; at < RUN; at++) {
            if (at < left) start[at * DIGITS] = before + own[at];
        }
    }
};

// The lanes that have this digit, by a vote on each bit.
inline uint lanes_with(int digit) {
    uint alike = ~0u;
    UNROLL for (int bit = 0; bit < DIGIT_BITS; bit++) {
        bool is_set = (digit >> bit) & 1;
        uint voted = ballot(is_set);
        alike &= is_set ? voted : ~voted;
    }
    return alike;
}

// Adds each lane's digit to the warp's counters, and returns how many equal ones precede it.
inline int rank_in_warp(int digit, Thread me, threadgroup ushort* counters) {
    uint peers = lanes_with(digit);
    warp_barrier();
    int rank = counters[digit] + count_ones(peers & ((1u << me.lane) - 1));
    warp_barrier();
    if (peers >> me.lane == 1) counters[digit] = ushort(rank + 1);
    return rank;
}

// A block sorts a tile by one digit in threadgroup memory, so that it writes each digit's elements together.
// With a `Position`, the elements bring where they came from, which is written in that type.
template <class Raw, bool IS_FLOAT, int RUN, class Place, class Position, int> struct distribute {
    CONSTANT int TILE = DIGITS * RUN, WARPS = DIGITS / WARP;
    CONSTANT bool HAS_ORIGINS = !is_same<Position, None>();
    struct Shared {
        // The elements, and then their origins: there is no room for both at once.
        Either<(HAS_ORIGINS && sizeof(Place) > sizeof(Raw)), Place, Raw> staged[TILE];
        // How much later each digit starts in the line than in the tile.
        Place bases[DIGITS];
        Place line_sums[WARPS];
        int tile_sums[WARPS];
        ushort counters[WARPS][DIGITS];
    };

    // A thread's part of a tile of `count`. A warp's elements are consecutive, and so is each round of its lanes.
    struct Share {
        int first, count;

        bool holds(int at) const { return first + at * WARP < count; }
        template <class T> Array<T, RUN> load(device T* tile) const {
            Array<T, RUN> loaded;
            UNROLL for (int at = 0; at < RUN; at++) loaded.at[at] = holds(at) ? tile[first + at * WARP] : T(0);
            return loaded;
        }
    };

    // Turns each warp's count of this thread's digit into its first slot in the sorted tile, and sets its base.
    static void start_digits(Place in_line, Place in_earlier_tiles, Thread me, threadgroup Shared& shared) {
        int in_tile = 0;
        UNROLL for (int warp = 0; warp < WARPS; warp++) in_tile += shared.counters[warp][me.index];
        int slot = sums_before(in_tile, me, shared.tile_sums).before;
        shared.bases[me.index] = sums_before(in_line, me, shared.line_sums).before + in_earlier_tiles - Place(slot);
        UNROLL for (int warp = 0; warp < WARPS; warp++) {
            int count = shared.counters[warp][me.index];
            shared.counters[warp][me.index] = ushort(slot);
            slot += count;
        }
    }

    // Each element's slot in the sorted tile. What lies beyond the end ranks last.
    static Array<int, RUN> slots_of(Array<Raw, RUN> elements, Share share, Digit<Raw, IS_FLOAT> digit, Place in_line,
                                    Place in_earlier_tiles, Thread me, threadgroup Shared& shared) {
        threadgroup ushort* counters = shared.counters[me.warp];
        UNROLL for (int at = 0; at < DIGITS; at += WARP) counters[at + me.lane] = 0;
        Array<int, RUN> slots;
        UNROLL for (int at = 0; at < RUN; at++) {
            int own = share.holds(at) ? digit.of(elements.at[at]) : DIGITS - 1;
            slots.at[at] = own << 16 | rank_in_warp(own, me, counters);  // one register for both
        }
        barrier();
        start_digits(in_line, in_earlier_tiles, me, shared);
        barrier();
        UNROLL for (int at = 0; at < RUN; at++) slots.at[at] = counters[slots.at[at] >> 16] + (slots.at[at] & 0xFFFF);
        return slots;
    }

    template <class T> static void stage(Array<T, RUN> values, Array<int, RUN> slots, threadgroup Shared& shared) {
        UNROLL for (int at = 0; at < RUN; at++) shared.staged[slots.at[at]] = values.at[at];
        barrier();
    }

    template <class T>
    static void unstage(device T* line, Array<Place, RUN> places, int count, Thread me, threadgroup Shared& shared) {
        UNROLL for (int at = 0; at < RUN; at++) {
            if (me.index + at * DIGITS < count) line[places.at[at]] = T(shared.staged[me.index + at * DIGITS]);
        }
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        device Raw* source = given.pointer<Raw>();
        device Raw* target = given.pointer<Raw>();
        device uint* tile_counts = given.pointer<uint>();
        device Place* chunk_counts = given.pointer<Place>();
        auto digit = Digit<Raw, IS_FLOAT>::read(given);
        long length = given.integer(), pitch = given.integer(), chunks = given.integer();
        Divisor span = given.divisor();
        long line = me.block, tile = given.divisor().take_remainder(line), start = line * length + tile * TILE;
        Share share = {me.warp * (WARP * RUN) + me.lane, int(minimum(length - tile * TILE, TILE))};
        Array<Raw, RUN> elements = share.load(source + start);

        device Place* sums = chunk_counts + (line * chunks * DIGITS + me.index);
        long chunk = span.quotient(tile);
        Place earlier = (chunk > 0 ? sums[(chunk - 1) * DIGITS] : 0) + tile_counts[me.block * DIGITS + me.index];
        Array<int, RUN> slots = slots_of(elements, share, digit, sums[(chunks - 1) * DIGITS], earlier, me, shared);
        stage(elements, slots, shared);
        Array<Place, RUN> places;
        UNROLL for (int at = 0; at < RUN; at++) {
            int slot = me.index + at * DIGITS;
            places.at[at] = shared.bases[digit.of(Raw(shared.staged[slot]))] + Place(slot);
        }
        bool are_carried = HAS_ORIGINS && given.integer() != 0, keeps_elements = given.integer() != 0;
        if (keeps_elements) unstage(shifted(target, line * pitch), places, share.count, me, shared);

        if constexpr (HAS_ORIGINS) {
            device Place* carried = given.pointer<Place>();
            device Position* positions = given.pointer<Position>();
            Array<Place, RUN> origins;
            UNROLL for (int at = 0; at < RUN; at++) origins.at[at] = Place(tile * TILE) + share.first + at * WARP;
            if (are_carried) origins = share.load(carried + start);
            barrier();
            stage(origins, slots, shared);
            unstage(shifted(positions, line * given.integer()), places, share.count, me, shared);
        }
    }
};
