// Counts summed across a block.

template <class T> struct Sums { T before, all; };

// A count's sum over the earlier threads, and over all. There is a slot for each warp, and between calls with
// the same slots must be a barrier.
template <class T> Sums<T> sums_before(T count, Thread me, threadgroup T* slots) {
    T through = warp_scan<Added>(count, me);
    if (me.lane == WARP - 1) slots[me.warp] = through;
    barrier();
    Sums<T> sums = {through - count, 0};
    UNROLL for (int warp = 0; warp < THREADS / WARP; warp++) {
        T total = slots[warp];
        sums.before += warp < me.warp ? total : 0;
        sums.all += total;
    }
    return sums;
}
