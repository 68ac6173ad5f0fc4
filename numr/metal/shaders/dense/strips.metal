// What the panels of LU and QR share. One block factors a panel, with a strip of a few columns at a time in its
// registers. It applies each earlier strip to that one and then factors it, so a step needs no device memory.
#include "dense/rows.metal"

// Contiguous columns of L or V. A thread reads only those elements that it wrote.
template <class T> struct Factored {
    Matrix<T> columns;
    int rows, index;

    T load(int slot, int column) const {
        return element_if(slot * THREADS + index < rows, &columns.at(index, column), slot * THREADS);
    }
    void store(int slot, int column, T x) const {
        if (slot * THREADS + index < rows) (&columns.at(index, column))[slot * THREADS] = x;
    }
};

template <class T, int WIDTH, int STRIPS> struct StripRoom {
    // Each factored strip's diagonal block, by rows.
    alignas(16) T triangles[STRIPS][WIDTH * WIDTH];
    // Row k has the multiples of an earlier strip's column k that this strip's columns lose.
    alignas(16) T multiples[WIDTH * WIDTH];
};

// Solves for one column of the multiples, with a unit triangle.
template <class T, int WIDTH>
void solve_multiples(threadgroup T* triangle, Array<T, WIDTH> sides, threadgroup T* column) {
    UNROLL for (int row = 0; row < WIDTH; row++) {
        Array<T, WIDTH> entries = load_row<WIDTH>(triangle + row * WIDTH);
        UNROLL for (int at = 0; at < WIDTH; at++) {
            if (at < row) sides.at[row] = multiply_add(-entries.at[at], sides.at[at], sides.at[row]);
        }
        column[row * WIDTH] = sides.at[row];
    }
}

// Each thread has SLOTS rows, THREADS apart. What lies beyond the matrix starts as zero.
template <class T, int SLOTS, int WIDTH> struct Strip {
    Array<T, WIDTH> rows[SLOTS];

    // `own` starts at the thread's first row, and has `height` rows from there.
    void read(Matrix<T> own, int height, int width) {
        UNROLL for (int slot = 0; slot < SLOTS; slot++, own = own.from(THREADS, 0)) {
            UNROLL for (int at = 0; at < WIDTH; at++) {
                rows[slot].at[at] = element_if(slot * THREADS < height && at < width, own, 0, at);
            }
        }
    }
    void write(Matrix<T> own, int height, int width) const {
        UNROLL for (int slot = 0; slot < SLOTS; slot++, own = own.from(THREADS, 0)) {
            UNROLL for (int at = 0; at < WIDTH; at++) {
                if (slot * THREADS < height && at < width) own.at(0, at) = rows[slot].at[at];
            }
        }
    }
    // Copies out a row whose slot is known only at run time.
    void offer(int wanted, threadgroup T* place) const {
        UNROLL for (int slot = 0; slot < SLOTS; slot++) {
            if (slot == wanted) store_row<WIDTH>(place, rows[slot]);
        }
    }
    // Subtracts a multiple of a row, in the columns from `first` on.
    void update(int slot, T entry, Array<T, WIDTH> multiples, int first) {
        UNROLL for (int at = 0; at < WIDTH; at++) {
            if (at >= first) rows[slot].at[at] = multiply_add(-entry, multiples.at[at], rows[slot].at[at]);
        }
    }
    // Subtracts multiples of the WIDTH columns from `first` on.
    void subtract(Factored<T> earlier, int first, threadgroup T* multiples) {
        for (int at = 0; at < WIDTH; at++) {
            Array<T, WIDTH> row = load_row<WIDTH>(multiples + at * WIDTH);
            UNROLL for (int slot = 0; slot < SLOTS; slot++) update(slot, earlier.load(slot, first + at), row, 0);
        }
    }
};
