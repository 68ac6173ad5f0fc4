// LU, Cholesky and solves of small matrices, with a team of SIZE threads to each and a row to a thread.
#include "dense/pivots.metal"
#include "dense/substitution.metal"

// A team's threadgroup memory.
template <class T, int SIZE> struct TeamRoom {
    typename Square<T, SIZE>::Room tile;
    // What all members subtract. Steps take turns, so that one may be written while the other is still read.
    alignas(16) T lines[2][SIZE];
    Pivot<T> pivots[SIZE];
    // The row of the matrix that has come to each place.
    int origins[SIZE];
};

template <class T, int SIZE> struct Elimination {
    SmallTeam<SIZE> team;
    threadgroup TeamRoom<T, SIZE>* room;
    Array<T, SIZE> row;
    // Where the member's row now is, and the swap of the step that has the member's number.
    int position, swap;

    template <int WIDTH> void take(int step) {
        T head = row.at[0];
        int chosen = position_of(warp_reduce<Greater, SIZE>(bid_of(pivot_key(head, position >= step), position)));
        threadgroup T* upper = room->lines[step & 1];
        if (position == chosen) store_row<WIDTH>(upper, row);
        warp_barrier();
        position = exchanged(position, step, chosen);
        if (team.member == step) swap = chosen;
        T pivot = upper[0], multiplier = either(position > step, divided(head, elimination_pivot(pivot)), T{});
        Square<T, SIZE>{room->tile.elements}.column(step)[team.member] = either(position > step, multiplier, head);
        row = slid_less_multiple<WIDTH>(row, multiplier, upper);
    }
};

// Overwrites the tile with the LU factors of `factor` times it. Returns the swap of the member's step.
template <class T, int SIZE>
int eliminate(SmallTeam<SIZE> team, threadgroup TeamRoom<T, SIZE>& room, float factor, int columns) {
    Square<T, SIZE> tile = {room.tile.elements};
    Elimination<T, SIZE> work = {team, &room, tile.row(team.member, factor), team.member, team.member};
    slide<SIZE>(work, columns);
    Array<T, SIZE> row = tile.row(team.member);
    warp_barrier();
    UNROLL for (int at = 0; at < SIZE; at++) tile.column(at)[work.position] = row.at[at];
    room.origins[work.position] = team.member;
    warp_barrier();
    return work.swap;
}

template <class T, int SIZE> struct small_lu {
    struct Shared { TeamRoom<T, SIZE> rooms[THREADS / SIZE]; };

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Stack<T> a = given.stack<T>(), factors = given.stack<T>();
        device int* swaps = given.pointer<int>();
        SmallTeam<SIZE> team = SmallTeam<SIZE>::of(me);
        long number = team.task(me, given.integer());
        int rows = given.short_integer(), columns = given.short_integer(), steps = given.short_integer();
        Square<T, SIZE> tile = {shared.rooms[team.number].tile.elements};
        bool is_enlarged = team.fill(tile, a.matrix(number), rows, columns);
        int swap = eliminate(team, shared.rooms[team.number], gain(is_enlarged, 2), columns);
        team.deliver(tile, factors.matrix(number), rows, columns, gain(is_enlarged, -2), 1.0f);
        if (team.member < steps) swaps[number * steps + team.member] = swap;
    }
};

// Puts in the tile the Cholesky factor of the members' rows. From the first bad pivot on, the diagonal is NaN.
template <class T, int SIZE> struct DefiniteElimination {
    int member;
    threadgroup TeamRoom<T, SIZE>* room;
    Array<T, SIZE> row;

    template <int WIDTH> void take(int step) {
        T head = row.at[0];
        threadgroup T* upper = room->lines[step & 1];
        upper[(member - step) & (SIZE - 1)] = conj(head);
        warp_barrier();
        T pivot = upper[0];
        bool is_good = real(pivot) > 0.0f && real(pivot) < infinity();
        Denominator root = Denominator::of(is_good ? square_root(real(pivot)) : not_a_number());
        T entry = root.divide(head), diagonal = from_real<T>(member == step ? root.value : 0.0f);
        Square<T, SIZE>{room->tile.elements}.column(step)[member] = either(member > step, entry, diagonal);
        row = slid_less_multiple<WIDTH>(row, root.divide(entry), upper);
    }
};

// Reports the first bad pivot. Returns NaN if there is one, and otherwise 1, to multiply the results.
template <class T, int SIZE>
float judged(SmallTeam<SIZE> team, Verdict verdict, T pivot, int place, long number, int order) {
    int fault = warp_reduce<Lesser, SIZE>(team.member < order ? fault_of(pivot, place) : int(FAULTLESS));
    if (team.member == 0) verdict.report(fault, number, order);
    return fault == FAULTLESS ? 1.0f : not_a_number();
}

