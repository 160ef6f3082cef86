// Tuneline's kernels need no header but this.

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

// One aligned access to N elements.
template <class T, int N> struct alignas(sizeof(T) * N) Vector { T lane[N]; };

template <class To, class From> __device__ __forceinline__ To bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// What only the hardware can do. A host compiler must be given these by whoever runs the kernels there.
#ifdef __CUDACC__

__device__ __forceinline__ char* block_memory() {
  extern __shared__ __align__(128) char memory[];
  return memory;
}

__device__ __forceinline__ float from_float16(u16 x) {
  float y;
  asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
  return y;
}

__device__ __forceinline__ u16 to_float16(float x) {
  u16 y;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
  return y;
}

__device__ __forceinline__ u32 to_tf32(float x) {
  u32 y;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(y) : "f"(x));
  return y;
}

// Four 8x8 matrices of 16-bit elements. Lane `8 * i + r` points to row `r` of matrix `i`, in shared memory.
#define LOAD_MATRICES(name, modifier)                                                        \
  __device__ __forceinline__ void name(u32& r0, u32& r1, u32& r2, u32& r3, const void* row) { \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(r0), "=r"(r1), "=r"(r2), "=r"(r3)                                    \
                 : "r"((u32)__cvta_generic_to_shared(row))                                   \
                 : "memory");                                                                \
  }
LOAD_MATRICES(load_matrices, "")
LOAD_MATRICES(load_matrices_transposed, ".trans")

// A warp adds the product of a 16-row and an 8-column fragment, 32 bytes deep, to its totals.
#define MMA(name, form)                                                                                    \
  __device__ __forceinline__ void name(float& c0, float& c1, float& c2, float& c3, u32 a0, u32 a1, u32 a2, \
                                       u32 a3, u32 b0, u32 b1) {                                           \
    asm volatile("mma.sync.aligned." form ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)                                                  \
                 : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));                                  \
  }
MMA(mma_float16, "m16n8k16.row.col.f32.f16.f16")
MMA(mma_bfloat16, "m16n8k16.row.col.f32.bf16.bf16")
MMA(mma_tf32, "m16n8k8.row.col.f32.tf32.tf32")

#endif
