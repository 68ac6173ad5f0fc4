// Elements as unsigned keys in the contract's order. Elements that tie have one key.
// Only bits are compared, so a GPU that flushes subnormals orders them all the same.

// The host's `numr.gpu.sorting.Order`, for elements that are read as the unsigned type `Raw`.
template <class Raw, bool IS_FLOAT> struct Order {
    using Key = Either<sizeof(Raw) == 8, ulong, uint>;
    Key flip, bound;

    static Order read(thread Arguments& given) { return {Key(given.integer()), Key(given.integer())}; }
    static Key sign() { return Key(1) << (8 * sizeof(Raw) - 1); }

    bool is_nan(Key bits) const { return (bits & (sign() - 1)) > bound; }

    Key key(Key bits) const {
        if constexpr (IS_FLOAT) {
            Key number = bits >= sign() ? sign() - (bits - sign()) : bits + sign();
            return (is_nan(bits) ? 2 * sign() - 1 : number) ^ flip;
        } else {
            return (bits ^ flip) & bound;
        }
    }
};

// Writes the key of each contiguous complex number.
template <class Raw> struct complex_keys {
    using Shared = None;

    static void run(Arguments given, Thread me, threadgroup Shared&) {
        device Raw* source = given.pointer<Raw>();
        device ulong* target = given.pointer<ulong>();
        auto order = Order<Raw, true>::read(given);
        long at = me.in_grid();
        if (at >= given.integer()) return;
        uint real_bits = source[2 * at], imag_bits = source[2 * at + 1];
        bool lost_real = order.is_nan(real_bits), lost_imag = order.is_nan(imag_bits);
        // Each way to hold a NaN has one first key, beyond that of any number.
        uint beyond = 0xFFFFFFFCu + 2 * uint(lost_real) + uint(lost_imag);
        uint first = lost_real || lost_imag ? beyond ^ order.flip : order.key(real_bits);
        target[at] = ulong(first) << 32 | order.key(lost_imag ? real_bits : imag_bits);
    }
};
