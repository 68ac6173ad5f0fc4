// A few elements that a thread keeps in registers, and how they meet memory.

// The element, or zero if it is not to be read.
template <class T> T element_if(bool is_read, Matrix<T> matrix, long row, long column) {
    T x = {};
    if (is_read) x = matrix.at(row, column);
    return x;
}
template <class T> T element_if(bool is_read, device T* line, long at) {
    T x = {};
    if (is_read) x = line[at];
    return x;
}

// The elements of one wide access. A row in threadgroup memory is aligned for it, and has a whole number of them.
constexpr int run_length(int count) { return minimum(count, 4); }

template <int COUNT, class T> Array<T, COUNT> load_row(threadgroup T* place) {
    constexpr int RUN = run_length(COUNT);
    Array<T, COUNT> row;
    UNROLL for (int first = 0; first < COUNT; first += RUN) {
        Run<T, RUN> run = load_run<RUN>(place + first);
        UNROLL for (int at = 0; at < RUN; at++) row.at[first + at] = run.at[at];
    }
    return row;
}

// Stores the first COUNT elements.
template <int COUNT, class T, int SIZE> void store_row(threadgroup T* place, Array<T, SIZE> row) {
    constexpr int RUN = run_length(COUNT);
    UNROLL for (int first = 0; first < COUNT; first += RUN) {
        Run<T, RUN> run;
        UNROLL for (int at = 0; at < RUN; at++) run.at[at] = row.at[first + at];
        store_run(place + first, run);
    }
}

// Subtracts a multiple of a row that is in threadgroup memory, in the places from `start` up to `stop`.
template <class T, int COUNT>
Array<T, COUNT> less_multiple(Array<T, COUNT> row, T multiple, threadgroup T* other, int start = 0, int stop = COUNT) {
    constexpr int RUN = run_length(COUNT);
    UNROLL for (int first = 0; first < COUNT; first += RUN) {
        if (first + RUN <= start || first >= stop) continue;
        Run<T, RUN> run = load_run<RUN>(other + first);
        UNROLL for (int at = first; at < first + RUN; at++) {
            if (start <= at && at < stop) row.at[at] = multiply_add(-multiple, run.at[at - first], row.at[at]);
        }
    }
    return row;
}

// The same for the first WIDTH places. The first is dropped, and the others move down by one.
template <int WIDTH, class T, int SIZE>
Array<T, SIZE> slid_less_multiple(Array<T, SIZE> row, T multiple, threadgroup T* other) {
    UNROLL for (int first = 0; first < WIDTH; first += 4) {
        Run<T, 4> run = load_run<4>(other + first);
        UNROLL for (int at = first; at < first + 4; at++) {
            if (at > 0) row.at[at - 1] = multiply_add(-multiple, run.at[at - first], row.at[at]);
        }
    }
    return row;
}

template <class T, int COUNT> Array<T, COUNT> conjugated(Array<T, COUNT> row) {
    UNROLL for (int at = 0; at < COUNT; at++) row.at[at] = conj(row.at[at]);
    return row;
}
