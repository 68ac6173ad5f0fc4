// The instructions of matrix products: asynchronous copies, fragment loads and tensor cores.

static void forget_copies(void) {}
