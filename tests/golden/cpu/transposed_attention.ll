; matmul>reduce_max>matmul 1x8x2 * 1x2x2 on cpu:avx2/generic/2t: transposed_attention(together=3, vectors=1)
define i32 @task_43ef8f9d4fd1abf3_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %private640.skip = mul i64 %thread, 2880
  %private640.at = add i64 %private640.skip, 640
  %private640 = getelementptr i8, ptr %scratch, i64 %private640.at
  %argument2.at = getelementptr ptr, ptr %buffers, i64 2
  %argument2 = load ptr, ptr %argument2.at
  %private1024.skip = mul i64 %thread, 2880
  %private1024.at = add i64 %private1024.skip, 1024
  %private1024 = getelementptr i8, ptr %scratch, i64 %private1024.at
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %private1728.skip = mul i64 %thread, 2880
  %private1728.at = add i64 %private1728.skip, 1728
  %private1728 = getelementptr i8, ptr %scratch, i64 %private1728.at
  %private1408.skip = mul i64 %thread, 2880
  %private1408.at = add i64 %private1408.skip, 1408
  %private1408 = getelementptr i8, ptr %scratch, i64 %private1408.at
  %private0.skip = mul i64 %thread, 2880
  %private0.at = add i64 %private0.skip, 0
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %private1984.skip = mul i64 %thread, 2880
  %private1984.at = add i64 %private1984.skip, 1984
  %private1984 = getelementptr i8, ptr %scratch, i64 %private1984.at
  %private320.skip = mul i64 %thread, 2880
  %private320.at = add i64 %private320.skip, 320
  %private320 = getelementptr i8, ptr %scratch, i64 %private320.at
  %private2624.skip = mul i64 %thread, 2880
  %private2624.at = add i64 %private2624.skip, 2624
  %private2624 = getelementptr i8, ptr %scratch, i64 %private2624.at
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
  br label %loop19
loop19:
  %i21 = phi i64 [0, %entry], [%v32, %loop19]
  %v22 = trunc <8 x i64> <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7> to <8 x i32>
  %v23 = trunc i64 2 to i32
  %v24 = insertelement <8 x i32> poison, i32 %v23, i32 0
  %v25 = shufflevector <8 x i32> %v24, <8 x i32> poison, <8 x i32> zeroinitializer
  %v26 = icmp slt <8 x i32> %v22, %v25
  %v27 = mul nsw i64 %i21, 2
  %v28 = getelementptr float, ptr %argument1, i64 %v27
  %v29 = call <8 x float> @llvm.masked.load.v8f32.p0(ptr %v28, <8 x i1> %v26, <8 x float> zeroinitializer)
  %v30 = mul nsw i64 %i21, 8
  %v31 = getelementptr float, ptr %private640, i64 %v30
  store <8 x float> %v29, ptr %v31, align 4
  %v32 = add nsw i64 %i21, 1
  %v33 = icmp slt i64 %v32, 2
  br i1 %v33, label %loop19, label %after20
after20:
  br label %loop34
loop34:
  %i36 = phi i64 [0, %after20], [%v47, %loop34]
  %v37 = trunc <8 x i64> <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7> to <8 x i32>
  %v38 = trunc i64 2 to i32
  %v39 = insertelement <8 x i32> poison, i32 %v38, i32 0
  %v40 = shufflevector <8 x i32> %v39, <8 x i32> poison, <8 x i32> zeroinitializer
  %v41 = icmp slt <8 x i32> %v37, %v40
  %v42 = mul nsw i64 %i36, 2
  %v43 = getelementptr float, ptr %argument2, i64 %v42
  %v44 = call <8 x float> @llvm.masked.load.v8f32.p0(ptr %v43, <8 x i1> %v41, <8 x float> zeroinitializer)
  %v45 = mul nsw i64 %i36, 8
  %v46 = getelementptr float, ptr %private1024, i64 %v45
  store <8 x float> %v44, ptr %v46, align 4
  %v47 = add nsw i64 %i36, 1
  %v48 = icmp slt i64 %v47, 2
  br i1 %v48, label %loop34, label %after35
after35:
  %v51 = icmp slt i64 %v11, %v18
  br i1 %v51, label %loop49, label %after50
loop49:
  %i52 = phi i64 [%v11, %after35], [%v274, %after265]
  br label %loop53
