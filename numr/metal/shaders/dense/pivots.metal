// Choosing a pivot, and judging it.
#include "dense/quotients.metal"

// The fault of a diagonal that has none. Others are twice the place, plus one if the pivot is not zero.
enum : int { FAULTLESS = 0x7FFFFFFF };

// Under a zero pivot the column is kept as it is.
template <class T> Pivot<T> elimination_pivot(T pivot) {
    return pivot_of(either(pivot == T{}, from_real<T>(1.0f), pivot));
}

// A row's bid to be the pivot. The greatest wins: by its key, and in a tie by the earlier position.
inline ulong bid_of(uint key, int position) { return ulong(key) << 32 | ~uint(position); }
inline uint key_of(ulong bid) { return uint(bid >> 32); }
inline int position_of(ulong bid) { return int(~uint(bid)); }

// An integer that grows with LAPACK's measure of size. NaN counts as zero.
template <class T> uint pivot_key(T x, bool is_candidate) {
    float size = taxicab_size(x);
    return is_candidate ? (size > 0.0f ? as_type<uint>(size) : 0u) + 1u : 0u;
}

// Where a row is, once those at `step` and `chosen` have changed places.
inline int exchanged(int position, int step, int chosen) {
    return position == chosen ? step : position == step ? chosen : position;
}

template <class T> int fault_of(T pivot, int place) {
    return pivot == T{} ? 2 * place : is_finite(pivot) ? int(FAULTLESS) : 2 * place + 1;
}

// What becomes of a matrix whose diagonal has a fault.
struct Verdict {
    Status status;
    // What multiplies the status for a zero pivot, and for NaN or infinity. With 0 the result is just NaN.
    int zero_weight, other_weight;

    static Verdict read(thread Arguments& given) {
        return {given.status(), given.short_integer(), given.short_integer()};
    }
    void report(int fault, long number, int order) const {
        int weight = fault & 1 ? other_weight : zero_weight;
        if (fault != FAULTLESS && weight != 0) status.report_least(weight * (1 + number * order + (fault >> 1)));
    }
};
