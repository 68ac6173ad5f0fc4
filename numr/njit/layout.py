"""The words that the replaying kernel and Python share. Users' cached code knows only the statuses."""

# The process's state: addresses of what the kernel calls, and then the seats.
EPOCH, SERVE, THREAD_KEY, ALLOCATE, DATA_OF, RELEASE = range(6)
FIRST_SEAT = 16

# A seat serves one call at a time, so its recipes can be patched in place. Its table is open-addressed.
SEATS = 256
IS_TAKEN, SEAT_EPOCH, ARENA, ARENA_CAPACITY = range(4)
TABLE, PLACE_BITS = 16, 13
PLACES = 1 << PLACE_BITS
SEAT_WORDS = TABLE + PLACES
LARGEST_KEPT_ARENA = 16 << 20
#: The recipes for one key, which differ in what they expect of the data.
MOST_VARIANTS = 4

# A site, after the first word, which holds the replaying kernel's address.
STATE, KEY_WORDS = 1, 2

# A recipe's header. Then come its key and four lists.
SITE, ARENA_BYTES, RESULTS, FILLS, PATCHES, STEPS, KEY = range(7)
#: A result is its place in the frame and its bytes, and a fill is a place in the frame and its value.
RESULT_WORDS = FILL_WORDS = 2
#: A patch is the address to write, a base, and an offset. A base is a place in the frame, or one of these.
PATCH_WORDS = 3
IN_ARENA, IN_FRAME = -1, -2
#: A step is a C function, three arguments, a mask for what it returns, and what that should be.
STEP_WORDS = 6

#: What a call returns: the results are there; raise `Failure`; or Python's error indicator is set.
DONE, FAILED, RAISED = range(3)
