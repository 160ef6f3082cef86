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
  %v49 = mul nsw i64 %v11, -1
  %v50 = add nsw i64 %v49, %v18
  %v53 = icmp slt i64 0, %v50
  br i1 %v53, label %loop51, label %after52
loop51:
  %i54 = phi i64 [0, %after35], [%v303, %after239]
  %v55 = freeze i64 %v11
  %v56 = mul nsw i64 %v55, -1
  %v57 = add nsw i64 %v56, %v18
  %v60 = icmp slt i64 0, %v57
  br i1 %v60, label %loop58, label %after59
loop58:
  %i61 = phi i64 [0, %loop51], [%v126, %after63]
  br label %loop62
loop62:
  %i64 = phi i64 [0, %loop58], [%v78, %loop62]
  %v65 = trunc <8 x i64> <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7> to <8 x i32>
  %v66 = trunc i64 2 to i32
  %v67 = insertelement <8 x i32> poison, i32 %v66, i32 0
  %v68 = shufflevector <8 x i32> %v67, <8 x i32> poison, <8 x i32> zeroinitializer
  %v69 = icmp slt <8 x i32> %v65, %v68
  %v70 = mul nsw i64 %v55, 8
  %v71 = add nsw i64 %i64, %v70
  %v72 = call i64 @llvm.smin.i64(i64 %v71, i64 7)
  %v73 = mul nsw i64 %v72, 2
  %v74 = getelementptr float, ptr %argument0, i64 %v73
  %v75 = call <8 x float> @llvm.masked.load.v8f32.p0(ptr %v74, <8 x i1> %v69, <8 x float> zeroinitializer)
  %v76 = mul nsw i64 %i64, 8
  %v77 = getelementptr float, ptr %private1728, i64 %v76
  store <8 x float> %v75, ptr %v77, align 4
  %v78 = add nsw i64 %i64, 1
  %v79 = icmp slt i64 %v78, 8
  br i1 %v79, label %loop62, label %after63
after63:
  %v80 = load <8 x float>, ptr %private1728, align 4
  %v81 = getelementptr float, ptr %private1728, i64 8
  %v82 = load <8 x float>, ptr %v81, align 4
  %v83 = getelementptr float, ptr %private1728, i64 16
  %v84 = load <8 x float>, ptr %v83, align 4
  %v85 = getelementptr float, ptr %private1728, i64 24
  %v86 = load <8 x float>, ptr %v85, align 4
  %v87 = getelementptr float, ptr %private1728, i64 32
  %v88 = load <8 x float>, ptr %v87, align 4
  %v89 = getelementptr float, ptr %private1728, i64 40
  %v90 = load <8 x float>, ptr %v89, align 4
  %v91 = getelementptr float, ptr %private1728, i64 48
  %v92 = load <8 x float>, ptr %v91, align 4
  %v93 = getelementptr float, ptr %private1728, i64 56
  %v94 = load <8 x float>, ptr %v93, align 4
  %v95 = shufflevector <8 x float> %v80, <8 x float> %v82, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v96 = shufflevector <8 x float> %v80, <8 x float> %v82, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v97 = shufflevector <8 x float> %v84, <8 x float> %v86, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v98 = shufflevector <8 x float> %v84, <8 x float> %v86, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v99 = shufflevector <8 x float> %v88, <8 x float> %v90, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v100 = shufflevector <8 x float> %v88, <8 x float> %v90, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v101 = shufflevector <8 x float> %v92, <8 x float> %v94, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v102 = shufflevector <8 x float> %v92, <8 x float> %v94, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v103 = shufflevector <8 x float> %v95, <8 x float> %v97, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v104 = shufflevector <8 x float> %v95, <8 x float> %v97, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v105 = shufflevector <8 x float> %v96, <8 x float> %v98, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v106 = shufflevector <8 x float> %v96, <8 x float> %v98, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v107 = shufflevector <8 x float> %v99, <8 x float> %v101, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v108 = shufflevector <8 x float> %v99, <8 x float> %v101, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v109 = shufflevector <8 x float> %v100, <8 x float> %v102, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v110 = shufflevector <8 x float> %v100, <8 x float> %v102, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v111 = shufflevector <8 x float> %v103, <8 x float> %v107, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v112 = shufflevector <8 x float> %v103, <8 x float> %v107, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v113 = shufflevector <8 x float> %v105, <8 x float> %v109, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v114 = shufflevector <8 x float> %v105, <8 x float> %v109, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v115 = shufflevector <8 x float> %v104, <8 x float> %v108, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v116 = shufflevector <8 x float> %v104, <8 x float> %v108, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v117 = shufflevector <8 x float> %v106, <8 x float> %v110, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v118 = shufflevector <8 x float> %v106, <8 x float> %v110, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  store <8 x float> %v111, ptr %private1408, align 4
  %v119 = getelementptr float, ptr %private1408, i64 8
  store <8 x float> %v113, ptr %v119, align 4
  %v120 = getelementptr float, ptr %private1408, i64 16
  store <8 x float> %v115, ptr %v120, align 4
  %v121 = getelementptr float, ptr %private1408, i64 24
  store <8 x float> %v117, ptr %v121, align 4
  %v122 = getelementptr float, ptr %private1408, i64 32
  store <8 x float> %v112, ptr %v122, align 4
  %v123 = getelementptr float, ptr %private1408, i64 40
  store <8 x float> %v114, ptr %v123, align 4
  %v124 = getelementptr float, ptr %private1408, i64 48
  store <8 x float> %v116, ptr %v124, align 4
  %v125 = getelementptr float, ptr %private1408, i64 56
  store <8 x float> %v118, ptr %v125, align 4
  %v126 = add nsw i64 %i61, 1
  %v127 = icmp slt i64 %v126, %v57
  br i1 %v127, label %loop58, label %after59
