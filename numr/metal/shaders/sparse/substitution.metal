// Substitution in a triangle whose rows and columns are in order of level.
#include "sparse/lines.metal"
#include "sparse/path.metal"
#include "team.metal"

// Writes the chosen rows of a matrix.
template <class T> struct take_rows {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Matrix<T> source = {given.pointer<T>(), given.integer(), given.integer()};
        Matrix<T> target = {given.pointer<T>(), given.integer(), given.integer()};
        device long* chosen = given.pointer<long>();
        long count = given.integer(), row = me.in_grid(), column = given.divisor().take_remainder(row);

        if (row >= count) return;
        T element = source.at(chosen[row], column);
        target.at(row, column) = element;
    }
};

// Overwrites the rows of some levels with the solution. Lanes take columns, and teams take rows.
// Several levels need a barrier between them, so each group of columns must then have a single block.
template <class Cast, class Divide, class Index> struct solve_levels {
    using Data = typename Cast::Inputs::Head;
    using Factor = typename Cast::Outputs::Head;
    using T = typename Divide::Outputs::Head;
    // A share of a row's products with what is solved, and of its pivot.
    using Share = Tuple<T, Factor>;
    // The entries that a thread loads before it needs the first.
    CONSTANT int BATCH = 4;
    struct Shared { Share slots[THREADS]; };

    struct AddShares {
        static Share apply(Share a, Share b) { return joined(a.head + b.head, get<1>(a) + get<1>(b)); }
    };

    struct System {
        device Data* data;
        device Index* indices;
        device Index* pointers;
        device Cut* table;
        device long* order;
        // The thread's column of the solution, which has so many.
        device T* x;
        Status status;
        long columns;
        int lane_bits;
        bool is_lower, is_unit;
    };

    static Share share_of(System system, long row, Team team) {
        T total = {};
        Factor pivot = {};
        long stop = system.pointers[row + 1];
        for (long first = long(system.pointers[row]) + team.member; first < stop; first += BATCH * team.size) {
            Index columns[BATCH];
            Data entries[BATCH];
            T solved[BATCH];
            int left = int(minimum(stop - first, BATCH * THREADS));
            UNROLL for (int at = 0; at < BATCH; at++) {
                int place = minimum(at * team.size, left - 1);
                columns[at] = (system.indices + first)[place];
                entries[at] = (system.data + first)[place];
            }
            UNROLL for (int at = 0; at < BATCH; at++) solved[at] = system.x[columns[at] * system.columns];
            UNROLL for (int at = 0; at < BATCH; at++) {
                if (at * team.size >= left) continue;
                Factor entry = Cast::apply(entries[at]).head;
                if (columns[at] == row) pivot = pivot + entry;
                else total = multiply_add(entry, solved[at], total);
            }
        }
        return joined(total, pivot);
    }

    // Keeps the one that a plain substitution would meet first. The host has seen that the code fits 32 bits.
    static void report_pivot(System system, long row) {
        long code = BAD_PIVOT * (system.order[row] + 1);
        if (system.is_lower) system.status.report_least(code);
        else fetch_max((device uint*)system.status.words, uint(code));
    }

    static T solution(System system, long row, T rest, Factor pivot) {
        if (system.is_unit) return rest;
        if (pivot == Factor{} || !is_finite(pivot)) report_pivot(system, row);
        if constexpr (is_complex<Factor>()) return Divide::apply(rest, pivot).head;
        else return rest / pivot;
    }

    // A team has about a thread for each four entries of a mean row.
    static Team team_for(Cut start, Cut end, int lane_bits, Thread me) {
        constexpr int BLOCK_BITS = bits_for(THREADS);
        uint rows = uint(end.row - start.row), entries = uint(minimum(end.entry - start.entry, 0xFFFFFFFFl));
        int mean_bits = leading_zeros(rows) - leading_zeros(entries);
        return Team::of(me, minimum(maximum(mean_bits - 2, 0), BLOCK_BITS - lane_bits), lane_bits);
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        System system = {given.pointer<Data>(), given.pointer<Index>(), given.pointer<Index>(), given.pointer<Cut>(),
                         given.pointer<long>(), given.pointer<T>(), given.status(), given.integer(),
                         given.short_integer(), given.integer() != 0, given.integer() != 0};
        long block = me.block, group = given.divisor().take_remainder(block);
        long first_level = given.integer(), end_level = given.integer(), blocks = given.integer();
        int lane_bits = system.lane_bits;
        long column = (group << lane_bits) + (me.index & ((1 << lane_bits) - 1));
        system.x += minimum(column, system.columns - 1);

        Cut start = system.table[first_level], end = system.table[first_level + 1];
        for (long level = first_level; level < end_level; level++) {
            // A chain of levels is as slow as its chain of loads, so this one is made a level early.
            Cut next_end = system.table[minimum(level + 2, end_level)];
            Team team = team_for(start, end, lane_bits, me);
            int teams = team.count >> lane_bits;
            for (long first = start.row + block * teams; first < end.row; first += blocks * teams) {
                long row = first + (team.number >> lane_bits);
                bool is_real = row < end.row && column < system.columns, writes = is_real && team.member == 0;
                T right = {};
                Share share = {};
                if (writes) right = system.x[row * system.columns];
                if (is_real) share = share_of(system, row, team);
                share = team.join<AddShares>(share, shared.slots);
                if (writes) system.x[row * system.columns] = solution(system, row, right - share.head, get<1>(share));
            }
            device_barrier();
            start = end;
            end = next_end;
        }
    }
};
