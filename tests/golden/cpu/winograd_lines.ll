; conv>max_pool 1x12x4x4 * 11x3x4x16 on cpu:avx2/generic/2t: winograd_lines(columns=1, first_rows=1, first_vectors=2, last_rows=0, last_vectors=0, size=2, taps=3, vectors=1)
define i32 @task_9562b3590d838872_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %private1920.skip = mul i64 %thread, 2112
  %private1920.at = add i64 %private1920.skip, 1920
  %private1920 = getelementptr i8, ptr %scratch, i64 %private1920.at
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %private384.skip = mul i64 %thread, 2112
  %private384.at = add i64 %private384.skip, 384
  %private384 = getelementptr i8, ptr %scratch, i64 %private384.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %private1664.skip = mul i64 %thread, 2112
  %private1664.at = add i64 %private1664.skip, 1664
  %private1664 = getelementptr i8, ptr %scratch, i64 %private1664.at
  %private0.skip = mul i64 %thread, 2112
  %private0.at = add i64 %private0.skip, 0
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %argument2.at = getelementptr ptr, ptr %buffers, i64 2
  %argument2 = load ptr, ptr %argument2.at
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
  %i22 = phi i64 [%v11, %entry], [%v200, %after170]
  %v23 = phi i64 [0, %entry], [%v32, %after170]
  br label %loop24
loop24:
  %i26 = phi i64 [0, %loop19], [%v167, %after146]
  %v27 = phi i64 [%v23, %loop19], [%v32, %after146]
  %v28 = mul nsw i64 %i26, -1
  %v29 = mul nsw i64 %v27, -1
  %v30 = call i64 @llvm.smin.i64(i64 %v28, i64 %v29)
  %v31 = mul nsw i64 %v30, -1
  %v32 = add nsw i64 %i26, 11
  %v35 = icmp slt i64 %v31, %v32
  br i1 %v35, label %loop33, label %after34
loop33:
  %i36 = phi i64 [%v31, %loop24], [%v80, %after45]
  br label %loop37
loop37:
  %i39 = phi i64 [0, %loop33], [%v42, %loop37]
  %v40 = mul nsw i64 %i39, 8
  %v41 = getelementptr float, ptr %private1920, i64 %v40
  store <8 x float> splat (float 0x0000000000000000), ptr %v41, align 4
  %v42 = add nsw i64 %i39, 1
  %v43 = icmp slt i64 %v42, 6
  br i1 %v43, label %loop37, label %after38
after38:
  br label %loop44
loop44:
  %i46 = phi i64 [0, %after38], [%v62, %loop44]
  %v47 = mul nsw i64 %i36, 4
  %v48 = getelementptr float, ptr %argument0, i64 %v47
  %v49 = getelementptr float, ptr %v48, i64 %i46
  %v50 = load float, ptr %v49, align 4, !invariant.load !{}
  %v51 = mul nsw i64 %i46, 4
  %v52 = getelementptr float, ptr %private1920, i64 %v51
  store float %v50, ptr %v52, align 4
  %v53 = getelementptr float, ptr %v49, i64 48
  %v54 = load float, ptr %v53, align 4, !invariant.load !{}
  %v55 = getelementptr float, ptr %v52, i64 1
  store float %v54, ptr %v55, align 4
  %v56 = getelementptr float, ptr %v49, i64 96
  %v57 = load float, ptr %v56, align 4, !invariant.load !{}
  %v58 = getelementptr float, ptr %v52, i64 2
  store float %v57, ptr %v58, align 4
  %v59 = getelementptr float, ptr %v49, i64 144
  %v60 = load float, ptr %v59, align 4, !invariant.load !{}
  %v61 = getelementptr float, ptr %v52, i64 3
  store float %v60, ptr %v61, align 4
  %v62 = add nsw i64 %i46, 1
  %v63 = icmp slt i64 %v62, 4
  br i1 %v63, label %loop44, label %after45