after59:
  %v131 = mul nsw i64 %v57, -1
  %v132 = icmp slt i64 %v131, 0
  br i1 %v132, label %then128, label %else129
then128:
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop133
loop133:
  %i135 = phi i64 [0, %then128], [%v151, %loop133]
  %v136 = phi <8 x float> [splat (float 0x0000000000000000), %then128], [%v145, %loop133]
  %v137 = phi <8 x float> [splat (float 0x0000000000000000), %then128], [%v150, %loop133]
  %v138 = mul nsw i64 %i135, 8
  %v139 = getelementptr float, ptr %private1408, i64 %v138
  %v140 = load <8 x float>, ptr %v139, align 4
  %v141 = getelementptr float, ptr %private640, i64 %i135
  %v142 = load float, ptr %v141, align 4
  %v143 = insertelement <8 x float> poison, float %v142, i32 0
  %v144 = shufflevector <8 x float> %v143, <8 x float> poison, <8 x i32> zeroinitializer
  %v145 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v144, <8 x float> %v140, <8 x float> %v136)
  call void asm sideeffect "", "v"(<8 x float> %v145)
  %v146 = getelementptr float, ptr %v141, i64 8
  %v147 = load float, ptr %v146, align 4
  %v148 = insertelement <8 x float> poison, float %v147, i32 0
  %v149 = shufflevector <8 x float> %v148, <8 x float> poison, <8 x i32> zeroinitializer
  %v150 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v149, <8 x float> %v140, <8 x float> %v137)
  call void asm sideeffect "", "v"(<8 x float> %v150)
  %v151 = add nsw i64 %i135, 1
  %v152 = icmp slt i64 %v151, 2
  br i1 %v152, label %loop133, label %after134
after134:
  %v153 = fmul <8 x float> %v145, splat (float 0x3FE6A09E60000000)
  store <8 x float> %v153, ptr %private0, align 4
  %v154 = fmul <8 x float> %v150, splat (float 0x3FE6A09E60000000)
  %v155 = getelementptr float, ptr %private0, i64 8
  store <8 x float> %v154, ptr %v155, align 4
  br label %loop156
