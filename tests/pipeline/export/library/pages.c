/* Moves a file of 7 MiB, whose words count from 0, as on a system that refuses all advice. Ends by writing to it. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static int refuse(void) { return errno = EINVAL, -1; }
#define madvise(...) refuse()
#include "pages.h"

#define WORDS (7 << 18)

int main(int count, char **arguments) {
  int file = open(arguments[count - 1], O_RDWR), changed = -1;
  volatile int *data = mmap(NULL, 4 * WORDS, PROT_READ, MAP_PRIVATE, file, 0);
  move_to_huge_pages((const char *)data + 64, 4 * WORDS - 64);
  for (int at = 0; at < WORDS; at++) assert(data[at] == at);
  assert(pwrite(file, &changed, 4, 4 * (WORDS / 2)) == 4);
  assert(data[WORDS / 2] == (may_have_huge_pages() ? WORDS / 2 : changed)); /* a copy no longer follows the file */
  puts("the same");
  fflush(stdout);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  return data[WORDS / 2] = 0;
}
