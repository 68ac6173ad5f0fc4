// What every shader starts from. See docs/gpu_architecture.md for the subset of Metal that the pack keeps to.
#include <metal_stdlib>

// Only `fma` rounds a product and a sum once. Older compilers know just the second spelling.
#pragma METAL fp contract(off)
#pragma clang fp contract(off)
// For `if constexpr`.
#pragma clang diagnostic ignored "-Wc++17-extensions"

// Declares a constant of a struct.
#define CONSTANT static constant constexpr const
// An array stays in registers only if each loop over it is unrolled.
#define UNROLL _Pragma("clang loop unroll(full)")
#define WARP 32
#define WARP_BITS 5

// Python's None, and what stands in for a member that a specialisation does not need.
struct None {};

template <class A, class B> struct Same { CONSTANT bool VALUE = false; };
template <class A> struct Same<A, A> { CONSTANT bool VALUE = true; };
template <class A, class B> constexpr bool is_same() { return Same<A, B>::VALUE; }

template <bool FIRST, class A, class B> struct Choice { using Type = A; };
template <class A, class B> struct Choice<false, A, B> { using Type = B; };
template <bool FIRST, class A, class B> using Either = typename Choice<FIRST, A, B>::Type;

// Unlike a plain array, it can be passed, returned and empty.
template <class T, int COUNT> struct Array { T at[COUNT > 0 ? COUNT : 1]; };

template <int COUNT, class T> Array<T, COUNT> filled(T x) {
    Array<T, COUNT> copies;
    UNROLL for (int at = 0; at < COUNT; at++) copies.at[at] = x;
    return copies;
}

// Either gives `b` if one is NaN.
template <class A, class B> constexpr auto minimum(A a, B b) { return a < b ? a : b; }
template <class A, class B> constexpr auto maximum(A a, B b) { return a > b ? a : b; }

template <class A, class B> constexpr auto blocks_for(A count, B each) { return (count + each - 1) / each; }
constexpr int bits_for(long count) {
    int bits = 0;
    while ((1l << bits) < count) bits++;
    return bits;
}
