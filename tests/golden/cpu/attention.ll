; matmul>reduce_max>matmul 1x2x8 * 1x8x8 on cpu:avx2/generic/2t: attention(block=1, key_vectors=1, rows=2, value_vectors=1)
define i32 @task_8ce09c3c66488f64_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %shared0 = getelementptr i8, ptr %scratch, i64 0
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
  %i22 = phi i64 [%v11, %entry], [%v69, %loop19]
  %v23 = load <8 x float>, ptr %argument1, align 4, !invariant.load !{}
  %v24 = getelementptr float, ptr %argument1, i64 8
  %v25 = load <8 x float>, ptr %v24, align 4, !invariant.load !{}
  %v26 = getelementptr float, ptr %argument1, i64 16
  %v27 = load <8 x float>, ptr %v26, align 4, !invariant.load !{}
  %v28 = getelementptr float, ptr %argument1, i64 24
  %v29 = load <8 x float>, ptr %v28, align 4, !invariant.load !{}
  %v30 = getelementptr float, ptr %argument1, i64 32
  %v31 = load <8 x float>, ptr %v30, align 4, !invariant.load !{}
  %v32 = getelementptr float, ptr %argument1, i64 40
  %v33 = load <8 x float>, ptr %v32, align 4, !invariant.load !{}
  %v34 = getelementptr float, ptr %argument1, i64 48
  %v35 = load <8 x float>, ptr %v34, align 4, !invariant.load !{}
  %v36 = getelementptr float, ptr %argument1, i64 56
  %v37 = load <8 x float>, ptr %v36, align 4, !invariant.load !{}
  %v38 = shufflevector <8 x float> %v23, <8 x float> %v25, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v39 = shufflevector <8 x float> %v23, <8 x float> %v25, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v40 = shufflevector <8 x float> %v27, <8 x float> %v29, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v41 = shufflevector <8 x float> %v27, <8 x float> %v29, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v42 = shufflevector <8 x float> %v31, <8 x float> %v33, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v43 = shufflevector <8 x float> %v31, <8 x float> %v33, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v44 = shufflevector <8 x float> %v35, <8 x float> %v37, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v45 = shufflevector <8 x float> %v35, <8 x float> %v37, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v46 = shufflevector <8 x float> %v38, <8 x float> %v40, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v47 = shufflevector <8 x float> %v38, <8 x float> %v40, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v48 = shufflevector <8 x float> %v39, <8 x float> %v41, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v49 = shufflevector <8 x float> %v39, <8 x float> %v41, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v50 = shufflevector <8 x float> %v42, <8 x float> %v44, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v51 = shufflevector <8 x float> %v42, <8 x float> %v44, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v52 = shufflevector <8 x float> %v43, <8 x float> %v45, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v53 = shufflevector <8 x float> %v43, <8 x float> %v45, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v54 = shufflevector <8 x float> %v46, <8 x float> %v50, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v55 = shufflevector <8 x float> %v46, <8 x float> %v50, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v56 = shufflevector <8 x float> %v48, <8 x float> %v52, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v57 = shufflevector <8 x float> %v48, <8 x float> %v52, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v58 = shufflevector <8 x float> %v47, <8 x float> %v51, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v59 = shufflevector <8 x float> %v47, <8 x float> %v51, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v60 = shufflevector <8 x float> %v49, <8 x float> %v53, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v61 = shufflevector <8 x float> %v49, <8 x float> %v53, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  store <8 x float> %v54, ptr %shared0, align 4
  %v62 = getelementptr float, ptr %shared0, i64 8
  store <8 x float> %v56, ptr %v62, align 4
  %v63 = getelementptr float, ptr %shared0, i64 16
  store <8 x float> %v58, ptr %v63, align 4
  %v64 = getelementptr float, ptr %shared0, i64 24
  store <8 x float> %v60, ptr %v64, align 4
  %v65 = getelementptr float, ptr %shared0, i64 32
  store <8 x float> %v55, ptr %v65, align 4
  %v66 = getelementptr float, ptr %shared0, i64 40
  store <8 x float> %v57, ptr %v66, align 4
  %v67 = getelementptr float, ptr %shared0, i64 48
  store <8 x float> %v59, ptr %v67, align 4
  %v68 = getelementptr float, ptr %shared0, i64 56
  store <8 x float> %v61, ptr %v68, align 4
  %v69 = add nsw i64 %i22, 1
  %v70 = icmp slt i64 %v69, %v18
  br i1 %v70, label %loop19, label %after20
