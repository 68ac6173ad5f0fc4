// Writing to each target the last of its values.
#include "index/targets.metal"

// A key, a position, and whether that is the target's last.
struct Move {
    long target, position;
    bool is_last;
};

// The routes. Here an item is a target, with its claim in the table.
struct Targets {
    template <class Key> static Move choose(long item, long, device Key*, device Key* table) {
        long claim = long(table[item]);
        return {item, maximum(claim - 1, 0l), claim > 0};
    }
};
// An item is a position, which writes if it has the claim on its key.
struct Claims {
    template <class Key> static Move choose(long item, long, device Key* keys, device Key* table) {
        long target = long(keys[item]);
        return {target, item, long(table[target]) == item + 1};
    }
};
// An item is a place among sorted keys, whose positions are in the table. The last of equal ones writes.
struct Sorted {
    template <class Key> static Move choose(long item, long items, device Key* keys, device Key* table) {
        Key target = keys[item];
        return {long(target), long(table[item]), item == items - 1 || keys[item + 1] != target};
    }
};
// An item is a position. Positions that meet have the same values.
struct All {
    template <class Key> static Move choose(long item, long, device Key* keys, device Key*) {
        return {long(keys[item]), item, true};
    }
};

// A thread moves WORDS at once in each of its rounds.
template <class Word, int WORDS, class Key, class Ndims, class Route, int ROUNDS> struct assign {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto places = Places<Word, Word, Ndims>::read(given);
        device Key* keys = given.pointer<Key>();
        device Key* table = given.pointer<Key>();
        long items = given.integer(), first = me.block * (THREADS * ROUNDS) + me.index;
        Divisor columns = given.divisor();
        if (places.has_bad_index()) return;

        device Word* sources[ROUNDS];
        device Word* elements[ROUNDS];
        bool writes[ROUNDS];
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            long item = first + round * THREADS, column = columns.take_remainder(item);
            Move move = Route::choose(minimum(item, items - 1), items, keys, table);
            sources[round] = places.value(move.position, column);
            elements[round] = places.element(move.target, column);
            writes[round] = item < items && move.is_last;
        }
        Run<Word, WORDS> units[ROUNDS] = {};
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            if (writes[round]) units[round] = load_run<WORDS>(sources[round]);
        }
        UNROLL for (int round = 0; round < ROUNDS; round++) {
            if (writes[round]) store_run(elements[round], units[round]);
        }
    }
};
