// One pass of a reduction.
#include "statuses.metal"

// What a pass reads: elements through an expression, or with none the states of an earlier pass.
template <class Monoid, class Expression> struct Source {
    using State = typename Monoid::State;
    using Row = typename Expression::Inputs;
    using Brief = typename Monoid::Run;

    static State extend(State state, Row loaded, long position) {
        return Monoid::extend(state, Monoid::lift(Expression::apply(loaded), position));
    }

    template <int RUN> static State extend(State state, Array<Row, RUN> loaded, long last, long step) {
        typename Expression::Outputs elements[RUN];
        UNROLL for (int at = 0; at < RUN; at++) elements[at] = Expression::apply(loaded.at[at]);
        auto brief = Brief::identity();
        if constexpr (!is_same<typename Brief::Survey, None>()) {
            UNROLL for (int at = 0; at < RUN; at++) brief = Brief::Survey::absorb(brief, elements[at]);
            brief = Brief::Survey::close(brief);
        }
        UNROLL for (int at = 0; at < RUN; at++) brief = Brief::absorb(brief, elements[at]);
        return Monoid::extend(state, Brief::close(brief, last, step));
    }
};
template <class Monoid> struct Source<Monoid, None> {
    using State = typename Monoid::State;
    using Row = State;

    static State extend(State state, State loaded, long) { return Monoid::combine(state, loaded); }

    template <int RUN> static State extend(State state, Array<State, RUN> loaded, long, long) {
        UNROLL for (int at = 0; at < RUN; at++) state = Monoid::combine(state, loaded.at[at]);
        return state;
    }
};

// A team folds one span of one result's elements. Its threads take elements in turn, and each loads RUN of
// them before it needs the first.
template <class Monoid, class Expression, int KEPT_NDIM, int REDUCED_NDIM, int RUN, bool FINISHES, bool REPORTS>
struct fold {
    using State = typename Monoid::State;
    using Reader = Source<Monoid, Expression>;
    using Row = typename Reader::Row;
    struct Shared { State slots[THREADS]; };

    static State fold_span(Operands<Row> starts, Walk<REDUCED_NDIM, Row::SIZE> reduced, long position, long end,
                           long step) {
        State state = Monoid::identity();
        if constexpr (RUN > 1) {
            for (; position + (RUN - 1) * step < end; position += RUN * step) {
                Array<Row, RUN> loaded;
                UNROLL for (int at = 0; at < RUN; at++) {
                    loaded.at[at] = starts.moved(reduced.offsets(position + at * step)).load();
                }
                state = Reader::extend(state, loaded, position + (RUN - 1) * step, step);
            }
        }
        for (; position < end; position += step) {
            state = Reader::extend(state, starts.moved(reduced.offsets(position)).load(), position);
        }
        return state;
    }

    // Halves the team until its first member has the state of all.
    static State join_team(State state, int team, int member, int shift, Thread me, threadgroup Shared& shared) {
        for (int lower = team >> 1; lower > 0; lower >>= 1) {
            if (member >= lower && member < 2 * lower) shared.slots[me.index] = state;
            barrier();
            if (member < lower) {
                State other = shared.slots[me.index + (lower << shift)];
                state = Monoid::combine(state, other);
            }
        }
        return state;
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        auto sources = given.operands<Row>();
        long results = given.integer(), length = given.integer(), count = given.integer(), span = given.integer();
        int team = given.short_integer(), member_shift = given.short_integer(), result_shift = given.short_integer();
        long part = me.block, group = given.divisor().take_remainder(part);
        auto kept = given.walk<KEPT_NDIM, Row::SIZE + 1>();
        auto reduced = given.walk<REDUCED_NDIM, Row::SIZE>();

        int member = (me.index >> member_shift) & (team - 1), teams = THREADS / team;
        long result = group * teams + ((me.index >> result_shift) & (teams - 1));
        auto offsets = kept.offsets(minimum(result, results - 1));
        long place = offsets.at[Row::SIZE], end = result < results ? minimum((part + 1) * span, length) : 0;
        State state = fold_span(sources.moved(offsets), reduced, part * span + member, end, team);
        state = join_team(state, team, member, member_shift, me, shared);

        if (member != 0 || result >= results) return;
        if constexpr (FINISHES) {
            auto finished = Monoid::finish(state, count, given.operands<typename Monoid::Parameters>().load());
            given.pointer<typename Monoid::Result>()[place] = finished.head;
            if constexpr (REPORTS) {
                Status status = given.status();
                status.flag(get<1>(finished), CLAMPED);
                if constexpr (Monoid::Finish::Outputs::SIZE > 2) status.flag(get<2>(finished), TOO_FEW);
            }
        } else {
            given.operands<State>().store(part * results + place, state);
        }
    }
};
