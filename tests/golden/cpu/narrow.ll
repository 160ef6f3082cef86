; block_matmul 2x16 * 8x1x8 * 8x1 * scalar on cpu:avx2/generic/2t: narrow(ahead=1024, block=1, rows=2, vectors=1)
define i32 @task_ea94200683fbd222_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %shared192 = getelementptr i8, ptr %scratch, i64 192
  %shared0 = getelementptr i8, ptr %scratch, i64 0
  %shared128 = getelementptr i8, ptr %scratch, i64 128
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
  %i22 = phi i64 [%v11, %entry], [%v85, %loop19]
  %v23 = mul nsw i64 %i22, 16
  %v24 = getelementptr float, ptr %argument0, i64 %v23
  %v25 = load <16 x float>, ptr %v24, align 4, !invariant.load !{}
  %v26 = call <16 x float> @llvm.fabs.v16f32(<16 x float> %v25)
  %v27 = bitcast <16 x float> %v26 to <16 x i32>
  %v28 = icmp slt <16 x i32> %v27, splat (i32 0)
  %v29 = select <16 x i1> %v28, <16 x i32> splat (i32 0), <16 x i32> %v27
  %v30 = shufflevector <16 x i32> %v29, <16 x i32> %v29, <8 x i32> <i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %v31 = shufflevector <16 x i32> %v29, <16 x i32> %v29, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %v32 = icmp slt <8 x i32> %v30, %v31
  %v33 = select <8 x i1> %v32, <8 x i32> %v31, <8 x i32> %v30
  %v34 = shufflevector <8 x i32> %v33, <8 x i32> %v33, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %v35 = shufflevector <8 x i32> %v33, <8 x i32> %v33, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %v36 = icmp slt <4 x i32> %v34, %v35
  %v37 = select <4 x i1> %v36, <4 x i32> %v35, <4 x i32> %v34
  %v38 = shufflevector <4 x i32> %v37, <4 x i32> %v37, <2 x i32> <i32 2, i32 3>
  %v39 = shufflevector <4 x i32> %v37, <4 x i32> %v37, <2 x i32> <i32 0, i32 1>
  %v40 = icmp slt <2 x i32> %v38, %v39
  %v41 = select <2 x i1> %v40, <2 x i32> %v39, <2 x i32> %v38
  %v42 = extractelement <2 x i32> %v41, i32 1
  %v43 = extractelement <2 x i32> %v41, i32 0
  %v44 = icmp slt i32 %v42, %v43
  %v45 = select i1 %v44, i32 %v43, i32 %v42
  %v46 = bitcast i32 %v45 to float
  %v47 = fdiv float %v46, 0x405FC00000000000
  %v48 = fmul float %v46, 0x0000000000000000
  %v49 = fadd float %v47, %v48
  %v50 = getelementptr float, ptr %shared192, i64 %i22
  store float %v49, ptr %v50, align 4
  %v51 = fcmp olt float %v46, 0x3870000000000000
  %v52 = fdiv float 0x405FC00000000000, %v46
  %v53 = select i1 %v51, float 0x0000000000000000, float %v52
  %v54 = insertelement <16 x float> poison, float %v53, i32 0
  %v55 = shufflevector <16 x float> %v54, <16 x float> poison, <16 x i32> zeroinitializer
  %v56 = fmul <16 x float> %v25, %v55
  %v57 = fadd <16 x float> %v56, splat (float 0x4168000000000000)
  %v58 = bitcast <16 x float> %v57 to <16 x i32>
  %v59 = bitcast float 0x4168000000000000 to i32
  %v60 = insertelement <16 x i32> poison, i32 %v59, i32 0
  %v61 = shufflevector <16 x i32> %v60, <16 x i32> poison, <16 x i32> zeroinitializer
  %v62 = sub <16 x i32> %v58, %v61
  %v63 = add <16 x i32> splat (i32 0), %v62
  %v64 = trunc <16 x i32> %v62 to <16 x i8>
  %v65 = shufflevector <16 x i8> %v64, <16 x i8> %v64, <16 x i32> <i32 0, i32 2, i32 4, i32 6, i32 1, i32 3, i32 5, i32 7, i32 8, i32 10, i32 12, i32 14, i32 9, i32 11, i32 13, i32 15>
  %v66 = mul nsw i64 %i22, 64
  %v67 = getelementptr i8, ptr %shared0, i64 %v66
  store <16 x i8> %v65, ptr %v67, align 1
  %v68 = shufflevector <16 x i32> %v63, <16 x i32> %v63, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7>
  %v69 = shufflevector <16 x i32> %v63, <16 x i32> %v63, <8 x i32> <i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %v70 = add <8 x i32> %v68, %v69
  %v71 = shufflevector <8 x i32> %v70, <8 x i32> %v70, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  %v72 = shufflevector <8 x i32> %v70, <8 x i32> %v70, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %v73 = add <4 x i32> %v71, %v72
  %v74 = shufflevector <4 x i32> %v73, <4 x i32> %v73, <2 x i32> <i32 0, i32 1>
  %v75 = shufflevector <4 x i32> %v73, <4 x i32> %v73, <2 x i32> <i32 2, i32 3>
  %v76 = add <2 x i32> %v74, %v75
  %v77 = extractelement <2 x i32> %v76, i32 0
  %v78 = extractelement <2 x i32> %v76, i32 1
  %v79 = add i32 %v77, %v78
  %v80 = sub i32 0, %v79
  %v81 = zext i8 8 to i32
  %v82 = sub i32 %v81, 0
  %v83 = mul i32 %v80, %v82
  %v84 = getelementptr i32, ptr %shared128, i64 %i22
  store i32 %v83, ptr %v84, align 4
  %v85 = add nsw i64 %i22, 1
  %v86 = icmp slt i64 %v85, %v18
  br i1 %v86, label %loop19, label %after20
