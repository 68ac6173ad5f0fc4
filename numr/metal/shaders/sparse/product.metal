// A csr matrix times a dense vector or matrix. Each block takes an equal share of entries and rows.
#include "sparse/lines.metal"
#include "sparse/path.metal"
#include "sparse/sums.metal"
#include "team.metal"

enum : int {
    // A row that would give each member of its team more entries waits for a larger team.
    MOST_EACH = 32,
    // The loads that a thread makes before it needs the first.
    BATCH = 4,
};

// The cut row that ends in a tile, or -1, and the tile in which it began.
struct CutRow { long row, began; };

// What tiles leave of the rows that are cut.
template <class State> struct Seams {
    device CutRow* rows;
    // For each tile, the sums of that row's last entries, and then of the row that it leaves unfinished.
    Operands<State> sums;
    long columns;

    static Seams read(thread Arguments& given) {
        return {given.pointer<CutRow>(), given.operands<State>(), given.integer()};
    }
    long place(long tile, bool is_unfinished, long column) const {
        return (2 * tile + is_unfinished) * columns + column;
    }
};

// A tile's entries in threadgroup memory, for a dense matrix.
template <class Sum, int ROOM, int WIDTH> struct Entries {
    struct Slots {
        long offsets[ROOM];
        typename Sum::Factor factors[ROOM];
    };
    threadgroup Slots* slots;
    // The thread's first column.
    device typename Sum::Dense* dense;

    void keep(int place, typename Sum::Factor factor, long offset) const {
        slots->factors[place] = factor;
        slots->offsets[place] = offset;
    }

    Totals<Sum, WIDTH> sum(int start, int stop, int step) const {
        Totals<Sum, WIDTH> totals = {};
        for (int first = start; first < stop; first += BATCH * step) {
            Run<typename Sum::Dense, WIDTH> loaded[BATCH];
            UNROLL for (int at = 0; at < BATCH; at++) {
                loaded[at] = load_run<WIDTH>(shifted(dense, slots->offsets[minimum(first + at * step, stop - 1)]));
            }
            UNROLL for (int at = 0; at < BATCH; at++) {
                if (first + at * step >= stop) continue;
                typename Sum::Factor factor = slots->factors[first + at * step];
                UNROLL for (int column = 0; column < WIDTH; column++) {
                    totals.at[column] = Sum::add_product(totals.at[column], factor, loaded[at].at[column]);
                }
            }
        }
        return totals;
    }
};

// For a vector the products are taken at once, so that every thread has many loads in flight.
template <class Sum, int ROOM> struct Entries<Sum, ROOM, 0> {
    struct Slots { typename Sum::State products[ROOM + ROOM / WARP]; };
    threadgroup Slots* slots;
    device typename Sum::Dense* dense;

    // Rows whose length is a power of two would otherwise start in the same banks.
    static int padded(int place) { return place + (place >> WARP_BITS); }

    void keep(int place, typename Sum::Factor factor, long offset) const {
        typename Sum::Dense element = *shifted(dense, offset);
        slots->products[padded(place)] = Sum::product(factor, element);
    }

    Totals<Sum, 1> sum(int start, int stop, int step) const {
        Totals<Sum, 1> total = {};
        for (int place = start; place < stop; place += step) {
            typename Sum::State product = slots->products[padded(place)];
            total.at[0] = Sum::add(total.at[0], product);
        }
        return total;
    }
};

// The `rows` that end in a tile, and one more that it leaves unfinished, counted from its start.
struct Tile {
    long number;
    Cut start;
    int rows, entries;
    bool ends_cut_row, is_damaged;
};

