// One round of block Jacobi: solve for pairs of blocks, and then apply their rotations to everything else.
// In round `r` of `m`, the blocks whose numbers add up to `r` modulo `m` meet (Luk and Park's modulus order).
// With the diagonal sorted between sweeps, it needs far fewer of them on clusters than a round robin does.
#include "dense/jacobi_tiles.metal"

// Diagonal elements count as at least this large, in a matrix whose largest element was scaled to 1.
constant float LEAST_DIAGONAL = 0.0625f;

// A row-major square in device memory.
template <class T> struct Plane {
    device T* start;
    int order;

    device T* at(int row, int column) const { return start + (long(row) * order + column); }
};

// For each matrix, `depth` row-major squares: itself, and then each side's vectors' adjoint.
template <class T> struct Planes {
    device T* start;
    int order, depth;

    static Planes read(thread Arguments& given) {
        return {given.pointer<T>(), given.short_integer(), given.short_integer()};
    }
    Plane<T> plane(long number, int layer) const { return {start + (number * depth + layer) * order * order, order}; }
};

// Two blocks, as one run of indices. Two that would each meet itself go together, but do not mix.
template <int SIZE> struct BlockPair {
    CONSTANT int HALF = SIZE / 2;
    int first, second;
    bool are_apart;

    static BlockPair at(int round, int table, int tables) {
        int first = ((round + 1) >> 1) + table, second = (round >> 1) - table;
        if (first == second) return {first, first + tables, true};
        return {first, second < 0 ? second + 2 * tables : second, false};
    }
    // The matrix's index for one of the run's.
    int outer(int inner) const { return (inner < HALF ? first : second - 1) * HALF + inner; }
};

// One step of a meeting of two blocks.
template <int SIZE> struct BlockPairing {
    CONSTANT int HALF = SIZE / 2;
    int step;
    bool are_apart;

    Pair<int> at(int table) const {
        if (!are_apart) return {table, HALF + ((table + step) & (HALF - 1))};
        Pair<int> within = round_robin(step == HALF - 1 ? 0 : step, table & (HALF / 2 - 1), HALF);
        int start = 2 * (table & (HALF / 2));
        return {start + within.first, start + within.second};
    }
};

// Where the rows of one pair of blocks cross the columns of another.
template <class T, int SIZE> struct Crossing {
    Plane<T> plane;
    BlockPair<SIZE> rows, columns;

    device T* at(int row, int column) const { return plane.at(rows.outer(row), columns.outer(column)); }
};

// The product of one side's rotations at one meeting.
template <bool IS_HERMITIAN, int SIZE, class T> Plane<T> rotations_at(device T* products, long meeting, int side) {
    return {products + (IS_HERMITIAN ? meeting : meeting * 2 + side) * (SIZE * SIZE), SIZE};
}

// A block rotates each index of one block against each of another, and keeps the rotations' product.
template <class T, bool IS_HERMITIAN, int SIZE, int GROUPS> struct solve_meetings {
    using Squares = Tile<T, IS_HERMITIAN, SIZE, GROUPS, true>;
    using Shared = typename Squares::Shared;

    static void load(Squares tile, Crossing<T, SIZE> crossing) {
        for (int turn = 0; turn < Squares::TURNS; turn++) {
            int row = tile.row_at(turn), column = tile.column_at(turn);
            T x = *crossing.at(row, column);
            tile.matrix().at(row, column) = x;
        }
        tile.start_sides();
        barrier();
    }

    static void store(Squares tile, Crossing<T, SIZE> crossing, device T* products, int meeting) {
        for (int turn = 0; turn < Squares::TURNS; turn++) {
            int row = tile.row_at(turn), column = tile.column_at(turn);
            // The two triangles of a Hermitian matrix round differently.
            bool is_mirrored = IS_HERMITIAN && row < column;
            T x = tile.matrix().at(is_mirrored ? column : row, is_mirrored ? row : column);
            *crossing.at(row, column) = chosen(is_mirrored, conj(x), x);
            UNROLL for (int side = 0; side < Squares::SIDES; side++) {
                T product = tile.side(side).at(row, column);
                *rotations_at<IS_HERMITIAN, SIZE>(products, meeting, side).at(row, column) = product;
            }
        }
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Planes<T> planes = Planes<T>::read(given);
        device T* products = given.pointer<T>();
        device uchar* has_moved = given.pointer<uchar>();
        device long* sweeps_needed = given.pointer<long>();
        int round = given.short_integer(), sweep = given.short_integer();
        int meeting = int(me.block), tables = planes.order / SIZE, number = meeting / tables;

        bool moved = false;
        if (sweeps_needed[number] > sweep) {
            BlockPair<SIZE> blocks = BlockPair<SIZE>::at(round, meeting % tables, tables);
            Crossing<T, SIZE> crossing = {planes.plane(number, 0), blocks, blocks};
            Squares tile = Squares::of(me, shared);
            load(tile, crossing);
            for (int step = 0; step < SIZE / 2; step++) {
                if (tile.step(BlockPairing<SIZE>{step, blocks.are_apart}, SIZE / 2, LEAST_DIAGONAL)) moved = true;
            }
            store(tile, crossing, products, meeting);
        }
        if (me.index == 0) has_moved[meeting] = uchar(moved);
    }
};

