// The kernels of a transform's passes. See `numr.gpu.fft.planner`.
#include "fft/stockham.metal"

// A line whose elements are all below the inverse of this is transformed times this. Otherwise a GPU that
// flushes subnormals would lose its digits on the way.
inline float faint_gain() { return 1152921504606846976.0f; }  // 2**60

// A block reads its lines, transforms them, and writes them, perhaps where they were.
// A convolution first takes them through the `Earlier` stages, and multiplies them by a spectrum.
template <class Source, class Target, int NDIM, bool IS_PARTIAL, bool IS_TWISTED, class Earlier, class Stages,
          class Word, int SLOTS>
struct transform_tiles {
    using First = typename Stages::Head;
    using Last = LastOf<Stages>;
    using Reading = Line<Source, IS_PARTIAL>;
    using Writing = Line<Target, IS_PARTIAL>;
    // Each side's bytes to a line. For a part of one, also each side's first index, and a column of twists.
    using Lines = Walk<NDIM, IS_PARTIAL ? 5 : 2>;
    CONSTANT int LINES = First::LINES;
    struct Shared {
        Array<Word, SLOTS> slots;
        uint is_faint[LINES];
    };

    template <int SIDE, class Side> static Side located(Side line, Lines lines, long position) {
        auto offsets = lines.offsets(position);
        line.start = shifted(line.start, offsets.at[SIDE]);
        if constexpr (IS_PARTIAL) line.first = offsets.at[2 + SIDE];
        return line;
    }

    static Held<First> read(Reading source, Seat<First> seat, float gain) {
        Held<First> held = {};
        UNROLL for (int round = 0; round < First::ROUNDS; round++) {
            auto places = source.indices(seat.butterfly(round), First::SPACING);
            UNROLL for (int row = 0; row < First::RADIX; row++) {
                if (Reading::is_used(row, First::RADIX)) held.at[round].at[row] = source.read(places, row, gain);
            }
        }
        return held;
    }

    // Tells a team whether all of its elements are faint. A NaN is not.
    static bool is_faint(Held<First> held, Seat<First> seat, threadgroup uint* flags) {
        float size = 0.0f;
        UNROLL for (int round = 0; round < First::ROUNDS; round++) {
            UNROLL for (int row = 0; row < First::RADIX; row++) {
                size += absolute(held.at[round].at[row].real) + absolute(held.at[round].at[row].imag);
            }
        }
        bool are_faint = size * faint_gain() < 1.0f;
        if constexpr (First::TEAM == 1) {
            return are_faint;
        } else {
            if (seat.member == 0) flags[seat.line] = 1;
            barrier();
            if (!are_faint) flags[seat.line] = 0;
            barrier();
            return flags[seat.line] != 0;
        }
    }

    // Each factor is a coarse root, turned by a fine one that is stored less 1 so as to lose no bits.
    static Held<First> twisted(Held<First> held, Seat<First> seat, device Complex* coarse, device Complex* fine,
                               long columns) {
        UNROLL for (int round = 0; round < First::ROUNDS; round++) {
            Complex turn = entry(fine, seat.butterfly(round) * columns);
            held.at[round].at[0] = held.at[round].at[0] * (turn + 1.0f);
            UNROLL for (int row = 1; row < First::RADIX; row++) {
                Complex root = entry(coarse, row * columns);
                held.at[round].at[row] = held.at[round].at[row] * (root + root * turn);
            }
        }
        return held;
    }

    template <class Stage>
    static Held<First> filtered(Held<Stage> held, Reading source, Thread me, device Complex* spectrum) {
        UNROLL for (int round = 0; round < Stage::ROUNDS; round++) {
            auto places = source.indices(Seat<Stage>::of(me).butterfly(round), Stage::SPACING);
            UNROLL for (int row = 0; row < Stage::RADIX; row++) {
                held.at[round].at[row] = conj(held.at[round].at[row]) * entry(spectrum, places.at(row));
            }
        }
        return as_inputs<Stage, First>(held);
    }