// A thread sums WIDTH neighbouring columns, or with 0 those of a vector.
// Unless the path IS_CUT already, the block finds its own cuts.
template <class Terms, class Cast, class Exact, class Index, class Tiling, int WIDTH, bool IS_CUT> struct multiply {
    using Sum = Sums<Terms, Cast, Exact>;
    using Result = typename Sum::Result;
    CONSTANT int ROOM = Tiling::ROOM, SHARE = ROOM / THREADS, COLUMNS = WIDTH ? WIDTH : 1;
    // Only rows that overlap, as damaged ones may, can be more.
    CONSTANT int MOST_WAITING = ROOM / MOST_EACH;
    using Kept = Entries<Sum, ROOM, WIDTH>;
    using Share = Totals<Sum, COLUMNS>;

    struct Shared {
        typename Kept::Slots entries;
        Share slots[THREADS];
        Cut cuts[2];
        int waiting_count;
        ushort waiting[MOST_WAITING], bounds[ROOM + 2];
    };

    // Where a thread's sums go.
    struct Target {
        device Result* out;
        Seams<typename Sum::State> seams;
        Status status;
        long column;
    };

    static Tile find_tile(Path<Index, Tiling> path, device Cut* cuts, long number, Thread me,
                          threadgroup Shared& shared) {
        Cut start, end;
        if constexpr (IS_CUT) {
            start = cuts[number];
            end = cuts[number + 1];
        } else {
            if (me.warp < 2) {
                Cut found = path.cut(number + me.warp, me);
                if (me.lane == 0) shared.cuts[me.warp] = found;
            }
            barrier();
            start = shared.cuts[0];
            end = shared.cuts[1];
        }
        long rows = end.row - start.row, entries = end.entry - start.entry;
        bool ends_cut_row = path.pointers[start.row] < start.entry && rows > 0;
        return {number, start, int(rows), int(entries), ends_cut_row, rows < 0 || entries < 0 || rows + entries > ROOM};
    }

    // Notes the tile's cut row, and checks the pointers that no tile loads.
    static void describe(Tile tile, Path<Index, Tiling> path, Target target) {
        long first_start = path.pointers[tile.start.row];
        CutRow cut = {-1, 0};
        if (tile.ends_cut_row) cut = CutRow{tile.start.row, (maximum(first_start, 0) + tile.start.row) / Tiling::STEPS};
        target.seams.rows[tile.number] = cut;
        bool has_sound_ends = path.pointers[0] == 0 && is_below(path.pointers[path.rows], path.capacity + 1);
        target.status.flag(tile.is_damaged || !has_sound_ends || first_start > tile.start.entry, DAMAGED);
    }

    // A damaged index is read as 0.
    static void load_entries(thread Tile& tile, device typename Sum::Data* data, device Index* indices, long limit,
                             long stride, Kept kept, Thread me) {
        if (tile.entries == 0) return;
        Index found[SHARE];
        typename Sum::Data stored[SHARE];
        UNROLL for (int at = 0; at < SHARE; at++) {
            int source = minimum(me.index + at * THREADS, tile.entries - 1);
            found[at] = (indices + tile.start.entry)[source];
            stored[at] = (data + tile.start.entry)[source];
        }
        UNROLL for (int at = 0; at < SHARE; at++) {
            bool is_sound = is_below(found[at], limit);
            tile.is_damaged |= !is_sound;
            kept.keep(me.index + at * THREADS, Sum::factor(stored[at]), (is_sound ? found[at] : 0) * stride);
        }
    }

    static void load_bounds(thread Tile& tile, device Index* pointers, Thread me, threadgroup Shared& shared) {
        if (me.index == 0) {
            shared.bounds[0] = 0;
            shared.bounds[tile.rows + 1] = ushort(tile.entries);
            shared.waiting_count = 0;
        }
        for (int row = me.index + 1; row <= tile.rows; row += THREADS) {
            ulong bound = ulong((pointers + tile.start.row)[row]) - ulong(tile.start.entry);
            bool is_inside = bound <= ulong(tile.entries);
            tile.is_damaged |= !is_inside;
            shared.bounds[row] = ushort(is_inside ? bound : 0);
        }
    }

    static void write(Target target, Tile tile, int row, Share totals) {
        bool is_unfinished = row == tile.rows;
        if (is_unfinished || (row == 0 && tile.ends_cut_row)) {
            long place = target.seams.place(tile.number, is_unfinished, target.column);
            UNROLL for (int at = 0; at < COLUMNS; at++) target.seams.sums.store(place + at, totals.at[at]);
            return;
        }
        Run<Result, COLUMNS> results;
        UNROLL for (int at = 0; at < COLUMNS; at++) results.at[at] = Sum::finish(totals.at[at], target.status);
        store_run(target.out + (tile.start.row + row) * (WIDTH ? target.seams.columns : 1) + target.column, results);
    }

    // Shares the threads evenly among `count` rows: all the tile's, or the second time those that proved long.
    static void sum_rows(thread Tile& tile, int count, bool is_second, Kept kept, Target target, int lane_bits,
                         Thread me, threadgroup Shared& shared) {
        constexpr int BLOCK_BITS = bits_for(THREADS);
        int row_bits = 32 - leading_zeros(uint(count - 1));
        Team team = Team::of(me, maximum(BLOCK_BITS - lane_bits - row_bits, 0), lane_bits);
        bool leads = (me.index & ((team.size << lane_bits) - 1)) == 0;
        for (int first = 0; first < count; first += team.count >> lane_bits) {
            int at = first + (team.number >> lane_bits), row = minimum(at, count - 1);
            if (is_second) row = shared.waiting[row];
            int start = shared.bounds[row], stop = shared.bounds[row + 1];
            tile.is_damaged |= start > stop;
            bool waits = !is_second && stop - start > MOST_EACH * team.size, is_mine = at < count && !waits;
            if (waits && at < count && leads) {
                int place = fetch_add(&shared.waiting_count, 1);
                if (place < MOST_WAITING) shared.waiting[place] = ushort(row);
            }
            Share totals = team.join<Share>(kept.sum(start + team.member, is_mine ? stop : 0, team.size), shared.slots);
            if (is_mine && team.member == 0 && target.column < target.seams.columns) write(target, tile, row, totals);
        }
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        device typename Sum::Data* data = given.pointer<typename Sum::Data>();
        device Index* indices = given.pointer<Index>();
        device typename Sum::Dense* dense = given.pointer<typename Sum::Dense>();
        device Result* out = given.pointer<Result>();
        auto path = Path<Index, Tiling>::read(given);
        device Cut* cuts = given.pointer<Cut>();
        Status status = given.status();
        Target target = {out, Seams<typename Sum::State>::read(given), status, 0};
        long dense_rows = given.integer(), dense_stride = given.integer(), number = me.block;
        int lane_bits = 0;
        if constexpr (WIDTH > 0) {
            lane_bits = given.short_integer();
            long group = given.divisor().take_remainder(number);
            target.column = ((group << lane_bits) + (me.index & ((1 << lane_bits) - 1))) * WIDTH;
        }

        Tile tile = find_tile(path, cuts, number, me, shared);
        if (me.index == 0 && target.column == 0) describe(tile, path, target);
        if (tile.is_damaged) return;
        Kept kept = {&shared.entries, dense + minimum(target.column, target.seams.columns - COLUMNS)};
        load_entries(tile, data, indices, dense_rows, dense_stride, kept, me);
        load_bounds(tile, path.pointers, me, shared);
        barrier();
        sum_rows(tile, tile.rows + 1, false, kept, target, lane_bits, me, shared);
        barrier();
        int waiting = minimum(shared.waiting_count, ROOM / MOST_EACH);
        if (waiting > 0) sum_rows(tile, waiting, true, kept, target, lane_bits, me, shared);
        status.flag(tile.is_damaged, DAMAGED);
    }
};

