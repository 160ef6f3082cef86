; transpose+conv 1x1x4x48 * 1x3x48x16 on cpu:avx2/generic/2t: winograd_small(columns=1, groups=2, size=2, vectors=1)
define i32 @task_e6a499ea17b4d6c5_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %private0.skip = mul i64 %thread, 1024
  %private0.at = add i64 %private0.skip, 0
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %private768.skip = mul i64 %thread, 1024
  %private768.at = add i64 %private768.skip, 768
  %private768 = getelementptr i8, ptr %scratch, i64 %private768.at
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
  %i22 = phi i64 [%v11, %entry], [%v197, %after164]
  br i1 1, label %then23, label %else24
then23:
  %v29 = and i1 1, 1
  br i1 %v29, label %then26, label %else27
then26:
  br label %loop30
loop30:
  %i32 = phi i64 [0, %then26], [%v52, %loop30]
  %v33 = mul nsw i64 %i32, 32
  %v34 = getelementptr float, ptr %argument0, i64 %v33
  %v35 = getelementptr float, ptr %v34, <8 x i64> <i64 0, i64 4, i64 8, i64 12, i64 16, i64 20, i64 24, i64 28>
  %v36 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v35, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v37 = getelementptr float, <8 x ptr> %v35, i64 1
  %v38 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v37, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v39 = getelementptr float, <8 x ptr> %v35, i64 2
  %v40 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v39, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v41 = getelementptr float, <8 x ptr> %v35, i64 3
  %v42 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v41, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v43 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v36, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v40)
  %v44 = mul nsw i64 %i32, 8
  %v45 = getelementptr float, ptr %private0, i64 %v44
  store <8 x float> %v43, ptr %v45, align 4
  %v46 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v38, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v40)
  %v47 = getelementptr float, ptr %v45, i64 48
  store <8 x float> %v46, ptr %v47, align 4
  %v48 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v38, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v40)
  %v49 = getelementptr float, ptr %v45, i64 96
  store <8 x float> %v48, ptr %v49, align 4
  %v50 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v38, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v42)
  %v51 = getelementptr float, ptr %v45, i64 144
  store <8 x float> %v50, ptr %v51, align 4
  %v52 = add nsw i64 %i32, 1
  %v53 = icmp slt i64 %v52, 6
  br i1 %v53, label %loop30, label %after31
after31:
  br label %after28
else27:
  br label %loop54
loop54:
  %i56 = phi i64 [0, %else27], [%v101, %guard85]
  br i1 %v29, label %guard57, label %guard58
guard57:
  %v60 = mul nsw i64 %i56, 32
  %v61 = getelementptr float, ptr %argument0, i64 %v60
  %v62 = getelementptr float, ptr %v61, <8 x i64> <i64 0, i64 4, i64 8, i64 12, i64 16, i64 20, i64 24, i64 28>
  %v63 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v62, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  br label %guard59
guard58:
  br label %guard59
guard59:
  %v64 = phi <8 x float> [%v63, %guard57], [splat (float 0x0000000000000000), %guard58]
  br i1 %v29, label %guard65, label %guard66
guard65:
  %v68 = mul nsw i64 %i56, 32
  %v69 = getelementptr float, ptr %argument0, i64 %v68
  %v70 = getelementptr float, ptr %v69, <8 x i64> <i64 0, i64 4, i64 8, i64 12, i64 16, i64 20, i64 24, i64 28>
  %v71 = getelementptr float, <8 x ptr> %v70, i64 1
  %v72 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v71, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  br label %guard67
guard66:
  br label %guard67
guard67:
  %v73 = phi <8 x float> [%v72, %guard65], [splat (float 0x0000000000000000), %guard66]
  br i1 %v29, label %guard74, label %guard75
guard74:
  %v77 = mul nsw i64 %i56, 32
  %v78 = getelementptr float, ptr %argument0, i64 %v77
  %v79 = getelementptr float, ptr %v78, <8 x i64> <i64 0, i64 4, i64 8, i64 12, i64 16, i64 20, i64 24, i64 28>
  %v80 = getelementptr float, <8 x ptr> %v79, i64 2
  %v81 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v80, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  br label %guard76
guard75:
  br label %guard76
guard76:
  %v82 = phi <8 x float> [%v81, %guard74], [splat (float 0x0000000000000000), %guard75]
  br i1 %v29, label %guard83, label %guard84
guard83:
  %v86 = mul nsw i64 %i56, 32
  %v87 = getelementptr float, ptr %argument0, i64 %v86
  %v88 = getelementptr float, ptr %v87, <8 x i64> <i64 0, i64 4, i64 8, i64 12, i64 16, i64 20, i64 24, i64 28>
  %v89 = getelementptr float, <8 x ptr> %v88, i64 3
  %v90 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v89, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  br label %guard85
