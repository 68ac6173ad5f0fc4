// Householder reflectors with LAPACK's signs, and the QR of small matrices.
#include "dense/teams.metal"

// `(I - tau v v^H)^H x = (beta, 0, ...)`, where `v` is 1 and then `factor` times the scaled tail of `x`.
template <class T> struct Reflector {
    T tau, beta, factor;

    // `size` is the tail's 1-norm. The scale of `powers` was applied before squaring.
    static Reflector of(T head, float size, float squares, Powers powers) {
        if (size == 0.0f && imag(head) == 0.0f) return {T{}, head, T{}};
        T scaled = head * powers.scale;
        float root = square_root(squares + squared_size(scaled));
        // Opposite in sign to the head, so that nothing cancels.
        float beta = as_type<int>(real(head)) < 0 ? root : -root;
        T gap = scaled - beta, factor = over_real(from_real<T>(1.0f), gap) / real(over_real(gap, gap));
        return {-gap / beta, from_real<T>(beta * powers.power), factor};
    }

    // How much of `v` a column loses, given its head and its product with the scaled tail.
    T multiple(T head, T product) const { return conj(tau) * multiply_add(conj(factor), product, head); }
};

// Stores the reflector of a column's first LENGTH elements, with tau in place of the leading 1. Returns beta.
template <int LENGTH, class T, int HEIGHT> T store_reflector(Array<T, HEIGHT> column, threadgroup T* vector) {
    float size = 0.0f, squares = 0.0f;
    UNROLL for (int at = 1; at < LENGTH; at++) size += taxicab_size(column.at[at]);
    Powers powers = powers_near(size + taxicab_size(column.at[0]));
    UNROLL for (int at = 1; at < LENGTH; at++) squares += squared_size(column.at[at] * powers.scale);
    Reflector<T> reflector = Reflector<T>::of(column.at[0], size, squares, powers);
    vector[0] = reflector.tau;
    UNROLL for (int at = 1; at < LENGTH; at++) vector[at] = column.at[at] * powers.scale * reflector.factor;
    return reflector.beta;
}

// How much of a stored reflector a column loses, before tau multiplies it.
template <int LENGTH, class T, int HEIGHT> T product_with(threadgroup T* vector, Array<T, HEIGHT> column) {
    T sums[2] = {column.at[0], T{}};
    UNROLL for (int first = 0; first < LENGTH; first += 4) {
        Run<T, 4> run = load_run<4>(vector + first);
        UNROLL for (int at = first; at < first + 4; at++) {
            if (at > 0) sums[at & 1] = multiply_add(conj(run.at[at - first]), column.at[at], sums[at & 1]);
        }
    }
    return sums[0] + sums[1];
}

// A team of SIZE threads takes a matrix, and each keeps a column of HEIGHT rows in registers.
template <class T, int SIZE, int HEIGHT> struct small_qr {
    // The last few elements put the teams in different banks.
    struct Shared { alignas(16) T vectors[THREADS / SIZE][minimum(SIZE, HEIGHT) * HEIGHT + 4]; };

    int member, columns;
    threadgroup T* vectors;
    // The member's column of R, and what takes the gain out of it.
    Matrix<T> upper;
    float finish;
    Array<T, HEIGHT> column;

    template <int LENGTH> void take(int step) {
        threadgroup T* vector = vectors + step * HEIGHT;
        T entry = {};
        if (member == step) entry = store_reflector<LENGTH>(column, vector);
        warp_barrier();
        T tau = vector[0], multiple = conj(tau) * product_with<LENGTH>(vector, column);
        if (member > step) entry = column.at[0] - multiple;
        if (member < columns) upper.at(step, 0) = entry * finish;
        column = slid_less_multiple<LENGTH>(column, multiple, vector);
        column.at[LENGTH - 1] = T{};
    }

    // Applies the reflectors to the identity, last first. Each step brings in one more of its rows.
    template <int FIRST> void unpack(int steps) {
        constexpr int STOP = FIRST + stage_length(HEIGHT), LENGTH = HEIGHT - FIRST;
        if constexpr (STOP < HEIGHT) unpack<STOP>(steps);
        for (int step = minimum(steps, STOP) - 1; step >= FIRST; step--) {
            threadgroup T* vector = vectors + step * HEIGHT;
            UNROLL for (int at = LENGTH - 1; at > 0; at--) column.at[at] = column.at[at - 1];
            column.at[0] = from_real<T>(member == step ? 1.0f : 0.0f);
            T tau = vector[0], multiple = tau * product_with<LENGTH>(vector, column);
            column.at[0] = column.at[0] - multiple;
            column = less_multiple(column, multiple, vector, 1, LENGTH);
        }
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Stack<T> a = given.stack<T>(), q = given.stack<T>(), r = given.stack<T>();
        SmallTeam<SIZE> team = SmallTeam<SIZE>::of(me);
        long number = team.task(me, given.integer());
        int rows = given.short_integer(), columns = given.short_integer(), steps = minimum(rows, columns);
        int r_rows = given.short_integer(), q_columns = given.short_integer(), member = team.member;
        small_qr work = {member, columns, shared.vectors[team.number], r.matrix(number).from(0, member), 1.0f, {}};
        bool are_tiny = true;
        UNROLL for (int at = 0; at < HEIGHT; at++) {
            work.column.at[at] = element_if(member < columns && at < rows, a.matrix(number), at, member);
        }
        UNROLL for (int at = 0; at < HEIGHT; at++) are_tiny = are_tiny && is_tiny(work.column.at[at]);
        // Scaling one column leaves Q as it is, so each has a gain of its own.
        UNROLL for (int at = 0; at < HEIGHT; at++) work.column.at[at] = work.column.at[at] * gain(are_tiny, 2);
        work.finish = gain(are_tiny, -2);
        slide<HEIGHT>(work, steps);
        for (int row = steps; row < r_rows && member < columns; row++) work.upper.at(row, 0) = T{};
        if (member >= q_columns) return;
        UNROLL for (int at = 0; at < HEIGHT; at++) work.column.at[at] = from_real<T>(float(member == steps + at));
        work.template unpack<0>(steps);
        UNROLL for (int at = 0; at < HEIGHT; at++) {
            if (at < rows) q.matrix(number).at(at, member) = work.column.at[at];
        }
    }
};