// A thread's part of a square product: HEIGHT rows and BREADTH columns, in runs that move by one access.
template <class T, int SIZE, int HEIGHT, int BREADTH> struct Share {
    CONSTANT int WIDTH = 16 / int(sizeof(T));
    int first_row, first_column;
    T sums[HEIGHT][BREADTH];

    int row(int at) const { return first_row + at / WIDTH * (SIZE * WIDTH / HEIGHT) + at % WIDTH; }
    int column(int at) const { return first_column + at / WIDTH * (SIZE * WIDTH / BREADTH) + at % WIDTH; }

    // Of the adjoint of `x` times `y`, for which both are read along their rows.
    static Share of_product(threadgroup T* x, threadgroup T* y, Thread me) {
        Share share = {me.index / (SIZE / BREADTH) * WIDTH, me.index % (SIZE / BREADTH) * WIDTH, {}};
        for (int depth = 0; depth < SIZE; depth++) {
            Run<T, WIDTH> left[HEIGHT / WIDTH], right[BREADTH / WIDTH];
            UNROLL for (int at = 0; at < HEIGHT; at += WIDTH) {
                left[at / WIDTH] = load_run<WIDTH>(x + depth * SIZE + share.row(at));
            }
            UNROLL for (int at = 0; at < BREADTH; at += WIDTH) {
                right[at / WIDTH] = load_run<WIDTH>(y + depth * SIZE + share.column(at));
            }
            UNROLL for (int down = 0; down < HEIGHT; down++) {
                UNROLL for (int across = 0; across < BREADTH; across++) {
                    T a = left[down / WIDTH].at[down % WIDTH], b = right[across / WIDTH].at[across % WIDTH];
                    share.sums[down][across] = multiply_add(conj(a), b, share.sums[down][across]);
                }
            }
        }
        return share;
    }

    Share<T, SIZE, BREADTH, HEIGHT> adjoint() const {
        Share<T, SIZE, BREADTH, HEIGHT> turned = {first_column, first_row, {}};
        UNROLL for (int down = 0; down < HEIGHT; down++) {
            UNROLL for (int across = 0; across < BREADTH; across++) {
                turned.sums[across][down] = conj(sums[down][across]);
            }
        }
        return turned;
    }

    // `target.at(row, column)` gives an address.
    template <class Target> void store(Target target) const {
        UNROLL for (int down = 0; down < HEIGHT; down++) {
            UNROLL for (int across = 0; across < BREADTH; across += WIDTH) {
                Run<T, WIDTH> run;
                UNROLL for (int at = 0; at < WIDTH; at++) run.at[at] = sums[down][across + at];
                store_run(target.at(row(down), column(across)), run);
            }
        }
    }
};

// A block updates the tile where two meetings cross: on both sides, or for vectors on the left.
// The second product reuses the first one's two squares, so that more blocks fit a core.
template <class T, bool IS_HERMITIAN, int SIZE, int HEIGHT, int BREADTH> struct apply_meetings {
    using Part = Share<T, SIZE, HEIGHT, BREADTH>;
    CONSTANT int WIDTH = Part::WIDTH;
    struct Shared { T x[SIZE * SIZE], y[SIZE * SIZE]; };

    struct Staged {
        threadgroup T* start;

        threadgroup T* at(int row, int column) const { return start + row * SIZE + column; }
    };

    template <class Source> static void stage(Source source, threadgroup T* target, Thread me) {
        UNROLL for (int first = 0; first < SIZE * SIZE; first += THREADS * WIDTH) {
            int at = first + me.index * WIDTH;
            store_run(target + at, load_run<WIDTH>(source.at(at / SIZE, at % SIZE)));
        }
    }

    static void update_vectors(Crossing<T, SIZE> tile, Plane<T> left, Thread me, threadgroup Shared& shared) {
        threadgroup T *x = shared.x, *y = shared.y;
        stage(left, x, me);
        stage(tile, y, me);
        barrier();
        Part::of_product(x, y, me).store(tile);
    }

    static void update_matrix(Crossing<T, SIZE> tile, Plane<T> left, Plane<T> right, Thread me,
                              threadgroup Shared& shared) {
        threadgroup T *x = shared.x, *y = shared.y;
        stage(tile, x, me);
        stage(left, y, me);
        barrier();
        // This is the adjoint of the left product, which is just what the right one reads.
        Part part = Part::of_product(x, y, me);
        barrier();
        part.store(Staged{x});
        stage(right, y, me);
        barrier();
        part = Part::of_product(x, y, me);
        part.store(tile);
        if constexpr (IS_HERMITIAN) part.adjoint().store(Crossing<T, SIZE>{tile.plane, tile.columns, tile.rows});
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        Planes<T> planes = Planes<T>::read(given);
        device T* products = given.pointer<T>();
        device uchar* has_moved = given.pointer<uchar>();
        int round = given.short_integer(), at = int(me.block), tables = planes.order / SIZE;
        int square = at / (tables * tables), down = at / tables % tables, across = at % tables;
        int number = square / planes.depth, layer = square % planes.depth, first = number * tables;

        Crossing<T, SIZE> tile = {planes.plane(number, layer), BlockPair<SIZE>::at(round, down, tables),
                                  BlockPair<SIZE>::at(round, across, tables)};
        Plane<T> left = rotations_at<IS_HERMITIAN, SIZE>(products, first + down, int(layer == 2));
        if (layer > 0) {
            if (has_moved[first + down]) update_vectors(tile, left, me, shared);
        } else if (IS_HERMITIAN ? down > across : down != across) {
            Plane<T> right = rotations_at<IS_HERMITIAN, SIZE>(products, first + across, 1);
            if (has_moved[first + down] || has_moved[first + across]) update_matrix(tile, left, right, me, shared);
        }
    }
};
