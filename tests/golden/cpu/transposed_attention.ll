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
  %i52 = phi i64 [%v11, %after35], [%v279, %after270]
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
  br label %loop114
loop114:
  %i116 = phi i64 [0, %after54], [%v117, %loop114]
  %v117 = add nsw i64 %i116, 1
  %v118 = icmp slt i64 %v117, 2
  br i1 %v118, label %loop114, label %after115
after115:
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop119
loop119:
  %i121 = phi i64 [0, %after115], [%v137, %loop119]
  %v122 = phi <8 x float> [splat (float 0x0000000000000000), %after115], [%v131, %loop119]
  %v123 = phi <8 x float> [splat (float 0x0000000000000000), %after115], [%v136, %loop119]
  %v124 = mul nsw i64 %i121, 8
  %v125 = getelementptr float, ptr %private1408, i64 %v124
  %v126 = load <8 x float>, ptr %v125, align 4
  %v127 = getelementptr float, ptr %private640, i64 %i121
  %v128 = load float, ptr %v127, align 4
  %v129 = insertelement <8 x float> poison, float %v128, i32 0
  %v130 = shufflevector <8 x float> %v129, <8 x float> poison, <8 x i32> zeroinitializer
  %v131 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v130, <8 x float> %v126, <8 x float> %v122)
  call void asm sideeffect "", "v"(<8 x float> %v131)
  %v132 = getelementptr float, ptr %v127, i64 8
  %v133 = load float, ptr %v132, align 4
  %v134 = insertelement <8 x float> poison, float %v133, i32 0
  %v135 = shufflevector <8 x float> %v134, <8 x float> poison, <8 x i32> zeroinitializer
  %v136 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v135, <8 x float> %v126, <8 x float> %v123)
  call void asm sideeffect "", "v"(<8 x float> %v136)
  %v137 = add nsw i64 %i121, 1
  %v138 = icmp slt i64 %v137, 2
  br i1 %v138, label %loop119, label %after120
after120:
  %v139 = fmul <8 x float> %v131, splat (float 0x3FE6A09E60000000)
  store <8 x float> %v139, ptr %private0, align 4
  %v140 = fmul <8 x float> %v136, splat (float 0x3FE6A09E60000000)
  %v141 = getelementptr float, ptr %private0, i64 8
  store <8 x float> %v140, ptr %v141, align 4
  br label %loop142
loop142:
  %i144 = phi i64 [0, %after120], [%v151, %loop142]
  %v145 = phi <8 x float> [splat (float 0xFFF0000000000000), %after120], [%v150, %loop142]
  %v146 = mul nsw i64 %i144, 8
  %v147 = getelementptr float, ptr %private0, i64 %v146
  %v148 = load <8 x float>, ptr %v147, align 4
  %v149 = fcmp olt <8 x float> %v145, %v148
  %v150 = select <8 x i1> %v149, <8 x float> %v148, <8 x float> %v145
  %v151 = add nsw i64 %i144, 1
  %v152 = icmp slt i64 %v151, 2
  br i1 %v152, label %loop142, label %after143
after143:
  %v153 = fcmp olt <8 x float> splat (float 0xFFF0000000000000), %v150
  %v154 = select <8 x i1> %v153, <8 x float> %v150, <8 x float> splat (float 0xFFF0000000000000)
  %v155 = fcmp olt <8 x float> %v154, splat (float 0xC7EFFFFFE0000000)
  %v156 = select <8 x i1> %v155, <8 x float> splat (float 0xC7EFFFFFE0000000), <8 x float> %v154
  br label %loop157