after45:
  %v64 = load <4 x float>, ptr %private1920, align 4
  %v65 = getelementptr float, ptr %private1920, i64 4
  %v66 = load <4 x float>, ptr %v65, align 4
  %v67 = getelementptr float, ptr %private1920, i64 8
  %v68 = load <4 x float>, ptr %v67, align 4
  %v69 = getelementptr float, ptr %private1920, i64 12
  %v70 = load <4 x float>, ptr %v69, align 4
  %v71 = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %v64, <4 x float> splat (float 0xBFF0000000000000), <4 x float> %v68)
  %v72 = mul nsw i64 %i36, 4
  %v73 = getelementptr float, ptr %private384, i64 %v72
  store <4 x float> %v71, ptr %v73, align 4
  %v74 = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %v66, <4 x float> splat (float 0x3FF0000000000000), <4 x float> %v68)
  %v75 = getelementptr float, ptr %v73, i64 80
  store <4 x float> %v74, ptr %v75, align 4
  %v76 = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %v66, <4 x float> splat (float 0xBFF0000000000000), <4 x float> %v68)
  %v77 = getelementptr float, ptr %v73, i64 160
  store <4 x float> %v76, ptr %v77, align 4
  %v78 = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %v66, <4 x float> splat (float 0xBFF0000000000000), <4 x float> %v70)
  %v79 = getelementptr float, ptr %v73, i64 240
  store <4 x float> %v78, ptr %v79, align 4
  %v80 = add nsw i64 %i36, 1
  %v81 = icmp slt i64 %v80, %v32
  br i1 %v81, label %loop33, label %after34
after34:
  br label %loop82
loop82:
  %i84 = phi i64 [0, %after34], [%v143, %after87]
  %v85 = mul nsw i64 %i84, 704
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop86
loop86:
  %i88 = phi i64 [0, %loop82], [%v138, %loop86]
  %v89 = phi <8 x float> [splat (float 0x0000000000000000), %loop82], [%v136, %loop86]
  %v90 = phi <8 x float> [splat (float 0x0000000000000000), %loop82], [%v137, %loop86]
  %v91 = mul nsw i64 %i84, 80
  %v92 = mul nsw i64 %i26, 4
  %v93 = add nsw i64 %v92, %v91
  %v94 = mul nsw i64 %i88, 4
  %v95 = add nsw i64 %v94, %v93
  %v96 = mul nsw i64 %i88, 64
  %v97 = getelementptr float, ptr %argument3, i64 %v85
  %v98 = getelementptr float, ptr %v97, i64 %v96
  %v99 = load <8 x float>, ptr %v98, align 4
  %v100 = getelementptr float, ptr %v98, i64 8
  %v101 = load <8 x float>, ptr %v100, align 4
  %v102 = getelementptr float, ptr %private384, i64 %v95
  %v103 = load float, ptr %v102, align 4
  %v104 = insertelement <8 x float> poison, float %v103, i32 0
  %v105 = shufflevector <8 x float> %v104, <8 x float> poison, <8 x i32> zeroinitializer
  %v106 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v105, <8 x float> %v99, <8 x float> %v89)
  %v107 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v105, <8 x float> %v101, <8 x float> %v90)
  call void asm sideeffect "", "v,v"(<8 x float> %v106, <8 x float> %v107)
  %v108 = getelementptr float, ptr %v98, i64 16
  %v109 = load <8 x float>, ptr %v108, align 4
  %v110 = getelementptr float, ptr %v98, i64 24
  %v111 = load <8 x float>, ptr %v110, align 4
  %v112 = getelementptr float, ptr %v102, i64 1
  %v113 = load float, ptr %v112, align 4
  %v114 = insertelement <8 x float> poison, float %v113, i32 0
  %v115 = shufflevector <8 x float> %v114, <8 x float> poison, <8 x i32> zeroinitializer
  %v116 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v115, <8 x float> %v109, <8 x float> %v106)
  %v117 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v115, <8 x float> %v111, <8 x float> %v107)
  call void asm sideeffect "", "v,v"(<8 x float> %v116, <8 x float> %v117)
  %v118 = getelementptr float, ptr %v98, i64 32
  %v119 = load <8 x float>, ptr %v118, align 4
  %v120 = getelementptr float, ptr %v98, i64 40
  %v121 = load <8 x float>, ptr %v120, align 4
  %v122 = getelementptr float, ptr %v102, i64 2
  %v123 = load float, ptr %v122, align 4
  %v124 = insertelement <8 x float> poison, float %v123, i32 0
  %v125 = shufflevector <8 x float> %v124, <8 x float> poison, <8 x i32> zeroinitializer
  %v126 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v125, <8 x float> %v119, <8 x float> %v116)
  %v127 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v125, <8 x float> %v121, <8 x float> %v117)
  call void asm sideeffect "", "v,v"(<8 x float> %v126, <8 x float> %v127)
  %v128 = getelementptr float, ptr %v98, i64 48
  %v129 = load <8 x float>, ptr %v128, align 4
  %v130 = getelementptr float, ptr %v98, i64 56
  %v131 = load <8 x float>, ptr %v130, align 4
  %v132 = getelementptr float, ptr %v102, i64 3
  %v133 = load float, ptr %v132, align 4
  %v134 = insertelement <8 x float> poison, float %v133, i32 0
  %v135 = shufflevector <8 x float> %v134, <8 x float> poison, <8 x i32> zeroinitializer
  %v136 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v135, <8 x float> %v129, <8 x float> %v126)
  %v137 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v135, <8 x float> %v131, <8 x float> %v127)
  call void asm sideeffect "", "v,v"(<8 x float> %v136, <8 x float> %v137)
  %v138 = add nsw i64 %i88, 1
  %v139 = icmp slt i64 %v138, 11
  br i1 %v139, label %loop86, label %after87
