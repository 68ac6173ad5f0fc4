// LU of a panel too tall for strips. Each column takes a launch of many blocks, and then one of a block to a matrix.
#include "dense/pivots.metal"
#include "dense/rows.metal"

// The words of both launches.
template <class T> struct TallElimination {
    Stack<T> a;
    // `places` and `keys` have the best bid of each part of the rows.
    device int* swaps;
    device int* places;
    device uint* keys;
    long rows, columns, steps, step, stop, span, is_updated;
    Divisor parts;

    static TallElimination read(thread Arguments& given) {
        return {given.stack<T>(), given.pointer<int>(), given.pointer<int>(), given.pointer<uint>(),
                given.integer(),  given.integer(),      given.integer(),      given.integer(),
                given.integer(),  given.integer(),      given.integer(),      given.divisor()};
    }
};

// Eliminates under the last pivot, and looks for the next. A row's WIDTH lanes take its columns from the step's on.
template <class T, int WIDTH> struct lu_column {
    struct Shared { ulong slots[THREADS / WARP]; };
    // A thread asks for IN_FLIGHT rows before it needs the first.
    CONSTANT int LINES = THREADS / WIDTH, IN_FLIGHT = 4;

    static ulong eliminate(TallElimination<T> task, Matrix<T> a, long top, long bottom, Thread me) {
        long last = task.step - 1, column = task.step + me.index % WIDTH;
        bool is_updated = task.is_updated != 0, leads = column == task.step, is_inside = column < task.stop;
        Pivot<T> pivot = elimination_pivot(element_if(is_updated, a, last, last));
        T upper = element_if(is_updated && is_inside, a, last, column);
        ulong best = 0;
        for (long first = top; first < bottom; first += IN_FLIGHT * LINES) {
            T heads[IN_FLIGHT], entries[IN_FLIGHT];
            UNROLL for (int at = 0; at < IN_FLIGHT; at++) {
                long row = first + (at * LINES + me.index / WIDTH);
                heads[at] = element_if(is_updated && leads && row < bottom, a, row, last);
                entries[at] = element_if(is_inside && row < bottom, a, row, column);
            }
            UNROLL for (int at = 0; at < IN_FLIGHT; at++) {
                long row = first + (at * LINES + me.index / WIDTH);
                T multiplier = shuffle(divided(heads[at], pivot), me.lane & -WIDTH);
                T entry = multiply_add(-multiplier, upper, entries[at]);
                if (is_updated && is_inside && row < bottom) a.at(row, column) = entry;
                if (is_updated && leads && row < bottom) a.at(row, last) = multiplier;
                best = maximum(best, bid_of(pivot_key(entry, leads && row < bottom), int(row)));
            }
        }
        return best;
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        TallElimination<T> task = TallElimination<T>::read(given);
        long number = me.block, top = task.step + task.parts.take_remainder(number) * task.span;
        ulong best = eliminate(task, task.a.matrix(number), top, minimum(top + task.span, task.rows), me);
        best = block_reduce<Greater>(best, me, shared.slots);
        if (me.index == 0) task.keys[me.block] = key_of(best), task.places[me.block] = position_of(best);
    }
};

// Chooses among the parts' bids, and exchanges the whole rows.
template <class T, int WIDTH> struct lu_column_ending {
    struct Shared { ulong slots[THREADS / WARP]; };

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        TallElimination<T> task = TallElimination<T>::read(given);
        ulong best = 0;
        for (long at = me.block * task.parts.value + me.index; at < (me.block + 1) * task.parts.value; at += THREADS) {
            best = maximum(best, bid_of(task.keys[at], task.places[at]));
        }
        int chosen = position_of(block_reduce<Greater>(best, me, shared.slots));
        if (me.index == 0) task.swaps[me.block * task.steps + task.step] = chosen;
        Matrix<T> a = task.a.matrix(me.block);
        for (long at = me.index; at < task.columns; at += THREADS) {
            T displaced = a.at(task.step, at), moved = a.at(chosen, at);
            a.at(task.step, at) = moved;
            a.at(chosen, at) = displaced;
        }
    }
};
