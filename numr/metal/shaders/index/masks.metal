// Compaction by a contiguous mask that is aligned to 16 bytes. Each block takes a span of it, twice.
#include "sort/prefix.metal"

// A block's part of a mask.
struct Span {
    // The elements that a thread reads at once, and that a block does.
    CONSTANT int RUN = 16;
    CONSTANT int TILE = THREADS * RUN;
    device uchar* mask;
    // How many elements of each block's span are true.
    device long* counts;
    long start, end;

    static Span read(thread Arguments& given, Thread me) {
        long length = given.integer(), span = given.integer(), start = me.block * span;
        return {given.pointer<uchar>(), given.pointer<long>(), start, minimum(start + span, length)};
    }

    // A thread's run of a tile, as bits. Any byte but 0 is true.
    uint flags(long tile, Thread me) const {
        long first = tile + me.index * RUN;
        uint found = 0;
        if (first + RUN <= end) {
            auto words = load_run<RUN / 4>((device uint*)(mask + first));
            UNROLL for (int at = 0; at < RUN / 4; at++) {
                uint tops = (((words.at[at] & 0x7F7F7F7Fu) + 0x7F7F7F7Fu) | words.at[at]) & 0x80808080u;
                found |= (tops * 0x00204081u >> 28) << 4 * at;  // the product gathers the four top bits
            }
        } else {
            for (int at = 0; first + at < end; at++) found |= uint(mask[first + at] != 0) << at;
        }
        return found;
    }
};

struct count_true {
    struct Shared { long slots[THREADS / WARP]; };

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Span span = Span::read(given, me);
        int count = 0;
        for (long tile = span.start; tile < span.end; tile += Span::TILE) count += count_ones(span.flags(tile, me));
        long total = block_reduce<Added>(long(count), me, shared.slots);
        if (me.index == 0) span.counts[me.block] = total;
    }
};

// Visits the true elements of a span. Neighbouring threads have neighbouring ranks.
struct Compaction {
    // The true elements that a thread moves at once.
    CONSTANT int BATCH = 4;
    struct Shared {
        long earlier[THREADS / WARP];
        int totals[THREADS / WARP];
        ushort staged[Span::TILE];
    };

    // Lists where in the tile its true elements are, and returns their number.
    static int stage(uint flags, Thread me, threadgroup Shared& shared) {
        Sums<int> sums = sums_before(count_ones(flags), me, shared.totals);
        int slot = sums.before;
        UNROLL for (int at = 0; at < Span::RUN; at++) {
            if (flags >> at & 1) shared.staged[slot++] = ushort(me.index * Span::RUN + at);
        }
        barrier();
        return sums.all;
    }

    // The mover has `take(position, rank)`, and `put(position, rank, what was taken)`.
    template <class Mover> static void each_true(Mover mover, Arguments given, Thread me, threadgroup Shared& shared) {
        Span span = Span::read(given, me);
        long room = given.integer(), earlier = 0;
        uint upcoming = span.flags(span.start, me);
        for (long block = me.index; block < me.block; block += THREADS) earlier += span.counts[block];
        earlier = block_reduce<Added>(earlier, me, shared.earlier);

        for (long tile = span.start; tile < span.end; tile += Span::TILE) {
            uint flags = upcoming;
            upcoming = span.flags(tile + Span::TILE, me);
            int count = int(maximum(minimum(room - earlier, long(stage(flags, me, shared))), 0l));
            for (int first = me.index; first < count; first += BATCH * THREADS) {
                typename Mover::Taken taken[BATCH];
                UNROLL for (int at = 0; at < BATCH; at++) {
                    int slot = first + at * THREADS < count ? first + at * THREADS : first;
                    taken[at] = mover.take(tile + shared.staged[slot], earlier + slot);
                }
                UNROLL for (int at = 0; at < BATCH; at++) {
                    int slot = first + at * THREADS;
                    if (slot < count) mover.put(tile + shared.staged[slot], earlier + slot, taken[at]);
                }
            }
            earlier += count;
        }
    }
};

// Writes a row of coordinates for each axis.
template <int NDIM> struct list_true {
    using Shared = Compaction::Shared;
    using Taken = None;
    device long* out;
    long pitch;
    Walk<NDIM, 0> walk;

    Taken take(long, long) const { return {}; }
    void put(long position, long rank, Taken) const {
        auto coordinates = walk.coordinates(position);
        UNROLL for (int axis = 0; axis < NDIM; axis++) out[axis * pitch + rank] = coordinates.at[axis];
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        list_true mover = {given.pointer<long>(), given.integer(), given.walk<NDIM, 0>()};
        Compaction::each_true(mover, given, me, shared);
    }
};

// Copies the elements of `x` where the mask holds to a contiguous vector, or if it EXPANDS from one.
template <class Word, int WORDS, int NDIM, bool EXPANDS> struct move_true {
    using Shared = Compaction::Shared;
    using Taken = Array<Word, WORDS>;
    device Word* x;
    device Word* dense;
    Walk<NDIM, 1> walk;

    device Word* place(bool is_dense, long position, long rank) const {
        return is_dense ? dense + rank * WORDS : shifted(x, walk.offsets(position).at[0]);
    }
    Taken take(long position, long rank) const {
        device Word* source = place(EXPANDS, position, rank);
        Taken element;
        UNROLL for (int at = 0; at < WORDS; at++) element.at[at] = source[at];
        return element;
    }
    void put(long position, long rank, Taken element) const {
        device Word* target = place(!EXPANDS, position, rank);
        UNROLL for (int at = 0; at < WORDS; at++) target[at] = element.at[at];
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        move_true mover = {given.pointer<Word>(), given.pointer<Word>(), given.walk<NDIM, 1>()};
        Compaction::each_true(mover, given, me, shared);
    }
};
