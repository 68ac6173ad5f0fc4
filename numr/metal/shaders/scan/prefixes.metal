// A thread's RUN results of a scan, LENGTH on each line, to which the totals of ever larger blocks are prepended.

// Each total joins each result by itself.
// A result is then a rising function of the one before it in its block, and the last of a block is the very
// total that the next block gets. So a float sum neither falls on a positive term nor moves on a zero.
template <class Tree, class Element, int RUN, int LENGTH> struct Nested {
    using State = typename Tree::State;
    Array<State, RUN> own;

    static Nested of(Array<Element, RUN> elements) {
        Array<State, RUN> states;
        UNROLL for (int at = 0; at < RUN; at++) states.at[at] = Tree::lift(elements.at[at]);
        UNROLL for (int width = 1; width < LENGTH; width *= 2) {
            UNROLL for (int at = 0; at < RUN; at++) {
                if (at & width) states.at[at] = Tree::merge(states.at[(at & -width) - 1], states.at[at]);
            }
        }
        return {states};
    }

    void prepend(State earlier) {
        UNROLL for (int at = 0; at < RUN; at++) own.at[at] = Tree::merge(earlier, own.at[at]);
    }
    // As the meeting of a team.
    void operator()(int, bool is_upper, State other) {
        if (is_upper) prepend(other);
    }
    Array<State, RUN> states() const { return own; }
};

// The totals are joined into one carry, from which the run is then stepped.
template <class Tree, class Element, int RUN, int LENGTH> struct Carried {
    using State = typename Tree::State;
    Array<Element, RUN> elements;
    State carry;
    bool has_carry;

    static Carried of(Array<Element, RUN> elements) { return {elements, State{}, false}; }

    void prepend(State earlier) {
        if (has_carry) carry = Tree::merge(earlier, carry);
        else carry = earlier;
        has_carry = true;
    }
    // As the meeting of a team.
    void operator()(int, bool is_upper, State other) {
        if (is_upper) prepend(other);
    }
    Array<State, RUN> states() const {
        Array<State, RUN> found;
        State running = carry;
        UNROLL for (int at = 0; at < RUN; at++) {
            State own = Tree::lift(elements.at[at]);
            if (at == 0 ? has_carry : at % LENGTH != 0) running = Tree::merge(running, own);
            else running = own;
            found.at[at] = running;
        }
        return found;
    }
};
