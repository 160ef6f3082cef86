; transpose+conv 1x4x4x16 * 3x3x16x16 on cpu:avx2/generic/2t: winograd(block=1, groups=2, rows=1, size=2, vectors=1)
define i32 @task_bae93d23233661e9_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %private2048.skip = mul i64 %thread, 4096
  %private2048.at = add i64 %private2048.skip, 2048
  %private2048 = getelementptr i8, ptr %scratch, i64 %private2048.at
  %private0.skip = mul i64 %thread, 4096
  %private0.at = add i64 %private0.skip, 0
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %private1024.skip = mul i64 %thread, 4096
  %private1024.at = add i64 %private1024.skip, 1024
  %private1024 = getelementptr i8, ptr %scratch, i64 %private1024.at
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
  %i22 = phi i64 [%v11, %entry], [%v174, %after152]
  br i1 1, label %then23, label %else24
then23:
  br label %loop26
loop26:
  %i28 = phi i64 [0, %then23], [%v56, %after30]
  br label %loop29
loop29:
  %i31 = phi i64 [0, %loop26], [%v54, %loop29]
  %v32 = mul nsw i64 %i31, 128
  %v33 = getelementptr float, ptr %argument0, i64 %i28
  %v34 = getelementptr float, ptr %v33, i64 %v32
  %v35 = getelementptr float, ptr %v34, <8 x i64> <i64 0, i64 16, i64 32, i64 48, i64 64, i64 80, i64 96, i64 112>
  %v36 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v35, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v37 = getelementptr float, <8 x ptr> %v35, i64 4
  %v38 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v37, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v39 = getelementptr float, <8 x ptr> %v35, i64 8
  %v40 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v39, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v41 = getelementptr float, <8 x ptr> %v35, i64 12
  %v42 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v41, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v43 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v36, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v40)
  %v44 = mul nsw i64 %i28, 32
  %v45 = mul nsw i64 %i31, 8
  %v46 = getelementptr float, ptr %private2048, i64 %v44
  %v47 = getelementptr float, ptr %v46, i64 %v45
  store <8 x float> %v43, ptr %v47, align 4
  %v48 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v38, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v40)
  %v49 = getelementptr float, ptr %v47, i64 128
  store <8 x float> %v48, ptr %v49, align 4
  %v50 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v38, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v40)
  %v51 = getelementptr float, ptr %v47, i64 256
  store <8 x float> %v50, ptr %v51, align 4
  %v52 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v38, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v42)
  %v53 = getelementptr float, ptr %v47, i64 384
  store <8 x float> %v52, ptr %v53, align 4
  %v54 = add nsw i64 %i31, 1
  %v55 = icmp slt i64 %v54, 2
  br i1 %v55, label %loop29, label %after30
after30:
  %v56 = add nsw i64 %i28, 1
  %v57 = icmp slt i64 %v56, 4
  br i1 %v57, label %loop26, label %after27
after27:
  br label %loop58
loop58:
  %i60 = phi i64 [0, %after27], [%v87, %after62]
  br label %loop61
