// Reaching device memory by strides in bytes, by wide accesses, and several operands at once.
#include "language/tuples.metal"

template <class T> device T* shifted(device T* start, long bytes) {
    return (device T*)((device char*)start + bytes);
}

// A power of two of elements, which move by wide accesses. They are aligned to their size, or to 16 bytes.
template <class T, int COUNT> struct alignas(minimum(int(sizeof(T)) * COUNT, 16)) Run { T at[COUNT]; };

template <int COUNT, class T> Run<T, COUNT> load_run(device T* place) { return *(device Run<T, COUNT>*)place; }
template <int COUNT, class T> Run<T, COUNT> load_run(threadgroup T* place) {
    return *(threadgroup Run<T, COUNT>*)place;
}
template <int COUNT, class T> void store_run(device T* place, Run<T, COUNT> run) {
    *(device Run<T, COUNT>*)place = run;
}
template <int COUNT, class T> void store_run(threadgroup T* place, Run<T, COUNT> run) {
    *(threadgroup Run<T, COUNT>*)place = run;
}

template <class T> struct Matrix {
    device T* start;
    long row_stride, column_stride;

    device T& at(long row, long column) const { return *shifted(start, row * row_stride + column * column_stride); }
    Matrix from(long row, long column) const {
        return {shifted(start, row * row_stride + column * column_stride), row_stride, column_stride};
    }
    Matrix transposed() const { return {start, column_stride, row_stride}; }
};

// Evenly spaced matrices.
template <class T> struct Stack {
    Matrix<T> first;
    long stride;

    Matrix<T> matrix(long number) const {
        return {shifted(first.start, number * stride), first.row_stride, first.column_stride};
    }
};

// A pointer for each field of a tuple. Reading or writing moves one element of each operand.
template <class Row> struct Operands {
    device typename Row::Head* first;
    Operands<typename Row::Tail> others;

    Row load(long at = 0) const {
        typename Row::Head element = first[at];
        return prepended(element, others.load(at));
    }
    void store(long at, Row row) const {
        first[at] = row.head;
        others.store(at, rest(row));
    }
    // Each moves by its own offset in bytes, from the operand numbered FROM on.
    template <int FROM = 0, int COUNT> Operands moved(Array<long, COUNT> offsets) const {
        return {shifted(first, offsets.at[FROM]), others.template moved<FROM + 1>(offsets)};
    }
    // Each takes so many of its own steps.
    Operands stepped(constant long* steps, long count) const {
        return {shifted(first, *steps * count), others.stepped(steps + 1, count)};
    }
};
template <> struct Operands<Tuple<>> {
    Tuple<> load(long = 0) const { return {}; }
    void store(long, Tuple<>) const {}
    template <int FROM = 0, int COUNT> Operands moved(Array<long, COUNT>) const { return {}; }
    Operands stepped(constant long*, long) const { return {}; }
};
