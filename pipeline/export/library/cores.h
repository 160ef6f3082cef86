/* How many cores the calling thread may use, by the rules of `usable_cores` in stages/host/system.py.
 *
 * `root` is where /proc and /sys are found, with no slash at its end.
 */
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_CPUS 8192

/* Reads up to two numbers from the start of a file, and returns how many it found. */
static int read_numbers(const char *folder, const char *name, long *first, long *second) {
  char path[PATH_MAX], line[64];
  FILE *file = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
  if (!file) return 0;
  int found = fgets(line, sizeof line, file) ? sscanf(line, "%ld %ld", first, second) : 0;
  fclose(file);
  return found > 0 ? found : 0;
}

/* A core is known by the first of its hardware threads. */
static long physical_cores(const char *root) {
  cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE], cores[MOST_CPUS / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof allowed, allowed)) return 1;
  CPU_ZERO_S(sizeof cores, cores);
  for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
    if (!CPU_ISSET_S(cpu, sizeof allowed, allowed)) continue;
    char name[80];
    long first = cpu, unused;
    snprintf(name, sizeof name, "sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    read_numbers(root, name, &first, &unused);
    CPU_SET_S(first, sizeof cores, cores);
  }
  return CPU_COUNT_S(sizeof cores, cores);
}

/* The whole processors that one cgroup's quota is worth. */
static long quota_of(const char *folder, int is_version_1) {
  long allowed = -1, period = 0, unused;
  if (is_version_1) {
    read_numbers(folder, "cpu.cfs_quota_us", &allowed, &unused);
    read_numbers(folder, "cpu.cfs_period_us", &period, &unused);
  } else {
    read_numbers(folder, "cpu.max", &allowed, &period);
  }
  return allowed >= 0 && period > 0 ? allowed / period : LONG_MAX;
}

static int lists(const char *controllers, const char *name) {
  size_t length = strlen(name);
  for (const char *at = controllers; (at = strstr(at, name)); at++)
    if ((at == controllers || at[-1] == ',') && (at[length] == ',' || !at[length])) return 1;
  return 0;
}

/* The least limit of the process's cgroups and their ancestors. Each line is NUMBER:CONTROLLERS:GROUP. */
static long least_limit(const char *root, const char *controller, long (*limit_of)(const char *, int)) {
  char line[PATH_MAX], folder[PATH_MAX];
  long least = LONG_MAX;
  snprintf(folder, sizeof folder, "%s/proc/self/cgroup", root);
  FILE *file = fopen(folder, "re");
  if (!file) return least;
  while (fgets(line, sizeof line, file)) {
    char *controllers = strchr(line, ':'), *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group) continue;
    *group++ = 0;
    if (*controllers && !lists(controllers, controller)) continue;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
      *end = 0;
      if (snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, group) >= PATH_MAX) continue;
      long limit = limit_of(folder, *controllers);
      if (limit < least) least = limit;
    }
  }
  fclose(file);
  return least;
}

static long usable_cores(const char *root) {
  long cores = physical_cores(root), quota = least_limit(root, "cpu", quota_of), fewer = quota < cores ? quota : cores;
  return fewer > 1 ? fewer : 1;
}
