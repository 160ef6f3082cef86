; concat+relu+matmul 4x40 * 40x8 on cpu:avx2/generic/2t: contraction(block=2, depth=40, panels=1, prefetch=False, rows=2, stage=False, unroll=2, vectors=1)
define i32 @task_f23a91b0b77cec55_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %private0.skip = mul i64 %thread, 704
  %private0.at = add i64 %private0.skip, 0
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %argument4.at = getelementptr ptr, ptr %buffers, i64 4
  %argument4 = load ptr, ptr %argument4.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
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
  %i22 = phi i64 [%v11, %entry], [%v180, %after26]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  %v23 = mul nsw i64 %i22, 2
  %v24 = add nsw i64 %v23, 1
  br label %loop25
loop25:
  %i27 = phi i64 [0, %loop19], [%v175, %after122]
  %v28 = phi <8 x float> [splat (float 0x0000000000000000), %loop19], [%v173, %after122]
  %v29 = phi <8 x float> [splat (float 0x0000000000000000), %loop19], [%v174, %after122]
  %v33 = icmp slt i64 %i27, 3
  br i1 %v33, label %then30, label %else31
then30:
  %v37 = icmp slt i64 %i27, 2
  br i1 %v37, label %then34, label %else35
then34:
  %v41 = icmp slt i64 %i27, 1
  br i1 %v41, label %then38, label %else39
then38:
  %v42 = mul nsw i64 %i22, 40
  %v43 = getelementptr float, ptr %argument0, i64 %v42
  %v44 = load <8 x float>, ptr %v43, align 4, !invariant.load !{}
  %v45 = fcmp olt <8 x float> %v44, splat (float 0x0000000000000000)
  %v46 = select <8 x i1> %v45, <8 x float> splat (float 0x0000000000000000), <8 x float> %v44
  %v47 = getelementptr float, ptr %private0, i64 16
  store <8 x float> %v46, ptr %v47, align 4
  %v48 = getelementptr float, ptr %v43, i64 8
  %v49 = load <8 x float>, ptr %v48, align 4, !invariant.load !{}
  %v50 = fcmp olt <8 x float> %v49, splat (float 0x0000000000000000)
  %v51 = select <8 x i1> %v50, <8 x float> splat (float 0x0000000000000000), <8 x float> %v49
  %v52 = getelementptr float, ptr %private0, i64 24
  store <8 x float> %v51, ptr %v52, align 4
  %v53 = getelementptr float, ptr %v43, i64 55
  call void @llvm.prefetch.p0(ptr %v53, i32 0, i32 3, i32 1)
  %v54 = getelementptr float, ptr %v43, i64 20
  %v55 = load <8 x float>, ptr %v54, align 4, !invariant.load !{}
  %v56 = fcmp olt <8 x float> %v55, splat (float 0x0000000000000000)
  %v57 = select <8 x i1> %v56, <8 x float> splat (float 0x0000000000000000), <8 x float> %v55
  %v58 = getelementptr float, ptr %private0, i64 96
  store <8 x float> %v57, ptr %v58, align 4
  %v59 = getelementptr float, ptr %v43, i64 28
  %v60 = load <8 x float>, ptr %v59, align 4, !invariant.load !{}
  %v61 = fcmp olt <8 x float> %v60, splat (float 0x0000000000000000)
  %v62 = select <8 x i1> %v61, <8 x float> splat (float 0x0000000000000000), <8 x float> %v60
  %v63 = getelementptr float, ptr %private0, i64 104
  store <8 x float> %v62, ptr %v63, align 4
  %v64 = getelementptr float, ptr %v43, i64 75
  call void @llvm.prefetch.p0(ptr %v64, i32 0, i32 3, i32 1)
  br label %after40
