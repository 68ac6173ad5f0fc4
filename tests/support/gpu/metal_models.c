// What the stand-in <metal_stdlib> calls, and the checks of each access that the executor writes in.
#include "fibers.h"
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

// A view's bytes. `stamps` has a word for each, which says who last wrote it.
typedef struct { Word low, high, *stamps; } Extent;
static const Extent *extents;
static int extent_count;
static char *shared_start;
static Word shared_size;

// Time passes with each block and each barrier that orders device memory. A stamp is a time and a thread.
static Word launch_time, block_time, barriers[MOST_THREADS], latest_time = 1;

void describe_shared(char *start, Word size) { shared_start = start, shared_size = size; }

static void begin_block(void) {
  memset(shared_start, 0xFF, shared_size);
  memset(barriers, 0, block_size * sizeof *barriers);
  block_time = ++latest_time;
}

static const Extent *extent_of(Word address, Word size) {
  for (const Extent *view = extents; view < extents + extent_count; view++)
    if (view->low <= address && address + size <= view->high) return view;
  return NULL;
}

static int is_shared(Word address, Word size) {
  return address >= (Word)shared_start && address + size <= (Word)shared_start + shared_size;
}

static void check_order(Word *stamps, Word size, int writes) {
  Word now = block_time + barriers[current->index], own = now * MOST_THREADS + current->index;
  for (Word at = 0; at < size; at += size < 4 ? 1 : 4) {
    Word time = stamps[at] / MOST_THREADS;
    if (writes) stamps[at] = own;
    else if (time > launch_time && time < block_time) fail("a read of what another block wrote");
    else if (time == now && stamps[at] != own) fail("a read of another thread's write, without device_barrier()");
  }
}

// The spaces are clang's: device 1, threadgroup 3, and 4 for a copy of a struct from any.
void check_access(int space, Word address, Word size, Word alignment, int writes) {
  if (space == 4 && address - (Word)stacks < sizeof stacks) return;
  if (address % alignment) fail("a misaligned access");
  if (space != 1 && is_shared(address, size)) return;
  const Extent *view = space == 3 ? NULL : extent_of(address, size);
  if (!view) fail(space == 3 ? "an access outside threadgroup memory" : "an access outside a view");
  check_order(view->stamps + (address - view->low), size, writes);
}

void undefined_behaviour(int kind) {
  fail(kind == 18 ? "an index outside an array" : kind == 3 ? "a division by zero"
       : kind == 11 ? "a function that returns nothing" : "a signed overflow, or other undefined behaviour");
}

uint32_t model_place(int what) {
  static uint32_t swaps;  // every third weak swap fails for no reason
  return what == 0 ? block_index : what == 1 ? current->index / WARP : what == 2 ? lane() : ++swaps % 3 == 0;
}

void meet_barrier(int flags, Word site) {
  wait_in(AT_BARRIER, site);
  if (flags & 1) latest_time = block_time + ++barriers[current->index];
}

uint32_t meet_shuffle(uint32_t word, uint32_t source, uint32_t shared_operand, Word site) {
  const Message *sent = exchange((Word[]){word, shared_operand}, 2, site);
  if (source >= WARP) fail("a shuffle from no lane");
  if (sent->words[1] != shared_operand) fail("a shuffle whose lanes differ in their mask or distance");
  return sent[source].words[0];
}

uint32_t meet_ballot(int condition, Word site) {
  const Message *sent = exchange((Word[]){condition != 0}, 1, site);
  uint32_t bits = 0;
  for (int at = 0; at < WARP; at++) bits |= (uint32_t)sent[at].words[0] << at;
  return bits;
}

void meet_same_matrix(Word address, Word pitch, Word site) {
  const Message *sent = exchange((Word[]){address, pitch}, 2, site);
  if (sent->words[0] != address || sent->words[1] != pitch) fail("a matrix whose lanes differ in its place");
}

void meet_multiply(float *sums, float a0, float a1, float b0, float b1, Word site) {
  union { float pairs[4]; Word words[2]; } own = {{a0, a1, b0, b1}}, of_row, of_column;
  const Message *sent = exchange(own.words, 2, site);
  for (int k = 0; k < 8; k++) {
    of_row.words[0] = sent[lane() / 4 * 4 + k / 2].words[0];
    of_column.words[0] = sent[k * 4 + lane() % 4].words[1];
    for (int at = 0; at < 2; at++) sums[at] = __builtin_fmaf(of_row.pairs[k % 2], of_column.pairs[at], sums[at]);
  }
}

uint32_t model_atomic(int operation, Word address, uint32_t operand, uint32_t expected) {
  if (address % 4 || !(is_shared(address, 4) || extent_of(address, 4))) fail("an atomic outside a view");
  uint32_t *place = (uint32_t *)address, old = *place;
  switch (operation) {
    case '+': *place += operand; break;
    case '|': *place |= operand; break;
    case '&': *place &= operand; break;
    case '=': *place = old == expected ? operand : old; break;
    case '<': case '>': *place = ((int32_t)operand < (int32_t)old) == (operation == '<') ? operand : old; break;
    default: *place = (operand < old) == (operation == '[') ? operand : old;
  }
  return old;
}

// Apple's GPUs may take float32 subnormals as zero, both as operands and as results.
static Word set_flushing(Word mode) {
#if defined(__x86_64__)
  Word old = _mm_getcsr() & 0x8040;
  _mm_setcsr((_mm_getcsr() & ~0x8040) | (mode ? 0x8040 : 0));
#else
  Word control, old;
  __asm__ volatile("mrs %0, fpcr" : "=r"(control));
  old = control & 1 << 24;
  __asm__ volatile("msr fpcr, %0" : : "r"((control ^ old) | (mode ? 1 << 24 : 0)));
#endif
  return old;
}

// Returns what went wrong, or an empty string.
const char *dispatch(void (*kernel)(const Word *), const Word *buffers, uint32_t blocks, uint32_t threads,
                     const Extent *views, int count, int backwards, int flushes) {
  extents = views, extent_count = count, launch_time = ++latest_time;
  Word mode = set_flushing(flushes);
  const char *outcome = run_grid(kernel, buffers, blocks, threads, backwards);
  set_flushing(mode);
  return outcome;
}
