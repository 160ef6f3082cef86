; transpose+conv 1x2x2x8 * 1x1x2x8 on cpu:avx2/generic/2t: grouped(columns=2)
define i32 @task_2d8f7ada9c5efb56_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %argument2.at = getelementptr ptr, ptr %buffers, i64 2
  %argument2 = load ptr, ptr %argument2.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 2
  %v3 = add i64 %v1, %v2
  %v4 = icmp eq i64 %threads, 0
  %v5 = icmp eq i64 %threads, -1
  %v6 = or i1 %v4, %v5
  %v7 = select i1 %v6, i64 1, i64 %threads
  %v8 = sdiv i64 %v3, %v7
  %v9 = sub i64 0, %v3
  %v10 = select i1 %v5, i64 %v9, i64 %v8
  %v11 = select i1 %v4, i64 0, i64 %v10
  %v12 = add i64 %thread, 1
  %v13 = mul i64 %v12, 2
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v43, %loop19]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  %v23 = load <8 x float>, ptr %argument3, align 4
  %v24 = getelementptr float, ptr %argument3, i64 8
  %v25 = load <8 x float>, ptr %v24, align 4
  %v26 = mul nsw i64 %i22, 2
  %v27 = getelementptr float, ptr %argument0, i64 %v26
  %v28 = getelementptr float, ptr %v27, <8 x i64> <i64 0, i64 4, i64 8, i64 12, i64 16, i64 20, i64 24, i64 28>
  %v29 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v28, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v30 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v29, <8 x float> %v23, <8 x float> splat (float 0x0000000000000000))
  %v31 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v29, <8 x float> %v25, <8 x float> splat (float 0x0000000000000000))
  call void asm sideeffect "", "v,v"(<8 x float> %v30, <8 x float> %v31)
  %v32 = getelementptr float, <8 x ptr> %v28, i64 1
  %v33 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v32, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v34 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v33, <8 x float> %v23, <8 x float> splat (float 0x0000000000000000))
  %v35 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v33, <8 x float> %v25, <8 x float> splat (float 0x0000000000000000))
  call void asm sideeffect "", "v,v"(<8 x float> %v34, <8 x float> %v35)
  %v36 = shufflevector <8 x float> %v31, <8 x float> %v31, <8 x i32> <i32 1, i32 0, i32 3, i32 2, i32 5, i32 4, i32 7, i32 6>
  %v37 = shufflevector <8 x float> %v35, <8 x float> %v35, <8 x i32> <i32 1, i32 0, i32 3, i32 2, i32 5, i32 4, i32 7, i32 6>
  %v38 = fadd <8 x float> %v30, %v36
  %v39 = fadd <8 x float> %v34, %v37
  %v40 = mul nsw i64 %i22, 16
  %v41 = getelementptr float, ptr %argument2, i64 %v40
  store <8 x float> %v38, ptr %v41, align 4
  %v42 = getelementptr float, ptr %v41, i64 8
  store <8 x float> %v39, ptr %v42, align 4
  %v43 = add nsw i64 %i22, 1
  %v44 = icmp slt i64 %v43, %v18
  br i1 %v44, label %loop19, label %after20
after20:
  %v45 = load i32, ptr %status
  ret i32 %v45
}

define i32 @task_2d8f7ada9c5efb56_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 1
  %v3 = add i64 %v1, %v2
  %v4 = icmp eq i64 %threads, 0
  %v5 = icmp eq i64 %threads, -1
  %v6 = or i1 %v4, %v5
  %v7 = select i1 %v6, i64 1, i64 %threads
  %v8 = sdiv i64 %v3, %v7
  %v9 = sub i64 0, %v3
  %v10 = select i1 %v5, i64 %v9, i64 %v8
  %v11 = select i1 %v4, i64 0, i64 %v10
  %v12 = add i64 %thread, 1
  %v13 = mul i64 %v12, 1
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v35, %loop19]
  %v23 = trunc <8 x i64> <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7> to <8 x i32>
  %v24 = urem <8 x i32> %v23, splat (i32 2)
  %v25 = zext <8 x i32> %v24 to <8 x i64>
  %v26 = icmp eq <8 x i64> %v25, splat (i64 1)
  %v27 = getelementptr float, ptr %argument1, i64 8
  %v28 = load <8 x float>, ptr %v27, align 4, !invariant.load !{}
  %v29 = load <8 x float>, ptr %argument1, align 4, !invariant.load !{}
  %v30 = select <8 x i1> %v26, <8 x float> %v28, <8 x float> %v29
  store <8 x float> %v30, ptr %argument3, align 4
  %v31 = shufflevector <8 x float> %v28, <8 x float> %v28, <8 x i32> <i32 1, i32 0, i32 3, i32 2, i32 5, i32 4, i32 7, i32 6>
  %v32 = shufflevector <8 x float> %v29, <8 x float> %v29, <8 x i32> <i32 1, i32 0, i32 3, i32 2, i32 5, i32 4, i32 7, i32 6>
  %v33 = select <8 x i1> %v26, <8 x float> %v31, <8 x float> %v32
  %v34 = getelementptr float, ptr %argument3, i64 8
  store <8 x float> %v33, ptr %v34, align 4
  %v35 = add nsw i64 %i22, 1
  %v36 = icmp slt i64 %v35, %v18
  br i1 %v36, label %loop19, label %after20
after20:
  %v37 = load i32, ptr %status
  ret i32 %v37
}

declare <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr>, <8 x i1>, <8 x float>)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
