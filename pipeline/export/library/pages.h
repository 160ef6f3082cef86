/* Memory on huge pages, without which a large model takes a tenth longer. */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define HUGE_PAGE ((size_t)2 << 20)
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25 /* Linux 6.1 */
#endif

static size_t gap_to_huge_page(const void *address) { return -(uintptr_t)address % HUGE_PAGE; }

/* How much `allocate` maps, by the rules of its namesake in stages/host/system.py. */
static size_t mapped_for(size_t bytes) {
  return bytes < HUGE_PAGE / 4 ? bytes + 1 : (bytes + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
}

/* NULL if there is no memory. */
static char *allocate(size_t bytes) {
  size_t size = mapped_for(bytes), spare = size < HUGE_PAGE ? 0 : HUGE_PAGE;
  char *mapping = mmap(NULL, size + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return NULL;
  if (!spare) return mapping;
  size_t gap = gap_to_huge_page(mapping);
  if (gap) munmap(mapping, gap);
  munmap(mapping + gap + size, spare - gap);
  madvise(mapping + gap, size, MADV_HUGEPAGE);
  return mapping + gap;
}

static void release(char *memory, size_t bytes) { munmap(memory, mapped_for(bytes)); }

static int may_have_huge_pages(void) {
  char line[128];
  FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/enabled", "re");
  if (!file) return 0;
  int are_enabled = fgets(line, sizeof line, file) && !strstr(line, "[never]");
  fclose(file);
  return are_enabled && prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) != 1;
}

/* Puts read-only data of the library's file on huge pages, as far as it can. Other threads may read it meanwhile.
 *
 * Where the system cannot do that for a file, a copy takes the data's place, and goes when the library is unloaded.
 */
static void move_to_huge_pages(const char *data, size_t bytes) {
  size_t gap = gap_to_huge_page(data);
  if (bytes < gap + HUGE_PAGE || !may_have_huge_pages()) return;
  char *start = (char *)data + gap;
  size_t size = (bytes - gap) / HUGE_PAGE * HUGE_PAGE;
  madvise(start, size, MADV_HUGEPAGE);
  int attempts = 0; /* each keeps what it gained, and a page that is busy for a moment makes it fail */
  do {
    if (!madvise(start, size, MADV_COLLAPSE)) return;
  } while (errno == EAGAIN && ++attempts < 4);
  char *copy = allocate(size);
  if (!copy) return;
  memcpy(copy, start, size);
  if (mprotect(copy, size, PROT_READ) || mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED)
    release(copy, size);
}