loop53:
  %i55 = phi i64 [0, %loop49], [%v66, %loop53]
  %v56 = trunc <8 x i64> <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7> to <8 x i32>
  %v57 = trunc i64 2 to i32
  %v58 = insertelement <8 x i32> poison, i32 %v57, i32 0
  %v59 = shufflevector <8 x i32> %v58, <8 x i32> poison, <8 x i32> zeroinitializer
  %v60 = icmp slt <8 x i32> %v56, %v59
  %v61 = mul nsw i64 %i55, 2
  %v62 = getelementptr float, ptr %argument0, i64 %v61
  %v63 = call <8 x float> @llvm.masked.load.v8f32.p0(ptr %v62, <8 x i1> %v60, <8 x float> zeroinitializer)
  %v64 = mul nsw i64 %i55, 8
  %v65 = getelementptr float, ptr %private1728, i64 %v64
  store <8 x float> %v63, ptr %v65, align 4
  %v66 = add nsw i64 %i55, 1
  %v67 = icmp slt i64 %v66, 8
  br i1 %v67, label %loop53, label %after54
after54:
  %v68 = load <8 x float>, ptr %private1728, align 4
  %v69 = getelementptr float, ptr %private1728, i64 8
  %v70 = load <8 x float>, ptr %v69, align 4
  %v71 = getelementptr float, ptr %private1728, i64 16
  %v72 = load <8 x float>, ptr %v71, align 4
  %v73 = getelementptr float, ptr %private1728, i64 24
  %v74 = load <8 x float>, ptr %v73, align 4
  %v75 = getelementptr float, ptr %private1728, i64 32
  %v76 = load <8 x float>, ptr %v75, align 4
  %v77 = getelementptr float, ptr %private1728, i64 40
  %v78 = load <8 x float>, ptr %v77, align 4
  %v79 = getelementptr float, ptr %private1728, i64 48
  %v80 = load <8 x float>, ptr %v79, align 4
  %v81 = getelementptr float, ptr %private1728, i64 56
  %v82 = load <8 x float>, ptr %v81, align 4
  %v83 = shufflevector <8 x float> %v68, <8 x float> %v70, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v84 = shufflevector <8 x float> %v68, <8 x float> %v70, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v85 = shufflevector <8 x float> %v72, <8 x float> %v74, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v86 = shufflevector <8 x float> %v72, <8 x float> %v74, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v87 = shufflevector <8 x float> %v76, <8 x float> %v78, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v88 = shufflevector <8 x float> %v76, <8 x float> %v78, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v89 = shufflevector <8 x float> %v80, <8 x float> %v82, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v90 = shufflevector <8 x float> %v80, <8 x float> %v82, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v91 = shufflevector <8 x float> %v83, <8 x float> %v85, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v92 = shufflevector <8 x float> %v83, <8 x float> %v85, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v93 = shufflevector <8 x float> %v84, <8 x float> %v86, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v94 = shufflevector <8 x float> %v84, <8 x float> %v86, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v95 = shufflevector <8 x float> %v87, <8 x float> %v89, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v96 = shufflevector <8 x float> %v87, <8 x float> %v89, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v97 = shufflevector <8 x float> %v88, <8 x float> %v90, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v98 = shufflevector <8 x float> %v88, <8 x float> %v90, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v99 = shufflevector <8 x float> %v91, <8 x float> %v95, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v100 = shufflevector <8 x float> %v91, <8 x float> %v95, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v101 = shufflevector <8 x float> %v93, <8 x float> %v97, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v102 = shufflevector <8 x float> %v93, <8 x float> %v97, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v103 = shufflevector <8 x float> %v92, <8 x float> %v96, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v104 = shufflevector <8 x float> %v92, <8 x float> %v96, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v105 = shufflevector <8 x float> %v94, <8 x float> %v98, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v106 = shufflevector <8 x float> %v94, <8 x float> %v98, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  store <8 x float> %v99, ptr %private1408, align 4
  %v107 = getelementptr float, ptr %private1408, i64 8
  store <8 x float> %v101, ptr %v107, align 4
  %v108 = getelementptr float, ptr %private1408, i64 16
  store <8 x float> %v103, ptr %v108, align 4
  %v109 = getelementptr float, ptr %private1408, i64 24
  store <8 x float> %v105, ptr %v109, align 4
  %v110 = getelementptr float, ptr %private1408, i64 32
  store <8 x float> %v100, ptr %v110, align 4
  %v111 = getelementptr float, ptr %private1408, i64 40
  store <8 x float> %v102, ptr %v111, align 4
  %v112 = getelementptr float, ptr %private1408, i64 48
  store <8 x float> %v104, ptr %v112, align 4
  %v113 = getelementptr float, ptr %private1408, i64 56
  store <8 x float> %v106, ptr %v113, align 4
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop114
loop114:
  %i116 = phi i64 [0, %after54], [%v132, %loop114]
  %v117 = phi <8 x float> [splat (float 0x0000000000000000), %after54], [%v126, %loop114]
  %v118 = phi <8 x float> [splat (float 0x0000000000000000), %after54], [%v131, %loop114]
  %v119 = mul nsw i64 %i116, 8
  %v120 = getelementptr float, ptr %private1408, i64 %v119
  %v121 = load <8 x float>, ptr %v120, align 4
  %v122 = getelementptr float, ptr %private640, i64 %i116
  %v123 = load float, ptr %v122, align 4
  %v124 = insertelement <8 x float> poison, float %v123, i32 0
  %v125 = shufflevector <8 x float> %v124, <8 x float> poison, <8 x i32> zeroinitializer
  %v126 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v125, <8 x float> %v121, <8 x float> %v117)
  call void asm sideeffect "", "v"(<8 x float> %v126)
  %v127 = getelementptr float, ptr %v122, i64 8
  %v128 = load float, ptr %v127, align 4
  %v129 = insertelement <8 x float> poison, float %v128, i32 0
  %v130 = shufflevector <8 x float> %v129, <8 x float> poison, <8 x i32> zeroinitializer
  %v131 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v130, <8 x float> %v121, <8 x float> %v118)
  call void asm sideeffect "", "v"(<8 x float> %v131)
  %v132 = add nsw i64 %i116, 1
  %v133 = icmp slt i64 %v132, 2
  br i1 %v133, label %loop114, label %after115
