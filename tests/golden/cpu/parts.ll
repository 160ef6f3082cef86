; conv>max_pool 1x4x4x2 * 1x1x2x8 on cpu:avx2/generic/2t: parts()
define i32 @task_3a697061dadf3cd4_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %shared0 = getelementptr i8, ptr %scratch, i64 0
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
  %i22 = phi i64 [%v11, %entry], [%v116, %loop19]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  %v23 = mul nsw i64 %i22, 8
  %v24 = load <8 x float>, ptr %argument3, align 4
  %v25 = getelementptr float, ptr %argument0, i64 %v23
  %v26 = load float, ptr %v25, align 4
  %v27 = insertelement <8 x float> poison, float %v26, i32 0
  %v28 = shufflevector <8 x float> %v27, <8 x float> poison, <8 x i32> zeroinitializer
  %v29 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v28, <8 x float> %v24, <8 x float> splat (float 0x0000000000000000))
  call void asm sideeffect "", "v"(<8 x float> %v29)
  %v30 = getelementptr float, ptr %v25, i64 1
  %v31 = load float, ptr %v30, align 4
  %v32 = insertelement <8 x float> poison, float %v31, i32 0
  %v33 = shufflevector <8 x float> %v32, <8 x float> poison, <8 x i32> zeroinitializer
  %v34 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v33, <8 x float> %v24, <8 x float> splat (float 0x0000000000000000))
  call void asm sideeffect "", "v"(<8 x float> %v34)
  %v35 = getelementptr float, ptr %v25, i64 2
  %v36 = load float, ptr %v35, align 4
  %v37 = insertelement <8 x float> poison, float %v36, i32 0
  %v38 = shufflevector <8 x float> %v37, <8 x float> poison, <8 x i32> zeroinitializer
  %v39 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v38, <8 x float> %v24, <8 x float> splat (float 0x0000000000000000))
  call void asm sideeffect "", "v"(<8 x float> %v39)
  %v40 = getelementptr float, ptr %v25, i64 3
  %v41 = load float, ptr %v40, align 4
  %v42 = insertelement <8 x float> poison, float %v41, i32 0
  %v43 = shufflevector <8 x float> %v42, <8 x float> poison, <8 x i32> zeroinitializer
  %v44 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v43, <8 x float> %v24, <8 x float> splat (float 0x0000000000000000))
  call void asm sideeffect "", "v"(<8 x float> %v44)
  %v45 = getelementptr float, ptr %v25, i64 4
  %v46 = load float, ptr %v45, align 4
  %v47 = insertelement <8 x float> poison, float %v46, i32 0
  %v48 = shufflevector <8 x float> %v47, <8 x float> poison, <8 x i32> zeroinitializer
  %v49 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v48, <8 x float> %v24, <8 x float> splat (float 0x0000000000000000))
  call void asm sideeffect "", "v"(<8 x float> %v49)
  %v50 = getelementptr float, ptr %v25, i64 5
  %v51 = load float, ptr %v50, align 4
  %v52 = insertelement <8 x float> poison, float %v51, i32 0
  %v53 = shufflevector <8 x float> %v52, <8 x float> poison, <8 x i32> zeroinitializer
  %v54 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v53, <8 x float> %v24, <8 x float> splat (float 0x0000000000000000))
  call void asm sideeffect "", "v"(<8 x float> %v54)
  %v55 = getelementptr float, ptr %v25, i64 6
  %v56 = load float, ptr %v55, align 4
  %v57 = insertelement <8 x float> poison, float %v56, i32 0
  %v58 = shufflevector <8 x float> %v57, <8 x float> poison, <8 x i32> zeroinitializer
  %v59 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v58, <8 x float> %v24, <8 x float> splat (float 0x0000000000000000))
  call void asm sideeffect "", "v"(<8 x float> %v59)
  %v60 = getelementptr float, ptr %v25, i64 7
  %v61 = load float, ptr %v60, align 4
  %v62 = insertelement <8 x float> poison, float %v61, i32 0
  %v63 = shufflevector <8 x float> %v62, <8 x float> poison, <8 x i32> zeroinitializer
  %v64 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v63, <8 x float> %v24, <8 x float> splat (float 0x0000000000000000))
  call void asm sideeffect "", "v"(<8 x float> %v64)
  %v65 = getelementptr float, ptr %argument3, i64 8
  %v66 = load <8 x float>, ptr %v65, align 4
  %v67 = getelementptr float, ptr %v25, i64 16
  %v68 = load float, ptr %v67, align 4
  %v69 = insertelement <8 x float> poison, float %v68, i32 0
  %v70 = shufflevector <8 x float> %v69, <8 x float> poison, <8 x i32> zeroinitializer
  %v71 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v70, <8 x float> %v66, <8 x float> %v29)
  call void asm sideeffect "", "v"(<8 x float> %v71)
  %v72 = getelementptr float, ptr %v25, i64 17
  %v73 = load float, ptr %v72, align 4
  %v74 = insertelement <8 x float> poison, float %v73, i32 0
  %v75 = shufflevector <8 x float> %v74, <8 x float> poison, <8 x i32> zeroinitializer
  %v76 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v75, <8 x float> %v66, <8 x float> %v34)
  call void asm sideeffect "", "v"(<8 x float> %v76)
  %v77 = getelementptr float, ptr %v25, i64 18
  %v78 = load float, ptr %v77, align 4
  %v79 = insertelement <8 x float> poison, float %v78, i32 0
  %v80 = shufflevector <8 x float> %v79, <8 x float> poison, <8 x i32> zeroinitializer
  %v81 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v80, <8 x float> %v66, <8 x float> %v39)
  call void asm sideeffect "", "v"(<8 x float> %v81)
  %v82 = getelementptr float, ptr %v25, i64 19
  %v83 = load float, ptr %v82, align 4
  %v84 = insertelement <8 x float> poison, float %v83, i32 0
  %v85 = shufflevector <8 x float> %v84, <8 x float> poison, <8 x i32> zeroinitializer
  %v86 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v85, <8 x float> %v66, <8 x float> %v44)
  call void asm sideeffect "", "v"(<8 x float> %v86)
  %v87 = getelementptr float, ptr %v25, i64 20
  %v88 = load float, ptr %v87, align 4
  %v89 = insertelement <8 x float> poison, float %v88, i32 0
  %v90 = shufflevector <8 x float> %v89, <8 x float> poison, <8 x i32> zeroinitializer
  %v91 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v90, <8 x float> %v66, <8 x float> %v49)
  call void asm sideeffect "", "v"(<8 x float> %v91)
  %v92 = getelementptr float, ptr %v25, i64 21
  %v93 = load float, ptr %v92, align 4
  %v94 = insertelement <8 x float> poison, float %v93, i32 0
  %v95 = shufflevector <8 x float> %v94, <8 x float> poison, <8 x i32> zeroinitializer
  %v96 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v95, <8 x float> %v66, <8 x float> %v54)
  call void asm sideeffect "", "v"(<8 x float> %v96)
  %v97 = getelementptr float, ptr %v25, i64 22
  %v98 = load float, ptr %v97, align 4
  %v99 = insertelement <8 x float> poison, float %v98, i32 0
  %v100 = shufflevector <8 x float> %v99, <8 x float> poison, <8 x i32> zeroinitializer
  %v101 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v100, <8 x float> %v66, <8 x float> %v59)
  call void asm sideeffect "", "v"(<8 x float> %v101)
  %v102 = getelementptr float, ptr %v25, i64 23
  %v103 = load float, ptr %v102, align 4
  %v104 = insertelement <8 x float> poison, float %v103, i32 0
  %v105 = shufflevector <8 x float> %v104, <8 x float> poison, <8 x i32> zeroinitializer
  %v106 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v105, <8 x float> %v66, <8 x float> %v64)
  call void asm sideeffect "", "v"(<8 x float> %v106)
  %v107 = mul nsw i64 %i22, 64
  %v108 = getelementptr float, ptr %shared0, i64 %v107
  store <8 x float> %v71, ptr %v108, align 4
  %v109 = getelementptr float, ptr %v108, i64 8
  store <8 x float> %v76, ptr %v109, align 4
  %v110 = getelementptr float, ptr %v108, i64 16
  store <8 x float> %v81, ptr %v110, align 4
  %v111 = getelementptr float, ptr %v108, i64 24
  store <8 x float> %v86, ptr %v111, align 4
  %v112 = getelementptr float, ptr %v108, i64 32
  store <8 x float> %v91, ptr %v112, align 4
  %v113 = getelementptr float, ptr %v108, i64 40
  store <8 x float> %v96, ptr %v113, align 4
  %v114 = getelementptr float, ptr %v108, i64 48
  store <8 x float> %v101, ptr %v114, align 4
  %v115 = getelementptr float, ptr %v108, i64 56
  store <8 x float> %v106, ptr %v115, align 4
  %v116 = add nsw i64 %i22, 1
  %v117 = icmp slt i64 %v116, %v18
  br i1 %v117, label %loop19, label %after20