loop61:
  %i63 = phi i64 [0, %loop58], [%v85, %loop61]
  %v64 = mul nsw i64 %i60, 128
  %v65 = mul nsw i64 %i63, 8
  %v66 = getelementptr float, ptr %private2048, i64 %v64
  %v67 = getelementptr float, ptr %v66, i64 %v65
  %v68 = load <8 x float>, ptr %v67, align 4
  %v69 = getelementptr float, ptr %v67, i64 32
  %v70 = load <8 x float>, ptr %v69, align 4
  %v71 = getelementptr float, ptr %v67, i64 64
  %v72 = load <8 x float>, ptr %v71, align 4
  %v73 = getelementptr float, ptr %v67, i64 96
  %v74 = load <8 x float>, ptr %v73, align 4
  %v75 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v68, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v72)
  %v76 = mul nsw i64 %i60, 64
  %v77 = getelementptr float, ptr %private0, i64 %v76
  %v78 = getelementptr float, ptr %v77, i64 %v65
  store <8 x float> %v75, ptr %v78, align 4
  %v79 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v70, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v72)
  %v80 = getelementptr float, ptr %v78, i64 16
  store <8 x float> %v79, ptr %v80, align 4
  %v81 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v70, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v72)
  %v82 = getelementptr float, ptr %v78, i64 32
  store <8 x float> %v81, ptr %v82, align 4
  %v83 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v70, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v74)
  %v84 = getelementptr float, ptr %v78, i64 48
  store <8 x float> %v83, ptr %v84, align 4
  %v85 = add nsw i64 %i63, 1
  %v86 = icmp slt i64 %v85, 2
  br i1 %v86, label %loop61, label %after62
after62:
  %v87 = add nsw i64 %i60, 1
  %v88 = icmp slt i64 %v87, 4
  br i1 %v88, label %loop58, label %after59
after59:
  br label %after25
else24:
  br label %after25
after25:
  %v89 = phi i1 [0, %after59], [1, %else24]
  br label %loop90
loop90:
  %i92 = phi i64 [0, %after25], [%v128, %after101]
  %v96 = icmp slt i64 %i92, 4
  br i1 %v96, label %then93, label %else94
then93:
  br label %after95
else94:
  br label %after95
after95:
  %v97 = mul nsw i64 %i22, 2048
  %v98 = mul nsw i64 %i92, 128
  %v99 = add nsw i64 %v98, %v97
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop100
loop100:
  %i102 = phi i64 [0, %after95], [%v124, %loop100]
  %v103 = phi <8 x float> [splat (float 0x0000000000000000), %after95], [%v123, %loop100]
  %v104 = mul nsw i64 %i102, 16
  %v105 = getelementptr float, ptr %argument3, i64 %v99
  %v106 = getelementptr float, ptr %v105, i64 %v104
  %v107 = getelementptr float, ptr %v106, i64 128
  call void @llvm.prefetch.p0(ptr %v107, i32 0, i32 2, i32 1)
  %v108 = load <8 x float>, ptr %v106, align 4
  %v109 = mul nsw i64 %i92, 16
  %v110 = mul nsw i64 %i102, 2
  %v111 = getelementptr float, ptr %private0, i64 %v109
  %v112 = getelementptr float, ptr %v111, i64 %v110
  %v113 = load float, ptr %v112, align 4
  %v114 = insertelement <8 x float> poison, float %v113, i32 0
  %v115 = shufflevector <8 x float> %v114, <8 x float> poison, <8 x i32> zeroinitializer
  %v116 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v115, <8 x float> %v108, <8 x float> %v103)
  call void asm sideeffect "", "v"(<8 x float> %v116)
  %v117 = getelementptr float, ptr %v106, i64 8
  %v118 = load <8 x float>, ptr %v117, align 4
  %v119 = getelementptr float, ptr %v112, i64 1
  %v120 = load float, ptr %v119, align 4
  %v121 = insertelement <8 x float> poison, float %v120, i32 0
  %v122 = shufflevector <8 x float> %v121, <8 x float> poison, <8 x i32> zeroinitializer
  %v123 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v122, <8 x float> %v118, <8 x float> %v116)
  call void asm sideeffect "", "v"(<8 x float> %v123)
  %v124 = add nsw i64 %i102, 1
  %v125 = icmp slt i64 %v124, 8
  br i1 %v125, label %loop100, label %after101
after101:
  %v126 = mul nsw i64 %i92, 16
  %v127 = getelementptr float, ptr %private1024, i64 %v126
  store <8 x float> %v123, ptr %v127, align 4
  %v128 = add nsw i64 %i92, 1
  %v129 = icmp slt i64 %v128, 16
  br i1 %v129, label %loop90, label %after91
