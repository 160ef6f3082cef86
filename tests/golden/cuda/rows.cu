// reduce_sum 4x32 on cuda:sm_90/generic: rows(lanes=1, team=32, threads=128)
// reduce_sum 4x32: 1 blocks, 0 bytes of shared memory
extern "C" __global__ void __launch_bounds__(128) task_58dce24aedee84f5_0(
    const float* __restrict__ b0, float* __restrict__ b1, char* scratch, int* status) {
  const i32 v1 = u32(i32(threadIdx.x)) / 32u;
  float r2;
  r2 = 0.0f;
  const i32 v3 = u32(i32(threadIdx.x)) % 32u;
  const i32 v4 = v1 * 32 + v3;
  const float v5 = ((const float*)b0)[v4];
  const float v6 = v5 + r2;
  r2 = v6;
  float r7;
  r7 = r2;
  const float v8 = __shfl_xor_sync(0xffffffff, float(r7), 1);
  const float v9 = r7 + v8;
  float r10;
  r10 = v9;
  const float v11 = __shfl_xor_sync(0xffffffff, float(r10), 2);
  const float v12 = r10 + v11;
  float r13;
  r13 = v12;
  const float v14 = __shfl_xor_sync(0xffffffff, float(r13), 4);
  const float v15 = r13 + v14;
  float r16;
  r16 = v15;
  const float v17 = __shfl_xor_sync(0xffffffff, float(r16), 8);
  const float v18 = r16 + v17;
  float r19;
  r19 = v18;
  const float v20 = __shfl_xor_sync(0xffffffff, float(r19), 16);
  const float v21 = r19 + v20;
  float r22;
  r22 = v21;
  const bool v23 = i64(v3) < i64(1ull);
  if (v23) {
    ((float*)b1)[v1] = float(r22);
  }
}
