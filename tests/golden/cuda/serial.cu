// cumsum 4x8 on cuda:sm_90/generic: serial(across=True, block=1, parallel=True, vectors=1)
// cumsum 4x8: 1 blocks, 0 bytes of shared memory
extern "C" __global__ void __launch_bounds__(32) task_c23c358e90962c98_0(
    const float* __restrict__ b0, float* __restrict__ b1, char* scratch, int* status) {
  const i64 v1 = u64(i64(32)) - u64(i64(1ull));
  const i64 v2 = u64((i64(blockIdx.x) * 32 + threadIdx.x)) * u64(i64(2ull));
  const i64 v3 = u64(v1) + u64(v2);
  const i64 v4 = i64(32) == 0 ? 0 : i64(32) == -1 ? 0 - u64(v3) : u64(v3 / i64(32));
  const i32 v5 = v4;
  const i64 v6 = u64((i64(blockIdx.x) * 32 + threadIdx.x)) + u64(i64(1ull));
  const i64 v7 = u64(v6) * u64(i64(2ull));
  const i64 v8 = u64(v1) + u64(v7);
  const i64 v9 = i64(32) == 0 ? 0 : i64(32) == -1 ? 0 - u64(v8) : u64(v8 / i64(32));
  const i32 v10 = v9;
  #pragma unroll 1
  for (i32 n11 = v5; n11 < v10; ++n11) {
    float r12, r13, r14, r15;
    r12 = 0.0f; r13 = 0.0f; r14 = 0.0f; r15 = 0.0f;
    for (i32 n16 = 0; n16 < 4; ++n16) {
      const i32 v17 = n16 * 8 + n11 * 4;
      const Vector<float, 4> v18 = *(const Vector<float, 4>*)(((const float*)b0) + v17);
      const float v19 = r12 + v18.lane[0];
      const float v20 = r13 + v18.lane[1];
      const float v21 = r14 + v18.lane[2];
      const float v22 = r15 + v18.lane[3];
      float r23, r24, r25, r26;
      r23 = v19; r24 = v20; r25 = v21; r26 = v22;
      *(Vector<float, 4>*)(((float*)b1) + v17) = Vector<float, 4>{{float(r23), float(r24), float(r25), float(r26)}};
      r12 = r23; r13 = r24; r14 = r25; r15 = r26;
    }
  }
}
