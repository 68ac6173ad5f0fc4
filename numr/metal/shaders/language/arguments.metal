// How a kernel reads what the host passes. Each method names the host's function that spells its words.
#include "language/atomics.metal"
#include "language/memory.metal"
#include "language/numbers.metal"

// It divides by a multiplication, since a GPU has no instruction for it. A dividend must not be negative.
struct Divisor {
    long value;
    ulong multiplier;
    int shift;

    long quotient(long dividend) const {
        // Apple's GPUs build 64-bit products from 32-bit ones, and most positions are short.
        if (dividend < (1l << 31)) return long(high_product(uint(dividend) << 1, multiplier) >> shift);
        return long(high_product(ulong(dividend) << 1, multiplier) >> shift);
    }
    // Leaves the quotient in `dividend`.
    long take_remainder(thread long& dividend) const {
        long whole = dividend;
        dividend = quotient(whole);
        return whole - dividend * value;
    }
};

inline Divisor divisor_at(constant long* words) { return {words[0], ulong(words[1]), int(words[2])}; }

// Several operands' strides over one shape.
template <int NDIM, int OPERANDS> struct Walk {
    CONSTANT int WORDS = 3 * (NDIM - 1) + NDIM * OPERANDS;
    constant long* words;

    // Of any axis but the first.
    Divisor length(int axis) const { return divisor_at(words + 3 * (axis - 1)); }
    long stride(int operand, int axis) const { return words[3 * (NDIM - 1) + operand * NDIM + axis]; }

    Array<long, NDIM> coordinates(long position) const {
        Array<long, NDIM> found;
        UNROLL for (int axis = NDIM - 1; axis > 0; axis--) found.at[axis] = length(axis).take_remainder(position);
        found.at[0] = position;
        return found;
    }
    Array<long, OPERANDS> offsets(Array<long, NDIM> place) const {
        Array<long, OPERANDS> found = {};
        UNROLL for (int operand = 0; operand < OPERANDS; operand++) {
            UNROLL for (int axis = 0; axis < NDIM; axis++) found.at[operand] += place.at[axis] * stride(operand, axis);
        }
        return found;
    }
    // Each operand's bytes to the element at a row-major position.
    Array<long, OPERANDS> offsets(long position) const { return offsets(coordinates(position)); }
};

// Where a kernel reports: a code that starts as 0, and a detail. Atomics reach only the code's lower half.
struct Status {
    device long* words;

    // What earlier kernels have reported.
    uint code() const { return fetch((device uint*)words); }
    // Sets these bits of the code, where the condition holds.
    void flag(bool condition, uint bits) const {
        if (condition && (code() & bits) != bits) fetch_or((device uint*)words, bits);
    }
    // Keeps the least of the positive codes that are reported.
    void report_least(long code) const {
        // Past 32 bits a code keeps only its last few, which say what kind of failure it is.
        uint wanted = code >> 32 ? uint(code) | 0xFFFFFFF0u : uint(code), expected = 0;
        while (expected == 0 || expected > wanted) {
            uint seen = compare_and_swap((device uint*)words, expected, wanted);
            if (seen == expected) return;
            expected = seen;
        }
    }
    // Keeps one of the codes that are reported, with its detail.
    void report_any(uint wanted, long detail) const {
        if (code() == 0 && compare_and_swap((device uint*)words, 0, wanted) == 0) words[1] = detail;
    }
};

struct Address { device char* start; };

// The views and the integers of a launch. Each kind is read in the order in which the host passed it.
// Metal leaves the order of a call's arguments open, so read once in each statement, or inside braces.
struct Arguments {
    thread Address* views;
    constant long* words;

    // A `View`.
    template <class T> device T* pointer() { return (device T*)(views++)->start; }
    template <class Row> Operands<Row> operands() {
        if constexpr (Row::SIZE == 0) return {};
        else return {pointer<typename Row::Head>(), operands<typename Row::Tail>()};
    }
    // An int or a bool.
    long integer() { return *words++; }
    int short_integer() { return int(integer()); }
    constant long* integers(int count) { return (words += count) - count; }
    // `number_words`.
    float real_number() { return as_type<float>(short_integer()); }
    // `divisor_words`.
    Divisor divisor() { return divisor_at(integers(3)); }
    // `Axes.words`.
    template <int NDIM, int OPERANDS> Walk<NDIM, OPERANDS> walk() { return {integers(Walk<NDIM, OPERANDS>::WORDS)}; }
    // `stack_words`.
    template <class T> Stack<T> stack() {
        constant long* strides = integers(3);
        return {{pointer<T>(), strides[1], strides[2]}, strides[0]};
    }
    // A `Pending`'s `slot`.
    Status status() { return {pointer<long>()}; }
};
