// The end of every product's kernel: finishing sums, and writing them with any strides.
#include "statuses.metal"

// A thread's sums stay in registers only if every function that is given them is inlined.
#define INLINED __attribute__((always_inline))

// The nearest int from 0 to `most`.
inline int clipped(long count, int most) { return int(maximum(minimum(count, long(most)), 0l)); }

// Writes a field of `values` to each place, and ignores any further ones.
template <class Row, class Values> void store_leading(Operands<Row> places, long at, Values values) {
    if constexpr (Row::SIZE > 0) {
        places.first[at] = values.head;
        store_leading(places.others, at, rest(values));
    }
}

// Reads the words that `numr.gpu.gemm.plans.Geometry.result_words` spells, after their views.
template <class Ending, int NDIM> struct Results {
    using Sums = typename Ending::Sums;
    using Extras = typename Ending::Extras;
    CONSTANT int VIEWS = Extras::SIZE + Ending::Results::SIZE;
    // Without an expression, a result becomes `scale * sum`, to which the old one may be added.
    CONSTANT bool IS_UPDATE = is_same<typename Ending::Finish, None>();

    Operands<Extras> extras;
    Operands<typename Ending::Results> targets;
    Status status;
    // Whether the kernel is to run at all.
    bool is_open;
    float scale;
    bool adds;
    long rows, columns;
    int triangle;
    constant long* strides;
    Walk<NDIM, 2 + VIEWS> batch;
    long skipped;

    INLINED void read(thread Arguments& given) {
        extras = given.operands<Extras>();
        targets = given.operands<typename Ending::Results>();
        if constexpr (Ending::REPORTS) status = given.status();
        is_open = true;
        if constexpr (Ending::IS_GATED) is_open = *given.pointer<uchar>() != 0;
        if constexpr (IS_UPDATE) {
            scale = given.real_number();
            adds = given.integer() != 0;
        }
        rows = given.integer();
        columns = given.integer();
        triangle = given.short_integer();
        strides = given.integers(2 * VIEWS);
        batch = given.walk<NDIM, 2 + VIEWS>();
    }

    // Turns to one matrix, so many elements on. Returns the bytes to that of each operand.
    INLINED Array<long, 2> choose(long number, long elements = 0) {
        auto offsets = batch.offsets(number);
        extras = extras.template moved<2>(offsets);
        targets = targets.template moved<2 + Extras::SIZE>(offsets);
        skipped = elements;
        return {{offsets.at[0], offsets.at[1]}};
    }

    // Whether a rectangle lies wholly outside the triangle that is wanted.
    INLINED bool skips(long top, long left, int height, int width) const {
        return (triangle > 0 && left >= top + height) || (triangle < 0 && top >= left + width);
    }

    // Finishes the sums of every `step`-th row of a column. All loads come first, so that they overlap.
    template <int COUNT> INLINED void write(long row, long column, int step, Array<Sums, COUNT> sums) const {
        if (column >= columns) return;
        int first = triangle > 0 ? clipped(column - row, step * COUNT) : 0;
        int end = clipped((triangle < 0 ? minimum(rows, column + 1) : rows) - row, step * COUNT);
        Array<long, VIEWS> corner;
        UNROLL for (int view = 0; view < VIEWS; view++) {
            corner.at[view] = row * strides[2 * view] + column * strides[2 * view + 1];
        }
        Either<IS_UPDATE, Sums, Extras> loaded[COUNT] = {};
        UNROLL for (int at = 0; at < COUNT; at++) {
            if (at * step < first || at * step >= end) continue;
            if constexpr (!IS_UPDATE) loaded[at] = extras.moved(below(corner, at * step)).load();
            else if (adds) loaded[at] = targets.moved(below(corner, at * step)).load();
        }
        bool has_clamped = false;
        UNROLL for (int at = 0; at < COUNT; at++) {
            if (at * step < first || at * step >= end) continue;
            auto finished = finish(sums.at[at], loaded[at]);
            store_leading(targets.template moved<Extras::SIZE>(below(corner, at * step)), skipped, finished);
            if constexpr (Ending::REPORTS) has_clamped = has_clamped || get<Ending::Results::SIZE>(finished) != 0;
        }
        if constexpr (Ending::REPORTS) status.flag(has_clamped, CLAMPED);
    }

    INLINED Array<long, VIEWS> below(Array<long, VIEWS> offsets, int distance) const {
        UNROLL for (int view = 0; view < VIEWS; view++) offsets.at[view] += distance * strides[2 * view];
        return offsets;
    }

    template <class Loaded> INLINED auto finish(Sums sums, Loaded loaded) const {
        if constexpr (IS_UPDATE) return Sums{multiply_add(scale, sums.head, loaded.head)};
        else return Ending::finish(sums, loaded);
    }
};
