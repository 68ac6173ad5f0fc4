// Householder QR of a panel too tall for strips, whose columns are contiguous. Each column takes a launch of many
// blocks, and then one of a block to a matrix.
#include "dense/reflectors.metal"

// The words of both launches.
template <class T> struct TallReflection {
    Stack<T> a;
    // For each part of the rows, the 1-norm of the tail there.
    device float* sizes;
    device T* taus;
    // Every block needs the step's column as it was, so the new one goes here. Steps take turns at two places.
    device T* tails;
    // The last reflector's scale and factor, and then what each column loses in units of its vector.
    device T* record;
    // For each column and part, the product with the scaled tail.
    device T* products;
    long height, steps, step, stop, reflects, width;
    Divisor groups, parts;

    static TallReflection read(thread Arguments& given) {
        return {given.stack<T>(),   given.pointer<float>(), given.pointer<T>(), given.pointer<T>(), given.pointer<T>(),
                given.pointer<T>(), given.integer(),        given.integer(),    given.integer(),    given.integer(),
                given.integer(),    given.integer(),        given.divisor(),    given.divisor()};
    }
    // Leaves each pointer at that matrix's share, and returns the matrix from the step's column on.
    Matrix<T> enter(long number) {
        sizes += number * parts.value;
        taus += number * steps;
        tails += 2 * number * height;
        record += number * (width + 2);
        products += number * parts.value * width;
        return a.matrix(number).from(0, step);
    }
    device T* tail(long of_step) const { return tails + (of_step & 1) * height; }
};

// Applies the last reflector and measures the next. A block takes GROUP columns, and a thread SLOTS of their rows.
template <class T, int SLOTS, int GROUP> struct qr_column {
    using Column = Array<T, SLOTS>;
    struct Shared {
        float sizes[THREADS / WARP];
        T sums[THREADS / WARP];
    };

    // The thread's first row, and how many the matrix has from there.
    long top, rows;

    Column load(bool is_read, device T* column) const {
        Column found;
        UNROLL for (int slot = 0; slot < SLOTS; slot++) {
            found.at[slot] = element_if(is_read && slot * THREADS < rows, column + top, slot * THREADS);
        }
        return found;
    }
    void store(device T* column, Column elements) const {
        UNROLL for (int slot = 0; slot < SLOTS; slot++) {
            if (slot * THREADS < rows) column[top + slot * THREADS] = elements.at[slot];
        }
    }
    Column updated(device T* column, Column vector, T multiple) const {
        Column found = load(true, column);
        UNROLL for (int slot = 0; slot < SLOTS; slot++) {
            if (slot * THREADS < rows) found.at[slot] = multiply_add(-vector.at[slot], multiple, found.at[slot]);
        }
        return found;
    }

    // Makes the step's column its scaled tail, and returns the block's part of that tail's 1-norm.
    float scale_tail(thread Column& column, long step, Thread me, threadgroup Shared& shared) const {
        if (top == step) column.at[0] = T{};
        float size = 0.0f;
        UNROLL for (int slot = 0; slot < SLOTS; slot++) size += taxicab_size(column.at[slot]);
        size = block_reduce<Added>(size, me, shared.sizes);
        UNROLL for (int slot = 0; slot < SLOTS; slot++) column.at[slot] = column.at[slot] * powers_near(size).scale;
        return size;
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        TallReflection<T> task = TallReflection<T>::read(given);
        long number = me.block, group = task.groups.take_remainder(number), part = task.parts.take_remainder(number);
        long top = task.step + part * (SLOTS * THREADS) + me.index, columns = task.stop - task.step;
        Matrix<T> a = task.enter(number);
        qr_column own = {top, task.height - top};
        bool reflects = task.reflects != 0;
        T scale = element_if(reflects, task.record, 0), factor = element_if(reflects, task.record, 1);
        Column vector = own.load(reflects, task.tail(task.step + 1));
        UNROLL for (int slot = 0; slot < SLOTS; slot++) vector.at[slot] = vector.at[slot] * real(scale) * factor;
        if (reflects && group == 0) own.store(&a.at(0, -1), vector);
        if (columns == 0) return;
        Column tail = own.updated(a.start, vector, element_if(reflects, task.record, 2));
        if (group == 0) own.store(task.tail(task.step), tail);
        float size = own.scale_tail(tail, task.step, me, shared);
        if (group == 0 && me.index == 0) task.sizes[part] = size;
        for (long at = group * GROUP; at < minimum((group + 1) * GROUP, columns); at++) {
            Column other = tail;
            if (at > 0) other = own.updated(&a.at(0, at), vector, element_if(reflects, task.record, 2 + at));
            if (at > 0 && reflects) own.store(&a.at(0, at), other);
            T sum = {};
            UNROLL for (int slot = 0; slot < SLOTS; slot++) {
                sum = multiply_add(conj(tail.at[slot]), other.at[slot], sum);
            }
            sum = block_reduce<Added>(sum, me, shared.sums);
            if (me.index == 0) task.products[at * task.parts.value + part] = sum;
        }
    }
};

// Makes the reflector and finishes its row of R, with a warp to a column.
template <class T, int SLOTS, int GROUP> struct qr_column_ending {
    using Shared = None;

    // A column's product with the tail, once the parts have one scale. In the tail's own, both sides were scaled.
    static T product_with_tail(TallReflection<T> task, long column, float scale, int lane) {
        T sum = {};
        for (long part = lane; part < task.parts.value; part += WARP) {
            float ratio = powers_near(task.sizes[part]).power * scale;
            T product = task.products[column * task.parts.value + part];
            sum = multiply_add(either(column == 0, product * ratio, product), ratio, sum);
        }
        return warp_reduce<Added>(sum);
    }

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        TallReflection<T> task = TallReflection<T>::read(given);
        Matrix<T> top = task.enter(me.block).from(task.step, 0);
        T head = task.tail(task.step)[task.step];
        float size = 0.0f;
        for (long part = me.lane; part < task.parts.value; part += WARP) size += task.sizes[part];
        size = warp_reduce<Added>(size);
        Powers powers = powers_near(size + taxicab_size(head));
        float squares = real(product_with_tail(task, 0, powers.scale, me.lane));
        Reflector<T> reflector = Reflector<T>::of(head, size, squares, powers);
        if (me.index == 0) {
            task.record[0] = from_real<T>(powers.scale);
            task.record[1] = reflector.factor;
            top.at(0, 0) = reflector.beta;
            task.taus[task.step] = reflector.tau;
        }
        for (long at = 1 + me.warp; at < task.stop - task.step; at += THREADS / WARP) {
            T product = product_with_tail(task, at, powers.scale, me.lane);
            if (me.lane > 0) continue;
            T entry = top.at(0, at), multiple = reflector.multiple(entry, product);
            // The next launch counts its columns from the next step.
            task.record[1 + at] = multiple;
            top.at(0, at) = entry - multiple;
        }
    }
};