after91:
  br label %loop130
loop130:
  %i132 = phi i64 [0, %after91], [%v149, %loop130]
  %v133 = mul nsw i64 %i132, 16
  %v134 = getelementptr float, ptr %private1024, i64 %v133
  %v135 = load <8 x float>, ptr %v134, align 4
  %v136 = getelementptr float, ptr %v134, i64 64
  %v137 = load <8 x float>, ptr %v136, align 4
  %v138 = getelementptr float, ptr %v134, i64 128
  %v139 = load <8 x float>, ptr %v138, align 4
  %v140 = getelementptr float, ptr %v134, i64 192
  %v141 = load <8 x float>, ptr %v140, align 4
  %v142 = fadd <8 x float> %v137, %v139
  %v143 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v142, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v135)
  %v144 = mul nsw i64 %i132, 32
  %v145 = getelementptr float, ptr %private2048, i64 %v144
  store <8 x float> %v143, ptr %v145, align 4
  %v146 = fsub <8 x float> %v137, %v139
  %v147 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v146, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v141)
  %v148 = getelementptr float, ptr %v145, i64 128
  store <8 x float> %v147, ptr %v148, align 4
  %v149 = add nsw i64 %i132, 1
  %v150 = icmp slt i64 %v149, 4
  br i1 %v150, label %loop130, label %after131
after131:
  br label %loop151
loop151:
  %i153 = phi i64 [0, %after131], [%v172, %loop151]
  %v154 = mul nsw i64 %i153, 128
  %v155 = getelementptr float, ptr %private2048, i64 %v154
  %v156 = load <8 x float>, ptr %v155, align 4
  %v157 = getelementptr float, ptr %v155, i64 32
  %v158 = load <8 x float>, ptr %v157, align 4
  %v159 = getelementptr float, ptr %v155, i64 64
  %v160 = load <8 x float>, ptr %v159, align 4
  %v161 = getelementptr float, ptr %v155, i64 96
  %v162 = load <8 x float>, ptr %v161, align 4
  %v163 = fadd <8 x float> %v158, %v160
  %v164 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v163, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v156)
  %v165 = fsub <8 x float> %v158, %v160
  %v166 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v165, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v162)
  %v167 = mul nsw i64 %i22, 8
  %v168 = mul nsw i64 %i153, 32
  %v169 = getelementptr float, ptr %argument2, i64 %v167
  %v170 = getelementptr float, ptr %v169, i64 %v168
  store <8 x float> %v164, ptr %v170, align 4
  %v171 = getelementptr float, ptr %v170, i64 16
  store <8 x float> %v166, ptr %v171, align 4
  %v172 = add nsw i64 %i153, 1
  %v173 = icmp slt i64 %v172, 2
  br i1 %v173, label %loop151, label %after152
after152:
  %v174 = add nsw i64 %i22, 1
  %v175 = icmp slt i64 %v174, %v18
  br i1 %v175, label %loop19, label %after20
after20:
  %v176 = load i32, ptr %status
  ret i32 %v176
}

