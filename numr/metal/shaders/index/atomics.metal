// Integer scatters whose result is the same in any order, by atomics.
#include "index/targets.metal"
#include "index/totals.metal"

// The ways of joining. Each makes a `term` of a value, in the type `Partial<T>` for elements of type T.
// `combine` joins that to a block's partial result, and `join` to an element. Both say whether a sum overflowed.
struct Adding {
    template <class T> using Partial = T;
    template <class P> static P identity() { return 0; }
    template <class T> static T term(T value, device T*) { return value; }
    template <class P> static bool combine(threadgroup P* place, P term) { return add_atomically(place, term); }
    template <class T> static bool join(device T* element, T term) { return add_atomically(element, term); }
};

// The host keeps a block's span short enough for 32 bits.
struct Counting {
    template <class T> using Partial = uint;
    template <class P> static P identity() { return 0; }
    template <class T> static uint term(T, device T*) { return 1; }
    static bool combine(threadgroup uint* place, uint term) {
        fetch_add(place, term);
        return false;
    }
    template <class T> static bool join(device T* element, uint term) {
        add_atomically(element, T(term));
        return false;
    }
};

// Of 32-bit integers.
template <bool GREATEST> struct Extreme {
    template <class T> using Partial = T;
    template <class P> static P identity() { return P((GREATEST ? 0u : ~0u) ^ (is_same<P, int>() ? 1u << 31 : 0u)); }
    template <class T> static T term(T value, device T*) { return value; }
    template <class P> static bool combine(threadgroup P* place, P term) {
        improves(place, term);
        return false;
    }
    template <class T> static bool join(device T* element, T term) {
        improves(element, term);
        return false;
    }

    template <class Pointer, class P> static bool improves(Pointer place, P term) {
        return GREATEST ? fetch_max(place, term) < term : fetch_min(place, term) > term;
    }
};

// A 64-bit extreme takes two launches. The first settles the upper word, and clears the lower one if that changes.
template <bool GREATEST> struct UpperExtreme {
    using Words = Extreme<GREATEST>;
    template <class T> using Partial = Upper<T>;
    template <class P> static P identity() { return Words::template identity<P>(); }
    template <class T> static Upper<T> term(T value, device T*) { return upper_word(value); }
    template <class P> static bool combine(threadgroup P* place, P term) { return Words::combine(place, term); }
    template <class T> static bool join(device T* element, Upper<T> term) {
        if (Words::improves(upper_place(element), term)) *lower_place(element) = identity<uint>();
        return false;
    }
};

// In the second, only the values that have that upper word compete.
template <bool GREATEST> struct LowerExtreme {
    using Words = Extreme<GREATEST>;
    template <class T> using Partial = uint;
    template <class P> static P identity() { return Words::template identity<P>(); }
    template <class T> static uint term(T value, device T* element) {
        return upper_word(value) == *upper_place(element) ? uint(value) : identity<uint>();
    }
    static bool combine(threadgroup uint* place, uint term) { return Words::combine(place, term); }
    template <class T> static bool join(device T* element, uint term) {
        return Words::join(lower_place(element), term);
    }
};

// The host's names for them.
struct Sum { using Way = Adding; };
struct Count { using Way = Counting; };
struct Max { using Way = Extreme<true>; };
struct Min { using Way = Extreme<false>; };
struct UpperMax { using Way = UpperExtreme<true>; };
struct UpperMin { using Way = UpperExtreme<false>; };
struct LowerMax { using Way = LowerExtreme<true>; };
struct LowerMin { using Way = LowerExtreme<false>; };

// A block joins a span of the values: see `Scattering.scatter_integers`.
// With ROOM, it first joins them in threadgroup memory, where lanes have copies of each element to meet less.
template <class How, class T, class Source, bool IS_BOOL, class Key, class Ndims, int ROOM> struct join_atomically {
    CONSTANT int BATCH = 4;
    using Way = typename How::Way;
    using Partial = typename Way::template Partial<T>;
    using Scatter = Places<T, Source, Ndims>;
    struct Shared { Partial partials[ROOM > 0 ? ROOM : 1]; };

    static Partial identity() { return Way::template identity<Partial>(); }

    // Returns whether a sum overflowed.
    static bool join_span(Scatter places, device Key* keys, long start, long end, Divisor columns, int copies,
                          Thread me, threadgroup Shared& shared) {
        bool has_overflowed = false;
        for (long first = start + me.index; first < end; first += BATCH * THREADS) {
            device T* elements[BATCH];
            int slots[BATCH];
            Partial terms[BATCH];
            UNROLL for (int at = 0; at < BATCH; at++) {
                long position = minimum(first + at * THREADS, end - 1), column = columns.take_remainder(position);
                long target = long(keys[position]);
                elements[at] = places.element(target, column);
                slots[at] = ROOM > 0 ? int(target * columns.value + column) * copies + (me.lane & (copies - 1)) : 0;
                Source value = *places.value(position, column);
                terms[at] = Way::term(IS_BOOL ? T(value != 0) : T(value), elements[at]);
            }
            UNROLL for (int at = 0; at < BATCH; at++) {
                if (first + at * THREADS >= end || terms[at] == identity()) continue;
                if constexpr (ROOM > 0) has_overflowed |= Way::combine(shared.partials + slots[at], terms[at]);
                else has_overflowed |= Way::join(elements[at], terms[at]);
            }
        }
        return has_overflowed;
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        auto places = Scatter::read(given);
        device Key* keys = given.pointer<Key>();
        long count = given.integer(), span = given.integer(), elements = given.integer();
        int copies = given.short_integer(), slots = ROOM > 0 ? int(elements) * copies : 0;
        Divisor columns = given.divisor();
        if (places.has_bad_index()) return;

        if constexpr (ROOM > 0) {
            for (int slot = me.index; slot < slots; slot += THREADS) shared.partials[slot] = identity();
            barrier();
        }
        long start = me.block * span, end = minimum(start + span, count);
        bool has_overflowed = join_span(places, keys, start, end, columns, copies, me, shared);
        if constexpr (ROOM > 0) {
            barrier();
            for (int slot = me.index; slot < slots; slot += THREADS) {
                Partial partial = shared.partials[slot];
                long target = slot >> count_ones(uint(copies - 1)), column = columns.take_remainder(target);
                if (partial != identity()) has_overflowed |= Way::join(places.element(target, column), partial);
            }
        }
        places.status.flag(has_overflowed, FLAGGED);
    }
};
