// Two-sided Jacobi steps on a matrix in threadgroup memory, by a team of threads.
// A step rotates disjoint pairs of indices at once, which cuts the matrix into independent 2 by 2 cells. Each
// thread has one pair of columns, and works out its rotation; a shuffle brings that of a pair of rows.
#include "dense/jacobi_rotations.metal"

// In `count - 1` steps each of an even count of indices meets every other. The last one stays put.
inline Pair<int> round_robin(int step, int table, int count) {
    int ahead = step + table, behind = step - table, last = count - 1;
    return {ahead >= last ? ahead - last : ahead, table == 0 ? last : behind < 0 ? behind + last : behind};
}

template <class T, int PITCH> struct Square {
    threadgroup T* start;

    threadgroup T& at(int row, int column) const { return start[row * PITCH + column]; }
    Pair<T> load(int row, Pair<int> columns) const {
        T first = at(row, columns.first), second = at(row, columns.second);
        return {first, second};
    }
    void store(int row, Pair<int> columns, Pair<T> elements) const {
        at(row, columns.first) = elements.first;
        at(row, columns.second) = elements.second;
    }
};

// A square matrix, and the products of its left and right rotations, if they are kept.
// The team is GROUPS times SIZE / 2 threads. It is a whole block, or the block is one warp of teams.
template <class T, bool IS_HERMITIAN, int SIZE, int GROUPS, bool HAS_SIDES> struct Tile {
    CONSTANT int TABLES = SIZE / 2;
    CONSTANT int TEAM = TABLES * GROUPS;
    CONSTANT int TEAMS = THREADS / TEAM;
    CONSTANT int SIDES = !HAS_SIDES ? 0 : IS_HERMITIAN ? 1 : 2;
    // How many elements of a square each thread copies.
    CONSTANT int TURNS = SIZE * SIZE / TEAM;
    // The padding gives different banks to the groups and teams of a warp.
    CONSTANT int BANKS = 128 / int(sizeof(T));
    CONSTANT int PITCH = SIZE + (GROUPS > 1 && TABLES < BANKS ? TABLES : 0);
    CONSTANT int ROOM = SIZE * PITCH + (TEAM < BANKS ? TEAM : 0);

    struct Shared { T squares[(1 + SIDES) * TEAMS * ROOM]; };

    threadgroup T* start;
    int team, member, group, table;
    // The lane that has the first table of this thread's group.
    int first_lane;

    static Tile of(Thread me, threadgroup Shared& shared) {
        int team = me.index / TEAM, member = me.index % TEAM;
        return {shared.squares + team * ROOM, team, member, member / TABLES, member % TABLES, me.lane & -TABLES};
    }

    Square<T, PITCH> matrix() const { return {start}; }
    Square<T, PITCH> side(int number) const { return {start + (1 + number) * TEAMS * ROOM}; }

    // Where this thread's share of a square lies.
    int row_at(int turn) const { return (turn * TEAM + member) / SIZE; }
    int column_at(int turn) const { return (turn * TEAM + member) % SIZE; }

    void start_sides() const {
        for (int turn = 0; turn < TURNS; turn++) {
            int row = row_at(turn), column = column_at(turn);
            T x = from_real<T>(row == column ? 1.0f : 0.0f);
            UNROLL for (int number = 0; number < SIDES; number++) side(number).at(row, column) = x;
        }
    }

    // Rotates the pairs at the first `tables`, and returns whether any of the team's needed it.
    // `pairing.at(table)` must cover the other tables too, with indices whose rows and columns are zero.
    template <class Pairing> bool step(Pairing pairing, int tables, float least) const {
        Pair<int> own = pairing.at(table);
        Pair<T> top = matrix().load(own.first, own), bottom = matrix().load(own.second, own);
        bool moves = needs_rotating(top, bottom, least);
        // All the warps of a team see the same votes, so they reach the barriers together.
        uint votes = ballot(moves);
        if (votes == 0) return false;

        barrier();
        Solution<T> found = solve(top, bottom);
        Rotation<T> left = found.left.only_if(moves), right = found.right.only_if(moves);
        for (int first = 0; first < tables; first += GROUPS) {
            rotate_cell(pairing.at(first + group), own, left.of_lane(first_lane + first + group), left, right);
        }
        if (moves && table % GROUPS == group) {
            T zero = from_real<T>(0.0f);
            matrix().store(own.first, own, {found.diagonal.first, zero});
            matrix().store(own.second, own, {zero, found.diagonal.second});
        }
        barrier();
        return ((votes >> first_lane) & (0xFFFFFFFFu >> (WARP - TABLES))) != 0;
    }

    // Of a Hermitian cell, only the upper triangle and the real diagonal count.
    static bool needs_rotating(Pair<T> top, Pair<T> bottom, float least) {
        if constexpr (IS_HERMITIAN) {
            return matters(size_of(top.second), size_of(real(top.first)), size_of(real(bottom.second)), least);
        } else {
            float off = maximum(size_of(top.second), size_of(bottom.first));
            return matters(off, size_of(top.first), size_of(bottom.second), least);
        }
    }

    static Solution<T> solve(Pair<T> top, Pair<T> bottom) {
        if constexpr (IS_HERMITIAN) return solve_hermitian(real(top.first), real(bottom.second), top.second);
        else return solve_general(top.first, top.second, bottom.first, bottom.second);
    }

    // `theirs` is the left rotation of the rows' pair, and the other two are those of the columns'.
    void rotate_cell(Pair<int> rows, Pair<int> columns, Rotation<T> theirs, Rotation<T> left,
                     Rotation<T> right) const {
        Pair<T> top = matrix().load(rows.first, columns), bottom = matrix().load(rows.second, columns);
        Pair<T> first = theirs.of_rows(top.first, bottom.first), second = theirs.of_rows(top.second, bottom.second);
        matrix().store(rows.first, columns, right.of_columns(first.first, second.first));
        matrix().store(rows.second, columns, right.of_columns(first.second, second.second));
        if constexpr (SIDES > 0) rotate_columns(side(0), rows, columns, left);
        if constexpr (SIDES > 1) rotate_columns(side(1), rows, columns, right);
    }

    static void rotate_columns(Square<T, PITCH> square, Pair<int> rows, Pair<int> columns, Rotation<T> rotation) {
        Pair<T> top = square.load(rows.first, columns), bottom = square.load(rows.second, columns);
        square.store(rows.first, columns, rotation.of_columns(top.first, top.second));
        square.store(rows.second, columns, rotation.of_columns(bottom.first, bottom.second));
    }
};
