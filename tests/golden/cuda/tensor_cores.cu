// matmul 32x32 * 32x32 on cuda:sm_90/generic: tensor_cores(columns=16, depth=32, rows=16, split=1, warps_across=2, warps_down=2)
// matmul 32x32 * 32x32: 1 blocks, 10240 bytes of shared memory
extern "C" __global__ void __launch_bounds__(128, 1) task_50357c2d32c391de_0(
    const u16* __restrict__ b0, const u16* __restrict__ b1, u16* __restrict__ b2, char* scratch, int* status) {
  char* const block0 = block_memory() + 0;
  char* const block5120 = block_memory() + 5120;
  const i32 v1 = u32(i32(threadIdx.x)) / 4u;
  const i32 v2 = u32(i32(threadIdx.x)) % 4u;
  float r3, r4, r5, r6;
  r3 = 0.0f; r4 = 0.0f; r5 = 0.0f; r6 = 0.0f;
  float r7, r8, r9, r10;
  r7 = 0.0f; r8 = 0.0f; r9 = 0.0f; r10 = 0.0f;
  const i32 v11 = v1 * 16 + v2 * 4;
  const Vector<u32, 4> v12 = *(const Vector<u32, 4>*)(((const u32*)b0) + v11);
  u32 r13, r14, r15, r16;
  r13 = v12.lane[0]; r14 = v12.lane[1]; r15 = v12.lane[2]; r16 = v12.lane[3];
  const Vector<u32, 4> v17 = *(const Vector<u32, 4>*)(((const u32*)b1) + v11);
  u32 r18, r19, r20, r21;
  r18 = v17.lane[0]; r19 = v17.lane[1]; r20 = v17.lane[2]; r21 = v17.lane[3];
  const i32 v22 = v1 * 4 + i32(threadIdx.x) * 4;
  *(Vector<u32, 4>*)(((u32*)block0) + v22) = Vector<u32, 4>{{u32(r13), u32(r14), u32(r15), u32(r16)}};
  *(Vector<u32, 4>*)(((u32*)block5120) + v22) = Vector<u32, 4>{{u32(r18), u32(r19), u32(r20), u32(r21)}};
  __syncthreads();
  #pragma unroll
  for (i32 n23 = 0; n23 < 2; ++n23) {
    u32 r24, r25, r26, r27;
    r24 = u32(0u); r25 = u32(0u); r26 = u32(0u); r27 = u32(0u);
    const i32 v28 = u32(i32(threadIdx.x)) / 64u;
    const i32 v29 = u32(i32(threadIdx.x)) % 32u;
    const i32 v30 = u32(v29) / 16u;
    const i32 v31 = v28 * 640 + v30 * -632 + v29 * 40 + n23 * 16;
    load_matrices(r24, r25, r26, r27, ((u16*)block0) + v31);
    u32 r32, r33, r34, r35;
    r32 = u32(0u); r33 = u32(0u); r34 = u32(0u); r35 = u32(0u);
    const i32 v36 = u32(v29) / 8u;
    const i32 v37 = u32(v36) % 2u;
    const i32 v38 = u32(v29) % 8u;
    const i32 v39 = u32(i32(threadIdx.x)) / 32u;
    const i32 v40 = u32(v39) % 2u;
    const i32 v41 = n23 * 640 + v37 * 320 + v38 * 40 + v40 * 16 + v30 * 8;
    load_matrices_transposed(r32, r33, r34, r35, ((u16*)block5120) + v41);
    mma_float16(r3, r4, r5, r6, r24, r25, r26, r27, r32, r33);
    mma_float16(r7, r8, r9, r10, r24, r25, r26, r27, r34, r35);
  }
  const u16 v42 = to_float16(r3);
  const u16 v43 = to_float16(r4);
  const i32 v44 = u32(i32(threadIdx.x)) / 64u;
  const i32 v45 = u32(i32(threadIdx.x)) % 32u;
  const i32 v46 = u32(v45) / 4u;
  const i32 v47 = u32(i32(threadIdx.x)) / 32u;
  const i32 v48 = u32(v47) % 2u;
  const i32 v49 = u32(v45) % 4u;
  const i32 v50 = v44 * 512 + v46 * 32 + v48 * 16 + v49 * 2;
  *(Vector<u16, 2>*)(((u16*)b2) + v50) = Vector<u16, 2>{{u16(v42), u16(v43)}};
  const u16 v51 = to_float16(r5);
  const u16 v52 = to_float16(r6);
  const i32 v53 = v44 * 512 + v46 * 32 + v48 * 16 + v49 * 2 + 256;
  *(Vector<u16, 2>*)(((u16*)b2) + v53) = Vector<u16, 2>{{u16(v51), u16(v52)}};
  const u16 v54 = to_float16(r7);
  const u16 v55 = to_float16(r8);
  const i32 v56 = v44 * 512 + v46 * 32 + v48 * 16 + v49 * 2 + 8;
  *(Vector<u16, 2>*)(((u16*)b2) + v56) = Vector<u16, 2>{{u16(v54), u16(v55)}};
  const u16 v57 = to_float16(r9);
  const u16 v58 = to_float16(r10);
  const i32 v59 = v44 * 512 + v46 * 32 + v48 * 16 + v49 * 2 + 264;
  *(Vector<u16, 2>*)(((u16*)b2) + v59) = Vector<u16, 2>{{u16(v57), u16(v58)}};
}
