// Triangular solves and Cholesky factors of up to THREADS rows, with a row to each thread of one block.
// The warps take turns: one finishes the tile on the diagonal, and those below subtract multiples of its results.
#include "dense/small.metal"

// Subtracts from a thread's sums the product of a tile's row, in device memory, with rows that are `pitch` apart.
template <class T, int COUNT>
void subtract_products(thread Array<T, COUNT>& sums, Matrix<T> row, threadgroup T* others, int pitch) {
    constexpr int IN_FLIGHT = COUNT * sizeof(T) > 64 ? 4 : 8;
    for (int first = 0; first < WARP; first += IN_FLIGHT) {
        T entries[IN_FLIGHT];
        UNROLL for (int at = 0; at < IN_FLIGHT; at++) entries[at] = row.at(0, first + at);
        UNROLL for (int at = 0; at < IN_FLIGHT; at++, others += pitch) sums = less_multiple(sums, entries[at], others);
    }
}

// Overwrites `x` with the solution for a lower triangle, or for its conjugate. A block takes WIDTH columns.
template <class T, int WIDTH> struct solve_tiles {
    struct Shared {
        typename Square<T, WARP>::Room tile;
        Pivot<T> pivots[WARP];
        // A tile's rows of the solution. One may be written while the other is still read.
        alignas(16) T solved[2][WARP * WIDTH];
    };

    // The calling warp overwrites `solved`, with a lane to each row of a single column, or else to each column.
    static void solve_corner(Matrix<T> corner, int order, int is_unit, threadgroup T* solved, Thread me,
                             threadgroup Shared& shared) {
        SmallTeam<WARP> team = SmallTeam<WARP>::of(me);
        Square<T, WARP> tile = {shared.tile.elements};
        team.fill(tile, corner, order, order, is_unit);
        Pivot<T> pivot = pivot_of(either(me.lane < order && !is_unit, tile.at(me.lane, me.lane), from_real<T>(1.0f)));
        if constexpr (WIDTH == 1) {
            T side = solved[me.lane];
            solved[me.lane] = solve_one_column<true>(team, tile, pivot, side, order);
        } else {
            shared.pivots[me.lane] = pivot;
            warp_barrier();
            if (me.lane >= WIDTH) return;
            Array<T, WARP> column;
            UNROLL for (int row = 0; row < WARP; row++) column.at[row] = solved[row * WIDTH + me.lane];
            solve_own_column<true>(tile, &shared.pivots[0], column, order);
            UNROLL for (int row = 0; row < WARP; row++) solved[row * WIDTH + me.lane] = column.at[row];
        }
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Stack<T> a = given.stack<T>(), x = given.stack<T>();
        long number = me.block, left = given.divisor().take_remainder(number) * WIDTH, columns = given.integer();
        int order = given.short_integer(), is_unit = given.short_integer(), is_conjugate = given.short_integer();
        int width = me.index < order ? int(minimum(columns - left, WIDTH)) : 0;
        Matrix<T> triangle = a.matrix(number), own = x.matrix(number).from(me.index, left);
        Array<T, WIDTH> row;
        UNROLL for (int at = 0; at < WIDTH; at++) row.at[at] = element_if(at < width, own, 0, at);
        if (is_conjugate) row = conjugated(row);
        for (int turn = 0, top = 0; top < order; turn++, top += WARP) {
            threadgroup T* solved = shared.solved[turn & 1];
            if (me.warp == turn) {
                store_row<WIDTH>(solved + me.lane * WIDTH, row);
                solve_corner(triangle.from(top, top), minimum(order - top, WARP), is_unit, solved, me, shared);
            }
            barrier();
            if (me.warp == turn) row = load_row<WIDTH>(solved + me.lane * WIDTH);
            if (me.warp > turn && me.index < order) subtract_products(row, triangle.from(me.index, top), solved, WIDTH);
        }
        if (is_conjugate) row = conjugated(row);
        UNROLL for (int at = 0; at < WIDTH; at++) {
            if (at < width) own.at(0, at) = row.at[at];
        }
    }
};

// Overwrites a lower triangle with its Cholesky factor, a column of tiles at a time.
template <class T> struct cholesky_tiles {
    using Shared = TeamRoom<T, WARP>;
    using Tile = Square<T, WARP>;

    // The thread's row of the tiles from `left`, less what the earlier columns account for.
    static Array<T, WARP> updated_row(Matrix<T> a, int order, int left, Tile tile, Thread me) {
        Array<T, WARP> row;
        UNROLL for (int at = 0; at < WARP; at++) {
            row.at[at] = element_if(left + at <= me.index && me.index < order, a, me.index, left + at);
        }
        for (int earlier = 0; earlier < left; earlier += WARP) {
            UNROLL for (int first = 0; first < WARP; first += THREADS / WARP) {
                int line = first + me.warp;
                tile.column(me.lane)[line] = conj(element_if(left + line < order, a, left + line, earlier + me.lane));
            }
            barrier();
            if (left <= me.index && me.index < order) {
                subtract_products(row, a.from(me.index, earlier), tile.start, Tile::PITCH);
            }
            barrier();
        }
        return row;
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Matrix<T> a = given.stack<T>().matrix(me.block);
        int order = given.short_integer();
        Tile tile = {shared.tile.elements};
        for (int turn = 0, left = 0; left < order; turn++, left += WARP) {
            Array<T, WARP> row = updated_row(a, order, left, tile, me);
            if (me.warp == turn) {
                DefiniteElimination<T, WARP> work = {me.lane, &shared, row};
                slide<WARP>(work, minimum(order - left, WARP));
                row = tile.row(me.lane);
                shared.pivots[me.lane] = pivot_of(tile.at(me.lane, me.lane));
            }
            barrier();
            if (me.warp > turn && me.index < order) {
                row = conjugated(row);
                solve_own_column<true>(tile, &shared.pivots[0], row, WARP);
                row = conjugated(row);
            }
            UNROLL for (int at = 0; at < WARP; at++) {
                if (left + at <= me.index && me.index < order) a.at(me.index, left + at) = row.at[at];
            }
            device_barrier();
        }
    }
};
