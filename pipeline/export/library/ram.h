/* How much memory the process may use, by the rules of `usable_memory` in stages/host/system.py. It needs cores.h. */
#include <unistd.h>

static long bytes_allowed(const char *folder, int is_version_1) {
  long bytes = LONG_MAX, unused;
  read_numbers(folder, is_version_1 ? "memory.limit_in_bytes" : "memory.max", &bytes, &unused);
  return bytes;
}

static size_t usable_memory(const char *root) {
  size_t present = (size_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  size_t allowed = least_limit(root, "memory", bytes_allowed);
  return allowed < present ? allowed : present;
}
