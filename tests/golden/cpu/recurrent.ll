; recurrence 3x2x16 * 1x16x16 * scalar * scalar * scalar on cpu:avx2/generic/2t: recurrent(alternate=True, parallel=True, rows=2, team=2, vectors=1)
define i32 @task_77f86389f268e320_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %shared0 = getelementptr i8, ptr %scratch, i64 0
  %shared64 = getelementptr i8, ptr %scratch, i64 64
  %status = alloca i32
  store i32 0, ptr %status
  store i64 0, ptr %shared0, align 8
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
  %i22 = phi i64 [%v11, %entry], [%v32, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v30, %loop23]
  %v26 = mul nsw i64 %i25, 8
  %v27 = mul nsw i64 %i22, 32
  %v28 = getelementptr float, ptr %shared64, i64 %v26
  %v29 = getelementptr float, ptr %v28, i64 %v27
  store <8 x float> splat (float 0x0000000000000000), ptr %v29, align 4
  %v30 = add nsw i64 %i25, 1
  %v31 = icmp slt i64 %v30, 2
  br i1 %v31, label %loop23, label %after24
after24:
  %v32 = add nsw i64 %i22, 1
  %v33 = icmp slt i64 %v32, %v18
  br i1 %v33, label %loop19, label %after20
after20:
  %v34 = load i32, ptr %status
  ret i32 %v34
}

