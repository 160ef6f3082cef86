/* Two libraries at once. Threads share one model of each, and another makes and destroys more meanwhile.
 * The inputs and the true outputs are files: dense0.in, dense0.out, and so on for each variant. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "dense.h"
#include "liblookup.h"

static int turns;

static void require(int holds, const char *message) {
  if (holds) return;
  printf("%s\n", message);
  exit(1);
}

/* Aligned to its elements and to nothing wider, and with nothing after it. */
static char *buffer_of(size_t bytes, size_t element) { return (char *)malloc(bytes + element) + element; }

static char *load(const char *model, int variant, const char *kind, size_t bytes, size_t element) {
  char name[64], *data = buffer_of(bytes, element);
  sprintf(name, "%s%d.%s", model, variant, kind);
  FILE *file = fopen(name, "rb");
  require(file && fread(data, 1, bytes, file) == bytes && fgetc(file) == EOF, name);
  fclose(file);
  return data;
}

#define CALLER(net, NET)                                                                         \
  static void *call_##net(void *model) {                                                         \
    for (int turn = 0; turn < turns; turn++) {                                                   \
      const int variant = turn % NET##_VARIANTS;                                                 \
      const net##_tensor *x = net##_input(variant, 0), *y = net##_output(variant, 0);            \
      const size_t element = x->bytes / x->elements;                                             \
      char *input = load(#net, variant, "in", x->bytes, element);                                \
      float *truth = (float *)load(#net, variant, "out", y->bytes, sizeof(float));               \
      float *output = (float *)buffer_of(y->bytes, sizeof(float));                               \
      const void *inputs[] = {input};                                                            \
      void *outputs[] = {output};                                                                \
      const char *message;                                                                       \
      net##_status status = net##_run(model, variant, inputs, outputs, &message);                \
      require(status == NET##_OK, message);                                                      \
      for (size_t at = 0; at < y->elements; at++)                                                \
        require(fabsf(output[at] - truth[at]) < 1e-5f, #net " is wrong");                        \
      free(input - element), free(truth - 1), free(output - 1);                                  \
    }                                                                                            \
    return NULL;                                                                                 \
  }
CALLER(dense, DENSE)
CALLER(lookup, LOOKUP)

/* Rows do not depend on each other, so the last few of a variant's are a case too. */
static void *call_open(void *model) {
  float *input = (float *)load("dense", 1, "in", 40 * 96 * sizeof(float), sizeof(float));
  float *truth = (float *)load("dense", 1, "out", 40 * 80 * sizeof(float), sizeof(float));
  for (int turn = 0; turn < 2 * turns; turn++) {
    const int64_t sizes[] = {turn * 13 % 40, 96};
    const char *message;
    dense_shape y;
    dense_status status = dense_output_shapes(model, sizes, 2, NULL, &y, &message);
    require(status == DENSE_OK, message);
    require(y.rank == 2 && y.sizes[0] == sizes[0] && y.sizes[1] == 80, "the shape is wrong");
    float *output = y.bytes ? malloc(y.bytes) : NULL;
    const int64_t skipped = 40 - sizes[0]; /* so that nothing follows the input */
    status = dense_run_sized(model, sizes, 2, (const void *[]){input + skipped * 96}, (void *[]){output}, &message);
    require(status == DENSE_OK, message);
    for (size_t at = 0; at < y.elements; at++)
      require(fabsf(output[at] - truth[skipped * 80 + at]) < 1e-5f, "open code is wrong");
    free(output);
  }
  free(input - 1), free(truth - 1);
  return NULL;
}

static void *come_and_go(void *unused) {
  for (int threads = 1; threads <= 3; threads++) {
    dense_model *model;
    require(dense_create(&model, threads, NULL) == DENSE_OK, "no second model");
    call_dense(model);
    dense_destroy(model);
  }
  return unused;
}

int main(int count, char **arguments) {
  dense_model *dense;
  lookup_model *lookup;
  const char *message;
  turns = atoi(arguments[count - 1]);
  dense_status status = dense_create(&dense, 2, &message);
  if (status != DENSE_OK) {
    printf("%d, %s: %s\n", (int)status, dense ? "a model" : "no model", message);
    return 1;
  }
  require(lookup_create(&lookup, 0, NULL) == LOOKUP_OK, "no lookup");
  call_dense(dense); /* alone, so that it gets its worker */

  void *(*jobs[])(void *) = {call_dense, call_lookup, call_dense, call_lookup, come_and_go, call_open};
  pthread_t threads[6];
  for (int at = 0; at < 6; at++)
    pthread_create(&threads[at], NULL, jobs[at], jobs[at] == call_lookup ? (void *)lookup : (void *)dense);
  for (int at = 0; at < 6; at++) pthread_join(threads[at], NULL);
  dense_destroy(dense);
  lookup_destroy(lookup);
  printf("right\n");
  return 0;
}
