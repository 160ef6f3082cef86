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
  %i22 = phi i64 [%v11, %entry], [%v170, %after148]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v53, %after27]
  br label %loop26
loop26:
  %i28 = phi i64 [0, %loop23], [%v51, %loop26]
  %v29 = mul nsw i64 %i28, 128
  %v30 = getelementptr float, ptr %argument0, i64 %i25
  %v31 = getelementptr float, ptr %v30, i64 %v29
  %v32 = getelementptr float, ptr %v31, <8 x i64> <i64 0, i64 16, i64 32, i64 48, i64 64, i64 80, i64 96, i64 112>
  %v33 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v32, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v34 = getelementptr float, <8 x ptr> %v32, i64 4
  %v35 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v34, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v36 = getelementptr float, <8 x ptr> %v32, i64 8
  %v37 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v36, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v38 = getelementptr float, <8 x ptr> %v32, i64 12
  %v39 = call <8 x float> @llvm.masked.gather.v8f32.v8p0(<8 x ptr> %v38, <8 x i1> splat (i1 1), <8 x float> zeroinitializer)
  %v40 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v33, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v37)
  %v41 = mul nsw i64 %i25, 32
  %v42 = mul nsw i64 %i28, 8
  %v43 = getelementptr float, ptr %private2048, i64 %v41
  %v44 = getelementptr float, ptr %v43, i64 %v42
  store <8 x float> %v40, ptr %v44, align 4
  %v45 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v35, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v37)
  %v46 = getelementptr float, ptr %v44, i64 128
  store <8 x float> %v45, ptr %v46, align 4
  %v47 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v35, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v37)
  %v48 = getelementptr float, ptr %v44, i64 256
  store <8 x float> %v47, ptr %v48, align 4
  %v49 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v35, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v39)
  %v50 = getelementptr float, ptr %v44, i64 384
  store <8 x float> %v49, ptr %v50, align 4
  %v51 = add nsw i64 %i28, 1
  %v52 = icmp slt i64 %v51, 2
  br i1 %v52, label %loop26, label %after27
after27:
  %v53 = add nsw i64 %i25, 1
  %v54 = icmp slt i64 %v53, 4
  br i1 %v54, label %loop23, label %after24
after24:
  br label %loop55
loop55:
  %i57 = phi i64 [0, %after24], [%v84, %after59]
  br label %loop58
loop58:
  %i60 = phi i64 [0, %loop55], [%v82, %loop58]
  %v61 = mul nsw i64 %i57, 128
  %v62 = mul nsw i64 %i60, 8
  %v63 = getelementptr float, ptr %private2048, i64 %v61
  %v64 = getelementptr float, ptr %v63, i64 %v62
  %v65 = load <8 x float>, ptr %v64, align 4
  %v66 = getelementptr float, ptr %v64, i64 32
  %v67 = load <8 x float>, ptr %v66, align 4
  %v68 = getelementptr float, ptr %v64, i64 64
  %v69 = load <8 x float>, ptr %v68, align 4
  %v70 = getelementptr float, ptr %v64, i64 96
  %v71 = load <8 x float>, ptr %v70, align 4
  %v72 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v65, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v69)
  %v73 = mul nsw i64 %i57, 64
  %v74 = getelementptr float, ptr %private0, i64 %v73
  %v75 = getelementptr float, ptr %v74, i64 %v62
  store <8 x float> %v72, ptr %v75, align 4
  %v76 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v67, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v69)
  %v77 = getelementptr float, ptr %v75, i64 16
  store <8 x float> %v76, ptr %v77, align 4
  %v78 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v67, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v69)
  %v79 = getelementptr float, ptr %v75, i64 32
  store <8 x float> %v78, ptr %v79, align 4
  %v80 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v67, <8 x float> splat (float 0xBFF0000000000000), <8 x float> %v71)
  %v81 = getelementptr float, ptr %v75, i64 48
  store <8 x float> %v80, ptr %v81, align 4
  %v82 = add nsw i64 %i60, 1
  %v83 = icmp slt i64 %v82, 2
  br i1 %v83, label %loop58, label %after59
after59:
  %v84 = add nsw i64 %i57, 1
  %v85 = icmp slt i64 %v84, 4
  br i1 %v85, label %loop55, label %after56
after56:
  br label %loop86
loop86:
  %i88 = phi i64 [0, %after56], [%v124, %after97]
  %v92 = icmp slt i64 %i88, 4
  br i1 %v92, label %then89, label %else90
then89:
  br label %after91
else90:
  br label %after91
