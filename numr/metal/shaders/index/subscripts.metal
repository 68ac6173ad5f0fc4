// Reading index arrays, and bringing their indices into range.

// The codes of a status, as in numr/core/primitives/indexing.py.
enum : uint { FLAGGED = 1, BAD_INDEX = 2 };

// The modes. Only `Raise` refuses an index. The others need axes that are not empty.
struct Raise {
    static long confined(long index, long length) { return index < 0 ? index + length : index; }
};
struct Wrap {
    static long confined(long index, long length) {
        if (index < -length || index >= length) index %= length;
        return Raise::confined(index, length);
    }
};
struct Clip {
    static long confined(long index, long length) { return maximum(minimum(index, length - 1), 0l); }
};

// What indices are worth together, and whether all are in range.
struct Located {
    long worth;
    bool is_inside;
};

// Index arrays, with the length of each one's axis and what a step along that is worth.
template <class Indices, class Mode> struct Subscripts {
    CONSTANT int COUNT = Indices::SIZE;
    CONSTANT bool CHECKS = is_same<Mode, Raise>();
    Operands<Indices> arrays;
    constant long* lengths;
    constant long* scales;
    Status status;

    static Subscripts read(thread Arguments& given) {
        Subscripts found = {given.operands<Indices>(), given.integers(COUNT), given.integers(COUNT), {}};
        if constexpr (CHECKS) found.status = given.status();
        return found;
    }

    // The first offset is that of the kept axes.
    Indices load(Array<long, 1 + COUNT> offsets) const { return arrays.template moved<1>(offsets).load(); }

    // An index that is out of range is reported, and is worth nothing.
    template <class Remaining> Located locate(Remaining indices) const {
        if constexpr (Remaining::SIZE == 0) {
            return {0, true};
        } else {
            constexpr int WHICH = COUNT - Remaining::SIZE;
            long place = Mode::confined(as_signed(indices.head), lengths[WHICH]);
            bool is_inside = !CHECKS || ulong(place) < ulong(lengths[WHICH]);
            if (!is_inside) status.report_any(BAD_INDEX + WHICH, long(indices.head));
            Located later = locate(rest(indices));
            return {(is_inside ? place : 0) * scales[WHICH] + later.worth, is_inside && later.is_inside};
        }
    }

    template <class T> static long as_signed(T index) {
        if constexpr (is_same<T, ulong>()) return long(minimum(index, ~0ul >> 1));
        else return long(index);
    }
};