after20:
  %v71 = load i32, ptr %status
  ret i32 %v71
}

define i32 @task_8ce09c3c66488f64_1(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument2.at = getelementptr ptr, ptr %buffers, i64 2
  %argument2 = load ptr, ptr %argument2.at
  %shared256 = getelementptr i8, ptr %scratch, i64 256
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
  %v27 = getelementptr float, ptr %argument2, i64 %v26
  %v28 = load <8 x float>, ptr %v27, align 4, !invariant.load !{}
  %v29 = getelementptr float, ptr %shared256, i64 %v26
  store <8 x float> %v28, ptr %v29, align 4
  %v30 = add nsw i64 %i25, 1
  %v31 = icmp slt i64 %v30, 8
  br i1 %v31, label %loop23, label %after24
after24:
  %v32 = add nsw i64 %i22, 1
  %v33 = icmp slt i64 %v32, %v18
  br i1 %v33, label %loop19, label %after20
after20:
  %v34 = load i32, ptr %status
  ret i32 %v34
}

define i32 @task_8ce09c3c66488f64_2(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %shared0 = getelementptr i8, ptr %scratch, i64 0
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %private0.skip = mul i64 %thread, 448
  %private0.at = add i64 %private0.skip, 512
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %private320.skip = mul i64 %thread, 448
  %private320.at = add i64 %private320.skip, 832
  %private320 = getelementptr i8, ptr %scratch, i64 %private320.at
  %private128.skip = mul i64 %thread, 448
  %private128.at = add i64 %private128.skip, 640
  %private128 = getelementptr i8, ptr %scratch, i64 %private128.at
  %shared256 = getelementptr i8, ptr %scratch, i64 256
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
  %v19 = mul nsw i64 %v11, -1
  %v20 = add nsw i64 %v19, %v18
  %v23 = icmp slt i64 0, %v20
  br i1 %v23, label %loop21, label %after22
loop21:
  %i24 = phi i64 [0, %entry], [%v245, %after207]
  %v25 = freeze i64 %v11
  %v26 = mul nsw i64 %v25, -1
  %v27 = add nsw i64 %v26, %v18
  %v30 = icmp slt i64 0, %v27
  br i1 %v30, label %loop28, label %after29
loop28:
  %i31 = phi i64 [0, %loop21], [%v68, %after33]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop32
loop32:
  %i34 = phi i64 [0, %loop28], [%v63, %loop32]
  %v35 = phi <8 x float> [splat (float 0x0000000000000000), %loop28], [%v57, %loop32]
  %v36 = phi <8 x float> [splat (float 0x0000000000000000), %loop28], [%v62, %loop32]
  %v37 = mul nsw i64 %i34, 16
  %v38 = getelementptr float, ptr %shared0, i64 %v37
  %v39 = load <8 x float>, ptr %v38, align 4
  %v40 = mul nsw i64 %i34, 2
  %v41 = getelementptr float, ptr %argument0, i64 %v40
  %v42 = load float, ptr %v41, align 4
  %v43 = insertelement <8 x float> poison, float %v42, i32 0
  %v44 = shufflevector <8 x float> %v43, <8 x float> poison, <8 x i32> zeroinitializer
  %v45 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v44, <8 x float> %v39, <8 x float> %v35)
  call void asm sideeffect "", "v"(<8 x float> %v45)
  %v46 = getelementptr float, ptr %v41, i64 8
  %v47 = load float, ptr %v46, align 4
  %v48 = insertelement <8 x float> poison, float %v47, i32 0
  %v49 = shufflevector <8 x float> %v48, <8 x float> poison, <8 x i32> zeroinitializer
  %v50 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v49, <8 x float> %v39, <8 x float> %v36)
  call void asm sideeffect "", "v"(<8 x float> %v50)
  %v51 = getelementptr float, ptr %v38, i64 8
  %v52 = load <8 x float>, ptr %v51, align 4
  %v53 = getelementptr float, ptr %v41, i64 1
  %v54 = load float, ptr %v53, align 4
  %v55 = insertelement <8 x float> poison, float %v54, i32 0
  %v56 = shufflevector <8 x float> %v55, <8 x float> poison, <8 x i32> zeroinitializer
  %v57 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v56, <8 x float> %v52, <8 x float> %v45)
  call void asm sideeffect "", "v"(<8 x float> %v57)
  %v58 = getelementptr float, ptr %v41, i64 9
  %v59 = load float, ptr %v58, align 4
  %v60 = insertelement <8 x float> poison, float %v59, i32 0
  %v61 = shufflevector <8 x float> %v60, <8 x float> poison, <8 x i32> zeroinitializer
  %v62 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v61, <8 x float> %v52, <8 x float> %v50)
  call void asm sideeffect "", "v"(<8 x float> %v62)
  %v63 = add nsw i64 %i34, 1
  %v64 = icmp slt i64 %v63, 4
  br i1 %v64, label %loop32, label %after33
