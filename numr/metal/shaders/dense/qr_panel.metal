// Householder QR of a panel that a block can hold the height of. See strips.metal.
#include "dense/reflectors.metal"
#include "dense/strips.metal"

// Each round halves how many sums a lane is responsible for, until it has the one with its own low bits.
template <class T, int COUNT> T summed_by_halves(Array<T, COUNT> sums, int lane) {
    if constexpr (COUNT == 1) {
        return sums.at[0];
    } else {
        bool is_upper = (lane & COUNT / 2) != 0;
        Array<T, COUNT / 2> kept;
        UNROLL for (int at = 0; at < COUNT / 2; at++) {
            T low = sums.at[at], high = sums.at[at + COUNT / 2];
            kept.at[at] = (is_upper ? high : low) + shuffle_xor(is_upper ? low : high, COUNT / 2);
        }
        return summed_by_halves(kept, lane);
    }
}

// Adds up each of the sums over a warp.
template <class T, int COUNT> void put_warp_sums(Array<T, COUNT> sums, int lane, threadgroup T* place) {
    T sum = summed_by_halves(sums, lane);
    UNROLL for (int mask = COUNT; mask < WARP; mask *= 2) sum = sum + shuffle_xor(sum, mask);
    if (lane < COUNT) place[lane] = sum;
}

