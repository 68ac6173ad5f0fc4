// Philox and Threefry: a thread enciphers one counter.

template <class Cipher> struct counter_blocks {
    using Key = typename Cipher::Inputs::Tail;
    using Block = typename Cipher::Outputs;
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device Key* key = given.pointer<Key>();
        device Block* blocks = given.pointer<Block>();
        long at = me.in_grid();
        if (at >= given.integer()) return;
        Key words = *key;
        blocks[at] = Cipher::apply(ulong(at), words);
    }
};
