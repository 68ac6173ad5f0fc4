// Reading and writing a tile's lines, in each form that they take in device memory.

// With `Complex`, the forms of `numr.gpu.fft.passes.Form`.
struct Real;
struct Pairs;
struct Mirrored;
struct Folded;

inline Complex entry(device Complex* table, long index) { return load_run<1>(table + index).at[0]; }
inline void set_entry(device Complex* table, long index, Complex x) {
    store_run(table + index, Run<Complex, 1>{{x}});
}

// Twice a term of a real line's spectrum, from two of its pairs' spectrum; or the reverse.
inline Complex folded(Complex term, Complex opposite, Complex root) {
    return multiply_add(term - conj(opposite), Complex{root.imag, -root.real}, term + conj(opposite));
}

inline Complex scaled(Complex x, Complex factors) { return {x.real * factors.real, x.imag * factors.imag}; }

// Where a butterfly's elements are in a whole line.
template <class Index> struct Indices {
    Index first, step;

    Index at(int row) const { return first + row * step; }
    // Only the row differs between elements, so they share the costly 64-bit products.
    long bytes(int row, long stride) const { return first * stride + row * (step * stride); }
    // Of the real parts, or of the imaginary, among pairs of reals.
    Indices of_part(int part) const { return {2 * first + part, 2 * step}; }
    Indices opposite(Index length) const { return {length - first, -step}; }
};

// One thread's whole line. If IS_PARTIAL, its tile has only the elements from `first` at every `step`.
template <class Side, bool IS_PARTIAL> struct Line {
    using Form = typename Side::Form;
    using Index = Either<IS_PARTIAL, long, int>;
    using Element = Either<is_same<Form, Real>() || is_same<Form, Pairs>(), float, Complex>;

    device Element* start;
    device Complex* chirp;
    device Complex* roots;
    long stride;
    // The `length` is that of the transform, and memory has `stored` elements.
    Index first, step, stored, length;
    Complex factors;

    static Line of(thread Arguments& given, device Complex* start, long length) {
        Line line = {};
        line.start = (device Element*)start;
        if constexpr (Side::IS_CHIRPED) line.chirp = given.pointer<Complex>();
        if constexpr (is_same<Form, Folded>()) line.roots = given.pointer<Complex>();
        long stride = given.integer(), step = given.integer();
        line.stride = Side::IS_DENSE ? long(sizeof(Element)) : stride;
        line.step = IS_PARTIAL ? Index(step) : 1;
        line.stored = Index(given.integer());
        line.length = Index(length);
        line.factors = {given.real_number(), given.real_number()};
        return line;
    }

    Indices<Index> indices(uint butterfly, int spacing) const {
        return {first + Index(butterfly) * step, spacing * step};
    }

    // At least half of a padded line in Bluestein's method is padding.
    static bool is_used(int row, int radix) { return !Side::IS_CHIRPED || 2 * row < radix; }

    Complex clamped(device Complex* table, Index index) const {
        return entry(table, Side::IS_CHIRPED ? minimum(index, length - 1) : index);
    }

    // Returns an element of the line, times `gain`.
    Complex read(Indices<Index> places, int row, float gain) const {
        Complex x = element(places, row, gain);
        if constexpr (Side::IS_CHIRPED) x = x * clamped(chirp, places.at(row));
        return x;
    }

    Complex element(Indices<Index> places, int row, float gain) const {
        Index index = places.at(row);
        if constexpr (is_same<Form, Real>()) {
            return {load(places, row) * gain, 0.0f};
        } else if constexpr (is_same<Form, Pairs>()) {
            return {load(places.of_part(0), row) * gain, load(places.of_part(1), row) * gain};
        } else if constexpr (is_same<Form, Complex>()) {
            return term(places, row, gain);
        } else {
            if (Side::IS_CHIRPED && index >= length) return {0.0f, 0.0f};
            // The ends of half a spectrum count as real.
            bool is_end = row == 0 && index == 0, is_far = is_same<Form, Mirrored>() && 2 * index > length;
            if (is_far) places = places.opposite(length);
            Complex near = term(places, row, gain);
            if (is_end) near.imag = 0.0f;
            if constexpr (is_same<Form, Mirrored>()) {
                return {near.real, is_far ? -near.imag : near.imag};
            } else {
                Complex opposite = term(places.opposite(length), row, gain);
                if (is_end) opposite.imag = 0.0f;
                return folded(near, opposite, entry(roots, index));
            }
        }
    }

    Complex term(Indices<Index> places, int row, float gain) const {
        return scaled(load(places, row), {gain, gain * factors.imag});
    }

    Element load(Indices<Index> places, int row) const {
        if (Side::IS_SHORT && places.at(row) >= stored) return from_real<Element>(0.0f);
        device Element* place = shifted(start, places.bytes(row, stride));
        if constexpr (Side::IS_ALIGNED) return load_run<1>(place).at[0];
        else return *place;
    }

    void write(Indices<Index> places, int row, Complex x) const {
        if (Side::IS_SHORT && places.at(row) >= minimum(stored, length)) return;
        if constexpr (Side::IS_CHIRPED) x = conj(x) * entry(chirp, places.at(row));
        x = scaled(x, factors);
        if constexpr (is_same<Form, Pairs>()) {
            store(places.of_part(0), row, x.real);
            store(places.of_part(1), row, x.imag);
        } else if constexpr (is_same<Form, Real>()) {
            store(places, row, x.real);
        } else {
            store(places, row, x);
        }
    }

    void store(Indices<Index> places, int row, Element x) const {
        device Element* place = shifted(start, places.bytes(row, stride));
        if constexpr (Side::IS_ALIGNED) store_run(place, Run<Element, 1>{{x}});
        else *place = x;
    }
};
