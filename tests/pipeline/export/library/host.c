/* What a program that loads dense.so may rely on. The argument names one of the checks. */
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <float.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dense.h"

#define EVENTUALLY(condition) while (!(condition)) usleep(1000)
#define FIND(name) (*(void **)&name = dlsym(library, "dense_" #name))

static void *library;
static dense_status (*create)(dense_model **, int, const char **);
static dense_status (*run)(dense_model *, int, const void *const *, void *const *, const char **);
static dense_status (*run_sized)(dense_model *, const int64_t *, size_t, const void *const *, void *const *,
                                 const char **);
static void (*destroy)(dense_model *);
static float x[40 * 96], y[40 * 80], first[40 * 80];

static void load(void) {
  library = dlopen("./dense.so", RTLD_NOW);
  assert(library && FIND(create) && FIND(run) && FIND(run_sized) && FIND(destroy));
}

static dense_model *model_with(int threads) {
  dense_model *model;
  assert(create(&model, threads, NULL) == DENSE_OK);
  return model;
}

static void run_into(dense_model *model, float *output) {
  assert(run(model, 1, (const void *[]){x}, (void *[]){output}, NULL) == DENSE_OK);
}

static void run_and_compare(dense_model *model) {
  memset(y, 0, sizeof y);
  run_into(model, y);
  assert(!memcmp(y, first, sizeof y));
}

static dense_status run_rows(dense_model *model, int64_t rows, const float *input, float *output) {
  return run_sized(model, (int64_t[]){rows, 96}, 2, (const void *[]){input}, (void *[]){output}, NULL);
}

static int lines_with(const char *path, const char *text) {
  char line[4096];
  int count = 0;
  FILE *file = fopen(path, "r");
  while (file && fgets(line, sizeof line, file)) count += strstr(line, text) != NULL;
  if (file) fclose(file);
  return count;
}

static int threads_with(const char *text) {
  int count = 0;
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *task; (task = readdir(tasks));) {
    char path[300];
    sprintf(path, "/proc/self/task/%s/status", task->d_name);
    count += task->d_name[0] != '.' && lines_with(path, text);
  }
  closedir(tasks);
  return count;
}

static int threads(void) { return threads_with("State:"); }

static void unloading(void) {
  int mappings = 0;
  for (int turn = 0; turn < 20; turn++) {
    dense_model *model = model_with(3), *other = model_with(2);
    run_and_compare(model);
    assert(threads() == 3);
    destroy(model);
    run_and_compare(other);
    destroy(other);
    dlclose(library); /* at once, when a worker would still be spinning */
    EVENTUALLY(threads() == 1);
    assert(!lines_with("/proc/self/maps", "dense.so"));
    if (turn == 1) mappings = lines_with("/proc/self/maps", "");
    load();
  }
  dlclose(library);
  assert(lines_with("/proc/self/maps", "") == mappings);
}

static void sleeping(void) {
  run_and_compare(model_with(3));
  EVENTUALLY(threads_with("(sleeping)") == 2);
}

static void forking(void) {
  dense_model *model = model_with(2);
  run_and_compare(model);
  for (int runs = 0, status; runs < 2; runs++) {
    if (!fork()) {
      if (runs) run_and_compare(model);
      assert(threads() == 1 + runs);
      destroy(model);
      _exit(0);
    }
    assert(wait(&status) > 0 && !status);
  }
  run_and_compare(model);
}

static void floating(void) {
  volatile float least = FLT_MIN;
  fesetround(FE_UPWARD);
  feclearexcept(FE_ALL_EXCEPT);
  feenableexcept(FE_INEXACT); /* which every model raises */
  run_and_compare(model_with(2));
  assert(run_rows(model_with(2), 39, x, y) == DENSE_OK);
  fedisableexcept(FE_INEXACT);
  assert(least / 2 > 0 && least + 1 > 1);
}

static void signalling(void) {
  sigset_t wanted, before;
  int received;
  run_and_compare(model_with(2));
  sigemptyset(&wanted), sigaddset(&wanted, SIGTERM);
  sigprocmask(SIG_BLOCK, &wanted, &before);
  kill(getpid(), SIGTERM); /* ends the process if any thread takes it */
  assert(!sigismember(&before, SIGTERM) && !sigwait(&wanted, &received));
}

static void pinning(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  assert(!sched_setaffinity(0, sizeof one, &one));
  run_and_compare(model_with(0));
  assert(threads() == 1);
}

static void starving(void) {
  dense_model *model = model_with(2), *none = model;
  const char *message;
  static float many[9000 * 96], results[9000 * 80];
  setrlimit(RLIMIT_AS, &(struct rlimit){0, 0});
  assert(create(&none, 1, &message) == DENSE_OUT_OF_MEMORY && !none && strstr(message, "no memory"));
  assert(run_rows(model, 9000, many, results) == DENSE_OUT_OF_MEMORY);
  run_and_compare(model); /* alone, since no thread can start */
}

int main(int count, char **arguments) {
  for (size_t at = 0; at < sizeof x / sizeof *x; at++) x[at] = (float)(at % 17) / 7 - 1;
  load();
  dense_model *model = model_with(1);
  run_into(model, first);
  destroy(model);
#define CHECK(name) if (!strcmp(arguments[count - 1], #name)) return name(), 0
  CHECK(unloading);
  CHECK(sleeping);
  CHECK(forking);
  CHECK(floating);
  CHECK(signalling);
  CHECK(pinning);
  CHECK(starving);
  return 1;
}