loop157:
  %i159 = phi i64 [0, %after143], [%v184, %loop157]
  %v160 = phi <8 x float> [splat (float 0x0000000000000000), %after143], [%v183, %loop157]
  %v161 = mul nsw i64 %i159, 8
  %v162 = getelementptr float, ptr %private0, i64 %v161
  %v163 = load <8 x float>, ptr %v162, align 4
  %v164 = fsub <8 x float> %v163, %v156
  %v165 = fcmp olt <8 x float> %v164, splat (float 0xC05601E680000000)
  %v166 = select <8 x i1> %v165, <8 x float> splat (float 0xC05601E680000000), <8 x float> %v164
  %v167 = fcmp olt <8 x float> splat (float 0x0000000000000000), %v166
  %v168 = select <8 x i1> %v167, <8 x float> splat (float 0x0000000000000000), <8 x float> %v166
  %v169 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v168, <8 x float> splat (float 0x3FF7154760000000), <8 x float> splat (float 0x4168000FE0000000))
  %v170 = fsub <8 x float> %v169, splat (float 0x4168000FE0000000)
  %v171 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v170, <8 x float> splat (float 0xBFE62E0000000000), <8 x float> %v168)
  %v172 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v170, <8 x float> splat (float 0xBF00BFBE80000000), <8 x float> %v171)
  %v173 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> splat (float 0x3F56D49140000000), <8 x float> %v172, <8 x float> splat (float 0x3F81210620000000))
  %v174 = fmul <8 x float> %v172, %v172
  %v175 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> splat (float 0x3FA5554E40000000), <8 x float> %v172, <8 x float> splat (float 0x3FC5554D80000000))
  %v176 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v173, <8 x float> %v174, <8 x float> %v175)
  %v177 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v176, <8 x float> %v172, <8 x float> splat (float 0x3FE0000000000000))
  %v178 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v177, <8 x float> %v174, <8 x float> %v172)
  %v179 = bitcast <8 x float> %v169 to <8 x i32>
  %v180 = shl <8 x i32> %v179, splat (i32 23)
  %v181 = bitcast <8 x i32> %v180 to <8 x float>
  %v182 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v178, <8 x float> %v181, <8 x float> %v181)
  store <8 x float> %v182, ptr %v162, align 4
  %v183 = fadd <8 x float> %v182, %v160
  %v184 = add nsw i64 %i159, 1
  %v185 = icmp slt i64 %v184, 2
  br i1 %v185, label %loop157, label %after158
after158:
  %v186 = fadd <8 x float> %v183, splat (float 0x0000000000000000)
  %v187 = fcmp olt <8 x float> %v186, splat (float 0x3FF0000000000000)
  %v188 = select <8 x i1> %v187, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v186
  %v189 = fdiv <8 x float> splat (float 0x3FF0000000000000), %v188
  store <8 x float> %v189, ptr %private1984, align 4
  br label %loop190
loop190:
  %i192 = phi i64 [0, %after158], [%v195, %loop190]
  %v193 = mul nsw i64 %i192, 8
  %v194 = getelementptr float, ptr %private320, i64 %v193
  store <8 x float> splat (float 0x0000000000000000), ptr %v194, align 4
  %v195 = add nsw i64 %i192, 1
  %v196 = icmp slt i64 %v195, 2
  br i1 %v196, label %loop190, label %after191
after191:
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop197
loop197:
  %i199 = phi i64 [0, %after191], [%v215, %loop197]
  %v200 = phi <8 x float> [splat (float 0x0000000000000000), %after191], [%v209, %loop197]
  %v201 = phi <8 x float> [splat (float 0x0000000000000000), %after191], [%v214, %loop197]
  %v202 = mul nsw i64 %i199, 8
  %v203 = getelementptr float, ptr %private0, i64 %v202
  %v204 = load <8 x float>, ptr %v203, align 4
  %v205 = getelementptr float, ptr %private1024, i64 %v202
  %v206 = load float, ptr %v205, align 4
  %v207 = insertelement <8 x float> poison, float %v206, i32 0
  %v208 = shufflevector <8 x float> %v207, <8 x float> poison, <8 x i32> zeroinitializer
  %v209 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v208, <8 x float> %v204, <8 x float> %v200)
  call void asm sideeffect "", "v"(<8 x float> %v209)
  %v210 = getelementptr float, ptr %v205, i64 1
  %v211 = load float, ptr %v210, align 4
  %v212 = insertelement <8 x float> poison, float %v211, i32 0
  %v213 = shufflevector <8 x float> %v212, <8 x float> poison, <8 x i32> zeroinitializer
  %v214 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v213, <8 x float> %v204, <8 x float> %v201)
  call void asm sideeffect "", "v"(<8 x float> %v214)
  %v215 = add nsw i64 %i199, 1
  %v216 = icmp slt i64 %v215, 2
  br i1 %v216, label %loop197, label %after198
