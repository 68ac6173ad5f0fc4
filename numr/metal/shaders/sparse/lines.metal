// The pattern of a csr or a csc matrix, whose indices and pointers may hold anything.

// The statuses of numr/core/primitives/sparse.py.
enum : uint { DAMAGED = 2, BAD_PIVOT = 4 };

// Whether `0 <= index < limit`.
inline bool is_below(long index, long limit) { return ulong(index) < ulong(limit); }

// How many of some ascending numbers are at most `limit`, by bisection.
template <class T> long count_up_to(device T* numbers, long count, long limit) {
    long low = 0, high = count;
    while (low < high) {
        long middle = (low + high) >> 1;
        if (long(numbers[middle]) <= limit) low = middle + 1;
        else high = middle;
    }
    return low;
}

template <class Index> struct Lines {
    device Index* indices;
    device Index* pointers;
    long number, capacity;

    static Lines read(thread Arguments& given) {
        return {given.pointer<Index>(), given.pointer<Index>(), given.integer(), given.integer()};
    }

    // Checks one pointer, of which there is one more than lines.
    void check(long line, Status status) const {
        if (line > number) return;
        long own = pointers[line];
        status.flag(line ? own < pointers[line - 1] || own > capacity : own != 0, DAMAGED);
    }

    // An entry after the last pointer is in no line, and gives their number.
    long line_of(long entry) const { return count_up_to(pointers + 1, number, entry); }
};
