; matmul 2x8 * 8x8 on cpu:avx2/generic/2t: integer_contraction(block=1, depth=2, dot=pmaddubsw, panels=1, prefetch=False, rows=2, stage=False, unroll=1, vectors=1)
define i32 @task_fea342bdaae1cd19_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument4.at = getelementptr ptr, ptr %buffers, i64 4
  %argument4 = load ptr, ptr %argument4.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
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
  %i22 = phi i64 [%v11, %entry], [%v105, %after65]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  %v23 = load <8 x i32>, ptr %argument4, align 4, !invariant.load !{}
  %v24 = getelementptr i32, ptr %argument4, i64 8
  %v25 = load i32, ptr %v24, align 4, !invariant.load !{}
  %v26 = sext i32 %v25 to i64
  %v27 = getelementptr i32, ptr %argument4, i64 9
  %v28 = load i32, ptr %v27, align 4, !invariant.load !{}
  %v29 = sext i32 %v28 to i64
  %v32 = icmp slt i64 0, %v29
  br i1 %v32, label %loop30, label %after31
loop30:
  %i33 = phi i64 [0, %loop19], [%v60, %loop30]
  %v34 = phi <8 x i32> [%v23, %loop19], [%v51, %loop30]
  %v35 = phi <8 x i32> [%v23, %loop19], [%v59, %loop30]
  %v36 = getelementptr i16, ptr %argument4, i64 %i33
  %v37 = getelementptr i16, ptr %v36, i64 20
  %v38 = load i16, ptr %v37, align 2, !invariant.load !{}
  %v39 = zext i16 %v38 to i64
  %v40 = mul nsw i64 %v39, 32
  %v41 = getelementptr i8, ptr %argument3, i64 %v40
  %v42 = load <32 x i8>, ptr %v41, align 1
  %v43 = mul nsw i64 %v39, 4
  %v44 = getelementptr i8, ptr %argument0, i64 %v43
  %v45 = load i32, ptr %v44, align 1
  %v46 = insertelement <8 x i32> poison, i32 %v45, i32 0
  %v47 = shufflevector <8 x i32> %v46, <8 x i32> poison, <8 x i32> zeroinitializer
  %v48 = bitcast <8 x i32> %v47 to <32 x i8>
  %v49 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v48, <32 x i8> %v42)
  %v50 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v49, <16 x i16> splat (i16 1))
  %v51 = add <8 x i32> %v34, %v50
  call void asm sideeffect "", "v"(<8 x i32> %v51)
  %v52 = getelementptr i8, ptr %v44, i64 8
  %v53 = load i32, ptr %v52, align 1
  %v54 = insertelement <8 x i32> poison, i32 %v53, i32 0
  %v55 = shufflevector <8 x i32> %v54, <8 x i32> poison, <8 x i32> zeroinitializer
  %v56 = bitcast <8 x i32> %v55 to <32 x i8>
  %v57 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v56, <32 x i8> %v42)
  %v58 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v57, <16 x i16> splat (i16 1))
  %v59 = add <8 x i32> %v35, %v58
  call void asm sideeffect "", "v"(<8 x i32> %v59)
  %v60 = add nsw i64 %i33, 1
  %v61 = icmp slt i64 %v60, %v29
  br i1 %v61, label %loop30, label %after31
after31:
  %v62 = phi <8 x i32> [%v23, %loop19], [%v51, %loop30]
  %v63 = phi <8 x i32> [%v23, %loop19], [%v59, %loop30]
  %v66 = icmp slt i64 %v29, 2
  br i1 %v66, label %loop64, label %after65
