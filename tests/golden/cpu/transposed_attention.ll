; matmul>reduce_max>matmul 1x8x2 * 1x2x2 on cpu:avx2/generic/2t: transposed_attention(together=3, vectors=1)
define i32 @task_43ef8f9d4fd1abf3_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %private960.skip = mul i64 %thread, 3200
  %private960.at = add i64 %private960.skip, 960
  %private960 = getelementptr i8, ptr %scratch, i64 %private960.at
  %argument2.at = getelementptr ptr, ptr %buffers, i64 2
  %argument2 = load ptr, ptr %argument2.at
  %private1344.skip = mul i64 %thread, 3200
  %private1344.at = add i64 %private1344.skip, 1344
  %private1344 = getelementptr i8, ptr %scratch, i64 %private1344.at
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %private2048.skip = mul i64 %thread, 3200
  %private2048.at = add i64 %private2048.skip, 2048
  %private2048 = getelementptr i8, ptr %scratch, i64 %private2048.at
  %private1728.skip = mul i64 %thread, 3200
  %private1728.at = add i64 %private1728.skip, 1728
  %private1728 = getelementptr i8, ptr %scratch, i64 %private1728.at
  %private320.skip = mul i64 %thread, 3200
  %private320.at = add i64 %private320.skip, 320
  %private320 = getelementptr i8, ptr %scratch, i64 %private320.at
  %private0.skip = mul i64 %thread, 3200
  %private0.at = add i64 %private0.skip, 0
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %private2304.skip = mul i64 %thread, 3200
  %private2304.at = add i64 %private2304.skip, 2304
  %private2304 = getelementptr i8, ptr %scratch, i64 %private2304.at
  %private640.skip = mul i64 %thread, 3200
  %private640.at = add i64 %private640.skip, 640
  %private640 = getelementptr i8, ptr %scratch, i64 %private640.at
  %private2944.skip = mul i64 %thread, 3200
  %private2944.at = add i64 %private2944.skip, 2944
  %private2944 = getelementptr i8, ptr %scratch, i64 %private2944.at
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
  %v31 = getelementptr float, ptr %private960, i64 %v30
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
  %v46 = getelementptr float, ptr %private1344, i64 %v45
  store <8 x float> %v44, ptr %v46, align 4
  %v47 = add nsw i64 %i36, 1
  %v48 = icmp slt i64 %v47, 2
  br i1 %v48, label %loop34, label %after35
after35:
  %v51 = icmp slt i64 %v11, %v18
  br i1 %v51, label %loop49, label %after50
loop49:
  %i52 = phi i64 [%v11, %after35], [%v269, %after260]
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
  %v65 = getelementptr float, ptr %private2048, i64 %v64
  store <8 x float> %v63, ptr %v65, align 4
  %v66 = add nsw i64 %i55, 1
  %v67 = icmp slt i64 %v66, 8
  br i1 %v67, label %loop53, label %after54