after115:
  %v134 = fmul <8 x float> %v126, splat (float 0x3FE6A09E60000000)
  store <8 x float> %v134, ptr %private0, align 4
  %v135 = fmul <8 x float> %v131, splat (float 0x3FE6A09E60000000)
  %v136 = getelementptr float, ptr %private0, i64 8
  store <8 x float> %v135, ptr %v136, align 4
  br label %loop137
loop137:
  %i139 = phi i64 [0, %after115], [%v146, %loop137]
  %v140 = phi <8 x float> [splat (float 0xFFF0000000000000), %after115], [%v145, %loop137]
  %v141 = mul nsw i64 %i139, 8
  %v142 = getelementptr float, ptr %private0, i64 %v141
  %v143 = load <8 x float>, ptr %v142, align 4
  %v144 = fcmp olt <8 x float> %v140, %v143
  %v145 = select <8 x i1> %v144, <8 x float> %v143, <8 x float> %v140
  %v146 = add nsw i64 %i139, 1
  %v147 = icmp slt i64 %v146, 2
  br i1 %v147, label %loop137, label %after138
after138:
  %v148 = fcmp olt <8 x float> splat (float 0xFFF0000000000000), %v145
  %v149 = select <8 x i1> %v148, <8 x float> %v145, <8 x float> splat (float 0xFFF0000000000000)
  %v150 = fcmp olt <8 x float> %v149, splat (float 0xC7EFFFFFE0000000)
  %v151 = select <8 x i1> %v150, <8 x float> splat (float 0xC7EFFFFFE0000000), <8 x float> %v149
  br label %loop152
