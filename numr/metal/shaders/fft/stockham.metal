// Stockham's transform of a tile: butterflies in registers, and an exchange between stages.
#include "fft/butterflies.metal"
#include "fft/exchanges.metal"
#include "fft/lines.metal"

template <class Stages> using LastOf = TypeAt<Stages::SIZE - 1, Stages>;

// Reads a stage's inputs from the layout of the stage before, and multiplies them by their twiddle factors.
template <class Layout, class Next> struct Twiddling {
    using Stage = Next;
    Seat<Next> seat;
    device Complex* twiddles;

    // The layout's period divides the spacing, so the rows lie evenly.
    uint place(int round, int row) const {
        return place_in<Layout>(seat.line, seat.butterfly(round)) + row * place_in<Layout>(0, Next::SPACING);
    }
    Complex take(int round, int row, Complex x) const {
        if (row == 0) return x;
        return x * entry(twiddles + seat.butterfly(round) % Next::DONE, row * Next::DONE);
    }
};

// Reads for each of the last stage's outputs the one at the opposite index, and folds the two.
template <class Last> struct Folding {
    using Stage = Last;
    Seat<Last> seat;
    Held<Last> held;
    device Complex* roots;

    uint index(int round, int row) const { return seat.butterfly(round) + row * Last::SPACING; }
    // No padding falls within a line.
    uint place(int round, int row) const {
        uint own = index(round, row), opposite = row == 0 && own == 0 ? 0 : Last::SPACING * Last::RADIX - own;
        return seat.line * Last::Layout::PITCH + opposite;
    }
    Complex take(int round, int row, Complex opposite) const {
        return folded(held.at[round].at[row], opposite, entry(roots, index(round, row)));
    }
};

template <class Word> struct Stockham {
    Thread me;
    Exchange<Word> exchange;
    device Complex* twiddles;

    template <class Stages> Held<LastOf<Stages>> transform(Held<typename Stages::Head> held) {
        using Stage = typename Stages::Head;
        UNROLL for (int round = 0; round < Stage::ROUNDS; round++) {
            held.at[round] = Butterflies<typename Stage::Roots>::of(held.at[round]);
        }
        if constexpr (Stages::SIZE == 1) {
            return held;
        } else {
            using Next = TypeAt<1, Stages>;
            Twiddling<typename Stage::Layout, Next> reader = {Seat<Next>::of(me), twiddles};
            return transform<typename Stages::Tail>(exchange.trade(Seat<Stage>::of(me), held, reader));
        }
    }

    // Turns the spectrum of a real line's pairs into twice that of the line, but for its last term.
    template <class Last> Held<Last> fold(Held<Last> held, device Complex* roots) {
        Seat<Last> seat = Seat<Last>::of(me);
        return exchange.trade(seat, held, Folding<Last>{seat, held, roots});
    }
};

// Regroups a transform's outputs for another. At a power of two, each thread already has its own.
template <class Last, class First> Held<First> as_inputs(Held<Last> outputs) {
    static_assert(Last::ROUNDS * Last::RADIX == First::ROUNDS * First::RADIX, "the length is no power of two");
    Held<First> inputs;
    UNROLL for (int at = 0; at < First::ROUNDS * First::RADIX; at++) {
        inputs.at[at % First::ROUNDS].at[at / First::ROUNDS] = outputs.at[at % Last::ROUNDS].at[at / Last::ROUNDS];
    }
    return inputs;
}
