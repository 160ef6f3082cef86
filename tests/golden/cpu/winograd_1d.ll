; transpose+conv 1x7x48 * 3x48x16 /2 on cpu:avx2/generic/2t: winograd_1d(band=1, block=1, groups=2, rows=1, size=3, taps=2, vectors=1)
define i32 @task_90399e71936e8d16_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %private0.skip = mul i64 %thread, 2048
  %private0.at = add i64 %private0.skip, 0
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %private1792.skip = mul i64 %thread, 2048
  %private1792.at = add i64 %private1792.skip, 1792
  %private1792 = getelementptr i8, ptr %scratch, i64 %private1792.at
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
  %i22 = phi i64 [%v11, %entry], [%v226, %after174]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v114, %after28]
  %v29 = icmp slt i64 %i25, 1
  %v30 = and i1 1, %v29
  br i1 %v30, label %then26, label %else27
then26:
  br label %loop31
loop31:
  %i33 = phi i64 [0, %then26], [%v56, %loop31]
  %v34 = mul nsw i64 %i33, 56
  %v35 = getelementptr float, ptr %argument0, i64 %i25
  %v36 = getelementptr float, ptr %v35, i64 %v34
  %v37 = getelementptr float, ptr %v36, <8 x i64> <i64 0, i64 7, i64 14, i64 21, i64 28, i64 35, i64 42, i64 49>
  %v38 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v37, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v39 = getelementptr float, <8 x ptr> %v37, i64 2
  %v40 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v39, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v41 = getelementptr float, <8 x ptr> %v37, i64 4
  %v42 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v41, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v43 = getelementptr float, <8 x ptr> %v37, i64 6
  %v44 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v43, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v45 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v38, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v42)
  %v46 = mul nsw i64 %i25, 48
  %v47 = mul nsw i64 %i33, 8
  %v48 = getelementptr float, ptr %private0, i64 %v46
  %v49 = getelementptr float, ptr %v48, i64 %v47
  store <8 x float> %v45, ptr %v49, align 4
  %v50 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v40, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v42)
  %v51 = getelementptr float, ptr %v49, i64 112
  store <8 x float> %v50, ptr %v51, align 4
  %v52 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v40, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v42)
  %v53 = getelementptr float, ptr %v49, i64 224
  store <8 x float> %v52, ptr %v53, align 4
  %v54 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v40, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v44)
  %v55 = getelementptr float, ptr %v49, i64 336
  store <8 x float> %v54, ptr %v55, align 4
  %v56 = add nsw i64 %i33, 1
  %v57 = icmp slt i64 %v56, 6
  br i1 %v57, label %loop31, label %after32
after32:
  br label %after28
else27:
  br label %loop58
loop58:
  %i60 = phi i64 [0, %else27], [%v112, %guard93]
  %v64 = and i1 1, 1
  br i1 %v64, label %guard61, label %guard62
guard61:
  %v65 = mul nsw i64 %i60, 56
  %v66 = getelementptr float, ptr %argument0, i64 %i25
  %v67 = getelementptr float, ptr %v66, i64 %v65
  %v68 = getelementptr float, ptr %v67, <8 x i64> <i64 0, i64 7, i64 14, i64 21, i64 28, i64 35, i64 42, i64 49>
  %v69 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v68, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  br label %guard63
guard62:
  br label %guard63
guard63:
  %v70 = phi <8 x float> [%v69, %guard61], [splat (float 0x0000000000000000), %guard62]
  br i1 %v64, label %guard71, label %guard72
guard71:
  %v74 = mul nsw i64 %i60, 56
  %v75 = getelementptr float, ptr %argument0, i64 %i25
  %v76 = getelementptr float, ptr %v75, i64 %v74
  %v77 = getelementptr float, ptr %v76, <8 x i64> <i64 0, i64 7, i64 14, i64 21, i64 28, i64 35, i64 42, i64 49>
  %v78 = getelementptr float, <8 x ptr> %v77, i64 2
  %v79 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v78, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  br label %guard73
guard72:
  br label %guard73
guard73:
  %v80 = phi <8 x float> [%v79, %guard71], [splat (float 0x0000000000000000), %guard72]
  br i1 %v64, label %guard81, label %guard82
guard81:
  %v84 = mul nsw i64 %i60, 56
  %v85 = getelementptr float, ptr %argument0, i64 %i25
  %v86 = getelementptr float, ptr %v85, i64 %v84
  %v87 = getelementptr float, ptr %v86, <8 x i64> <i64 0, i64 7, i64 14, i64 21, i64 28, i64 35, i64 42, i64 49>
  %v88 = getelementptr float, <8 x ptr> %v87, i64 4
  %v89 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v88, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  br label %guard83