after20:
  %v118 = load i32, ptr %status
  ret i32 %v118
}

define i32 @task_3a697061dadf3cd4_1(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %shared0 = getelementptr i8, ptr %scratch, i64 0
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
  %i22 = phi i64 [%v11, %entry], [%v60, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v55, %loop23]
  %v26 = phi <8 x float> [splat (float 0xFFF0000000000000), %loop19], [%v42, %loop23]
  %v27 = phi <8 x float> [splat (float 0xFFF0000000000000), %loop19], [%v54, %loop23]
  %v28 = mul nsw i64 %i22, 64
  %v29 = mul nsw i64 %i25, 32
  %v30 = getelementptr float, ptr %shared0, i64 %v28
  %v31 = getelementptr float, ptr %v30, i64 %v29
  %v32 = load <8 x float>, ptr %v31, align 4, !invariant.load !{}
  %v33 = fcmp une <8 x float> %v32, %v32
  %v34 = fcmp olt <8 x float> %v26, %v32
  %v35 = select <8 x i1> %v34, <8 x float> %v32, <8 x float> %v26
  %v36 = select <8 x i1> %v33, <8 x float> %v32, <8 x float> %v35
  %v37 = getelementptr float, ptr %v31, i64 8
  %v38 = load <8 x float>, ptr %v37, align 4, !invariant.load !{}
  %v39 = fcmp une <8 x float> %v38, %v38
  %v40 = fcmp olt <8 x float> %v36, %v38
  %v41 = select <8 x i1> %v40, <8 x float> %v38, <8 x float> %v36
  %v42 = select <8 x i1> %v39, <8 x float> %v38, <8 x float> %v41
  %v43 = getelementptr float, ptr %v31, i64 16
  %v44 = load <8 x float>, ptr %v43, align 4, !invariant.load !{}
  %v45 = fcmp une <8 x float> %v44, %v44
  %v46 = fcmp olt <8 x float> %v27, %v44
  %v47 = select <8 x i1> %v46, <8 x float> %v44, <8 x float> %v27
  %v48 = select <8 x i1> %v45, <8 x float> %v44, <8 x float> %v47
  %v49 = getelementptr float, ptr %v31, i64 24
  %v50 = load <8 x float>, ptr %v49, align 4, !invariant.load !{}
  %v51 = fcmp une <8 x float> %v50, %v50
  %v52 = fcmp olt <8 x float> %v48, %v50
  %v53 = select <8 x i1> %v52, <8 x float> %v50, <8 x float> %v48
  %v54 = select <8 x i1> %v51, <8 x float> %v50, <8 x float> %v53
  %v55 = add nsw i64 %i25, 1
  %v56 = icmp slt i64 %v55, 2
  br i1 %v56, label %loop23, label %after24
after24:
  %v57 = mul nsw i64 %i22, 16
  %v58 = getelementptr float, ptr %argument2, i64 %v57
  store <8 x float> %v42, ptr %v58, align 4
  %v59 = getelementptr float, ptr %v58, i64 8
  store <8 x float> %v54, ptr %v59, align 4
  %v60 = add nsw i64 %i22, 1
  %v61 = icmp slt i64 %v60, %v18
  br i1 %v61, label %loop19, label %after20
after20:
  %v62 = load i32, ptr %status
  ret i32 %v62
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