after20:
  %v87 = load i32, ptr %status
  ret i32 %v87
}

define i32 @task_ea94200683fbd222_1(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %private0.skip = mul i64 %thread, 64
  %private0.at = add i64 %private0.skip, 256
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %argument4.at = getelementptr ptr, ptr %buffers, i64 4
  %argument4 = load ptr, ptr %argument4.at
  %argument5.at = getelementptr ptr, ptr %buffers, i64 5
  %argument5 = load ptr, ptr %argument5.at
  %shared0 = getelementptr i8, ptr %scratch, i64 0
  %shared128 = getelementptr i8, ptr %scratch, i64 128
  %shared192 = getelementptr i8, ptr %scratch, i64 192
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
  %i22 = phi i64 [%v11, %entry], [%v142, %after134]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v28, %loop23]
  %v26 = mul nsw i64 %i25, 8
  %v27 = getelementptr float, ptr %private0, i64 %v26
  store <8 x float> splat (float 0x0000000000000000), ptr %v27, align 4
  %v28 = add nsw i64 %i25, 1
  %v29 = icmp slt i64 %v28, 2
  br i1 %v29, label %loop23, label %after24
after24:
  %v30 = getelementptr i32, ptr %argument4, i64 16
  call void @llvm.prefetch.p0(ptr %v30, i32 0, i32 2, i32 1)
  %v31 = getelementptr float, ptr %argument5, i64 8
  call void @llvm.prefetch.p0(ptr %v31, i32 0, i32 2, i32 1)
  %v32 = load <32 x i8>, ptr %argument4, align 1
  %v33 = and <32 x i8> %v32, splat (i8 15)
  %v34 = load <4 x i8>, ptr %shared0, align 1
  %v35 = bitcast <4 x i8> %v34 to i32
  %v36 = insertelement <8 x i32> poison, i32 %v35, i32 0
  %v37 = shufflevector <8 x i32> %v36, <8 x i32> poison, <8 x i32> zeroinitializer
  %v38 = bitcast <8 x i32> %v37 to <32 x i8>
  %v39 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v33, <32 x i8> %v38)
  %v40 = add <16 x i16> splat (i16 0), %v39
  call void asm sideeffect "", "v"(<16 x i16> %v40)
  %v41 = getelementptr i8, ptr %shared0, i64 64
  %v42 = load <4 x i8>, ptr %v41, align 1
  %v43 = bitcast <4 x i8> %v42 to i32
  %v44 = insertelement <8 x i32> poison, i32 %v43, i32 0
  %v45 = shufflevector <8 x i32> %v44, <8 x i32> poison, <8 x i32> zeroinitializer
  %v46 = bitcast <8 x i32> %v45 to <32 x i8>
  %v47 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v33, <32 x i8> %v46)
  %v48 = add <16 x i16> splat (i16 0), %v47
  call void asm sideeffect "", "v"(<16 x i16> %v48)
  %v49 = lshr <32 x i8> %v32, splat (i8 4)
  %v50 = and <32 x i8> %v49, splat (i8 15)
  %v51 = getelementptr i8, ptr %shared0, i64 4
  %v52 = load <4 x i8>, ptr %v51, align 1
  %v53 = bitcast <4 x i8> %v52 to i32
  %v54 = insertelement <8 x i32> poison, i32 %v53, i32 0
  %v55 = shufflevector <8 x i32> %v54, <8 x i32> poison, <8 x i32> zeroinitializer
  %v56 = bitcast <8 x i32> %v55 to <32 x i8>
  %v57 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v50, <32 x i8> %v56)
  %v58 = add <16 x i16> %v40, %v57
  call void asm sideeffect "", "v"(<16 x i16> %v58)
  %v59 = getelementptr i8, ptr %shared0, i64 68
  %v60 = load <4 x i8>, ptr %v59, align 1
  %v61 = bitcast <4 x i8> %v60 to i32
  %v62 = insertelement <8 x i32> poison, i32 %v61, i32 0
  %v63 = shufflevector <8 x i32> %v62, <8 x i32> poison, <8 x i32> zeroinitializer
  %v64 = bitcast <8 x i32> %v63 to <32 x i8>
  %v65 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v50, <32 x i8> %v64)
  %v66 = add <16 x i16> %v48, %v65
  call void asm sideeffect "", "v"(<16 x i16> %v66)
  %v67 = getelementptr i8, ptr %argument4, i64 32
  %v68 = load <32 x i8>, ptr %v67, align 1
  %v69 = and <32 x i8> %v68, splat (i8 15)
  %v70 = getelementptr i8, ptr %shared0, i64 8
  %v71 = load <4 x i8>, ptr %v70, align 1
  %v72 = bitcast <4 x i8> %v71 to i32
  %v73 = insertelement <8 x i32> poison, i32 %v72, i32 0
  %v74 = shufflevector <8 x i32> %v73, <8 x i32> poison, <8 x i32> zeroinitializer
  %v75 = bitcast <8 x i32> %v74 to <32 x i8>
  %v76 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v69, <32 x i8> %v75)
  %v77 = add <16 x i16> %v58, %v76
  call void asm sideeffect "", "v"(<16 x i16> %v77)
  %v78 = getelementptr i8, ptr %shared0, i64 72
  %v79 = load <4 x i8>, ptr %v78, align 1
  %v80 = bitcast <4 x i8> %v79 to i32
  %v81 = insertelement <8 x i32> poison, i32 %v80, i32 0
  %v82 = shufflevector <8 x i32> %v81, <8 x i32> poison, <8 x i32> zeroinitializer
  %v83 = bitcast <8 x i32> %v82 to <32 x i8>
  %v84 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v69, <32 x i8> %v83)
  %v85 = add <16 x i16> %v66, %v84
  call void asm sideeffect "", "v"(<16 x i16> %v85)
  %v86 = lshr <32 x i8> %v68, splat (i8 4)
  %v87 = and <32 x i8> %v86, splat (i8 15)
  %v88 = getelementptr i8, ptr %shared0, i64 12
  %v89 = load <4 x i8>, ptr %v88, align 1
  %v90 = bitcast <4 x i8> %v89 to i32
  %v91 = insertelement <8 x i32> poison, i32 %v90, i32 0
  %v92 = shufflevector <8 x i32> %v91, <8 x i32> poison, <8 x i32> zeroinitializer
  %v93 = bitcast <8 x i32> %v92 to <32 x i8>
  %v94 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v87, <32 x i8> %v93)
  %v95 = add <16 x i16> %v77, %v94
  call void asm sideeffect "", "v"(<16 x i16> %v95)
  %v96 = getelementptr i8, ptr %shared0, i64 76
  %v97 = load <4 x i8>, ptr %v96, align 1
  %v98 = bitcast <4 x i8> %v97 to i32
  %v99 = insertelement <8 x i32> poison, i32 %v98, i32 0
  %v100 = shufflevector <8 x i32> %v99, <8 x i32> poison, <8 x i32> zeroinitializer
  %v101 = bitcast <8 x i32> %v100 to <32 x i8>
  %v102 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v87, <32 x i8> %v101)
  %v103 = add <16 x i16> %v85, %v102
  call void asm sideeffect "", "v"(<16 x i16> %v103)
  %v104 = load i32, ptr %shared128, align 4
  %v105 = insertelement <8 x i32> poison, i32 %v104, i32 0
  %v106 = shufflevector <8 x i32> %v105, <8 x i32> poison, <8 x i32> zeroinitializer
  %v107 = getelementptr i32, ptr %shared128, i64 1
  %v108 = load i32, ptr %v107, align 4
  %v109 = insertelement <8 x i32> poison, i32 %v108, i32 0
  %v110 = shufflevector <8 x i32> %v109, <8 x i32> poison, <8 x i32> zeroinitializer
  %v111 = load <8 x float>, ptr %argument5, align 4
  %v112 = uitofp i8 8 to float
  %v113 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v95, <16 x i16> splat (i16 1))
  %v114 = add <8 x i32> %v106, %v113
  %v115 = sitofp <8 x i32> %v114 to <8 x float>
  %v116 = load float, ptr %shared192, align 4
  %v117 = insertelement <8 x float> poison, float %v116, i32 0
  %v118 = shufflevector <8 x float> %v117, <8 x float> poison, <8 x i32> zeroinitializer
  %v119 = fmul <8 x float> %v111, %v118
  %v120 = load <8 x float>, ptr %private0, align 4
  %v121 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v115, <8 x float> %v119, <8 x float> %v120)
  store <8 x float> %v121, ptr %private0, align 4
  %v122 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v103, <16 x i16> splat (i16 1))
  %v123 = add <8 x i32> %v110, %v122
  %v124 = sitofp <8 x i32> %v123 to <8 x float>
  %v125 = getelementptr float, ptr %shared192, i64 1
  %v126 = load float, ptr %v125, align 4
  %v127 = insertelement <8 x float> poison, float %v126, i32 0
  %v128 = shufflevector <8 x float> %v127, <8 x float> poison, <8 x i32> zeroinitializer
  %v129 = fmul <8 x float> %v111, %v128
  %v130 = getelementptr float, ptr %private0, i64 8
  %v131 = load <8 x float>, ptr %v130, align 4
  %v132 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v124, <8 x float> %v129, <8 x float> %v131)
  store <8 x float> %v132, ptr %v130, align 4
  br label %loop133