after54:
  %v68 = load <8 x float>, ptr %private2048, align 4
  %v69 = getelementptr float, ptr %private2048, i64 8
  %v70 = load <8 x float>, ptr %v69, align 4
  %v71 = getelementptr float, ptr %private2048, i64 16
  %v72 = load <8 x float>, ptr %v71, align 4
  %v73 = getelementptr float, ptr %private2048, i64 24
  %v74 = load <8 x float>, ptr %v73, align 4
  %v75 = getelementptr float, ptr %private2048, i64 32
  %v76 = load <8 x float>, ptr %v75, align 4
  %v77 = getelementptr float, ptr %private2048, i64 40
  %v78 = load <8 x float>, ptr %v77, align 4
  %v79 = getelementptr float, ptr %private2048, i64 48
  %v80 = load <8 x float>, ptr %v79, align 4
  %v81 = getelementptr float, ptr %private2048, i64 56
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
  store <8 x float> %v99, ptr %private1728, align 4
  %v107 = getelementptr float, ptr %private1728, i64 8
  store <8 x float> %v101, ptr %v107, align 4
  %v108 = getelementptr float, ptr %private1728, i64 16
  store <8 x float> %v103, ptr %v108, align 4
  %v109 = getelementptr float, ptr %private1728, i64 24
  store <8 x float> %v105, ptr %v109, align 4
  %v110 = getelementptr float, ptr %private1728, i64 32
  store <8 x float> %v100, ptr %v110, align 4
  %v111 = getelementptr float, ptr %private1728, i64 40
  store <8 x float> %v102, ptr %v111, align 4
  %v112 = getelementptr float, ptr %private1728, i64 48
  store <8 x float> %v104, ptr %v112, align 4
  %v113 = getelementptr float, ptr %private1728, i64 56
  store <8 x float> %v106, ptr %v113, align 4
  store <8 x float> splat (float 0xFFF0000000000000), ptr %private320, align 4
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
  %v125 = getelementptr float, ptr %private1728, i64 %v124
  %v126 = load <8 x float>, ptr %v125, align 4
  %v127 = getelementptr float, ptr %private960, i64 %i121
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
  %v142 = load <8 x float>, ptr %private320, align 4
  %v143 = fcmp olt <8 x float> %v142, %v139
  %v144 = select <8 x i1> %v143, <8 x float> %v139, <8 x float> %v142
  %v145 = fcmp olt <8 x float> %v144, %v140
  %v146 = select <8 x i1> %v145, <8 x float> %v140, <8 x float> %v144
  store <8 x float> %v146, ptr %private320, align 4
  %v147 = load <8 x float>, ptr %private320, align 4
  %v148 = fcmp olt <8 x float> %v147, splat (float 0xC7EFFFFFE0000000)
  %v149 = select <8 x i1> %v148, <8 x float> splat (float 0xC7EFFFFFE0000000), <8 x float> %v147
  br label %loop150
loop150:
  %i152 = phi i64 [0, %after120], [%v174, %loop150]
  %v153 = phi <8 x float> [splat (float 0x0000000000000000), %after120], [%v173, %loop150]
  %v154 = mul nsw i64 %i152, 8
  %v155 = getelementptr float, ptr %private0, i64 %v154
  %v156 = load <8 x float>, ptr %v155, align 4
  %v157 = fsub <8 x float> %v156, %v149
  %v158 = fmul <8 x float> %v157, splat (float 0x3FF7154760000000)
  %v159 = fcmp olt <8 x float> %v158, splat (float 0xC05FC00000000000)
  %v160 = select <8 x i1> %v159, <8 x float> splat (float 0xC05FC00000000000), <8 x float> %v158
  %v161 = call <8 x float> @llvm.floor.v8f32(<8 x float> %v160)
  %v162 = fsub <8 x float> %v160, %v161
  %v163 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> splat (float 0x3F5E9787E0000000), <8 x float> %v162, <8 x float> splat (float 0x3F82775780000000))
  %v164 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v163, <8 x float> %v162, <8 x float> splat (float 0x3FAC91E040000000))
  %v165 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v164, <8 x float> %v162, <8 x float> splat (float 0x3FCEBDB300000000))
  %v166 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v165, <8 x float> %v162, <8 x float> splat (float 0x3FE62E4BC0000000))
  %v167 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v166, <8 x float> %v162, <8 x float> splat (float 0x3FF0000000000000))
  %v168 = fadd <8 x float> %v161, splat (float 0x4168000FE0000000)
  %v169 = bitcast <8 x float> %v168 to <8 x i32>
  %v170 = shl <8 x i32> %v169, splat (i32 23)
  %v171 = bitcast <8 x i32> %v170 to <8 x float>
  %v172 = fmul <8 x float> %v167, %v171
  store <8 x float> %v172, ptr %v155, align 4
  %v173 = fadd <8 x float> %v172, %v153
  %v174 = add nsw i64 %i152, 1
  %v175 = icmp slt i64 %v174, 2
  br i1 %v175, label %loop150, label %after151
after151:
  %v176 = fadd <8 x float> %v173, splat (float 0x0000000000000000)
  %v177 = fcmp olt <8 x float> %v176, splat (float 0x3FF0000000000000)
  %v178 = select <8 x i1> %v177, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v176
  %v179 = fdiv <8 x float> splat (float 0x3FF0000000000000), %v178
  store <8 x float> %v179, ptr %private2304, align 4
  br label %loop180
