// The arithmetic of a sparse product's sums.
#include "statuses.metal"

// Floats round. Bools and integers have the formulas of `Exact`, in parameters/sparse_product.py.
template <class Terms, class Cast, class Exact> struct Sums {
    using Data = typename Terms::Data;
    using Dense = typename Terms::Dense;
    using Result = typename Terms::Result;
    using State = typename Terms::State;
    // What an entry is multiplied as. A real one stays real.
    using Factor = typename Cast::Outputs::Head;
    CONSTANT bool ROUNDS = is_same<Exact, None>();

    static Factor factor(Data entry) { return Cast::apply(entry).head; }

    static State product(Factor a, Dense b) {
        if constexpr (ROUNDS) return {a * b};
        else return Exact::product(a, b);
    }
    static State add(State a, State b) {
        if constexpr (ROUNDS) return {a.head + b.head};
        else return Exact::add(a, b);
    }
    static State add_product(State total, Factor a, Dense b) {
        if constexpr (ROUNDS) return {multiply_add(a, b, total.head)};
        else return add(total, product(a, b));
    }
    static Result finish(State total, Status status) {
        if constexpr (ROUNDS) {
            return total.head;
        } else {
            auto clamped = Exact::clamp(total);
            status.flag(get<1>(clamped), CLAMPED);
            return clamped.head;
        }
    }
};

// The sums of neighbouring columns. The struct is also their `Join`.
template <class Sum, int WIDTH> struct Totals {
    typename Sum::State at[WIDTH];

    static Totals apply(Totals a, Totals b) {
        UNROLL for (int column = 0; column < WIDTH; column++) a.at[column] = Sum::add(a.at[column], b.at[column]);
        return a;
    }
};

template <class Sum, int WIDTH, class Move> Totals<Sum, WIDTH> by_words(Totals<Sum, WIDTH> totals, Move move) {
    UNROLL for (int column = 0; column < WIDTH; column++) totals.at[column] = by_words(totals.at[column], move);
    return totals;
}