loop156:
  %i158 = phi i64 [0, %after134], [%v165, %loop156]
  %v159 = phi <8 x float> [splat (float 0xFFF0000000000000), %after134], [%v164, %loop156]
  %v160 = mul nsw i64 %i158, 8
  %v161 = getelementptr float, ptr %private0, i64 %v160
  %v162 = load <8 x float>, ptr %v161, align 4
  %v163 = fcmp olt <8 x float> %v159, %v162
  %v164 = select <8 x i1> %v163, <8 x float> %v162, <8 x float> %v159
  %v165 = add nsw i64 %i158, 1
  %v166 = icmp slt i64 %v165, 2
  br i1 %v166, label %loop156, label %after157
after157:
  %v167 = fcmp olt <8 x float> splat (float 0xFFF0000000000000), %v164
  %v168 = select <8 x i1> %v167, <8 x float> %v164, <8 x float> splat (float 0xFFF0000000000000)
  %v169 = fcmp olt <8 x float> %v168, splat (float 0xC7EFFFFFE0000000)
  %v170 = select <8 x i1> %v169, <8 x float> splat (float 0xC7EFFFFFE0000000), <8 x float> %v168
  br label %loop171
loop171:
  %i173 = phi i64 [0, %after157], [%v198, %loop171]
  %v174 = phi <8 x float> [splat (float 0x0000000000000000), %after157], [%v197, %loop171]
  %v175 = mul nsw i64 %i173, 8
  %v176 = getelementptr float, ptr %private0, i64 %v175
  %v177 = load <8 x float>, ptr %v176, align 4
  %v178 = fsub <8 x float> %v177, %v170
  %v179 = fcmp olt <8 x float> %v178, splat (float 0xC05601E680000000)
  %v180 = select <8 x i1> %v179, <8 x float> splat (float 0xC05601E680000000), <8 x float> %v178
  %v181 = fcmp olt <8 x float> splat (float 0x0000000000000000), %v180
  %v182 = select <8 x i1> %v181, <8 x float> splat (float 0x0000000000000000), <8 x float> %v180
  %v183 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v182, <8 x float> splat (float 0x3FF7154760000000), <8 x float> splat (float 0x4168000FE0000000))
  %v184 = fsub <8 x float> %v183, splat (float 0x4168000FE0000000)
  %v185 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v184, <8 x float> splat (float 0xBFE62E0000000000), <8 x float> %v182)
  %v186 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v184, <8 x float> splat (float 0xBF00BFBE80000000), <8 x float> %v185)
  %v187 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> splat (float 0x3F56D49140000000), <8 x float> %v186, <8 x float> splat (float 0x3F81210620000000))
  %v188 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v187, <8 x float> %v186, <8 x float> splat (float 0x3FA5554E40000000))
  %v189 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v188, <8 x float> %v186, <8 x float> splat (float 0x3FC5554D80000000))
  %v190 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v189, <8 x float> %v186, <8 x float> splat (float 0x3FE0000000000000))
  %v191 = fmul <8 x float> %v186, %v186
  %v192 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v190, <8 x float> %v191, <8 x float> %v186)
  %v193 = bitcast <8 x float> %v183 to <8 x i32>
  %v194 = shl <8 x i32> %v193, splat (i32 23)
  %v195 = bitcast <8 x i32> %v194 to <8 x float>
  %v196 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v192, <8 x float> %v195, <8 x float> %v195)
  store <8 x float> %v196, ptr %v176, align 4
  %v197 = fadd <8 x float> %v196, %v174
  %v198 = add nsw i64 %i173, 1
  %v199 = icmp slt i64 %v198, 2
  br i1 %v199, label %loop171, label %after172
after172:
  %v200 = fadd <8 x float> %v197, splat (float 0x0000000000000000)
  %v201 = fcmp olt <8 x float> %v200, splat (float 0x3FF0000000000000)
  %v202 = select <8 x i1> %v201, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v200
  %v203 = fdiv <8 x float> splat (float 0x3FF0000000000000), %v202
  store <8 x float> %v203, ptr %private1984, align 4
  br label %loop204