    // The whole block must call this. Only a thread that `is_wanted` writes.
    static void write(Writing target, Held<Last> held, thread Stockham<Word>& stockham, bool is_wanted) {
        Seat<Last> seat = Seat<Last>::of(stockham.me);
        if constexpr (is_same<typename Target::Form, Folded>()) {
            Complex sums = held.at[0].at[0], last = {(sums.real - sums.imag) * 2.0f, 0.0f};
            held = stockham.template fold<Last>(held, target.roots);
            if (is_wanted && seat.member == 0) target.store({target.length, 0}, 0, scaled(last, target.factors));
        }
        UNROLL for (int round = 0; round < Last::ROUNDS; round++) {
            auto places = target.indices(seat.butterfly(round), Last::SPACING);
            if (is_wanted && seat.owns(round)) {
                UNROLL for (int row = 0; row < Last::RADIX; row++) {
                    if (Writing::is_used(row, Last::RADIX)) target.write(places, row, held.at[round].at[row]);
                }
            }
        }
    }

    static device Complex* table_if(bool is_given, thread Arguments& given) {
        return is_given ? given.pointer<Complex>() : nullptr;
    }

    static void run(Arguments given, Thread me, threadgroup Shared& shared) {
        device Complex* source_start = given.pointer<Complex>();
        device Complex* target_start = given.pointer<Complex>();
        Stockham<Word> stockham = {me, {shared.slots.at, false}, table_if(Stages::SIZE > 1, given)};
        device Complex* coarse = table_if(IS_TWISTED, given);
        device Complex* fine = table_if(IS_TWISTED, given);
        device Complex* spectrum = table_if(Earlier::SIZE > 0, given);
        long count = given.integer(), length = given.integer();
        Lines lines = given.walk<NDIM, IS_PARTIAL ? 5 : 2>();
        long columns = IS_TWISTED ? given.integer() : 0;
        Reading source = Reading::of(given, source_start, length);
        Writing target = Writing::of(given, target_start, length);

        Seat<First> seat = Seat<First>::of(me);
        Seat<Last> last_seat = Seat<Last>::of(me);
        long position = minimum(me.block * LINES + seat.line, count - 1);
        long last_position = me.block * LINES + last_seat.line;
        bool is_wanted = last_seat.is_own && last_position < count;
        // With no barrier to wait at, a spare thread could read what another has overwritten.
        if (SLOTS == 0 && !is_wanted) return;

        source = located<0>(source, lines, position);
        Held<First> held = read(source, seat, 1.0f);
        bool has_gain = is_faint(held, seat, shared.is_faint);
        if (has_gain) held = read(source, seat, faint_gain());
        if constexpr (IS_TWISTED) {
            long column = lines.offsets(position).at[4];
            held = twisted(held, seat, coarse + column, fine + column, columns);
        }
        if constexpr (Earlier::SIZE > 0) {
            held = filtered<LastOf<Earlier>>(stockham.template transform<Earlier>(held), source, me, spectrum);
        }
        Held<Last> outputs = stockham.template transform<Stages>(held);

        if constexpr (First::TEAM > 1) has_gain = shared.is_faint[last_seat.line] != 0;
        if (has_gain) target.factors = target.factors * (1.0f / faint_gain());
        write(located<1>(target, lines, minimum(last_position, count - 1)), outputs, stockham, is_wanted);
    }
};

// A thread turns two opposite terms of the spectrum of pairs into those of the real line's spectrum.
template <class Element, int NDIM> struct fold_in_place {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device Element* start = given.pointer<Element>();
        device Element* roots = given.pointer<Element>();
        long count = given.integer(), length = given.integer(), stride = given.integer();
        auto walk = given.walk<NDIM, 2>();
        Complex factors = {given.real_number(), given.real_number()};
        if (me.in_grid() >= count) return;

        auto offsets = walk.offsets(me.in_grid());
        long index = offsets.at[1];
        device Element* near = shifted(start, offsets.at[0]);
        device Element* far = shifted(near, (length - 2 * index) * stride);
        Complex term = entry(near, 0), opposite = entry(index == 0 ? near : far, 0), root = entry(roots, index);
        set_entry(near, 0, scaled(folded(term, opposite, root), factors));
        set_entry(far, 0, scaled(folded(opposite, term, -conj(root)), factors));
    }
};