loop180:
  %i182 = phi i64 [0, %after151], [%v185, %loop180]
  %v183 = mul nsw i64 %i182, 8
  %v184 = getelementptr float, ptr %private640, i64 %v183
  store <8 x float> splat (float 0x0000000000000000), ptr %v184, align 4
  %v185 = add nsw i64 %i182, 1
  %v186 = icmp slt i64 %v185, 2
  br i1 %v186, label %loop180, label %after181
after181:
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop187
loop187:
  %i189 = phi i64 [0, %after181], [%v205, %loop187]
  %v190 = phi <8 x float> [splat (float 0x0000000000000000), %after181], [%v199, %loop187]
  %v191 = phi <8 x float> [splat (float 0x0000000000000000), %after181], [%v204, %loop187]
  %v192 = mul nsw i64 %i189, 8
  %v193 = getelementptr float, ptr %private0, i64 %v192
  %v194 = load <8 x float>, ptr %v193, align 4
  %v195 = getelementptr float, ptr %private1344, i64 %v192
  %v196 = load float, ptr %v195, align 4
  %v197 = insertelement <8 x float> poison, float %v196, i32 0
  %v198 = shufflevector <8 x float> %v197, <8 x float> poison, <8 x i32> zeroinitializer
  %v199 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v198, <8 x float> %v194, <8 x float> %v190)
  call void asm sideeffect "", "v"(<8 x float> %v199)
  %v200 = getelementptr float, ptr %v195, i64 1
  %v201 = load float, ptr %v200, align 4
  %v202 = insertelement <8 x float> poison, float %v201, i32 0
  %v203 = shufflevector <8 x float> %v202, <8 x float> poison, <8 x i32> zeroinitializer
  %v204 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v203, <8 x float> %v194, <8 x float> %v191)
  call void asm sideeffect "", "v"(<8 x float> %v204)
  %v205 = add nsw i64 %i189, 1
  %v206 = icmp slt i64 %v205, 2
  br i1 %v206, label %loop187, label %after188