loop64:
  %i67 = phi i64 [%v29, %after31], [%v100, %loop64]
  %v68 = phi <8 x i32> [%v62, %after31], [%v90, %loop64]
  %v69 = phi <8 x i32> [%v63, %after31], [%v99, %loop64]
  %v70 = getelementptr i16, ptr %argument4, i64 %i67
  %v71 = getelementptr i16, ptr %v70, i64 20
  %v72 = load i16, ptr %v71, align 2, !invariant.load !{}
  %v73 = zext i16 %v72 to i64
  %v74 = mul nsw i64 %v73, 32
  %v75 = getelementptr i8, ptr %argument3, i64 %v74
  %v76 = load <32 x i8>, ptr %v75, align 1
  %v77 = call <32 x i8> @llvm.abs.v32i8(<32 x i8> %v76, i1 0)
  %v78 = icmp slt <32 x i8> %v76, splat (i8 0)
  %v79 = select <32 x i1> %v78, <32 x i8> splat (i8 -1), <32 x i8> splat (i8 0)
  %v80 = xor <32 x i8> %v79, splat (i8 -128)
  call void asm sideeffect "", "v,v"(<32 x i8> %v77, <32 x i8> %v80)
  %v81 = mul nsw i64 %v73, 4
  %v82 = getelementptr i8, ptr %argument0, i64 %v81
  %v83 = load i32, ptr %v82, align 1
  %v84 = insertelement <8 x i32> poison, i32 %v83, i32 0
  %v85 = shufflevector <8 x i32> %v84, <8 x i32> poison, <8 x i32> zeroinitializer
  %v86 = bitcast <8 x i32> %v85 to <32 x i8>
  %v87 = xor <32 x i8> %v86, %v80
  %v88 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v77, <32 x i8> %v87)
  %v89 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v88, <16 x i16> splat (i16 1))
  %v90 = add <8 x i32> %v68, %v89
  call void asm sideeffect "", "v"(<8 x i32> %v90)
  %v91 = getelementptr i8, ptr %v82, i64 8
  %v92 = load i32, ptr %v91, align 1
  %v93 = insertelement <8 x i32> poison, i32 %v92, i32 0
  %v94 = shufflevector <8 x i32> %v93, <8 x i32> poison, <8 x i32> zeroinitializer
  %v95 = bitcast <8 x i32> %v94 to <32 x i8>
  %v96 = xor <32 x i8> %v95, %v80
  %v97 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v77, <32 x i8> %v96)
  %v98 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v97, <16 x i16> splat (i16 1))
  %v99 = add <8 x i32> %v69, %v98
  call void asm sideeffect "", "v"(<8 x i32> %v99)
  %v100 = add nsw i64 %i67, 1
  %v101 = icmp slt i64 %v100, 2
  br i1 %v101, label %loop64, label %after65
after65:
  %v102 = phi <8 x i32> [%v62, %after31], [%v90, %loop64]
  %v103 = phi <8 x i32> [%v63, %after31], [%v99, %loop64]
  store <8 x i32> %v102, ptr %argument2, align 4
  %v104 = getelementptr i32, ptr %argument2, i64 8
  store <8 x i32> %v103, ptr %v104, align 4
  %v105 = add nsw i64 %i22, 1
  %v106 = icmp slt i64 %v105, %v18
  br i1 %v106, label %loop19, label %after20
after20:
  %v107 = load i32, ptr %status
  ret i32 %v107
}

define i32 @task_fea342bdaae1cd19_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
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
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v50, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v48, %loop23]
  %v26 = mul nsw i64 %i25, 32
  %v27 = getelementptr i8, ptr %argument1, i64 %v26
  %v28 = load <8 x i8>, ptr %v27, align 1, !invariant.load !{}
  %v29 = zext <8 x i8> %v28 to <8 x i32>
  %v30 = shl <8 x i32> %v29, splat (i32 0)
  %v31 = getelementptr i8, ptr %v27, i64 8
  %v32 = load <8 x i8>, ptr %v31, align 1, !invariant.load !{}
  %v33 = zext <8 x i8> %v32 to <8 x i32>
  %v34 = shl <8 x i32> %v33, splat (i32 8)
  %v35 = or <8 x i32> %v30, %v34
  %v36 = getelementptr i8, ptr %v27, i64 16
  %v37 = load <8 x i8>, ptr %v36, align 1, !invariant.load !{}
  %v38 = zext <8 x i8> %v37 to <8 x i32>
  %v39 = shl <8 x i32> %v38, splat (i32 16)
  %v40 = or <8 x i32> %v35, %v39
  %v41 = getelementptr i8, ptr %v27, i64 24
  %v42 = load <8 x i8>, ptr %v41, align 1, !invariant.load !{}
  %v43 = zext <8 x i8> %v42 to <8 x i32>
  %v44 = shl <8 x i32> %v43, splat (i32 24)
  %v45 = or <8 x i32> %v40, %v44
  %v46 = mul nsw i64 %i25, 8
  %v47 = getelementptr i32, ptr %argument3, i64 %v46
  store <8 x i32> %v45, ptr %v47, align 4
  %v48 = add nsw i64 %i25, 1
  %v49 = icmp slt i64 %v48, 2
  br i1 %v49, label %loop23, label %after24