guard82:
  br label %guard83
guard83:
  %v90 = phi <8 x float> [%v89, %guard81], [splat (float 0x0000000000000000), %guard82]
  br i1 %v30, label %guard91, label %guard92
guard91:
  %v94 = mul nsw i64 %i60, 56
  %v95 = getelementptr float, ptr %argument0, i64 %i25
  %v96 = getelementptr float, ptr %v95, i64 %v94
  %v97 = getelementptr float, ptr %v96, <8 x i64> <i64 0, i64 7, i64 14, i64 21, i64 28, i64 35, i64 42, i64 49>
  %v98 = getelementptr float, <8 x ptr> %v97, i64 6
  %v99 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v98, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  br label %guard93
guard92:
  br label %guard93
guard93:
  %v100 = phi <8 x float> [%v99, %guard91], [splat (float 0x0000000000000000), %guard92]
  %v101 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v70, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v90)
  %v102 = mul nsw i64 %i25, 48
  %v103 = mul nsw i64 %i60, 8
  %v104 = getelementptr float, ptr %private0, i64 %v102
  %v105 = getelementptr float, ptr %v104, i64 %v103
  store <8 x float> %v101, ptr %v105, align 4
  %v106 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v80, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v90)
  %v107 = getelementptr float, ptr %v105, i64 112
  store <8 x float> %v106, ptr %v107, align 4
  %v108 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v80, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v90)
  %v109 = getelementptr float, ptr %v105, i64 224
  store <8 x float> %v108, ptr %v109, align 4
  %v110 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v80, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v100)
  %v111 = getelementptr float, ptr %v105, i64 336
  store <8 x float> %v110, ptr %v111, align 4
  %v112 = add nsw i64 %i60, 1
  %v113 = icmp slt i64 %v112, 6
  br i1 %v113, label %loop58, label %after59
after59:
  br label %after28
after28:
  %v114 = add nsw i64 %i25, 1
  %v115 = icmp slt i64 %v114, 2
  br i1 %v115, label %loop23, label %after24
after24:
  br label %loop116
loop116:
  %i118 = phi i64 [0, %after24], [%v169, %after130]
  %v121 = icmp slt i64 %i118, 1
  br i1 %v121, label %loop119, label %after120
loop119:
  %i122 = phi i64 [%i118, %loop116], [%v123, %loop119]
  %v123 = add nsw i64 %i122, 1
  %v124 = icmp slt i64 %v123, 1
  br i1 %v124, label %loop119, label %after120
after120:
  %v125 = mul nsw i64 %i22, 3072
  %v126 = mul nsw i64 %i118, 768
  %v127 = add nsw i64 %v126, %v125
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  %v128 = mul nsw i64 %i118, 112
  br label %loop129
loop129:
  %i131 = phi i64 [0, %after120], [%v165, %loop129]
  %v132 = phi <8 x float> [splat (float 0x0000000000000000), %after120], [%v164, %loop129]
  %v133 = mul nsw i64 %i131, 32
  %v134 = getelementptr float, ptr %argument3, i64 %v127
  %v135 = getelementptr float, ptr %v134, i64 %v133
  %v136 = load <8 x float>, ptr %v135, align 4
  %v137 = mul nsw i64 %i131, 4
  %v138 = getelementptr float, ptr %private0, i64 %v128
  %v139 = getelementptr float, ptr %v138, i64 %v137
  %v140 = load float, ptr %v139, align 4
  %v141 = insertelement <8 x float> poison, float %v140, i32 0
  %v142 = shufflevector <8 x float> %v141, <8 x float> poison, <8 x i32> zeroinitializer
  %v143 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v142, <8 x float> %v136, <8 x float> %v132)
  call void asm sideeffect "", "v"(<8 x float> %v143)
  %v144 = getelementptr float, ptr %v135, i64 8
  %v145 = load <8 x float>, ptr %v144, align 4
  %v146 = getelementptr float, ptr %v139, i64 1
  %v147 = load float, ptr %v146, align 4
  %v148 = insertelement <8 x float> poison, float %v147, i32 0
  %v149 = shufflevector <8 x float> %v148, <8 x float> poison, <8 x i32> zeroinitializer
  %v150 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v149, <8 x float> %v145, <8 x float> %v143)
  call void asm sideeffect "", "v"(<8 x float> %v150)
  %v151 = getelementptr float, ptr %v135, i64 16
  %v152 = load <8 x float>, ptr %v151, align 4
  %v153 = getelementptr float, ptr %v139, i64 2
  %v154 = load float, ptr %v153, align 4
  %v155 = insertelement <8 x float> poison, float %v154, i32 0
  %v156 = shufflevector <8 x float> %v155, <8 x float> poison, <8 x i32> zeroinitializer
  %v157 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v156, <8 x float> %v152, <8 x float> %v150)
  call void asm sideeffect "", "v"(<8 x float> %v157)
  %v158 = getelementptr float, ptr %v135, i64 24
  %v159 = load <8 x float>, ptr %v158, align 4
  %v160 = getelementptr float, ptr %v139, i64 3
  %v161 = load float, ptr %v160, align 4
  %v162 = insertelement <8 x float> poison, float %v161, i32 0
  %v163 = shufflevector <8 x float> %v162, <8 x float> poison, <8 x i32> zeroinitializer
  %v164 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v163, <8 x float> %v159, <8 x float> %v157)
  call void asm sideeffect "", "v"(<8 x float> %v164)
  %v165 = add nsw i64 %i131, 1
  %v166 = icmp slt i64 %v165, 24
  br i1 %v166, label %loop129, label %after130
