/* A user of the model STEERED in tests/support/c_libraries.py. The argument names one of the checks. */
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net.h"

#define THREADS 4
#define CALLS 12

static net_model *model;

/* `noise` receives the first two numbers of it, if there are so many. */
static net_status checked(int64_t size, float sign, int64_t turns, int64_t length, uint64_t *noise) {
  float *x = malloc(size * sizeof *x);
  for (int at = 0; at < size; at++) x[at] = sign * (at + 1);
  net_result results[NET_OUTPUTS];
  const char *message;
  net_status status = net_run_alloc(model, &size, 1, (const void *[]){x, &turns, &length}, results, &message);
  assert(!*message == (status == NET_OK));
  if (status == NET_OK) {
    const float *all = results[0].data, *picked = results[1].data, *drawn = results[2].data;
    const int counts = size && sign > 0;
    assert(results[0].shape.sizes[0] == size * (turns + 1) && results[1].shape.sizes[0] == (counts ? length : size));
    for (size_t at = 0; at < results[0].shape.elements; at++) assert(all[at] == x[at % size] * (1 << at / size));
    for (size_t at = 0; at < results[1].shape.elements; at++) assert(picked[at] == (counts ? at : -x[at]));
    for (int at = 0; at < size; at++) assert(drawn[at] >= 0 && drawn[at] < 1);
    if (noise && size > 1) memcpy(noise, drawn, sizeof *noise);
    net_free_results(results);
  }
  for (int at = 0; at < NET_OUTPUTS; at++) assert(!results[at].data);
  net_free_results(results);
  free(x);
  return status;
}

static void *call(void *noises) {
  const int64_t sizes[] = {3, 7, 40, 300};
  for (int turn = 0; turn < CALLS; turn++) {
    uint64_t *noise = (uint64_t *)noises + turn;
    assert(checked(sizes[turn % 4], turn % 3 ? 1 : -1, turn * 7 % 20, turn * turn * 50, noise) == NET_OK);
    assert(checked(turn % 2, 1, turn, turn, NULL) == NET_OK);
    assert(checked(sizes[turn % 4], 1, 2, INT64_C(1) << 40, NULL) == NET_BAD_DATA);
  }
  return NULL;
}

static void threads(void) {
  uint64_t noises[THREADS * CALLS];
  pthread_t all[THREADS];
  call(noises); /* alone, so that it gets its worker */
  for (int at = 0; at < THREADS; at++) pthread_create(&all[at], NULL, call, noises + at * CALLS);
  for (int at = 0; at < THREADS; at++) pthread_join(all[at], NULL);
  for (int at = 0; at < THREADS * CALLS; at++)
    for (int other = 0; other < at; other++) assert(noises[at] != noises[other]);
}

static void forking(void) {
  uint64_t ours, theirs;
  int ends[2], status;
  assert(checked(3, 1, 1, 1, &ours) == NET_OK && !pipe(ends));
  pid_t child = fork();
  assert(checked(3, 1, 9, 900, &ours) == NET_OK);
  if (!child) _exit(write(ends[1], &ours, sizeof ours) != sizeof ours);
  assert(wait(&status) > 0 && !status && read(ends[0], &theirs, sizeof theirs) == sizeof theirs && ours != theirs);
}

static long mapped_pages(void) {
  long pages;
  FILE *file = fopen("/proc/self/statm", "r");
  assert(fscanf(file, "%ld", &pages) == 1);
  fclose(file);
  return pages;
}

static void starving(void) {
  assert(checked(3, 1, 1, 1, NULL) == NET_OK);
  const long before = mapped_pages();
  const rlim_t most = before * sysconf(_SC_PAGESIZE) + (32 << 20);
  assert(!setrlimit(RLIMIT_AS, &(struct rlimit){most, most}));
  assert(checked(3, 1, 1, 1 << 26, NULL) == NET_OUT_OF_MEMORY);       /* for a block */
  assert(checked(3, 1, 1, 5 << 20, NULL) == NET_OUT_OF_MEMORY);       /* for the output */
  assert(checked(1 << 16, 1, 1 << 30, 1, NULL) == NET_OUT_OF_MEMORY); /* after many turns */
  assert(mapped_pages() < before + 1024);
  assert(checked(3, 1, 5, 1000, NULL) == NET_OK);
}

/* Blocks are mappings, whose leaks valgrind does not report. */
static void unmapping(void) {
  long pages = 0;
  for (int turn = 0; turn < 8; turn++) {
    assert(checked(300, 1, 3, 10, NULL) == NET_OK && checked(40, 1, 20, 2000, NULL) == NET_OK);
    assert(checked(300, 1, 21, 4000, NULL) == NET_OK);
    net_destroy(model);
    assert(net_create(&model, 2, NULL) == NET_OK);
    if (turn == 2) pages = mapped_pages();
  }
  assert(mapped_pages() == pages);
}

int main(int count, char **arguments) {
  assert(net_create(&model, 2, NULL) == NET_OK);
#define CHECK(name) if (!strcmp(arguments[count - 1], #name)) name(), puts("right")
  CHECK(threads);
  CHECK(forking);
  CHECK(starving);
  CHECK(unmapping);
  net_destroy(model);
  net_free_results(NULL);
  return 0;
}
