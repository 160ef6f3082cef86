/* Written by Tuneline, together with the library beside it. The two belong together.
 *
 * The model "model", compiled for cpu:avx2.
 *
 * any sizes
 *   input 0: "x", float32["batch", 3, 12, 12]
 *   output 0: "t6", float32[?, ?]
 *
 * variant 0
 *   input 0: "x", float32[8x3x12x12], 13824 bytes
 *   output 0: "t6", float32[8x10], 320 bytes
 *
 * variant 1
 *   input 0: "x", float32[1x3x12x12], 1728 bytes
 *   output 0: "t6", float32[1x10], 40 bytes
 */
#ifndef TUNELINE_NET_H
#define TUNELINE_NET_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NET_INPUTS 1
#define NET_OUTPUTS 1
#define NET_VARIANTS 2 /* each is the code for one set of shapes */
#define NET_IS_OPEN 1 /* whether there is code for other sizes too */
#define NET_SIZES_FROM_DATA 0 /* whether data may decide an output's size: then use `net_run_alloc` */
#define NET_MAX_RANK 8

typedef enum net_status {
  NET_OK = 0,
  NET_BAD_ARGUMENT = 1,
  NET_OUT_OF_MEMORY = 2,
  NET_UNSUPPORTED_PROCESSOR = 3, /* it lacks instructions that the code uses */
  NET_INDEX_OUT_OF_RANGE = 4,    /* an operator was given one; the outputs hold nothing of use */
  NET_BAD_SIZES = 5,             /* the model cannot take them, and nothing has run */
  NET_BAD_DATA = 6               /* the inputs' values led to a size that will not do; the outputs are useless */
} net_status;

typedef enum net_dtype {
  NET_FLOAT16 = 1, NET_BFLOAT16 = 2, NET_FLOAT32 = 3, NET_FLOAT64 = 4,
  NET_INT8 = 5, NET_INT16 = 6, NET_INT32 = 7, NET_INT64 = 8,
  NET_UINT8 = 9, NET_UINT16 = 10, NET_UINT32 = 11, NET_UINT64 = 12,
  NET_BOOL = 13 /* a byte that is 0 or 1 */
} net_dtype;

/* Describes an input or an output. Its data is dense and row-major, and aligned as one element needs.
 * A size that data decides is -1, and `elements` and `bytes` are then 0. */
typedef struct net_tensor {
  const char *name; /* UTF-8 */
  net_dtype dtype;
  int rank;
  const int64_t *shape;
  size_t elements;
  size_t bytes;
  const void *value; /* NULL, unless this input's value decided the variant's shapes: then the only one it may have */
} net_tensor;

/* What an output is at one call's sizes. */
typedef struct net_shape {
  int rank;
  int64_t sizes[NET_MAX_RANK];
  size_t elements;
  size_t bytes;
} net_shape;

/* An output that the library has allocated. */
typedef struct net_result {
  void *data;
  net_shape shape;
} net_result;

typedef struct net_model net_model;

/* NULL if there is no such variant or index. What they point to lasts as long as the library is loaded. */
const net_tensor *net_input(int variant, int index);
const net_tensor *net_output(int variant, int index);

/* The same for all calls at once. What may differ between them is -1: a size, or the rank. If anything does, `elements`
 * and `bytes` are 0. */
const net_tensor *net_declared_input(int index);
const net_tensor *net_declared_output(int index);

/* The variant whose inputs' shapes, one after another, are these `count` sizes. -1 unless there is exactly one. */
int net_find_variant(const int64_t *sizes, size_t count);

/* From here on, `message` may be NULL. Otherwise it receives a sentence that says what went wrong, or "" with
 * NET_OK. The sentence lasts as long as the library is loaded. */

/* `threads` is the most that one run uses, the caller's among them. 0 means one for each core that the caller's
 * affinity and the cgroup's quota allow. After a failure `*model` is NULL. */
net_status net_create(net_model **model, int threads, const char **message);

/* Takes NET_INPUTS and NET_OUTPUTS pointers, in the order above. No output may overlap an input or another output.
 * A tensor that has no elements, or has a `value`, may be NULL. Any number of threads may run one model at once. */
net_status net_run(net_model *model, int variant, const void *const *inputs, void *const *outputs,
                   const char **message);

/* As `net_run`, at any sizes: the inputs' shapes, one after another, are the `count` `sizes`. A variant for exactly
 * those serves the call if there is one. Each output must have the `bytes` that `net_output_shapes` gives. */
net_status net_run_sized(net_model *model, const int64_t *sizes, size_t count, const void *const *inputs,
                         void *const *outputs, const char **message);

/* Fills in NET_OUTPUTS `shapes`, or says why the sizes will not do. It runs nothing, and reads only those inputs whose
 * values decide a shape. The others may be NULL, and so may `inputs` if there are none. */
net_status net_output_shapes(net_model *model, const int64_t *sizes, size_t count, const void *const *inputs,
                             net_shape *shapes, const char **message);

/* As `net_run_sized`, but allocates the outputs, and so serves every model. The three functions above refuse a call in
 * which data decides an output's size. It fills in NET_OUTPUTS `results`, without freeing what they held. After a
 * failure they are all zero, and otherwise no `data` is NULL. */
net_status net_run_alloc(net_model *model, const int64_t *sizes, size_t count, const void *const *inputs,
                         net_result *results, const char **message);

/* Frees the data of NET_OUTPUTS `results`, which may outlive their model, and zeroes them. NULL is ignored. */
void net_free_results(net_result *results);

/* Frees the model, whose runs must all have returned. NULL is ignored. Once every model is destroyed, the library
 * has no thread left, and may be unloaded. */
void net_destroy(net_model *model);

#ifdef __cplusplus
}
#endif

#endif
