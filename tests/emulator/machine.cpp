// A GPU's blocks, warps and threads on one host thread.
//
//   for each block:                     with its shared memory full of NaNs
//     until all threads have ended:
//       for each warp:                  as far as it may go, which is to a barrier
//         until then: run each lane to its next warp operation, then do that operation
//
// So a warp gets as far ahead of the others as barriers allow. With one barrier too few, it reads what they have not
// yet written or overwrites what they have not yet read, in one of the two orders at least.
//
// Fragment layouts are those of the PTX ISA: "Matrix Fragments for mma.m16n8k16 with floating point type",
// "Matrix Fragments for mma.m16n8k8" and "Warp-level matrix load instruction: ldmatrix".
#include "machine.h"

#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cmath>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstring>

emulator::Index threadIdx, blockIdx, blockDim, gridDim;

namespace {

using namespace emulator;

constexpr int LANES = 32, MAX_THREADS = 1024;
constexpr size_t STACK_BYTES = (512 << 10) + 320;  // no power of two, or all stacks would share their cache sets

enum Wait { END, BARRIER, SHUFFLE, LOAD, LOAD_TRANSPOSED, MMA_FLOAT16, MMA_BFLOAT16, MMA_TF32 };
const char* const WAITS[] = {"the kernel's end", "a barrier", "a shuffle", "ldmatrix", "ldmatrix", "mma", "mma", "mma"};

using Context = void* [5];  // for __builtin_setjmp, which unlike swapcontext makes no system call

struct Thread {
  Context start, resume;
  bool exists, running;
  Wait wait;
  int line, mask;
  uint64_t value;
  const char* row;
  uint32_t a[4], b[2];
  float c[4];
};

Thread threads[MAX_THREADS], *current;
Context scheduler, caller;
const Kernel* kernel;
void** arguments;
char* shared;
unsigned shared_bytes;
char message[256];

[[noreturn]] __attribute__((noipa)) void jump(Context to) { __builtin_longjmp(to, 1); }

__attribute__((noipa)) void transfer(Context from, Context to) {
  if (!__builtin_setjmp(from)) jump(to);
}

[[noreturn]] __attribute__((format(printf, 1, 2))) void fail(const char* format, ...) {
  va_list values;
  va_start(values, format);
  int length = snprintf(message, sizeof message, "block %u: ", blockIdx.x);
  vsnprintf(message + length, sizeof message - length, format, values);
  va_end(values);
  jump(caller);
}

void wait_at(Wait wait, int line) {
  current->wait = wait;
  current->line = line;
  transfer(current->resume, scheduler);
}

void fibre() {
  if (!__builtin_setjmp(current->start)) jump(scheduler);
  kernel->entry(arguments);
  current->wait = END;
  current->line = 0;
  jump(scheduler);
}

__attribute__((noipa)) void create(Thread& thread) {
  static char* const stacks = (char*)mmap(nullptr, STACK_BYTES * MAX_THREADS, PROT_READ | PROT_WRITE,
                                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks + (&thread - threads) * STACK_BYTES, 0, STACK_BYTES};
  makecontext(&context, fibre, 0);
  thread.exists = true;
  current = &thread;
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

void advance(int number) {
  current = &threads[number];
  threadIdx.x = number;
  bool running = current->running;
  current->running = true;
  transfer(scheduler, running ? current->resume : current->start);
}

void require_converged(int first, int count, int step) {
  const Thread& one = threads[first];
  for (int number = first; number < first + count; number += step) {
    const Thread& other = threads[number];
    if (other.wait != one.wait || other.line != one.line)
      fail("threads diverge: %d is at %s (line %d), and %d at %s (line %d)", first, WAITS[one.wait], one.line, number,
           WAITS[other.wait], other.line);
  }
}

template <class To, class From> To bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

void shuffle(Thread* warp) {
  uint64_t values[LANES];
  for (int lane = 0; lane < LANES; lane++) values[lane] = warp[lane].value;
  for (int lane = 0; lane < LANES; lane++) warp[lane].value = values[lane ^ warp[lane].mask];
}

// Lanes 8i to 8i + 7 give the rows of matrix i. Four lanes receive one row, or with .trans one column.
void load(Thread* warp, bool transposed) {
  for (int matrix = 0; matrix < 4; matrix++) {
    uint16_t m[8][8];
    for (int row = 0; row < 8; row++) memcpy(m[row], warp[8 * matrix + row].row, sizeof m[row]);
    for (int lane = 0; lane < LANES; lane++) {
      int group = lane >> 2, at = lane % 4 * 2;
      uint32_t low = transposed ? m[at][group] : m[group][at], high = transposed ? m[at + 1][group] : m[group][at + 1];
      warp[lane].a[matrix] = low | high << 16;
    }
  }
}

// Element `i` of a fragment, counted from the low half of its first register.
template <Form form> float element(const uint32_t* registers, int i) {
  if (form == TF32) return bits_as<float>(registers[i] & ~0x1fffu);
  uint16_t bits = registers[i / 2] >> 16 * (i % 2);
  return form == FLOAT16 ? from_float16(bits) : bits_as<float>(uint32_t(bits) << 16);
}

template <Form form> void multiply(Thread* warp) {
  constexpr int DEPTH = form == TF32 ? 8 : 16;
  double a[16][DEPTH], b[DEPTH][8], products[16][8] = {};
  for (int lane = 0; lane < LANES; lane++) {
    int group = lane >> 2, member = lane % 4;
    const Thread& t = warp[lane];
    if (form == TF32) {
      for (int i = 0; i < 4; i++)
        a[i == 0 || i == 2 ? group : group + 8][i < 2 ? member : member + 4] = element<form>(t.a, i);
      for (int i = 0; i < 2; i++) b[i == 0 ? member : member + 4][group] = element<form>(t.b, i);
    } else {
      for (int i = 0; i < 8; i++) {
        int row = i < 2 || (4 <= i && i < 6) ? group : group + 8;
        a[row][member * 2 + (i & 1) + (i < 4 ? 0 : 8)] = element<form>(t.a, i);
      }
      for (int i = 0; i < 4; i++) b[member * 2 + (i & 1) + (i < 2 ? 0 : 8)][group] = element<form>(t.b, i);
    }
  }
  for (int row = 0; row < 16; row++)
    for (int k = 0; k < DEPTH; k++)
      for (int column = 0; column < 8; column++) products[row][column] += a[row][k] * b[k][column];
  for (int lane = 0; lane < LANES; lane++)
    for (int i = 0; i < 4; i++) warp[lane].c[i] += products[(lane >> 2) + (i < 2 ? 0 : 8)][lane % 4 * 2 + (i & 1)];
}

void run_warp(int first, bool backwards) {
  for (Thread* warp = &threads[first];;) {
    for (int lane = 0; lane < LANES; lane++) advance(first + (backwards ? LANES - 1 - lane : lane));
    require_converged(first, LANES, 1);
    switch (warp->wait) {
      case END:
      case BARRIER: return;
      case SHUFFLE: shuffle(warp); break;
      case LOAD: load(warp, false); break;
      case LOAD_TRANSPOSED: load(warp, true); break;
      case MMA_FLOAT16: multiply<FLOAT16>(warp); break;
      case MMA_BFLOAT16: multiply<BFLOAT16>(warp); break;
      case MMA_TF32: multiply<TF32>(warp); break;
    }
  }
}

__attribute__((noipa)) void run_grid(int blocks, int count, bool backwards) {
  if (blocks < 1 || count < 1 || count % LANES || count > MAX_THREADS || count > kernel->max_threads)
    fail("a kernel for at most %d threads cannot run as %d blocks of %d", kernel->max_threads, blocks, count);
  for (int number = 0; number < count; number++)
    if (!threads[number].exists) create(threads[number]);
  for (int block = 0; block < blocks; block++) {
    blockIdx.x = backwards ? blocks - 1 - block : block;
    if (shared_bytes) memset(shared, 0xff, shared_bytes);
    for (int number = 0; number < count; number++) threads[number].running = false;
    do {
      for (int first = 0; first < count; first += LANES) run_warp(backwards ? count - LANES - first : first, backwards);
      require_converged(0, count, LANES);
    } while (threads[0].wait != END);
  }
}

#ifdef __x86_64__
constexpr unsigned FLUSHING = 0x8040;
unsigned float_mode() { return __builtin_ia32_stmxcsr(); }
void set_float_mode(unsigned mode) { __builtin_ia32_ldmxcsr(mode); }
#else
constexpr unsigned FLUSHING = 1 << 24;
unsigned float_mode() { return __builtin_aarch64_get_fpcr(); }
void set_float_mode(unsigned mode) { __builtin_aarch64_set_fpcr(mode); }
#endif

void on_signal(int number) { fail("thread %u: %s", threadIdx.x, strsignal(number)); }

}  // namespace

void emulator_barrier(int line) { wait_at(BARRIER, line); }

unsigned long long emulator_shuffle_xor(unsigned members, unsigned long long value, int mask, int line) {
  if (members != 0xffffffff || mask < 0 || mask >= LANES) fail("line %d: a shuffle must be of one whole warp", line);
  current->value = value;
  current->mask = mask;
  wait_at(SHUFFLE, line);
  return current->value;
}

void emulator_load_matrices(unsigned& r0, unsigned& r1, unsigned& r2, unsigned& r3, const void* row, bool transposed,
                            int line) {
  long offset = (const char*)row - shared;
  if (offset < 0 || offset + 16 > shared_bytes || offset % 16)
    fail("line %d: ldmatrix needs 16 aligned bytes of the %u that are shared, and thread %u points to byte %ld", line,
         shared_bytes, threadIdx.x, offset);
  current->row = (const char*)row;
  wait_at(transposed ? LOAD_TRANSPOSED : LOAD, line);
  r0 = current->a[0], r1 = current->a[1], r2 = current->a[2], r3 = current->a[3];
}

void emulator_mma(Form form, float& c0, float& c1, float& c2, float& c3, unsigned a0, unsigned a1, unsigned a2,
                  unsigned a3, unsigned b0, unsigned b1, int line) {
  Thread& t = *current;
  t.a[0] = a0, t.a[1] = a1, t.a[2] = a2, t.a[3] = a3, t.b[0] = b0, t.b[1] = b1;
  t.c[0] = c0, t.c[1] = c1, t.c[2] = c2, t.c[3] = c3;
  wait_at(Wait(MMA_FLOAT16 + form), line);
  c0 = t.c[0], c1 = t.c[1], c2 = t.c[2], c3 = t.c[3];
}

char* block_memory() { return shared; }

float from_float16(unsigned short x) {
  uint32_t exponent = x >> 10 & 31, fraction = x & 1023;
  float size = exponent == 31 ? (fraction ? NAN : INFINITY)
               : exponent     ? bits_as<float>((exponent + 112) << 23 | fraction << 13)
                              : fraction * 0x1p-24f;
  return x >> 15 ? -size : size;
}

// cvt.rn: to nearest, ties to even.
unsigned short to_float16(float x) {
  if (std::isnan(x)) return 0x7fff;
  unsigned sign = std::signbit(x) << 15;
  float size = std::fabs(x);
  if (size >= 65520) return sign | 0x7c00;
  int exponent = size < 0x1p-14f ? -14 : std::ilogb(size);
  return sign | (((exponent + 14) << 10) + int(std::nearbyint(std::ldexp(size, 10 - exponent))));
}

// cvt.rna: to nearest, ties away from zero.
unsigned to_tf32(float x) { return std::isnan(x) ? 0x7fffe000 : (bits_as<uint32_t>(x) + 0x1000) & ~0x1fffu; }

const char* emulator_launch(const Kernel* kernel_, void** arguments_, unsigned blocks, unsigned count, char* shared_,
                            unsigned shared_bytes_, bool backwards) {
  kernel = kernel_, arguments = arguments_, shared = shared_, shared_bytes = shared_bytes_;
  blockIdx = {}, blockDim = {count, 1, 1}, gridDim = {blocks, 1, 1};
  static unsigned mode;
  mode = float_mode();
  set_float_mode(kernel->flushes ? mode | FLUSHING : mode & ~FLUSHING);
  message[0] = 0;
  if (!__builtin_setjmp(caller)) run_grid(blocks, count, backwards);
  set_float_mode(mode);
  return message[0] ? message : nullptr;
}

const char* emulator_launch_guarded(const Kernel* kernel_, void** arguments_, unsigned blocks, unsigned count,
                                    char* shared_, unsigned shared_bytes_, bool backwards) {
  constexpr int SIGNALS[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE};
  struct sigaction ours = {}, theirs[NSIG];
  ours.sa_handler = on_signal;
  ours.sa_flags = SA_NODEFER;  // the handler never returns
  for (int each : SIGNALS) sigaction(each, &ours, &theirs[each]);
  const char* problem = emulator_launch(kernel_, arguments_, blocks, count, shared_, shared_bytes_, backwards);
  for (int each : SIGNALS) sigaction(each, &theirs[each], nullptr);
  return problem;
}
