// What the Jacobi kernels read from a user's matrix, and how they order and report their results.
#include "dense/jacobi_scalars.metal"

// An element, or zero outside. A Hermitian matrix is known by its lower triangle.
template <class T> T element(Matrix<T> source, long row, long column, bool is_inside, bool is_hermitian) {
    if (!is_inside) return from_real<T>(0.0f);
    bool is_mirrored = is_hermitian && row < column;
    T x = source.at(is_mirrored ? column : row, is_mirrored ? row : column);
    if (is_hermitian && row == column) return from_real<T>(real(x));
    return chosen(is_mirrored, conj(x), x);
}

// A word that `measure` left.
inline float size_from_word(long word) { return as_type<float>(int(word)); }

// A matrix with NaN or infinity is solved as zero, which takes no time.
template <class T> T scaled(T x, float largest) {
    return is_finite(largest) ? scaled_down(x, scales(largest).down) : from_real<T>(0.0f);
}

// The eigenvalue or singular value that an element of the diagonal stands for.
template <bool IS_HERMITIAN, class T> float value_of(T diagonal) {
    if constexpr (IS_HERMITIAN) return real(diagonal);
    else return polar(diagonal).modulus;
}

// Eigenvalues ascend, singular values descend, and padding comes last.
// The order of integers is total, whatever is flushed, so ranks are always a permutation.
template <bool IS_HERMITIAN, class T> int sort_key(T diagonal, bool is_padding) {
    float value = value_of<IS_HERMITIAN>(diagonal);
    bool descends = !IS_HERMITIAN || as_type<int>(value) < 0;
    return is_padding ? int(SIZE_MASK) : descends ? -size_bits(value) : size_bits(value);
}

inline bool precedes(int key, int index, int other_key, int other_index) {
    return key < other_key || (key == other_key && index < other_index);
}

// How one matrix fared.
struct Outcome {
    long number;
    // The size of its largest element, before it was scaled.
    float largest;
    bool has_converged;

    bool is_good() const { return has_converged && is_finite(largest); }
    // Adding zero drops the sign of a zero, which may depend on the other matrices of a warp.
    float checked(float x) const { return is_good() ? x + 0.0f : not_a_number(); }
    Complex checked(Complex z) const { return {checked(z.real), checked(z.imag)}; }
};

// The values as rows of one, and the vectors of each side as columns.
template <class T, int SIDES> struct Results {
    Stack<float> values;
    Array<Stack<T>, SIDES> sides;
    Status status;
    bool is_lenient;

    // `result_words`.
    static Results read(thread Arguments& given) {
        Results found = {};
        found.values = given.stack<float>();
        UNROLL for (int side = 0; side < SIDES; side++) found.sides.at[side] = given.stack<T>();
        found.status = given.status();
        found.is_lenient = given.integer() != 0;
        return found;
    }

    void put_value(Outcome outcome, int rank, float value) const {
        float unscaled = outcome.is_good() ? scaled_up(value, scales(outcome.largest).up) : not_a_number();
        values.matrix(outcome.number).at(0, rank) = unscaled;
    }
    // The right side is the transpose of `Vh`.
    void put_vector(Outcome outcome, int side, int row, int rank, T x) const {
        sides.at[side].matrix(outcome.number).at(row, rank) = outcome.checked(chosen(side != 0, conj(x), x));
    }
    void report(Outcome outcome) const {
        if (is_lenient || outcome.is_good()) return;
        status.report_least(1 + 2 * outcome.number + long(is_finite(outcome.largest)));
    }
};
