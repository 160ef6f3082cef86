/* The functions of a model's C library. All that is particular to the model is in tables.h, which is generated.
 *
 * The library's prefix takes the place of `net` before this is compiled. It is compiled for the oldest processors,
 * so nothing but a kernel has a vector instruction that may be missing. It takes no lock, so a fork leaves none held.
 */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "cores.h"
#include "net.h"
#include "pages.h"

#define OPERANDS (NET_INPUTS + NET_OUTPUTS)

/* An input or an output, with a message for each way in which a caller can get it wrong. */
struct operand {
  net_tensor tensor;
  size_t alignment;
  int slot; /* or -1 if it has a `value` */
  const char *missing, *misaligned, *conflicting;
};

/* Where a buffer that is not the caller's lies. */
struct place {
  enum { NOWHERE, IN_ARENA, IN_WEIGHTS } home;
  size_t offset;
};

/* The fields are those of `Layout` in stages/run/executable.py. */
struct variant {
  const struct operand *operands; /* the inputs, then the outputs */
  const struct place *places;     /* by slot */
  size_t slots, scratch_offset, shared_scratch, thread_scratch;
  int is_parallel;
  const uintptr_t *steps;             /* as the pool reads them */
  const char *const *const *failures; /* by step, then by its status less 1 */
};

/* What CPUID must show. */
struct feature {
  unsigned leaf, word, bit; /* `word` counts from EAX to EDX */
  unsigned registers;       /* those that the operating system must save, as bits of XCR0 */
  const char *lacking;      /* the message; NULL ends the table */
};

/* Defines MOST_THREADS, its message BAD_THREADS, MOST_SLOTS, WEIGHT_BYTES, `features` and `variants`. */
#include "tables.h"

extern const char tuneline_weights[];
static int are_weights_moved;

/* The thread pool, stages/build/cpu/pool.ll. Each library has its own, which all of its models share. */
extern int64_t tuneline_cores;
uint64_t tuneline_run(const uintptr_t *steps, void **slots, void *scratch, int64_t threads, int64_t *stamps);
void tuneline_stop(void);

/* The memory that one run has to itself. */
struct arena {
  struct arena *next;
  int is_taken;
  const struct variant *variant; /* whose places `slots` holds */
  char *start;
  void *slots[MOST_SLOTS];
};

struct net_model {
  int threads;
  size_t arena_bytes;   /* enough for every variant */
  struct arena *arenas; /* only ever grows, and at its head, so that any thread may walk it */
};

static net_status answer(net_status status, const char *text, const char **message) {
  if (message) *message = text;
  return status;
}

static net_status refuse(const char *text, const char **message) { return answer(NET_BAD_ARGUMENT, text, message); }

static net_status lack_memory(const char **message) {
  return answer(NET_OUT_OF_MEMORY, "there is no memory for the model's intermediate values.", message);
}

/* The message for the first feature that this processor lacks, or NULL. */
static const char *lacking_feature(void) {
#ifdef __x86_64__
  unsigned words[4], saved = 0;
  if (__get_cpuid(1, &words[0], &words[1], &words[2], &words[3]) && (words[2] & bit_OSXSAVE))
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  for (const struct feature *each = features; each->lacking; each++) {
    int is_known = __get_cpuid_count(each->leaf, 0, &words[0], &words[1], &words[2], &words[3]);
    if (!is_known || !(words[each->word] >> each->bit & 1) || (each->registers & ~saved)) return each->lacking;
  }
  return NULL;
#else
  return features->lacking;
#endif
}

