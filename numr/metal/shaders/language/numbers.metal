// One thread's numbers. A bool array holds `uchar`, and a narrow float is the unsigned integer of its bits.
#include "language/basics.metal"

// It has no methods, because Metal cannot call one on an object in device or threadgroup memory.
struct Complex { float real, imag; };

template <class T> constexpr bool is_complex() { return is_same<T, Complex>(); }

inline float real(float x) { return x; }
inline float imag(float) { return 0.0f; }
inline float conj(float x) { return x; }
inline float real(Complex z) { return z.real; }
inline float imag(Complex z) { return z.imag; }
inline Complex conj(Complex z) { return {z.real, -z.imag}; }

// A real number as a float or a Complex.
template <class T> T from_real(float x) { return T{x}; }

inline float multiply_add(float a, float b, float c) { return metal::fma(a, b, c); }
inline Complex multiply_add(Complex a, float b, Complex c) {
    return {multiply_add(a.real, b, c.real), multiply_add(a.imag, b, c.imag)};
}
inline Complex multiply_add(float a, Complex b, Complex c) { return multiply_add(b, a, c); }
inline Complex multiply_add(Complex a, Complex b, Complex c) {
    return {multiply_add(-a.imag, b.imag, multiply_add(a.real, b.real, c.real)),
            multiply_add(a.imag, b.real, multiply_add(a.real, b.imag, c.imag))};
}

inline Complex operator-(Complex z) { return {-z.real, -z.imag}; }
inline Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imag + b.imag}; }
inline Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imag - b.imag}; }
inline Complex operator+(Complex a, float b) { return {a.real + b, a.imag}; }
inline Complex operator-(Complex a, float b) { return {a.real - b, a.imag}; }
inline Complex operator*(Complex a, float b) { return {a.real * b, a.imag * b}; }
inline Complex operator*(float a, Complex b) { return b * a; }
inline Complex operator*(Complex a, Complex b) {
    return {multiply_add(a.real, b.real, -(a.imag * b.imag)), multiply_add(a.real, b.imag, a.imag * b.real)};
}
// A divisor must be real: scaling is the caller's concern.
inline Complex operator/(Complex a, float b) { return {a.real / b, a.imag / b}; }
inline bool operator==(Complex a, Complex b) { return a.real == b.real && a.imag == b.imag; }
inline bool operator!=(Complex a, Complex b) { return !(a == b); }

inline float infinity() { return as_type<float>(0x7F800000u); }
inline float not_a_number() { return as_type<float>(0x7FC00000u); }
inline float absolute(float x) { return metal::fabs(x); }
inline float square_root(float x) { return metal::precise::sqrt(x); }
inline float squared_size(float x) { return x * x; }
inline float squared_size(Complex z) { return multiply_add(z.real, z.real, z.imag * z.imag); }
inline bool is_finite(float x) { return absolute(x) < infinity(); }
inline bool is_finite(Complex z) { return is_finite(z.real) && is_finite(z.imag); }

inline int count_ones(uint x) { return int(metal::popcount(x)); }
// Zero has 32.
inline int leading_zeros(uint x) { return int(metal::clz(x)); }

// The upper half of a product.
inline uint high_product(uint a, uint b) { return metal::mulhi(a, b); }
inline ulong high_product(uint a, ulong b) { return (ulong(a) * (b >> 32) + high_product(a, uint(b))) >> 32; }
inline ulong high_product(ulong a, ulong b) {
    ulong lower = ulong(uint(a)) * (b >> 32) + high_product(uint(a), uint(b));
    ulong middle = (a >> 32) * uint(b) + uint(lower);
    return (a >> 32) * (b >> 32) + (lower >> 32) + (middle >> 32);
}