after87:
  %v140 = mul nsw i64 %i84, 16
  %v141 = getelementptr float, ptr %private1664, i64 %v140
  store <8 x float> %v136, ptr %v141, align 4
  %v142 = getelementptr float, ptr %v141, i64 8
  store <8 x float> %v137, ptr %v142, align 4
  %v143 = add nsw i64 %i84, 1
  %v144 = icmp slt i64 %v143, 4
  br i1 %v144, label %loop82, label %after83
after83:
  br label %loop145
loop145:
  %i147 = phi i64 [0, %after83], [%v165, %loop145]
  %v148 = mul nsw i64 %i147, 8
  %v149 = getelementptr float, ptr %private1664, i64 %v148
  %v150 = load <8 x float>, ptr %v149, align 4
  %v151 = getelementptr float, ptr %v149, i64 16
  %v152 = load <8 x float>, ptr %v151, align 4
  %v153 = getelementptr float, ptr %v149, i64 32
  %v154 = load <8 x float>, ptr %v153, align 4
  %v155 = getelementptr float, ptr %v149, i64 48
  %v156 = load <8 x float>, ptr %v155, align 4
  %v157 = fadd <8 x float> %v152, %v154
  %v158 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v157, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v150)
  %v159 = fsub <8 x float> %v152, %v154
  %v160 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v159, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v156)
  %v161 = mul nsw i64 %i26, 48
  %v162 = getelementptr float, ptr %private0, i64 %v161
  %v163 = getelementptr float, ptr %v162, i64 %v148
  store <8 x float> %v158, ptr %v163, align 4
  %v164 = getelementptr float, ptr %v163, i64 16
  store <8 x float> %v160, ptr %v164, align 4
  %v165 = add nsw i64 %i147, 1
  %v166 = icmp slt i64 %v165, 2
  br i1 %v166, label %loop145, label %after146
after146:
  %v167 = add nsw i64 %i26, 1
  %v168 = icmp slt i64 %v167, 2
  br i1 %v168, label %loop24, label %after25
after25:
  br label %loop169
loop169:
  %i171 = phi i64 [0, %after25], [%v198, %after173]
  br label %loop172
loop172:
  %i174 = phi i64 [0, %loop169], [%v196, %after176]
  br label %loop175
loop175:
  %i177 = phi i64 [0, %loop172], [%v190, %loop175]
  %v178 = phi <8 x float> [splat (float 0xFFF0000000000000), %loop172], [%v189, %loop175]
  %v179 = mul nsw i64 %i171, 16
  %v180 = mul nsw i64 %i174, 8
  %v181 = mul nsw i64 %i177, 48
  %v182 = getelementptr float, ptr %private0, i64 %v179
  %v183 = getelementptr float, ptr %v182, i64 %v180
  %v184 = getelementptr float, ptr %v183, i64 %v181
  %v185 = load <8 x float>, ptr %v184, align 4
  %v186 = fcmp une <8 x float> %v185, %v185
  %v187 = fcmp olt <8 x float> %v178, %v185
  %v188 = select <8 x i1> %v187, <8 x float> %v185, <8 x float> %v178
  %v189 = select <8 x i1> %v186, <8 x float> %v185, <8 x float> %v188
  %v190 = add nsw i64 %i177, 1
  %v191 = icmp slt i64 %v190, 2
  br i1 %v191, label %loop175, label %after176