template <class T, int SIZE> struct small_cholesky {
    struct Shared { TeamRoom<T, SIZE> rooms[THREADS / SIZE]; };

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Stack<T> a = given.stack<T>(), factor = given.stack<T>();
        Verdict verdict = Verdict::read(given);
        SmallTeam<SIZE> team = SmallTeam<SIZE>::of(me);
        long number = team.task(me, given.integer());
        int order = given.short_integer(), member = team.member;
        Square<T, SIZE> tile = {shared.rooms[team.number].tile.elements};
        bool is_enlarged = team.fill(tile, a.matrix(number), order, order, 0);
        Array<T, SIZE> row = tile.row(member, gain(is_enlarged, 2));
        DefiniteElimination<T, SIZE> work = {member, shared.rooms + team.number, row};
        slide<SIZE>(work, order);
        float finish = judged(team, verdict, tile.at(member, member), member, number, order) * gain(is_enlarged, -1);
        team.deliver(tile, factor.matrix(number), order, order, finish, finish);
    }
};

// Solves with a general matrix or a lower triangle. A team takes one right-hand side, or SIZE.
template <class T, int SIZE, bool IS_GENERAL, bool IS_SINGLE> struct small_solve {
    using Room = TeamRoom<T, SIZE>;
    struct Shared { Room rooms[THREADS / SIZE]; };

    static T side_at(threadgroup Room& room, Matrix<T> sides, int row, int order) {
        return element_if(row < order, sides, IS_GENERAL ? room.origins[row] : row, 0);
    }

    static void solve_together(SmallTeam<SIZE> team, threadgroup Room& room, Matrix<T> sides, Matrix<T> solution,
                               int order, float finish) {
        Square<T, SIZE> tile = {room.tile.elements};
        Pivot<T> pivot = room.pivots[team.member];
        T x = side_at(room, sides, team.member, order);
        bool is_enlarged = team.all(is_tiny(x));
        x = x * gain(is_enlarged, 2);
        if constexpr (IS_GENERAL) x = solve_one_column<true>(team, tile, None{}, x, order);
        x = solve_one_column<!IS_GENERAL>(team, tile, pivot, x, order);
        if (team.member < order) solution.at(team.member, 0) = x * (finish * gain(is_enlarged, -2));
    }

    static void solve_alone(threadgroup Room& room, Matrix<T> sides, Matrix<T> solution, int order, float finish) {
        Square<T, SIZE> tile = {room.tile.elements};
        Array<T, SIZE> x;
        bool is_enlarged = true;
        UNROLL for (int row = 0; row < SIZE; row++) x.at[row] = side_at(room, sides, row, order);
        UNROLL for (int row = 0; row < SIZE; row++) is_enlarged = is_enlarged && is_tiny(x.at[row]);
        UNROLL for (int row = 0; row < SIZE; row++) x.at[row] = x.at[row] * gain(is_enlarged, 2);
        if constexpr (IS_GENERAL) solve_own_column<true>(tile, None{}, x, order);
        solve_own_column<!IS_GENERAL>(tile, &room.pivots[0], x, order);
        UNROLL for (int row = 0; row < SIZE; row++) {
            if (row < order) solution.at(row, 0) = x.at[row] * (finish * gain(is_enlarged, -2));
        }
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Stack<T> a = given.stack<T>(), b = given.stack<T>(), x = given.stack<T>();
        Verdict verdict = Verdict::read(given);
        SmallTeam<SIZE> team = SmallTeam<SIZE>::of(me);
        long number = team.task(me, given.integer()), columns = given.integer();
        int order = given.short_integer(), is_unit = given.short_integer(), is_reversed = given.short_integer();
        long part = given.divisor().take_remainder(number), first = IS_SINGLE ? 0 : part * SIZE + team.member;
        threadgroup Room& room = shared.rooms[team.number];
        Square<T, SIZE> tile = {room.tile.elements};
        // A triangle is only read, so it needs no gain.
        bool is_enlarged = team.fill(tile, a.matrix(number), order, order, IS_GENERAL ? -SIZE : is_unit) && IS_GENERAL;
        if constexpr (IS_GENERAL) eliminate(team, room, gain(is_enlarged, 2), order);
        T divisor = either(team.member < order && !is_unit, tile.at(team.member, team.member), from_real<T>(1.0f));
        int place = is_reversed ? order - 1 - team.member : team.member;
        float finish = judged(team, verdict, divisor, place, number, order) * gain(is_enlarged, 2);
        room.pivots[team.member] = pivot_of(divisor);
        warp_barrier();
        Matrix<T> sides = b.matrix(number).from(0, first), solution = x.matrix(number).from(0, first);
        if constexpr (IS_SINGLE) solve_together(team, room, sides, solution, order, finish);
        else if (first < columns) solve_alone(room, sides, solution, order, finish);
    }
};
