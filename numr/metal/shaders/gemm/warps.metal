// How a warp multiplies its share of the staged tiles by its lanes' own arithmetic.
//
// Any kind of warp has this one's members. It gives up its sums in bands of a few rows, through threadgroup
// memory, so that neighbouring lanes write neighbouring results.
#include "gemm/staging.metal"

// The lanes are 4 x 8, and each sums the outer product of a few neighbouring rows and columns.
template <class Terms, class Tiles> struct LaneWarp {
    template <int SIDE> using Side = TypeAt<SIDE, typename Tiles::Sides>;
    template <int SIDE> using Staged = Stage<FactorOf<Terms, SIDE>, Side<SIDE>::LINES, Tiles::DEPTH, false>;
    using Sums = typename Terms::Sums;
    using Fold = FoldOf<Terms>;
    CONSTANT int LANES_DOWN = 4, LANES_ACROSS = 8;
    CONSTANT int HEIGHT = Side<0>::WARP_LINES / LANES_DOWN, WIDTH = Side<1>::WARP_LINES / LANES_ACROSS;
    // Band n starts at the warp's row `n * BAND_START`, and its rows are BAND_STEP apart.
    CONSTANT int BANDS = HEIGHT, BAND_ROWS = LANES_DOWN, BAND_START = 1, BAND_STEP = HEIGHT;
    CONSTANT int BAND_PITCH = Side<1>::WARP_LINES;

    Sums sums[HEIGHT][WIDTH];
    // Picking passes over NaN, so that is watched for once in each line: a sum of sizes is NaN only if one is.
    float row_sizes[HEIGHT], column_sizes[WIDTH];

    INLINED void clear() {
        UNROLL for (int row = 0; row < HEIGHT; row++) {
            UNROLL for (int column = 0; column < WIDTH; column++) sums[row][column] = Fold::start();
            row_sizes[row] = 0.0f;
        }
        UNROLL for (int column = 0; column < WIDTH; column++) column_sizes[column] = 0.0f;
    }

    // Stages a run of factors. A run along a line is turned, since a lane loads neighbouring lines at once.
    template <int SIDE, class T, int RUN>
    INLINED static void put(threadgroup Staged<SIDE>& stage, int line, int k, Run<T, RUN> run) {
        if constexpr (Side<SIDE>::IS_ALONG) {
            UNROLL for (int at = 0; at < RUN; at++) stage.at[Staged<SIDE>::place(line, k + at)] = run.at[at];
        } else {
            store_run(stage.at + Staged<SIDE>::place(line, k), run);
        }
    }

    // Adds the staged terms to the sums of the warp at that corner. So many terms remain, these included.
    INLINED void multiply(threadgroup Staged<0>& a, threadgroup Staged<1>& b, int top, int left, int remaining,
                          Thread me) {
        top += me.lane / LANES_ACROSS * HEIGHT;
        left += me.lane % LANES_ACROSS * WIDTH;
        // Only in a plain sum do the zeros beyond the depth change nothing.
        int terms = is_plain<Terms>() ? Tiles::DEPTH : minimum(remaining, Tiles::DEPTH);
        for (int k = 0; k < terms; k++) {
            auto x = load_run<HEIGHT>(a.at + Staged<0>::place(top, k));
            auto y = load_run<WIDTH>(b.at + Staged<1>::place(left, k));
            UNROLL for (int row = 0; row < HEIGHT; row++) {
                UNROLL for (int column = 0; column < WIDTH; column++) {
                    sums[row][column] = Fold::absorb(sums[row][column], x.at[row], y.at[column]);
                }
            }
            if constexpr (Terms::WATCHES_FOR_NAN) {
                UNROLL for (int row = 0; row < HEIGHT; row++) row_sizes[row] += absolute(x.at[row]);
                UNROLL for (int column = 0; column < WIDTH; column++) column_sizes[column] += absolute(y.at[column]);
            }
        }
    }

    INLINED void store_band(int band, threadgroup Sums* rows, Thread me) const {
        UNROLL for (int row = 0; row < HEIGHT; row++) {
            if (row != band) continue;
            UNROLL for (int column = 0; column < WIDTH; column++) {
                Sums sum = sums[row][column];
                if constexpr (Terms::WATCHES_FOR_NAN) {
                    float sizes = row_sizes[row] + column_sizes[column];
                    if (sizes != sizes) sum.head = not_a_number();
                }
                rows[me.lane * WIDTH + column] = sum;
            }
        }
    }
};
