// How pairs of elements become sums. See numr/metal/parameters/gemm_direct.py.

// A fold that multiplies and adds.
template <class T> struct PlainSum {
    static Tuple<T> start() { return {}; }
    static Tuple<T> absorb(Tuple<T> sum, T x, T y) { return {multiply_add(x, y, sum.head)}; }
};

template <class Terms> constexpr bool is_plain() { return is_same<typename Terms::Fold, None>(); }
template <class Terms>
using FoldOf = Either<is_plain<Terms>(), PlainSum<typename Terms::Sums::Head>, typename Terms::Fold>;

// Side 0 is `a`, and side 1 is `b`. A word is what memory holds, and its lift makes it a factor of a term.
template <class Terms, int SIDE> using LiftOf = TypeAt<SIDE, typename Terms::Lifts>;
template <class Terms, int SIDE> using WordOf = typename LiftOf<Terms, SIDE>::Inputs::Head;
template <class Terms, int SIDE> using FactorOf = typename LiftOf<Terms, SIDE>::Outputs::Head;
