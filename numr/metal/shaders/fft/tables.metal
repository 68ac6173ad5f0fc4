// Kernels that compute roots of unity, in 64-bit fixed point. See `numr.gpu.fft.tables`.
#include "fft/lines.metal"

// `Series` gives the cosine and the sine of an angle up to an eighth of a turn, with POINT bits after the point.
template <class Series, int POINT> struct Circle {
    long order;
    // A quarter turn over the order, with 128 bits after the point.
    ulong step, step_fraction;

    static Circle read(thread Arguments& given) {
        return {given.integer(), ulong(given.integer()), ulong(given.integer())};
    }

    // exp(-2 pi i power / order) - less
    Complex root(long power, long less) const {
        power %= order;
        long quarters = (8 * power + order) / (2 * order), past = 4 * power - quarters * order;
        ulong count = ulong(past < 0 ? -past : past);
        auto parts = Series::apply(count * step + high_product(count, step_fraction));
        long cosine = long(get<0>(parts)), sine = past < 0 ? long(get<1>(parts)) : -long(get<1>(parts));
        long along = quarters & 1 ? sine : cosine, across = quarters & 1 ? -cosine : sine;
        long sign = quarters & 2 ? -1 : 1;
        return Complex{float(sign * along - (less << POINT)), float(sign * across)} * (1.0f / float(1l << POINT));
    }
};

template <class Series, int POINT> struct fill_roots {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device Complex* table = given.pointer<Complex>();
        long at = me.in_grid(), size = given.integer();
        auto circle = Circle<Series, POINT>::read(given);
        long first_row = given.integer(), row_step = given.integer();
        long columns = given.integer(), less = given.integer();
        if (at >= size) return;
        set_entry(table, at, circle.root((first_row + at / columns * row_step) * (at % columns), less));
    }
};

// The chirp runs both ways from each multiple of a period, and is zero beyond half its order.
template <class Series, int POINT> struct fill_chirp {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device Complex* table = given.pointer<Complex>();
        long at = me.in_grid(), size = given.integer();
        auto circle = Circle<Series, POINT>::read(given);
        long period = given.integer(), distance = minimum(at, period - at);
        if (at >= size) return;
        // In two parts, the square cannot overflow at any length that memory holds.
        long square = (((distance >> 16) * distance % circle.order) << 16) + (distance & 0xFFFF) * distance;
        Complex chirp = {0.0f, 0.0f};
        if (2 * distance < circle.order) chirp = circle.root(square, 0);
        set_entry(table, at, chirp);
    }
};
