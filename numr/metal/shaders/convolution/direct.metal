// A correlation straight from device memory, for few filters or few terms.
#include "convolution/windows.metal"

// A thread or a warp sums one part of the depth for neighbouring filters and spread windows.
template <class Terms, class Ending, int NDIM, class Numbering, int HEIGHT, int WIDTH, int TEAM>
struct direct_correlation {
    using Shared = None;
    using Places = Windows<Numbering, Results<Ending, NDIM>::VIEWS>;
    using Spot = typename Places::Spot;
    using Index = typename Places::Index;

    template <int SIDE, int COUNT>
    INLINED static Array<float, COUNT> load(Places windows, device WordOf<Terms, SIDE>* start,
                                            Array<Spot, COUNT> lines, Index k) {
        Spot term = windows.template term<SIDE>(k);
        Array<float, COUNT> factors;
        UNROLL for (int at = 0; at < COUNT; at++) {
            auto word = windows.template element<SIDE>(start, lines.at[at], term, true);
            factors.at[at] = LiftOf<Terms, SIDE>::apply(word).head;
        }
        return factors;
    }

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto filters = given.pointer<WordOf<Terms, 0>>();
        auto images = given.pointer<WordOf<Terms, 1>>();
        Results<Ending, NDIM> results;
        results.read(given);
        Places windows;
        windows.read(given);
        long span = given.integer(), part_size = given.integer();
        Divisor down = given.divisor(), across = given.divisor(), count = given.divisor();

        long part = me.block * (THREADS / TEAM) + me.index / TEAM, left = across.take_remainder(part);
        long top = down.take_remainder(part) * HEIGHT, number = count.take_remainder(part), first = part * span;
        if (first >= windows.depth && part > 0) return;
        auto offsets = results.choose(number, part * part_size);
        Array<Spot, HEIGHT> rows;
        Array<Spot, WIDTH> columns;
        UNROLL for (int at = 0; at < HEIGHT; at++) rows.at[at] = windows.template line<0>(top + at, results.rows);
        UNROLL for (int at = 0; at < WIDTH; at++) {
            columns.at[at] = windows.template line<1>(left + at * across.value, results.columns);
        }

        float sums[WIDTH][HEIGHT] = {};
        int member = me.index % TEAM, depth = int(minimum(windows.depth - first, span));
        for (int k = member; k < depth; k += TEAM) {
            auto x = load<0>(windows, shifted(filters, offsets.at[0]), rows, Index(first) + Index(k));
            auto y = load<1>(windows, shifted(images, offsets.at[1]), columns, Index(first) + Index(k));
            UNROLL for (int column = 0; column < WIDTH; column++) {
                UNROLL for (int row = 0; row < HEIGHT; row++) {
                    sums[column][row] = multiply_add(x.at[row], y.at[column], sums[column][row]);
                }
            }
        }
        UNROLL for (int at = 0; at < WIDTH; at++) {
            Array<Tuple<float>, HEIGHT> totals;
            UNROLL for (int row = 0; row < HEIGHT; row++) totals.at[row].head = warp_reduce<Added, TEAM>(sums[at][row]);
            long column = left + at * across.value;
            if (member == 0) windows.from_column(results, column).write(top, column, 1, totals);
        }
    }
};
