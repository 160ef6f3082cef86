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
#else
#include <sys/auxv.h>
#endif

#include "cores.h"
#include "entropy.h"
#include "net.h"
#include "pages.h"
#include "ram.h"

#define OPERANDS (NET_INPUTS + NET_OUTPUTS)
#define TOO_LARGE "with these sizes, the model needs more memory than this process may use. Use smaller ones."
#define SLACK 64 /* after an arena or a block: a kernel may read the first element of an empty tensor */

/* An input or an output, with a message for each way in which a caller can get it wrong. */
struct operand {
  net_tensor tensor;
  size_t alignment; /* the bytes of an element */
  int slot;         /* or -1 if only its `value` matters */
  const char *missing, *misaligned, *conflicting;
  const int *words; /* NULL unless data decides a size: for each axis, where the state has its size, or -1 */
  int source;       /* with `words`, the slot at which it lies when the run ends */
};

/* Where a buffer that is not the caller's lies. */
struct place {
  enum { NOWHERE, IN_ARENA, IN_WEIGHTS, AS_ANSWERED, IN_SIZES } home;
  size_t offset; /* with AS_ANSWERED, where the sizer's answer has the offset into the arena */
};

/* What a call's state has after its sizes: `StateLayout` in stages/ir/routine.py. The blocks' capacities follow, and
 * then the bytes that each is wanted to have. */
enum { THREADS, SEED, CALL, DRAWS, CAPACITIES };
enum { GROW = 1 }; /* a routine's status */

/* The thread pool, stages/build/cpu/pool.ll. Each library has its own, which all of its models share. */
extern int64_t tuneline_cores;
uint64_t tuneline_run(const uintptr_t *steps, void **slots, void *scratch, int64_t threads, int64_t *times);
typedef uint64_t resuming(const uintptr_t *steps, void **slots, void *scratch, int64_t threads, int64_t *times,
                          int64_t first, int64_t most);
resuming tuneline_resume;
void tuneline_stop(void);

/* `ControlLayout` in stages/run/control.py. */
struct control {
  resuming *resume; /* named only by code that needs it, since the pool of a saved model of format 1 lacks it */
  size_t sizes, state_slot, table_slot, blocks;
  const size_t *block_slots; /* the first block is the kernels' scratch */
  const char *is_routine;    /* by step */
};

struct code {
  const struct operand *operands; /* the inputs, then the outputs */
  const struct place *places;     /* by slot */
  size_t slots;
  const uintptr_t *steps;             /* as the pool reads them */
  const char *const *const *failures; /* by step, then by its status less 1 */
  const struct control *control;      /* or NULL */
  const char *late;                   /* if data decides an output's size, the message for a caller who must know it */
};

/* What a sizer's answer begins with: `HEAD` in stages/run/open_executable.py. The outputs' sizes follow. */
enum { SCRATCH_OFFSET, SHARED_SCRATCH, THREAD_SCRATCH, IS_PARALLEL, HEAD };

struct variant {
  struct code code;
  int64_t head[HEAD];
};

/* The code for all sizes that its guards allow. Its operands have only their ranks. */
struct general {
  struct code code;
  const uintptr_t *sizer;    /* as steps, whose slots are the answer and the sizes */
  const char *const *guards; /* by the sizer's status less 2 */
};

/* An input whose value is one of the sizes. */
struct scalar {
  int input; /* -1 ends the table */
  int first; /* where its own shape is among the sizes */
  const char *out_of_range;
};

/* What CPUID must show, or on AArch64 a bit of AT_HWCAP. */
struct feature {
  unsigned leaf, subleaf, word, bit; /* `word` counts from EAX to EDX */
  unsigned registers;                /* those that the operating system must save, as bits of XCR0 */
  const char *lacking;               /* the message; NULL ends the table */
  int32_t (*self_check)(void);       /* NULL, or 0 if the instructions compute what they are meant to */
  const char *wrong;                 /* the message if they do not */
};

/* Defines the limits that begin with MOST_, the messages that begin with BAD_, WEIGHT_BYTES, GIVEN_EXTENTS,
 * HAS_CONTROL, HAS_SEED, GIVEN_SEED, and the tables `features`, `declared`, `variants`, `generals` and `scalars`.
 * Of the VARIANT_COUNT, those past NET_VARIANTS have no number, and serve the values that no other is made for. */
#include "tables.h"

extern const char tuneline_weights[];
static int are_weights_moved;

/* For a tensor whose size or place is not known when a call begins. Without bytes it has no memory. */
struct block {
  char *start;
  size_t bytes;
};

