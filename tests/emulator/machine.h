// What kernels, the machine and its callers share. No system header is included, for g++ would parse it every time.
#pragma once

namespace emulator {

struct Index { unsigned x, y, z; };

constexpr unsigned char POINTER = 255;

struct Kernel {
  void (*entry)(void** arguments);  // as for cuLaunchKernel, each points to a value
  int max_threads;
  const unsigned char* sizes;  // of the parameters, or POINTER, ending in 0
  bool flushes;                // denormals count as zero
};

enum Form { FLOAT16, BFLOAT16, TF32 };

}  // namespace emulator

extern "C" {

extern emulator::Index threadIdx, blockIdx, blockDim, gridDim;

// `line` tells apart two operations of one kind, so that threads which wait at different ones are found out.
void emulator_barrier(int line);
unsigned long long emulator_shuffle_xor(unsigned members, unsigned long long value, int mask, int line);
void emulator_load_matrices(unsigned& r0, unsigned& r1, unsigned& r2, unsigned& r3, const void* row, bool transposed,
                            int line);
void emulator_mma(emulator::Form form, float& c0, float& c1, float& c2, float& c3, unsigned a0, unsigned a1,
                  unsigned a2, unsigned a3, unsigned b0, unsigned b1, int line);

char* block_memory();
float from_float16(unsigned short x);
unsigned short to_float16(float x);
unsigned to_tf32(float x);

// Run a grid, and return what went wrong or null. `backwards` reverses the order of blocks, warps and lanes.
const char* emulator_launch(const emulator::Kernel* kernel, void** arguments, unsigned blocks, unsigned threads,
                            char* shared, unsigned shared_bytes, bool backwards);

// The same, for a caller that has no sanitiser and must outlive a kernel's fault.
const char* emulator_launch_guarded(const emulator::Kernel* kernel, void** arguments, unsigned blocks,
                                    unsigned threads, char* shared, unsigned shared_bytes, bool backwards);
}
