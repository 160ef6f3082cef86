/* What the library makes of the /proc and /sys under a folder. */
#define _GNU_SOURCE
#include "cores.h"
#include "ram.h"

int main(int count, char **arguments) {
  const char *root = arguments[count - 1];
  printf("%ld %ld %ld ", physical_cores(root), least_limit(root, "cpu", quota_of), usable_cores(root));
  printf("%zu\n", usable_memory(root));
  return 0;
}