/* The memory that one run has to itself. */
struct arena {
  struct arena *next;
  int is_taken;
  const struct variant *variant; /* whose places `slots` holds, if any */
  char *start;
  size_t bytes;
  void *slots[MOST_SLOTS];
  int64_t state[MOST_WORDS];
  struct block blocks[MOST_BLOCKS]; /* which keep their sizes for the next run */
};

struct net_model {
  int threads;
  size_t memory;        /* that the process may use */
  size_t arena_bytes;   /* enough for every variant */
  int64_t calls;        /* of code with control, so far */
  struct arena *arenas; /* only ever grows, and at its head, so that any thread may walk it */
};

/* The code for one run's sizes, and what follows from them. */
struct call {
  const struct code *code;
  const struct variant *variant; /* NULL for general code, which alone has `sizes` and `answer` */
  const int64_t *head;
  size_t bytes[OPERANDS];
  int64_t sizes[MOST_EXTENTS], answer[MOST_ANSWERS];
};

static net_status answer(net_status status, const char *text, const char **message) {
  if (message) *message = text;
  return status;
}

static net_status refuse(const char *text, const char **message) { return answer(NET_BAD_ARGUMENT, text, message); }

static net_status lack_memory(const char **message) {
  return answer(NET_OUT_OF_MEMORY, "there is no memory for the model's intermediate values.", message);
}

static int has(const struct feature *feature) {
#ifdef __x86_64__
  unsigned words[4], saved = 0;
  if (__get_cpuid(1, &words[0], &words[1], &words[2], &words[3]) && (words[2] & bit_OSXSAVE))
    __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  /* Leaf 7 answers with zeros for a subleaf that it does not have. */
  int is_known = __get_cpuid_count(feature->leaf, feature->subleaf, &words[0], &words[1], &words[2], &words[3]);
  return is_known && (words[feature->word] >> feature->bit & 1) && !(feature->registers & ~saved);
#else
  return getauxval(AT_HWCAP) >> feature->bit & 1;
#endif
}

/* The message for the first feature that this processor lacks or gets wrong, or NULL. */
static const char *lacking_feature(void) {
  static int has_passed;
  if (__atomic_load_n(&has_passed, __ATOMIC_RELAXED)) return NULL;
  for (const struct feature *each = features; each->lacking; each++) {
    if (!has(each)) return each->lacking;
    if (each->self_check && each->self_check()) return each->wrong;
  }
  __atomic_store_n(&has_passed, 1, __ATOMIC_RELAXED);
  return NULL;
}

