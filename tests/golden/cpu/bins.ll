; roi_align 1x6x6x8 * 3x4 * 3 on cpu:avx2/generic/2t: bins(vectors=1)
define i32 @task_5b743a5487d66f89_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %private0.skip = mul i64 %thread, 2304
  %private0.at = add i64 %private0.skip, 0
  %private0 = getelementptr i8, ptr %scratch, i64 %private0.at
  %private320.skip = mul i64 %thread, 2304
  %private320.at = add i64 %private320.skip, 320
  %private320 = getelementptr i8, ptr %scratch, i64 %private320.at
  %private512.skip = mul i64 %thread, 2304
  %private512.at = add i64 %private512.skip, 512
  %private512 = getelementptr i8, ptr %scratch, i64 %private512.at
  %private832.skip = mul i64 %thread, 2304
  %private832.at = add i64 %private832.skip, 832
  %private832 = getelementptr i8, ptr %scratch, i64 %private832.at
  %private1024.skip = mul i64 %thread, 2304
  %private1024.at = add i64 %private1024.skip, 1024
  %private1024 = getelementptr i8, ptr %scratch, i64 %private1024.at
  %private1088.skip = mul i64 %thread, 2304
  %private1088.at = add i64 %private1088.skip, 1088
  %private1088 = getelementptr i8, ptr %scratch, i64 %private1088.at
  %private1152.skip = mul i64 %thread, 2304
  %private1152.at = add i64 %private1152.skip, 1152
  %private1152 = getelementptr i8, ptr %scratch, i64 %private1152.at
  %private1472.skip = mul i64 %thread, 2304
  %private1472.at = add i64 %private1472.skip, 1472
  %private1472 = getelementptr i8, ptr %scratch, i64 %private1472.at
  %private1664.skip = mul i64 %thread, 2304
  %private1664.at = add i64 %private1664.skip, 1664
  %private1664 = getelementptr i8, ptr %scratch, i64 %private1664.at
  %private1984.skip = mul i64 %thread, 2304
  %private1984.at = add i64 %private1984.skip, 1984
  %private1984 = getelementptr i8, ptr %scratch, i64 %private1984.at
  %private2176.skip = mul i64 %thread, 2304
  %private2176.at = add i64 %private2176.skip, 2176
  %private2176 = getelementptr i8, ptr %scratch, i64 %private2176.at
  %private2240.skip = mul i64 %thread, 2304
  %private2240.at = add i64 %private2240.skip, 2240
  %private2240 = getelementptr i8, ptr %scratch, i64 %private2240.at
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 6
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
  %v13 = mul i64 %v12, 6
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v19 = trunc i64 %v11 to i32
  %v20 = udiv i32 %v19, 2
  %v21 = zext i32 %v20 to i64
  %v22 = add nsw i64 %v18, 1
  %v23 = trunc i64 %v22 to i32
  %v24 = udiv i32 %v23, 2
  %v25 = zext i32 %v24 to i64
  %v28 = icmp slt i64 %v21, %v25
  br i1 %v28, label %loop26, label %after27
loop26:
  %i29 = phi i64 [%v21, %entry], [%v349, %after240]
  %v30 = mul nsw i64 %v11, -1
  %v31 = mul nsw i64 %i29, 2
  %v32 = add nsw i64 %v31, %v30
  %v33 = call i64 @llvm.smin.i64(i64 %v32, i64 0)
  %v34 = mul nsw i64 %v33, -1
  %v35 = mul nsw i64 %i29, -2
  %v36 = add nsw i64 %v35, %v18
  %v37 = call i64 @llvm.smin.i64(i64 %v36, i64 2)
  %v38 = mul nsw i64 %i29, 4
  %v39 = getelementptr float, ptr %argument1, i64 %v38
  %v40 = getelementptr float, ptr %v39, i64 1
  %v41 = load float, ptr %v40, align 4, !invariant.load !{}
  %v42 = getelementptr float, ptr %v39, i64 3
  %v43 = load float, ptr %v42, align 4, !invariant.load !{}
  br label %loop44
