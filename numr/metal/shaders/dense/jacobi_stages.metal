// What surrounds the sweeps of block Jacobi: scaling, sorting, the test of convergence, and the results.
// `sweeps_needed` has for each matrix one more than the last sweep that it was found to need. Sorting moves a
// matrix between two copies of the planes, so that number's parity also says where it has come to rest.
// The host's counts and sizes are 64-bit words that start as zero, and atomics reach their lower halves.
#include "dense/jacobi_blocks.metal"
#include "dense/jacobi_results.metal"

// The test is looser than the rotations' own, or elements at the very limit would keep the sweeps going.
constant float SETTLED_EPSILONS = 2.0f;

// A block's matrix, and a thread's share of its row-major positions: from `first` to `end`, a block apart.
struct Places {
    long number, first, end;
    Divisor columns;

    static Places read(thread Arguments& given, Thread me, int turns) {
        long number = me.block, start = given.divisor().take_remainder(number) * (turns * THREADS);
        Divisor columns = given.divisor();
        long rows = given.integer();
        return {number, start + me.index, minimum(start + turns * THREADS, rows * columns.value), columns};
    }
};

// Raises each matrix's word to the bits of its largest element's size.
template <class T, int TURNS> struct measure {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Stack<T> source = given.stack<T>();
        bool is_hermitian = given.integer() != 0;
        device long* sizes = given.pointer<long>();
        Places places = Places::read(given, me, TURNS);
        Matrix<T> matrix = source.matrix(places.number);
        int bits = 0;
        for (long at = places.first; at < places.end; at += THREADS) {
            long row = at, column = places.columns.take_remainder(row);
            bits = maximum(bits, size_bits(element(matrix, row, column, !is_hermitian || row >= column, is_hermitian)));
        }
        bits = warp_reduce<Greater>(bits);
        if (me.lane == 0) fetch_max((device int*)(sizes + places.number), bits);
    }
};

// Copies each matrix, scaled and padded with zeros, and follows it by so many identities.
template <class T, int TURNS> struct load {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Stack<T> source = given.stack<T>();
        bool is_hermitian = given.integer() != 0;
        device long* sizes = given.pointer<long>();
        bool is_scaled = given.integer() != 0;
        long rows = given.integer(), columns = given.integer();
        Stack<T> target = given.stack<T>();
        int planes = given.short_integer();
        Places places = Places::read(given, me, TURNS);
        Matrix<T> matrix = source.matrix(places.number);
        float largest = is_scaled ? 1.0f : size_from_word(sizes[places.number]);
        for (long at = places.first; at < places.end; at += THREADS) {
            long row = at, column = places.columns.take_remainder(row);
            T x = scaled(element(matrix, row, column, row < rows && column < columns, is_hermitian), largest);
            T of_identity = from_real<T>(row == column ? 1.0f : 0.0f);
            for (int layer = 0; layer < planes; layer++) {
                target.matrix(places.number * planes + layer).at(row, column) = layer ? of_identity : x;
            }
        }
    }
};

// A warp's matrix and row. The last block may have warps too many.
struct OwnRow {
    long number;
    int row;
    bool is_present;

    static OwnRow read(thread Arguments& given, Thread me) {
        long number = me.in_grid() >> WARP_BITS;
        int row = int(given.divisor().take_remainder(number));
        return {number, row, number < given.integer()};
    }
};

