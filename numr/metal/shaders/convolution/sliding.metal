// A depthwise correlation, in which each element that is loaded serves all of a thread's windows.
#include "gemm/results.metal"
#include "gemm/terms.metal"

// One product's filter or image. Positions fit 32 bits. They are unsigned, since those in the padding may wrap.
template <class Terms> struct Layers {
    device WordOf<Terms, 0>* start;
    constant long* steps;

    INLINED float at(uint layer, uint y, uint x) const {
        int place = int(layer * uint(steps[0]) + y * uint(steps[1]) + x * uint(steps[2]));
        return LiftOf<Terms, 0>::apply(WordOf<Terms, 0>(start[place])).head;
    }
};

// A thread sums a strip of one image of the result, and its neighbours the next columns.
template <class Terms, class Ending, int NDIM, class Strip> struct sliding_correlation {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto filters = given.pointer<WordOf<Terms, 0>>();
        auto images = given.pointer<WordOf<Terms, 1>>();
        Results<Ending, NDIM> results;
        results.read(given);
        long count = given.integer();
        Divisor across = given.divisor(), down = given.divisor();
        uint taps = given.short_integer(), layers = given.short_integer();
        uint height = given.short_integer(), width = given.short_integer();
        uint top = given.short_integer(), left = given.short_integer();
        uint window_step = given.short_integer(), tap_step = given.short_integer();
        constant long* steps = given.integers(6);

        long number = me.in_grid(), column = across.take_remainder(number);
        long row = down.take_remainder(number) * Strip::HEIGHT;
        if (number >= count) return;
        auto offsets = results.choose(number);
        Layers<Terms> weights = {shifted(filters, offsets.at[0]), steps};
        Layers<Terms> image = {shifted(images, offsets.at[1]), steps + 3};
        top += uint(row) * Strip::STEP;
        left += uint(column) * window_step;

        Array<Tuple<float>, Strip::HEIGHT> sums = {};
        for (uint layer = 0; layer < layers; layer++) {
            for (uint tap = 0, x = left; tap < taps; tap++, x += tap_step) {
                float met[Strip::REACH];
                UNROLL for (int y = 0; y < Strip::REACH; y++) {
                    met[y] = x < width && top + y < height ? image.at(layer, top + y, x) : 0.0f;
                }
                UNROLL for (int y = 0; y < Strip::TAPS; y++) {
                    float weight = weights.at(layer, y, tap);
                    UNROLL for (int at = 0; at < Strip::HEIGHT; at++) {
                        sums.at[at].head = multiply_add(weight, met[at * Strip::STEP + y], sums.at[at].head);
                    }
                }
            }
        }
        results.write(row, column, 1, sums);
    }
};