loop44:
  %i46 = phi i64 [0, %loop26], [%v138, %after90]
  %v47 = fsub float %v41, 0x3FE0000000000000
  %v48 = sitofp i64 %i46 to float
  %v49 = fsub float %v43, 0x3FE0000000000000
  %v50 = fsub float %v49, %v47
  %v51 = fdiv float %v50, 0x4000000000000000
  %v52 = fmul float %v48, %v51
  %v53 = fadd float %v47, %v52
  %v54 = fsub float 0x4018000000000000, %v53
  %v55 = fdiv float %v54, %v51
  %v56 = call float @llvm.ceil.f32(float %v51)
  %v57 = fmul float %v55, %v56
  %v58 = call float @llvm.floor.f32(float %v57)
  %v59 = fadd float %v58, 0x4000000000000000
  %v60 = fcmp olt float 0x0000000000000000, %v59
  %v61 = fcmp une float %v59, %v59
  %v62 = fcmp olt float %v59, %v56
  %v63 = select i1 %v62, float %v59, float %v56
  %v64 = select i1 %v61, float %v59, float %v63
  %v65 = select i1 %v60, float %v64, float 0x0000000000000000
  %v66 = fsub float 0xBFF0000000000000, %v53
  %v67 = fdiv float %v66, %v51
  %v68 = fmul float %v67, %v56
  %v69 = call float @llvm.floor.f32(float %v68)
  %v70 = fadd float %v69, 0xC000000000000000
  %v71 = fcmp olt float 0x0000000000000000, %v70
  %v72 = fcmp une float %v70, %v70
  %v73 = fcmp olt float %v70, %v56
  %v74 = select i1 %v73, float %v70, float %v56
  %v75 = select i1 %v72, float %v70, float %v74
  %v76 = select i1 %v71, float %v75, float 0x0000000000000000
  %v77 = fsub float %v65, %v76
  %v78 = fptosi float %v77 to i64
  %v79 = fcmp ole float %v77, 0xC3E0000000000000
  %v80 = select i1 %v79, i64 -9223372036854775808, i64 %v78
  %v81 = fcmp oge float %v77, 0x43E0000000000000
  %v82 = select i1 %v81, i64 9223372036854775807, i64 %v80
  %v83 = fcmp uno float %v77, 0x0000000000000000
  %v84 = select i1 %v83, i64 0, i64 %v82
  %v85 = icmp slt i64 0, %v84
  %v86 = icmp slt i64 20, %v84
  %v87 = select i1 %v86, i64 20, i64 %v84
  %v88 = select i1 %v85, i64 %v87, i64 0
  %v91 = icmp slt i64 0, %v88
  br i1 %v91, label %loop89, label %after90
