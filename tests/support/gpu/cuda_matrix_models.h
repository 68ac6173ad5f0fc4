// The instructions of matrix products: asynchronous copies, fragment loads and tensor cores.

enum { MOST_COPIES = 256 };
typedef struct { char *target; const char *source; uint32_t size, group; } Copy;
static Copy copies[MOST_THREADS][MOST_COPIES];
static struct { uint32_t started, landed, groups; } queues[MOST_THREADS];

static void forget_copies(void) { memset(queues, 0, block_size * sizeof *queues); }

// These instructions take the low 32 bits of an address in shared memory.
static char *in_shared(Word address) { return shared_memory + (uint32_t)(address - (Word)shared_memory); }

// The operands are the target, the source, the bytes to read (all or none) and the size.
// A copy may land at any time up to its wait, so until then the target holds neither the old nor the new.
MODEL(cp_async_ca_shared_global) {
  __auto_type queue = queues + current->index;
  if (queue->started - queue->landed == MOST_COPIES) fail("too many asynchronous copies");
  Copy copy = {in_shared(in[0]), in[2] ? (const char *)in[1] : NULL, in[3], queue->groups};
  copies[current->index][queue->started++ % MOST_COPIES] = copy;
  memset(copy.target, 0xFF, copy.size);
}

MODEL(cp_async_cg_shared_global) { model_cp_async_ca_shared_global(in, out, site); }
MODEL(cp_async_commit_group) { queues[current->index].groups++; }

MODEL(cp_async_wait_group) {
  for (__auto_type queue = queues + current->index; queue->landed < queue->started; queue->landed++) {
    Copy copy = copies[current->index][queue->landed % MOST_COPIES];
    if (copy.group + in[0] >= queue->groups) break;
    if (copy.source) memcpy(copy.target, copy.source, copy.size);
    else memset(copy.target, 0, copy.size);
  }
}

// Each lane sends its row itself, since it may go on to overwrite it before the others run.
static void load_matrices(const Word *in, Word *out, Word site, int transposed) {
  Word own[2];
  memcpy(own, in_shared(in[0]), sizeof own);
  const Message *rows = exchange(own, 2, site);
  for (int matrix = 0; matrix < 4; matrix++) {
    out[matrix] = 0;
    for (int half = 0; half < 2; half++) {
      int line = lane() / 4, place = lane() % 4 * 2 + half;
      int row = transposed ? place : line, column = transposed ? line : place;
      out[matrix] |= (rows[8 * matrix + row].words[column / 4] >> column % 4 * 16 & 0xFFFF) << 16 * half;
    }
  }
}

MODEL(ldmatrix_sync_aligned_m8n8_x4_shared_b16) { load_matrices(in, out, site, 0); }
MODEL(ldmatrix_sync_aligned_m8n8_x4_trans_shared_b16) { load_matrices(in, out, site, 1); }

MODEL(cvt_rna_tf32_f32) {
  float x = as_float(*in);
  *out = x == x ? (*in + 0x1000) & 0xFFFFE000 : 0x7FFFE000;
}

static double read_f16(Word word, int at) { return from_half(word >> 16 * at); }
static double read_bf16(Word word, int at) { return as_float(word >> 16 * at << 16); }
static double read_tf32(Word word, int at) { return as_float(word & 0xFFFFE000); }
static double read_s8(Word word, int at) { return (int8_t)(word >> 8 * at); }
static double read_u8(Word word, int at) { return (uint8_t)(word >> 8 * at); }

// The operands are four registers of a, two of b and four of c. A register has `packed` elements.
static inline void multiply_matrices(const Word *in, Word *out, Word site, int packed,
                                     double (*read_a)(Word, int), double (*read_b)(Word, int)) {
  const Message *sent = exchange(in, 6, site);
  for (int result = 0; result < 4; result++) {
    const Message *row = sent + lane() / 4 * 4, *column = sent + (lane() % 4 * 2 + result % 2) * 4;
    double sum = 0;
    for (int half = 0; half < 2; half++)
      for (int t = 0; t < 4; t++)
        for (int at = 0; at < packed; at++)
          sum += read_a(row[t].words[2 * half + result / 2], at) * read_b(column[t].words[4 + half], at);
    Word before = in[6 + result];
    out[result] = packed == 4 ? (uint32_t)(before + (int64_t)sum) : float_word(as_float(before) + sum);
  }
}

#define MULTIPLY(depth, sums, a, b)                                      \
  MODEL(mma_sync_aligned_m16n8k##depth##_row_col_##sums##_##a##_##b##_##sums) { \
    multiply_matrices(in, out, site, depth / 8, read_##a, read_##b);     \
  }
MULTIPLY(8, f32, tf32, tf32)
MULTIPLY(16, f32, f16, f16)
MULTIPLY(16, f32, bf16, bf16)
MULTIPLY(32, s32, s8, s8)
MULTIPLY(32, s32, s8, u8)
MULTIPLY(32, s32, u8, s8)
MULTIPLY(32, s32, u8, u8)

// The operands are one element of a, one of b and two of c.
MODEL(mma_sync_aligned_m8n8k4_row_col_f64_f64_f64_f64) {
  const Message *sent = exchange(in, 2, site);
  for (int result = 0; result < 2; result++) {
    const Message *row = sent + lane() / 4 * 4, *column = sent + (lane() % 4 * 2 + result) * 4;
    double sum = as_double(in[2 + result]);
    for (int t = 0; t < 4; t++) sum = __builtin_fma(as_double(row[t].words[0]), as_double(column[t].words[1]), sum);
    out[result] = double_word(sum);
  }
}
