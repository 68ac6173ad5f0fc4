// A correlation as a product by tiles, whose feeds gather the windows straight from the images.
#include "convolution/windows.metal"
#include "gemm/tiled.metal"

// A thread's elements are a few lines by a few terms. It finds each line once.
template <class Terms, class Tiles, class Places, int SIDE> struct WindowFeed {
    using Share = Feed<Terms, Tiles, SIDE>;
    using Index = typename Places::Index;
    using Spot = typename Places::Spot;
    CONSTANT bool IS_ALONG = Share::IS_ALONG;
    CONSTANT int LINES = IS_ALONG ? Share::RUNS : Share::RUN, TERMS = IS_ALONG ? Share::RUN : Share::RUNS;
    static_assert(Tiles::DEPTH <= WARP, "a tile has more terms than a warp has lanes");

    Share share;
    Places places;
    device WordOf<Terms, SIDE>* source;
    Spot lines[LINES];
    // The lane's own term is so far beyond the first of a tile that starts at the end.
    Index beyond;

    // The tiles start at line `corner` of `count`, and the last ends before term `end`.
    INLINED void open(Places windows, device WordOf<Terms, SIDE>* start, long corner, long count, long end, Thread me) {
        share.take_place(me);
        places = windows;
        source = start;
        beyond = Index(end + me.lane);
        UNROLL for (int at = 0; at < LINES; at++) {
            lines[at] = places.template line<SIDE>(corner + share.line + at * (IS_ALONG ? Share::APART : 1), count);
        }
    }

    // Apple's GPUs multiply integers slowly, so each lane finds one term, and takes the others from its warp.
    INLINED void fetch(int remaining) {
        Spot own = places.template term<SIDE>(beyond - Index(remaining));
        UNROLL for (int place = 0; place < TERMS; place++) {
            int k = share.k + place * (IS_ALONG ? 1 : Share::APART);
            Spot term = {shuffle(own.offset, k), 0, 0};
            if constexpr (SIDE == 1) term = {term.offset, shuffle(own.y, k), shuffle(own.x, k)};
            UNROLL for (int at = 0; at < LINES; at++) {
                auto word = places.template element<SIDE>(source, lines[at], term, k < remaining);
                share.held[IS_ALONG ? at : place].at[IS_ALONG ? place : at] = word;
            }
        }
    }

    template <class Warp, class Staged> INLINED void put(threadgroup Staged& stage) const {
        share.template put<Warp>(stage);
    }
};

// A block sums one part of the depth for one tile. Neighbouring blocks share their windows.
template <class Warp, class Terms, class Ending, int NDIM, class Tiles, class Numbering> struct TiledCorrelation {
    using Places = Windows<Numbering, Results<Ending, NDIM>::VIEWS>;
    template <int SIDE> using FeedOf = WindowFeed<Terms, Tiles, Places, SIDE>;
    using Summing = TileSums<Warp, Terms, Ending, Tiles, FeedOf<0>, FeedOf<1>>;
    using Shared = typename Summing::Shared;

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        auto filters = given.pointer<WordOf<Terms, 0>>();
        auto images = given.pointer<WordOf<Terms, 1>>();
        Results<Ending, NDIM> results;
        results.read(given);
        Places windows;
        windows.read(given);
        long span = given.integer(), part_size = given.integer();
        Divisor down = given.divisor(), across = given.divisor(), count = given.divisor();

        long part = me.block, top = down.take_remainder(part) * Summing::A::LINES;
        long left = across.take_remainder(part) * Summing::B::LINES, number = count.take_remainder(part);
        long end = minimum((part + 1) * span, windows.depth);
        auto offsets = results.choose(number, part * part_size);
        typename Summing::Work work;
        work.a.open(windows, shifted(filters, offsets.at[0]), top, results.rows, end, me);
        work.b.open(windows, shifted(images, offsets.at[1]), left, results.columns, end, me);
        Summing::sum_terms(work, int(end - part * span), me, shared);
        results = windows.from_column(results, left + Summing::column_of(work, me));
        Summing::write_sums(work, results, top, left, me, shared);
    }
};

template <class Terms, class Ending, int NDIM, class Tiles, class Numbering>
using tiled_correlation = TiledCorrelation<LaneWarp<Terms, Tiles>, Terms, Ending, NDIM, Tiles, Numbering>;
