// The levels of a sparse triangle. A row's level is one more than the highest of those that it depends on.
#include "sparse/lines.metal"
#include "sparse/path.metal"

struct EitherBit {
    static uint apply(uint a, uint b) { return a | b; }
};

// One block takes one tile of the merge path, after the launches that took the tiles before it in the order
// of substitution. It sweeps windows of a row for each thread. A row that is cut is raised by each of its tiles.
// `levels` and the second of the `counters`, their number, start as zeros. The pointers have been checked.
template <class Index, class Level, class Tiling> struct find_levels {
    CONSTANT int WARPS = THREADS / WARP;
    // The loads that a thread makes before it needs the first.
    CONSTANT int BATCH = 4;

    // A row's turn is its place in the window, in the order of substitution. Its thread has that index.
    struct Shared {
        // By turn: the level so far, and a bit for each earlier turn that the row depends on.
        uint levels[THREADS], needs[WARP * WARPS * (WARPS + 1) / 2];
        // Where each row's entries start in the tile, in the order of storage.
        int bounds[THREADS + 1];
        uint slots[WARPS];
    };

    // The word of `needs` for the turns of one warp, which is not after the row's own.
    static int word_of(int turn, int warp) {
        int own = turn >> WARP_BITS;
        return (own * (own + 1) / 2 + warp) * WARP + (turn & (WARP - 1));
    }

    struct Window {
        long first_row;
        int rows;
        bool is_lower;

        // The turn of a row, which counts from the window's first; or the row of a turn.
        template <class T> T turned(T number) const { return is_lower ? number : rows - 1 - number; }
    };

    static void open(Window window, Lines<Index> lines, device Level* levels, Cut start, Cut end, Thread me,
                     threadgroup Shared& shared) {
        for (int row = me.index; row <= window.rows; row += THREADS) {
            long bound = lines.pointers[window.first_row + row];
            shared.bounds[row] = int(minimum(maximum(bound, start.entry), end.entry) - start.entry);
        }
        uint level = me.index < window.rows ? uint(levels[window.first_row + window.turned(me.index)]) : 0u;
        shared.levels[me.index] = maximum(level, 1u);
        for (int warp = 0; warp <= me.warp; warp++) shared.needs[word_of(me.index, warp)] = 0;
    }

    static int turn_of(int entry, Window window, threadgroup Shared& shared) {
        int row = 0;
        UNROLL for (int step = THREADS / 2; step > 0; step /= 2) {
            if (row + step < window.rows && shared.bounds[row + step] <= entry) row += step;
        }
        return window.turned(row);
    }

    // Threads share the entries evenly. One that points before the window gives a level, and one inside it a bit.
    static void read_entries(Window window, device Index* indices, long size, device Level* levels, Status status,
                             Thread me, threadgroup Shared& shared) {
        int stop = shared.bounds[window.rows];
        for (int first = shared.bounds[0] + me.index; first < stop; first += BATCH * THREADS) {
            long columns[BATCH];
            uint known[BATCH];
            int others[BATCH];
            UNROLL for (int at = 0; at < BATCH; at++) columns[at] = indices[minimum(first + at * THREADS, stop - 1)];
            UNROLL for (int at = 0; at < BATCH; at++) {
                bool is_sound = is_below(columns[at], size);
                status.flag(!is_sound, DAMAGED);
                long other = is_sound ? window.turned(columns[at] - window.first_row) : THREADS;
                known[at] = other < 0 ? uint(levels[columns[at]]) : 0u;
                others[at] = int(minimum(maximum(other, -1), THREADS));
            }
            UNROLL for (int at = 0; at < BATCH; at++) {
                int entry = first + at * THREADS, other = others[at];
                if (entry >= stop || other >= window.rows) continue;
                int turn = turn_of(entry, window, shared);
                if (other < 0) fetch_max(&shared.levels[turn], known[at] + 1);
                else if (other < turn) fetch_or(&shared.needs[word_of(turn, other >> WARP_BITS)], 1u << (other & 31));
            }
        }
    }

    static int lowest_bit(uint bits) { return count_ones(~bits & (bits - 1)); }

    // Returns the level of the thread's row. Each warp in turn settles its rows, and the later ones read them.
    static uint settle(Window window, Thread me, threadgroup Shared& shared) {
        uint level = shared.levels[me.index], beside = shared.needs[word_of(me.index, me.warp)];
        uint needed = warp_reduce<EitherBit>(beside);
        for (int warp = 0; warp * WARP < window.rows; warp++) {
            if (warp == me.warp) {
                for (; needed != 0; needed &= needed - 1) {
                    int lane = lowest_bit(needed);
                    uint above = shuffle(level, lane) + 1;
                    if ((beside >> lane) & 1) level = maximum(level, above);
                }
                shared.levels[me.index] = level;
            }
            barrier();
            for (uint bits = warp < me.warp ? shared.needs[word_of(me.index, warp)] : 0u; bits != 0; bits &= bits - 1) {
                level = maximum(level, shared.levels[warp * WARP + lowest_bit(bits)] + 1);
            }
        }
        return level;
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        auto lines = Lines<Index>::read(given);
        Status status = given.status();
        device Level* levels = given.pointer<Level>();
        device long* counters = given.pointer<long>();
        bool is_lower = given.integer() != 0;
        long tile = given.integer();

        // All threads agree, since none reports before a barrier.
        if (status.code() != 0) return;
        Path<Index, Tiling> path = {lines.pointers, lines.number, lines.capacity};
        Cut start = path.cut(tile, me), end = path.cut(tile + 1, me);
        int rows = int(minimum(end.row + 1, lines.number) - start.row);
        uint highest = 0;
        for (int done = 0; done < rows; done += THREADS) {
            int count = minimum(rows - done, THREADS);
            Window window = {start.row + (is_lower ? done : rows - done - count), count, is_lower};
            open(window, lines, levels, start, end, me, shared);
            device_barrier();
            read_entries(window, lines.indices + start.entry, lines.number, levels, status, me, shared);
            barrier();
            uint level = settle(window, me, shared);
            if (me.index < count) levels[window.first_row + window.turned(me.index)] = level;
            highest = maximum(highest, level);
            barrier();
        }
        highest = block_reduce<Greater>(highest, me, shared.slots);
        if (me.index == 0) counters[1] = maximum(counters[1], long(highest));
    }
};