after91:
  %v93 = mul nsw i64 %i22, 2048
  %v94 = mul nsw i64 %i88, 128
  %v95 = add nsw i64 %v94, %v93
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop96
loop96:
  %i98 = phi i64 [0, %after91], [%v120, %loop96]
  %v99 = phi <8 x float> [splat (float 0x0000000000000000), %after91], [%v119, %loop96]
  %v100 = mul nsw i64 %i98, 16
  %v101 = getelementptr float, ptr %argument3, i64 %v95
  %v102 = getelementptr float, ptr %v101, i64 %v100
  %v103 = getelementptr float, ptr %v102, i64 128
  call void @llvm.prefetch.p0(ptr %v103, i32 0, i32 2, i32 1)
  %v104 = load <8 x float>, ptr %v102, align 4
  %v105 = mul nsw i64 %i88, 16
  %v106 = mul nsw i64 %i98, 2
  %v107 = getelementptr float, ptr %private0, i64 %v105
  %v108 = getelementptr float, ptr %v107, i64 %v106
  %v109 = load float, ptr %v108, align 4
  %v110 = insertelement <8 x float> poison, float %v109, i32 0
  %v111 = shufflevector <8 x float> %v110, <8 x float> poison, <8 x i32> zeroinitializer
  %v112 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v111, <8 x float> %v104, <8 x float> %v99)
  call void asm sideeffect "", "v"(<8 x float> %v112)
  %v113 = getelementptr float, ptr %v102, i64 8
  %v114 = load <8 x float>, ptr %v113, align 4
  %v115 = getelementptr float, ptr %v108, i64 1
  %v116 = load float, ptr %v115, align 4
  %v117 = insertelement <8 x float> poison, float %v116, i32 0
  %v118 = shufflevector <8 x float> %v117, <8 x float> poison, <8 x i32> zeroinitializer
  %v119 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v118, <8 x float> %v114, <8 x float> %v112)
  call void asm sideeffect "", "v"(<8 x float> %v119)
  %v120 = add nsw i64 %i98, 1
  %v121 = icmp slt i64 %v120, 8
  br i1 %v121, label %loop96, label %after97
after97:
  %v122 = mul nsw i64 %i88, 16
  %v123 = getelementptr float, ptr %private1024, i64 %v122
  store <8 x float> %v119, ptr %v123, align 4
  %v124 = add nsw i64 %i88, 1
  %v125 = icmp slt i64 %v124, 16
  br i1 %v125, label %loop86, label %after87
after87:
  br label %loop126
loop126:
  %i128 = phi i64 [0, %after87], [%v145, %loop126]
  %v129 = mul nsw i64 %i128, 16
  %v130 = getelementptr float, ptr %private1024, i64 %v129
  %v131 = load <8 x float>, ptr %v130, align 4
  %v132 = getelementptr float, ptr %v130, i64 64
  %v133 = load <8 x float>, ptr %v132, align 4
  %v134 = getelementptr float, ptr %v130, i64 128
  %v135 = load <8 x float>, ptr %v134, align 4
  %v136 = getelementptr float, ptr %v130, i64 192
  %v137 = load <8 x float>, ptr %v136, align 4
  %v138 = fadd <8 x float> %v133, %v135
  %v139 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v138, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v131)
  %v140 = mul nsw i64 %i128, 32
  %v141 = getelementptr float, ptr %private2048, i64 %v140
  store <8 x float> %v139, ptr %v141, align 4
  %v142 = fsub <8 x float> %v133, %v135
  %v143 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v142, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v137)
  %v144 = getelementptr float, ptr %v141, i64 128
  store <8 x float> %v143, ptr %v144, align 4
  %v145 = add nsw i64 %i128, 1
  %v146 = icmp slt i64 %v145, 4
  br i1 %v146, label %loop126, label %after127
after127:
  br label %loop147
loop147:
  %i149 = phi i64 [0, %after127], [%v168, %loop147]
  %v150 = mul nsw i64 %i149, 128
  %v151 = getelementptr float, ptr %private2048, i64 %v150
  %v152 = load <8 x float>, ptr %v151, align 4
  %v153 = getelementptr float, ptr %v151, i64 32
  %v154 = load <8 x float>, ptr %v153, align 4
  %v155 = getelementptr float, ptr %v151, i64 64
  %v156 = load <8 x float>, ptr %v155, align 4
  %v157 = getelementptr float, ptr %v151, i64 96
  %v158 = load <8 x float>, ptr %v157, align 4
  %v159 = fadd <8 x float> %v154, %v156
  %v160 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v159, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v152)
  %v161 = fsub <8 x float> %v154, %v156
  %v162 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v161, <8 x float> splat (float 0x3FF0000000000000), <8 x float> %v158)
  %v163 = mul nsw i64 %i22, 8
  %v164 = mul nsw i64 %i149, 32
  %v165 = getelementptr float, ptr %argument2, i64 %v163
  %v166 = getelementptr float, ptr %v165, i64 %v164
  store <8 x float> %v160, ptr %v166, align 4
  %v167 = getelementptr float, ptr %v166, i64 16
  store <8 x float> %v162, ptr %v167, align 4
  %v168 = add nsw i64 %i149, 1
  %v169 = icmp slt i64 %v168, 2
  br i1 %v169, label %loop147, label %after148
after148:
  %v170 = add nsw i64 %i22, 1
  %v171 = icmp slt i64 %v170, %v18
  br i1 %v171, label %loop19, label %after20
after20:
  %v172 = load i32, ptr %status
  ret i32 %v172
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
