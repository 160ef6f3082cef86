; conv>max_pool 1x4x4x2 * 1x1x2x8 on cpu:avx2/generic/2t: lines(columns=1, first_rows=1, first_vectors=1, last_rows=0, last_vectors=0, vectors=1)
define i32 @task_3a697061dadf3cd4_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %private0.skip = mul i64 %thread, 448
  %private0.at = add i64 %private0.skip, 0
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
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
  %i22 = phi i64 [%v11, %entry], [%v87, %after58]
  %v23 = mul nsw i64 %i22, 2
  %v24 = add nsw i64 %v23, 2
  br label %loop25
loop25:
  %i27 = phi i64 [%v23, %loop19], [%v55, %after29]
  br label %loop28
loop28:
  %i30 = phi i64 [0, %loop25], [%v53, %loop28]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  %v31 = mul nsw i64 %i27, 4
  %v32 = add nsw i64 %i30, %v31
  %v33 = load <8 x float>, ptr %argument3, align 4
  %v34 = getelementptr float, ptr %argument0, i64 %v32
  %v35 = load float, ptr %v34, align 4
  %v36 = insertelement <8 x float> poison, float %v35, i32 0
  %v37 = shufflevector <8 x float> %v36, <8 x float> poison, <8 x i32> zeroinitializer
  %v38 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v37, <8 x float> %v33, <8 x float> splat (float 0x0000000000000000))
  call void asm sideeffect "", "v"(<8 x float> %v38)
  %v39 = getelementptr float, ptr %argument3, i64 8
  %v40 = load <8 x float>, ptr %v39, align 4
  %v41 = getelementptr float, ptr %v34, i64 16
  %v42 = load float, ptr %v41, align 4
  %v43 = insertelement <8 x float> poison, float %v42, i32 0
  %v44 = shufflevector <8 x float> %v43, <8 x float> poison, <8 x i32> zeroinitializer
  %v45 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v44, <8 x float> %v40, <8 x float> %v38)
  call void asm sideeffect "", "v"(<8 x float> %v45)
  %v46 = trunc i64 %i27 to i32
  %v47 = urem i32 %v46, 2
  %v48 = zext i32 %v47 to i64
  %v49 = mul nsw i64 %v48, 48
  %v50 = mul nsw i64 %i30, 8
  %v51 = getelementptr float, ptr %private0, i64 %v49
  %v52 = getelementptr float, ptr %v51, i64 %v50
  store <8 x float> %v45, ptr %v52, align 4
  %v53 = add nsw i64 %i30, 1
  %v54 = icmp slt i64 %v53, 4
  br i1 %v54, label %loop28, label %after29
after29:
  %v55 = add nsw i64 %i27, 1
  %v56 = icmp slt i64 %v55, %v24
  br i1 %v56, label %loop25, label %after26
after26:
  br label %loop57
loop57:
  %i59 = phi i64 [0, %after26], [%v85, %after61]
  br label %loop60
loop60:
  %i62 = phi i64 [0, %loop57], [%v79, %loop60]
  %v63 = phi <8 x float> [splat (float 0xFFF0000000000000), %loop57], [%v78, %loop60]
  %v64 = mul nsw i64 %i59, 16
  %v65 = mul nsw i64 %i62, 48
  %v66 = getelementptr float, ptr %private0, i64 %v64
  %v67 = getelementptr float, ptr %v66, i64 %v65
  %v68 = load <8 x float>, ptr %v67, align 4
  %v69 = fcmp une <8 x float> %v68, %v68
  %v70 = fcmp olt <8 x float> %v63, %v68
  %v71 = select <8 x i1> %v70, <8 x float> %v68, <8 x float> %v63
  %v72 = select <8 x i1> %v69, <8 x float> %v68, <8 x float> %v71
  %v73 = getelementptr float, ptr %v67, i64 8
  %v74 = load <8 x float>, ptr %v73, align 4
  %v75 = fcmp une <8 x float> %v74, %v74
  %v76 = fcmp olt <8 x float> %v72, %v74
  %v77 = select <8 x i1> %v76, <8 x float> %v74, <8 x float> %v72
  %v78 = select <8 x i1> %v75, <8 x float> %v74, <8 x float> %v77
  %v79 = add nsw i64 %i62, 1
  %v80 = icmp slt i64 %v79, 2
  br i1 %v80, label %loop60, label %after61
after61:
  %v81 = mul nsw i64 %i22, 16
  %v82 = mul nsw i64 %i59, 8
  %v83 = getelementptr float, ptr %argument2, i64 %v81
  %v84 = getelementptr float, ptr %v83, i64 %v82
  store <8 x float> %v78, ptr %v84, align 4
  %v85 = add nsw i64 %i59, 1
  %v86 = icmp slt i64 %v85, 2
  br i1 %v86, label %loop57, label %after58
after58:
  %v87 = add nsw i64 %i22, 1
  %v88 = icmp slt i64 %v87, %v18
  br i1 %v88, label %loop19, label %after20
after20:
  %v89 = load i32, ptr %status
  ret i32 %v89
}

define i32 @task_3a697061dadf3cd4_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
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
  %i22 = phi i64 [%v11, %entry], [%v32, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v30, %loop23]
  %v26 = mul nsw i64 %i25, 8
  %v27 = getelementptr float, ptr %argument1, i64 %v26
  %v28 = load <8 x float>, ptr %v27, align 4, !invariant.load !{}
  %v29 = getelementptr float, ptr %argument3, i64 %v26
  store <8 x float> %v28, ptr %v29, align 4
  %v30 = add nsw i64 %i25, 1
  %v31 = icmp slt i64 %v30, 2
  br i1 %v31, label %loop23, label %after24
after24:
  %v32 = add nsw i64 %i22, 1
  %v33 = icmp slt i64 %v32, %v18
  br i1 %v33, label %loop19, label %after20
after20:
  %v34 = load i32, ptr %status
  ret i32 %v34
}

declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