define i32 @task_77f86389f268e320_1(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %shared64 = getelementptr i8, ptr %scratch, i64 64
  %private0.skip = mul i64 %thread, 64
  %private0.at = add i64 %private0.skip, 320
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %argument2.at = getelementptr ptr, ptr %buffers, i64 2
  %argument2 = load ptr, ptr %argument2.at
  %shared0 = getelementptr i8, ptr %scratch, i64 0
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
  %v19 = icmp slt i64 2, %threads
  %v20 = select i1 %v19, i64 2, i64 %threads
  %v21 = icmp slt i64 %thread, %v20
  %v22 = select i1 %v21, i64 2, i64 0
  %v23 = add nsw i64 %v22, 3
  %v24 = mul nsw i64 0, -1
  %v25 = add nsw i64 %v24, %v23
  %v26 = trunc i64 %v25 to i32
  %v27 = udiv i32 %v26, 2
  %v28 = zext i32 %v27 to i64
  %v29 = add nsw i64 %v28, -1
  %v32 = icmp slt i64 0, %v29
  br i1 %v32, label %loop30, label %after31
loop30:
  %i33 = phi i64 [0, %entry], [%v236, %after209]
  %v34 = phi i64 [0, %entry], [%v204, %after209]
  %v35 = freeze i64 0
  %v36 = mul nsw i64 %v35, -1
  %v37 = add nsw i64 %v36, %v22
  %v38 = freeze i64 %v37
  %v39 = add i64 %thread, 0
  %v40 = mul i64 %v39, 2
  %v41 = icmp eq i64 %v20, 0
  %v42 = icmp eq i64 %v20, -1
  %v43 = or i1 %v41, %v42
  %v44 = select i1 %v43, i64 1, i64 %v20
  %v45 = sdiv i64 %v40, %v44
  %v46 = sub i64 0, %v40
  %v47 = select i1 %v42, i64 %v46, i64 %v45
  %v48 = select i1 %v41, i64 0, i64 %v47
  %v49 = sdiv i64 %v13, %v44
  %v50 = sub i64 0, %v13
  %v51 = select i1 %v42, i64 %v50, i64 %v49
  %v52 = select i1 %v41, i64 0, i64 %v51
  br label %loop53
loop53:
  %i55 = phi i64 [0, %loop30], [%v205, %after190]
  %v56 = phi i64 [%v34, %loop30], [%v204, %after190]
  %v57 = freeze i64 %i55
  %v58 = trunc i64 %i55 to i32
  %v59 = urem i32 %v58, 2
  %v60 = zext i32 %v59 to i64
  %v61 = freeze i64 %v60
  %v64 = icmp slt i64 %v48, %v52
  br i1 %v64, label %loop62, label %after63
loop62:
  %i65 = phi i64 [%v48, %loop53], [%v186, %after154]
  %v66 = mul nsw i64 %v61, -1
  %v67 = add nsw i64 %v66, %i65
  %v68 = mul nsw i64 %v48, %v61
  %v69 = add nsw i64 %v68, %v67
  %v70 = mul nsw i64 %v52, %v61
  %v71 = add nsw i64 %v70, %v69
  %v72 = mul nsw i64 %i65, %v61
  %v73 = mul nsw i64 %v72, -2
  %v74 = add nsw i64 %v73, %v71
  %v75 = freeze i64 %v74
  %v76 = mul nsw i64 %v61, 15
  %v77 = mul nsw i64 %v61, -2
  %v78 = add nsw i64 %v77, 1
  %v79 = trunc i64 %v38 to i32
  %v80 = udiv i32 %v79, 2
  %v81 = zext i32 %v80 to i64
  %v84 = icmp slt i64 0, %v81
  br i1 %v84, label %loop82, label %after83
loop82:
  %i85 = phi i64 [0, %loop62], [%v115, %after87]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop86
loop86:
  %i88 = phi i64 [0, %loop82], [%v112, %loop86]
  %v89 = phi <8 x float> [splat (float 0x0000000000000000), %loop82], [%v106, %loop86]
  %v90 = phi <8 x float> [splat (float 0x0000000000000000), %loop82], [%v111, %loop86]
  %v91 = mul nsw i64 %i88, %v78
  %v92 = add nsw i64 %v91, %v76
  %v93 = mul nsw i64 %v75, 128
  %v94 = mul nsw i64 %v92, 8
  %v95 = getelementptr float, ptr %argument3, i64 %v93
  %v96 = getelementptr float, ptr %v95, i64 %v94
  %v97 = load <8 x float>, ptr %v96, align 4
  %v98 = mul nsw i64 %v35, 32
  %v99 = mul nsw i64 %v61, 16
  %v100 = getelementptr float, ptr %shared64, i64 %v98
  %v101 = getelementptr float, ptr %v100, i64 %v99
  %v102 = getelementptr float, ptr %v101, i64 %v92
  %v103 = load float, ptr %v102, align 4
  %v104 = insertelement <8 x float> poison, float %v103, i32 0
  %v105 = shufflevector <8 x float> %v104, <8 x float> poison, <8 x i32> zeroinitializer
  %v106 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v105, <8 x float> %v97, <8 x float> %v89)
  call void asm sideeffect "", "v"(<8 x float> %v106)
  %v107 = getelementptr float, ptr %v102, i64 32
  %v108 = load float, ptr %v107, align 4
  %v109 = insertelement <8 x float> poison, float %v108, i32 0
  %v110 = shufflevector <8 x float> %v109, <8 x float> poison, <8 x i32> zeroinitializer
  %v111 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v110, <8 x float> %v97, <8 x float> %v90)
  call void asm sideeffect "", "v"(<8 x float> %v111)
  %v112 = add nsw i64 %i88, 1
  %v113 = icmp slt i64 %v112, 16
  br i1 %v113, label %loop86, label %after87
after87:
  store <8 x float> %v106, ptr %private0, align 4
  %v114 = getelementptr float, ptr %private0, i64 8
  store <8 x float> %v111, ptr %v114, align 4
  %v115 = add nsw i64 %i85, 1
  %v116 = icmp slt i64 %v115, %v81
  br i1 %v116, label %loop82, label %after83
after83:
  %v117 = urem i32 %v79, 2
  %v118 = zext i32 %v117 to i64
  %v121 = icmp slt i64 0, %v118
  br i1 %v121, label %loop119, label %after120