// The reflectors go below the panel's diagonal, and whole into `vectors`.
template <class T, int SLOTS, int WIDTH, int STRIPS> struct qr_strips {
    CONSTANT int WARPS = THREADS / WARP;
    struct Shared {
        // Row j of a triangle is conj(tau_j) times the products of v_j with the earlier vectors, and then with 1.
        StripRoom<T, WIDTH, STRIPS> room;
        // Each warp's part of the products of the strip with an earlier one, and with the step's scaled tail.
        T sums[WARPS][WIDTH][WIDTH], products[WARPS][WIDTH];
        float sizes[WARPS], scale;
        // The step's row, and what each column loses in units of the vector.
        alignas(16) T top[WIDTH];
        alignas(16) T multiples[WIDTH];
        T factor, beta;
    };

    Thread me;
    Factored<T> vectors;
    Strip<T, SLOTS, WIDTH> strip;

    void apply(int earlier, threadgroup Shared& shared) {
        for (int vector = 0; vector < WIDTH; vector++) {
            Array<T, WIDTH> sums = {};
            UNROLL for (int slot = 0; slot < SLOTS; slot++) {
                T x = conj(vectors.load(slot, earlier * WIDTH + vector));
                UNROLL for (int at = 0; at < WIDTH; at++) {
                    sums.at[at] = multiply_add(x, strip.rows[slot].at[at], sums.at[at]);
                }
            }
            put_warp_sums(sums, me.lane, &shared.sums[me.warp][vector][0]);
        }
        barrier();
        if (me.index < WIDTH) {
            threadgroup T* triangle = shared.room.triangles[earlier];
            Array<T, WIDTH> sides;
            UNROLL for (int row = 0; row < WIDTH; row++) {
                T weight = triangle[row * (WIDTH + 1)], sum = {};
                UNROLL for (int warp = 0; warp < WARPS; warp++) sum = sum + shared.sums[warp][row][me.index];
                sides.at[row] = weight * sum;
            }
            solve_multiples(triangle, sides, shared.room.multiples + me.index);
        }
        barrier();
        strip.subtract(vectors, earlier * WIDTH, shared.room.multiples);
    }

    T tail(int slot, int at, int step) const {
        return either(slot > 0 || me.index > step, strip.rows[slot].at[at], T{});
    }

    // Each warp scales its part of the column by its own size, and takes the products with all columns.
    void measure(int at, int step, threadgroup Shared& shared) const {
        float size = 0.0f;
        UNROLL for (int slot = 0; slot < SLOTS; slot++) size += taxicab_size(tail(slot, at, step));
        size = warp_reduce<Added>(size);
        float scale = powers_near(size).scale;
        Array<T, WIDTH> sums = {};
        UNROLL for (int slot = 0; slot < SLOTS; slot++) {
            T scaled = tail(slot, at, step) * scale;
            UNROLL for (int each = 0; each < WIDTH; each++) {
                T entry = either(each == at, scaled, strip.rows[slot].at[each]);
                sums.at[each] = multiply_add(conj(scaled), entry, sums.at[each]);
            }
        }
        put_warp_sums(sums, me.lane, &shared.products[me.warp][0]);
        if (me.lane == 0) shared.sizes[me.warp] = size;
        if (me.index == step) store_row<WIDTH>(&shared.top[0], strip.rows[0]);
    }

    // Makes the reflector, with a thread to each column.
    void decide(int at, int step, device T* taus, threadgroup Shared& shared) const {
        T head = shared.top[at], own_head = shared.top[me.index], product = {};
        float size = 0.0f, squares = 0.0f;
        UNROLL for (int warp = 0; warp < WARPS; warp++) size += shared.sizes[warp];
        Powers powers = powers_near(size + taxicab_size(head));
        UNROLL for (int warp = 0; warp < WARPS; warp++) {
            float ratio = powers_near(shared.sizes[warp]).power * powers.scale;
            T square = shared.products[warp][at], part = shared.products[warp][me.index];
            squares += real(square) * ratio * ratio;
            product = multiply_add(part, ratio, product);
        }
        Reflector<T> reflector = Reflector<T>::of(head, size, squares, powers);
        T multiple = reflector.multiple(own_head, product);
        shared.multiples[me.index] = multiple;
        threadgroup T* triangle = shared.room.triangles[step / WIDTH];
        triangle[at * WIDTH + me.index] = either(me.index == at, conj(reflector.tau), multiple);
        if (me.index > 0) return;
        shared.scale = powers.scale;
        shared.factor = reflector.factor;
        shared.beta = reflector.beta;
        taus[step] = reflector.tau;
    }

    void reflect(int at, int step, threadgroup Shared& shared) {
        Array<T, WIDTH> multiples = load_row<WIDTH>(&shared.multiples[0]);
        T factor = shared.factor, beta = shared.beta;
        float scale = shared.scale;
        UNROLL for (int slot = 0; slot < SLOTS; slot++) {
            T x = strip.rows[slot].at[at], entry = x * scale * factor, kept = entry;
            if (slot == 0 && me.index <= step) {
                entry = from_real<T>(me.index == step ? 1.0f : 0.0f);
                kept = me.index == step ? beta : x;
            }
            strip.rows[slot].at[at] = kept;
            vectors.store(slot, step, entry);
            strip.update(slot, entry, multiples, at + 1);
        }
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Matrix<T> a = given.stack<T>().matrix(me.block), vectors = given.stack<T>().matrix(me.block);
        device T* taus = given.pointer<T>();
        long steps = given.integer();
        int rows = given.short_integer(), columns = given.short_integer(), offset = given.short_integer();
        qr_strips panel = {me, {vectors.from(offset, offset), rows, me.index}, {}};
        for (int first = 0; first < columns; first += WIDTH) {
            Matrix<T> own = a.from(offset + me.index, offset + first);
            panel.strip.read(own, rows - me.index, columns - first);
            for (int earlier = 0; earlier < first / WIDTH; earlier++) panel.apply(earlier, shared);
            UNROLL for (int at = 0; at < WIDTH; at++) {
                if (first + at >= columns) continue;
                panel.measure(at, first + at, shared);
                barrier();
                if (me.index < WIDTH) panel.decide(at, first + at, taus + (me.block * steps + offset), shared);
                barrier();
                panel.reflect(at, first + at, shared);
            }
            panel.strip.write(own, rows - me.index, columns - first);
        }
    }
};

// Sets up `(I + D stril(V^H V)) T^H = D`, with `D = diag(conj(tau))`, for the T of `I - V T V^H`.
template <class T> struct weigh_products {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device T* products = given.pointer<T>();
        device T* weights = given.pointer<T>();
        device T* taus = given.pointer<T>();
        long size = given.integer(), steps = given.integer(), offset = given.integer(), at = me.in_grid(), number = at;
        if (at >= size) return;
        Divisor order = given.divisor();
        long column = order.take_remainder(number), row = order.take_remainder(number);
        T tau = taus[number * steps + offset + row], product = products[at];
        weights[at] = either(row == column, conj(tau), T{});
        if (column < row) products[at] = conj(tau) * product;
    }
};