after33:
  %v65 = fmul <8 x float> %v57, splat (float 0x3FD6A09E60000000)
  store <8 x float> %v65, ptr %private0, align 4
  %v66 = fmul <8 x float> %v62, splat (float 0x3FD6A09E60000000)
  %v67 = getelementptr float, ptr %private0, i64 16
  store <8 x float> %v66, ptr %v67, align 4
  %v68 = add nsw i64 %i31, 1
  %v69 = icmp slt i64 %v68, %v27
  br i1 %v69, label %loop28, label %after29
after29:
  br i1 %v30, label %loop70, label %after71
loop70:
  %i72 = phi i64 [0, %after29], [%v204, %loop70]
  %v73 = load <8 x float>, ptr %private0, align 4
  %v74 = getelementptr float, ptr %private0, i64 16
  %v75 = load <8 x float>, ptr %v74, align 4
  %v76 = fcmp une <8 x float> %v73, %v73
  %v77 = fcmp olt <8 x float> splat (float 0xFFF0000000000000), %v73
  %v78 = select <8 x i1> %v77, <8 x float> %v73, <8 x float> splat (float 0xFFF0000000000000)
  %v79 = select <8 x i1> %v76, <8 x float> %v73, <8 x float> %v78
  %v80 = fcmp une <8 x float> %v75, %v75
  %v81 = fcmp olt <8 x float> splat (float 0xFFF0000000000000), %v75
  %v82 = select <8 x i1> %v81, <8 x float> %v75, <8 x float> splat (float 0xFFF0000000000000)
  %v83 = select <8 x i1> %v80, <8 x float> %v75, <8 x float> %v82
  %v84 = shufflevector <8 x float> %v79, <8 x float> %v79, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %v85 = fcmp une <4 x float> %v84, %v84
  %v86 = shufflevector <8 x float> %v79, <8 x float> %v79, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %v87 = fcmp olt <4 x float> %v86, %v84
  %v88 = select <4 x i1> %v87, <4 x float> %v84, <4 x float> %v86
  %v89 = select <4 x i1> %v85, <4 x float> %v84, <4 x float> %v88
  %v90 = shufflevector <4 x float> %v89, <4 x float> %v89, <2 x i32> <i32 0, i32 1>
  %v91 = fcmp une <2 x float> %v90, %v90
  %v92 = shufflevector <4 x float> %v89, <4 x float> %v89, <2 x i32> <i32 2, i32 3>
  %v93 = fcmp olt <2 x float> %v92, %v90
  %v94 = select <2 x i1> %v93, <2 x float> %v90, <2 x float> %v92
  %v95 = select <2 x i1> %v91, <2 x float> %v90, <2 x float> %v94
  %v96 = extractelement <2 x float> %v95, i32 0
  %v97 = shufflevector <8 x float> %v83, <8 x float> %v83, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %v98 = fcmp une <4 x float> %v97, %v97
  %v99 = shufflevector <8 x float> %v83, <8 x float> %v83, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %v100 = fcmp olt <4 x float> %v99, %v97
  %v101 = select <4 x i1> %v100, <4 x float> %v97, <4 x float> %v99
  %v102 = select <4 x i1> %v98, <4 x float> %v97, <4 x float> %v101
  %v103 = shufflevector <4 x float> %v102, <4 x float> %v102, <2 x i32> <i32 0, i32 1>
  %v104 = fcmp une <2 x float> %v103, %v103
  %v105 = shufflevector <4 x float> %v102, <4 x float> %v102, <2 x i32> <i32 2, i32 3>
  %v106 = fcmp olt <2 x float> %v105, %v103
  %v107 = select <2 x i1> %v106, <2 x float> %v103, <2 x float> %v105
  %v108 = select <2 x i1> %v104, <2 x float> %v103, <2 x float> %v107
  %v109 = extractelement <2 x float> %v108, i32 0
  %v110 = fcmp une float %v96, %v96
  %v111 = fcmp une float %v109, %v109
  %v112 = extractelement <2 x float> %v95, i32 1
  %v113 = extractelement <2 x float> %v108, i32 1
  %v114 = fcmp olt float %v112, %v96
  %v115 = fcmp olt float %v113, %v109
  %v116 = select i1 %v114, float %v96, float %v112
  %v117 = select i1 %v115, float %v109, float %v113
  %v118 = select i1 %v110, float %v96, float %v116
  %v119 = select i1 %v111, float %v109, float %v117
  %v120 = fcmp olt float %v118, 0xC7EFFFFFE0000000
  %v121 = fcmp olt float %v119, 0xC7EFFFFFE0000000
  %v122 = select i1 %v120, float 0xC7EFFFFFE0000000, float %v118
  %v123 = select i1 %v121, float 0xC7EFFFFFE0000000, float %v119
  %v124 = load <8 x float>, ptr %private0, align 4
  %v125 = load <8 x float>, ptr %v74, align 4
  %v126 = insertelement <8 x float> poison, float %v122, i32 0
  %v127 = shufflevector <8 x float> %v126, <8 x float> poison, <8 x i32> zeroinitializer
  %v128 = fsub <8 x float> %v124, %v127
  %v129 = insertelement <8 x float> poison, float %v123, i32 0
  %v130 = shufflevector <8 x float> %v129, <8 x float> poison, <8 x i32> zeroinitializer
  %v131 = fsub <8 x float> %v125, %v130
  %v132 = fcmp olt <8 x float> %v128, splat (float 0xC05601E680000000)
  %v133 = fcmp olt <8 x float> %v131, splat (float 0xC05601E680000000)
  %v134 = select <8 x i1> %v132, <8 x float> splat (float 0xC05601E680000000), <8 x float> %v128
  %v135 = select <8 x i1> %v133, <8 x float> splat (float 0xC05601E680000000), <8 x float> %v131
  %v136 = fcmp olt <8 x float> splat (float 0x0000000000000000), %v134
  %v137 = fcmp olt <8 x float> splat (float 0x0000000000000000), %v135
  %v138 = select <8 x i1> %v136, <8 x float> splat (float 0x0000000000000000), <8 x float> %v134
  %v139 = select <8 x i1> %v137, <8 x float> splat (float 0x0000000000000000), <8 x float> %v135
  %v140 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v138, <8 x float> splat (float 0x3FF7154760000000), <8 x float> splat (float 0x4168000FE0000000))
  %v141 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v139, <8 x float> splat (float 0x3FF7154760000000), <8 x float> splat (float 0x4168000FE0000000))
  %v142 = fsub <8 x float> %v140, splat (float 0x4168000FE0000000)
  %v143 = fsub <8 x float> %v141, splat (float 0x4168000FE0000000)
  %v144 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v142, <8 x float> splat (float 0xBFE62E0000000000), <8 x float> %v138)
  %v145 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v143, <8 x float> splat (float 0xBFE62E0000000000), <8 x float> %v139)
  %v146 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v142, <8 x float> splat (float 0xBF00BFBE80000000), <8 x float> %v144)
  %v147 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v143, <8 x float> splat (float 0xBF00BFBE80000000), <8 x float> %v145)
  %v148 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> splat (float 0x3F56D49140000000), <8 x float> %v146, <8 x float> splat (float 0x3F81210620000000))
  %v149 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> splat (float 0x3F56D49140000000), <8 x float> %v147, <8 x float> splat (float 0x3F81210620000000))
  %v150 = fmul <8 x float> %v146, %v146
  %v151 = fmul <8 x float> %v147, %v147
  %v152 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> splat (float 0x3FA5554E40000000), <8 x float> %v146, <8 x float> splat (float 0x3FC5554D80000000))
  %v153 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> splat (float 0x3FA5554E40000000), <8 x float> %v147, <8 x float> splat (float 0x3FC5554D80000000))
  %v154 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v148, <8 x float> %v150, <8 x float> %v152)
  %v155 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v149, <8 x float> %v151, <8 x float> %v153)
  %v156 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v154, <8 x float> %v146, <8 x float> splat (float 0x3FE0000000000000))
  %v157 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v155, <8 x float> %v147, <8 x float> splat (float 0x3FE0000000000000))
  %v158 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v156, <8 x float> %v150, <8 x float> %v146)
  %v159 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v157, <8 x float> %v151, <8 x float> %v147)
  %v160 = bitcast <8 x float> %v140 to <8 x i32>
  %v161 = bitcast <8 x float> %v141 to <8 x i32>
  %v162 = shl <8 x i32> %v160, splat (i32 23)
  %v163 = shl <8 x i32> %v161, splat (i32 23)
  %v164 = bitcast <8 x i32> %v162 to <8 x float>
  %v165 = bitcast <8 x i32> %v163 to <8 x float>
  %v166 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v158, <8 x float> %v164, <8 x float> %v164)
  %v167 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v159, <8 x float> %v165, <8 x float> %v165)
  store <8 x float> %v166, ptr %private320, align 4
  %v168 = getelementptr float, ptr %private320, i64 8
  store <8 x float> %v167, ptr %v168, align 4
  %v169 = fadd <8 x float> %v166, splat (float 0x0000000000000000)
  %v170 = fadd <8 x float> %v167, splat (float 0x0000000000000000)
  %v171 = shufflevector <8 x float> %v169, <8 x float> %v169, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %v172 = shufflevector <8 x float> %v169, <8 x float> %v169, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %v173 = fadd <4 x float> %v171, %v172
  %v174 = shufflevector <4 x float> %v173, <4 x float> %v173, <2 x i32> <i32 0, i32 1>
  %v175 = shufflevector <4 x float> %v173, <4 x float> %v173, <2 x i32> <i32 2, i32 3>
  %v176 = fadd <2 x float> %v174, %v175
  %v177 = extractelement <2 x float> %v176, i32 0
  %v178 = shufflevector <8 x float> %v170, <8 x float> %v170, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %v179 = shufflevector <8 x float> %v170, <8 x float> %v170, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %v180 = fadd <4 x float> %v178, %v179
  %v181 = shufflevector <4 x float> %v180, <4 x float> %v180, <2 x i32> <i32 0, i32 1>
  %v182 = shufflevector <4 x float> %v180, <4 x float> %v180, <2 x i32> <i32 2, i32 3>
  %v183 = fadd <2 x float> %v181, %v182
  %v184 = extractelement <2 x float> %v183, i32 0
  %v185 = extractelement <2 x float> %v176, i32 1
  %v186 = extractelement <2 x float> %v183, i32 1
  %v187 = fadd float %v177, %v185
  %v188 = fadd float %v184, %v186
  %v189 = fcmp olt float %v187, 0x3FF0000000000000
  %v190 = fcmp olt float %v188, 0x3FF0000000000000
  %v191 = select i1 %v189, float 0x3FF0000000000000, float %v187
  %v192 = select i1 %v190, float 0x3FF0000000000000, float %v188
  %v193 = fdiv float 0x3FF0000000000000, %v191
  %v194 = fdiv float 0x3FF0000000000000, %v192
  %v195 = load <8 x float>, ptr %private320, align 4
  %v196 = load <8 x float>, ptr %v168, align 4
  %v197 = insertelement <8 x float> poison, float %v193, i32 0
  %v198 = shufflevector <8 x float> %v197, <8 x float> poison, <8 x i32> zeroinitializer
  %v199 = fmul <8 x float> %v195, %v198
  %v200 = insertelement <8 x float> poison, float %v194, i32 0
  %v201 = shufflevector <8 x float> %v200, <8 x float> poison, <8 x i32> zeroinitializer
  %v202 = fmul <8 x float> %v196, %v201
  store <8 x float> %v199, ptr %private128, align 4
  %v203 = getelementptr float, ptr %private128, i64 16
  store <8 x float> %v202, ptr %v203, align 4
  %v204 = add nsw i64 %i72, 1
  %v205 = icmp slt i64 %v204, %v27
  br i1 %v205, label %loop70, label %after71
