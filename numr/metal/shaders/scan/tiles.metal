// An associative scan by Sklansky's tree.
// Each aligned block of a line, of any power of two, joins the total of its lower half to all of its upper half.
// The levels of that tree lie in a thread's run, then across its team, and then across tiles.
#include "scan/chain.metal"
#include "scan/prefixes.metal"
#include "statuses.metal"

// A thread reads and writes its own elements.
struct Direct;
// A warp moves neighbouring elements at once, and deals them to its threads through threadgroup memory.
struct Turned;
// As `Turned`, where each warp has part of one contiguous line, so that addresses cost nothing.
struct Streamed;

// A line, and a position in the tile.
struct Place { int line, position; };

// A thread's elements of a tile. Their distances from its first are the same in all threads.
template <class Access, int RUN, int DEPTH> struct Places {
    Place extent, first_owned, first_moved;
    int span_bits;

    static Place split(int number, int bits) { return {number >> bits, number & ((1 << bits) - 1)}; }

    static Places of(Team team, long lines, long length) {
        int span_bits = team.bits + DEPTH;
        Place extent = {int(minimum(lines, THREADS * RUN)), int(minimum(length, THREADS * RUN))};
        Place owned = {team.number * (RUN >> DEPTH), team.member << DEPTH};
        Place turned = split(team.me.warp * (RUN * WARP) + team.me.lane, span_bits);
        return {extent, owned, is_same<Access, Direct>() ? owned : turned, span_bits};
    }

    // To an element that the thread loads and stores.
    Place distance(int at) const {
        if constexpr (is_same<Access, Direct>()) return split(at, DEPTH);
        else if constexpr (is_same<Access, Turned>()) return split(at * WARP, span_bits);
        else return {0, at * WARP};
    }
    bool holds(Place first, Place further) const {
        return further.line < extent.line - first.line && further.position < extent.position - first.position;
    }
    bool moves(int at) const { return holds(first_moved, distance(at)); }
    bool owns(int at) const { return holds(first_owned, split(at, DEPTH)); }
};

// A slot is left out after every 32, which spreads the starts of the runs over the banks.
constexpr int padded(int index) { return index + (index >> WARP_BITS); }

// Passes a warp's values through its slots: to the threads that own them, or back to those that move them.
template <bool TO_OWNERS, class T, int RUN> Array<T, RUN> turn(Array<T, RUN> values, int lane, threadgroup T* slots) {
    warp_barrier();
    UNROLL for (int at = 0; at < RUN; at++) {
        slots[padded(TO_OWNERS ? at * WARP + lane : lane * RUN + at)] = values.at[at];
    }
    warp_barrier();
    UNROLL for (int at = 0; at < RUN; at++) {
        values.at[at] = slots[padded(TO_OWNERS ? lane * RUN + at : at * WARP + lane)];
    }
    return values;
}

