; transpose+conv 1x2x3x4 * 1x2x2x16 on cpu:avx2/generic/2t: wide_grouped(block=2, columns=2)
define i32 @task_edc164d8c7d50138_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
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
  %i22 = phi i64 [%v11, %entry], [%v69, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v67, %after29]
  %v26 = mul nsw i64 %i25, 2
  %v27 = mul nsw i64 %i25, 8
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop28
loop28:
  %i30 = phi i64 [0, %loop23], [%v61, %loop28]
  %v31 = phi <8 x float> [splat (float 0x0000000000000000), %loop23], [%v59, %loop28]
  %v32 = phi <8 x float> [splat (float 0x0000000000000000), %loop23], [%v60, %loop28]
  %v33 = mul nsw i64 %i25, 32
  %v34 = mul nsw i64 %i30, 16
  %v35 = getelementptr float, ptr %argument3, i64 %v33
  %v36 = getelementptr float, ptr %v35, i64 %v34
  %v37 = load <8 x float>, ptr %v36, align 4
  %v38 = getelementptr float, ptr %v36, i64 8
  %v39 = load <8 x float>, ptr %v38, align 4
  %v40 = mul nsw i64 %i22, 3
  %v41 = mul nsw i64 %v26, 6
  %v42 = mul nsw i64 %i30, 6
  %v43 = getelementptr float, ptr %argument0, i64 %v40
  %v44 = getelementptr float, ptr %v43, i64 %v41
  %v45 = getelementptr float, ptr %v44, i64 %v42
  %v46 = load float, ptr %v45, align 4
  %v47 = insertelement <8 x float> poison, float %v46, i32 0
  %v48 = shufflevector <8 x float> %v47, <8 x float> poison, <8 x i32> zeroinitializer
  %v49 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v48, <8 x float> %v37, <8 x float> %v31)
  call void asm sideeffect "", "v"(<8 x float> %v49)
  %v50 = getelementptr float, ptr %v45, i64 2
  %v51 = load float, ptr %v50, align 4
  %v52 = insertelement <8 x float> poison, float %v51, i32 0
  %v53 = shufflevector <8 x float> %v52, <8 x float> poison, <8 x i32> zeroinitializer
  %v54 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v53, <8 x float> %v39, <8 x float> %v32)
  call void asm sideeffect "", "v"(<8 x float> %v54)
  %v55 = getelementptr float, ptr %v45, i64 1
  %v56 = load float, ptr %v55, align 4
  %v57 = insertelement <8 x float> poison, float %v56, i32 0
  %v58 = shufflevector <8 x float> %v57, <8 x float> poison, <8 x i32> zeroinitializer
  %v59 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v58, <8 x float> %v39, <8 x float> %v49)
  %v60 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v58, <8 x float> %v37, <8 x float> %v54)
  call void asm sideeffect "", "v,v"(<8 x float> %v59, <8 x float> %v60)
  %v61 = add nsw i64 %i30, 1
  %v62 = icmp slt i64 %v61, 2
  br i1 %v62, label %loop28, label %after29
after29:
  %v63 = mul nsw i64 %i22, 32
  %v64 = getelementptr float, ptr %argument2, i64 %v63
  %v65 = getelementptr float, ptr %v64, i64 %v27
  store <8 x float> %v59, ptr %v65, align 4
  %v66 = getelementptr float, ptr %v65, i64 16
  store <8 x float> %v60, ptr %v66, align 4
  %v67 = add nsw i64 %i25, 1
  %v68 = icmp slt i64 %v67, 2
  br i1 %v68, label %loop23, label %after24
after24:
  %v69 = add nsw i64 %i22, 1
  %v70 = icmp slt i64 %v69, %v18
  br i1 %v70, label %loop19, label %after20
after20:
  %v71 = load i32, ptr %status
  ret i32 %v71
}

define i32 @task_edc164d8c7d50138_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 8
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
  %v13 = mul i64 %v12, 8
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v37, %loop19]
  %v23 = mul nsw i64 %i22, 32
  %v24 = trunc i64 %i22 to i32
  %v25 = udiv i32 %v24, 2
  %v26 = zext i32 %v25 to i64
  %v27 = mul nsw i64 %v26, -48
  %v28 = udiv i32 %v24, 4
  %v29 = zext i32 %v28 to i64
  %v30 = mul nsw i64 %v29, -24
  %v31 = getelementptr float, ptr %argument1, i64 %v23
  %v32 = getelementptr float, ptr %v31, i64 %v27
  %v33 = getelementptr float, ptr %v32, i64 %v30
  %v34 = load <8 x float>, ptr %v33, align 4, !invariant.load !{}
  %v35 = mul nsw i64 %i22, 8
  %v36 = getelementptr float, ptr %argument3, i64 %v35
  store <8 x float> %v34, ptr %v36, align 4
  %v37 = add nsw i64 %i22, 1
  %v38 = icmp slt i64 %v37, %v18
  br i1 %v38, label %loop19, label %after20
after20:
  %v39 = load i32, ptr %status
  ret i32 %v39
}

declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