loop133:
  %i135 = phi i64 [0, %after24], [%v140, %loop133]
  %v136 = mul nsw i64 %i135, 8
  %v137 = getelementptr float, ptr %private0, i64 %v136
  %v138 = load <8 x float>, ptr %v137, align 4
  %v139 = getelementptr float, ptr %argument3, i64 %v136
  store <8 x float> %v138, ptr %v139, align 4
  %v140 = add nsw i64 %i135, 1
  %v141 = icmp slt i64 %v140, 2
  br i1 %v141, label %loop133, label %after134
after134:
  %v142 = add nsw i64 %i22, 1
  %v143 = icmp slt i64 %v142, %v18
  br i1 %v143, label %loop19, label %after20
after20:
  %v144 = load i32, ptr %status
  ret i32 %v144
}

define i32 @task_ea94200683fbd222_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %argument4.at = getelementptr ptr, ptr %buffers, i64 4
  %argument4 = load ptr, ptr %argument4.at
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
  %i22 = phi i64 [%v11, %entry], [%v41, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v39, %after27]
  br label %loop26
loop26:
  %i28 = phi i64 [0, %loop23], [%v37, %loop26]
  %v29 = mul nsw i64 %i25, 2
  %v30 = getelementptr i32, ptr %argument1, i64 %v29
  %v31 = getelementptr i32, ptr %v30, i64 %i28
  %v32 = load i32, ptr %v31, align 4, !invariant.load !{}
  %v33 = xor i32 %v32, 0
  %v34 = mul nsw i64 %i28, 8
  %v35 = getelementptr i32, ptr %argument4, i64 %i25
  %v36 = getelementptr i32, ptr %v35, i64 %v34
  store i32 %v33, ptr %v36, align 4
  %v37 = add nsw i64 %i28, 1
  %v38 = icmp slt i64 %v37, 2
  br i1 %v38, label %loop26, label %after27