/* It is taken already. */
static struct arena *add_arena(net_model *model) {
  struct arena *arena = calloc(1, sizeof *arena);
  if (!arena || !(arena->start = allocate(arena->bytes = model->arena_bytes))) {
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

static size_t arena_bytes(const int64_t *head, int threads) {
  return head[SCRATCH_OFFSET] + head[SHARED_SCRATCH] + threads * head[THREAD_SCRATCH] + SLACK;
}

/* If there is no memory it stays as it was. A quarter more costs nothing until it is used, and sizes may grow again. */
static int grow(struct arena *arena, size_t bytes) {
  size_t roomy = bytes + bytes / 4;
  char *start = allocate(roomy);
  if (!start && !(start = allocate(roomy = bytes))) return 0;
  release(arena->start, arena->bytes);
  arena->start = start, arena->bytes = roomy, arena->variant = NULL;
  return 1;
}

static void *address_of(const struct arena *arena, struct call *call, size_t slot) {
  struct place place = call->code->places[slot];
  if (place.home == IN_ARENA) return arena->start + place.offset;
  if (place.home == IN_WEIGHTS) return (void *)(tuneline_weights + place.offset);
  if (place.home == AS_ANSWERED) return arena->start + call->answer[place.offset];
  return place.home == IN_SIZES ? call->sizes : NULL;
}

static void lay_out(struct arena *arena, struct call *call) {
  for (size_t slot = 0; slot < call->code->slots; slot++) arena->slots[slot] = address_of(arena, call, slot);
  arena->variant = call->variant;
}

/* What the pool's answer means. */
static net_status outcome(const struct code *code, uint64_t failure, const char **message) {
  if (!failure) return answer(NET_OK, "", message);
  uint32_t step = failure >> 32, status = (uint32_t)failure;
  const char *text = code->failures[step][status - 1];
  if (!code->control || !code->control->is_routine[step]) return answer(NET_INDEX_OUT_OF_RANGE, text, message);
  return answer(status == GROW ? NET_OUT_OF_MEMORY : NET_BAD_DATA, text, message);
}

/* Of an output. Without a `state`, a size that data decides is 0. */
static net_shape shape_of(const struct call *call, int output, const int64_t *state) {
  const struct operand *outputs = call->code->operands + NET_INPUTS, *each = outputs + output;
  const int64_t *known = call->variant ? each->tensor.shape : call->answer + HEAD;
  for (int before = 0; !call->variant && before < output; before++) known += outputs[before].tensor.rank;
  net_shape shape = {each->tensor.rank, {0}, 1, 0};
  for (int axis = 0; axis < shape.rank; axis++) {
    int word = each->words ? each->words[axis] : -1;
    shape.elements *= (size_t)(shape.sizes[axis] = word < 0 ? known[axis] : state ? state[word] : 0);
  }
  shape.bytes = shape.elements * each->alignment;
  return shape;
}

static net_status provide(net_result *result, net_shape shape, const char **message) {
  *result = (net_result){malloc(shape.bytes + !shape.bytes), shape};
  return result->data ? NET_OK : answer(NET_OUT_OF_MEMORY, "there is no memory for the model's outputs.", message);
}

#include "control.h"

static int overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
  return a && b && a_bytes && b_bytes && (uintptr_t)a < (uintptr_t)b + b_bytes && (uintptr_t)b < (uintptr_t)a + a_bytes;
}

/* The message for the first of the caller's buffers that will not do, or NULL. */
static const char *unfit_buffer(const struct call *call, const void *const *buffers) {
  for (int at = 0; at < OPERANDS; at++) {
    const struct operand *each = &call->code->operands[at];
    const void *buffer = buffers[at], *value = each->tensor.value;
    size_t bytes = call->bytes[at];
    if (!bytes || (value && !buffer)) continue;
    if (!buffer) return each->missing;
    if ((uintptr_t)buffer % each->alignment) return each->misaligned;
    if (value && memcmp(buffer, value, bytes)) return each->conflicting;
    for (int other = 0; at >= NET_INPUTS && other < at; other++)
      if (overlap(buffer, bytes, buffers[other], call->bytes[other])) return each->conflicting;
  }
  return NULL;
}

static int is_below(int number, int limit) { return number >= 0 && number < limit; }

const net_tensor *net_input(int variant, int index) {
  if (!is_below(variant, NET_VARIANTS) || !is_below(index, NET_INPUTS)) return NULL;
  return &variants[variant].code.operands[index].tensor;
}

const net_tensor *net_output(int variant, int index) {
  if (!is_below(variant, NET_VARIANTS) || !is_below(index, NET_OUTPUTS)) return NULL;
  return &variants[variant].code.operands[NET_INPUTS + index].tensor;
}

const net_tensor *net_declared_input(int index) { return is_below(index, NET_INPUTS) ? &declared[index] : NULL; }

const net_tensor *net_declared_output(int index) {
  return is_below(index, NET_OUTPUTS) ? &declared[NET_INPUTS + index] : NULL;
}

static int has_sizes(const struct variant *variant, const int64_t *sizes, size_t count) {
  size_t matched = 0;
  for (int at = 0; at < NET_INPUTS; at++) {
    const net_tensor *input = &variant->code.operands[at].tensor;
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

static void use_variant(struct call *call, const struct variant *variant) {
  call->code = &variant->code, call->variant = variant, call->head = variant->head;
  for (int at = 0; at < OPERANDS; at++) call->bytes[at] = variant->code.operands[at].tensor.bytes;
}

static int has_values(const struct variant *variant, const void *const *inputs) {
  for (int at = 0; at < NET_INPUTS; at++) {
    const net_tensor *input = &variant->code.operands[at].tensor;
    if (!input->value || !input->bytes) continue;
    if (!inputs || !inputs[at] || memcmp(inputs[at], input->value, input->bytes)) return 0;
  }
  return 1;
}

/* The first with these sizes and values. NULL also if another has the same sizes, split into other shapes. */
static const struct variant *exact_variant(const int64_t *sizes, size_t count, const void *const *inputs) {
  const struct variant *found = NULL;
  for (const struct variant *each = variants; each < variants + VARIANT_COUNT; each++) {
    if (!has_sizes(each, sizes, count) || !has_values(each, inputs)) continue;
    if (!found) found = each;
    for (int at = 0; at < NET_INPUTS; at++)
      if (each->code.operands[at].tensor.rank != found->code.operands[at].tensor.rank) return NULL;
  }
  return found;
}

/* Below 0 if it is, or if it does not fit. */
static int64_t whole_number(const void *data, const struct operand *operand) {
  uint64_t bits = 0;
  net_dtype dtype = operand->tensor.dtype;
  memcpy(&bits, data, operand->alignment); /* every target is little-endian */
  return dtype >= NET_INT8 && dtype <= NET_INT64 && bits >> (8 * operand->alignment - 1) ? -1 : (int64_t)bits;
}

/* Lists the sizes as the general code reads them: those that were given, and then the scalars' values. */
static net_status take_sizes(struct call *call, const int64_t *sizes, size_t count, const void *const *inputs,
                             const char **message) {
  if (count != GIVEN_EXTENTS) return answer(NET_BAD_SIZES, BAD_COUNT, message);
  for (size_t at = 0; at < count; at++)
    if ((call->sizes[at] = sizes[at]) < 0 || sizes[at] > MOST_EXTENT)
      return answer(NET_BAD_SIZES, BAD_EXTENT, message);
  for (const struct scalar *each = scalars; each->input >= 0; each++) {
    const struct operand *operand = &generals->code.operands[each->input];
    for (int axis = 0; axis < operand->tensor.rank; axis++)
      if (sizes[each->first + axis] != 1) return answer(NET_BAD_SIZES, each->out_of_range, message);
    if (!inputs || !inputs[each->input]) return refuse(operand->missing, message);
    int64_t value = call->sizes[count++] = whole_number(inputs[each->input], operand);
    if (value < 0 || value > MOST_EXTENT) return answer(NET_BAD_SIZES, each->out_of_range, message);
  }
  return NET_OK;
}

/* The sizer has seen to it that no product overflows, unless it ends as 0. */
static void use_general(struct call *call, const struct general *general) {
  call->code = &general->code, call->variant = NULL, call->head = call->answer;
  const int64_t *size = call->sizes;
  for (int at = 0; at < OPERANDS; at++) {
    const struct operand *each = &general->code.operands[at];
    if (at == NET_INPUTS) size = call->answer + HEAD;
    call->bytes[at] = each->alignment;
    for (int axis = 0; axis < each->tensor.rank; axis++) call->bytes[at] *= (size_t)*size++;
  }
}

/* The system grants more memory than it has, and kills the process that then uses it. */
static net_status check_memory(const net_model *model, const struct call *call, const char **message) {
  size_t bytes = arena_bytes(call->head, model->threads);
  for (int at = NET_INPUTS; at < OPERANDS; at++) bytes += call->bytes[at];
  return bytes > model->memory ? answer(NET_OUT_OF_MEMORY, TOO_LARGE, message) : NET_OK;
}

/* Finds the code for these sizes. If there is none, the message is from the code that they got furthest in:
 * the others may only be for another side of a branch. */
static net_status choose(const net_model *model, struct call *call, const int64_t *sizes, size_t count,
                         const void *const *inputs, const char **message) {
  if (!model) return refuse("the model is NULL.", message);
  if (count && !sizes) return refuse("the list of sizes is NULL.", message);
  const struct variant *exact = exact_variant(sizes, count, inputs);
  if (exact) return use_variant(call, exact), NET_OK;
  if (!NET_IS_OPEN) return answer(NET_BAD_SIZES, BAD_SHAPES, message);
  net_status status = take_sizes(call, sizes, count, inputs, message);
  if (status != NET_OK) return status;
  const char *problem = NULL;
  uint32_t furthest = 0;
  for (const struct general *each = generals; each->sizer; each++) {
    /* Through the pool, which keeps the sizer's floats from trapping. */
    uint32_t failure = (uint32_t)tuneline_run(each->sizer, (void *[]){call->answer, call->sizes}, NULL, 1, NULL);
    if (!failure) return use_general(call, each), check_memory(model, call, message);
    if (failure == 1) return answer(NET_OUT_OF_MEMORY, TOO_LARGE, message);
    if (failure > furthest) furthest = failure, problem = each->guards[failure - 2];
  }
  return answer(NET_BAD_SIZES, problem, message);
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
  model->memory = NET_IS_OPEN || HAS_CONTROL ? usable_memory("") : 0;
  for (const struct variant *each = variants; each < variants + VARIANT_COUNT; each++) {
    size_t bytes = arena_bytes(each->head, model->threads);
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

/* Outputs whose sizes data decides go to `results`, which may be NULL. */
static net_status execute(net_model *model, struct call *call, const void *const *inputs, void *const *outputs,
                          net_result *results, const char **message) {
  if (call->code->late && !results) return refuse(call->code->late, message);
  if (NET_INPUTS && !inputs) return refuse("the list of inputs is NULL.", message);
  if (NET_OUTPUTS && !outputs) return refuse("the list of outputs is NULL.", message);
  const struct code *code = call->code;
  const void *buffers[OPERANDS];
  for (int at = 0; at < OPERANDS; at++) buffers[at] = at < NET_INPUTS ? inputs[at] : outputs[at - NET_INPUTS];
  const char *unfit = unfit_buffer(call, buffers);
  if (unfit) return refuse(unfit, message);

  struct arena *arena = take_arena(model);
  if (!arena) return lack_memory(message);
  size_t bytes = arena_bytes(call->head, model->threads);
  if (bytes > arena->bytes && !grow(arena, bytes)) return give_back(arena), lack_memory(message);
  if (!call->variant || arena->variant != call->variant) lay_out(arena, call);
  for (int at = 0; at < OPERANDS; at++) {
    const struct operand *each = &code->operands[at];
    const void *buffer = each->tensor.value ? each->tensor.value : buffers[at];
    if (each->slot >= 0) arena->slots[each->slot] = call->bytes[at] ? (void *)buffer : arena->start;
  }
  int threads = call->head[IS_PARALLEL] > 0 ? model->threads : 1;
  net_status status;
  if (code->control) {
    status = run_controlled(model, arena, call, threads, results, message);
  } else {
    char *scratch = arena->start + call->head[SCRATCH_OFFSET];
    status = outcome(code, tuneline_run(code->steps, arena->slots, scratch, threads, NULL), message);
  }
  give_back(arena);
  return status;
}

net_status net_run(net_model *model, int number, const void *const *inputs, void *const *outputs,
                   const char **message) {
  if (!model) return refuse("the model is NULL.", message);
  if (!is_below(number, NET_VARIANTS)) return refuse(BAD_VARIANT, message);
  struct call call;
  use_variant(&call, &variants[number]);
  return execute(model, &call, inputs, outputs, NULL, message);
}

net_status net_run_sized(net_model *model, const int64_t *sizes, size_t count, const void *const *inputs,
                         void *const *outputs, const char **message) {
  struct call call;
  net_status status = choose(model, &call, sizes, count, inputs, message);
  return status == NET_OK ? execute(model, &call, inputs, outputs, NULL, message) : status;
}

net_status net_output_shapes(net_model *model, const int64_t *sizes, size_t count, const void *const *inputs,
                             net_shape *shapes, const char **message) {
  if (NET_OUTPUTS && !shapes) return refuse("the place for the shapes is NULL.", message);
  struct call call;
  net_status status = choose(model, &call, sizes, count, inputs, message);
  if (status != NET_OK) return status;
  if (call.code->late) return refuse(call.code->late, message);
  for (int at = 0; at < NET_OUTPUTS; at++) shapes[at] = shape_of(&call, at, NULL);
  return answer(NET_OK, "", message);
}

net_status net_run_alloc(net_model *model, const int64_t *sizes, size_t count, const void *const *inputs,
                         net_result *results, const char **message) {
  if (!results) return refuse("the place for the results is NULL.", message);
  memset(results, 0, NET_OUTPUTS * sizeof *results);
  struct call call;
  void *outputs[OPERANDS] = {NULL};
  net_status status = choose(model, &call, sizes, count, inputs, message);
  for (int at = 0; status == NET_OK && at < NET_OUTPUTS; at++) {
    if (!call.code->operands[NET_INPUTS + at].words) status = provide(&results[at], shape_of(&call, at, NULL), message);
    outputs[at] = results[at].data;
  }
  if (status == NET_OK) status = execute(model, &call, inputs, outputs, results, message);
  if (status != NET_OK) net_free_results(results);
  return status;
}

void net_free_results(net_result *results) {
  if (!results) return;
  for (int at = 0; at < NET_OUTPUTS; at++) free(results[at].data);
  memset(results, 0, NET_OUTPUTS * sizeof *results);
}

/* A worker that is left is in a run of another model, whose own destruction comes later and ends it. */
void net_destroy(net_model *model) {
  if (!model) return;
  tuneline_stop();
  for (struct arena *arena = model->arenas, *next; arena; arena = next) {
    next = arena->next;
    release(arena->start, arena->bytes);
    release_blocks(arena);
    free(arena);
  }
  free(model);
}
