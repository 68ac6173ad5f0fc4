// Eigenvalues and singular values of matrices that fit threadgroup memory, in one launch.
#include "dense/jacobi_results.metal"
#include "dense/jacobi_tiles.metal"

// One step of a round robin among the indices that are in use. The others keep to themselves.
struct Tournament {
    int step, tables;

    Pair<int> at(int table) const {
        if (table < tables) return round_robin(step, table, 2 * tables);
        return {2 * table, 2 * table + 1};
    }
};

// A team solves one matrix, which has no more columns than rows.
// Zero columns make it square. They are never the longer of a pair, so they stay zero and in place.
// The squares may fill all of threadgroup memory, so what precedes and follows the sweeps borrows the matrix's.
template <class T, bool IS_HERMITIAN, bool WITH_VECTORS, int SIZE, int GROUPS> struct diagonalise {
    using Squares = Tile<T, IS_HERMITIAN, SIZE, GROUPS, WITH_VECTORS>;
    using Shared = typename Squares::Shared;
    using Written = Results<T, Squares::SIDES>;
    CONSTANT int TEAM = Squares::TEAM;
    CONSTANT int TURNS = Squares::TURNS;
    // How many elements of the diagonal a thread ranks.
    CONSTANT int RANKED = (SIZE + TEAM - 1) / TEAM;

    // For each index its key and its phase, and for each rank its index.
    struct Ranking {
        int keys[SIZE], sources[SIZE];
        T phases[SIZE];
    };
    static_assert(sizeof(Ranking) <= sizeof(T) * SIZE * SIZE, "the ranking must fit in place of the matrix");

    static int greatest_of_team(int x, Squares tile, Thread me) {
        if constexpr (TEAM > WARP) {
            x = block_reduce<Greater>(x, me, (threadgroup int*)tile.start);
            barrier();
            return x;
        } else {
            return warp_reduce<Greater, TEAM>(x);
        }
    }

    // Fills the tile, and returns the size that its largest element had.
    static float load(Squares tile, Matrix<T> source, int rows, int columns, bool is_scaled, Thread me) {
        T elements[TURNS];
        int bits = 0;
        UNROLL for (int turn = 0; turn < TURNS; turn++) {
            int row = tile.row_at(turn), column = tile.column_at(turn);
            elements[turn] = element(source, row, column, row < rows && column < columns, IS_HERMITIAN);
            bits = maximum(bits, size_bits(elements[turn]));
        }
        float largest = as_type<float>(greatest_of_team(bits, tile, me));
        UNROLL for (int turn = 0; turn < TURNS; turn++) {
            T x = scaled(elements[turn], is_scaled ? 1.0f : largest);
            tile.matrix().at(tile.row_at(turn), tile.column_at(turn)) = x;
        }
        tile.start_sides();
        barrier();
        return largest;
    }

    // Steps until a whole sweep's worth in a row has been idle, and returns whether this team's has.
    static bool iterate(Squares tile, int order, int most_sweeps) {
        Tournament pairing = {0, (order + 1) / 2};
        int sweep = 2 * pairing.tables - 1, idle = 0;
        for (int left = most_sweeps * sweep; left > 0 && ballot(idle < sweep) != 0; left--) {
            idle = tile.step(pairing, pairing.tables, EPSILON) ? 0 : idle + 1;
            pairing.step = pairing.step + 1 == sweep ? 0 : pairing.step + 1;
        }
        return idle >= sweep;
    }

    // Ranks the diagonal, and writes the values of the first `columns` ranks.
    static threadgroup Ranking* write_values(Squares tile, Written results, Outcome outcome, int rows, int columns,
                                             bool is_present) {
        T diagonal[RANKED];
        UNROLL for (int turn = 0; turn < RANKED; turn++) {
            int at = (turn * TEAM + tile.member) % SIZE;
            diagonal[turn] = tile.matrix().at(at, at);
        }
        barrier();
        threadgroup Ranking* ranking = (threadgroup Ranking*)tile.start;
        UNROLL for (int turn = 0; turn < RANKED; turn++) {
            int at = turn * TEAM + tile.member;
            if (at >= rows) continue;
            ranking->keys[at] = sort_key<IS_HERMITIAN>(diagonal[turn], at >= columns);
            if constexpr (!IS_HERMITIAN) ranking->phases[at] = polar(diagonal[turn]).phase;
        }
        barrier();
        UNROLL for (int turn = 0; turn < RANKED; turn++) {
            int at = turn * TEAM + tile.member, rank = 0;
            if (at >= rows) continue;
            int key = ranking->keys[at];
            for (int other = 0; other < rows; other++) rank += int(precedes(ranking->keys[other], other, key, at));
            ranking->sources[rank] = at;
            if (is_present && rank < columns) results.put_value(outcome, rank, value_of<IS_HERMITIAN>(diagonal[turn]));
        }
        barrier();
        return ranking;
    }

    template <int SIDE>
    static void write_vectors(Squares tile, threadgroup Ranking* ranking, Written results, Outcome outcome, int length,
                              int count) {
        for (int turn = 0; turn < TURNS; turn++) {
            int slow = tile.row_at(turn), fast = tile.column_at(turn);
            int row = SIDE ? fast : slow, rank = SIDE ? slow : fast;
            if (row >= length || rank >= count) continue;
            int at = ranking->sources[rank];
            T x = tile.side(SIDE).at(row, at);
            if constexpr (SIDE == 0 && !IS_HERMITIAN) {
                T phase = ranking->phases[at];
                x = x * phase;
            }
            results.put_vector(outcome, SIDE, row, rank, x);
        }
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Stack<T> source = given.stack<T>();
        long count = given.integer();
        int rows = given.short_integer(), columns = given.short_integer(), left_columns = given.short_integer();
        int most_sweeps = given.short_integer();
        bool is_scaled = given.integer() != 0;
        device long* earlier_sizes = given.pointer<long>();

        Squares tile = Squares::of(me, shared);
        long wanted = me.block * Squares::TEAMS + tile.team, number = minimum(wanted, count - 1);
        float largest = load(tile, source.matrix(number), rows, columns, is_scaled, me);
        if (is_scaled) largest = size_from_word(earlier_sizes[number]);
        Outcome outcome = {number, largest, iterate(tile, rows, most_sweeps)};

        // Read only now, so that they take no registers during the sweeps.
        Written results = Written::read(given);
        threadgroup Ranking* ranking = write_values(tile, results, outcome, rows, columns, wanted < count);
        if (wanted >= count) return;
        if constexpr (Squares::SIDES > 0) write_vectors<0>(tile, ranking, results, outcome, rows, left_columns);
        if constexpr (Squares::SIDES > 1) write_vectors<1>(tile, ranking, results, outcome, columns, columns);
        if (tile.member == 0) results.report(outcome);
    }
};