loop89:
  %i92 = phi i64 [0, %loop44], [%v133, %loop89]
  %v93 = phi i64 [0, %loop44], [%v132, %loop89]
  %v94 = sitofp i64 %i92 to float
  %v95 = fadd float %v76, %v94
  %v96 = fadd float %v95, 0x3FE0000000000000
  %v97 = fmul float %v96, %v51
  %v98 = fdiv float %v97, %v56
  %v99 = fadd float %v53, %v98
  %v100 = fcmp olt float 0x0000000000000000, %v99
  %v101 = fcmp olt float 0x4014000000000000, %v99
  %v102 = select i1 %v101, float 0x4014000000000000, float %v99
  %v103 = select i1 %v100, float %v102, float 0x0000000000000000
  %v104 = fptosi float %v103 to i64
  %v105 = fcmp ole float %v103, 0xC3E0000000000000
  %v106 = select i1 %v105, i64 -9223372036854775808, i64 %v104
  %v107 = fcmp oge float %v103, 0x43E0000000000000
  %v108 = select i1 %v107, i64 9223372036854775807, i64 %v106
  %v109 = fcmp uno float %v103, 0x0000000000000000
  %v110 = select i1 %v109, i64 0, i64 %v108
  %v111 = icmp slt i64 5, %v110
  %v112 = select i1 %v111, i64 5, i64 %v110
  %v113 = mul nsw i64 %i46, 20
  %v114 = getelementptr i64, ptr %private0, i64 %v113
  %v115 = getelementptr i64, ptr %v114, i64 %v93
  store i64 %v112, ptr %v115, align 8
  %v116 = call float @llvm.floor.f32(float %v103)
  %v117 = fsub float %v103, %v116
  %v118 = fsub float 0x3FF0000000000000, %v117
  %v119 = getelementptr float, ptr %private320, i64 %v113
  %v120 = getelementptr float, ptr %v119, i64 %v93
  store float %v118, ptr %v120, align 4
  %v121 = add i64 %v110, 1
  %v122 = icmp slt i64 5, %v121
  %v123 = select i1 %v122, i64 5, i64 %v121
  %v124 = getelementptr i64, ptr %private512, i64 %v113
  %v125 = getelementptr i64, ptr %v124, i64 %v93
  store i64 %v123, ptr %v125, align 8
  %v126 = getelementptr float, ptr %private832, i64 %v113
  %v127 = getelementptr float, ptr %v126, i64 %v93
  store float %v117, ptr %v127, align 4
  %v128 = fcmp ole float 0xBFF0000000000000, %v99
  %v129 = fcmp ole float %v99, 0x4018000000000000
  %v130 = and i1 %v128, %v129
  %v131 = zext i1 %v130 to i64
  %v132 = add i64 %v93, %v131
  %v133 = add nsw i64 %i92, 1
  %v134 = icmp slt i64 %v133, %v88
  br i1 %v134, label %loop89, label %after90
after90:
  %v135 = phi i64 [0, %loop44], [%v132, %loop89]
  %v136 = getelementptr i64, ptr %private1024, i64 %i46
  store i64 %v135, ptr %v136, align 8
  %v137 = getelementptr float, ptr %private1088, i64 %i46
  store float %v56, ptr %v137, align 4
  %v138 = add nsw i64 %i46, 1
  %v139 = icmp slt i64 %v138, 2
  br i1 %v139, label %loop44, label %after45
after45:
  %v140 = load float, ptr %v39, align 4, !invariant.load !{}
  %v141 = getelementptr float, ptr %v39, i64 2
  %v142 = load float, ptr %v141, align 4, !invariant.load !{}
  br label %loop143
loop143:
  %i145 = phi i64 [0, %after45], [%v237, %after189]
  %v146 = fsub float %v140, 0x3FE0000000000000
  %v147 = sitofp i64 %i145 to float
  %v148 = fsub float %v142, 0x3FE0000000000000
  %v149 = fsub float %v148, %v146
  %v150 = fdiv float %v149, 0x4000000000000000
  %v151 = fmul float %v147, %v150
  %v152 = fadd float %v146, %v151
  %v153 = fsub float 0x4018000000000000, %v152
  %v154 = fdiv float %v153, %v150
  %v155 = call float @llvm.ceil.f32(float %v150)
  %v156 = fmul float %v154, %v155
  %v157 = call float @llvm.floor.f32(float %v156)
  %v158 = fadd float %v157, 0x4000000000000000
  %v159 = fcmp olt float 0x0000000000000000, %v158
  %v160 = fcmp une float %v158, %v158
  %v161 = fcmp olt float %v158, %v155
  %v162 = select i1 %v161, float %v158, float %v155
  %v163 = select i1 %v160, float %v158, float %v162
  %v164 = select i1 %v159, float %v163, float 0x0000000000000000
  %v165 = fsub float 0xBFF0000000000000, %v152
  %v166 = fdiv float %v165, %v150
  %v167 = fmul float %v166, %v155
  %v168 = call float @llvm.floor.f32(float %v167)
  %v169 = fadd float %v168, 0xC000000000000000
  %v170 = fcmp olt float 0x0000000000000000, %v169
  %v171 = fcmp une float %v169, %v169
  %v172 = fcmp olt float %v169, %v155
  %v173 = select i1 %v172, float %v169, float %v155
  %v174 = select i1 %v171, float %v169, float %v173
  %v175 = select i1 %v170, float %v174, float 0x0000000000000000
  %v176 = fsub float %v164, %v175
  %v177 = fptosi float %v176 to i64
  %v178 = fcmp ole float %v176, 0xC3E0000000000000
  %v179 = select i1 %v178, i64 -9223372036854775808, i64 %v177
  %v180 = fcmp oge float %v176, 0x43E0000000000000
  %v181 = select i1 %v180, i64 9223372036854775807, i64 %v179
  %v182 = fcmp uno float %v176, 0x0000000000000000
  %v183 = select i1 %v182, i64 0, i64 %v181
  %v184 = icmp slt i64 0, %v183
  %v185 = icmp slt i64 20, %v183
  %v186 = select i1 %v185, i64 20, i64 %v183
  %v187 = select i1 %v184, i64 %v186, i64 0
  %v190 = icmp slt i64 0, %v187
  br i1 %v190, label %loop188, label %after189
