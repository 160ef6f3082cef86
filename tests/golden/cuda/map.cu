// add+relu 4x20 on cuda:sm_90/generic: map(lanes=4, threads=128, vectors=1)
// add+relu 4x20: 1 blocks, 0 bytes of shared memory
extern "C" __global__ void __launch_bounds__(128) task_b60cadf65626e0c9_0(
    const float* __restrict__ b0, const float* __restrict__ b1, float* __restrict__ b2, char* scratch, int* status) {
  const i32 v1 = i32(threadIdx.x) < 19 ? i32(threadIdx.x) : 19;
  const i32 v2 = v1 * 4;
  const Vector<float, 4> v3 = *(const Vector<float, 4>*)(((const float*)b0) + v2);
  const i32 v4 = u32(v1) % 5u;
  const i32 v5 = v4 * 4;
  const Vector<float, 4> v6 = *(const Vector<float, 4>*)(((const float*)b1) + v5);
  const float v7 = v3.lane[0] + v6.lane[0];
  const float v8 = v3.lane[1] + v6.lane[1];
  const float v9 = v3.lane[2] + v6.lane[2];
  const float v10 = v3.lane[3] + v6.lane[3];
  const bool v11 = v7 < 0.0f;
  const bool v12 = v8 < 0.0f;
  const bool v13 = v9 < 0.0f;
  const bool v14 = v10 < 0.0f;
  const float v15 = v11 ? 0.0f : v7;
  const float v16 = v12 ? 0.0f : v8;
  const float v17 = v13 ? 0.0f : v9;
  const float v18 = v14 ? 0.0f : v10;
  *(Vector<float, 4>*)(((float*)b2) + v2) = Vector<float, 4>{{float(v15), float(v16), float(v17), float(v18)}};
}
