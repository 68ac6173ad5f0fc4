// A product by tiles. While the warps multiply one pair of tiles, the next is on its way to registers.
#include "gemm/warps.metal"

// Sums what two feeds bring, which have `Feed`'s `fetch` and `put`, and writes a tile of the results.
template <class Warp, class Terms, class Ending, class Tiles, class FeedOfA, class FeedOfB> struct TileSums {
    using A = TypeAt<0, typename Tiles::Sides>;
    using B = TypeAt<1, typename Tiles::Sides>;
    using Sums = typename Terms::Sums;
    using Totals = typename Ending::Sums;
    // Small integers are summed as floats, and carried to their totals before those could round.
    CONSTANT bool CARRIES = Terms::EXACT_TERMS > 0;
    CONSTANT int WARPS_ACROSS = B::LINES / B::WARP_LINES;
    // A lane takes so many sums of a band, from one column and from rows so far apart.
    CONSTANT int TAKEN = Warp::BAND_ROWS * B::WARP_LINES / WARP, APART = WARP / B::WARP_LINES;
    static_assert(Terms::EXACT_TERMS % Tiles::DEPTH == 0 && APART > 0, "a tile of the wrong shape");

    struct Stages {
        typename Warp::template Staged<0> a;
        typename Warp::template Staged<1> b;
    };
    // The less a block takes, the more of them fit a core.
    union Shared {
        Stages stages;
        Sums bands[THREADS / WARP][Warp::BAND_ROWS * Warp::BAND_PITCH];
    };

    // What a thread keeps, and its warp's corner in the tile.
    struct Work {
        FeedOfA a;
        FeedOfB b;
        Warp warp;
        Array<Array<int, TAKEN>, Warp::BANDS> carried;
        int top, left;
    };

    INLINED static Array<Sums, TAKEN> take_band(thread Work& work, int band, Thread me, threadgroup Shared& shared) {
        threadgroup Sums* rows = shared.bands[me.warp];
        work.warp.store_band(band, rows, me);
        warp_barrier();
        Array<Sums, TAKEN> taken;
        int row = me.lane / B::WARP_LINES, column = me.lane % B::WARP_LINES;
        UNROLL for (int at = 0; at < TAKEN; at++) taken.at[at] = rows[(row + at * APART) * Warp::BAND_PITCH + column];
        warp_barrier();
        return taken;
    }

    INLINED static void carry(thread Work& work, Thread me, threadgroup Shared& shared) {
        UNROLL for (int band = 0; band < Warp::BANDS; band++) {
            auto taken = take_band(work, band, me, shared);
            UNROLL for (int at = 0; at < TAKEN; at++) work.carried.at[band].at[at] += int(taken.at[at].head);
        }
        work.warp.clear();
        barrier();
    }

    INLINED static void sum_terms(thread Work& work, int depth, Thread me, threadgroup Shared& shared) {
        work.top = me.warp / WARPS_ACROSS * A::WARP_LINES;
        work.left = me.warp % WARPS_ACROSS * B::WARP_LINES;
        work.warp.clear();
        work.carried = {};
        work.a.fetch(depth);
        work.b.fetch(depth);
        for (int remaining = depth; remaining > 0; remaining -= Tiles::DEPTH) {
            work.a.template put<Warp>(shared.stages.a);
            work.b.template put<Warp>(shared.stages.b);
            barrier();
            int following = remaining - Tiles::DEPTH;
            if (following > 0) {
                work.a.fetch(following);
                work.b.fetch(following);
            }
            work.warp.multiply(shared.stages.a, shared.stages.b, work.top, work.left, remaining, me);
            barrier();
            if constexpr (CARRIES) {
                if (following <= 0 || (depth - following) % Terms::EXACT_TERMS == 0) carry(work, me, shared);
            }
        }
    }

    INLINED static Array<Totals, TAKEN> totals_of(thread Work& work, int band, Thread me, threadgroup Shared& shared) {
        if constexpr (CARRIES) {
            Array<Totals, TAKEN> totals = {};
            UNROLL for (int each = 0; each < Warp::BANDS; each++) {
                if (each != band) continue;
                UNROLL for (int at = 0; at < TAKEN; at++) totals.at[at].head = work.carried.at[each].at[at];
            }
            return totals;
        } else {
            return take_band(work, band, me, shared);
        }
    }

    // The one column of the tile that a thread writes.
    INLINED static int column_of(thread Work& work, Thread me) { return work.left + me.lane % B::WARP_LINES; }

    template <int NDIM>
    INLINED static void write_sums(thread Work& work, thread Results<Ending, NDIM>& results, long top, long left,
                                   Thread me, threadgroup Shared& shared) {
        long row = top + work.top + me.lane / B::WARP_LINES * Warp::BAND_STEP, column = left + column_of(work, me);
        for (int band = 0; band < Warp::BANDS; band++) {
            auto totals = totals_of(work, band, me, shared);
            results.write(row + band * Warp::BAND_START, column, APART * Warp::BAND_STEP, totals);
        }
    }
};

// A block sums one part of the depth for one tile of one matrix.
template <class Warp, class Terms, class Ending, int NDIM, class Tiles> struct TiledProduct {
    using Summing = TileSums<Warp, Terms, Ending, Tiles, Feed<Terms, Tiles, 0>, Feed<Terms, Tiles, 1>>;
    using Shared = typename Summing::Shared;
    using A = typename Summing::A;
    using B = typename Summing::B;

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        auto a = given.pointer<WordOf<Terms, 0>>();
        auto b = given.pointer<WordOf<Terms, 1>>();
        Results<Ending, NDIM> results;
        results.read(given);
        long depth = given.integer(), span = given.integer(), part_size = given.integer();
        long tile_rows = given.integer(), a_stride = given.integer(), b_stride = given.integer();
        Divisor tiles = given.divisor(), matrices = given.divisor(), tiles_together = given.divisor();

        // Blocks go down a few rows of tiles before they go across, so that the cache serves both operands.
        long part = me.block, group = tiles.take_remainder(part), number = matrices.take_remainder(part);
        uint place = uint(tiles_together.take_remainder(group));
        uint height = uint(clipped(tile_rows - group * Tiles::ROWS_TOGETHER, Tiles::ROWS_TOGETHER));
        long top = (group * Tiles::ROWS_TOGETHER + place % height) * A::LINES, left = long(place / height) * B::LINES;
        if (!results.is_open || results.skips(top, left, A::LINES, B::LINES)) return;

        auto offsets = results.choose(number, part * part_size);
        typename Summing::Work work;
        work.a.open(shifted(a, offsets.at[0]), a_stride, top, results.rows, part * span, me);
        work.b.open(shifted(b, offsets.at[1]), b_stride, left, results.columns, part * span, me);
        Summing::sum_terms(work, int(minimum(depth - part * span, span)), me, shared);
        Summing::write_sums(work, results, top, left, me, shared);
    }
};

template <class Terms, class Ending, int NDIM, class Tiles>
using tiled_product = TiledProduct<LaneWarp<Terms, Tiles>, Terms, Ending, NDIM, Tiles>;
