// max_pool 1x4x4x8 /2 on cuda:sm_90/generic: window(columns=1, lanes=1, threads=128)
// max_pool 1x4x4x8 /2: 1 blocks, 0 bytes of shared memory
extern "C" __global__ void __launch_bounds__(128) task_93681dd15bfd25ef_0(
    const float* __restrict__ b0, float* __restrict__ b1, char* scratch, int* status) {
  const i32 v1 = i32(threadIdx.x) < 31 ? i32(threadIdx.x) : 31;
  const i32 v2 = u32(v1) / 16u;
  const i32 v3 = u32(v1) / 8u;
  const i32 v4 = u32(v3) % 2u;
  const i32 v5 = u32(v1) % 8u;
  float r6;
  r6 = bits_as<float>(0xff800000u);
  for (i32 n7 = 0; n7 < 2; ++n7) {
    const i32 v8 = v2 * 64 + n7 * 32 + v4 * 16 + v5;
    const float v9 = ((const float*)b0)[v8];
    const bool v10 = v9 != v9;
    const bool v11 = r6 < v9;
    const float v12 = v11 ? v9 : r6;
    const float v13 = v10 ? v9 : v12;
    r6 = v13;
    const i32 v14 = v2 * 64 + n7 * 32 + v4 * 16 + v5 + 8;
    const float v15 = ((const float*)b0)[v14];
    const bool v16 = v15 != v15;
    const bool v17 = r6 < v15;
    const float v18 = v17 ? v15 : r6;
    const float v19 = v16 ? v15 : v18;
    r6 = v19;
  }
  const i32 v20 = v2 * 16 + v4 * 8 + v5;
  ((float*)b1)[v20] = float(r6);
}