loop188:
  %i191 = phi i64 [0, %loop143], [%v232, %loop188]
  %v192 = phi i64 [0, %loop143], [%v231, %loop188]
  %v193 = sitofp i64 %i191 to float
  %v194 = fadd float %v175, %v193
  %v195 = fadd float %v194, 0x3FE0000000000000
  %v196 = fmul float %v195, %v150
  %v197 = fdiv float %v196, %v155
  %v198 = fadd float %v152, %v197
  %v199 = fcmp olt float 0x0000000000000000, %v198
  %v200 = fcmp olt float 0x4014000000000000, %v198
  %v201 = select i1 %v200, float 0x4014000000000000, float %v198
  %v202 = select i1 %v199, float %v201, float 0x0000000000000000
  %v203 = fptosi float %v202 to i64
  %v204 = fcmp ole float %v202, 0xC3E0000000000000
  %v205 = select i1 %v204, i64 -9223372036854775808, i64 %v203
  %v206 = fcmp oge float %v202, 0x43E0000000000000
  %v207 = select i1 %v206, i64 9223372036854775807, i64 %v205
  %v208 = fcmp uno float %v202, 0x0000000000000000
  %v209 = select i1 %v208, i64 0, i64 %v207
  %v210 = icmp slt i64 5, %v209
  %v211 = select i1 %v210, i64 5, i64 %v209
  %v212 = mul nsw i64 %i145, 20
  %v213 = getelementptr i64, ptr %private1152, i64 %v212
  %v214 = getelementptr i64, ptr %v213, i64 %v192
  store i64 %v211, ptr %v214, align 8
  %v215 = call float @llvm.floor.f32(float %v202)
  %v216 = fsub float %v202, %v215
  %v217 = fsub float 0x3FF0000000000000, %v216
  %v218 = getelementptr float, ptr %private1472, i64 %v212
  %v219 = getelementptr float, ptr %v218, i64 %v192
  store float %v217, ptr %v219, align 4
  %v220 = add i64 %v209, 1
  %v221 = icmp slt i64 5, %v220
  %v222 = select i1 %v221, i64 5, i64 %v220
  %v223 = getelementptr i64, ptr %private1664, i64 %v212
  %v224 = getelementptr i64, ptr %v223, i64 %v192
  store i64 %v222, ptr %v224, align 8
  %v225 = getelementptr float, ptr %private1984, i64 %v212
  %v226 = getelementptr float, ptr %v225, i64 %v192
  store float %v216, ptr %v226, align 4
  %v227 = fcmp ole float 0xBFF0000000000000, %v198
  %v228 = fcmp ole float %v198, 0x4018000000000000
  %v229 = and i1 %v227, %v228
  %v230 = zext i1 %v229 to i64
  %v231 = add i64 %v192, %v230
  %v232 = add nsw i64 %i191, 1
  %v233 = icmp slt i64 %v232, %v187
  br i1 %v233, label %loop188, label %after189
after189:
  %v234 = phi i64 [0, %loop143], [%v231, %loop188]
  %v235 = getelementptr i64, ptr %private2176, i64 %i145
  store i64 %v234, ptr %v235, align 8
  %v236 = getelementptr float, ptr %private2240, i64 %i145
  store float %v155, ptr %v236, align 4
  %v237 = add nsw i64 %i145, 1
  %v238 = icmp slt i64 %v237, 2
  br i1 %v238, label %loop143, label %after144