loop152:
  %i154 = phi i64 [0, %after138], [%v179, %loop152]
  %v155 = phi <8 x float> [splat (float 0x0000000000000000), %after138], [%v178, %loop152]
  %v156 = mul nsw i64 %i154, 8
  %v157 = getelementptr float, ptr %private0, i64 %v156
  %v158 = load <8 x float>, ptr %v157, align 4
  %v159 = fsub <8 x float> %v158, %v151
  %v160 = fcmp olt <8 x float> %v159, splat (float 0xC05601E680000000)
  %v161 = select <8 x i1> %v160, <8 x float> splat (float 0xC05601E680000000), <8 x float> %v159
  %v162 = fcmp olt <8 x float> splat (float 0x0000000000000000), %v161
  %v163 = select <8 x i1> %v162, <8 x float> splat (float 0x0000000000000000), <8 x float> %v161
  %v164 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v163, <8 x float> splat (float 0x3FF7154760000000), <8 x float> splat (float 0x4168000FE0000000))
  %v165 = fsub <8 x float> %v164, splat (float 0x4168000FE0000000)
  %v166 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v165, <8 x float> splat (float 0xBFE62E0000000000), <8 x float> %v163)
  %v167 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v165, <8 x float> splat (float 0xBF00BFBE80000000), <8 x float> %v166)
  %v168 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> splat (float 0x3F56D49140000000), <8 x float> %v167, <8 x float> splat (float 0x3F81210620000000))
  %v169 = fmul <8 x float> %v167, %v167
  %v170 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> splat (float 0x3FA5554E40000000), <8 x float> %v167, <8 x float> splat (float 0x3FC5554D80000000))
  %v171 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v168, <8 x float> %v169, <8 x float> %v170)
  %v172 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v171, <8 x float> %v167, <8 x float> splat (float 0x3FE0000000000000))
  %v173 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v172, <8 x float> %v169, <8 x float> %v167)
  %v174 = bitcast <8 x float> %v164 to <8 x i32>
  %v175 = shl <8 x i32> %v174, splat (i32 23)
  %v176 = bitcast <8 x i32> %v175 to <8 x float>
  %v177 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v173, <8 x float> %v176, <8 x float> %v176)
  store <8 x float> %v177, ptr %v157, align 4
  %v178 = fadd <8 x float> %v177, %v155
  %v179 = add nsw i64 %i154, 1
  %v180 = icmp slt i64 %v179, 2
  br i1 %v180, label %loop152, label %after153
after153:
  %v181 = fadd <8 x float> %v178, splat (float 0x0000000000000000)
  %v182 = fcmp olt <8 x float> %v181, splat (float 0x3FF0000000000000)
  %v183 = select <8 x i1> %v182, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v181
  %v184 = fdiv <8 x float> splat (float 0x3FF0000000000000), %v183
  store <8 x float> %v184, ptr %private1984, align 4
  br label %loop185
loop185:
  %i187 = phi i64 [0, %after153], [%v190, %loop185]
  %v188 = mul nsw i64 %i187, 8
  %v189 = getelementptr float, ptr %private320, i64 %v188
  store <8 x float> splat (float 0x0000000000000000), ptr %v189, align 4
  %v190 = add nsw i64 %i187, 1
  %v191 = icmp slt i64 %v190, 2
  br i1 %v191, label %loop185, label %after186
after186:
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop192
loop192:
  %i194 = phi i64 [0, %after186], [%v210, %loop192]
  %v195 = phi <8 x float> [splat (float 0x0000000000000000), %after186], [%v204, %loop192]
  %v196 = phi <8 x float> [splat (float 0x0000000000000000), %after186], [%v209, %loop192]
  %v197 = mul nsw i64 %i194, 8
  %v198 = getelementptr float, ptr %private0, i64 %v197
  %v199 = load <8 x float>, ptr %v198, align 4
  %v200 = getelementptr float, ptr %private1024, i64 %v197
  %v201 = load float, ptr %v200, align 4
  %v202 = insertelement <8 x float> poison, float %v201, i32 0
  %v203 = shufflevector <8 x float> %v202, <8 x float> poison, <8 x i32> zeroinitializer
  %v204 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v203, <8 x float> %v199, <8 x float> %v195)
  call void asm sideeffect "", "v"(<8 x float> %v204)
  %v205 = getelementptr float, ptr %v200, i64 1
  %v206 = load float, ptr %v205, align 4
  %v207 = insertelement <8 x float> poison, float %v206, i32 0
  %v208 = shufflevector <8 x float> %v207, <8 x float> poison, <8 x i32> zeroinitializer
  %v209 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v208, <8 x float> %v199, <8 x float> %v196)
  call void asm sideeffect "", "v"(<8 x float> %v209)
  %v210 = add nsw i64 %i194, 1
  %v211 = icmp slt i64 %v210, 2
  br i1 %v211, label %loop192, label %after193