/* It is taken already. */
static struct arena *add_arena(net_model *model) {
  struct arena *arena = calloc(1, sizeof *arena);
  if (!arena || !(arena->start = allocate(model->arena_bytes))) {
    free(arena);
    return NULL;
  }
  arena->is_taken = 1;
  while (!__atomic_compare_exchange_n(&model->arenas, &arena->next, arena, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
  }
  return arena;
}

static struct arena *take_arena(net_model *model) {
  for (struct arena *arena = __atomic_load_n(&model->arenas, __ATOMIC_ACQUIRE); arena; arena = arena->next)
    if (!__atomic_exchange_n(&arena->is_taken, 1, __ATOMIC_ACQUIRE)) return arena;
  return add_arena(model);
}

static void give_back(struct arena *arena) { __atomic_store_n(&arena->is_taken, 0, __ATOMIC_RELEASE); }

static void lay_out(struct arena *arena, const struct variant *variant) {
  for (size_t slot = 0; slot < variant->slots; slot++) {
    struct place place = variant->places[slot];
    if (place.home == IN_ARENA) arena->slots[slot] = arena->start + place.offset;
    if (place.home == IN_WEIGHTS) arena->slots[slot] = (void *)(tuneline_weights + place.offset);
  }
  arena->variant = variant;
}

static int overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
  return a && b && a_bytes && b_bytes && (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes;
}

/* The message for the first of the caller's buffers that will not do, or NULL. */
static const char *unfit_buffer(const struct operand *operands, const void *const *buffers) {
  for (int at = 0; at < OPERANDS; at++) {
    const struct operand *each = &operands[at];
    const void *buffer = buffers[at], *value = each->tensor.value;
    size_t bytes = each->tensor.bytes;
    if (!bytes || (value && !buffer)) continue;
    if (!buffer) return each->missing;
    if ((uintptr_t)buffer % each->alignment) return each->misaligned;
    if (value && memcmp(buffer, value, bytes)) return each->conflicting;
    for (int other = 0; at >= NET_INPUTS && other < at; other++)
      if (overlap(buffer, bytes, buffers[other], operands[other].tensor.bytes)) return each->conflicting;
  }
  return NULL;
}

static int is_below(int number, int limit) { return number >= 0 && number < limit; }

const net_tensor *net_input(int variant, int index) {
  if (!is_below(variant, NET_VARIANTS) || !is_below(index, NET_INPUTS)) return NULL;
  return &variants[variant].operands[index].tensor;
}

const net_tensor *net_output(int variant, int index) {
  if (!is_below(variant, NET_VARIANTS) || !is_below(index, NET_OUTPUTS)) return NULL;
  return &variants[variant].operands[NET_INPUTS + index].tensor;
}

static int has_sizes(const struct variant *variant, const int64_t *sizes, size_t count) {
  size_t matched = 0;
  for (int at = 0; at < NET_INPUTS; at++) {
    const net_tensor *input = &variant->operands[at].tensor;
    for (int axis = 0; axis < input->rank; axis++)
      if (!sizes || matched == count || sizes[matched++] != input->shape[axis]) return 0;
  }
  return matched == count;
}

int net_find_variant(const int64_t *sizes, size_t count) {
  int found = -1;
  for (int variant = 0; variant < NET_VARIANTS; variant++) {
    if (!has_sizes(&variants[variant], sizes, count)) continue;
    if (found >= 0) return -1;
    found = variant;
  }
  return found;
}

net_status net_create(net_model **result, int threads, const char **message) {
  if (!result) return refuse("the place for the model is NULL.", message);
  *result = NULL;
  if (!is_below(threads, MOST_THREADS + 1)) return refuse(BAD_THREADS, message);
  const char *lacking = lacking_feature();
  if (lacking) return answer(NET_UNSUPPORTED_PROCESSOR, lacking, message);

  net_model *model = calloc(1, sizeof *model);
  if (!model) return lack_memory(message);
  long cores = usable_cores("");
  __atomic_store_n(&tuneline_cores, cores, __ATOMIC_RELAXED);
  model->threads = threads ? threads : cores < MOST_THREADS ? (int)cores : MOST_THREADS;
  for (const struct variant *each = variants; each < variants + NET_VARIANTS; each++) {
    size_t bytes = each->scratch_offset + each->shared_scratch + model->threads * each->thread_scratch;
    if (bytes > model->arena_bytes) model->arena_bytes = bytes;
  }
  struct arena *first = add_arena(model);
  if (!first) {
    free(model);
    return lack_memory(message);
  }
  give_back(first);
  if (!__atomic_exchange_n(&are_weights_moved, 1, __ATOMIC_RELAXED)) move_to_huge_pages(tuneline_weights, WEIGHT_BYTES);
  *result = model;
  return answer(NET_OK, "", message);
}

net_status net_run(net_model *model, int number, const void *const *inputs, void *const *outputs,
                   const char **message) {
  if (!model) return refuse("the model is NULL.", message);
  if (!is_below(number, NET_VARIANTS)) return refuse("there is no such variant. The header lists them.", message);
  if (NET_INPUTS && !inputs) return refuse("the list of inputs is NULL.", message);
  if (NET_OUTPUTS && !outputs) return refuse("the list of outputs is NULL.", message);
  const struct variant *variant = &variants[number];
  const void *buffers[OPERANDS];
  for (int at = 0; at < OPERANDS; at++) buffers[at] = at < NET_INPUTS ? inputs[at] : outputs[at - NET_INPUTS];
  const char *unfit = unfit_buffer(variant->operands, buffers);
  if (unfit) return refuse(unfit, message);

  struct arena *arena = take_arena(model);
  if (!arena) return lack_memory(message);
  if (arena->variant != variant) lay_out(arena, variant);
  for (int at = 0; at < OPERANDS; at++) {
    const struct operand *each = &variant->operands[at];
    if (each->slot >= 0) arena->slots[each->slot] = each->tensor.bytes ? (void *)buffers[at] : arena->start;
  }
  int threads = variant->is_parallel ? model->threads : 1;
  uint64_t failure = tuneline_run(variant->steps, arena->slots, arena->start + variant->scratch_offset, threads, NULL);
  give_back(arena);
  if (failure) return answer(NET_INDEX_OUT_OF_RANGE, variant->failures[failure >> 32][(uint32_t)failure - 1], message);
  return answer(NET_OK, "", message);
}

/* A worker that is left is in a run of another model, whose own destruction comes later and ends it. */
void net_destroy(net_model *model) {
  if (!model) return;
  tuneline_stop();
  for (struct arena *arena = model->arenas, *next; arena; arena = next) {
    next = arena->next;
    release(arena->start, model->arena_bytes);
    free(arena);
  }
  free(model);
}
