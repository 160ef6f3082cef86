/* Built against a released header, and linked with a library of today. Reads the input, and writes the output. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net.h"

int main(void) {
  const int64_t shape[] = {8, 3, 12, 12};
  int variant = net_find_variant(shape, 4);
  const net_tensor *x = net_input(variant, 0), *y = net_output(variant, 0);
  if (!x || !y || strcmp(x->name, "x") || x->dtype != NET_FLOAT32 || x->rank != 4 || x->shape[1] != 3) return 10;
  if (x->elements != 8 * 3 * 12 * 12 || x->value) return 11;

  void *input = malloc(x->bytes), *outputs[NET_OUTPUTS] = {malloc(y->bytes)};
  const void *inputs[NET_INPUTS] = {input};
  net_model *model;
  const char *message;
  if (fread(input, x->bytes, 1, stdin) != 1 || net_create(&model, 2, &message) != NET_OK) return 12;
  if (net_run(model, NET_VARIANTS, inputs, outputs, &message) != NET_BAD_ARGUMENT || !*message) return 13;
  if (net_run(model, variant, inputs, outputs, NULL) != NET_OK) return 14;
  net_destroy(model);
  return fwrite(outputs[0], y->bytes, 1, stdout) != 1;
}