guard84:
  br label %guard85
guard85:
  %v91 = phi <8 x float> [%v90, %guard83], [splat (float 0x0000000000000000), %guard84]
  %v92 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v64, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v82)
  %v93 = mul nsw i64 %i56, 8
  %v94 = getelementptr float, ptr %private0, i64 %v93
  store <8 x float> %v92, ptr %v94, align 4
  %v95 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v73, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v82)
  %v96 = getelementptr float, ptr %v94, i64 48
  store <8 x float> %v95, ptr %v96, align 4
  %v97 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v73, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v82)
  %v98 = getelementptr float, ptr %v94, i64 96
  store <8 x float> %v97, ptr %v98, align 4
  %v99 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v73, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v91)
  %v100 = getelementptr float, ptr %v94, i64 144
  store <8 x float> %v99, ptr %v100, align 4
  %v101 = add nsw i64 %i56, 1
  %v102 = icmp slt i64 %v101, 6
  br i1 %v102, label %loop54, label %after55
after55:
  br label %after28
after28:
  br label %after25
else24:
  br label %after25
after25:
  %v103 = phi i1 [0, %after28], [1, %else24]
  %v104 = mul nsw i64 %i22, 1152
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop105
loop105:
  %i107 = phi i64 [0, %after25], [%v121, %loop105]
  %v108 = phi <8 x float> [splat (float 0x0000000000000000), %after25], [%v120, %loop105]
  %v109 = mul nsw i64 %i107, 8
  %v110 = getelementptr float, ptr %argument3, i64 %v104
  %v111 = getelementptr float, ptr %v110, i64 %v109
  %v112 = getelementptr float, ptr %v111, i64 1152
  call void @llvm.prefetch.p0(ptr %v112, i32 0, i32 2, i32 1)
  %v113 = mul nsw i64 %i107, 24
  %v114 = getelementptr float, ptr %v110, i64 %v113
  %v115 = load <8 x float>, ptr %v114, align 4
  %v116 = getelementptr float, ptr %private0, i64 %i107
  %v117 = load float, ptr %v116, align 4
  %v118 = insertelement <8 x float> poison, float %v117, i32 0
  %v119 = shufflevector <8 x float> %v118, <8 x float> poison, <8 x i32> zeroinitializer
  %v120 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v119, <8 x float> %v115, <8 x float> %v108)
  call void asm sideeffect "", "v"(<8 x float> %v120)
  %v121 = add nsw i64 %i107, 1
  %v122 = icmp slt i64 %v121, 48
  br i1 %v122, label %loop105, label %after106
after106:
  store <8 x float> %v120, ptr %private768, align 4
  br label %loop123
loop123:
  %i125 = phi i64 [1, %after106], [%v161, %after132]
  %v126 = icmp eq i64 %i125, 1
  %v127 = select i1 %v126, float 0x3FF0000000000000, float 0xBFF0000000000000
  %v128 = insertelement <8 x float> poison, float %v127, i32 0
  %v129 = shufflevector <8 x float> %v128, <8 x float> poison, <8 x i32> zeroinitializer
  %v130 = mul nsw i64 %i125, 48
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop131
loop131:
  %i133 = phi i64 [0, %loop123], [%v157, %loop131]
  %v134 = phi <8 x float> [splat (float 0x0000000000000000), %loop123], [%v156, %loop131]
  %v135 = mul nsw i64 %i125, 384
  %v136 = mul nsw i64 %i133, 8
  %v137 = getelementptr float, ptr %argument3, i64 %v135
  %v138 = getelementptr float, ptr %v137, i64 %v104
  %v139 = getelementptr float, ptr %v138, i64 %v136
  %v140 = getelementptr float, ptr %v139, i64 1152
  call void @llvm.prefetch.p0(ptr %v140, i32 0, i32 2, i32 1)
  %v141 = mul nsw i64 %i133, 24
  %v142 = getelementptr float, ptr %argument3, i64 %v104
  %v143 = getelementptr float, ptr %v142, i64 %v141
  %v144 = getelementptr float, ptr %v143, i64 16
  %v145 = load <8 x float>, ptr %v144, align 4
  %v146 = getelementptr float, ptr %v143, i64 8
  %v147 = load <8 x float>, ptr %v146, align 4
  %v148 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v145, <8 x float> %v129, <8 x float> %v147)
  %v149 = load <8 x float>, ptr %v143, align 4
  %v150 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v148, <8 x float> %v129, <8 x float> %v149)
  %v151 = getelementptr float, ptr %private0, i64 %v130
  %v152 = getelementptr float, ptr %v151, i64 %i133
  %v153 = load float, ptr %v152, align 4
  %v154 = insertelement <8 x float> poison, float %v153, i32 0
  %v155 = shufflevector <8 x float> %v154, <8 x float> poison, <8 x i32> zeroinitializer
  %v156 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v155, <8 x float> %v150, <8 x float> %v134)
  call void asm sideeffect "", "v"(<8 x float> %v156)
  %v157 = add nsw i64 %i133, 1
  %v158 = icmp slt i64 %v157, 48
  br i1 %v158, label %loop131, label %after132
