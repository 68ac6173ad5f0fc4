// How a tile's threads pass their elements to one another through threadgroup memory.
// Places are unsigned, so that dividing by a constant is cheap.

// The elements of each of a thread's butterflies.
template <class Stage> using Held = Array<Array<Complex, Stage::RADIX>, Stage::ROUNDS>;

// A thread's place in a stage. A spare thread, or a spare round, repeats another's work.
template <class Stage> struct Seat {
    CONSTANT uint LINES = Stage::LINES, TEAM = Stage::TEAM, SPACING = Stage::SPACING;
    uint line, member;
    bool is_own;

    static Seat of(Thread me) {
        bool is_spare = LINES * TEAM < THREADS && uint(me.index) >= LINES * TEAM;
        uint own = is_spare ? LINES * TEAM - 1 : uint(me.index);
        if constexpr (Stage::IS_ACROSS) return {own % LINES, own / LINES, !is_spare};
        else return {own / TEAM, own % TEAM, !is_spare};
    }

    bool owns(int round) const { return (round + 1) * TEAM <= SPACING || member + round * TEAM < SPACING; }
    // A butterfly's inputs are at its number and then every SPACING. So are the outputs of the last stage.
    uint butterfly(int round) const { return owns(round) ? member + round * TEAM : SPACING - 1; }
};

// See `numr.gpu.fft.layouts.Layout`.
template <class Layout> uint place_in(uint line, uint index) {
    return line * Layout::PITCH + index + index / Layout::PERIOD * Layout::PADDING;
}

// A `Word` is a whole element, or one part of it when the tile is too large for that.
template <class Word> struct Exchange {
    threadgroup Word* slots;
    bool is_used;

    // Leaves a stage's outputs, and returns what the reader makes of those at its own places.
    // It takes each as it arrives, so that all need not wait in registers.
    template <class Stage, class Reader>
    Held<typename Reader::Stage> trade(Seat<Stage> seat, Held<Stage> held, Reader reader) {
        using Next = typename Reader::Stage;
        Held<Next> taken;
        if constexpr (!is_complex<Word>()) {
            leave<false>(seat, held);
            UNROLL for (int round = 0; round < Next::ROUNDS; round++) {
                UNROLL for (int row = 0; row < Next::RADIX; row++) {
                    taken.at[round].at[row].real = slots[reader.place(round, row)];
                }
            }
        }
        leave<true>(seat, held);
        UNROLL for (int round = 0; round < Next::ROUNDS; round++) {
            UNROLL for (int row = 0; row < Next::RADIX; row++) {
                Word word = load_run<1>(slots + reader.place(round, row)).at[0];
                Complex x;
                if constexpr (is_complex<Word>()) x = word;
                else x = {taken.at[round].at[row].real, word};
                taken.at[round].at[row] = reader.take(round, row, x);
            }
        }
        return taken;
    }

    template <bool IS_IMAGINARY, class Stage> void leave(Seat<Stage> seat, Held<Stage> held) {
        constexpr uint DONE = Stage::DONE;
        if (is_used) barrier();
        is_used = true;
        UNROLL for (int round = 0; round < Stage::ROUNDS; round++) {
            uint number = seat.butterfly(round), first = number / DONE * (DONE * Stage::RADIX) + number % DONE;
            threadgroup Word* places = slots + place_in<typename Stage::Layout>(seat.line, first);
            UNROLL for (int row = 0; row < Stage::RADIX; row++) {
                Complex x = held.at[round].at[row];
                if constexpr (is_complex<Word>()) store_run(places + row * DONE, Run<Complex, 1>{{x}});
                else places[row * DONE] = IS_IMAGINARY ? x.imag : x.real;
            }
        }
        barrier();
    }
};
