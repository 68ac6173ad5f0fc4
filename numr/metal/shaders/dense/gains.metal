// A GPU that takes subnormal numbers as zero would lose the digits of a matrix whose elements are all tiny. Such a
// matrix is multiplied by a gain, which is then taken out of the results.
#include "dense/quotients.metal"

enum : int { TINY_EXPONENT = -80, GAIN_EXPONENT = 40 };

template <class T> bool is_tiny(T x) { return taxicab_size(x) < power_of_two(TINY_EXPONENT); }

// The gain to the power `halves / 2`, or 1 for a matrix that has none.
inline float gain(bool is_enlarged, int halves) { return power_of_two(is_enlarged ? GAIN_EXPONENT / 2 * halves : 0); }

// A thread's share of a matrix: every THREADS-th element by rows, which needs no division to follow.
struct Share {
    long row, column, columns, row_step, column_step;

    static Share of(Thread me, Divisor columns) {
        long row = me.index, row_step = THREADS;
        long column = columns.take_remainder(row), column_step = columns.take_remainder(row_step);
        return {row, column, columns.value, row_step, column_step};
    }
    void advance() {
        bool wraps = column + column_step >= columns;
        row += row_step + wraps;
        column += column_step - (wraps ? columns : 0);
    }
};

// A block to a matrix. Nearly always its first few elements show that there is nothing to do.
template <class T> struct enlarge {
    struct Shared { int slots[THREADS / WARP]; };

    // Each round looks at twice as many elements as the last.
    static bool is_all_tiny(Matrix<T> matrix, long rows, Share own, Thread me, threadgroup Shared& shared) {
        for (long count = 1, seen = 0; seen < rows * own.columns; seen += count * THREADS, count *= 2) {
            int found = 0;
            for (long at = 0; at < count && own.row < rows; at++, own.advance()) {
                T x = matrix.at(own.row, own.column);
                found |= !is_tiny(x);
            }
            if (block_reduce<Greater>(found, me, shared.slots)) return false;
        }
        return true;
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Matrix<T> matrix = given.stack<T>().matrix(me.block);
        device int* marks = given.pointer<int>();
        long rows = given.integer();
        Share own = Share::of(me, given.divisor());
        bool is_enlarged = is_all_tiny(matrix, rows, own, me, shared);
        if (me.index == 0) marks[me.block] = is_enlarged;
        for (; is_enlarged && own.row < rows; own.advance()) {
            T x = matrix.at(own.row, own.column);
            matrix.at(own.row, own.column) = x * gain(true, 2);
        }
    }
};

// Takes the gain out of a result, or just its upper triangle, which has grown by the power `halves / 2` of it.
template <class T> struct restore {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Matrix<T> matrix = given.stack<T>().matrix(me.block);
        if (!given.pointer<int>()[me.block]) return;
        long rows = given.integer();
        Share own = Share::of(me, given.divisor());
        float factor = gain(true, -given.short_integer());
        for (bool is_upper = given.integer() != 0; own.row < rows; own.advance()) {
            T x = matrix.at(own.row, own.column);
            if (!is_upper || own.row <= own.column) matrix.at(own.row, own.column) = x * factor;
        }
    }
};
