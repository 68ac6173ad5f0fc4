// Zeroing memory. A blit would end the encoder that many launches share.

// A thread takes 16 aligned bytes, of which the first `lead` of the launch are not the view's.
struct clear {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device char* start = given.pointer<char>();
        long size = given.integer(), first = me.in_grid() * 16 - given.integer();
        if (first >= 0 && first + 16 <= size) return store_run((device uint*)(start + first), Run<uint, 4>{});
        for (long at = maximum(first, 0); at < minimum(first + 16, size); at++) start[at] = 0;
    }
};