after193:
  %v212 = load <8 x float>, ptr %private1984, align 4
  %v213 = load <8 x float>, ptr %private320, align 4
  %v214 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v204, <8 x float> %v212, <8 x float> %v213)
  store <8 x float> %v214, ptr %private320, align 4
  %v215 = load <8 x float>, ptr %private1984, align 4
  %v216 = getelementptr float, ptr %private320, i64 8
  %v217 = load <8 x float>, ptr %v216, align 4
  %v218 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v209, <8 x float> %v215, <8 x float> %v217)
  store <8 x float> %v218, ptr %v216, align 4
  %v219 = load <8 x float>, ptr %private320, align 4
  %v220 = load <8 x float>, ptr %v216, align 4
  %v221 = getelementptr float, ptr %private320, i64 16
  %v222 = load <8 x float>, ptr %v221, align 4
  %v223 = getelementptr float, ptr %private320, i64 24
  %v224 = load <8 x float>, ptr %v223, align 4
  %v225 = getelementptr float, ptr %private320, i64 32
  %v226 = load <8 x float>, ptr %v225, align 4
  %v227 = getelementptr float, ptr %private320, i64 40
  %v228 = load <8 x float>, ptr %v227, align 4
  %v229 = getelementptr float, ptr %private320, i64 48
  %v230 = load <8 x float>, ptr %v229, align 4
  %v231 = getelementptr float, ptr %private320, i64 56
  %v232 = load <8 x float>, ptr %v231, align 4
  %v233 = shufflevector <8 x float> %v219, <8 x float> %v220, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v234 = shufflevector <8 x float> %v219, <8 x float> %v220, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v235 = shufflevector <8 x float> %v222, <8 x float> %v224, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v236 = shufflevector <8 x float> %v222, <8 x float> %v224, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v237 = shufflevector <8 x float> %v226, <8 x float> %v228, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v238 = shufflevector <8 x float> %v226, <8 x float> %v228, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v239 = shufflevector <8 x float> %v230, <8 x float> %v232, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v240 = shufflevector <8 x float> %v230, <8 x float> %v232, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v241 = shufflevector <8 x float> %v233, <8 x float> %v235, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v242 = shufflevector <8 x float> %v233, <8 x float> %v235, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v243 = shufflevector <8 x float> %v234, <8 x float> %v236, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v244 = shufflevector <8 x float> %v234, <8 x float> %v236, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v245 = shufflevector <8 x float> %v237, <8 x float> %v239, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v246 = shufflevector <8 x float> %v237, <8 x float> %v239, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v247 = shufflevector <8 x float> %v238, <8 x float> %v240, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v248 = shufflevector <8 x float> %v238, <8 x float> %v240, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v249 = shufflevector <8 x float> %v241, <8 x float> %v245, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v250 = shufflevector <8 x float> %v241, <8 x float> %v245, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v251 = shufflevector <8 x float> %v243, <8 x float> %v247, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v252 = shufflevector <8 x float> %v243, <8 x float> %v247, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v253 = shufflevector <8 x float> %v242, <8 x float> %v246, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v254 = shufflevector <8 x float> %v242, <8 x float> %v246, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v255 = shufflevector <8 x float> %v244, <8 x float> %v248, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v256 = shufflevector <8 x float> %v244, <8 x float> %v248, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  store <8 x float> %v249, ptr %private2624, align 4
  %v257 = getelementptr float, ptr %private2624, i64 8
  store <8 x float> %v251, ptr %v257, align 4
  %v258 = getelementptr float, ptr %private2624, i64 16
  store <8 x float> %v253, ptr %v258, align 4
  %v259 = getelementptr float, ptr %private2624, i64 24
  store <8 x float> %v255, ptr %v259, align 4
  %v260 = getelementptr float, ptr %private2624, i64 32
  store <8 x float> %v250, ptr %v260, align 4
  %v261 = getelementptr float, ptr %private2624, i64 40
  store <8 x float> %v252, ptr %v261, align 4
  %v262 = getelementptr float, ptr %private2624, i64 48
  store <8 x float> %v254, ptr %v262, align 4
  %v263 = getelementptr float, ptr %private2624, i64 56
  store <8 x float> %v256, ptr %v263, align 4
  br label %loop264
loop264:
  %i266 = phi i64 [0, %after193], [%v272, %loop264]
  %v267 = mul nsw i64 %i266, 8
  %v268 = getelementptr float, ptr %private2624, i64 %v267
  %v269 = load <2 x float>, ptr %v268, align 4
  %v270 = mul nsw i64 %i266, 2
  %v271 = getelementptr float, ptr %argument3, i64 %v270
  store <2 x float> %v269, ptr %v271, align 4
  %v272 = add nsw i64 %i266, 1
  %v273 = icmp slt i64 %v272, 8
  br i1 %v273, label %loop264, label %after265
after265:
  %v274 = add nsw i64 %i52, 1
  %v275 = icmp slt i64 %v274, %v18
  br i1 %v275, label %loop49, label %after50
after50:
  %v276 = load i32, ptr %status
  ret i32 %v276
}

declare <8 x float> @llvm.masked.load.v8f32.p0(ptr, <8 x i1>, <8 x float>)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