after130:
  %v167 = mul nsw i64 %i118, 16
  %v168 = getelementptr float, ptr %private1792, i64 %v167
  store <8 x float> %v164, ptr %v168, align 4
  %v169 = add nsw i64 %i118, 1
  %v170 = icmp slt i64 %v169, 3
  br i1 %v170, label %loop116, label %after117
after117:
  %v171 = mul nsw i64 %i22, 3072
  %v172 = add nsw i64 %v171, 2304
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop173
loop173:
  %i175 = phi i64 [0, %after117], [%v209, %loop173]
  %v176 = phi <8 x float> [splat (float 0x0000000000000000), %after117], [%v208, %loop173]
  %v177 = mul nsw i64 %i175, 32
  %v178 = getelementptr float, ptr %argument3, i64 %v172
  %v179 = getelementptr float, ptr %v178, i64 %v177
  %v180 = load <8 x float>, ptr %v179, align 4
  %v181 = mul nsw i64 %i175, 4
  %v182 = getelementptr float, ptr %private0, i64 %v181
  %v183 = getelementptr float, ptr %v182, i64 336
  %v184 = load float, ptr %v183, align 4
  %v185 = insertelement <8 x float> poison, float %v184, i32 0
  %v186 = shufflevector <8 x float> %v185, <8 x float> poison, <8 x i32> zeroinitializer
  %v187 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v186, <8 x float> %v180, <8 x float> %v176)
  call void asm sideeffect "", "v"(<8 x float> %v187)
  %v188 = getelementptr float, ptr %v179, i64 8
  %v189 = load <8 x float>, ptr %v188, align 4
  %v190 = getelementptr float, ptr %v182, i64 337
  %v191 = load float, ptr %v190, align 4
  %v192 = insertelement <8 x float> poison, float %v191, i32 0
  %v193 = shufflevector <8 x float> %v192, <8 x float> poison, <8 x i32> zeroinitializer
  %v194 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v193, <8 x float> %v189, <8 x float> %v187)
  call void asm sideeffect "", "v"(<8 x float> %v194)
  %v195 = getelementptr float, ptr %v179, i64 16
  %v196 = load <8 x float>, ptr %v195, align 4
  %v197 = getelementptr float, ptr %v182, i64 338
  %v198 = load float, ptr %v197, align 4
  %v199 = insertelement <8 x float> poison, float %v198, i32 0
  %v200 = shufflevector <8 x float> %v199, <8 x float> poison, <8 x i32> zeroinitializer
  %v201 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v200, <8 x float> %v196, <8 x float> %v194)
  call void asm sideeffect "", "v"(<8 x float> %v201)
  %v202 = getelementptr float, ptr %v179, i64 24
  %v203 = load <8 x float>, ptr %v202, align 4
  %v204 = getelementptr float, ptr %v182, i64 339
  %v205 = load float, ptr %v204, align 4
  %v206 = insertelement <8 x float> poison, float %v205, i32 0
  %v207 = shufflevector <8 x float> %v206, <8 x float> poison, <8 x i32> zeroinitializer
  %v208 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v207, <8 x float> %v203, <8 x float> %v201)
  call void asm sideeffect "", "v"(<8 x float> %v208)
  %v209 = add nsw i64 %i175, 1
  %v210 = icmp slt i64 %v209, 12
  br i1 %v210, label %loop173, label %after174
