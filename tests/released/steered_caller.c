/* As caller.c, for the model with control. Prints the outputs whose sizes data decides. */
#include <stdio.h>

#include "steered.h"

int main(void) {
  const float x[] = {1, 2, 3};
  int64_t size = 3, turns = 2, length = INT64_C(1) << 40;
  const void *inputs[STEERED_INPUTS] = {x, &turns, &length};
  steered_result results[STEERED_OUTPUTS];
  steered_model *model;
  const char *message;
  if (!STEERED_SIZES_FROM_DATA || steered_output(0, 0)->shape[0] != -1) return 10;
  if (steered_create(&model, 2, NULL) != STEERED_OK) return 11;
  if (steered_run_alloc(model, &size, 1, inputs, results, &message) != STEERED_BAD_DATA || !*message) return 12;
  length = 4;
  if (steered_run_alloc(model, &size, 1, inputs, results, NULL) != STEERED_OK) return 13;
  steered_destroy(model);
  for (int output = 0; output < 2; output++) {
    for (int64_t at = 0; at < results[output].shape.sizes[0]; at++) printf("%g ", ((float *)results[output].data)[at]);
    printf("\n");
  }
  steered_free_results(results);
  return 0;
}
