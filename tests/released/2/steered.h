/* Written by Tuneline, together with the library beside it. The two belong together.
 *
 * The model "steered", compiled for cpu:avx2.
 *
 * any sizes
 *   input 0: "x", float32["n"]
 *   input 1: "turns", int64[]
 *   input 2: "length", int64[]
 *   output 0: "all", float32[?], of a size that data decides
 *   output 1: "picked", float32[?], of a size that data decides
 *   output 2: "noise", float32[?]
 *
 * variant 0
 *   input 0: "x", float32[3], 12 bytes
 *   input 1: "turns", int64[], 8 bytes
 *   input 2: "length", int64[], 8 bytes
 *   output 0: "all", float32[?], of a size that data decides
 *   output 1: "picked", float32[?], of a size that data decides
 *   output 2: "noise", float32[3], 12 bytes
 *
 * variant 1
 *   input 0: "x", float32[4], 16 bytes
 *   input 1: "turns", int64[], 8 bytes
 *   input 2: "length", int64[], 8 bytes
 *   output 0: "all", float32[?], of a size that data decides
 *   output 1: "picked", float32[?], of a size that data decides
 *   output 2: "noise", float32[4], 16 bytes
 */
#ifndef TUNELINE_STEERED_H
#define TUNELINE_STEERED_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STEERED_INPUTS 3
#define STEERED_OUTPUTS 3
#define STEERED_VARIANTS 2 /* each is the code for one set of shapes */
#define STEERED_IS_OPEN 1 /* whether there is code for other sizes too */
#define STEERED_SIZES_FROM_DATA 1 /* whether data may decide an output's size: then use `steered_run_alloc` */
#define STEERED_MAX_RANK 8

typedef enum steered_status {
  STEERED_OK = 0,
  STEERED_BAD_ARGUMENT = 1,
  STEERED_OUT_OF_MEMORY = 2,
  STEERED_UNSUPPORTED_PROCESSOR = 3, /* it lacks instructions that the code uses */
  STEERED_INDEX_OUT_OF_RANGE = 4,    /* an operator was given one; the outputs hold nothing of use */
  STEERED_BAD_SIZES = 5,             /* the model cannot take them, and nothing has run */
  STEERED_BAD_DATA = 6               /* the inputs' values led to a size that will not do; the outputs are useless */
} steered_status;

typedef enum steered_dtype {
  STEERED_FLOAT16 = 1, STEERED_BFLOAT16 = 2, STEERED_FLOAT32 = 3, STEERED_FLOAT64 = 4,
  STEERED_INT8 = 5, STEERED_INT16 = 6, STEERED_INT32 = 7, STEERED_INT64 = 8,
  STEERED_UINT8 = 9, STEERED_UINT16 = 10, STEERED_UINT32 = 11, STEERED_UINT64 = 12,
  STEERED_BOOL = 13 /* a byte that is 0 or 1 */
} steered_dtype;

/* Describes an input or an output. Its data is dense and row-major, and aligned as one element needs.
 * A size that data decides is -1, and `elements` and `bytes` are then 0. */
typedef struct steered_tensor {
  const char *name; /* UTF-8 */
  steered_dtype dtype;
  int rank;
  const int64_t *shape;
  size_t elements;
  size_t bytes;
  const void *value; /* NULL, unless this input's value decided the variant's shapes: then the only one it may have */
} steered_tensor;

/* What an output is at one call's sizes. */
typedef struct steered_shape {
  int rank;
  int64_t sizes[STEERED_MAX_RANK];
  size_t elements;
  size_t bytes;
} steered_shape;

/* An output that the library has allocated. */
typedef struct steered_result {
  void *data;
  steered_shape shape;
} steered_result;

typedef struct steered_model steered_model;

/* NULL if there is no such variant or index. What they point to lasts as long as the library is loaded. */
const steered_tensor *steered_input(int variant, int index);
const steered_tensor *steered_output(int variant, int index);

/* The same for all calls at once. What may differ between them is -1: a size, or the rank. If anything does, `elements`
 * and `bytes` are 0. */
const steered_tensor *steered_declared_input(int index);
const steered_tensor *steered_declared_output(int index);

/* The variant whose inputs' shapes, one after another, are these `count` sizes. -1 unless there is exactly one. */
int steered_find_variant(const int64_t *sizes, size_t count);

/* From here on, `message` may be NULL. Otherwise it receives a sentence that says what went wrong, or "" with
 * STEERED_OK. The sentence lasts as long as the library is loaded. */

/* `threads` is the most that one run uses, the caller's among them. 0 means one for each core that the caller's
 * affinity and the cgroup's quota allow. After a failure `*model` is NULL. */
steered_status steered_create(steered_model **model, int threads, const char **message);

/* Takes STEERED_INPUTS and STEERED_OUTPUTS pointers, in the order above. No output may overlap an input or another output.
 * A tensor that has no elements, or has a `value`, may be NULL. Any number of threads may run one model at once. */
steered_status steered_run(steered_model *model, int variant, const void *const *inputs, void *const *outputs,
                   const char **message);

/* As `steered_run`, at any sizes: the inputs' shapes, one after another, are the `count` `sizes`. A variant for exactly
 * those serves the call if there is one. Each output must have the `bytes` that `steered_output_shapes` gives. */
steered_status steered_run_sized(steered_model *model, const int64_t *sizes, size_t count, const void *const *inputs,
                         void *const *outputs, const char **message);

/* Fills in STEERED_OUTPUTS `shapes`, or says why the sizes will not do. It runs nothing, and reads only those inputs whose
 * values decide a shape. The others may be NULL, and so may `inputs` if there are none. */
steered_status steered_output_shapes(steered_model *model, const int64_t *sizes, size_t count, const void *const *inputs,
                             steered_shape *shapes, const char **message);

/* As `steered_run_sized`, but allocates the outputs, and so serves every model. The three functions above refuse a call in
 * which data decides an output's size. It fills in STEERED_OUTPUTS `results`, without freeing what they held. After a
 * failure they are all zero, and otherwise no `data` is NULL. */
steered_status steered_run_alloc(steered_model *model, const int64_t *sizes, size_t count, const void *const *inputs,
                         steered_result *results, const char **message);

/* Frees the data of STEERED_OUTPUTS `results`, which may outlive their model, and zeroes them. NULL is ignored. */
void steered_free_results(steered_result *results);

/* Frees the model, whose runs must all have returned. NULL is ignored. Once every model is destroyed, the library
 * has no thread left, and may be unloaded. */
void steered_destroy(steered_model *model);

#ifdef __cplusplus
}
#endif

#endif
