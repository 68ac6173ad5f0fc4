// Cutting the merge path of a matrix's entries and row ends (Merrill and Garland, 2016) into tiles.

// The rows and the entries before a tile.
struct Cut { long row, entry; };

template <class Index, class Tiling> struct Path {
    device Index* pointers;
    long rows, capacity;

    static Path read(thread Arguments& given) { return {given.pointer<Index>(), given.integer(), given.integer()}; }

    // It is in range whatever the pointers hold. The warp searches together, by 32 probes a round.
    Cut cut(long tile, Thread me) const {
        long entries = minimum(maximum(long(pointers[rows]), 0), capacity);
        long steps = minimum(tile * Tiling::STEPS, rows + entries);
        long low = maximum(steps - entries, 0), high = minimum(steps, rows);
        while (low < high) {
            long stride = ((high - low - 1) >> WARP_BITS) + 1, probe = low + (me.lane + 1) * stride;
            low += count_ones(ballot(probe <= high && pointers[probe] <= steps - probe)) * stride;
            high = minimum(low + stride - 1, high);
        }
        long entry = steps - low, start = pointers[low];
        bool is_near = start <= entry && start >= maximum(entry - Tiling::SLACK, 0);
        return {low, is_near ? start : entry};
    }
};

// A warp finds one cut. The status is 1 if any is inside a row.
template <class Index, class Tiling> struct cut_path {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        auto path = Path<Index, Tiling>::read(given);
        device Cut* cuts = given.pointer<Cut>();
        Status status = given.status();
        long tile = me.in_grid() >> WARP_BITS;

        if (tile > given.integer()) return;
        Cut cut = path.cut(tile, me);
        if (me.lane != 0) return;
        cuts[tile] = cut;
        status.flag(path.pointers[cut.row] != cut.entry, 1);
    }
};