loop204:
  %i206 = phi i64 [0, %after172], [%v209, %loop204]
  %v207 = mul nsw i64 %i206, 8
  %v208 = getelementptr float, ptr %private320, i64 %v207
  store <8 x float> splat (float 0x0000000000000000), ptr %v208, align 4
  %v209 = add nsw i64 %i206, 1
  %v210 = icmp slt i64 %v209, 2
  br i1 %v210, label %loop204, label %after205
after205:
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop211
loop211:
  %i213 = phi i64 [0, %after205], [%v229, %loop211]
  %v214 = phi <8 x float> [splat (float 0x0000000000000000), %after205], [%v223, %loop211]
  %v215 = phi <8 x float> [splat (float 0x0000000000000000), %after205], [%v228, %loop211]
  %v216 = mul nsw i64 %i213, 8
  %v217 = getelementptr float, ptr %private0, i64 %v216
  %v218 = load <8 x float>, ptr %v217, align 4
  %v219 = getelementptr float, ptr %private1024, i64 %v216
  %v220 = load float, ptr %v219, align 4
  %v221 = insertelement <8 x float> poison, float %v220, i32 0
  %v222 = shufflevector <8 x float> %v221, <8 x float> poison, <8 x i32> zeroinitializer
  %v223 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v222, <8 x float> %v218, <8 x float> %v214)
  call void asm sideeffect "", "v"(<8 x float> %v223)
  %v224 = getelementptr float, ptr %v219, i64 1
  %v225 = load float, ptr %v224, align 4
  %v226 = insertelement <8 x float> poison, float %v225, i32 0
  %v227 = shufflevector <8 x float> %v226, <8 x float> poison, <8 x i32> zeroinitializer
  %v228 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v227, <8 x float> %v218, <8 x float> %v215)
  call void asm sideeffect "", "v"(<8 x float> %v228)
  %v229 = add nsw i64 %i213, 1
  %v230 = icmp slt i64 %v229, 2
  br i1 %v230, label %loop211, label %after212
after212:
  %v231 = load <8 x float>, ptr %private1984, align 4
  %v232 = load <8 x float>, ptr %private320, align 4
  %v233 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v223, <8 x float> %v231, <8 x float> %v232)
  store <8 x float> %v233, ptr %private320, align 4
  %v234 = load <8 x float>, ptr %private1984, align 4
  %v235 = getelementptr float, ptr %private320, i64 8
  %v236 = load <8 x float>, ptr %v235, align 4
  %v237 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v228, <8 x float> %v234, <8 x float> %v236)
  store <8 x float> %v237, ptr %v235, align 4
  br label %after130
else129:
  br label %after130
after130:
  br i1 %v60, label %loop238, label %after239
