; recurrence 3x2x8 * 1x8x8 * scalar * scalar * scalar on cpu:avx2/generic/2t: recurrent(alternate=True, parallel=False, rows=2, vectors=1)
define i32 @task_a8524e6c380a0341_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %private64.skip = mul i64 %thread, 320
  %private64.at = add i64 %private64.skip, 64
  %private64 = getelementptr i8, ptr %scratch, i64 %private64.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %private0.skip = mul i64 %thread, 320
  %private0.at = add i64 %private0.skip, 0
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %argument2.at = getelementptr ptr, ptr %buffers, i64 2
  %argument2 = load ptr, ptr %argument2.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = icmp eq i64 %thread, 0
  %v2 = zext i1 %v1 to i64
  %v3 = mul i64 %v2, 2
  %v4 = add nsw i64 %v3, 3
  %v5 = mul nsw i64 0, -1
  %v6 = add nsw i64 %v5, %v4
  %v7 = trunc i64 %v6 to i32
  %v8 = udiv i32 %v7, 2
  %v9 = zext i32 %v8 to i64
  %v10 = add nsw i64 %v9, -1
  %v13 = icmp slt i64 0, %v10
  br i1 %v13, label %loop11, label %after12
loop11:
  %i14 = phi i64 [0, %entry], [%v145, %after132]
  %v15 = freeze i64 0
  %v16 = mul nsw i64 %v15, -1
  %v17 = add nsw i64 %v16, %v3
  %v18 = freeze i64 %v17
  %v21 = icmp slt i64 0, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [0, %loop11], [%v25, %loop19]
  %v23 = mul nsw i64 %i22, 16
  %v24 = getelementptr float, ptr %private64, i64 %v23
  store <8 x float> splat (float 0x0000000000000000), ptr %v24, align 4
  %v25 = add nsw i64 %i22, 1
  %v26 = icmp slt i64 %v25, %v18
  br i1 %v26, label %loop19, label %after20
after20:
  br label %loop27
loop27:
  %i29 = phi i64 [0, %after20], [%v129, %after105]
  %v30 = freeze i64 %i29
  %v31 = trunc i64 %i29 to i32
  %v32 = urem i32 %v31, 2
  %v33 = zext i32 %v32 to i64
  %v34 = freeze i64 %v33
  %v35 = mul nsw i64 %v34, 7
  %v36 = mul nsw i64 %v34, -2
  %v37 = add nsw i64 %v36, 1
  %v38 = trunc i64 %v18 to i32
  %v39 = udiv i32 %v38, 2
  %v40 = zext i32 %v39 to i64
  %v43 = icmp slt i64 0, %v40
  br i1 %v43, label %loop41, label %after42
loop41:
  %i44 = phi i64 [0, %loop27], [%v70, %after46]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop45
loop45:
  %i47 = phi i64 [0, %loop41], [%v67, %loop45]
  %v48 = phi <8 x float> [splat (float 0x0000000000000000), %loop41], [%v61, %loop45]
  %v49 = phi <8 x float> [splat (float 0x0000000000000000), %loop41], [%v66, %loop45]
  %v50 = mul nsw i64 %i47, %v37
  %v51 = add nsw i64 %v50, %v35
  %v52 = mul nsw i64 %v51, 8
  %v53 = getelementptr float, ptr %argument3, i64 %v52
  %v54 = load <8 x float>, ptr %v53, align 4
  %v55 = mul nsw i64 %v34, 32
  %v56 = getelementptr float, ptr %private64, i64 %v55
  %v57 = getelementptr float, ptr %v56, i64 %v51
  %v58 = load float, ptr %v57, align 4
  %v59 = insertelement <8 x float> poison, float %v58, i32 0
  %v60 = shufflevector <8 x float> %v59, <8 x float> poison, <8 x i32> zeroinitializer
  %v61 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v60, <8 x float> %v54, <8 x float> %v48)
  call void asm sideeffect "", "v"(<8 x float> %v61)
  %v62 = getelementptr float, ptr %v57, i64 16
  %v63 = load float, ptr %v62, align 4
  %v64 = insertelement <8 x float> poison, float %v63, i32 0
  %v65 = shufflevector <8 x float> %v64, <8 x float> poison, <8 x i32> zeroinitializer
  %v66 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v65, <8 x float> %v54, <8 x float> %v49)
  call void asm sideeffect "", "v"(<8 x float> %v66)
  %v67 = add nsw i64 %i47, 1
  %v68 = icmp slt i64 %v67, 8
  br i1 %v68, label %loop45, label %after46
after46:
  store <8 x float> %v61, ptr %private0, align 4
  %v69 = getelementptr float, ptr %private0, i64 8
  store <8 x float> %v66, ptr %v69, align 4
  %v70 = add nsw i64 %i44, 1
  %v71 = icmp slt i64 %v70, %v40
  br i1 %v71, label %loop41, label %after42
after42:
  %v72 = urem i32 %v38, 2
  %v73 = zext i32 %v72 to i64
  %v76 = icmp slt i64 0, %v73
  br i1 %v76, label %loop74, label %after75