after174:
  %v211 = getelementptr float, ptr %private1792, i64 48
  store <8 x float> %v208, ptr %v211, align 4
  %v212 = load <8 x float>, ptr %private1792, align 4
  %v213 = getelementptr float, ptr %private1792, i64 16
  %v214 = load <8 x float>, ptr %v213, align 4
  %v215 = getelementptr float, ptr %private1792, i64 32
  %v216 = load <8 x float>, ptr %v215, align 4
  %v217 = load <8 x float>, ptr %v211, align 4
  %v218 = fadd <8 x float> %v214, %v216
  %v219 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v218, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v212)
  %v220 = fsub <8 x float> %v214, %v216
  %v221 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v218, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v217)
  %v222 = mul nsw i64 %i22, 8
  %v223 = getelementptr float, ptr %argument2, i64 %v222
  store <8 x float> %v219, ptr %v223, align 4
  %v224 = getelementptr float, ptr %v223, i64 16
  store <8 x float> %v220, ptr %v224, align 4
  %v225 = getelementptr float, ptr %v223, i64 32
  store <8 x float> %v221, ptr %v225, align 4
  %v226 = add nsw i64 %i22, 1
  %v227 = icmp slt i64 %v226, %v18
  br i1 %v227, label %loop19, label %after20
after20:
  %v228 = load i32, ptr %status
  ret i32 %v228
}

define i32 @task_90399e71936e8d16_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 192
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
  %v13 = mul i64 %v12, 192
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v60, %loop19]
  %v23 = trunc i64 %i22 to i32
  %v24 = udiv i32 %v23, 96
  %v25 = zext i32 %v24 to i64
  %v26 = mul nsw i64 %v25, -1528
  %v27 = mul nsw i64 %i22, 16
  %v28 = getelementptr float, ptr %argument1, i64 %v26
  %v29 = getelementptr float, ptr %v28, i64 %v27
  %v30 = load <8 x float>, ptr %v29, align 4, !invariant.load !{}
  %v31 = udiv i32 %v23, 48
  %v32 = zext i32 %v31 to i64
  %v33 = trunc i64 %v32 to i32
  %v34 = urem i32 %v33, 2
  %v35 = zext i32 %v34 to i64
  %v36 = icmp slt i64 %v35, 1
  %v37 = urem i32 %v23, 48
  %v38 = zext i32 %v37 to i64
  %v39 = mul nsw i64 %v38, 16
  %v40 = mul nsw i64 %v25, 8
  %v41 = getelementptr float, ptr %argument1, i64 %v39
  %v42 = getelementptr float, ptr %v41, i64 %v40
  %v43 = getelementptr float, ptr %v42, i64 1536
  %v44 = load <8 x float>, ptr %v43, align 4, !invariant.load !{}
  %v45 = insertelement <8 x i1> poison, i1 %v36, i32 0
  %v46 = shufflevector <8 x i1> %v45, <8 x i1> poison, <8 x i32> zeroinitializer
  %v47 = select <8 x i1> %v46, <8 x float> %v44, <8 x float> splat (float 0x0000000000000000)
  %v48 = fmul <8 x float> %v30, splat (float 0xBFF0000000000000)
  %v49 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v47, <8 x float> splat (float 0x8000000000000000), <8 x float> %v48)
  %v50 = mul nsw i64 %v25, 2304
  %v51 = mul nsw i64 %i22, 8
  %v52 = getelementptr float, ptr %argument3, i64 %v50
  %v53 = getelementptr float, ptr %v52, i64 %v51
  store <8 x float> %v49, ptr %v53, align 4
  %v54 = fmul <8 x float> %v30, splat (float 0x3FE0000000000000)
  %v55 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v47, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v54)
  %v56 = getelementptr float, ptr %v53, i64 768
  store <8 x float> %v55, ptr %v56, align 4
  %v57 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v47, <8 x float> splat (float 0xBFE0000000000000), <8 x float> %v54)
  %v58 = getelementptr float, ptr %v53, i64 1536
  store <8 x float> %v57, ptr %v58, align 4
  %v59 = getelementptr float, ptr %v53, i64 2304
  store <8 x float> %v47, ptr %v59, align 4
  %v60 = add nsw i64 %i22, 1
  %v61 = icmp slt i64 %v60, %v18
  br i1 %v61, label %loop19, label %after20
after20:
  %v62 = load i32, ptr %status
  ret i32 %v62
}

declare <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr>, <8 x i1>, <8 x float>)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