after144:
  %v241 = icmp slt i64 %v34, %v37
  br i1 %v241, label %loop239, label %after240
loop239:
  %i242 = phi i64 [%v34, %after144], [%v347, %after244]
  br label %loop243
loop243:
  %i245 = phi i64 [0, %loop239], [%v345, %after249]
  %v246 = getelementptr i64, ptr %private1024, i64 %i242
  %v247 = load i64, ptr %v246, align 8
  %v250 = icmp slt i64 0, %v247
  br i1 %v250, label %loop248, label %after249
loop248:
  %i251 = phi i64 [0, %loop243], [%v319, %after269]
  %v252 = phi <8 x float> [splat (float 0x0000000000000000), %loop243], [%v318, %after269]
  %v253 = mul nsw i64 %i242, 20
  %v254 = getelementptr i64, ptr %private0, i64 %v253
  %v255 = getelementptr i64, ptr %v254, i64 %i251
  %v256 = load i64, ptr %v255, align 8
  %v257 = getelementptr float, ptr %private320, i64 %v253
  %v258 = getelementptr float, ptr %v257, i64 %i251
  %v259 = load float, ptr %v258, align 4
  %v260 = getelementptr i64, ptr %private512, i64 %v253
  %v261 = getelementptr i64, ptr %v260, i64 %i251
  %v262 = load i64, ptr %v261, align 8
  %v263 = getelementptr float, ptr %private832, i64 %v253
  %v264 = getelementptr float, ptr %v263, i64 %i251
  %v265 = load float, ptr %v264, align 4
  %v266 = getelementptr i64, ptr %private2176, i64 %i245
  %v267 = load i64, ptr %v266, align 8
  %v270 = icmp slt i64 0, %v267
  br i1 %v270, label %loop268, label %after269
loop268:
  %i271 = phi i64 [0, %loop248], [%v316, %loop268]
  %v272 = phi <8 x float> [%v252, %loop248], [%v315, %loop268]
  %v273 = mul nsw i64 %i245, 20
  %v274 = getelementptr i64, ptr %private1152, i64 %v273
  %v275 = getelementptr i64, ptr %v274, i64 %i271
  %v276 = load i64, ptr %v275, align 8
  %v277 = getelementptr float, ptr %private1472, i64 %v273
  %v278 = getelementptr float, ptr %v277, i64 %i271
  %v279 = load float, ptr %v278, align 4
  %v280 = getelementptr i64, ptr %private1664, i64 %v273
  %v281 = getelementptr i64, ptr %v280, i64 %i271
  %v282 = load i64, ptr %v281, align 8
  %v283 = getelementptr float, ptr %private1984, i64 %v273
  %v284 = getelementptr float, ptr %v283, i64 %i271
  %v285 = load float, ptr %v284, align 4
  %v286 = fmul float %v259, %v279
  %v287 = mul nsw i64 %v256, 48
  %v288 = mul nsw i64 %v276, 8
  %v289 = getelementptr float, ptr %argument0, i64 %v287
  %v290 = getelementptr float, ptr %v289, i64 %v288
  %v291 = load <8 x float>, ptr %v290, align 4, !invariant.load !{}
  %v292 = insertelement <8 x float> poison, float %v286, i32 0
  %v293 = shufflevector <8 x float> %v292, <8 x float> poison, <8 x i32> zeroinitializer
  %v294 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v293, <8 x float> %v291, <8 x float> %v272)
  %v295 = fmul float %v259, %v285
  %v296 = mul nsw i64 %v282, 8
  %v297 = getelementptr float, ptr %v289, i64 %v296
  %v298 = load <8 x float>, ptr %v297, align 4, !invariant.load !{}
  %v299 = insertelement <8 x float> poison, float %v295, i32 0
  %v300 = shufflevector <8 x float> %v299, <8 x float> poison, <8 x i32> zeroinitializer
  %v301 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v300, <8 x float> %v298, <8 x float> %v294)
  %v302 = fmul float %v265, %v279
  %v303 = mul nsw i64 %v262, 48
  %v304 = getelementptr float, ptr %argument0, i64 %v303
  %v305 = getelementptr float, ptr %v304, i64 %v288
  %v306 = load <8 x float>, ptr %v305, align 4, !invariant.load !{}
  %v307 = insertelement <8 x float> poison, float %v302, i32 0
  %v308 = shufflevector <8 x float> %v307, <8 x float> poison, <8 x i32> zeroinitializer
  %v309 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v308, <8 x float> %v306, <8 x float> %v301)
  %v310 = fmul float %v265, %v285
  %v311 = getelementptr float, ptr %v304, i64 %v296
  %v312 = load <8 x float>, ptr %v311, align 4, !invariant.load !{}
  %v313 = insertelement <8 x float> poison, float %v310, i32 0
  %v314 = shufflevector <8 x float> %v313, <8 x float> poison, <8 x i32> zeroinitializer
  %v315 = call <8 x float> @llvm.fmuladd.v8f32(<8 x float> %v314, <8 x float> %v312, <8 x float> %v309)
  %v316 = add nsw i64 %i271, 1
  %v317 = icmp slt i64 %v316, %v267
  br i1 %v317, label %loop268, label %after269
