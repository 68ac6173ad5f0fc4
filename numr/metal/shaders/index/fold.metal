// Applying an update along each run of equal keys. They were sorted stably, so a run is in index order.
#include "index/targets.metal"

// An element of one or more words, in registers while it is updated.
template <class Update> struct Total {
    CONSTANT int WORDS = Update::Inputs::SIZE - 1;
    using Word = typename Update::Inputs::Head;
    using Value = TypeAt<WORDS, typename Update::Inputs>;
    using Row = Front<WORDS, typename Update::Inputs>;
    Array<Word, WORDS> words;
    bool is_flagged;

    static Total of(device Word* element) {
        Total total = {};
        UNROLL for (int at = 0; at < WORDS; at++) {
            Word word = element[at];
            total.words.at[at] = word;
        }
        return total;
    }

    template <class Remaining> Remaining row() const {
        if constexpr (Remaining::SIZE == 0) return {};
        else return prepended(words.at[WORDS - Remaining::SIZE], row<typename Remaining::Tail>());
    }

    // The update's outputs are the words, and then a flag.
    template <class Remaining> void keep(Remaining outputs) {
        if constexpr (Remaining::SIZE == 1) {
            is_flagged = is_flagged || outputs.head != 0;
        } else {
            words.at[WORDS + 1 - Remaining::SIZE] = outputs.head;
            keep(outputs.tail);
        }
    }

    void take(Value value) { keep(Update::apply(row<Row>(), value)); }

    void store(device Word* element, Status status) const {
        UNROLL for (int at = 0; at < WORDS; at++) element[at] = words.at[at];
        status.flag(is_flagged, FLAGGED);
    }
};

// The sorted keys, and the position that each came from.
template <class Key> struct SortedKeys {
    device Key* keys;
    device Key* positions;
    // The number of long runs, which starts as zero, and then where each starts, in any order.
    device long* heads;
    long count;

    static SortedKeys read(thread Arguments& given) {
        return {given.pointer<Key>(), given.pointer<Key>(), given.pointer<long>(), given.integer()};
    }

    // Beyond the end these load the last, so that no branch keeps loads from overlapping.
    bool has(long place, Key key) const { return (keys[minimum(place, count - 1)] == key) & (place < count); }
    Key position(long place) const { return positions[minimum(place, count - 1)]; }

    // No device holds 2**32 long runs, so the lower half of their number will do.
    void list(long head) const { heads[1 + long(fetch_add((device uint*)heads, 1u))] = head; }
};

// The thread at the head of a run folds it for WIDTH columns, and loads BATCH values of each at once.
// The heads of runs over `longest` are listed instead.
template <class Update, class Key, class Ndims, int WIDTH, int BATCH> struct fold_short {
    using Shared = None;
    using Value = typename Total<Update>::Value;
    using Scatter = Places<typename Total<Update>::Word, Value, Ndims>;

    static void fold(Scatter places, SortedKeys<Key> sorted, long head, Array<long, WIDTH> columns) {
        Key target = sorted.keys[head];
        Total<Update> totals[WIDTH];
        UNROLL for (int own = 0; own < WIDTH; own++) {
            totals[own] = Total<Update>::of(places.element(long(target), columns.at[own]));
        }
        for (long start = head; sorted.has(start, target); start += BATCH) {
            bool belongs[BATCH];
            Value values[BATCH][WIDTH] = {};
            UNROLL for (int at = 0; at < BATCH; at++) {
                long position = long(sorted.position(start + at));
                belongs[at] = sorted.has(start + at, target);
                UNROLL for (int own = 0; own < WIDTH; own++) {
                    if (belongs[at]) values[at][own] = *places.value(position, columns.at[own]);
                }
            }
            UNROLL for (int at = 0; at < BATCH; at++) {
                UNROLL for (int own = 0; own < WIDTH; own++) {
                    if (belongs[at]) totals[own].take(values[at][own]);
                }
            }
        }
        UNROLL for (int own = 0; own < WIDTH; own++) {
            totals[own].store(places.element(long(target), columns.at[own]), places.status);
        }
    }

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto places = Scatter::read(given);
        auto sorted = SortedKeys<Key>::read(given);
        long columns = given.integer(), longest = given.integer();
        Divisor team = given.divisor();
        long head = me.in_grid(), member = team.take_remainder(head);
        if (places.has_bad_index() || head >= sorted.count) return;

        Key target = sorted.keys[head];
        if (head > 0 && sorted.keys[head - 1] == target) return;
        if (sorted.has(head + longest, target)) {
            if (member == 0) sorted.list(head);
            return;
        }
        // Beyond the last column a thread folds its first again, and writes the same bits twice.
        Array<long, WIDTH> own;
        UNROLL for (int at = 0; at < WIDTH; at++) {
            long column = member + at * team.value;
            own.at[at] = column < columns ? column : member;
        }
        fold(places, sorted, head, own);
    }
};