else39:
  %v65 = icmp slt <8 x i64> <i64 0, i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7>, splat (i64 4)
  %v66 = xor <8 x i1> %v65, splat (i1 1)
  %v67 = mul nsw i64 %i22, 40
  %v68 = getelementptr float, ptr %argument0, i64 %v67
  %v69 = getelementptr float, ptr %v68, i64 16
  %v70 = load <8 x float>, ptr %v69, align 4, !invariant.load !{}
  %v71 = getelementptr float, ptr %argument1, i64 %v67
  %v72 = getelementptr float, ptr %v71, i64 -4
  %v73 = call <8 x float> @llvm.masked.load.v8f32.p0(ptr %v72, <8 x i1> %v66, <8 x float> zeroinitializer)
  %v74 = select <8 x i1> %v65, <8 x float> %v70, <8 x float> %v73
  %v75 = fcmp olt <8 x float> %v74, splat (float 0x0000000000000000)
  %v76 = select <8 x i1> %v75, <8 x float> splat (float 0x0000000000000000), <8 x float> %v74
  %v77 = getelementptr float, ptr %private0, i64 32
  store <8 x float> %v76, ptr %v77, align 4
  %v78 = getelementptr float, ptr %v71, i64 4
  %v79 = load <8 x float>, ptr %v78, align 4, !invariant.load !{}
  %v80 = fcmp olt <8 x float> %v79, splat (float 0x0000000000000000)
  %v81 = select <8 x i1> %v80, <8 x float> splat (float 0x0000000000000000), <8 x float> %v79
  %v82 = getelementptr float, ptr %private0, i64 40
  store <8 x float> %v81, ptr %v82, align 4
  %v83 = getelementptr float, ptr %v68, i64 36
  %v84 = call <8 x float> @llvm.masked.load.v8f32.p0(ptr %v83, <8 x i1> %v65, <8 x float> zeroinitializer)
  %v85 = getelementptr float, ptr %v71, i64 16
  %v86 = load <8 x float>, ptr %v85, align 4, !invariant.load !{}
  %v87 = select <8 x i1> %v65, <8 x float> %v84, <8 x float> %v86
  %v88 = fcmp olt <8 x float> %v87, splat (float 0x0000000000000000)
  %v89 = select <8 x i1> %v88, <8 x float> splat (float 0x0000000000000000), <8 x float> %v87
  %v90 = getelementptr float, ptr %private0, i64 112
  store <8 x float> %v89, ptr %v90, align 4
  %v91 = getelementptr float, ptr %v71, i64 24
  %v92 = load <8 x float>, ptr %v91, align 4, !invariant.load !{}
  %v93 = fcmp olt <8 x float> %v92, splat (float 0x0000000000000000)
  %v94 = select <8 x i1> %v93, <8 x float> splat (float 0x0000000000000000), <8 x float> %v92
  %v95 = getelementptr float, ptr %private0, i64 120
  store <8 x float> %v94, ptr %v95, align 4
  br label %after40
after40:
  br label %after36
else35:
  %v96 = mul nsw i64 %i22, 40
  %v97 = getelementptr float, ptr %argument1, i64 %v96
  %v98 = getelementptr float, ptr %v97, i64 4
  %v99 = load <8 x float>, ptr %v98, align 4, !invariant.load !{}
  %v100 = fcmp olt <8 x float> %v99, splat (float 0x0000000000000000)
  %v101 = select <8 x i1> %v100, <8 x float> splat (float 0x0000000000000000), <8 x float> %v99
  %v102 = getelementptr float, ptr %private0, i64 40
  store <8 x float> %v101, ptr %v102, align 4
  %v103 = getelementptr float, ptr %v97, i64 12
  %v104 = load <8 x float>, ptr %v103, align 4, !invariant.load !{}
  %v105 = fcmp olt <8 x float> %v104, splat (float 0x0000000000000000)
  %v106 = select <8 x i1> %v105, <8 x float> splat (float 0x0000000000000000), <8 x float> %v104
  %v107 = getelementptr float, ptr %private0, i64 48
  store <8 x float> %v106, ptr %v107, align 4
  %v108 = getelementptr float, ptr %v97, i64 59
  call void @llvm.prefetch.p0(ptr %v108, i32 0, i32 3, i32 1)
  %v109 = getelementptr float, ptr %v97, i64 24
  %v110 = load <8 x float>, ptr %v109, align 4, !invariant.load !{}
  %v111 = fcmp olt <8 x float> %v110, splat (float 0x0000000000000000)
  %v112 = select <8 x i1> %v111, <8 x float> splat (float 0x0000000000000000), <8 x float> %v110
  %v113 = getelementptr float, ptr %private0, i64 120
  store <8 x float> %v112, ptr %v113, align 4
  %v114 = getelementptr float, ptr %v97, i64 32
  %v115 = load <8 x float>, ptr %v114, align 4, !invariant.load !{}
  %v116 = fcmp olt <8 x float> %v115, splat (float 0x0000000000000000)
  %v117 = select <8 x i1> %v116, <8 x float> splat (float 0x0000000000000000), <8 x float> %v115
  %v118 = getelementptr float, ptr %private0, i64 128
  store <8 x float> %v117, ptr %v118, align 4
  %v119 = getelementptr float, ptr %v97, i64 79
  call void @llvm.prefetch.p0(ptr %v119, i32 0, i32 3, i32 1)
  br label %after36
after36:
  br label %after32
else31:
  br label %after32
after32:
  %v123 = mul nsw i64 %i27, -1
  %v124 = icmp slt i64 %v123, 0
  br i1 %v124, label %then120, label %else121
then120:
  %v125 = add nsw i64 %i27, -1
  %v126 = call i64 @llvm.smin.i64(i64 %i27, i64 2)
  %v129 = icmp slt i64 %v125, %v126
  br i1 %v129, label %loop127, label %after128
loop127:
  %i130 = phi i64 [%v125, %then120], [%v131, %loop127]
  %v131 = add nsw i64 %i130, 1
  %v132 = icmp slt i64 %v131, %v126
  br i1 %v132, label %loop127, label %after128
after128:
  %v133 = mul nsw i64 %i27, 8
  %v134 = add nsw i64 %v133, -8
  %v135 = call i64 @llvm.smin.i64(i64 %v133, i64 20)
  %v138 = icmp slt i64 %v134, %v135
  br i1 %v138, label %loop136, label %after137
