// Binary search. A block keeps the top of the search tree in threadgroup memory, and takes many keys in turn.

// A column is described by its element's type and its number of axes. These are the columns' element types.
template <class Columns> struct RowOf;
template <class... Columns> struct RowOf<Tuple<Columns...>> { using Type = Tuple<typename Columns::Head...>; };

// The sorted entries and the further columns. A read beyond the end gives the last row.
template <class Columns, bool INDIRECT, class Place> struct Table {
    using Row = typename RowOf<Columns>::Type;
    Operands<Row> columns;
    device long* order;
    constant long* strides;
    Place length;
    bool is_damaged;

    static Table read(thread Arguments& given) {
        return {given.operands<Row>(), INDIRECT ? given.pointer<long>() : nullptr,
                given.integers(Row::SIZE + INDIRECT), Place(given.integer()), false};
    }

    // Where a row is stored.
    long locate(Place row) {
        long place = minimum(row, length - 1);
        if constexpr (INDIRECT) {
            long stated = *shifted(order, place * strides[Row::SIZE]);
            place = minimum(maximum(stated, 0l), long(length) - 1);
            is_damaged = is_damaged || place != stated;
        }
        return place;
    }
    typename Row::Head entry(Place row) { return *shifted(columns.first, locate(row) * strides[0]); }

    // Each column's elements before and at a place. A column without an axis gives only one.
    auto neighbours(Place place) {
        long below = locate(maximum(place - 1, 0)), above = locate(place);
        return paired<Columns>(columns.stepped(strides, below).load(), columns.stepped(strides, above).load());
    }
    template <class Kinds, class Rest> static auto paired(Rest below, Rest above) {
        if constexpr (Kinds::SIZE == 0) {
            return Tuple<>{};
        } else {
            auto others = paired<typename Kinds::Tail>(rest(below), rest(above));
            if constexpr (TypeAt<1, typename Kinds::Head>::VALUE == 0) return prepended(below.head, others);
            else return prepended(below.head, prepended(above.head, others));
        }
    }
};

// A thread searches for RUN keys abreast. The pivots cut the table into 2**levels stretches.
template <class Before, class Finish, class Columns, bool INDIRECT, class Place, int NDIM, int RUN, int MOST_LEVELS>
struct search {
    using Entry = TypeAt<0, typename Before::Inputs>;
    using Key = TypeAt<1, typename Before::Inputs>;
    using Result = typename Finish::Outputs::Head;
    using Rows = Table<Columns, INDIRECT, Place>;
    // The children of pivot k are 2k and 2k + 1, so that those of a level lie in different banks.
    struct Shared { Entry pivots[1 << MOST_LEVELS]; };

    static void choose_pivots(thread Rows& table, int levels, Place stretch, Thread me, threadgroup Shared& shared) {
        for (int node = me.index + 1; node < 1 << levels; node += THREADS) {
            int level = 31 - leading_zeros(uint(node));
            int rank = (2 * (node - (1 << level)) + 1) << (levels - level - 1);
            shared.pivots[node] = table.entry(rank * stretch - 1);
        }
        barrier();
    }

    static Array<Place, RUN> places_of(Array<Key, RUN> sought, thread Rows& table, int levels, Place stretch,
                                       threadgroup Shared& shared) {
        Array<int, RUN> nodes = filled<RUN>(1);
        for (int level = 0; level < levels; level++) {
            UNROLL for (int at = 0; at < RUN; at++) {
                Entry pivot = shared.pivots[nodes.at[at]];
                nodes.at[at] = 2 * nodes.at[at] + Before::apply(pivot, sought.at[at]).head;
            }
        }
        Array<Place, RUN> lows;
        UNROLL for (int at = 0; at < RUN; at++) lows.at[at] = (nodes.at[at] - (1 << levels)) * stretch;
        for (Place size = stretch; size > 1; size -= size >> 1) {
            Entry entries[RUN];
            UNROLL for (int at = 0; at < RUN; at++) entries[at] = table.entry(lows.at[at] + (size >> 1) - 1);
            UNROLL for (int at = 0; at < RUN; at++) {
                if (Before::apply(entries[at], sought.at[at]).head) lows.at[at] += size >> 1;
            }
        }
        UNROLL for (int at = 0; at < RUN; at++) lows.at[at] = minimum(lows.at[at], table.length);
        return lows;
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        device Key* keys = given.pointer<Key>();
        device Result* results = given.pointer<Result>();
        Status status = {};
        if constexpr (INDIRECT) status = given.status();
        Rows table = Rows::read(given);
        long count = given.integer();
        int levels = given.short_integer();
        Place stretch = Place(given.integer());
        auto walk = given.walk<NDIM, 2>();
        choose_pivots(table, levels, stretch, me, shared);

        for (long first = me.block * (THREADS * RUN) + me.index; first < count; first += me.blocks * (THREADS * RUN)) {
            Array<Key, RUN> sought;
            long targets[RUN];
            UNROLL for (int at = 0; at < RUN; at++) {
                auto offsets = walk.offsets(minimum(first + at * THREADS, count - 1));
                sought.at[at] = *shifted(keys, offsets.at[0]);
                targets[at] = offsets.at[1];
            }
            Array<Place, RUN> places = places_of(sought, table, levels, stretch, shared);
            UNROLL for (int at = 0; at < RUN; at++) {
                auto finished = Finish::apply(sought.at[at], long(places.at[at]), table.neighbours(places.at[at]));
                if (first + at * THREADS < count) *shifted(results, targets[at]) = finished.head;
            }
        }
        if constexpr (INDIRECT) status.flag(table.is_damaged, 1);
    }
};