// A warp folds one column of a listed run. Its lanes fetch DEPTH values each, a step ahead of the fold,
// and their keys a step before that. So the chain of updates, which the order leaves serial, never waits for memory.
template <class Update, class Key, class Ndims, int DEPTH, int UNROLLED> struct fold_long {
    CONSTANT int WARPS = THREADS / WARP;
    CONSTANT int STEP = WARP * DEPTH;
    using Value = typename Total<Update>::Value;
    using Scatter = Places<typename Total<Update>::Word, Value, Ndims>;
    struct Shared { Value staged[WARPS][STEP]; };
    struct Listed { Key keys[DEPTH], positions[DEPTH]; };

    static Listed listed_from(SortedKeys<Key> sorted, long start) {
        Listed listed;
        UNROLL for (int at = 0; at < DEPTH; at++) {
            long place = minimum(start + at * WARP, sorted.count - 1);
            listed.keys[at] = sorted.keys[place];
            listed.positions[at] = sorted.positions[place];
        }
        return listed;
    }

    static void take_staged(thread Total<Update>& total, threadgroup Value* staged, int count) {
        int slot = 0;
        if constexpr (UNROLLED > 1) {
            for (; slot + UNROLLED <= count; slot += UNROLLED) {
                UNROLL for (int at = 0; at < UNROLLED; at++) {
                    Value value = staged[slot + at];
                    total.take(value);
                }
            }
        }
        for (; slot < count; slot++) {
            Value value = staged[slot];
            total.take(value);
        }
    }

    static void fold(Scatter places, SortedKeys<Key> sorted, long head, long column, int lane,
                     threadgroup Value* staged) {
        Key target = sorted.keys[head];
        auto total = Total<Update>::of(places.element(long(target), column));
        long start = head + lane;
        Listed listed = listed_from(sorted, start);
        Value values[DEPTH] = {};
        int ready = 0;
        do {
            UNROLL for (int at = 0; at < DEPTH; at++) staged[at * WARP + lane] = values[at];
            warp_barrier();
            int fetched = 0;
            UNROLL for (int at = 0; at < DEPTH; at++) {
                bool belongs = listed.keys[at] == target && start + at * WARP < sorted.count;
                if (belongs) values[at] = *places.value(long(listed.positions[at]), column);
                fetched += count_ones(ballot(belongs));
            }
            start += STEP;
            listed = listed_from(sorted, start);
            take_staged(total, staged, ready);
            warp_barrier();
            ready = fetched;
        } while (ready > 0);
        if (lane == 0) total.store(places.element(long(target), column), places.status);
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        auto places = Scatter::read(given);
        auto sorted = SortedKeys<Key>::read(given);
        Divisor columns = given.divisor();
        // After a bad index, no run is listed.
        long jobs = sorted.heads[0] * columns.value;
        for (long job = me.block * WARPS + me.warp; job < jobs; job += me.blocks * WARPS) {
            long number = job, column = columns.take_remainder(number);
            fold(places, sorted, sorted.heads[1 + number], column, me.lane, shared.staged[me.warp]);
        }
    }
};