after176:
  %v192 = mul nsw i64 %i171, 16
  %v193 = mul nsw i64 %i174, 8
  %v194 = getelementptr float, ptr %argument2, i64 %v192
  %v195 = getelementptr float, ptr %v194, i64 %v193
  store <8 x float> %v189, ptr %v195, align 4
  %v196 = add nsw i64 %i174, 1
  %v197 = icmp slt i64 %v196, 2
  br i1 %v197, label %loop172, label %after173
after173:
  %v198 = add nsw i64 %i171, 1
  %v199 = icmp slt i64 %v198, 2
  br i1 %v199, label %loop169, label %after170
after170:
  %v200 = add nsw i64 %i22, 1
  %v201 = icmp slt i64 %v200, %v18
  br i1 %v201, label %loop19, label %after20
after20:
  %v202 = phi i64 [0, %entry], [%v32, %after170]
  %v203 = load i32, ptr %status
  ret i32 %v203
}

define i32 @task_9562b3590d838872_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 44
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
  %v13 = mul i64 %v12, 44
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v55, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v53, %loop23]
  %v26 = trunc i64 %i22 to i32
  %v27 = udiv i32 %v26, 4
  %v28 = zext i32 %v27 to i64
  %v29 = mul nsw i64 %v28, 128
  %v30 = mul nsw i64 %i22, 16
  %v31 = mul nsw i64 %i25, 8
  %v32 = getelementptr float, ptr %argument1, i64 %v29
  %v33 = getelementptr float, ptr %v32, i64 %v30
  %v34 = getelementptr float, ptr %v33, i64 %v31
  %v35 = load <8 x float>, ptr %v34, align 4, !invariant.load !{}
  %v36 = getelementptr float, ptr %v34, i64 64
  %v37 = load <8 x float>, ptr %v36, align 4, !invariant.load !{}
  %v38 = getelementptr float, ptr %v34, i64 128
  %v39 = load <8 x float>, ptr %v38, align 4, !invariant.load !{}
  %v40 = fmul <8 x float> %v35, splat (float 0xBFF0000000000000)
  %v41 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v37, <8 x float> splat (float 0x8000000000000000), <8 x float> %v40)
  %v42 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v39, <8 x float> splat (float 0x8000000000000000), <8 x float> %v41)
  %v43 = getelementptr float, ptr %argument3, i64 %v30
  %v44 = getelementptr float, ptr %v43, i64 %v31
  store <8 x float> %v42, ptr %v44, align 4
  %v45 = fmul <8 x float> %v35, splat (float 0x3FE0000000000000)
  %v46 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v37, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v45)
  %v47 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v39, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v46)
  %v48 = getelementptr float, ptr %v44, i64 704
  store <8 x float> %v47, ptr %v48, align 4
  %v49 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v37, <8 x float> splat (float 0xBFE0000000000000), <8 x float> %v45)
  %v50 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v39, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v49)
  %v51 = getelementptr float, ptr %v44, i64 1408
  store <8 x float> %v50, ptr %v51, align 4
  %v52 = getelementptr float, ptr %v44, i64 2112
  store <8 x float> %v39, ptr %v52, align 4
  %v53 = add nsw i64 %i25, 1
  %v54 = icmp slt i64 %v53, 2
  br i1 %v54, label %loop23, label %after24
after24:
  %v55 = add nsw i64 %i22, 1
  %v56 = icmp slt i64 %v55, %v18
  br i1 %v56, label %loop19, label %after20
after20:
  %v57 = load i32, ptr %status
  ret i32 %v57
}

declare i64 @llvm.smin.i64(i64, i64)
declare <4 x float> @llvm.fmuladd.v4f32(<4 x float>, <4 x float>, <4 x float>)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
