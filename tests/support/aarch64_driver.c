// Calls one function through the generated thread pool. Arguments: the library, the threads, the bytes of scratch, the
// symbols with commas between them, then a file for each buffer, which is read before the call and written after it.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int64_t tuneline_run(const int64_t *steps, void **slots, void *scratch, int64_t threads, int64_t *stamps);

int main(int argc, char **argv) {
  void *library = dlopen(argv[1], RTLD_NOW), *slots[64];
  int64_t count = argc - 5, steps[1024] = {count}, *step = steps + 1;
  for (int i = 0; i < count; i++) {
    int file = open(argv[5 + i], O_RDWR);
    slots[i] = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  for (char *symbol = strtok(argv[4], ","); symbol; symbol = strtok(NULL, ",")) {
    if (!(*step++ = (int64_t)dlsym(library, symbol))) return 2;
    *step++ = count;
    for (int i = 0; i < count; i++) *step++ = i;
  }
  size_t bytes = atol(argv[3]) + 64;
  return tuneline_run(steps, slots, memset(aligned_alloc(64, bytes), 0xFF, bytes), atol(argv[2]), NULL) != 0;
}
