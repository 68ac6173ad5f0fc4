// The scaling and square roots of the Jacobi kernels.
// A sweep waits on one rotation after another, and correctly rounded roots and quotients are long routines.
// These refine the hardware's estimate by a step of Newton's method instead.

constant float EPSILON = 1.0f / 8388608.0f;
enum : int { FRACTION_BITS = 23, EXPONENT_MASK = 0x7F800000, SIZE_MASK = 0x7FFFFFFF };

template <class T> T chosen(bool is_first, T first, T second) { return is_first ? first : second; }

inline float power_of_two(int exponent) { return as_type<float>((127 + exponent) << FRACTION_BITS); }
inline float with_sign_of(float x, int bits) { return as_type<float>((as_type<int>(x) & ~SIZE_MASK) | bits); }

// The larger part's size, which is near enough to compare with a tolerance.
inline float size_of(float x) { return absolute(x); }
inline float size_of(Complex z) { return maximum(absolute(z.real), absolute(z.imag)); }

// `size_of` as an integer, in whose order NaN is greatest.
inline int size_bits(float x) { return as_type<int>(x) & SIZE_MASK; }
inline int size_bits(Complex z) { return maximum(size_bits(z.real), size_bits(z.imag)); }

// The power of two that brings a size to between 1 and 4, if any can, and its inverse. Both are normal.
struct Scales { float down, up; };

inline Scales scales(float size) {
    int exponent = minimum(maximum((size_bits(size) >> FRACTION_BITS) - 127, -126), 126);
    return {power_of_two(-exponent), power_of_two(exponent)};
}

// `x * down`. A subnormal is read as a count of the least one, since arithmetic may take it as zero.
inline float scaled_down(float x, float down) {
    if (size_bits(x) & EXPONENT_MASK) return x * down;
    float size = float(size_bits(x)) * EPSILON * (down * power_of_two(-126));
    return with_sign_of(x, size_bits(size));
}
inline Complex scaled_down(Complex z, float down) { return {scaled_down(z.real, down), scaled_down(z.imag, down)}; }

// `x * up`. A subnormal result is likewise built from its count, and zero has no sign.
inline float scaled_up(float x, float up) {
    float product = x * up;
    if (size_bits(product) & EXPONENT_MASK) return product;
    int count = int(metal::rint(absolute(x) * power_of_two(126) * up * power_of_two(FRACTION_BITS)));
    return count ? with_sign_of(x, count) : 0.0f;
}

inline float rough_inverse_root(float x) { return metal::fast::rsqrt(x); }

// `x` must be positive and normal.
inline float root(float x) {
    float inverse = rough_inverse_root(x), rough = x * inverse;
    return multiply_add(multiply_add(-rough, rough, x), inverse * 0.5f, rough);
}

template <class T> T quotient(T x, float divisor, float rough_inverse) {
    T rough = x * rough_inverse;
    return multiply_add(multiply_add(rough, -divisor, x), rough_inverse, rough);
}

inline float plus_square(float total, float x) { return multiply_add(x, x, total); }
inline float plus_square(float total, Complex z) { return plus_square(plus_square(total, z.real), z.imag); }

// A vector of length 1.
template <class T> struct Direction {
    float first;
    T second;
};

// Refining the result, not the factor, leaves only one rounding.
template <class T> Direction<T> unit(float first, T second) {
    float inverse = rough_inverse_root(plus_square(first * first, second));
    first = first * inverse;
    second = second * inverse;
    float change = plus_square(plus_square(-1.0f, first), second) * -0.5f;
    return {multiply_add(first, change, first), multiply_add(second, change, second)};
}

// Zero has phase 1.
template <class T> struct Polar {
    float modulus;
    T phase;
};

inline Polar<float> polar(float x) { return {absolute(x), x < 0.0f ? -1.0f : 1.0f}; }
inline Polar<Complex> polar(Complex z) {
    Scales by = scales(size_of(z));
    Complex scaled = z * by.down;
    // The product is tested, not `z`, because it is zero for a subnormal that was flushed.
    float square = squared_size(scaled);
    if (square == 0.0f) return {0.0f, {1.0f, 0.0f}};
    Direction<float> phase = unit(scaled.real, scaled.imag);
    return {root(square) * by.up, {phase.first, phase.second}};
}