after24:
  %v50 = add nsw i64 %i22, 1
  %v51 = icmp slt i64 %v50, %v18
  br i1 %v51, label %loop19, label %after20
after20:
  %v52 = load i32, ptr %status
  ret i32 %v52
}

define i32 @task_fea342bdaae1cd19_pack1(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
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
  %i22 = phi i64 [%v11, %entry], [%v167, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v161, %after77]
  %v26 = phi <8 x i32> [splat (i32 0), %loop19], [%v153, %after77]
  %v27 = phi i64 [0, %loop19], [%v154, %after77]
  %v28 = phi i64 [0, %loop19], [%v155, %after77]
  %v29 = phi <8 x i32> [splat (i32 129), %loop19], [%v156, %after77]
  %v30 = phi <8 x i32> [splat (i32 129), %loop19], [%v157, %after77]
  %v31 = phi <8 x i32> [splat (i32 129), %loop19], [%v158, %after77]
  %v32 = phi <8 x i32> [splat (i32 129), %loop19], [%v159, %after77]
  %v33 = phi i64 [0, %loop19], [%v160, %after77]
  %v34 = mul nsw i64 %i25, 32
  %v35 = getelementptr i8, ptr %argument1, i64 %v34
  %v36 = load <8 x i8>, ptr %v35, align 1, !invariant.load !{}
  %v37 = sext <8 x i8> %v36 to <8 x i32>
  %v38 = getelementptr i8, ptr %v35, i64 8
  %v39 = load <8 x i8>, ptr %v38, align 1, !invariant.load !{}
  %v40 = sext <8 x i8> %v39 to <8 x i32>
  %v41 = getelementptr i8, ptr %v35, i64 16
  %v42 = load <8 x i8>, ptr %v41, align 1, !invariant.load !{}
  %v43 = sext <8 x i8> %v42 to <8 x i32>
  %v44 = getelementptr i8, ptr %v35, i64 24
  %v45 = load <8 x i8>, ptr %v44, align 1, !invariant.load !{}
  %v46 = sext <8 x i8> %v45 to <8 x i32>
  %v47 = mul <8 x i32> %v37, splat (i32 1)
  %v48 = icmp slt <8 x i32> %v47, splat (i32 0)
  %v49 = select <8 x i1> %v48, <8 x i32> splat (i32 0), <8 x i32> %v47
  %v50 = mul <8 x i32> %v40, splat (i32 1)
  %v51 = icmp slt <8 x i32> %v50, splat (i32 0)
  %v52 = select <8 x i1> %v51, <8 x i32> splat (i32 0), <8 x i32> %v50
  %v53 = add <8 x i32> %v49, %v52
  %v54 = mul <8 x i32> %v37, splat (i32 -1)
  %v55 = icmp slt <8 x i32> %v54, splat (i32 0)
  %v56 = select <8 x i1> %v55, <8 x i32> splat (i32 0), <8 x i32> %v54
  %v57 = mul <8 x i32> %v40, splat (i32 -1)
  %v58 = icmp slt <8 x i32> %v57, splat (i32 0)
  %v59 = select <8 x i1> %v58, <8 x i32> splat (i32 0), <8 x i32> %v57
  %v60 = add <8 x i32> %v56, %v59
  %v61 = mul <8 x i32> %v43, splat (i32 1)
  %v62 = icmp slt <8 x i32> %v61, splat (i32 0)
  %v63 = select <8 x i1> %v62, <8 x i32> splat (i32 0), <8 x i32> %v61
  %v64 = mul <8 x i32> %v46, splat (i32 1)
  %v65 = icmp slt <8 x i32> %v64, splat (i32 0)
  %v66 = select <8 x i1> %v65, <8 x i32> splat (i32 0), <8 x i32> %v64
  %v67 = add <8 x i32> %v63, %v66
  %v68 = mul <8 x i32> %v43, splat (i32 -1)
  %v69 = icmp slt <8 x i32> %v68, splat (i32 0)
  %v70 = select <8 x i1> %v69, <8 x i32> splat (i32 0), <8 x i32> %v68
  %v71 = mul <8 x i32> %v46, splat (i32 -1)
  %v72 = icmp slt <8 x i32> %v71, splat (i32 0)
  %v73 = select <8 x i1> %v72, <8 x i32> splat (i32 0), <8 x i32> %v71
  %v74 = add <8 x i32> %v70, %v73
  %v78 = icmp slt <8 x i32> %v60, %v53
  %v79 = select <8 x i1> %v78, <8 x i32> %v53, <8 x i32> %v60
  %v80 = icmp slt <8 x i32> %v67, %v79
  %v81 = select <8 x i1> %v80, <8 x i32> %v79, <8 x i32> %v67
  %v82 = icmp slt <8 x i32> %v74, %v81
  %v83 = select <8 x i1> %v82, <8 x i32> %v81, <8 x i32> %v74
  %v84 = icmp slt <8 x i32> splat (i32 128), %v83
  %v85 = call i1 @llvm.vector.reduce.or.v8i1(<8 x i1> %v84)
  br i1 %v85, label %then75, label %else76
then75:
  %v86 = mul <8 x i32> %v37, splat (i32 127)
  %v87 = icmp slt <8 x i32> %v37, splat (i32 0)
  %v88 = select <8 x i1> %v87, <8 x i32> splat (i32 0), <8 x i32> %v37
  %v89 = add <8 x i32> %v86, %v88
  %v90 = mul <8 x i32> %v40, splat (i32 127)
  %v91 = icmp slt <8 x i32> %v40, splat (i32 0)
  %v92 = select <8 x i1> %v91, <8 x i32> splat (i32 0), <8 x i32> %v40
  %v93 = add <8 x i32> %v90, %v92
  %v94 = add <8 x i32> %v89, %v93
  %v95 = mul <8 x i32> %v43, splat (i32 127)
  %v96 = icmp slt <8 x i32> %v43, splat (i32 0)
  %v97 = select <8 x i1> %v96, <8 x i32> splat (i32 0), <8 x i32> %v43
  %v98 = add <8 x i32> %v95, %v97
  %v99 = add <8 x i32> %v94, %v98
  %v100 = mul <8 x i32> %v46, splat (i32 127)
  %v101 = icmp slt <8 x i32> %v46, splat (i32 0)
  %v102 = select <8 x i1> %v101, <8 x i32> splat (i32 0), <8 x i32> %v46
  %v103 = add <8 x i32> %v100, %v102
  %v104 = add <8 x i32> %v99, %v103
  %v105 = add <8 x i32> %v26, %v104
  %v106 = sub i64 1, %v27
  %v107 = trunc i64 %i25 to i16
  %v108 = getelementptr i16, ptr %argument4, i64 %v106
  %v109 = getelementptr i16, ptr %v108, i64 20
  store i16 %v107, ptr %v109, align 2
  %v110 = add i64 %v27, 1
  br label %after77
else76:
  %v111 = trunc i64 %i25 to i16
  %v112 = getelementptr i16, ptr %argument4, i64 %v28
  %v113 = getelementptr i16, ptr %v112, i64 20
  store i16 %v111, ptr %v113, align 2
  %v114 = add i64 %v28, 1
  %v118 = add <8 x i32> %v32, %v74
  %v119 = add <8 x i32> %v31, %v67
  %v120 = add <8 x i32> %v30, %v60
  %v121 = add <8 x i32> %v29, %v53
  %v122 = icmp slt <8 x i32> %v120, %v121
  %v123 = select <8 x i1> %v122, <8 x i32> %v121, <8 x i32> %v120
  %v124 = icmp slt <8 x i32> %v119, %v123
  %v125 = select <8 x i1> %v124, <8 x i32> %v123, <8 x i32> %v119
  %v126 = icmp slt <8 x i32> %v118, %v125
  %v127 = select <8 x i1> %v126, <8 x i32> %v125, <8 x i32> %v118
  %v128 = icmp slt <8 x i32> splat (i32 128), %v127
  %v129 = call i1 @llvm.vector.reduce.or.v8i1(<8 x i1> %v128)
  br i1 %v129, label %then115, label %else116
then115:
  br label %after117
else116:
  %v130 = add i64 %v33, 0
  %v131 = sub i64 %v114, 2
  %v132 = add i64 %v131, 0
  %v133 = getelementptr i16, ptr %argument4, i64 %v132
  %v134 = getelementptr i16, ptr %v133, i64 20
  %v135 = load i16, ptr %v134, align 2
  %v136 = getelementptr i16, ptr %argument4, i64 %v130
  %v137 = getelementptr i16, ptr %v136, i64 20
  %v138 = load i16, ptr %v137, align 2
  store i16 %v135, ptr %v137, align 2
  store i16 %v138, ptr %v134, align 2
  %v139 = add i64 %v33, 1
  %v140 = add i64 %v131, 1
  %v141 = getelementptr i16, ptr %argument4, i64 %v140
  %v142 = getelementptr i16, ptr %v141, i64 20
  %v143 = load i16, ptr %v142, align 2
  %v144 = getelementptr i16, ptr %argument4, i64 %v139
  %v145 = getelementptr i16, ptr %v144, i64 20
  %v146 = load i16, ptr %v145, align 2
  store i16 %v143, ptr %v145, align 2
  store i16 %v146, ptr %v142, align 2
  %v147 = add i64 %v33, 2
  br label %after117
after117:
  %v148 = phi <8 x i32> [%v53, %then115], [splat (i32 129), %else116]
  %v149 = phi <8 x i32> [%v60, %then115], [splat (i32 129), %else116]
  %v150 = phi <8 x i32> [%v67, %then115], [splat (i32 129), %else116]
  %v151 = phi <8 x i32> [%v74, %then115], [splat (i32 129), %else116]
  %v152 = phi i64 [%v33, %then115], [%v147, %else116]
  br label %after77
after77:
  %v153 = phi <8 x i32> [%v105, %then75], [%v26, %after117]
  %v154 = phi i64 [%v110, %then75], [%v27, %after117]
  %v155 = phi i64 [%v28, %then75], [%v114, %after117]
  %v156 = phi <8 x i32> [%v29, %then75], [%v148, %after117]
  %v157 = phi <8 x i32> [%v30, %then75], [%v149, %after117]
  %v158 = phi <8 x i32> [%v31, %then75], [%v150, %after117]
  %v159 = phi <8 x i32> [%v32, %then75], [%v151, %after117]
  %v160 = phi i64 [%v33, %then75], [%v152, %after117]
  %v161 = add nsw i64 %i25, 1
  %v162 = icmp slt i64 %v161, 2
  br i1 %v162, label %loop23, label %after24
after24:
  store <8 x i32> %v153, ptr %argument4, align 4
  %v163 = trunc i64 %v160 to i32
  %v164 = getelementptr i32, ptr %argument4, i64 8
  store i32 %v163, ptr %v164, align 4
  %v165 = trunc i64 %v155 to i32
  %v166 = getelementptr i32, ptr %argument4, i64 9
  store i32 %v165, ptr %v166, align 4
  %v167 = add nsw i64 %i22, 1
  %v168 = icmp slt i64 %v167, %v18
  br i1 %v168, label %loop19, label %after20
after20:
  %v169 = load i32, ptr %status
  ret i32 %v169
}

declare <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8>, <32 x i8>)
declare <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16>, <16 x i16>)
declare <32 x i8> @llvm.abs.v32i8(<32 x i8>, i1)
declare i1 @llvm.vector.reduce.or.v8i1(<8 x i1>)
