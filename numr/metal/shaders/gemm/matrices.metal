// A product by tiles on SIMD-group matrices. It has a file of its own, because older GPUs lack their types.
#include "gemm/tiled.metal"

// The warp's share is cut into float matrices of 8 x 8. See `LaneWarp` for what the members mean.
//
// A complex product is a real one of twice the depth and the columns. An element x + iy of `a` becomes (x, y),
// one of `b` the rows (x, y) and (-y, x), and the sums come out as complex numbers lie in memory.
template <class Terms, class Tiles> struct MatrixWarp {
    using Sums = typename Terms::Sums;
    CONSTANT int PARTS = is_complex<typename Sums::Head>() ? 2 : 1, DEPTH = Tiles::DEPTH * PARTS;
    template <int SIDE> using Side = TypeAt<SIDE, typename Tiles::Sides>;
    template <int SIDE>
    using Staged = Stage<float, Side<SIDE>::LINES * (SIDE == 1 ? PARTS : 1), DEPTH, Side<SIDE>::IS_ALONG>;
    CONSTANT int DOWN = Side<0>::WARP_LINES / 8, ACROSS = Side<1>::WARP_LINES * PARTS / 8;
    CONSTANT int BANDS = DOWN, BAND_ROWS = 8, BAND_START = 8, BAND_STEP = 1;
    CONSTANT int BAND_PITCH = Side<1>::WARP_LINES + 4 / PARTS;

    metal::simdgroup_float8x8 sums[DOWN][ACROSS];

    INLINED void clear() {
        UNROLL for (int row = 0; row < DOWN; row++) {
            UNROLL for (int column = 0; column < ACROSS; column++) {
                sums[row][column] = metal::make_filled_simdgroup_matrix<float, 8, 8>(0.0f);
            }
        }
    }

    // A tile keeps the order that it has in memory, since a matrix can be turned as it is loaded.
    template <int SIDE, int RUN>
    INLINED static void put(threadgroup Staged<SIDE>& stage, int line, int k, Run<float, RUN> run) {
        store_run(stage.at + Staged<SIDE>::place(line, k), run);
    }
    template <int SIDE, int RUN>
    INLINED static void put(threadgroup Staged<SIDE>& stage, int line, int k, Run<Complex, RUN> run) {
        UNROLL for (int at = 0; at < RUN; at++) {
            int first = (Side<SIDE>::IS_ALONG ? line : line + at) * (SIDE == 1 ? 2 : 1);
            int term = (Side<SIDE>::IS_ALONG ? k + at : k) * 2;
            Complex z = run.at[at];
            stage.at[Staged<SIDE>::place(first, term)] = z.real;
            stage.at[Staged<SIDE>::place(first, term + 1)] = SIDE == 1 ? -z.imag : z.imag;
            if constexpr (SIDE == 1) {
                stage.at[Staged<SIDE>::place(first + 1, term)] = z.imag;
                stage.at[Staged<SIDE>::place(first + 1, term + 1)] = z.real;
            }
        }
    }

    // A row of a matrix of `a` lies along a line, and one of `b` across the lines.
    template <int SIDE>
    INLINED static void load(thread metal::simdgroup_float8x8& matrix, threadgroup Staged<SIDE>& stage, int line,
                             int k) {
        const threadgroup float* start = stage.at + Staged<SIDE>::place(line, k);
        constexpr bool IS_TURNED = Side<SIDE>::IS_ALONG == (SIDE == 1);
        metal::simdgroup_load(matrix, start, ulong(Staged<SIDE>::PITCH), ulong2(0, 0), IS_TURNED);
    }

    INLINED void multiply(threadgroup Staged<0>& a, threadgroup Staged<1>& b, int top, int left, int, Thread) {
        UNROLL for (int k = 0; k < DEPTH; k += 8) {
            metal::simdgroup_float8x8 x[DOWN], y[ACROSS];
            UNROLL for (int row = 0; row < DOWN; row++) load<0>(x[row], a, top + 8 * row, k);
            UNROLL for (int column = 0; column < ACROSS; column++) load<1>(y[column], b, left * PARTS + 8 * column, k);
            UNROLL for (int row = 0; row < DOWN; row++) {
                UNROLL for (int at = 0; at < ACROSS; at++) {
                    // Winding to and fro, each product shares an operand with the last.
                    int column = row % 2 == 0 ? at : ACROSS - 1 - at;
                    metal::simdgroup_float8x8 sum = sums[row][column];
                    metal::simdgroup_multiply_accumulate(sum, x[row], y[column], sum);
                    sums[row][column] = sum;
                }
            }
        }
    }

    // Metal does not say which lane has which element, so only a store can tell.
    INLINED void store_band(int band, threadgroup Sums* rows, Thread) {
        UNROLL for (int row = 0; row < DOWN; row++) {
            if (row != band) continue;
            UNROLL for (int column = 0; column < ACROSS; column++) {
                metal::simdgroup_store(sums[row][column], (threadgroup float*)rows + 8 * column,
                                       ulong(BAND_PITCH * PARTS));
            }
        }
    }
};

template <class Terms, class Ending, int NDIM, class Tiles>
using matrix_product = TiledProduct<MatrixWarp<Terms, Tiles>, Terms, Ending, NDIM, Tiles>;
