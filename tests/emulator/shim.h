// What NVRTC has built in, and the prelude's hardware part, for g++.
#include "machine.h"

#define __global__
#define __device__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)

extern "C" void* memcpy(void*, const void*, __SIZE_TYPE__) noexcept;

// As in CUDA, a float argument gives a float result under either name.
#define MATHS(name, floats, doubles, arguments) \
  extern "C" float name##f floats noexcept;     \
  extern "C" double name doubles noexcept;      \
  __forceinline__ float name floats { return name##f arguments; }
#define UNARY(name) MATHS(name, (float x), (double x), (x))
UNARY(sqrt) UNARY(fabs) UNARY(rint) UNARY(floor) UNARY(ceil) UNARY(trunc)
MATHS(fmod, (float x, float y), (double x, double y), (x, y))
MATHS(fma, (float x, float y, float z), (double x, double y, double z), (x, y, z))
#undef UNARY
#undef MATHS

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }

#define __syncthreads() emulator_barrier(__LINE__)

template <class T> T __shfl_xor_sync(unsigned members, T value, int mask, int line = __builtin_LINE()) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "a shuffle moves 32 or 64 bits");
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits = emulator_shuffle_xor(members, bits, mask, line);
  memcpy(&value, &bits, sizeof value);
  return value;
}

#define load_matrices(...) emulator_load_matrices(__VA_ARGS__, false, __LINE__)
#define load_matrices_transposed(...) emulator_load_matrices(__VA_ARGS__, true, __LINE__)
#define mma_float16(...) emulator_mma(emulator::FLOAT16, __VA_ARGS__, __LINE__)
#define mma_bfloat16(...) emulator_mma(emulator::BFLOAT16, __VA_ARGS__, __LINE__)
#define mma_tf32(...) emulator_mma(emulator::TF32, __VA_ARGS__, __LINE__)

namespace emulator {

template <class T> constexpr unsigned char SIZE = sizeof(T);
template <class T> constexpr unsigned char SIZE<T*> = POINTER;

template <int... I> struct Numbers {};
template <auto function> struct Entry;
template <class... A, void (*function)(A...)> struct Entry<function> {
  static constexpr unsigned char sizes[] = {SIZE<A>..., 0};
  template <int... I> __attribute__((no_sanitize("address", "undefined"))) static void spread(void** a, Numbers<I...>) {
    function(*(A*)a[I]...);
  }
  static void call(void** arguments) { spread(arguments, Numbers<__integer_pack(int(sizeof...(A)))...>()); }
};

}  // namespace emulator

#define EXPORT_KERNEL(name, function, max_threads, flushes)                                            \
  extern "C" __attribute__((visibility("default"))) const emulator::Kernel name = {                    \
      emulator::Entry<function>::call, max_threads, emulator::Entry<function>::sizes, flushes};
