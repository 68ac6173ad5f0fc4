// Runs a grid of GPU threads on the CPU: one block at a time, and each thread as a fiber.
// A warp runs as far as it can before the next starts, so a missing barrier shows in one of the two orders.
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { MOST_THREADS = 1024, STACK_BYTES = 256 * 1024 + 64, MESSAGE_WORDS = 16, WARP = 32 };
enum State { READY, AT_BARRIER, AT_WARP, DONE };
typedef uint64_t Word;
typedef struct { Word words[MESSAGE_WORDS]; } Message;
typedef struct { void *stack_pointer; enum State state; uint32_t index; Word site; int turn; } Fiber;

static Fiber fibers[MOST_THREADS], *current;
static uint32_t block_index, block_count, block_size;
static _Alignas(16) char stacks[MOST_THREADS][STACK_BYTES];
// A lane may send its next message before its neighbours have read the last, so there are two of each.
static Message messages[2][MOST_THREADS];
static void (*body)(const Word *);
static const Word *body_arguments;
static char failure[256];

#if defined(__x86_64__) && defined(__linux__)
static void *scheduler;
void switch_stacks(void **save, void *load);
__asm__(".text\n.hidden switch_stacks\nswitch_stacks:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; pop %rax; jmp *%rax");
static void suspend(void) { switch_stacks(&current->stack_pointer, scheduler); }
static void resume(void) { switch_stacks(&scheduler, current->stack_pointer); }
static void prepare(uint32_t thread, void (*start)(void)) {
  void **top = (void **)(stacks[thread] + STACK_BYTES) - 2;
  *top = (void *)start;
  fibers[thread].stack_pointer = top - 6;
}
#else
#include <ucontext.h>
static ucontext_t scheduler, contexts[MOST_THREADS];
static void suspend(void) { swapcontext(&contexts[current->index], &scheduler); }
static void resume(void) { swapcontext(&scheduler, &contexts[current->index]); }
static void prepare(uint32_t thread, void (*start)(void)) {
  getcontext(&contexts[thread]);
  contexts[thread].uc_stack.ss_sp = stacks[thread];
  contexts[thread].uc_stack.ss_size = STACK_BYTES;
  makecontext(&contexts[thread], start, 0);
}
#endif

static void wait_in(enum State state, Word site) {
  current->state = state;
  current->site = site;
  suspend();
}

static void note_failure(const char *what, uint32_t thread) {
  snprintf(failure, sizeof failure, "%s (block %u, thread %u)", what, block_index, thread);
}

// Never returns.
static void fail(const char *what) {
  note_failure(what, current->index);
  wait_in(DONE, 0);
}

static void start_fiber(void) {
  body(body_arguments);
  wait_in(DONE, 0);
}

static uint32_t lane(void) { return current->index % WARP; }

// Every warp instruction: send some words, wait for all 32 lanes, and return what each of them sent.
static const Message *exchange(const Word *words, int count, Word site) {
  Message *sent = messages[current->turn ^= 1];
  for (int at = 0; at < count; at++) sent[current->index].words[at] = words[at];
  wait_in(AT_WARP, site);
  return sent + current->index - lane();
}

// Returns whether these fibers all wait at one call, and if so lets them go on.
static int release(Fiber *first, uint32_t count, enum State state, const char *complaint) {
  Fiber *waiting = NULL;
  for (Fiber *each = first; each < first + count && !waiting; each++)
    if (each->state == state) waiting = each;
  if (!waiting) return 0;
  for (Fiber *each = first; each < first + count; each++) {
    if (each->state != state || each->site != waiting->site) return note_failure(complaint, each->index), 0;
  }
  for (Fiber *each = first; each < first + count; each++) each->state = READY;
  return 1;
}

static void run_warp(Fiber *first, int backwards) {
  do {
    for (uint32_t at = 0; at < WARP && !*failure; at++) {
      current = first + (backwards ? WARP - 1 - at : at);
      if (current->state == READY) resume();
    }
  } while (!*failure && release(first, WARP, AT_WARP, "a warp instruction that not all lanes reach"));
}

static void run_block(int backwards) {
  for (uint32_t thread = 0; thread < block_size; thread++) {
    fibers[thread] = (Fiber){.state = READY, .index = thread};
    prepare(thread, start_fiber);
  }
  do {
    for (uint32_t at = 0; at < block_size; at += WARP)
      run_warp(fibers + (backwards ? block_size - WARP - at : at), backwards);
  } while (!*failure && release(fibers, block_size, AT_BARRIER, "a barrier that not all threads reach"));
}

static void begin_block(void);

// Returns what went wrong, or an empty string.
const char *run_grid(void (*kernel)(const Word *), const Word *arguments, uint32_t blocks, uint32_t threads,
                     int backwards) {
  body = kernel, body_arguments = arguments, block_count = blocks, block_size = threads, *failure = 0;
  if (!threads || threads > MOST_THREADS || threads % WARP) return "a block must be from 1 to 32 whole warps";
  for (uint32_t at = 0; at < blocks && !*failure; at++) {
    block_index = backwards ? blocks - 1 - at : at;
    begin_block();
    run_block(backwards);
  }
  return failure;
}
