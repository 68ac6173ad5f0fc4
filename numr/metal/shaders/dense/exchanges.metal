// Applying the row exchanges of LU.
#include "dense/pivots.metal"
#include "dense/rows.metal"

// Makes all of a panel's exchanges at once, in BREADTH columns to a block.
template <class T, int BREADTH, int MOST_STEPS> struct move_rows {
    using Shared = None;
    CONSTANT int LINES = THREADS / BREADTH, ROUNDS = blocks_for(MOST_STEPS, LINES);

    // It goes nowhere if the row is negative.
    struct Move {
        int row;
        T element;
    };

    static Move move_if(bool is_moved, Matrix<T> column, int source, int target) {
        return {is_moved ? target : -1, element_if(is_moved, column, source, 0)};
    }

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Stack<T> a = given.stack<T>();
        device int* pairs = given.pointer<int>();
        long columns = given.integer(), number = me.block;
        int steps = given.short_integer(), offset = given.short_integer();
        long place = given.divisor().take_remainder(number) * BREADTH + me.index % BREADTH;
        Matrix<T> column = a.matrix(number).from(offset, place);
        Move moves[2 * ROUNDS];
        UNROLL for (int at = 0; at < ROUNDS; at++) {
            int row = at * LINES + me.index / BREADTH;
            bool is_inside = row < steps && place < columns;
            int origin = element_if(is_inside, pairs, 2 * (number * steps + row));
            int destination = element_if(is_inside, pairs, 2 * (number * steps + row) + 1);
            moves[2 * at] = move_if(is_inside && origin != row, column, origin, row);
            moves[2 * at + 1] = move_if(is_inside && destination >= steps, column, row, destination);
        }
        device_barrier();
        UNROLL for (int at = 0; at < 2 * ROUNDS; at++) {
            if (moves[at].row >= 0) column.at(moves[at].row, 0) = moves[at].element;
        }
    }
};

// Finds where each row came from, by undoing the swaps. One that is out of range gives an odd status.
struct trace_rows {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Stack<int> swaps = given.stack<int>();
        device int* origins = given.pointer<int>();
        Status status = given.status();
        if (me.in_grid() >= given.integer()) return;
        Divisor order = given.divisor();
        long number = me.in_grid();
        int row = int(order.take_remainder(number)), rows = int(order.value), origin = row;
        Matrix<int> own = swaps.matrix(number);
        for (int step = rows - 1; step >= 0; step--) origin = exchanged(origin, step, own.at(step, 0));
        if (own.at(row, 0) < 0 || own.at(row, 0) >= rows) status.report_least(1 + 2 * number * rows);
        origins[me.in_grid()] = minimum(maximum(origin, 0), rows - 1);
    }
};

template <class T> struct take_rows {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Stack<T> source = given.stack<T>();
        device T* target = given.pointer<T>();
        device int* origins = given.pointer<int>();
        if (me.in_grid() >= given.integer()) return;
        long line = me.in_grid(), column = given.divisor().take_remainder(line);
        T x = source.matrix(given.divisor().quotient(line)).at(origins[line], column);
        target[me.in_grid()] = x;
    }
};