loop74:
  %i77 = phi i64 [0, %after42], [%v102, %after81]
  %v78 = mul nsw i64 %v40, 2
  %v79 = freeze i64 %v78
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop80
loop80:
  %i82 = phi i64 [0, %loop74], [%v98, %loop80]
  %v83 = phi <8 x float> [splat (float 0x0000000000000000), %loop74], [%v97, %loop80]
  %v84 = mul nsw i64 %i82, %v37
  %v85 = add nsw i64 %v84, %v35
  %v86 = mul nsw i64 %v34, 32
  %v87 = mul nsw i64 %v79, 16
  %v88 = getelementptr float, ptr %private64, i64 %v86
  %v89 = getelementptr float, ptr %v88, i64 %v87
  %v90 = getelementptr float, ptr %v89, i64 %v85
  %v91 = load float, ptr %v90, align 4
  %v92 = mul nsw i64 %v85, 8
  %v93 = getelementptr float, ptr %argument3, i64 %v92
  %v94 = load <8 x float>, ptr %v93, align 4, !invariant.load !{}
  %v95 = insertelement <8 x float> poison, float %v91, i32 0
  %v96 = shufflevector <8 x float> %v95, <8 x float> poison, <8 x i32> zeroinitializer
  %v97 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v96, <8 x float> %v94, <8 x float> %v83)
  %v98 = add nsw i64 %i82, 1
  %v99 = icmp slt i64 %v98, 8
  br i1 %v99, label %loop80, label %after81
after81:
  %v100 = mul nsw i64 %v79, 8
  %v101 = getelementptr float, ptr %private0, i64 %v100
  store <8 x float> %v97, ptr %v101, align 4
  %v102 = add nsw i64 %i77, 1
  %v103 = icmp slt i64 %v102, %v73
  br i1 %v103, label %loop74, label %after75
after75:
  br i1 %v21, label %loop104, label %after105
loop104:
  %i106 = phi i64 [0, %after75], [%v127, %loop104]
  %v107 = mul nsw i64 %i106, 8
  %v108 = getelementptr float, ptr %private0, i64 %v107
  %v109 = load <8 x float>, ptr %v108, align 4
  %v110 = mul nsw i64 %v15, 8
  %v111 = mul nsw i64 %v30, 16
  %v112 = getelementptr float, ptr %argument0, i64 %v110
  %v113 = getelementptr float, ptr %v112, i64 %v111
  %v114 = getelementptr float, ptr %v113, i64 %v107
  %v115 = load <8 x float>, ptr %v114, align 4, !invariant.load !{}
  %v116 = fadd <8 x float> %v109, %v115
  %v117 = fcmp olt <8 x float> %v116, splat (float 0x0000000000000000)
  %v118 = select <8 x i1> %v117, <8 x float> splat (float 0x0000000000000000), <8 x float> %v116
  %v119 = mul nsw i64 %v34, -32
  %v120 = mul nsw i64 %i106, 16
  %v121 = getelementptr float, ptr %private64, i64 %v119
  %v122 = getelementptr float, ptr %v121, i64 %v120
  %v123 = getelementptr float, ptr %v122, i64 32
  store <8 x float> %v118, ptr %v123, align 4
  %v124 = getelementptr float, ptr %argument2, i64 %v110
  %v125 = getelementptr float, ptr %v124, i64 %v111
  %v126 = getelementptr float, ptr %v125, i64 %v107
  store <8 x float> %v118, ptr %v126, align 4
  %v127 = add nsw i64 %i106, 1
  %v128 = icmp slt i64 %v127, %v18
  br i1 %v128, label %loop104, label %after105
after105:
  %v129 = add nsw i64 %i29, 1
  %v130 = icmp slt i64 %v129, 3
  br i1 %v130, label %loop27, label %after28
after28:
  br i1 %v21, label %loop131, label %after132
loop131:
  %i133 = phi i64 [0, %after28], [%v143, %loop131]
  %v134 = mul nsw i64 %i133, 16
  %v135 = getelementptr float, ptr %private64, i64 %v134
  %v136 = getelementptr float, ptr %v135, i64 32
  %v137 = load <8 x float>, ptr %v136, align 4
  %v138 = mul nsw i64 %v15, 8
  %v139 = mul nsw i64 %i133, 8
  %v140 = getelementptr float, ptr %argument2, i64 %v138
  %v141 = getelementptr float, ptr %v140, i64 %v139
  %v142 = getelementptr float, ptr %v141, i64 48
  store <8 x float> %v137, ptr %v142, align 4
  %v143 = add nsw i64 %i133, 1
  %v144 = icmp slt i64 %v143, %v18
  br i1 %v144, label %loop131, label %after132
after132:
  %v145 = add nsw i64 %i14, 1
  %v146 = icmp slt i64 %v145, %v10
  br i1 %v146, label %loop11, label %after12
after12:
  %v147 = load i32, ptr %status
  ret i32 %v147
}

define i32 @task_a8524e6c380a0341_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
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
  %i22 = phi i64 [%v11, %entry], [%v27, %loop19]
  %v23 = mul nsw i64 %i22, 8
  %v24 = getelementptr float, ptr %argument1, i64 %v23
  %v25 = load <8 x float>, ptr %v24, align 4, !invariant.load !{}
  %v26 = getelementptr float, ptr %argument3, i64 %v23
  store <8 x float> %v25, ptr %v26, align 4
  %v27 = add nsw i64 %i22, 1
  %v28 = icmp slt i64 %v27, %v18
  br i1 %v28, label %loop19, label %after20
after20:
  %v29 = load i32, ptr %status
  ret i32 %v29
}

declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
