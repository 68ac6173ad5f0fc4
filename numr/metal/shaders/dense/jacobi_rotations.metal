// The rotations that make a 2 by 2 matrix diagonal.
#include "dense/jacobi_scalars.metal"

template <class T> struct Pair { T first, second; };

template <class T> Pair<T> exchanged_unless(bool stays, T first, T second) {
    return {stays ? first : second, stays ? second : first};
}

// The matrix `[[cosine, sine], [-conj(sine), cosine]]`, whose cosine is real.
template <class T> struct Rotation {
    float cosine;
    T sine;

    // The row `[x, y]` times this matrix.
    Pair<T> of_columns(T x, T y) const {
        return {multiply_add(-conj(sine), y, x * cosine), multiply_add(sine, x, y * cosine)};
    }
    // This matrix's adjoint times the column `[x, y]`.
    Pair<T> of_rows(T x, T y) const {
        return {multiply_add(-sine, y, x * cosine), multiply_add(conj(sine), x, y * cosine)};
    }
    Rotation only_if(bool condition) const {
        return {condition ? cosine : 1.0f, chosen(condition, sine, from_real<T>(0.0f))};
    }
    Rotation of_lane(int lane) const { return {shuffle(cosine, lane), shuffle(sine, lane)}; }
};

// The adjoint of `left`, times the matrix, times `right`, has this diagonal and nothing else.
template <class T> struct Solution {
    Rotation<T> left, right;
    Pair<T> diagonal;
};

// Whether an element of size `off` is more than rounding, beside those on the diagonal.
// The floor `least` keeps the squares of whatever is rotated far above the subnormals.
inline bool matters(float off, float first, float second, float least, float epsilons = 0.5f) {
    return off > maximum(maximum(first, second), least) * (epsilons * EPSILON);
}

// Jacobi's rotation of at most 45 degrees, and how far it moves the diagonal's elements apart.
template <class T> struct InnerRotation {
    Rotation<T> rotation;
    float spread;
};

template <class T> InnerRotation<T> inner_rotation(float first, float second, T off) {
    float half_gap = (second - first) * 0.5f, square = squared_size(off);
    float run = absolute(half_gap) + root(multiply_add(half_gap, half_gap, square));
    float inverse = rough_inverse_root(run);
    Direction<T> along = unit(run, chosen(first > second, -off, off));
    return {{along.first, along.second}, quotient(square, run, inverse * inverse)};
}

template <class T> Solution<T> solve_hermitian(float first, float second, T upper) {
    InnerRotation<T> inner = inner_rotation(first, second, upper);
    float shift = first > second ? -inner.spread : inner.spread;
    return {inner.rotation, inner.rotation, {from_real<T>(first - shift), from_real<T>(second + shift)}};
}

// The right rotation makes the columns orthogonal, and the left one lays the longer along its axis.
// The elements come row by row. The diagonal keeps its signs or phases, so small angles stay small.
template <class T> Solution<T> solve_general(T a, T b, T c, T d) {
    Scales by = scales(maximum(maximum(size_of(a), size_of(b)), maximum(size_of(c), size_of(d))));
    a = a * by.down;
    b = b * by.down;
    c = c * by.down;
    d = d * by.down;
    float first = squared_size(a) + squared_size(c), second = squared_size(b) + squared_size(d);
    float longer = maximum(first, second);
    T overlap = multiply_add(conj(a), b, conj(c) * d);
    bool is_first = first > second, is_oblique = size_of(overlap) > longer * (EPSILON * 0.25f);
    InnerRotation<T> inner = inner_rotation(first, second, overlap);
    Rotation<T> right = inner.rotation.only_if(is_oblique);
    float square = longer + (is_oblique ? inner.spread : 0.0f);

    Pair<T> top = right.of_columns(a, b), bottom = right.of_columns(c, d);
    Polar<T> along = polar(is_first ? top.first : bottom.second);
    T across = is_first ? bottom.first : top.second, back = conj(along.phase);
    Direction<T> laid = unit(along.modulus, across * back);
    Rotation<T> left = {laid.first, chosen(is_first, -conj(laid.second), laid.second)};

    // The determinant gives the smaller value. At small angles the quotient is exactly 1, so nothing drifts.
    float value = root(square), inverse = rough_inverse_root(square);
    Pair<T> ends = exchanged_unless(is_first, a, d);
    T smaller = multiply_add(quotient(ends.first * back, value, inverse), ends.second,
                             -quotient(b * c * back, value, inverse));
    return {left, right, exchanged_unless(is_first, along.phase * value * by.up, smaller * by.up)};
}