loop119:
  %i122 = phi i64 [0, %after83], [%v151, %after126]
  %v123 = mul nsw i64 %v81, 2
  %v124 = freeze i64 %v123
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  br label %loop125
loop125:
  %i127 = phi i64 [0, %loop119], [%v147, %loop125]
  %v128 = phi <8 x float> [splat (float 0x0000000000000000), %loop119], [%v146, %loop125]
  %v129 = mul nsw i64 %i127, %v78
  %v130 = add nsw i64 %v129, %v76
  %v131 = mul nsw i64 %v35, 32
  %v132 = mul nsw i64 %v61, 16
  %v133 = mul nsw i64 %v124, 32
  %v134 = getelementptr float, ptr %shared64, i64 %v131
  %v135 = getelementptr float, ptr %v134, i64 %v132
  %v136 = getelementptr float, ptr %v135, i64 %v133
  %v137 = getelementptr float, ptr %v136, i64 %v130
  %v138 = load float, ptr %v137, align 4
  %v139 = mul nsw i64 %v75, 128
  %v140 = mul nsw i64 %v130, 8
  %v141 = getelementptr float, ptr %argument3, i64 %v139
  %v142 = getelementptr float, ptr %v141, i64 %v140
  %v143 = load <8 x float>, ptr %v142, align 4, !invariant.load !{}
  %v144 = insertelement <8 x float> poison, float %v138, i32 0
  %v145 = shufflevector <8 x float> %v144, <8 x float> poison, <8 x i32> zeroinitializer
  %v146 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v145, <8 x float> %v143, <8 x float> %v128)
  %v147 = add nsw i64 %i127, 1
  %v148 = icmp slt i64 %v147, 16
  br i1 %v148, label %loop125, label %after126
after126:
  %v149 = mul nsw i64 %v124, 8
  %v150 = getelementptr float, ptr %private0, i64 %v149
  store <8 x float> %v146, ptr %v150, align 4
  %v151 = add nsw i64 %i122, 1
  %v152 = icmp slt i64 %v151, %v118
  br i1 %v152, label %loop119, label %after120
after120:
  %v155 = icmp slt i64 0, %v38
  br i1 %v155, label %loop153, label %after154
loop153:
  %i156 = phi i64 [0, %after120], [%v184, %loop153]
  %v157 = mul nsw i64 %v75, 8
  %v158 = mul nsw i64 %i156, 8
  %v159 = getelementptr float, ptr %private0, i64 %v158
  %v160 = load <8 x float>, ptr %v159, align 4
  %v161 = mul nsw i64 %v35, 16
  %v162 = mul nsw i64 %v57, 32
  %v163 = mul nsw i64 %i156, 16
  %v164 = getelementptr float, ptr %argument0, i64 %v161
  %v165 = getelementptr float, ptr %v164, i64 %v162
  %v166 = getelementptr float, ptr %v165, i64 %v163
  %v167 = getelementptr float, ptr %v166, i64 %v157
  %v168 = load <8 x float>, ptr %v167, align 4, !invariant.load !{}
  %v169 = fadd <8 x float> %v160, %v168
  %v170 = fcmp olt <8 x float> %v169, splat (float 0x0000000000000000)
  %v171 = select <8 x i1> %v170, <8 x float> splat (float 0x0000000000000000), <8 x float> %v169
  %v172 = mul nsw i64 %v35, 32
  %v173 = mul nsw i64 %v61, -16
  %v174 = mul nsw i64 %i156, 32
  %v175 = getelementptr float, ptr %shared64, i64 %v172
  %v176 = getelementptr float, ptr %v175, i64 %v173
  %v177 = getelementptr float, ptr %v176, i64 %v174
  %v178 = getelementptr float, ptr %v177, i64 %v157
  %v179 = getelementptr float, ptr %v178, i64 16
  store <8 x float> %v171, ptr %v179, align 4
  %v180 = getelementptr float, ptr %argument2, i64 %v161
  %v181 = getelementptr float, ptr %v180, i64 %v162
  %v182 = getelementptr float, ptr %v181, i64 %v163
  %v183 = getelementptr float, ptr %v182, i64 %v157
  store <8 x float> %v171, ptr %v183, align 4
  %v184 = add nsw i64 %i156, 1
  %v185 = icmp slt i64 %v184, %v38
  br i1 %v185, label %loop153, label %after154
after154:
  %v186 = add nsw i64 %i65, 1
  %v187 = icmp slt i64 %v186, %v52
  br i1 %v187, label %loop62, label %after63
after63:
  %v191 = icmp slt i64 1, %v20
  br i1 %v191, label %then188, label %else189
