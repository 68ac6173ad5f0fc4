// Associative folds of segments, which may overlap and differ in length without limit.
// A pyramid holds the totals of aligned chunks, of chunks of those, and so on. At each level a segment takes
// only its ragged ends, so no team has more than two chunks to read there.
#include "statuses.metal"
#include "team.metal"

struct Span { long start, stop; };

struct Segments {
    device long* starts;
    long stride, number, length;

    static Segments read(thread Arguments& given) {
        return {given.pointer<long>(), given.integer(), given.integer(), given.integer()};
    }

    long given_start(long segment) const { return *shifted(starts, segment * stride); }
    bool is_outside(long segment) const { return ulong(given_start(segment)) >= ulong(length); }
    // It is in range, whatever was given.
    Span span(long segment) const {
        long start = minimum(maximum(given_start(segment), 0l), length - 1);
        return {start, segment + 1 < number ? minimum(maximum(given_start(segment + 1), start + 1), length) : length};
    }
};

// Sets a zeroed flag if any segment needs the pyramid.
struct find_long_segment {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        Segments segments = Segments::read(given);
        Span span = segments.span(minimum(me.in_grid(), segments.number - 1));
        if (span.stop - span.start > given.integer()) fetch_or(given.pointer<int>(), 1);
    }
};

// A line of elements, which an expression reads. With none, it is a line of states.
template <class Tree, class Expression> struct Line {
    using Row = typename Expression::Inputs;
    Operands<Row> starts;
    constant long* steps;

    typename Tree::State load(long position) const {
        return Tree::lift(Expression::apply(starts.stepped(steps, position).load()));
    }
};
template <class Tree> struct Line<Tree, None> {
    using Row = typename Tree::State;
    Operands<Row> starts;
    constant long* steps;

    Row load(long position) const { return starts.stepped(steps, position).load(); }
};

// One line's totals in a level of the pyramid.
template <class State> struct Level {
    Operands<State> pyramid;
    long first, step;

    State load(long position) const { return pyramid.load(first + position * step); }
};

// So many positions from `start`, with a gap of `skipped` after the first `head`.
struct Ends {
    long start, skipped;
    int head, count;

    long position(int at) const { return start + at + (at < head ? 0 : skipped); }

    // Takes what fills no chunk from a span, and leaves that of its whole chunks.
    static Ends cut(thread Span& span, int chunk_bits) {
        long start = span.start, stop = span.stop, first = ((start - 1) >> chunk_bits) + 1, last = stop >> chunk_bits;
        bool is_long = stop - start > 2l << chunk_bits;
        long skipped = is_long ? (last - first) << chunk_bits : 0;
        span = {first, is_long ? last : first};
        return {start, skipped, int((first << chunk_bits) - start), int(stop - start - skipped)};
    }
};

// A tree has no identity, so a total may have no state.
template <class State> struct Total {
    State state;
    bool exists;
};
template <class State, class Move> Total<State> by_words(Total<State> total, Move move) {
    return {by_words(total.state, move), move(uint(total.exists)) != 0};
}

template <class Tree, int RUN> struct Folding {
    using State = typename Tree::State;

    static Total<State> apply(Total<State> earlier, Total<State> later) {
        if (earlier.exists && later.exists) return {Tree::merge(earlier.state, later.state), true};
        return earlier.exists ? earlier : later;
    }

    // Adds a member's share of a line's ends to its total.
    template <class Source> static Total<State> take(Total<State> total, Source line, Ends ends, Team team) {
        for (int first = team.member; first < ends.count; first += team.size * RUN) {
            State states[RUN];
            UNROLL for (int at = 0; at < RUN; at++) {
                states[at] = line.load(ends.position(minimum(first + at * team.size, ends.count - 1)));
            }
            UNROLL for (int width = 1; width < RUN; width *= 2) {
                UNROLL for (int at = 0; at < RUN; at++) {
                    bool joins = at % (2 * width) == width && first + at * team.size < ends.count;
                    if (joins) states[at - width] = Tree::merge(states[at - width], states[at]);
                }
            }
            total = apply(total, {states[0], true});
        }
        return total;
    }
};

// A team totals one chunk of one line: of elements, or with no expression of the level below.
template <class Tree, class Expression, int NDIM, int RUN> struct total_chunks {
    using State = typename Tree::State;
    using Source = Line<Tree, Expression>;
    using Row = typename Source::Row;
    using Fold = Folding<Tree, RUN>;
    struct Shared { Total<State> slots[THREADS]; };

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        auto sources = given.operands<Row>();
        auto targets = given.operands<State>();
        if (*given.pointer<int>() == 0) return;
        long items = given.integer();
        int chunk = given.short_integer();
        Team team = Team::read(given, me);
        constant long* steps = given.integers(Row::SIZE);
        auto offsets = given.walk<NDIM, Row::SIZE + 1>().offsets(minimum(team.number_in_grid(), items - 1));
        auto total = Fold::take(Total<State>{}, Source{sources.moved(offsets), steps}, Ends{0, 0, 0, chunk}, team);
        total = team.join<Fold>(total, shared.slots);
        if (team.member == 0 && team.number_in_grid() < items) targets.store(offsets.at[Row::SIZE], total.state);
    }
};

// A team folds one segment of one line.
template <class Tree, class Expression, int NDIM, int RUN> struct fold_segments {
    using State = typename Tree::State;
    using Row = typename Expression::Inputs;
    using Result = typename Tree::Finish::Outputs::Head;
    using Fold = Folding<Tree, RUN>;
    struct Shared { Total<State> slots[THREADS]; };

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        auto sources = given.operands<Row>();
        device Result* target = given.pointer<Result>();
        auto pyramid = given.operands<State>();
        Status status = given.status();
        Segments segments = Segments::read(given);
        long items = given.integer(), lines = given.integer();
        int chunk_bits = given.short_integer();
        Team team = Team::read(given, me);
        constant long* steps = given.integers(Row::SIZE);
        auto offsets = given.walk<NDIM, Row::SIZE + 3>().offsets(minimum(team.number_in_grid(), items - 1));
        long place = offsets.at[Row::SIZE], line = offsets.at[Row::SIZE + 1], segment = offsets.at[Row::SIZE + 2];

        Span span = segments.span(segment);
        Line<Tree, Expression> elements = {sources.moved(offsets), steps};
        auto total = Fold::take(Total<State>{}, elements, Ends::cut(span, chunk_bits), team);
        Level<State> level = {pyramid, line, lines};
        for (long chunks = segments.length >> chunk_bits; span.start < span.stop; chunks >>= chunk_bits) {
            total = Fold::take(total, level, Ends::cut(span, chunk_bits), team);
            level.first += chunks * lines;
        }
        total = team.join<Fold>(total, shared.slots);

        if (team.member != 0 || team.number_in_grid() >= items) return;
        auto finished = Tree::finish(total.state);
        *shifted(target, place) = finished.head;
        status.flag(get<1>(finished), CLAMPED);
        status.flag(segments.is_outside(segment), OUT_OF_RANGE);
    }
};