// From the rows in order of level, writes the place of each, and where each level starts.
template <class Level> struct rank_rows {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device Level* levels = given.pointer<Level>();
        device long* order = given.pointer<long>();
        device long* ranks = given.pointer<long>();
        device Cut* table = given.pointer<Cut>();
        long count = given.integer(), at = me.in_grid();

        if (at >= count) return;
        ranks[order[at]] = at;
        Level own = levels[at];
        if (at == 0 || levels[at - 1] != own) table[own - 1].row = at;
        if (at == count - 1) table[own].row = count;
    }
};

// Writes the rank of each entry's row and column. One that the solve does not use is given no row.
template <class Index, class Key, class NewIndex> struct list_ranked {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto lines = Lines<Index>::read(given);
        device long* ranks = given.pointer<long>();
        device Key* keys = given.pointer<Key>();
        device NewIndex* columns = given.pointer<NewIndex>();
        bool is_lower = given.integer() != 0, is_unit = given.integer() != 0;
        long entry = me.in_grid();

        if (entry >= lines.capacity) return;
        long row = lines.line_of(entry), column = lines.indices[entry];
        bool is_inside = row == column ? !is_unit : (column < row) == is_lower;
        bool is_used = is_inside && row < lines.number && is_below(column, lines.number);
        keys[entry] = Key(is_used ? ranks[row] : lines.number);
        columns[entry] = NewIndex(is_used ? ranks[column] : 0);
    }
};

// Beside the first row of each level, writes its first entry.
template <class Index> struct count_entries {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device Index* pointers = given.pointer<Index>();
        device Cut* table = given.pointer<Cut>();
        long level = me.in_grid();

        if (level <= given.integer()) table[level].entry = pointers[table[level].row];
    }
};
