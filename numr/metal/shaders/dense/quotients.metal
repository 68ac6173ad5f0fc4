// Dividing many numbers by one. The reciprocal is found once, and one correction makes a quotient that can be
// exact come out so: thus equal rows cancel.

// Unlike `?:`, it takes complex numbers from any address space.
template <class T> T either(bool is_first, T first, T second) { return is_first ? first : second; }

inline float taxicab_size(float x) { return absolute(x); }
inline float taxicab_size(Complex z) { return absolute(z.real) + absolute(z.imag); }

inline float power_of_two(int exponent) { return as_type<float>(uint(exponent + 127) << 23); }

// A power of two near a size, and its reciprocal. Both are normal, and scaling by them is exact.
struct Powers { float power, scale; };

inline Powers powers_near(float size) {
    int exponent = minimum(maximum(int(as_type<uint>(size) >> 23) - 127, -126), 126);
    return {power_of_two(exponent), power_of_two(-exponent)};
}

// A real number far from overflow and underflow.
struct Denominator {
    float value, inverse;

    static Denominator of(float x) { return {x, 1.0f / x}; }

    template <class T> T divide(T x) const {
        T guess = x * inverse, residual = multiply_add(-value, guess, x);
        // An infinite operand makes the residual NaN, and the guess is then right as it is.
        return either(residual == residual, multiply_add(inverse, residual, guess), guess);
    }
};

// The numerator, once the divisor is made real. Fused products would not cancel.
inline float over_real(float x, float) { return x; }
inline Complex over_real(Complex x, Complex divisor) {
    return {x.real * divisor.real + x.imag * divisor.imag, x.imag * divisor.real - x.real * divisor.imag};
}

// Any divisor, brought near 1 so that neither its square nor its reciprocal can overflow.
template <class T> struct Pivot {
    float scale;
    T scaled;
    Denominator denominator;
};

template <class T> Pivot<T> pivot_of(T divisor) {
    float scale = powers_near(taxicab_size(divisor)).scale;
    T scaled = divisor * scale;
    return {scale, scaled, Denominator::of(real(over_real(scaled, scaled)))};
}

template <class T> T divided(T x, Pivot<T> pivot) {
    return pivot.denominator.divide(over_real(x * pivot.scale, pivot.scaled));
}
