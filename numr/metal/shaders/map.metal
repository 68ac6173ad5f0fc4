// Element-wise kernels. An output may be an input, so a thread loads all that it needs before it stores.

// A run of WIDTH elements of each operand. `Moves` says which are contiguous along it; the others are constant.
template <int WIDTH, class Moves, class Row> Array<Row, WIDTH> load_runs(Operands<Row> places) {
    Array<Row, WIDTH> rows = {};
    if constexpr (Row::SIZE > 0) {
        auto others = load_runs<WIDTH, typename Moves::Tail>(places.others);
        constexpr int LENGTH = Moves::Head::VALUE ? WIDTH : 1;
        if constexpr (LENGTH == 1) {
            typename Row::Head element = *places.first;
            UNROLL for (int at = 0; at < WIDTH; at++) rows.at[at] = prepended(element, others.at[at]);
        } else {
            auto run = load_run<WIDTH>(places.first);
            UNROLL for (int at = 0; at < WIDTH; at++) rows.at[at] = prepended(run.at[at], others.at[at]);
        }
    }
    return rows;
}

template <int WIDTH, class Row> void store_runs(Operands<Row> places, Array<Row, WIDTH> rows) {
    if constexpr (Row::SIZE > 0) {
        Run<typename Row::Head, WIDTH> run;
        Array<typename Row::Tail, WIDTH> others;
        UNROLL for (int at = 0; at < WIDTH; at++) {
            run.at[at] = rows.at[at].head;
            others.at[at] = rest(rows.at[at]);
        }
        store_run(places.first, run);
        store_runs(places.others, others);
    }
}

// A thread takes a run of WIDTH elements in each of its rounds, or one at any alignment if that is 0.
template <class Expression, int NDIM, int ROUNDS, int WIDTH, class Moves> struct map_runs {
    using Inputs = typename Expression::Inputs;
    using Outputs = typename Expression::Outputs;
    using Shared = None;
    CONSTANT int LENGTH = maximum(WIDTH, 1);

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto sources = given.operands<Inputs>();
        auto targets = given.operands<Outputs>();
        long count = given.integer(), first = me.block * (THREADS * ROUNDS) + me.index;
        auto walk = given.walk<NDIM, Inputs::SIZE + Outputs::SIZE>();
        if (first >= count) return;

        Operands<Outputs> places[ROUNDS];
        Array<Inputs, LENGTH> loaded[ROUNDS];
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            long position = first + round * THREADS;
            auto offsets = walk.offsets(position < count ? position : first);
            places[round] = targets.template moved<Inputs::SIZE>(offsets);
            if constexpr (WIDTH > 0) loaded[round] = load_runs<WIDTH, Moves>(sources.moved(offsets));
            else loaded[round].at[0] = sources.moved(offsets).load();
        }
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            if (first + round * THREADS >= count) return;
            Array<Outputs, LENGTH> results;
            UNROLL for (int at = 0; at < LENGTH; at++) results.at[at] = Expression::apply(loaded[round].at[at]);
            if constexpr (WIDTH > 0) store_runs(places[round], results);
            else places[round].store(0, results.at[0]);
        }
    }
};

// A block takes a square of the last two axes. The `Turned` inputs are read down its columns.
template <class Expression, int NDIM, int SIDE, class Turned> struct map_tiles {
    using Inputs = typename Expression::Inputs;
    using Outputs = typename Expression::Outputs;
    CONSTANT int OPERANDS = Inputs::SIZE + Outputs::SIZE;
    CONSTANT int ROUNDS = SIDE * SIDE / THREADS;
    // Room for elements of any dtype. The odd pitch spreads a column over the banks.
    struct Shared { long tiles[Turned::SIZE][SIDE * (SIDE + 1)]; };

    static constexpr int tile_of(int input) {
        for (int tile = 0; tile < Turned::SIZE; tile++) {
            if (number_at<Turned>(tile) == input) return tile;
        }
        return -1;
    }

    // Loads each input at its own offset, and hands the turned ones to the threads that need them.
    template <int INPUT = 0, class Row>
    static Array<Row, ROUNDS> load(Operands<Row> sources, thread Array<long, OPERANDS>* along,
                                   thread Array<long, OPERANDS>* down, Thread me, threadgroup Shared& shared) {
        Array<Row, ROUNDS> rows = {};
        if constexpr (Row::SIZE > 0) {
            using T = typename Row::Head;
            constexpr int TILE = tile_of(INPUT);
            T elements[ROUNDS];
            UNROLL for (int round = 0; round < ROUNDS; round++) {
                elements[round] = *shifted(sources.first, (TILE < 0 ? along : down)[round].at[INPUT]);
            }
            auto others = load<INPUT + 1>(sources.others, along, down, me, shared);
            if constexpr (TILE >= 0) turn(elements, me, (threadgroup T*)shared.tiles[TILE]);
            UNROLL for (int round = 0; round < ROUNDS; round++) {
                rows.at[round] = prepended(elements[round], others.at[round]);
            }
        }
        return rows;
    }

    static int slow(Thread me, int round) { return me.index / SIDE + round * (THREADS / SIDE); }

    template <class T> static void turn(thread T* elements, Thread me, threadgroup T* tile) {
        int fast = me.index % SIDE;
        UNROLL for (int round = 0; round < ROUNDS; round++) tile[fast * (SIDE + 1) + slow(me, round)] = elements[round];
        device_barrier();  // an edge's threads read elements that others will write
        UNROLL for (int round = 0; round < ROUNDS; round++) elements[round] = tile[slow(me, round) * (SIDE + 1) + fast];
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        auto sources = given.operands<Inputs>();
        auto targets = given.operands<Outputs>();
        long rows = given.integer(), columns = given.integer();
        auto walk = given.walk<NDIM, OPERANDS>();
        auto place = walk.coordinates(me.block);
        long top = place.at[NDIM - 2] * SIDE, left = place.at[NDIM - 1] * SIDE;
        int fast = me.index % SIDE;

        // Beyond the edge, a place is in the last row or column.
        Array<long, OPERANDS> along[ROUNDS], down[ROUNDS];
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            place.at[NDIM - 2] = minimum(top + slow(me, round), rows - 1);
            place.at[NDIM - 1] = minimum(left + fast, columns - 1);
            along[round] = walk.offsets(place);
            place.at[NDIM - 2] = minimum(top + fast, rows - 1);
            place.at[NDIM - 1] = minimum(left + slow(me, round), columns - 1);
            down[round] = walk.offsets(place);
        }
        auto loaded = load(sources, along, down, me, shared);
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            if (top + slow(me, round) < rows && left + fast < columns) {
                targets.template moved<Inputs::SIZE>(along[round]).store(0, Expression::apply(loaded.at[round]));
            }
        }
    }
};