then188:
  %v192 = add i64 %v56, %v20
  %v199 = atomicrmw add ptr %shared0, i64 1 acq_rel
  br label %look193
look193:
  %v197 = phi i64 [0, %then188], [%v198, %wait194], [%v198, %offer195]
  %v200 = load atomic i64, ptr %shared0 acquire, align 8
  %v201 = icmp sge i64 %v200, %v192
  br i1 %v201, label %after196, label %wait194
wait194:
  %v198 = add i64 %v197, 1
  %v202 = icmp ult i64 %v197, 20000
  br i1 %v202, label %look193, label %offer195
offer195:
  %v203 = call i32 @sched_yield()
  br label %look193
after196:
  br label %after190
else189:
  br label %after190
after190:
  %v204 = phi i64 [%v192, %after196], [%v56, %else189]
  %v205 = add nsw i64 %i55, 1
  %v206 = icmp slt i64 %v205, 3
  br i1 %v206, label %loop53, label %after54
after54:
  %v210 = icmp eq i64 %thread, 0
  br i1 %v210, label %then207, label %else208
then207:
  %v213 = icmp slt i64 0, %v38
  br i1 %v213, label %loop211, label %after212
loop211:
  %i214 = phi i64 [0, %then207], [%v234, %after216]
  br label %loop215
loop215:
  %i217 = phi i64 [0, %loop211], [%v232, %loop215]
  %v218 = mul nsw i64 %v35, 32
  %v219 = mul nsw i64 %i214, 32
  %v220 = mul nsw i64 %i217, 8
  %v221 = getelementptr float, ptr %shared64, i64 %v218
  %v222 = getelementptr float, ptr %v221, i64 %v219
  %v223 = getelementptr float, ptr %v222, i64 %v220
  %v224 = getelementptr float, ptr %v223, i64 16
  %v225 = load <8 x float>, ptr %v224, align 4
  %v226 = mul nsw i64 %v35, 16
  %v227 = mul nsw i64 %i214, 16
  %v228 = getelementptr float, ptr %argument2, i64 %v226
  %v229 = getelementptr float, ptr %v228, i64 %v227
  %v230 = getelementptr float, ptr %v229, i64 %v220
  %v231 = getelementptr float, ptr %v230, i64 96
  store <8 x float> %v225, ptr %v231, align 4
  %v232 = add nsw i64 %i217, 1
  %v233 = icmp slt i64 %v232, 2
  br i1 %v233, label %loop215, label %after216
after216:
  %v234 = add nsw i64 %i214, 1
  %v235 = icmp slt i64 %v234, %v38
  br i1 %v235, label %loop211, label %after212
after212:
  br label %after209
else208:
  br label %after209
after209:
  %v236 = add nsw i64 %i33, 1
  %v237 = icmp slt i64 %v236, %v29
  br i1 %v237, label %loop30, label %after31
after31:
  %v238 = phi i64 [0, %entry], [%v204, %after209]
  %v239 = load i32, ptr %status
  ret i32 %v239
}

define i32 @task_77f86389f268e320_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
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
  %i22 = phi i64 [%v11, %entry], [%v33, %loop19]
  %v23 = mul nsw i64 %i22, 16
  %v24 = trunc i64 %i22 to i32
  %v25 = udiv i32 %v24, 16
  %v26 = zext i32 %v25 to i64
  %v27 = mul nsw i64 %v26, -248
  %v28 = getelementptr float, ptr %argument1, i64 %v23
  %v29 = getelementptr float, ptr %v28, i64 %v27
  %v30 = load <8 x float>, ptr %v29, align 4, !invariant.load !{}
  %v31 = mul nsw i64 %i22, 8
  %v32 = getelementptr float, ptr %argument3, i64 %v31
  store <8 x float> %v30, ptr %v32, align 4
  %v33 = add nsw i64 %i22, 1
  %v34 = icmp slt i64 %v33, %v18
  br i1 %v34, label %loop19, label %after20
after20:
  %v35 = load i32, ptr %status
  ret i32 %v35
}

declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
declare i32 @sched_yield()
