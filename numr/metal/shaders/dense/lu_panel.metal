// LU of a panel with partial pivoting. See strips.metal.
// Rows stay where they are until `move_rows`. A panel is no wider than a block has threads, so the rows that pivots
// displace are all in the first slot, and only those need to keep track of their position.
#include "dense/pivots.metal"
#include "dense/strips.metal"

template <class T, int SLOTS, int WIDTH, int STRIPS> struct lu_strips {
    CONSTANT int WARPS = THREADS / WARP;
    struct Shared {
        StripRoom<T, WIDTH, STRIPS> room;
        // Each warp offers its best row, so that a step needs one barrier. Steps take turns at two sets.
        alignas(16) T offers[2][WARPS][WIDTH];
        ulong bids[2][WARPS];
        // This strip's part of an earlier one's pivot rows.
        alignas(16) T sides[WIDTH * WIDTH];
        // Each step's pivot row, by its place before any exchange, and by its place just before that step's.
        int origins[STRIPS * WIDTH], swaps[STRIPS * WIDTH];
    };

    Thread me;
    Factored<T> multipliers;
    // The position of the first slot's row, and a bit for each slot that has been a pivot row.
    int position;
    uint chosen;
    Strip<T, SLOTS, WIDTH> strip;

    bool is_waiting(int slot) const { return (chosen >> slot & 1) == 0; }

    void apply(int earlier, threadgroup Shared& shared) {
        for (int at = 0; at < WIDTH; at++) {
            int origin = shared.origins[earlier * WIDTH + at];
            if (origin % THREADS == me.index) strip.offer(origin / THREADS, shared.sides + at * WIDTH);
        }
        barrier();
        if (me.index < WIDTH) {
            Array<T, WIDTH> sides;
            UNROLL for (int at = 0; at < WIDTH; at++) sides.at[at] = shared.sides[at * WIDTH + me.index];
            solve_multiples(&shared.room.triangles[earlier][0], sides, shared.room.multiples + me.index);
        }
        barrier();
        // A pivot row's multipliers are zero from its own step on, so the same update makes it a row of U.
        strip.subtract(multipliers, earlier * WIDTH, shared.room.multiples);
    }

    // The row at the step's own position is in a first slot, and wins over any zero or NaN.
    ulong best_bid(int at, thread int& best_slot) const {
        float largest = 0.0f;
        int found = 0;
        UNROLL for (int slot = 1; slot < SLOTS; slot++) {
            float size = taxicab_size(strip.rows[slot].at[at]);
            if (is_waiting(slot) && size > largest) largest = size, found = slot;
        }
        ulong first = bid_of(pivot_key(strip.rows[0].at[at], is_waiting(0)), position);
        ulong other = found ? bid_of(pivot_key(largest, true), found * THREADS + me.index) : 0;
        best_slot = other > first ? found : 0;
        return maximum(first, other);
    }

    // Returns a copy of the pivot row.
    threadgroup T* choose(int at, int step, threadgroup Shared& shared) {
        int slot = 0, winner = 0, set = at & 1;
        ulong own = best_bid(at, slot), best = 0;
        if (own == warp_reduce<Greater>(own)) {
            shared.bids[set][me.warp] = own;
            strip.offer(slot, shared.offers[set][me.warp]);
        }
        barrier();
        UNROLL for (int warp = 0; warp < WARPS; warp++) {
            ulong bid = shared.bids[set][warp];
            if (bid > best) best = bid, winner = warp;
        }
        if (own == best) {
            chosen |= 1u << slot;
            shared.origins[step] = slot * THREADS + me.index;
            shared.swaps[step] = position_of(best);
        }
        position = exchanged(position, step, position_of(best));
        return shared.offers[set][winner];
    }

    void eliminate(int at, int step, threadgroup Shared& shared) {
        Array<T, WIDTH> upper = load_row<WIDTH>(choose(at, step, shared));
        if (me.index == 0) store_row<WIDTH>(shared.room.triangles[step / WIDTH] + at * WIDTH, upper);
        Pivot<T> pivot = elimination_pivot(upper.at[at]);
        UNROLL for (int slot = 0; slot < SLOTS; slot++) {
            T multiplier = {};
            if (is_waiting(slot)) strip.rows[slot].at[at] = multiplier = divided(strip.rows[slot].at[at], pivot);
            multipliers.store(slot, step, multiplier);
            strip.update(slot, multiplier, upper, at + 1);
        }
    }

    // `moves` gets, for each of the top rows, the row that comes there and then where it goes itself.
    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Matrix<T> a = given.stack<T>().matrix(me.block), multipliers = given.stack<T>().matrix(me.block);
        device int* swaps = given.pointer<int>();
        device int* moves = given.pointer<int>();
        long steps = given.integer();
        int rows = given.short_integer(), columns = given.short_integer(), offset = given.short_integer();
        lu_strips panel = {me, {multipliers, rows, me.index}, me.index, 0, {}};
        for (int first = 0; first < columns; first += WIDTH) {
            Matrix<T> own = a.from(offset + me.index, offset + first);
            panel.strip.read(own, rows - me.index, columns - first);
            for (int earlier = 0; earlier < first / WIDTH; earlier++) panel.apply(earlier, shared);
            UNROLL for (int at = 0; at < WIDTH; at++) {
                if (first + at < columns) panel.eliminate(at, first + at, shared);
            }
            panel.strip.write(own, rows - me.index, columns - first);
            barrier();
        }
        if (me.index >= columns) return;
        swaps[me.block * steps + offset + me.index] = offset + shared.swaps[me.index];
        moves[2 * (me.block * columns + me.index)] = shared.origins[me.index];
        moves[2 * (me.block * columns + me.index) + 1] = panel.position;
    }
};
