// Adding to an integer that other threads add to. Each function returns whether a partial sum overflowed.

inline bool overflows(uint old, uint term) { return old + term < old; }
inline bool overflows(int old, int term) {
    int sum = int(uint(old) + uint(term));
    return ((old ^ sum) & (term ^ sum)) < 0;
}

// The words of a 64-bit integer. The upper has its sign.
template <class T> using Upper = Either<is_same<T, long>(), int, uint>;
template <class T> Upper<T> upper_word(T x) { return Upper<T>(x >> 32); }

template <class T> device uint* lower_place(device T* place) { return (device uint*)place; }
template <class T> threadgroup uint* lower_place(threadgroup T* place) { return (threadgroup uint*)place; }
template <class T> device Upper<T>* upper_place(device T* place) { return (device Upper<T>*)place + 1; }
template <class T> threadgroup Upper<T>* upper_place(threadgroup T* place) { return (threadgroup Upper<T>*)place + 1; }

// Whoever wraps the lower word carries into the upper, so the total is right once all have finished.
// It fits if the upper word never overflows. Most terms leave that word alone, small negative ones too.
template <class Pointer, class T> bool add_atomically(Pointer place, T term) {
    if constexpr (sizeof(T) == 4) {
        return overflows(fetch_add(place, term), term);
    } else {
        auto carry = Upper<T>(overflows(fetch_add(lower_place(place), uint(term)), uint(term)));
        auto upper = Upper<T>(uint(upper_word(term)) + uint(carry));
        bool has_overflowed = upper != 0 && add_atomically(upper_place(place), upper);
        return has_overflowed || overflows(upper_word(term), carry);
    }
}