loop136:
  %i139 = phi i64 [%v134, %after128], [%v169, %loop136]
  %v140 = phi <8 x float> [%v28, %after128], [%v163, %loop136]
  %v141 = phi <8 x float> [%v29, %after128], [%v168, %loop136]
  %v142 = mul nsw i64 %i139, 16
  %v143 = getelementptr float, ptr %argument4, i64 %v142
  %v144 = load <8 x float>, ptr %v143, align 4
  %v145 = mul nsw i64 %i139, 2
  %v146 = getelementptr float, ptr %private0, i64 %v145
  %v147 = getelementptr float, ptr %v146, i64 16
  %v148 = load float, ptr %v147, align 4
  %v149 = insertelement <8 x float> poison, float %v148, i32 0
  %v150 = shufflevector <8 x float> %v149, <8 x float> poison, <8 x i32> zeroinitializer
  %v151 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v150, <8 x float> %v144, <8 x float> %v140)
  call void asm sideeffect "", "v"(<8 x float> %v151)
  %v152 = getelementptr float, ptr %v146, i64 96
  %v153 = load float, ptr %v152, align 4
  %v154 = insertelement <8 x float> poison, float %v153, i32 0
  %v155 = shufflevector <8 x float> %v154, <8 x float> poison, <8 x i32> zeroinitializer
  %v156 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v155, <8 x float> %v144, <8 x float> %v141)
  call void asm sideeffect "", "v"(<8 x float> %v156)
  %v157 = getelementptr float, ptr %v143, i64 8
  %v158 = load <8 x float>, ptr %v157, align 4
  %v159 = getelementptr float, ptr %v146, i64 17
  %v160 = load float, ptr %v159, align 4
  %v161 = insertelement <8 x float> poison, float %v160, i32 0
  %v162 = shufflevector <8 x float> %v161, <8 x float> poison, <8 x i32> zeroinitializer
  %v163 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v162, <8 x float> %v158, <8 x float> %v151)
  call void asm sideeffect "", "v"(<8 x float> %v163)
  %v164 = getelementptr float, ptr %v146, i64 97
  %v165 = load float, ptr %v164, align 4
  %v166 = insertelement <8 x float> poison, float %v165, i32 0
  %v167 = shufflevector <8 x float> %v166, <8 x float> poison, <8 x i32> zeroinitializer
  %v168 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v167, <8 x float> %v158, <8 x float> %v156)
  call void asm sideeffect "", "v"(<8 x float> %v168)
  %v169 = add nsw i64 %i139, 1
  %v170 = icmp slt i64 %v169, %v135
  br i1 %v170, label %loop136, label %after137
after137:
  %v171 = phi <8 x float> [%v28, %after128], [%v163, %loop136]
  %v172 = phi <8 x float> [%v29, %after128], [%v168, %loop136]
  br label %after122
else121:
  br label %after122
after122:
  %v173 = phi <8 x float> [%v171, %after137], [%v28, %else121]
  %v174 = phi <8 x float> [%v172, %after137], [%v29, %else121]
  %v175 = add nsw i64 %i27, 1
  %v176 = icmp slt i64 %v175, 4
  br i1 %v176, label %loop25, label %after26
after26:
  %v177 = mul nsw i64 %i22, 16
  %v178 = getelementptr float, ptr %argument3, i64 %v177
  store <8 x float> %v173, ptr %v178, align 4
  %v179 = getelementptr float, ptr %v178, i64 8
  store <8 x float> %v174, ptr %v179, align 4
  %v180 = add nsw i64 %i22, 1
  %v181 = icmp slt i64 %v180, %v18
  br i1 %v181, label %loop19, label %after20
after20:
  %v182 = load i32, ptr %status
  ret i32 %v182
}

define i32 @task_f23a91b0b77cec55_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument2.at = getelementptr ptr, ptr %buffers, i64 2
  %argument2 = load ptr, ptr %argument2.at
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
  %i22 = phi i64 [%v11, %entry], [%v32, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v30, %loop23]
  %v26 = mul nsw i64 %i25, 8
  %v27 = getelementptr float, ptr %argument2, i64 %v26
  %v28 = load <8 x float>, ptr %v27, align 4, !invariant.load !{}
  %v29 = getelementptr float, ptr %argument4, i64 %v26
  store <8 x float> %v28, ptr %v29, align 4
  %v30 = add nsw i64 %i25, 1
  %v31 = icmp slt i64 %v30, 40
  br i1 %v31, label %loop23, label %after24
after24:
  %v32 = add nsw i64 %i22, 1
  %v33 = icmp slt i64 %v32, %v18
  br i1 %v33, label %loop19, label %after20
after20:
  %v34 = load i32, ptr %status
  ret i32 %v34
}

declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
declare <8 x float> @llvm.masked.load.v8f32.p0(ptr, <8 x i1>, <8 x float>)
declare i64 @llvm.smin.i64(i64, i64)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