loop238:
  %i240 = phi i64 [0, %after130], [%v301, %after289]
  %v241 = load <8 x float>, ptr %private320, align 4
  %v242 = getelementptr float, ptr %private320, i64 8
  %v243 = load <8 x float>, ptr %v242, align 4
  %v244 = getelementptr float, ptr %private320, i64 16
  %v245 = load <8 x float>, ptr %v244, align 4
  %v246 = getelementptr float, ptr %private320, i64 24
  %v247 = load <8 x float>, ptr %v246, align 4
  %v248 = getelementptr float, ptr %private320, i64 32
  %v249 = load <8 x float>, ptr %v248, align 4
  %v250 = getelementptr float, ptr %private320, i64 40
  %v251 = load <8 x float>, ptr %v250, align 4
  %v252 = getelementptr float, ptr %private320, i64 48
  %v253 = load <8 x float>, ptr %v252, align 4
  %v254 = getelementptr float, ptr %private320, i64 56
  %v255 = load <8 x float>, ptr %v254, align 4
  %v256 = shufflevector <8 x float> %v241, <8 x float> %v243, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v257 = shufflevector <8 x float> %v241, <8 x float> %v243, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v258 = shufflevector <8 x float> %v245, <8 x float> %v247, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v259 = shufflevector <8 x float> %v245, <8 x float> %v247, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v260 = shufflevector <8 x float> %v249, <8 x float> %v251, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v261 = shufflevector <8 x float> %v249, <8 x float> %v251, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v262 = shufflevector <8 x float> %v253, <8 x float> %v255, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v263 = shufflevector <8 x float> %v253, <8 x float> %v255, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v264 = shufflevector <8 x float> %v256, <8 x float> %v258, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v265 = shufflevector <8 x float> %v256, <8 x float> %v258, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v266 = shufflevector <8 x float> %v257, <8 x float> %v259, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v267 = shufflevector <8 x float> %v257, <8 x float> %v259, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v268 = shufflevector <8 x float> %v260, <8 x float> %v262, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v269 = shufflevector <8 x float> %v260, <8 x float> %v262, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v270 = shufflevector <8 x float> %v261, <8 x float> %v263, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v271 = shufflevector <8 x float> %v261, <8 x float> %v263, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v272 = shufflevector <8 x float> %v264, <8 x float> %v268, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v273 = shufflevector <8 x float> %v264, <8 x float> %v268, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v274 = shufflevector <8 x float> %v266, <8 x float> %v270, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v275 = shufflevector <8 x float> %v266, <8 x float> %v270, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v276 = shufflevector <8 x float> %v265, <8 x float> %v269, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v277 = shufflevector <8 x float> %v265, <8 x float> %v269, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v278 = shufflevector <8 x float> %v267, <8 x float> %v271, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v279 = shufflevector <8 x float> %v267, <8 x float> %v271, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  store <8 x float> %v272, ptr %private2624, align 4
  %v280 = getelementptr float, ptr %private2624, i64 8
  store <8 x float> %v274, ptr %v280, align 4
  %v281 = getelementptr float, ptr %private2624, i64 16
  store <8 x float> %v276, ptr %v281, align 4
  %v282 = getelementptr float, ptr %private2624, i64 24
  store <8 x float> %v278, ptr %v282, align 4
  %v283 = getelementptr float, ptr %private2624, i64 32
  store <8 x float> %v273, ptr %v283, align 4
  %v284 = getelementptr float, ptr %private2624, i64 40
  store <8 x float> %v275, ptr %v284, align 4
  %v285 = getelementptr float, ptr %private2624, i64 48
  store <8 x float> %v277, ptr %v285, align 4
  %v286 = getelementptr float, ptr %private2624, i64 56
  store <8 x float> %v279, ptr %v286, align 4
  %v287 = mul nsw i64 %v55, 8
  %v290 = icmp slt i64 %v287, 8
  br i1 %v290, label %loop288, label %after289
loop288:
  %i291 = phi i64 [%v287, %loop238], [%v299, %loop288]
  %v292 = mul nsw i64 %v55, -64
  %v293 = mul nsw i64 %i291, 8
  %v294 = getelementptr float, ptr %private2624, i64 %v292
  %v295 = getelementptr float, ptr %v294, i64 %v293
  %v296 = load <2 x float>, ptr %v295, align 4
  %v297 = mul nsw i64 %i291, 2
  %v298 = getelementptr float, ptr %argument3, i64 %v297
  store <2 x float> %v296, ptr %v298, align 4
  %v299 = add nsw i64 %i291, 1
  %v300 = icmp slt i64 %v299, 8
  br i1 %v300, label %loop288, label %after289
after289:
  %v301 = add nsw i64 %i240, 1
  %v302 = icmp slt i64 %v301, %v57
  br i1 %v302, label %loop238, label %after239
after239:
  %v303 = add nsw i64 %i54, 1
  %v304 = icmp slt i64 %v303, %v50
  br i1 %v304, label %loop51, label %after52
after52:
  %v305 = load i32, ptr %status
  ret i32 %v305
}

declare <8 x float> @llvm.masked.load.v8f32.p0(ptr, <8 x i1>, <8 x float>)
declare i64 @llvm.smin.i64(i64, i64)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
