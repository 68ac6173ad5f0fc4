// The threads that share a small matrix: a warp, or part of one.
#include "dense/gains.metal"
#include "dense/rows.metal"

// A square matrix in threadgroup memory, whose columns are contiguous.
template <class T, int SIZE> struct Square {
    // Padding keeps the columns aligned, and spreads them and the teams over the banks.
    CONSTANT int PADDING = 16 / sizeof(T), PITCH = SIZE > PADDING ? SIZE + PADDING : SIZE;
    struct Room { alignas(16) T elements[SIZE * PITCH + PADDING]; };
    threadgroup T* start;

    threadgroup T* column(int number) const { return start + number * PITCH; }
    T at(int row, int number) const { return column(number)[row]; }

    Array<T, SIZE> row(int number, float factor = 1.0f) const {
        Array<T, SIZE> found;
        UNROLL for (int each = 0; each < SIZE; each++) found.at[each] = at(number, each) * factor;
        return found;
    }
};

template <int SIZE> struct SmallTeam {
    CONSTANT int COUNT = THREADS / SIZE;
    // `number` is the team's in its block, and `leader` the lane of its first member.
    int member, number, leader;

    static SmallTeam of(Thread me) { return {me.index & (SIZE - 1), me.index / SIZE, me.lane & -SIZE}; }

    // Spare teams repeat the last task, since shuffles need every lane.
    long task(Thread me, long count) const { return minimum(me.block * COUNT + number, count - 1); }

    template <class T> T broadcast(T x, int from) const { return shuffle(x, leader + from); }
    bool all(bool condition) const { return (ballot(!condition) >> leader & ~0u >> (WARP - SIZE)) == 0; }

    // Fills a tile, with a member to each column, and returns whether it is all tiny. Only what lies at least
    // `depth` below the diagonal is read, and the rest is zero.
    template <class T>
    bool fill(Square<T, SIZE> tile, Matrix<T> source, int rows, int columns, int depth = -SIZE) const {
        constexpr int IN_FLIGHT = minimum(SIZE, 16);
        bool are_tiny = true;
        for (int top = 0; top < SIZE; top += IN_FLIGHT) {
            Array<T, IN_FLIGHT> part;
            UNROLL for (int at = 0; at < IN_FLIGHT; at++) {
                int row = top + at;
                part.at[at] = element_if(row < rows && member < columns && row - member >= depth, source, row, member);
            }
            UNROLL for (int at = 0; at < IN_FLIGHT; at++) are_tiny = are_tiny && is_tiny(part.at[at]);
            store_row<IN_FLIGHT>(tile.column(member) + top, part);
        }
        warp_barrier();
        return all(are_tiny);
    }

    // `upper` multiplies the upper triangle, and `lower` the rest.
    template <class T>
    void deliver(Square<T, SIZE> tile, Matrix<T> target, int rows, int columns, float upper, float lower) const {
        warp_barrier();
        for (int top = 0; top < rows && member < columns; top += 4) {
            Run<T, 4> run = load_run<4>(tile.column(member) + top);
            UNROLL for (int at = 0; at < 4; at++) {
                if (top + at < rows) target.at(top + at, member) = run.at[at] * (top + at <= member ? upper : lower);
            }
        }
    }
};

// The steps of an elimination come in a few stages, each of which has a narrower window.
constexpr int stage_length(int size) { return maximum(size / 4, 4); }

// Calls `work.take<WIDTH>(step)` for each step, where WIDTH registers are still in use. Registers cannot be indexed,
// so a step moves a thread's elements down by one as it updates them.
template <int SIZE, int FIRST = 0, class Work> void slide(thread Work& work, int steps) {
    constexpr int STOP = FIRST + stage_length(SIZE);
    for (int step = FIRST; step < minimum(steps, STOP); step++) work.template take<SIZE - FIRST>(step);
    if constexpr (STOP < SIZE) slide<SIZE, STOP>(work, steps);
}