after198:
  %v217 = load <8 x float>, ptr %private1984, align 4
  %v218 = load <8 x float>, ptr %private320, align 4
  %v219 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v209, <8 x float> %v217, <8 x float> %v218)
  store <8 x float> %v219, ptr %private320, align 4
  %v220 = load <8 x float>, ptr %private1984, align 4
  %v221 = getelementptr float, ptr %private320, i64 8
  %v222 = load <8 x float>, ptr %v221, align 4
  %v223 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v214, <8 x float> %v220, <8 x float> %v222)
  store <8 x float> %v223, ptr %v221, align 4
  %v224 = load <8 x float>, ptr %private320, align 4
  %v225 = load <8 x float>, ptr %v221, align 4
  %v226 = getelementptr float, ptr %private320, i64 16
  %v227 = load <8 x float>, ptr %v226, align 4
  %v228 = getelementptr float, ptr %private320, i64 24
  %v229 = load <8 x float>, ptr %v228, align 4
  %v230 = getelementptr float, ptr %private320, i64 32
  %v231 = load <8 x float>, ptr %v230, align 4
  %v232 = getelementptr float, ptr %private320, i64 40
  %v233 = load <8 x float>, ptr %v232, align 4
  %v234 = getelementptr float, ptr %private320, i64 48
  %v235 = load <8 x float>, ptr %v234, align 4
  %v236 = getelementptr float, ptr %private320, i64 56
  %v237 = load <8 x float>, ptr %v236, align 4
  %v238 = shufflevector <8 x float> %v224, <8 x float> %v225, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v239 = shufflevector <8 x float> %v224, <8 x float> %v225, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v240 = shufflevector <8 x float> %v227, <8 x float> %v229, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v241 = shufflevector <8 x float> %v227, <8 x float> %v229, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v242 = shufflevector <8 x float> %v231, <8 x float> %v233, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v243 = shufflevector <8 x float> %v231, <8 x float> %v233, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v244 = shufflevector <8 x float> %v235, <8 x float> %v237, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v245 = shufflevector <8 x float> %v235, <8 x float> %v237, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v246 = shufflevector <8 x float> %v238, <8 x float> %v240, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v247 = shufflevector <8 x float> %v238, <8 x float> %v240, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v248 = shufflevector <8 x float> %v239, <8 x float> %v241, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v249 = shufflevector <8 x float> %v239, <8 x float> %v241, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v250 = shufflevector <8 x float> %v242, <8 x float> %v244, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v251 = shufflevector <8 x float> %v242, <8 x float> %v244, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v252 = shufflevector <8 x float> %v243, <8 x float> %v245, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v253 = shufflevector <8 x float> %v243, <8 x float> %v245, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v254 = shufflevector <8 x float> %v246, <8 x float> %v250, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v255 = shufflevector <8 x float> %v246, <8 x float> %v250, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v256 = shufflevector <8 x float> %v248, <8 x float> %v252, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v257 = shufflevector <8 x float> %v248, <8 x float> %v252, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v258 = shufflevector <8 x float> %v247, <8 x float> %v251, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v259 = shufflevector <8 x float> %v247, <8 x float> %v251, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v260 = shufflevector <8 x float> %v249, <8 x float> %v253, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v261 = shufflevector <8 x float> %v249, <8 x float> %v253, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  store <8 x float> %v254, ptr %private2624, align 4
  %v262 = getelementptr float, ptr %private2624, i64 8
  store <8 x float> %v256, ptr %v262, align 4
  %v263 = getelementptr float, ptr %private2624, i64 16
  store <8 x float> %v258, ptr %v263, align 4
  %v264 = getelementptr float, ptr %private2624, i64 24
  store <8 x float> %v260, ptr %v264, align 4
  %v265 = getelementptr float, ptr %private2624, i64 32
  store <8 x float> %v255, ptr %v265, align 4
  %v266 = getelementptr float, ptr %private2624, i64 40
  store <8 x float> %v257, ptr %v266, align 4
  %v267 = getelementptr float, ptr %private2624, i64 48
  store <8 x float> %v259, ptr %v267, align 4
  %v268 = getelementptr float, ptr %private2624, i64 56
  store <8 x float> %v261, ptr %v268, align 4
  br label %loop269
loop269:
  %i271 = phi i64 [0, %after198], [%v277, %loop269]
  %v272 = mul nsw i64 %i271, 8
  %v273 = getelementptr float, ptr %private2624, i64 %v272
  %v274 = load <2 x float>, ptr %v273, align 4
  %v275 = mul nsw i64 %i271, 2
  %v276 = getelementptr float, ptr %argument3, i64 %v275
  store <2 x float> %v274, ptr %v276, align 4
  %v277 = add nsw i64 %i271, 1
  %v278 = icmp slt i64 %v277, 8
  br i1 %v278, label %loop269, label %after270
after270:
  %v279 = add nsw i64 %i52, 1
  %v280 = icmp slt i64 %v279, %v18
  br i1 %v280, label %loop49, label %after50
after50:
  %v281 = load i32, ptr %status
  ret i32 %v281
}

declare <8 x float> @llvm.masked.load.v8f32.p0(ptr, <8 x i1>, <8 x float>)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
