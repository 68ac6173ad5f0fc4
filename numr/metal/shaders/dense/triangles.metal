// The passes over a whole matrix that begin and end a blocked factorisation.
#include "dense/pivots.metal"

// Copies what lies at least `depth` below the diagonal, a tile to a block. The rest is the identity's.
template <class T> struct copy_lower {
    using Shared = None;
    CONSTANT int WARPS = THREADS / WARP, EACH = WARP / WARPS;

    static long distance(long stride) { return stride < 0 ? -stride : stride; }

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Stack<T> sources = given.stack<T>(), targets = given.stack<T>();
        long rows = given.integer(), columns = given.integer(), depth = given.integer(), number = me.block;
        long across = given.divisor().take_remainder(number), down = given.divisor().take_remainder(number);
        Matrix<T> source = sources.matrix(number), target = targets.matrix(number);
        bool by_rows = distance(target.column_stride) <= distance(target.row_stride);
        long top = down * WARP + (by_rows ? me.warp : me.lane), left = across * WARP + (by_rows ? me.lane : me.warp);
        int row_step = by_rows ? WARPS : 0, column_step = WARPS - row_step;
        T moved[EACH];
        UNROLL for (int at = 0; at < EACH; at++) {
            long row = top + at * row_step, column = left + at * column_step;
            moved[at] = from_real<T>(row == column ? 1.0f : 0.0f);
            if (row < rows && column < columns && row - column >= depth) moved[at] = source.at(row, column);
        }
        UNROLL for (int at = 0; at < EACH; at++) {
            long row = top + at * row_step, column = left + at * column_step;
            if (row < rows && column < columns) target.at(row, column) = moved[at];
        }
    }
};

// Reports each matrix's first bad pivot, and fills its row-major result with NaN if it has one.
template <class T> struct judge_diagonal {
    struct Shared { int slots[THREADS / WARP]; };

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Matrix<T> matrix = given.stack<T>().matrix(me.block);
        device T* results = given.pointer<T>();
        Verdict verdict = Verdict::read(given);
        int order = given.short_integer(), fault = FAULTLESS;
        long size = given.integer();
        for (int at = me.index; at < order; at += THREADS) {
            T pivot = matrix.at(at, at);
            fault = minimum(fault, fault_of(pivot, at));
        }
        fault = block_reduce<Lesser>(fault, me, shared.slots);
        if (fault == FAULTLESS) return;
        if (me.index == 0) verdict.report(fault, me.block, order);
        for (long at = me.index; at < size; at += THREADS) results[me.block * size + at] = T{} * not_a_number();
    }
};
