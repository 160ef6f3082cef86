; matmul+relu 4x8 * 8x16 on cpu:avx2/generic/2t: contraction(block=2, depth=8, panels=2, prefetch=True, rows=2, stage=False, unroll=2, vectors=1)
define i32 @task_3e1deb521e5c968c_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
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
  br label %loop19
loop19:
  %i21 = phi i64 [0, %entry], [%v81, %after23]
  %v24 = icmp slt i64 %v11, %v18
  br i1 %v24, label %loop22, label %after23
loop22:
  %i25 = phi i64 [%v11, %loop19], [%v79, %after29]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  %v26 = mul nsw i64 %i25, 16
  %v27 = mul nsw i64 %i21, 64
  br label %loop28
loop28:
  %i30 = phi i64 [0, %loop22], [%v68, %loop28]
  %v31 = phi <8 x float> [splat (float 0x0000000000000000), %loop22], [%v62, %loop28]
  %v32 = phi <8 x float> [splat (float 0x0000000000000000), %loop22], [%v67, %loop28]
  %v33 = mul nsw i64 %v11, -64
  %v34 = mul nsw i64 %i25, 64
  %v35 = mul nsw i64 %i30, 16
  %v36 = getelementptr float, ptr %argument3, i64 %v33
  %v37 = getelementptr float, ptr %v36, i64 %v34
  %v38 = getelementptr float, ptr %v37, i64 %v27
  %v39 = getelementptr float, ptr %v38, i64 %v35
  %v40 = getelementptr float, ptr %v39, i64 64
  call void @llvm.prefetch.p0(ptr %v40, i32 0, i32 2, i32 1)
  %v41 = getelementptr float, ptr %argument3, i64 %v27
  %v42 = getelementptr float, ptr %v41, i64 %v35
  %v43 = load <8 x float>, ptr %v42, align 4
  %v44 = mul nsw i64 %i30, 2
  %v45 = getelementptr float, ptr %argument0, i64 %v26
  %v46 = getelementptr float, ptr %v45, i64 %v44
  %v47 = load float, ptr %v46, align 4
  %v48 = insertelement <8 x float> poison, float %v47, i32 0
  %v49 = shufflevector <8 x float> %v48, <8 x float> poison, <8 x i32> zeroinitializer
  %v50 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v49, <8 x float> %v43, <8 x float> %v31)
  call void asm sideeffect "", "v"(<8 x float> %v50)
  %v51 = getelementptr float, ptr %v46, i64 8
  %v52 = load float, ptr %v51, align 4
  %v53 = insertelement <8 x float> poison, float %v52, i32 0
  %v54 = shufflevector <8 x float> %v53, <8 x float> poison, <8 x i32> zeroinitializer
  %v55 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v54, <8 x float> %v43, <8 x float> %v32)
  call void asm sideeffect "", "v"(<8 x float> %v55)
  %v56 = getelementptr float, ptr %v42, i64 8
  %v57 = load <8 x float>, ptr %v56, align 4
  %v58 = getelementptr float, ptr %v46, i64 1
  %v59 = load float, ptr %v58, align 4
  %v60 = insertelement <8 x float> poison, float %v59, i32 0
  %v61 = shufflevector <8 x float> %v60, <8 x float> poison, <8 x i32> zeroinitializer
  %v62 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v61, <8 x float> %v57, <8 x float> %v50)
  call void asm sideeffect "", "v"(<8 x float> %v62)
  %v63 = getelementptr float, ptr %v46, i64 9
  %v64 = load float, ptr %v63, align 4
  %v65 = insertelement <8 x float> poison, float %v64, i32 0
  %v66 = shufflevector <8 x float> %v65, <8 x float> poison, <8 x i32> zeroinitializer
  %v67 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v66, <8 x float> %v57, <8 x float> %v55)
  call void asm sideeffect "", "v"(<8 x float> %v67)
  %v68 = add nsw i64 %i30, 1
  %v69 = icmp slt i64 %v68, 4
  br i1 %v69, label %loop28, label %after29
after29:
  %v70 = fcmp olt <8 x float> %v62, splat (float 0x0000000000000000)
  %v71 = select <8 x i1> %v70, <8 x float> splat (float 0x0000000000000000), <8 x float> %v62
  %v72 = mul nsw i64 %i21, 8
  %v73 = mul nsw i64 %i25, 32
  %v74 = getelementptr float, ptr %argument2, i64 %v72
  %v75 = getelementptr float, ptr %v74, i64 %v73
  store <8 x float> %v71, ptr %v75, align 4
  %v76 = fcmp olt <8 x float> %v67, splat (float 0x0000000000000000)
  %v77 = select <8 x i1> %v76, <8 x float> splat (float 0x0000000000000000), <8 x float> %v67
  %v78 = getelementptr float, ptr %v75, i64 16
  store <8 x float> %v77, ptr %v78, align 4
  %v79 = add nsw i64 %i25, 1
  %v80 = icmp slt i64 %v79, %v18
  br i1 %v80, label %loop22, label %after23
after23:
  %v81 = add nsw i64 %i21, 1
  %v82 = icmp slt i64 %v81, 2
  br i1 %v82, label %loop19, label %after20
after20:
  %v83 = load i32, ptr %status
  ret i32 %v83
}

define i32 @task_3e1deb521e5c968c_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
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
  %i22 = phi i64 [%v11, %entry], [%v37, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v35, %loop23]
  %v26 = mul nsw i64 %i22, 8
  %v27 = mul nsw i64 %i25, 16
  %v28 = getelementptr float, ptr %argument1, i64 %v26
  %v29 = getelementptr float, ptr %v28, i64 %v27
  %v30 = load <8 x float>, ptr %v29, align 4, !invariant.load !{}
  %v31 = mul nsw i64 %i22, 64
  %v32 = mul nsw i64 %i25, 8
  %v33 = getelementptr float, ptr %argument3, i64 %v31
  %v34 = getelementptr float, ptr %v33, i64 %v32
  store <8 x float> %v30, ptr %v34, align 4
  %v35 = add nsw i64 %i25, 1
  %v36 = icmp slt i64 %v35, 8
  br i1 %v36, label %loop23, label %after24
after24:
  %v37 = add nsw i64 %i22, 1
  %v38 = icmp slt i64 %v37, %v18
  br i1 %v38, label %loop19, label %after20
after20:
  %v39 = load i32, ptr %status
  ret i32 %v39
}

declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
