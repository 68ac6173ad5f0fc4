// Folds that are not associative. A thread takes a line, or one segment of one, from left to right.
#include "scan/segments.metal"

// It loads RUN elements before the first is needed. A kernel that FOLDS writes only the last result.
template <class Scan, class Expression, int NDIM, int RUN, bool FOLDS, bool REPORTS> struct fold_in_order {
    using Row = typename Expression::Inputs;
    using Carry = typename Scan::Identity::Outputs;
    using Result = typename Scan::Result;
    using Shared = None;
    CONSTANT int OPERANDS = Row::SIZE + 1;

    // Both return whether a result was clamped.
    static bool write(Carry carry, device Result* place) {
        auto finished = Scan::finish(carry);
        *place = finished.head;
        return get<1>(finished);
    }

    static bool fold(Operands<Row> sources, device Result* target, constant long* steps, Span span) {
        Carry carry = Scan::identity();
        bool is_clamped = false;
        for (long first = span.start; first < span.stop; first += RUN) {
            int count = int(minimum(span.stop - first, RUN));
            Row loaded[RUN];
            UNROLL for (int at = 0; at < RUN; at++) {
                loaded[at] = sources.stepped(steps, first + minimum(at, count - 1)).load();
            }
            UNROLL for (int at = 0; at < RUN; at++) {
                if (at >= count) continue;
                carry = Scan::step(carry, Expression::apply(loaded[at]), at == 0 && first == span.start);
                if (!FOLDS && write(carry, shifted(target, (first + at) * steps[Row::SIZE]))) is_clamped = true;
            }
            carry = Scan::settle(carry);
        }
        return FOLDS ? write(carry, target) : is_clamped;
    }

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto sources = given.operands<Row>();
        device Result* target = given.pointer<Result>();
        Status status = {};
        if constexpr (REPORTS) status = given.status();
        Segments segments = {};
        if constexpr (FOLDS) segments = Segments::read(given);
        long items = given.integer(), length = given.integer();
        if (me.in_grid() >= items) return;
        constant long* steps = given.integers(OPERANDS);
        auto offsets = given.walk<NDIM, OPERANDS + 2 * FOLDS>().offsets(me.in_grid());
        Span span = {0, length};
        if constexpr (FOLDS) {
            span = segments.span(offsets.at[OPERANDS + 1]);
            status.flag(segments.is_outside(offsets.at[OPERANDS + 1]), OUT_OF_RANGE);
        }
        bool is_clamped = fold(sources.moved(offsets), shifted(target, offsets.at[Row::SIZE]), steps, span);
        if constexpr (REPORTS) status.flag(is_clamped, CLAMPED);
    }
};
