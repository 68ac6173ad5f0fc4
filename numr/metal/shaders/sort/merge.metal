// A stable merge sort of lines that fit threadgroup memory. A team of threads takes each, along merge paths.
#include "sort/keys.metal"

// Its divisor and its dividends are below 2**15, so a rounded reciprocal is exact.
struct SmallDivisor {
    uint reciprocal;

    static SmallDivisor of(int divisor) { return {(1u << 30) / uint(divisor) + 1}; }
    int quotient(int dividend) const { return int(high_product(uint(dividend) << 2, reciprocal)); }
};

// A thread owns RUN slots. That is odd, so that a warp's runs start in different banks.
template <class Raw, bool IS_FLOAT, int RUN, class Position> struct sort_lines {
    using Key = typename Order<Raw, IS_FLOAT>::Key;
    struct Shared {
        // A merge reads one key beyond the end.
        Key keys[THREADS * RUN + 1];
        ushort origins[THREADS * RUN];
    };
    struct Item {
        Key key;
        ushort origin;
    };
    using Items = Array<Item, RUN>;

    static void publish(Items items, int own, threadgroup Shared& shared) {
        UNROLL for (int at = 0; at < RUN; at++) {
            shared.keys[own + at] = items.at[at].key;
            shared.origins[own + at] = items.at[at].origin;
        }
        barrier();
    }

    // Exchanging only neighbours keeps ties in order.
    static Items sorted_run(threadgroup Key* keys, int first_origin) {
        Items items;
        UNROLL for (int at = 0; at < RUN; at++) items.at[at] = {keys[at], ushort(first_origin + at)};
        UNROLL for (int sweep = 0; sweep < RUN; sweep++) {
            UNROLL for (int at = 0; at < RUN - 1; at++) {
                Item a = items.at[at], b = items.at[at + 1];
                if (at % 2 == sweep % 2 && b.key < a.key) {
                    items.at[at] = b;
                    items.at[at + 1] = a;
                }
            }
        }
        return items;
    }

    // The items that follow the first `skipped` in the merge of two adjacent runs.
    static Items merged(int start, int middle, int end, int skipped, threadgroup Shared& shared) {
        int low = maximum(skipped - (end - middle), 0), high = minimum(skipped, middle - start);
        while (low < high) {
            int probe = (low + high) >> 1;
            if (shared.keys[start + probe] <= shared.keys[middle + skipped - 1 - probe]) low = probe + 1;
            else high = probe;
        }
        int left = start + low, right = middle + skipped - low;
        Key a = shared.keys[left], b = shared.keys[right];
        Items items;
        UNROLL for (int at = 0; at < RUN; at++) {
            bool takes_right = right < end && (left >= middle || b < a);
            int slot = takes_right ? right : left;
            items.at[at] = {takes_right ? b : a, shared.origins[slot]};
            Key after = shared.keys[slot + 1];
            a = takes_right ? a : after;
            b = takes_right ? after : b;
            left += int(!takes_right);
            right += int(takes_right);
        }
        return items;
    }

    // Sorts each thread's run in its registers, and merges runs until a team has one.
    static void sort_teams(int team, int lines, Thread me, threadgroup Shared& shared) {
        int line = SmallDivisor::of(team).quotient(me.index), member = me.index - line * team, own = me.index * RUN;
        Items items = sorted_run(shared.keys + own, member * RUN);
        publish(items, own, shared);
        for (int width = 1; width < team; width *= 2) {
            int rank = member & (2 * width - 1), left = team - (member - rank), start = own - rank * RUN;
            int middle = start + minimum(width, left) * RUN, end = start + minimum(2 * width, left) * RUN;
            if (line < lines) items = merged(start, middle, end, own - start, shared);
            barrier();
            publish(items, own, shared);
        }
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        device Raw* source = given.pointer<Raw>();
        device Raw* elements = given.pointer<Raw>();
        device Position* positions = given.pointer<Position>();
        bool gives_elements = given.integer() != 0, gives_positions = given.integer() != 0;
        auto order = Order<Raw, IS_FLOAT>::read(given);
        long all_lines = given.integer();
        int length = given.short_integer(), team = given.short_integer(), teams = given.short_integer();
        int lines = int(minimum(all_lines - me.block * teams, teams)), pitch = team * RUN;
        long first = me.block * teams * length;
        SmallDivisor by_pitch = SmallDivisor::of(pitch);

        // Neighbouring threads read and write neighbouring elements. A short line ends in the greatest key.
        UNROLL for (int at = 0; at < RUN; at++) {
            int slot = me.index + at * THREADS, line = by_pitch.quotient(slot), column = slot - line * pitch;
            bool is_inside = line < lines && column < length;
            shared.keys[slot] = is_inside ? order.key((source + first)[line * length + column]) : ~Key(0);
        }
        barrier();
        sort_teams(team, lines, me, shared);

        UNROLL for (int at = 0; at < RUN; at++) {
            int slot = me.index + at * THREADS, line = by_pitch.quotient(slot), column = slot - line * pitch;
            if (line >= lines || column >= length) continue;
            int start = line * length, origin = shared.origins[slot];
            if (gives_elements) (elements + first)[start + column] = (source + first)[start + origin];
            if (gives_positions) (positions + first)[start + column] = Position(origin);
        }
    }
};
