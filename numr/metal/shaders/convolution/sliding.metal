// A depthwise correlation, in which each element that is loaded serves all of a thread's windows.
#include "gemm/results.metal"
#include "gemm/terms.metal"

// A thread sums a strip of one image of the result. Its neighbours take the next columns.
template <class Terms, class Ending, int NDIM, class Strip> struct sliding_correlation {
    using Shared = None;
    using Word = WordOf<Terms, 0>;
    using Sums = Array<Tuple<float>, Strip::HEIGHT>;

    INLINED static float lifted(Word word) { return LiftOf<Terms, 0>::apply(word).head; }

    // Adds the first column of the weights. That of the image has padding before `first`, and from `end` on.
    INLINED static void add_column(thread Sums& sums, Matrix<Word> weights, Matrix<Word> image, int first, int end) {
        float met[Strip::REACH];
        UNROLL for (int y = 0; y < Strip::REACH; y++) met[y] = y >= first && y < end ? lifted(image.at(y, 0)) : 0.0f;
        UNROLL for (int y = 0; y < Strip::TAPS; y++) {
            float weight = lifted(weights.at(y, 0));
            UNROLL for (int at = 0; at < Strip::HEIGHT; at++) {
                sums.at[at].head = multiply_add(weight, met[at * Strip::STEP + y], sums.at[at].head);
            }
        }
    }

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto filters = given.pointer<Word>();
        auto images = given.pointer<Word>();
        Results<Ending, NDIM> results;
        results.read(given);
        long count = given.integer();
        Divisor across = given.divisor(), down = given.divisor();
        int taps = given.short_integer(), layers = given.short_integer();
        long height = given.integer(), width = given.integer(), top = given.integer(), left = given.integer();
        long window_step = given.integer(), tap_step = given.integer();
        constant long* strides = given.integers(6);

        long number = me.in_grid(), column = across.take_remainder(number);
        long row = down.take_remainder(number) * Strip::HEIGHT;
        if (number >= count) return;
        auto offsets = results.choose(number);
        top += row * Strip::STEP;
        left += column * window_step;
        int first = clipped(-top, Strip::REACH), end = clipped(height - top, Strip::REACH);
        Stack<Word> weights = {{shifted(filters, offsets.at[0]), strides[1], strides[2]}, strides[0]};
        Stack<Word> image = {{shifted(images, offsets.at[1]), strides[4], strides[5]}, strides[3]};

        Sums sums = {};
        for (int layer = 0; layer < layers; layer++) {
            for (int tap = 0; tap < taps; tap++) {
                long x = left + tap * tap_step;
                add_column(sums, weights.matrix(layer).from(0, tap), image.matrix(layer).from(top, x), first,
                           ulong(x) < ulong(width) ? end : 0);
            }
        }
        results.write(row, column, 1, sums);
    }
};