// A warp finishes the cut row that ends in one tile. Lanes share the columns and the earlier tiles.
template <class Terms, class Cast, class Exact> struct join_seams {
    using Sum = Sums<Terms, Cast, Exact>;
    using State = typename Sum::State;
    using Shared = None;
    CONSTANT int RUN = 2 * BATCH;

    // Every `step`th tile from `first` to `last`, in runs and blocks of runs, so that a long row keeps its digits.
    static State sum_tiles(Seams<State> seams, long first, long last, int step, long column) {
        State total = {};
        while (first <= last) {
            State part = {};
            for (int runs = 0; runs < MOST_EACH && first <= last; runs++, first += RUN * step) {
                State loaded[RUN], brief = {};
                UNROLL for (int at = 0; at < RUN; at++) {
                    long tile = minimum(first + at * step, last);
                    loaded[at] = seams.sums.load(seams.place(tile, tile < last, column));
                }
                UNROLL for (int at = 0; at < RUN; at++) {
                    if (first + at * step <= last) brief = Sum::add(brief, loaded[at]);
                }
                part = Sum::add(part, brief);
            }
            total = Sum::add(total, part);
        }
        return total;
    }

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device typename Sum::Result* out = given.pointer<typename Sum::Result>();
        Status status = given.status();
        auto seams = Seams<State>::read(given);
        long tiles = given.integer(), tile = me.in_grid() >> WARP_BITS;
        int lane_bits = given.short_integer(), lanes = 1 << lane_bits, member = me.lane >> lane_bits;

        if (tile >= tiles) return;
        CutRow cut = seams.rows[tile];
        if (cut.row < 0) return;
        for (long first = 0; first < seams.columns; first += lanes) {
            long column = first + (me.lane & (lanes - 1)), read = minimum(column, seams.columns - 1);
            State total = sum_tiles(seams, cut.began + member, tile, WARP >> lane_bits, read);
            for (int mask = lanes; mask < WARP; mask *= 2) total = Sum::add(total, shuffle_xor(total, mask));
            if (member == 0 && column == read) out[cut.row * seams.columns + column] = Sum::finish(total, status);
        }
    }
};
