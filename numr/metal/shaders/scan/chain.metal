// The levels of a scan's tree that lie across tiles, as a Fenwick tree.
// Link n of a line, counted from 1, totals the largest aligned block of tiles that ends with the nth. So the
// links before a tile are the very halves that Sklansky's tree joins to it, and its number alone says which.
#include "team.metal"

// It has the first link of every line, then the second, and so on.
template <class State> struct Chain {
    Operands<State> links;
    long lines;

    static Chain read(thread Arguments& given) { return {given.operands<State>(), given.integer()}; }

    State load(long line, long number) const { return links.load((number - 1) * lines + line); }
    void store(long line, long number, State state) const { links.store((number - 1) * lines + line, state); }

    // Prepends the totals before a tile, nearest first.
    template <class Prefixes> void look_back(long line, long tile, thread Prefixes& prefixes) const {
        for (long number = tile; number > 0; number &= number - 1) prefixes.prepend(load(line, number));
    }
};

// Takes some more levels, in place: a team joins neighbours among the `count` links of a line whose numbers are
// multiples of `spacing`.
template <class Merge> struct join_links {
    using State = typename Merge::Outputs;
    struct Shared { State slots[THREADS]; };

    // A member's link grows for as long as it is the last of the halves that meet.
    struct Link {
        State total;
        bool is_last;

        void operator()(int, bool is_upper, State other) {
            is_last = is_last && is_upper;
            if (is_last) total = Merge::apply(other, total);
        }
    };

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        auto chain = Chain<State>::read(given);
        long count = given.integer(), spacing = given.integer();
        Team team = Team::of(me, given.short_integer(), 0);
        long group = team.number_in_grid(), line = given.divisor().take_remainder(group);
        long number = (group << team.bits) + team.member + 1;
        Link link = {State{}, true};
        if (number <= count) link.total = chain.load(line, number * spacing);
        team.join<Merge>(link.total, shared.slots, link);
        if (number <= count) chain.store(line, number * spacing, link.total);
    }
};
