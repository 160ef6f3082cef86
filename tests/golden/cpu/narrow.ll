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
  %i22 = phi i64 [%v11, %entry], [%v134, %after126]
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
  %v34 = load i32, ptr %shared0, align 1
  %v35 = insertelement <8 x i32> poison, i32 %v34, i32 0
  %v36 = shufflevector <8 x i32> %v35, <8 x i32> poison, <8 x i32> zeroinitializer
  %v37 = bitcast <8 x i32> %v36 to <32 x i8>
  %v38 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v33, <32 x i8> %v37)
  %v39 = add <16 x i16> splat (i16 0), %v38
  call void asm sideeffect "", "v"(<16 x i16> %v39)
  %v40 = getelementptr i8, ptr %shared0, i64 64
  %v41 = load i32, ptr %v40, align 1
  %v42 = insertelement <8 x i32> poison, i32 %v41, i32 0
  %v43 = shufflevector <8 x i32> %v42, <8 x i32> poison, <8 x i32> zeroinitializer
  %v44 = bitcast <8 x i32> %v43 to <32 x i8>
  %v45 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v33, <32 x i8> %v44)
  %v46 = add <16 x i16> splat (i16 0), %v45
  call void asm sideeffect "", "v"(<16 x i16> %v46)
  %v47 = lshr <32 x i8> %v32, splat (i8 4)
  %v48 = and <32 x i8> %v47, splat (i8 15)
  %v49 = getelementptr i8, ptr %shared0, i64 4
  %v50 = load i32, ptr %v49, align 1
  %v51 = insertelement <8 x i32> poison, i32 %v50, i32 0
  %v52 = shufflevector <8 x i32> %v51, <8 x i32> poison, <8 x i32> zeroinitializer
  %v53 = bitcast <8 x i32> %v52 to <32 x i8>
  %v54 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v48, <32 x i8> %v53)
  %v55 = add <16 x i16> %v39, %v54
  call void asm sideeffect "", "v"(<16 x i16> %v55)
  %v56 = getelementptr i8, ptr %shared0, i64 68
  %v57 = load i32, ptr %v56, align 1
  %v58 = insertelement <8 x i32> poison, i32 %v57, i32 0
  %v59 = shufflevector <8 x i32> %v58, <8 x i32> poison, <8 x i32> zeroinitializer
  %v60 = bitcast <8 x i32> %v59 to <32 x i8>
  %v61 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v48, <32 x i8> %v60)
  %v62 = add <16 x i16> %v46, %v61
  call void asm sideeffect "", "v"(<16 x i16> %v62)
  %v63 = getelementptr i8, ptr %argument4, i64 32
  %v64 = load <32 x i8>, ptr %v63, align 1
  %v65 = and <32 x i8> %v64, splat (i8 15)
  %v66 = getelementptr i8, ptr %shared0, i64 8
  %v67 = load i32, ptr %v66, align 1
  %v68 = insertelement <8 x i32> poison, i32 %v67, i32 0
  %v69 = shufflevector <8 x i32> %v68, <8 x i32> poison, <8 x i32> zeroinitializer
  %v70 = bitcast <8 x i32> %v69 to <32 x i8>
  %v71 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v65, <32 x i8> %v70)
  %v72 = add <16 x i16> %v55, %v71
  call void asm sideeffect "", "v"(<16 x i16> %v72)
  %v73 = getelementptr i8, ptr %shared0, i64 72
  %v74 = load i32, ptr %v73, align 1
  %v75 = insertelement <8 x i32> poison, i32 %v74, i32 0
  %v76 = shufflevector <8 x i32> %v75, <8 x i32> poison, <8 x i32> zeroinitializer
  %v77 = bitcast <8 x i32> %v76 to <32 x i8>
  %v78 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v65, <32 x i8> %v77)
  %v79 = add <16 x i16> %v62, %v78
  call void asm sideeffect "", "v"(<16 x i16> %v79)
  %v80 = lshr <32 x i8> %v64, splat (i8 4)
  %v81 = and <32 x i8> %v80, splat (i8 15)
  %v82 = getelementptr i8, ptr %shared0, i64 12
  %v83 = load i32, ptr %v82, align 1
  %v84 = insertelement <8 x i32> poison, i32 %v83, i32 0
  %v85 = shufflevector <8 x i32> %v84, <8 x i32> poison, <8 x i32> zeroinitializer
  %v86 = bitcast <8 x i32> %v85 to <32 x i8>
  %v87 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v81, <32 x i8> %v86)
  %v88 = add <16 x i16> %v72, %v87
  call void asm sideeffect "", "v"(<16 x i16> %v88)
  %v89 = getelementptr i8, ptr %shared0, i64 76
  %v90 = load i32, ptr %v89, align 1
  %v91 = insertelement <8 x i32> poison, i32 %v90, i32 0
  %v92 = shufflevector <8 x i32> %v91, <8 x i32> poison, <8 x i32> zeroinitializer
  %v93 = bitcast <8 x i32> %v92 to <32 x i8>
  %v94 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v81, <32 x i8> %v93)
  %v95 = add <16 x i16> %v79, %v94
  call void asm sideeffect "", "v"(<16 x i16> %v95)
  %v96 = load i32, ptr %shared128, align 4
  %v97 = insertelement <8 x i32> poison, i32 %v96, i32 0
  %v98 = shufflevector <8 x i32> %v97, <8 x i32> poison, <8 x i32> zeroinitializer
  %v99 = getelementptr i32, ptr %shared128, i64 1
  %v100 = load i32, ptr %v99, align 4
  %v101 = insertelement <8 x i32> poison, i32 %v100, i32 0
  %v102 = shufflevector <8 x i32> %v101, <8 x i32> poison, <8 x i32> zeroinitializer
  %v103 = load <8 x float>, ptr %argument5, align 4
  %v104 = uitofp i8 8 to float
  %v105 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v88, <16 x i16> splat (i16 1))
  %v106 = add <8 x i32> %v98, %v105
  %v107 = sitofp <8 x i32> %v106 to <8 x float>
  %v108 = load float, ptr %shared192, align 4
  %v109 = insertelement <8 x float> poison, float %v108, i32 0
  %v110 = shufflevector <8 x float> %v109, <8 x float> poison, <8 x i32> zeroinitializer
  %v111 = fmul <8 x float> %v103, %v110
  %v112 = load <8 x float>, ptr %private0, align 4
  %v113 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v107, <8 x float> %v111, <8 x float> %v112)
  store <8 x float> %v113, ptr %private0, align 4
  %v114 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v95, <16 x i16> splat (i16 1))
  %v115 = add <8 x i32> %v102, %v114
  %v116 = sitofp <8 x i32> %v115 to <8 x float>
  %v117 = getelementptr float, ptr %shared192, i64 1
  %v118 = load float, ptr %v117, align 4
  %v119 = insertelement <8 x float> poison, float %v118, i32 0
  %v120 = shufflevector <8 x float> %v119, <8 x float> poison, <8 x i32> zeroinitializer
  %v121 = fmul <8 x float> %v103, %v120
  %v122 = getelementptr float, ptr %private0, i64 8
  %v123 = load <8 x float>, ptr %v122, align 4
  %v124 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v116, <8 x float> %v121, <8 x float> %v123)
  store <8 x float> %v124, ptr %v122, align 4
  br label %loop125
loop125:
  %i127 = phi i64 [0, %after24], [%v132, %loop125]
  %v128 = mul nsw i64 %i127, 8
  %v129 = getelementptr float, ptr %private0, i64 %v128
  %v130 = load <8 x float>, ptr %v129, align 4
  %v131 = getelementptr float, ptr %argument3, i64 %v128
  store <8 x float> %v130, ptr %v131, align 4
  %v132 = add nsw i64 %i127, 1
  %v133 = icmp slt i64 %v132, 2
  br i1 %v133, label %loop125, label %after126
after126:
  %v134 = add nsw i64 %i22, 1
  %v135 = icmp slt i64 %v134, %v18
  br i1 %v135, label %loop19, label %after20
after20:
  %v136 = load i32, ptr %status
  ret i32 %v136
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
