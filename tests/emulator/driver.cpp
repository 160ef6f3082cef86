// `driver LIBRARY`: runs the jobs on its input under AddressSanitizer, each forwards and then backwards.
//
// A job is, in 64-bit words: the number of buffers; for each its size, whether it may be written, and its bytes; the
// number of launches; for each its symbol (length, then bytes), blocks, threads, shared bytes, number of arguments
// and their buffers. After each order, the writable buffers go to the output.
#include <dlfcn.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "machine.h"

namespace {

constexpr size_t GUARD = 64 << 20;  // so that an access far beyond one buffer does not land in another

[[noreturn]] void fail(const char* where, const char* problem) {
  fprintf(stderr, "%s: %s\n", where, problem);
  _exit(1);
}

char* bytes(size_t size) {
  char* data = (char*)calloc(size + 1, 1);
  if (fread(data, 1, size, stdin) != size) fail("input", "it ends early");
  return data;
}

uint64_t word() { return *(uint64_t*)bytes(8); }

// Exactly `size` bytes, aligned to `alignment` and to no more.
struct Allocation {
  char *pages, *data;
  size_t span;

  void open(size_t size, size_t alignment) {
    size_t page = getpagesize();
    span = (alignment + size + page) / page * page;
    pages = (char*)mmap(nullptr, span + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) fail("mmap", "no memory");
    pages += GUARD;
    data = pages + alignment;
    allow(PROT_READ | PROT_WRITE);
    __asan_poison_memory_region(pages, alignment);
    __asan_poison_memory_region(data + size, span - alignment - size);
  }

  void allow(int access) { mprotect(pages, span, access); }

  void close() {
    __asan_unpoison_memory_region(pages, span);
    munmap(pages - GUARD, span + 2 * GUARD);
  }
};

struct Buffer {
  size_t size;
  bool writable;
  char* initial;
  Allocation memory;
};

struct Launch {
  const char* symbol;
  unsigned blocks, threads, shared_bytes, count;
  void** arguments;
};

void run(void* library, const Launch& launch, bool backwards) {
  auto kernel = (const emulator::Kernel*)dlsym(library, launch.symbol);
  if (!kernel) fail(launch.symbol, "there is no such kernel");
  if (strlen((const char*)kernel->sizes) != launch.count) fail(launch.symbol, "it takes another number of arguments");
  Allocation shared;
  shared.open(launch.shared_bytes, 128);
  const char* problem = emulator_launch(kernel, launch.arguments, launch.blocks, launch.threads, shared.data,
                                        launch.shared_bytes, backwards);
  if (problem) fail(launch.symbol, problem);
  shared.close();
}

void run_job(void* library) {
  size_t count = word();
  Buffer* buffers = (Buffer*)calloc(count, sizeof(Buffer));
  for (Buffer* each = buffers; each < buffers + count; each++) {
    each->size = word(), each->writable = word(), each->initial = bytes(each->size);
    each->memory.open(each->size, 16);
    memcpy(each->memory.data, each->initial, each->size);
    if (!each->writable) each->memory.allow(PROT_READ);
  }
  size_t steps = word();
  Launch* launches = (Launch*)calloc(steps, sizeof(Launch));
  for (Launch* each = launches; each < launches + steps; each++) {
    each->symbol = bytes(word());
    each->blocks = word(), each->threads = word(), each->shared_bytes = word(), each->count = word();
    each->arguments = (void**)calloc(each->count, sizeof(void*));
    for (unsigned i = 0; i < each->count; i++) each->arguments[i] = &buffers[word()].memory.data;
  }
  for (int backwards = 0; backwards < 2; backwards++) {
    for (size_t step = 0; step < steps; step++) run(library, launches[step], backwards);
    for (Buffer* each = buffers; each < buffers + count; each++) {
      if (!each->writable) continue;
      fwrite(each->memory.data, 1, each->size, stdout);
      memcpy(each->memory.data, each->initial, each->size);
    }
  }
  fflush(stdout);
  for (Buffer* each = buffers; each < buffers + count; each++) each->memory.close();
}

}  // namespace

// A report's own stack trace would stop at the fibre's start, and say nothing of the thread.
extern "C" void __asan_on_error() { fprintf(stderr, "block %u, thread %u:\n", blockIdx.x, threadIdx.x); }
extern "C" const char* __asan_default_options() { return "detect_leaks=0:print_legend=0:handle_sigill=1"; }

int main(int, char** argv) {
  void* library = dlopen(argv[1], RTLD_NOW);
  if (!library) fail(argv[1], dlerror());
  for (size_t jobs = word(); jobs; jobs--) run_job(library);
}