after27:
  %v39 = add nsw i64 %i25, 1
  %v40 = icmp slt i64 %v39, 8
  br i1 %v40, label %loop23, label %after24
after24:
  %v41 = add nsw i64 %i22, 1
  %v42 = icmp slt i64 %v41, %v18
  br i1 %v42, label %loop19, label %after20
after20:
  %v43 = load i32, ptr %status
  ret i32 %v43
}

define i32 @task_ea94200683fbd222_pack1(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument2.at = getelementptr ptr, ptr %buffers, i64 2
  %argument2 = load ptr, ptr %argument2.at
  %argument5.at = getelementptr ptr, ptr %buffers, i64 5
  %argument5 = load ptr, ptr %argument5.at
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
  %i22 = phi i64 [%v11, %entry], [%v31, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v29, %loop23]
  %v26 = getelementptr float, ptr %argument2, i64 %i25
  %v27 = load float, ptr %v26, align 4, !invariant.load !{}
  %v28 = getelementptr float, ptr %argument5, i64 %i25
  store float %v27, ptr %v28, align 4
  %v29 = add nsw i64 %i25, 1
  %v30 = icmp slt i64 %v29, 8
  br i1 %v30, label %loop23, label %after24
after24:
  %v31 = add nsw i64 %i22, 1
  %v32 = icmp slt i64 %v31, %v18
  br i1 %v32, label %loop19, label %after20
after20:
  %v33 = load i32, ptr %status
  ret i32 %v33
}

declare <16 x float> @llvm.fabs.v16f32(<16 x float>)
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
declare <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8>, <32 x i8>)
declare <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16>, <16 x i16>)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