// A team takes one tile of one line, and each member RUN neighbours: 2**DEPTH of each line.
// A launch that is `totalling` only writes each tile's total to the chain. Being the same kernel, it gets the
// same bits as the launch that writes the results.
template <class Tree, class Expression, int NDIM, int RUN, int DEPTH, class Access, bool REPORTS> struct scan_tiles {
    using State = typename Tree::State;
    using Row = typename Expression::Inputs;
    using Element = typename Expression::Outputs::Head;
    using Result = typename Tree::Finish::Outputs::Head;
    using Prefixes = Either<Tree::SHARES_ROUNDINGS, Nested<Tree, Element, RUN, 1 << DEPTH>,
                            Carried<Tree, Element, RUN, 1 << DEPTH>>;
    CONSTANT int OPERANDS = Row::SIZE + 1;
    CONSTANT bool TURNS = !is_same<Access, Direct>();
    using Offsets = Array<long, OPERANDS>;

    union Room {
        Element elements[TURNS ? padded(WARP * RUN) : 1];
        Result results[TURNS ? padded(WARP * RUN) : 1];
    };
    struct Shared {
        Room rooms[THREADS / WARP];
        State slots[THREADS];
    };

    // The operands, from the first element that a thread moves.
    struct Tile {
        Operands<Row> sources;
        device Result* target;
        constant long* steps;
        Walk<NDIM, OPERANDS> walk;
        Places<Access, RUN, DEPTH> places;

        Offsets offsets(Place distance) const {
            Offsets found;
            UNROLL for (int at = 0; at < OPERANDS; at++) {
                found.at[at] = distance.line * walk.stride(at, NDIM - 1) + distance.position * steps[at];
            }
            return found;
        }
        void locate(long first_line, long first) {
            Offsets found = walk.offsets(first_line + places.first_moved.line);
            long position = first + places.first_moved.position;
            UNROLL for (int at = 0; at < OPERANDS; at++) found.at[at] += position * steps[at];
            sources = sources.moved(found);
            target = shifted(target, found.at[Row::SIZE]);
        }
        Row load(int at) const {
            if constexpr (is_same<Access, Streamed>()) return sources.load(at * WARP);
            else return sources.moved(offsets(places.distance(at))).load();
        }
        void store(int at, Result result) const {
            if constexpr (is_same<Access, Streamed>()) target[at * WARP] = result;
            else *shifted(target, offsets(places.distance(at)).at[Row::SIZE]) = result;
        }
    };

    // What lies beyond the end is taken as zero, and reaches no result that is kept.
    static Array<Element, RUN> read(Tile tile, Thread me, threadgroup Shared& shared) {
        Array<Row, RUN> loaded = {};
        UNROLL for (int at = 0; at < RUN; at++) {
            if (tile.places.moves(at)) loaded.at[at] = tile.load(at);
        }
        Array<Element, RUN> elements;
        UNROLL for (int at = 0; at < RUN; at++) elements.at[at] = Expression::apply(loaded.at[at]).head;
        if constexpr (TURNS) return turn<true>(elements, me.lane, shared.rooms[me.warp].elements);
        else return elements;
    }

    // Returns whether any result was clamped.
    static bool write(Array<State, RUN> states, Tile tile, Thread me, threadgroup Shared& shared) {
        Array<Result, RUN> results;
        bool is_clamped = false;
        UNROLL for (int at = 0; at < RUN; at++) {
            auto finished = Tree::finish(states.at[at]);
            results.at[at] = finished.head;
            is_clamped = is_clamped || (get<1>(finished) && tile.places.owns(at));
        }
        if constexpr (TURNS) results = turn<false>(results, me.lane, shared.rooms[me.warp].results);
        UNROLL for (int at = 0; at < RUN; at++) {
            if (tile.places.moves(at)) tile.store(at, results.at[at]);
        }
        return is_clamped;
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        auto sources = given.operands<Row>();
        device Result* target = given.pointer<Result>();
        bool is_totalling = given.integer() != 0;
        auto chain = Chain<State>::read(given);
        long length = given.integer();
        Team team = Team::read(given, me);
        long number = me.block, group = given.divisor().take_remainder(number);
        long first_line = group * team.count * (RUN >> DEPTH), first = number << (team.bits + DEPTH);
        Tile tile = {sources, target, given.integers(OPERANDS), given.walk<NDIM, OPERANDS>(),
                     Places<Access, RUN, DEPTH>::of(team, chain.lines - first_line, length - first)};
        tile.locate(first_line, first);
        Prefixes prefixes = Prefixes::of(read(tile, me, shared));

        if constexpr (RUN == 1 << DEPTH) {
            long line = first_line + team.number;
            State total = team.join<typename Tree::Merge>(prefixes.states().at[RUN - 1], shared.slots, prefixes);
            if (is_totalling) {
                if (team.member == 0 && line < chain.lines) chain.store(line, number + 1, total);
                return;
            }
            if (line < chain.lines) chain.look_back(line, number, prefixes);
        }
        bool is_clamped = write(prefixes.states(), tile, me, shared);
        if constexpr (REPORTS) given.status().flag(is_clamped, CLAMPED);
    }
};