// A warp ranks one element of the diagonal, and asks for this sweep if its row has more than rounding.
template <class T, bool IS_HERMITIAN> struct survey {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Planes<T> planes = Planes<T>::read(given);
        int order = given.short_integer();
        device int* sources = given.pointer<int>();
        device long* sweeps_needed = given.pointer<long>();
        device uint* most_needed = given.pointer<uint>();
        uint sweep = uint(given.integer());
        OwnRow own = OwnRow::read(given, me);
        if (!own.is_present) return;
        // Other blocks may be raising it, though never from below this sweep.
        device uint* needed = (device uint*)(sweeps_needed + own.number);
        if (ballot(me.lane == 0 && fetch(needed) < sweep) != 0) return;

        Plane<T> matrix = planes.plane(own.number, 0);
        T diagonal = *matrix.at(own.row, own.row);
        int key = sort_key<IS_HERMITIAN>(diagonal, own.row >= order), rank = 0;
        bool is_rough = false;
        for (int column = me.lane; column < planes.order; column += WARP) {
            T other = *matrix.at(column, column), off = *matrix.at(own.row, column);
            rank += int(precedes(sort_key<IS_HERMITIAN>(other, column >= order), column, key, own.row));
            bool is_large = matters(size_of(off), size_of(diagonal), size_of(other), LEAST_DIAGONAL, SETTLED_EPSILONS);
            is_rough = is_rough || (is_large && column != own.row);
        }
        rank = warp_reduce<Added>(rank);
        uint votes = ballot(is_rough);
        if (me.lane != 0) return;
        sources[own.number * planes.order + rank] = own.row;
        if (votes != 0 && fetch_max(needed, sweep + 1) <= sweep) fetch_max(most_needed, sweep + 1);
    }
};

// A warp fetches one row of each plane, so that the diagonal is sorted.
template <class T> struct reorder {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Planes<T> planes = Planes<T>::read(given), sorted_planes = Planes<T>::read(given);
        device int* sources = given.pointer<int>();
        device long* sweeps_needed = given.pointer<long>();
        long sweep = given.integer();
        OwnRow own = OwnRow::read(given, me);
        if (!own.is_present || sweeps_needed[own.number] <= sweep) return;

        sources += own.number * planes.order;
        for (int layer = 0; layer < planes.depth; layer++) {
            device T* source = planes.plane(own.number, layer).at(sources[own.row], 0);
            device T* target = sorted_planes.plane(own.number, layer).at(own.row, 0);
            for (int column = me.lane; column < planes.order; column += WARP) {
                T x = source[layer == 0 ? int(sources[column]) : column];
                target[column] = x;
            }
        }
    }
};

// A warp writes the value and the vectors of one rank.
// The cosine of a tiny angle rounds to 1, so that vectors grow a little. They are normalised here.
template <class T, bool IS_HERMITIAN, bool WITH_VECTORS> struct finish {
    CONSTANT int SIDES = !WITH_VECTORS ? 0 : IS_HERMITIAN ? 1 : 2;
    using Shared = None;

    static float length_of(device T* elements, int count, Thread me) {
        float squares = 0.0f;
        for (int at = me.lane; at < count; at += WARP) {
            T x = elements[at];
            squares += squared_size(x);
        }
        return square_root(warp_reduce<Added>(squares));
    }

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Planes<T> planes = Planes<T>::read(given);
        int order = given.short_integer();
        device int* sources = given.pointer<int>();
        device long* sweeps_needed = given.pointer<long>();
        device long* sizes = given.pointer<long>();
        long count = given.integer(), most_sweeps = given.integer();
        Results<T, SIDES> results = Results<T, SIDES>::read(given);
        OwnRow own = OwnRow::read(given, me);
        if (!own.is_present) return;

        long sweeps = sweeps_needed[own.number];
        int rank = own.row, at = sources[own.number * planes.order + rank];
        Outcome outcome = {own.number, size_from_word(sizes[own.number]), sweeps <= most_sweeps};
        long resting = own.number + (outcome.has_converged ? (sweeps & 1) * count : 0);
        T diagonal = *planes.plane(resting, 0).at(at, at);
        UNROLL for (int side = 0; side < SIDES; side++) {
            device T* adjoint = planes.plane(resting, 1 + side).at(at, 0);
            T phase = side || IS_HERMITIAN ? from_real<T>(1.0f) : polar(diagonal).phase;
            T factor = phase / length_of(adjoint, order, me);
            for (int row = me.lane; row < order; row += WARP) {
                T x = adjoint[row];
                results.put_vector(outcome, side, row, rank, conj(x) * factor);
            }
        }
        if (me.lane != 0) return;
        results.put_value(outcome, rank, value_of<IS_HERMITIAN>(diagonal));
        if (rank == 0) results.report(outcome);
    }
};
