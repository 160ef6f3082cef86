/* What the library makes of the /proc and /sys under a folder. */
#define _GNU_SOURCE
#include "cores.h"

int main(int count, char **arguments) {
  const char *root = arguments[count - 1];
  printf("%ld %ld %ld\n", physical_cores(root), least_quota(root), usable_cores(root));
  return 0;
}
