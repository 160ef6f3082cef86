/* Seeds that differ between calls, threads and forked processes. */
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define WITHOUT_WAITING 1 /* GRND_NONBLOCK, which an old libc lacks, as it does `getrandom` */

/* Where the system gives none, as early in its start or in a sandbox, the time and the thread stand in. */
static uint64_t fresh_seed(void) {
  uint64_t seed = 0;
  if (syscall(SYS_getrandom, &seed, sizeof seed, WITHOUT_WAITING) == sizeof seed) return seed;
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (now.tv_sec * UINT64_C(1000000000) + now.tv_nsec) ^ (uint64_t)syscall(SYS_gettid) << 42;
}
