// Atomics, which take only `int` and `uint`, and order no other access. Each returns the old value.
#include "language/basics.metal"

#define ATOMIC(name, operation, space, T)                                                                  \
    inline T name(space T* place, T operand) {                                                             \
        return metal::operation((space metal::atomic_##T*)place, operand, metal::memory_order_relaxed);    \
    }
#define ATOMICS(name, operation)          \
    ATOMIC(name, operation, device, int)  \
    ATOMIC(name, operation, device, uint) \
    ATOMIC(name, operation, threadgroup, int) ATOMIC(name, operation, threadgroup, uint)

ATOMICS(fetch_add, atomic_fetch_add_explicit)
ATOMICS(fetch_or, atomic_fetch_or_explicit)
ATOMICS(fetch_and, atomic_fetch_and_explicit)
ATOMICS(fetch_min, atomic_fetch_min_explicit)
ATOMICS(fetch_max, atomic_fetch_max_explicit)

inline uint fetch(device uint* place) {
    return metal::atomic_load_explicit((device metal::atomic_uint*)place, metal::memory_order_relaxed);
}

// Writes `wanted` if the word there is `expected`.
inline uint compare_and_swap(device uint* place, uint expected, uint wanted) {
    uint seen = expected;
    // Metal has only the weak form, which may fail though the word is as expected.
    while (!metal::atomic_compare_exchange_weak_explicit((device metal::atomic_uint*)place, &seen, wanted,
                                                         metal::memory_order_relaxed,
                                                         metal::memory_order_relaxed) &&
           seen == expected) {
    }
    return seen;
}
