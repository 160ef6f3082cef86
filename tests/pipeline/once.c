/* Runs net.so on the bytes of its one input from stdin, and writes those of its one output; or says why it cannot. */
#include <stdio.h>
#include <stdlib.h>

#include "net.h"

int main(void) {
  const char *message;
  net_model *model;
  net_status status = net_create(&model, 2, &message);
  if (status != NET_OK) {
    fputs(message, stderr);
    return status;
  }
  size_t read = net_input(0, 0)->bytes, written = net_output(0, 0)->bytes;
  void *x = malloc(read), *y = malloc(written);
  const void *given = x;
  if (fread(x, 1, read, stdin) != read || net_run(model, 0, &given, &y, &message) != NET_OK) return 100;
  return fwrite(y, 1, written, stdout) != written;
}
