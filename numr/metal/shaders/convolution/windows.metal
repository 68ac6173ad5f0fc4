// Where the elements of a correlation's matrices lie. A line is a filter, or else a window.
// See `numr.gpu.convolution.correlations.Correlation`.
#include "gemm/results.metal"
#include "gemm/terms.metal"

// The last two lengths of three axes, as `divisor_words` of the index's width.
template <class Index> struct Grid {
    constant long* words;

    INLINED Array<Index, 3> coordinates(Index number) const {
        Array<Index, 3> found;
        UNROLL for (int axis = 2; axis > 0; axis--) {
            constant long* length = words + 3 * (axis - 1);
            Index quotient = high_product(Index(number << 1), Index(length[1])) >> int(length[2]);
            found.at[axis] = number - quotient * Index(length[0]);
            number = quotient;
        }
        found.at[0] = number;
        return found;
    }
};

// Reads the words of `numr.gpu.convolution.plans._window_words`, for so many extras and results.
// Indices count elements. They are unsigned and wrap, so one comparison finds the padding on both sides.
template <class Numbering, int VIEWS> struct Windows {
    using Index = typename Numbering::IndexDtype;
    using Signed = Either<sizeof(Index) == 4, int, long>;
    // What a line or a term adds to the place of an element. A filter's has no coordinates.
    struct Spot { Index offset, y, x; };

    long depth;
    Grid<Index> windows, terms;
    constant long *filter_strides, *image_strides, *sizes, *down, *across, *column_strides;

    INLINED void read(thread Arguments& given) {
        depth = given.integer();
        windows.words = given.integers(6);
        terms.words = given.integers(6);
        filter_strides = given.integers(4);
        image_strides = given.integers(4);
        sizes = given.integers(2);
        down = given.integers(3);
        across = given.integers(3);
        column_strides = given.integers(3 * VIEWS);
    }

    INLINED static Index dot(Array<Index, 3> place, constant long* strides) {
        return place.at[0] * Index(strides[0]) + place.at[1] * Index(strides[1]) + place.at[2] * Index(strides[2]);
    }

    // One beyond the last of `count` repeats the last.
    template <int SIDE> INLINED Spot line(long number, long count) const {
        Index kept = Index(minimum(number, count - 1));
        if constexpr (SIDE == 0) return {kept * Index(filter_strides[0]), 0, 0};
        auto window = windows.coordinates(kept);
        Index y = Index(down[0]) + window.at[1] * Index(down[1]);
        Index x = Index(across[0]) + window.at[2] * Index(across[1]);
        return {window.at[0] * Index(image_strides[0]) + dot({{0, y, x}}, image_strides + 1), y, x};
    }

    template <int SIDE> INLINED Spot term(Index number) const {
        auto tap = terms.coordinates(number);
        if constexpr (Numbering::HAS_LAYERS_LAST) tap = {{tap.at[2], tap.at[0], tap.at[1]}};
        if constexpr (SIDE == 0) return {dot(tap, filter_strides + 1), 0, 0};
        Index y = tap.at[1] * Index(down[2]), x = tap.at[2] * Index(across[2]);
        return {dot({{tap.at[0], y, x}}, image_strides + 1), y, x};
    }

    // Zero in the padding, or if the term does not exist.
    template <int SIDE, class Word> INLINED Word element(device Word* start, Spot line, Spot term, bool exists) const {
        if constexpr (SIDE == 1) {
            exists = exists && line.y + term.y < Index(sizes[0]) && line.x + term.x < Index(sizes[1]);
        }
        return exists ? start[Signed(line.offset + term.offset)] : Word(0);
    }

    // The results as they are seen from one column.
    template <class Results> INLINED Results from_column(Results results, long column) const {
        auto window = windows.coordinates(Index(minimum(column, results.columns - 1)));
        results.extras = moved(results.extras, window, column_strides);
        results.targets = moved(results.targets, window, column_strides + 3 * Results::Extras::SIZE);
        return results;
    }

    template <class Row>
    INLINED static Operands<Row> moved(Operands<Row> views, Array<Index, 3> window, constant long* strides) {
        if constexpr (Row::SIZE == 0) return views;
        else return {views.first + Signed(dot(window, strides)), moved(views.others, window, strides + 3)};
    }
};