after71:
  br i1 %v30, label %loop206, label %after207
loop206:
  %i208 = phi i64 [0, %after71], [%v243, %after210]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop209
loop209:
  %i211 = phi i64 [0, %loop206], [%v240, %loop209]
  %v212 = phi <8 x float> [splat (float 0x0000000000000000), %loop206], [%v234, %loop209]
  %v213 = phi <8 x float> [splat (float 0x0000000000000000), %loop206], [%v239, %loop209]
  %v214 = mul nsw i64 %i211, 16
  %v215 = getelementptr float, ptr %shared256, i64 %v214
  %v216 = load <8 x float>, ptr %v215, align 4
  %v217 = mul nsw i64 %i211, 2
  %v218 = getelementptr float, ptr %private128, i64 %v217
  %v219 = load float, ptr %v218, align 4
  %v220 = insertelement <8 x float> poison, float %v219, i32 0
  %v221 = shufflevector <8 x float> %v220, <8 x float> poison, <8 x i32> zeroinitializer
  %v222 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v221, <8 x float> %v216, <8 x float> %v212)
  call void asm sideeffect "", "v"(<8 x float> %v222)
  %v223 = getelementptr float, ptr %v218, i64 16
  %v224 = load float, ptr %v223, align 4
  %v225 = insertelement <8 x float> poison, float %v224, i32 0
  %v226 = shufflevector <8 x float> %v225, <8 x float> poison, <8 x i32> zeroinitializer
  %v227 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v226, <8 x float> %v216, <8 x float> %v213)
  call void asm sideeffect "", "v"(<8 x float> %v227)
  %v228 = getelementptr float, ptr %v215, i64 8
  %v229 = load <8 x float>, ptr %v228, align 4
  %v230 = getelementptr float, ptr %v218, i64 1
  %v231 = load float, ptr %v230, align 4
  %v232 = insertelement <8 x float> poison, float %v231, i32 0
  %v233 = shufflevector <8 x float> %v232, <8 x float> poison, <8 x i32> zeroinitializer
  %v234 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v233, <8 x float> %v229, <8 x float> %v222)
  call void asm sideeffect "", "v"(<8 x float> %v234)
  %v235 = getelementptr float, ptr %v218, i64 17
  %v236 = load float, ptr %v235, align 4
  %v237 = insertelement <8 x float> poison, float %v236, i32 0
  %v238 = shufflevector <8 x float> %v237, <8 x float> poison, <8 x i32> zeroinitializer
  %v239 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v238, <8 x float> %v229, <8 x float> %v227)
  call void asm sideeffect "", "v"(<8 x float> %v239)
  %v240 = add nsw i64 %i211, 1
  %v241 = icmp slt i64 %v240, 4
  br i1 %v241, label %loop209, label %after210
after210:
  store <8 x float> %v234, ptr %argument3, align 4
  %v242 = getelementptr float, ptr %argument3, i64 8
  store <8 x float> %v239, ptr %v242, align 4
  %v243 = add nsw i64 %i208, 1
  %v244 = icmp slt i64 %v243, %v27
  br i1 %v244, label %loop206, label %after207
after207:
  %v245 = add nsw i64 %i24, 1
  %v246 = icmp slt i64 %v245, %v20
  br i1 %v246, label %loop21, label %after22
after22:
  %v247 = load i32, ptr %status
  ret i32 %v247
}

declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