after132:
  %v159 = mul nsw i64 %i125, 16
  %v160 = getelementptr float, ptr %private768, i64 %v159
  store <8 x float> %v156, ptr %v160, align 4
  %v161 = add nsw i64 %i125, 1
  %v162 = icmp slt i64 %v161, 3
  br i1 %v162, label %loop123, label %after124
after124:
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop163
loop163:
  %i165 = phi i64 [0, %after124], [%v178, %loop163]
  %v166 = phi <8 x float> [splat (float 0x0000000000000000), %after124], [%v177, %loop163]
  %v167 = mul nsw i64 %i165, 24
  %v168 = getelementptr float, ptr %argument3, i64 %v104
  %v169 = getelementptr float, ptr %v168, i64 %v167
  %v170 = getelementptr float, ptr %v169, i64 16
  %v171 = load <8 x float>, ptr %v170, align 4
  %v172 = getelementptr float, ptr %private0, i64 %i165
  %v173 = getelementptr float, ptr %v172, i64 144
  %v174 = load float, ptr %v173, align 4
  %v175 = insertelement <8 x float> poison, float %v174, i32 0
  %v176 = shufflevector <8 x float> %v175, <8 x float> poison, <8 x i32> zeroinitializer
  %v177 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v176, <8 x float> %v171, <8 x float> %v166)
  call void asm sideeffect "", "v"(<8 x float> %v177)
  %v178 = add nsw i64 %i165, 1
  %v179 = icmp slt i64 %v178, 48
  br i1 %v179, label %loop163, label %after164
after164:
  %v180 = getelementptr float, ptr %private768, i64 48
  store <8 x float> %v177, ptr %v180, align 4
  %v181 = load <8 x float>, ptr %private768, align 4
  %v182 = getelementptr float, ptr %private768, i64 16
  %v183 = load <8 x float>, ptr %v182, align 4
  %v184 = getelementptr float, ptr %private768, i64 32
  %v185 = load <8 x float>, ptr %v184, align 4
  %v186 = load <8 x float>, ptr %v180, align 4
  %v187 = fmul <8 x float> %v183, splat (float 0x3FE0000000000000)
  %v188 = fmul <8 x float> %v185, splat (float 0x3FE0000000000000)
  %v189 = fadd <8 x float> %v187, %v188
  %v190 = fmul <8 x float> %v181, splat (float 0xBFF0000000000000)
  %v191 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v189, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v190)
  %v192 = fsub <8 x float> %v187, %v188
  %v193 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v192, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v186)
  %v194 = mul nsw i64 %i22, 8
  %v195 = getelementptr float, ptr %argument2, i64 %v194
  store <8 x float> %v191, ptr %v195, align 4
  %v196 = getelementptr float, ptr %v195, i64 16
  store <8 x float> %v193, ptr %v196, align 4
  %v197 = add nsw i64 %i22, 1
  %v198 = icmp slt i64 %v197, %v18
  br i1 %v198, label %loop19, label %after20
after20:
  %v199 = load i32, ptr %status
  ret i32 %v199
}

define i32 @task_e6a499ea17b4d6c5_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 288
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
  %v13 = mul i64 %v12, 288
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v37, %loop19]
  %v23 = mul nsw i64 %i22, 768
  %v24 = trunc i64 %i22 to i32
  %v25 = udiv i32 %v24, 3
  %v26 = zext i32 %v25 to i64
  %v27 = mul nsw i64 %v26, -2288
  %v28 = udiv i32 %v24, 144
  %v29 = zext i32 %v28 to i64
  %v30 = mul nsw i64 %v29, -760
  %v31 = getelementptr float, ptr %argument1, i64 %v23
  %v32 = getelementptr float, ptr %v31, i64 %v27
  %v33 = getelementptr float, ptr %v32, i64 %v30
  %v34 = load <8 x float>, ptr %v33, align 4, !invariant.load !{}
  %v35 = mul nsw i64 %i22, 8
  %v36 = getelementptr float, ptr %argument3, i64 %v35
  store <8 x float> %v34, ptr %v36, align 4
  %v37 = add nsw i64 %i22, 1
  %v38 = icmp slt i64 %v37, %v18
  br i1 %v38, label %loop19, label %after20
after20:
  %v39 = load i32, ptr %status
  ret i32 %v39
}

declare <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr>, <8 x i1>, <8 x float>)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
