// Gathering a matrix's entries into rows: the kernels before and after a stable sort of their rows.
#include "sparse/lines.metal"

template <class Index> struct check_pointers {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto lines = Lines<Index>::read(given);
        lines.check(me.in_grid(), given.status());
    }
};

// Writes the row and the column of each entry of a csc matrix. One to be left out has the row `rows`.
template <class Index, class Key, class NewIndex> struct list_columns {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto lines = Lines<Index>::read(given);
        Status status = given.status();
        device Key* keys = given.pointer<Key>();
        device NewIndex* columns = given.pointer<NewIndex>();
        long rows = given.integer(), entry = me.in_grid();

        lines.check(entry, status);
        if (entry >= lines.capacity) return;
        long row = lines.indices[entry], column = lines.line_of(entry);
        status.flag(column < lines.number && !is_below(row, rows), DAMAGED);
        keys[entry] = Key(column < lines.number && is_below(row, rows) ? row : rows);
        columns[entry] = NewIndex(column);
    }
};

// As `list_columns`, for a coo matrix, whose columns the product checks.
template <class Index, class Key> struct list_triplets {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device Index* stored = given.pointer<Index>();
        Status status = given.status();
        device Key* keys = given.pointer<Key>();
        long count = given.integer(), rows = given.integer(), entry = me.in_grid();

        if (entry >= count) return;
        long row = stored[entry];
        status.flag(!is_below(row, rows), DAMAGED);
        keys[entry] = Key(is_below(row, rows) ? row : rows);
    }
};

// Moves the entries to where the sort put their keys, and finds where each row starts.
template <class T, class Index, class Key, class Position, class NewIndex> struct gather_rows {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device T* data = given.pointer<T>();
        device Index* columns = given.pointer<Index>();
        device Key* keys = given.pointer<Key>();
        device Position* positions = given.pointer<Position>();
        device T* new_data = given.pointer<T>();
        device NewIndex* new_columns = given.pointer<NewIndex>();
        device NewIndex* pointers = given.pointer<NewIndex>();
        long count = given.integer(), rows = given.integer(), at = me.in_grid();

        if (at < count) {
            long source = long(positions[at]);
            T entry = data[source];
            new_data[at] = entry;
            new_columns[at] = NewIndex(columns[source]);
        }
        if (at <= rows) pointers[at] = NewIndex(count_up_to(keys, count, at - 1));
    }
};
