// Products straight from device memory, and the sum of a product's parts.
#include "gemm/results.metal"
#include "gemm/terms.metal"

// A thread's rows of `a`, or its columns of `b`. One beyond the edge repeats the last.
template <class Terms, int SIDE, int COUNT> struct DirectLines {
    using Word = WordOf<Terms, SIDE>;
    Address places[COUNT];
    long stride;

    INLINED void open(Matrix<Word> lines, long first, long step, long count) {
        UNROLL for (int at = 0; at < COUNT; at++) {
            places[at].start = (device char*)lines.from(minimum(first + at * step, count - 1), 0).start;
        }
        stride = lines.column_stride;
    }

    INLINED Array<FactorOf<Terms, SIDE>, COUNT> next() {
        Array<FactorOf<Terms, SIDE>, COUNT> factors;
        UNROLL for (int at = 0; at < COUNT; at++) {
            Word word = *(device Word*)places[at].start;
            factors.at[at] = LiftOf<Terms, SIDE>::apply(word).head;
            places[at].start += stride;
        }
        return factors;
    }
};

// A thread sums a patch of neighbouring rows and spread columns, and leaves all reuse to the cache.
template <class Terms, class Ending, int NDIM, int HEIGHT, int WIDTH> struct direct_product {
    using Shared = None;
    using Fold = FoldOf<Terms>;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto a = given.pointer<WordOf<Terms, 0>>();
        auto b = given.pointer<WordOf<Terms, 1>>();
        Results<Ending, NDIM> results;
        results.read(given);
        long count = given.integer();
        int depth = given.short_integer();
        Divisor across = given.divisor(), down = given.divisor();
        constant long* strides = given.integers(4);

        long number = me.in_grid(), left = across.take_remainder(number), top = down.take_remainder(number) * HEIGHT;
        if (number >= count || !results.is_open) return;
        auto offsets = results.choose(number);
        DirectLines<Terms, 0, HEIGHT> rows;
        DirectLines<Terms, 1, WIDTH> columns;
        rows.open({shifted(a, offsets.at[0]), strides[0], strides[1]}, top, 1, results.rows);
        columns.open({shifted(b, offsets.at[1]), strides[2], strides[3]}, left, across.value, results.columns);

        auto sums = filled<WIDTH>(filled<HEIGHT>(Fold::start()));
        for (int k = 0; k < depth; k++) {
            auto x = rows.next();
            auto y = columns.next();
            UNROLL for (int column = 0; column < WIDTH; column++) {
                UNROLL for (int row = 0; row < HEIGHT; row++) {
                    sums.at[column].at[row] = Fold::absorb(sums.at[column].at[row], x.at[row], y.at[column]);
                }
            }
        }
        UNROLL for (int at = 0; at < WIDTH; at++) results.write(top, left + at * across.value, 1, sums.at[at]);
    }
};

// A team of lanes sums one element of each row-major part, in a fixed order.
template <class Fold, class Ending, int NDIM, int TEAM> struct join_parts {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto sources = given.operands<Back<Ending::Sums::SIZE, typename Fold::Absorb::Inputs>>();
        Results<Ending, NDIM> results;
        results.read(given);
        long size = given.integer(), parts = given.integer();
        Divisor columns = given.divisor(), rows = given.divisor();
        if (!results.is_open) return;

        long position = me.block * (THREADS / TEAM) + me.index / TEAM;
        int member = me.index % TEAM;
        auto total = Fold::start();
        for (long part = member; part < parts; part += TEAM) {
            total = Fold::absorb(total, sources.load(part * size + minimum(position, size - 1)));
        }
        total = warp_reduce<typename Fold::Combine, TEAM>(total);
        if (member != 0 || position >= size) return;
        long column = columns.take_remainder(position), row = rows.take_remainder(position);
        results.choose(position);
        results.write(row, column, 1, filled<1>(total));
    }
};