after188:
  %v207 = load <8 x float>, ptr %private2304, align 4
  %v208 = load <8 x float>, ptr %private640, align 4
  %v209 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v199, <8 x float> %v207, <8 x float> %v208)
  store <8 x float> %v209, ptr %private640, align 4
  %v210 = load <8 x float>, ptr %private2304, align 4
  %v211 = getelementptr float, ptr %private640, i64 8
  %v212 = load <8 x float>, ptr %v211, align 4
  %v213 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v204, <8 x float> %v210, <8 x float> %v212)
  store <8 x float> %v213, ptr %v211, align 4
  %v214 = load <8 x float>, ptr %private640, align 4
  %v215 = load <8 x float>, ptr %v211, align 4
  %v216 = getelementptr float, ptr %private640, i64 16
  %v217 = load <8 x float>, ptr %v216, align 4
  %v218 = getelementptr float, ptr %private640, i64 24
  %v219 = load <8 x float>, ptr %v218, align 4
  %v220 = getelementptr float, ptr %private640, i64 32
  %v221 = load <8 x float>, ptr %v220, align 4
  %v222 = getelementptr float, ptr %private640, i64 40
  %v223 = load <8 x float>, ptr %v222, align 4
  %v224 = getelementptr float, ptr %private640, i64 48
  %v225 = load <8 x float>, ptr %v224, align 4
  %v226 = getelementptr float, ptr %private640, i64 56
  %v227 = load <8 x float>, ptr %v226, align 4
  %v228 = shufflevector <8 x float> %v214, <8 x float> %v215, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v229 = shufflevector <8 x float> %v214, <8 x float> %v215, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v230 = shufflevector <8 x float> %v217, <8 x float> %v219, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v231 = shufflevector <8 x float> %v217, <8 x float> %v219, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v232 = shufflevector <8 x float> %v221, <8 x float> %v223, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v233 = shufflevector <8 x float> %v221, <8 x float> %v223, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v234 = shufflevector <8 x float> %v225, <8 x float> %v227, <8 x i32> <i32 0, i32 8, i32 2, i32 10, i32 4, i32 12, i32 6, i32 14>
  %v235 = shufflevector <8 x float> %v225, <8 x float> %v227, <8 x i32> <i32 1, i32 9, i32 3, i32 11, i32 5, i32 13, i32 7, i32 15>
  %v236 = shufflevector <8 x float> %v228, <8 x float> %v230, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v237 = shufflevector <8 x float> %v228, <8 x float> %v230, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v238 = shufflevector <8 x float> %v229, <8 x float> %v231, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v239 = shufflevector <8 x float> %v229, <8 x float> %v231, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v240 = shufflevector <8 x float> %v232, <8 x float> %v234, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v241 = shufflevector <8 x float> %v232, <8 x float> %v234, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v242 = shufflevector <8 x float> %v233, <8 x float> %v235, <8 x i32> <i32 0, i32 1, i32 8, i32 9, i32 4, i32 5, i32 12, i32 13>
  %v243 = shufflevector <8 x float> %v233, <8 x float> %v235, <8 x i32> <i32 2, i32 3, i32 10, i32 11, i32 6, i32 7, i32 14, i32 15>
  %v244 = shufflevector <8 x float> %v236, <8 x float> %v240, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v245 = shufflevector <8 x float> %v236, <8 x float> %v240, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v246 = shufflevector <8 x float> %v238, <8 x float> %v242, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v247 = shufflevector <8 x float> %v238, <8 x float> %v242, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v248 = shufflevector <8 x float> %v237, <8 x float> %v241, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v249 = shufflevector <8 x float> %v237, <8 x float> %v241, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  %v250 = shufflevector <8 x float> %v239, <8 x float> %v243, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 8, i32 9, i32 10, i32 11>
  %v251 = shufflevector <8 x float> %v239, <8 x float> %v243, <8 x i32> <i32 4, i32 5, i32 6, i32 7, i32 12, i32 13, i32 14, i32 15>
  store <8 x float> %v244, ptr %private2944, align 4
  %v252 = getelementptr float, ptr %private2944, i64 8
  store <8 x float> %v246, ptr %v252, align 4
  %v253 = getelementptr float, ptr %private2944, i64 16
  store <8 x float> %v248, ptr %v253, align 4
  %v254 = getelementptr float, ptr %private2944, i64 24
  store <8 x float> %v250, ptr %v254, align 4
  %v255 = getelementptr float, ptr %private2944, i64 32
  store <8 x float> %v245, ptr %v255, align 4
  %v256 = getelementptr float, ptr %private2944, i64 40
  store <8 x float> %v247, ptr %v256, align 4
  %v257 = getelementptr float, ptr %private2944, i64 48
  store <8 x float> %v249, ptr %v257, align 4
  %v258 = getelementptr float, ptr %private2944, i64 56
  store <8 x float> %v251, ptr %v258, align 4
  br label %loop259
loop259:
  %i261 = phi i64 [0, %after188], [%v267, %loop259]
  %v262 = mul nsw i64 %i261, 8
  %v263 = getelementptr float, ptr %private2944, i64 %v262
  %v264 = load <2 x float>, ptr %v263, align 4
  %v265 = mul nsw i64 %i261, 2
  %v266 = getelementptr float, ptr %argument3, i64 %v265
  store <2 x float> %v264, ptr %v266, align 4
  %v267 = add nsw i64 %i261, 1
  %v268 = icmp slt i64 %v267, 8
  br i1 %v268, label %loop259, label %after260
after260:
  %v269 = add nsw i64 %i52, 1
  %v270 = icmp slt i64 %v269, %v18
  br i1 %v270, label %loop49, label %after50
after50:
  %v271 = load i32, ptr %status
  ret i32 %v271
}

declare <8 x float> @llvm.masked.load.v8f32.p0(ptr, <8 x i1>, <8 x float>)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
declare <8 x float> @llvm.floor.v8f32(<8 x float>)
