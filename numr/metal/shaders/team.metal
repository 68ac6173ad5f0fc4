// Teams of threads whose size is known only at run time.

struct NoMeeting {
    template <class State> void operator()(int, bool, State) const {}
};

// `2**bits` threads of a block, `2**shift` apart. All of the block must have the same two numbers.
struct Team {
    int bits, shift, size, member;
    // How many teams the block has, and which of them this is.
    int count, number;
    Thread me;

    static Team of(Thread me, int bits, int shift) {
        int number = (me.index >> (shift + bits) << shift) | (me.index & ((1 << shift) - 1));
        return {bits, shift, 1 << bits, (me.index >> shift) & ((1 << bits) - 1), THREADS >> bits, number, me};
    }
    static Team read(thread Arguments& given, Thread me) {
        int bits = given.short_integer(), shift = given.short_integer();
        return of(me, bits, shift);
    }

    long number_in_grid() const { return me.block * count + number; }

    // Gives each member the total of all, from ever larger halves. The whole block must call this, with a
    // slot for each thread. `meet(level, whether this thread is in the upper half, the other half's total)`.
    template <class Merge, class State, class Meeting>
    State join(State total, threadgroup State* slots, thread Meeting& meet) const {
        for (int bit = shift; bit < shift + bits; bit++) {
            State other;
            if (bit < WARP_BITS) {
                other = shuffle_xor(total, 1 << bit);
            } else {
                slots[me.index] = total;
                barrier();
                other = slots[me.index ^ (1 << bit)];
                barrier();
            }
            bool is_upper = (me.index >> bit) & 1;
            meet(bit - shift, is_upper, other);
            total = Merge::apply(is_upper ? other : total, is_upper ? total : other);
        }
        return total;
    }
    template <class Merge, class State> State join(State total, threadgroup State* slots) const {
        NoMeeting none;
        return join<Merge>(total, slots, none);
    }
};
