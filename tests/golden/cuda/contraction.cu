// matmul 32x16 * 16x32 on cuda:sm_90/generic: contraction(columns=4, depth=8, rows=4, split=1, warps_across=1, warps_down=2)
// matmul 32x16 * 16x32: 1 blocks, 4608 bytes of shared memory
extern "C" __global__ void __launch_bounds__(64, 1) task_4670ac4878406f1a_0(
    const float* __restrict__ b0, const float* __restrict__ b1, float* __restrict__ b2, char* scratch, int* status) {
  char* const block0 = block_memory() + 0;
  char* const block2304 = block_memory() + 2304;
  const i32 v1 = u32(i32(threadIdx.x)) / 2u;
  const i32 v2 = u32(i32(threadIdx.x)) % 8u;
  float r3, r4, r5, r6;
  r3 = 0.0f; r4 = 0.0f; r5 = 0.0f; r6 = 0.0f;
  float r7, r8, r9, r10;
  r7 = 0.0f; r8 = 0.0f; r9 = 0.0f; r10 = 0.0f;
  float r11, r12, r13, r14;
  r11 = 0.0f; r12 = 0.0f; r13 = 0.0f; r14 = 0.0f;
  float r15, r16, r17, r18;
  r15 = 0.0f; r16 = 0.0f; r17 = 0.0f; r18 = 0.0f;
  const i32 v19 = u32(i32(threadIdx.x)) % 2u;
  const i32 v20 = v1 * 16 + v19 * 4;
  const Vector<float, 4> v21 = *(const Vector<float, 4>*)(((const float*)b0) + v20);
  float r22, r23, r24, r25;
  r22 = v21.lane[0]; r23 = v21.lane[1]; r24 = v21.lane[2]; r25 = v21.lane[3];
  const i32 v26 = u32(i32(threadIdx.x)) / 8u;
  const i32 v27 = v26 * 32 + v2 * 4;
  const Vector<float, 4> v28 = *(const Vector<float, 4>*)(((const float*)b1) + v27);
  float r29, r30, r31, r32;
  r29 = v28.lane[0]; r30 = v28.lane[1]; r31 = v28.lane[2]; r32 = v28.lane[3];
  const i32 v33 = i32(threadIdx.x) * 144 + v1 * -287 + 0 * 36;
  const i32 v34 = i32(threadIdx.x) * 144 + v1 * -287 + 1 * 36;
  const i32 v35 = i32(threadIdx.x) * 144 + v1 * -287 + 2 * 36;
  const i32 v36 = i32(threadIdx.x) * 144 + v1 * -287 + 3 * 36;
  ((float*)block0)[v33] = float(r22);
  ((float*)block0)[v34] = float(r23);
  ((float*)block0)[v35] = float(r24);
  ((float*)block0)[v36] = float(r25);
  const i32 v37 = v26 * 4 + i32(threadIdx.x) * 4;
  *(Vector<float, 4>*)(((float*)block2304) + v37) = Vector<float, 4>{{float(r29), float(r30), float(r31), float(r32)}};
  #pragma unroll 1
  for (i32 n38 = 0; n38 < 2; ++n38) {
    __syncthreads();
    const bool v39 = i64(n38) < i64(1ull);
    if (v39) {
      const i32 v40 = v1 * 16 + v19 * 4 + 8;
      const Vector<float, 4> v41 = *(const Vector<float, 4>*)(((const float*)b0) + v40);
      r22 = v41.lane[0]; r23 = v41.lane[1]; r24 = v41.lane[2]; r25 = v41.lane[3];
      const i32 v42 = v26 * 32 + v2 * 4 + 256;
      const Vector<float, 4> v43 = *(const Vector<float, 4>*)(((const float*)b1) + v42);
      r29 = v43.lane[0]; r30 = v43.lane[1]; r31 = v43.lane[2]; r32 = v43.lane[3];
    }
    #pragma unroll
    for (i32 n44 = 0; n44 < 8; ++n44) {
      const i32 v45 = u32(i32(threadIdx.x)) / 32u;
      const i32 v46 = u32(i32(threadIdx.x)) % 32u;
      const i32 v47 = u32(v46) / 8u;
      const i32 v48 = n38 * 288 + n44 * 36 + v45 * 16 + v47 * 4;
      const Vector<float, 4> v49 = *(Vector<float, 4>*)(((float*)block0) + v48);
      float r50, r51, r52, r53;
      r50 = v49.lane[0]; r51 = v49.lane[1]; r52 = v49.lane[2]; r53 = v49.lane[3];
      const i32 v54 = u32(v46) % 8u;
      const i32 v55 = n38 * 288 + n44 * 36 + v54 * 4;
      const Vector<float, 4> v56 = *(Vector<float, 4>*)(((float*)block2304) + v55);
      float r57, r58, r59, r60;
      r57 = v56.lane[0]; r58 = v56.lane[1]; r59 = v56.lane[2]; r60 = v56.lane[3];
      const float v61 = fmaf(r50, r57, r3);
      const float v62 = fmaf(r50, r58, r4);
      const float v63 = fmaf(r50, r59, r5);
      const float v64 = fmaf(r50, r60, r6);
      r3 = v61; r4 = v62; r5 = v63; r6 = v64;
      const float v65 = fmaf(r51, r57, r7);
      const float v66 = fmaf(r51, r58, r8);
      const float v67 = fmaf(r51, r59, r9);
      const float v68 = fmaf(r51, r60, r10);
      r7 = v65; r8 = v66; r9 = v67; r10 = v68;
      const float v69 = fmaf(r52, r57, r11);
      const float v70 = fmaf(r52, r58, r12);
      const float v71 = fmaf(r52, r59, r13);
      const float v72 = fmaf(r52, r60, r14);
      r11 = v69; r12 = v70; r13 = v71; r14 = v72;
      const float v73 = fmaf(r53, r57, r15);
      const float v74 = fmaf(r53, r58, r16);
      const float v75 = fmaf(r53, r59, r17);
      const float v76 = fmaf(r53, r60, r18);
      r15 = v73; r16 = v74; r17 = v75; r18 = v76;
    }
    if (v39) {
      const i32 v77 = n38 + 1;
      const i32 v78 = u32(v77) / 2u;
      const i32 v79 = n38 * 288 + v78 * -576 + i32(threadIdx.x) * 144 + v1 * -287 + 0 * 36 + 288;
      const i32 v80 = n38 * 288 + v78 * -576 + i32(threadIdx.x) * 144 + v1 * -287 + 1 * 36 + 288;
      const i32 v81 = n38 * 288 + v78 * -576 + i32(threadIdx.x) * 144 + v1 * -287 + 2 * 36 + 288;
      const i32 v82 = n38 * 288 + v78 * -576 + i32(threadIdx.x) * 144 + v1 * -287 + 3 * 36 + 288;
      ((float*)block0)[v79] = float(r22);
      ((float*)block0)[v80] = float(r23);
      ((float*)block0)[v81] = float(r24);
      ((float*)block0)[v82] = float(r25);
      const i32 v83 = n38 * 288 + v78 * -576 + v26 * 4 + i32(threadIdx.x) * 4 + 288;
      *(Vector<float, 4>*)(((float*)block2304) + v83) = Vector<float, 4>{{float(r29), float(r30), float(r31), float(r32)}};
    }
  }
  const i32 v84 = u32(i32(threadIdx.x)) / 32u;
  const i32 v85 = u32(i32(threadIdx.x)) % 32u;
  const i32 v86 = u32(v85) / 8u;
  const i32 v87 = u32(v85) % 8u;
  const i32 v88 = v84 * 512 + v86 * 128 + v87 * 4;
  *(Vector<float, 4>*)(((float*)b2) + v88) = Vector<float, 4>{{float(r3), float(r4), float(r5), float(r6)}};
  const i32 v89 = v84 * 512 + v86 * 128 + v87 * 4 + 32;
  *(Vector<float, 4>*)(((float*)b2) + v89) = Vector<float, 4>{{float(r7), float(r8), float(r9), float(r10)}};
  const i32 v90 = v84 * 512 + v86 * 128 + v87 * 4 + 64;
  *(Vector<float, 4>*)(((float*)b2) + v90) = Vector<float, 4>{{float(r11), float(r12), float(r13), float(r14)}};
  const i32 v91 = v84 * 512 + v86 * 128 + v87 * 4 + 96;
  *(Vector<float, 4>*)(((float*)b2) + v91) = Vector<float, 4>{{float(r15), float(r16), float(r17), float(r18)}};
}
