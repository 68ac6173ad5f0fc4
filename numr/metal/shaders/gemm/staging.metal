// An operand's tiles on their way to threadgroup memory. A line is a row of `a`, or a column of `b`.
#include "gemm/results.metal"
#include "gemm/terms.metal"

// A tile in threadgroup memory: in rows along the lines, or else across them.
template <class T, int LINES, int DEPTH, bool IS_ALONG> struct Stage {
    // One more vector in each row spreads the rows over the banks.
    CONSTANT int PITCH = (IS_ALONG ? DEPTH : LINES) + 16 / int(sizeof(T));
    alignas(16) T at[PITCH * (IS_ALONG ? LINES : DEPTH)];

    static int place(int line, int k) { return IS_ALONG ? line * PITCH + k : k * PITCH + line; }
};

// One thread's share of an operand's tiles: runs of neighbours in memory, which wait in registers.
// What lies beyond the operand's edges arrives as zeros.
template <class Terms, class Tiles, int SIDE> struct Feed {
    using Side = TypeAt<SIDE, typename Tiles::Sides>;
    using Word = WordOf<Terms, SIDE>;
    using Factor = FactorOf<Terms, SIDE>;
    CONSTANT bool IS_ALONG = Side::IS_ALONG;
    CONSTANT int SHARE = Side::LINES * Tiles::DEPTH / THREADS;
    CONSTANT int RUN = minimum(16 / int(sizeof(Factor)), SHARE), RUNS = SHARE / RUN;
    // So many threads span the tile where memory is contiguous, and the block spans so much of its other axis.
    CONSTANT int ABREAST = (IS_ALONG ? Tiles::DEPTH : Side::LINES) / RUN, APART = THREADS / ABREAST;
    static_assert(SHARE * THREADS == Side::LINES * Tiles::DEPTH && APART * ABREAST == THREADS, "an uneven share");

    device Word* source;
    // The bytes from one row in memory to the next.
    long stride;
    // Where in a tile the thread's first run starts, and how many of a tile's lines exist.
    int line, k, lines;
    Run<Word, RUN> held[RUNS];

    INLINED void take_place(Thread me) {
        int row = me.index / ABREAST, place = me.index % ABREAST * RUN;
        line = IS_ALONG ? row : place;
        k = IS_ALONG ? place : row;
    }

    // The first tile starts at line `corner` of `count`, and at term `first`.
    INLINED void open(device Word* matrix, long row_bytes, long corner, long count, long first, Thread me) {
        take_place(me);
        int row = IS_ALONG ? line : k, place = IS_ALONG ? k : line;
        lines = clipped(count - corner, Side::LINES);
        stride = row_bytes;
        source = shifted(matrix, ((IS_ALONG ? corner : first) + row) * stride) + (IS_ALONG ? first : corner) + place;
    }

    // Starts to load the next tile, from which on so many terms remain.
    INLINED void fetch(int remaining) {
        bool is_interior = lines == Side::LINES && remaining >= Tiles::DEPTH;
        if (is_interior) {
            UNROLL for (int run = 0; run < RUNS; run++) held[run] = whole_run(shifted(source, run * APART * stride));
        } else {
            UNROLL for (int run = 0; run < RUNS; run++) held[run] = run_at_an_edge(run * APART, remaining);
        }
        source = IS_ALONG ? source + Tiles::DEPTH : shifted(source, Tiles::DEPTH * stride);
    }

    INLINED static Run<Word, RUN> whole_run(device Word* start) {
        if constexpr (Side::IS_ALIGNED) return load_run<RUN>(start);
        Run<Word, RUN> words;
        UNROLL for (int at = 0; at < RUN; at++) words.at[at] = start[at];
        return words;
    }

    INLINED Run<Word, RUN> run_at_an_edge(int row, int remaining) const {
        int lines_left = lines - line, terms_left = remaining - k;
        int length = row >= (IS_ALONG ? lines_left : terms_left) ? 0 : IS_ALONG ? terms_left : lines_left;
        device Word* start = shifted(source, row * stride);
        Run<Word, RUN> words = {};
        UNROLL for (int at = 0; at < RUN; at++) {
            if (at < length) words.at[at] = start[at];
        }
        return words;
    }

    // Lifts the tile that was fetched, and lays it out as the warps want it.
    template <class Warp, class Staged> INLINED void put(threadgroup Staged& stage) const {
        UNROLL for (int run = 0; run < RUNS; run++) {
            Run<Factor, RUN> factors;
            UNROLL for (int at = 0; at < RUN; at++) factors.at[at] = LiftOf<Terms, SIDE>::apply(held[run].at[at]).head;
            int row = run * APART;
            Warp::template put<SIDE>(stage, IS_ALONG ? line + row : line, IS_ALONG ? k : k + row, factors);
        }
    }
};