after269:
  %v318 = phi <8 x float> [%v252, %loop248], [%v315, %loop268]
  %v319 = add nsw i64 %i251, 1
  %v320 = icmp slt i64 %v319, %v247
  br i1 %v320, label %loop248, label %after249
after249:
  %v321 = phi <8 x float> [splat (float 0x0000000000000000), %loop243], [%v318, %after269]
  %v322 = load i64, ptr %v246, align 8
  %v323 = sitofp i64 %v322 to float
  %v324 = getelementptr i64, ptr %private2176, i64 %i245
  %v325 = load i64, ptr %v324, align 8
  %v326 = sitofp i64 %v325 to float
  %v327 = fmul float %v323, %v326
  %v328 = fcmp olt float 0x0000000000000000, %v327
  %v329 = getelementptr float, ptr %private1088, i64 %i242
  %v330 = load float, ptr %v329, align 4
  %v331 = getelementptr float, ptr %private2240, i64 %i245
  %v332 = load float, ptr %v331, align 4
  %v333 = fmul float %v330, %v332
  %v334 = fdiv float 0x3FF0000000000000, %v333
  %v335 = select i1 %v328, float %v334, float 0x0000000000000000
  %v336 = insertelement <8 x float> poison, float %v335, i32 0
  %v337 = shufflevector <8 x float> %v336, <8 x float> poison, <8 x i32> zeroinitializer
  %v338 = fmul <8 x float> %v321, %v337
  %v339 = mul nsw i64 %i29, 32
  %v340 = mul nsw i64 %i242, 16
  %v341 = mul nsw i64 %i245, 8
  %v342 = getelementptr float, ptr %argument3, i64 %v339
  %v343 = getelementptr float, ptr %v342, i64 %v340
  %v344 = getelementptr float, ptr %v343, i64 %v341
  store <8 x float> %v338, ptr %v344, align 4
  %v345 = add nsw i64 %i245, 1
  %v346 = icmp slt i64 %v345, 2
  br i1 %v346, label %loop243, label %after244
after244:
  %v347 = add nsw i64 %i242, 1
  %v348 = icmp slt i64 %v347, %v37
  br i1 %v348, label %loop239, label %after240
after240:
  %v349 = add nsw i64 %i29, 1
  %v350 = icmp slt i64 %v349, %v25
  br i1 %v350, label %loop26, label %after27
after27:
  %v351 = load i32, ptr %status
  ret i32 %v351
}

declare i64 @llvm.smin.i64(i64, i64)
declare float @llvm.ceil.f32(float)
declare float @llvm.floor.f32(float)
declare <8 x float> @llvm.fmuladd.v8f32(<8 x float>, <8 x float>, <8 x float>)
