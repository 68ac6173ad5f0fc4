// What NVVM's intrinsics and our inline PTX do. A model takes each operand as a word, followed by the
// instruction's immediate numbers, and writes each result as a word. `site` tells calls apart.
#include "fibers.h"

#define MODEL(name) void model_##name(const Word *in, Word *out, Word site)

typedef struct { Word address, low, high; } Extent;
_Alignas(1 << 12) char shared_memory[1 << 17];
static uint32_t shared_bytes;
static const Extent *extents;
static int extent_count;

void describe_launch(uint32_t bytes, const Extent *views, int count) {
  shared_bytes = bytes, extents = views, extent_count = count;
}

// A pointer may reach only the view or the shared array that it was made from.
void check_access(Word origin, int64_t shared_size, Word address, Word size, Word alignment) {
  if (address % alignment) fail("a misaligned access");
  if (shared_size >= 0) {
    if (address < origin || address + size > origin + shared_size) fail("an access outside a shared array");
    return;
  }
  for (const Extent *view = extents; view < extents + extent_count; view++)
    if (view->address == origin && view->low <= address && address + size <= view->high) return;
  fail("an access outside a view");
}

static float as_float(Word word) {
  float x;
  memcpy(&x, &word, sizeof x);
  return x;
}

static Word float_word(float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof x);
  return bits;
}

static double as_double(Word word) {
  double x;
  memcpy(&x, &word, sizeof x);
  return x;
}

static Word double_word(double x) {
  Word bits;
  memcpy(&bits, &x, sizeof x);
  return bits;
}

static float from_half(Word word) {
  _Float16 x;
  memcpy(&x, &word, sizeof x);
  return x;
}

MODEL(read_ptx_sreg_tid_x) { *out = current->index; }
MODEL(read_ptx_sreg_ctaid_x) { *out = block_index; }
MODEL(read_ptx_sreg_nctaid_x) { *out = block_count; }
MODEL(barrier0) { wait_in(AT_BARRIER, site); }
MODEL(bar_warp_sync) { exchange(in, 0, site); }
MODEL(membar_gl) {}
MODEL(mov_s64) { *out = *in; }
MODEL(fence_acq_rel_gpu) {}

// The operands are the mask, the mode, the value and the lane or distance.
MODEL(shfl_sync_i32) {
  int own = lane(), operand = in[3] % WARP;
  int source = (int[]){operand, own - operand, own + operand, own ^ operand}[in[1]];
  const Message *sent = exchange(in + 2, 1, site);
  out[1] = source >= 0 && source < WARP;
  out[0] = sent[out[1] ? source : own].words[0];
}

MODEL(vote_sync) {
  if (in[1] != 3) fail("a vote other than a ballot");
  const Message *sent = exchange(in + 2, 1, site);
  out[0] = out[1] = 0;
  for (int each = 0; each < WARP; each++) out[0] |= (sent[each].words[0] & 1) << each;
}

static Word warp_extreme(const Word *in, int is_greatest, Word site) {
  const Message *sent = exchange(in, 1, site);
  Word found = *in;
  for (int each = 0; each < WARP; each++)
    if ((sent[each].words[0] > found) == is_greatest) found = sent[each].words[0];
  return found;
}

MODEL(redux_sync_max_u32) { *out = warp_extreme(in, 1, site); }
MODEL(redux_sync_min_u32) { *out = warp_extreme(in, 0, site); }

MODEL(and_b32) { *out = in[0] & in[1]; }
MODEL(not_b32) { *out = (uint32_t)~*in; }

// The last operand is the truth table of a function of the other three.
MODEL(lop3_b32) {
  *out = 0;
  for (int row = 0; row < 8; row++)
    if (in[3] >> row & 1) *out |= (row & 4 ? in[0] : ~in[0]) & (row & 2 ? in[1] : ~in[1]) & (row & 1 ? in[2] : ~in[2]);
}

MODEL(mulhi_ui) { *out = in[0] * in[1] >> 32; }
MODEL(mulhi_ull) { *out = (unsigned __int128)in[0] * in[1] >> 64; }
MODEL(cvt_rni_f32_f32) { *out = float_word(__builtin_rintf(as_float(*in))); }
MODEL(cvt_rni_f64_f64) { *out = double_word(__builtin_rint(as_double(*in))); }
MODEL(cvt_f32_f16) { *out = float_word(from_half(*in)); }

// Estimates, made as coarse as the manual allows.
MODEL(rcp_approx_ftz_f32) { *out = float_word(1 / as_float(*in)) & ~(Word)1; }
MODEL(rcp_approx_ftz_f64) { *out = double_word(1 / as_double(*in)) >> 33 << 33; }
MODEL(rsqrt_approx_ftz_f32) { *out = float_word(1 / __builtin_sqrt(as_float(*in))) & ~(Word)1; }
MODEL(rsqrt_approx_ftz_f64) { *out = double_word(1 / __builtin_sqrt(as_double(*in))) >> 32 << 32; }

// The hardware has one NaN of each narrow format.
MODEL(cvt_rn_f16_f32) {
  _Float16 x = as_float(*in);
  *out = 0x7FFF;
  if (x == x) memcpy(out, &x, sizeof x);
}

MODEL(cvt_rn_bf16_f32) {
  float x = as_float(*in);
  *out = x == x ? (*in + 0x7FFF + (*in >> 16 & 1)) >> 16 : 0x7FFF;
}

#include "cuda_matrix_models.h"

// All ones is NaN or -1, so a read of what no thread wrote shows.
static void begin_block(void) {
  memset(shared_memory, 0xFF, shared_bytes);
  forget_copies();
}