define i32 @task_bae93d23233661e9_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 32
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
  %v13 = mul i64 %v12, 32
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v124, %loop19]
  %v23 = mul nsw i64 %i22, 16
  %v24 = trunc i64 %i22 to i32
  %v25 = udiv i32 %v24, 16
  %v26 = zext i32 %v25 to i64
  %v27 = mul nsw i64 %v26, -248
  %v28 = getelementptr float, ptr %argument1, i64 %v23
  %v29 = getelementptr float, ptr %v28, i64 %v27
  %v30 = getelementptr float, ptr %v29, i64 1536
  %v31 = load <8 x float>, ptr %v30, align 4, !invariant.load !{}
  %v32 = getelementptr float, ptr %v29, i64 768
  %v33 = load <8 x float>, ptr %v32, align 4, !invariant.load !{}
  %v34 = load <8 x float>, ptr %v29, align 4, !invariant.load !{}
  %v35 = fmul <8 x float> %v34, splat (float 0xBFF0000000000000)
  %v36 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v33, <8 x float> splat (float 0x8000000000000000), <8 x float> %v35)
  %v37 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v31, <8 x float> splat (float 0x8000000000000000), <8 x float> %v36)
  %v38 = fmul <8 x float> %v34, splat (float 0x3FE0000000000000)
  %v39 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v33, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v38)
  %v40 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v31, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v39)
  %v41 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v33, <8 x float> splat (float 0xBFE0000000000000), <8 x float> %v38)
  %v42 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v31, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v41)
  %v43 = getelementptr float, ptr %v29, i64 1792
  %v44 = load <8 x float>, ptr %v43, align 4, !invariant.load !{}
  %v45 = getelementptr float, ptr %v29, i64 1024
  %v46 = load <8 x float>, ptr %v45, align 4, !invariant.load !{}
  %v47 = getelementptr float, ptr %v29, i64 256
  %v48 = load <8 x float>, ptr %v47, align 4, !invariant.load !{}
  %v49 = fmul <8 x float> %v48, splat (float 0xBFF0000000000000)
  %v50 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v46, <8 x float> splat (float 0x8000000000000000), <8 x float> %v49)
  %v51 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v44, <8 x float> splat (float 0x8000000000000000), <8 x float> %v50)
  %v52 = fmul <8 x float> %v48, splat (float 0x3FE0000000000000)
  %v53 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v46, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v52)
  %v54 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v44, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v53)
  %v55 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v46, <8 x float> splat (float 0xBFE0000000000000), <8 x float> %v52)
  %v56 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v44, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v55)
  %v57 = getelementptr float, ptr %v29, i64 2048
  %v58 = load <8 x float>, ptr %v57, align 4, !invariant.load !{}
  %v59 = getelementptr float, ptr %v29, i64 1280
  %v60 = load <8 x float>, ptr %v59, align 4, !invariant.load !{}
  %v61 = getelementptr float, ptr %v29, i64 512
  %v62 = load <8 x float>, ptr %v61, align 4, !invariant.load !{}
  %v63 = fmul <8 x float> %v62, splat (float 0xBFF0000000000000)
  %v64 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v60, <8 x float> splat (float 0x8000000000000000), <8 x float> %v63)
  %v65 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v58, <8 x float> splat (float 0x8000000000000000), <8 x float> %v64)
  %v66 = fmul <8 x float> %v62, splat (float 0x3FE0000000000000)
  %v67 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v60, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v66)
  %v68 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v58, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v67)
  %v69 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v60, <8 x float> splat (float 0xBFE0000000000000), <8 x float> %v66)
  %v70 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v58, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v69)
  %v71 = fmul <8 x float> %v37, splat (float 0xBFF0000000000000)
  %v72 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v51, <8 x float> splat (float 0x8000000000000000), <8 x float> %v71)
  %v73 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v65, <8 x float> splat (float 0x8000000000000000), <8 x float> %v72)
  %v74 = mul nsw i64 %v26, 2048
  %v75 = urem i32 %v24, 16
  %v76 = zext i32 %v75 to i64
  %v77 = mul nsw i64 %v76, 8
  %v78 = getelementptr float, ptr %argument3, i64 %v74
  %v79 = getelementptr float, ptr %v78, i64 %v77
  store <8 x float> %v73, ptr %v79, align 4
  %v80 = fmul <8 x float> %v37, splat (float 0x3FE0000000000000)
  %v81 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v51, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v80)
  %v82 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v65, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v81)
  %v83 = getelementptr float, ptr %v79, i64 128
  store <8 x float> %v82, ptr %v83, align 4
  %v84 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v51, <8 x float> splat (float 0xBFE0000000000000), <8 x float> %v80)
  %v85 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v65, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v84)
  %v86 = getelementptr float, ptr %v79, i64 256
  store <8 x float> %v85, ptr %v86, align 4
  %v87 = getelementptr float, ptr %v79, i64 384
  store <8 x float> %v65, ptr %v87, align 4
  %v88 = fmul <8 x float> %v40, splat (float 0xBFF0000000000000)
  %v89 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v54, <8 x float> splat (float 0x8000000000000000), <8 x float> %v88)
  %v90 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v68, <8 x float> splat (float 0x8000000000000000), <8 x float> %v89)
  %v91 = getelementptr float, ptr %v79, i64 512
  store <8 x float> %v90, ptr %v91, align 4
  %v92 = fmul <8 x float> %v40, splat (float 0x3FE0000000000000)
  %v93 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v54, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v92)
  %v94 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v68, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v93)
  %v95 = getelementptr float, ptr %v79, i64 640
  store <8 x float> %v94, ptr %v95, align 4
  %v96 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v54, <8 x float> splat (float 0xBFE0000000000000), <8 x float> %v92)
  %v97 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v68, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v96)
  %v98 = getelementptr float, ptr %v79, i64 768
  store <8 x float> %v97, ptr %v98, align 4
  %v99 = getelementptr float, ptr %v79, i64 896
  store <8 x float> %v68, ptr %v99, align 4
  %v100 = fmul <8 x float> %v42, splat (float 0xBFF0000000000000)
  %v101 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v56, <8 x float> splat (float 0x8000000000000000), <8 x float> %v100)
  %v102 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v70, <8 x float> splat (float 0x8000000000000000), <8 x float> %v101)
  %v103 = getelementptr float, ptr %v79, i64 1024
  store <8 x float> %v102, ptr %v103, align 4
  %v104 = fmul <8 x float> %v42, splat (float 0x3FE0000000000000)
  %v105 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v56, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v104)
  %v106 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v70, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v105)
  %v107 = getelementptr float, ptr %v79, i64 1152
  store <8 x float> %v106, ptr %v107, align 4
  %v108 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v56, <8 x float> splat (float 0xBFE0000000000000), <8 x float> %v104)
  %v109 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v70, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v108)
  %v110 = getelementptr float, ptr %v79, i64 1280
  store <8 x float> %v109, ptr %v110, align 4
  %v111 = getelementptr float, ptr %v79, i64 1408
  store <8 x float> %v70, ptr %v111, align 4
  %v112 = fmul <8 x float> %v31, splat (float 0xBFF0000000000000)
  %v113 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v44, <8 x float> splat (float 0x8000000000000000), <8 x float> %v112)
  %v114 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v58, <8 x float> splat (float 0x8000000000000000), <8 x float> %v113)
  %v115 = getelementptr float, ptr %v79, i64 1536
  store <8 x float> %v114, ptr %v115, align 4
  %v116 = fmul <8 x float> %v31, splat (float 0x3FE0000000000000)
  %v117 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v44, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v116)
  %v118 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v58, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v117)
  %v119 = getelementptr float, ptr %v79, i64 1664
  store <8 x float> %v118, ptr %v119, align 4
  %v120 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v44, <8 x float> splat (float 0xBFE0000000000000), <8 x float> %v116)
  %v121 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v58, <8 x float> splat (float 0x3FE0000000000000), <8 x float> %v120)
  %v122 = getelementptr float, ptr %v79, i64 1792
  store <8 x float> %v121, ptr %v122, align 4
  %v123 = getelementptr float, ptr %v79, i64 1920
  store <8 x float> %v58, ptr %v123, align 4
  %v124 = add nsw i64 %i22, 1
  %v125 = icmp slt i64 %v124, %v18
  br i1 %v125, label %loop19, label %after20
after20:
  %v126 = load i32, ptr %status
  ret i32 %v126
}

declare <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr>, <8 x i1>, <8 x float>)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
