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
  %i22 = phi i64 [%v11, %entry], [%v106, %after64]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15}"()
  %v23 = load <8 x i32>, ptr %argument4, align 4, !invariant.load !{}
  %v24 = getelementptr i32, ptr %argument4, i64 8
  %v25 = load i32, ptr %v24, align 4, !invariant.load !{}
  %v26 = sext i32 %v25 to i64
  %v29 = icmp slt i64 0, %v26
  br i1 %v29, label %loop27, label %after28
loop27:
  %i30 = phi i64 [0, %loop19], [%v59, %loop27]
  %v31 = phi <8 x i32> [%v23, %loop19], [%v49, %loop27]
  %v32 = phi <8 x i32> [%v23, %loop19], [%v58, %loop27]
  %v33 = getelementptr i16, ptr %argument4, i64 %i30
  %v34 = getelementptr i16, ptr %v33, i64 18
  %v35 = load i16, ptr %v34, align 2, !invariant.load !{}
  %v36 = zext i16 %v35 to i64
  %v37 = mul nsw i64 %v36, 32
  %v38 = getelementptr i8, ptr %argument3, i64 %v37
  %v39 = load <32 x i8>, ptr %v38, align 1
  %v40 = mul nsw i64 %v36, 4
  %v41 = getelementptr i8, ptr %argument0, i64 %v40
  %v42 = load <4 x i8>, ptr %v41, align 1
  %v43 = bitcast <4 x i8> %v42 to i32
  %v44 = insertelement <8 x i32> poison, i32 %v43, i32 0
  %v45 = shufflevector <8 x i32> %v44, <8 x i32> poison, <8 x i32> zeroinitializer
  %v46 = bitcast <8 x i32> %v45 to <32 x i8>
  %v47 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v46, <32 x i8> %v39)
  %v48 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v47, <16 x i16> splat (i16 1))
  %v49 = add <8 x i32> %v31, %v48
  call void asm sideeffect "", "v"(<8 x i32> %v49)
  %v50 = getelementptr i8, ptr %v41, i64 8
  %v51 = load <4 x i8>, ptr %v50, align 1
  %v52 = bitcast <4 x i8> %v51 to i32
  %v53 = insertelement <8 x i32> poison, i32 %v52, i32 0
  %v54 = shufflevector <8 x i32> %v53, <8 x i32> poison, <8 x i32> zeroinitializer
  %v55 = bitcast <8 x i32> %v54 to <32 x i8>
  %v56 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v55, <32 x i8> %v39)
  %v57 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v56, <16 x i16> splat (i16 1))
  %v58 = add <8 x i32> %v32, %v57
  call void asm sideeffect "", "v"(<8 x i32> %v58)
  %v59 = add nsw i64 %i30, 1
  %v60 = icmp slt i64 %v59, %v26
  br i1 %v60, label %loop27, label %after28
after28:
  %v61 = phi <8 x i32> [%v23, %loop19], [%v49, %loop27]
  %v62 = phi <8 x i32> [%v23, %loop19], [%v58, %loop27]
  %v65 = icmp slt i64 %v26, 2
  br i1 %v65, label %loop63, label %after64
loop63:
  %i66 = phi i64 [%v26, %after28], [%v101, %loop63]
  %v67 = phi <8 x i32> [%v61, %after28], [%v90, %loop63]
  %v68 = phi <8 x i32> [%v62, %after28], [%v100, %loop63]
  %v69 = getelementptr i16, ptr %argument4, i64 %i66
  %v70 = getelementptr i16, ptr %v69, i64 18
  %v71 = load i16, ptr %v70, align 2, !invariant.load !{}
  %v72 = zext i16 %v71 to i64
  %v73 = mul nsw i64 %v72, 32
  %v74 = getelementptr i8, ptr %argument3, i64 %v73
  %v75 = load <32 x i8>, ptr %v74, align 1
  %v76 = call <32 x i8> @llvm.abs.v32i8(<32 x i8> %v75, i1 0)
  %v77 = icmp slt <32 x i8> %v75, splat (i8 0)
  %v78 = select <32 x i1> %v77, <32 x i8> splat (i8 -1), <32 x i8> splat (i8 0)
  %v79 = xor <32 x i8> %v78, splat (i8 -128)
  call void asm sideeffect "", "v,v"(<32 x i8> %v76, <32 x i8> %v79)
  %v80 = mul nsw i64 %v72, 4
  %v81 = getelementptr i8, ptr %argument0, i64 %v80
  %v82 = load <4 x i8>, ptr %v81, align 1
  %v83 = bitcast <4 x i8> %v82 to i32
  %v84 = insertelement <8 x i32> poison, i32 %v83, i32 0
  %v85 = shufflevector <8 x i32> %v84, <8 x i32> poison, <8 x i32> zeroinitializer
  %v86 = bitcast <8 x i32> %v85 to <32 x i8>
  %v87 = xor <32 x i8> %v86, %v79
  %v88 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v76, <32 x i8> %v87)
  %v89 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v88, <16 x i16> splat (i16 1))
  %v90 = add <8 x i32> %v67, %v89
  call void asm sideeffect "", "v"(<8 x i32> %v90)
  %v91 = getelementptr i8, ptr %v81, i64 8
  %v92 = load <4 x i8>, ptr %v91, align 1
  %v93 = bitcast <4 x i8> %v92 to i32
  %v94 = insertelement <8 x i32> poison, i32 %v93, i32 0
  %v95 = shufflevector <8 x i32> %v94, <8 x i32> poison, <8 x i32> zeroinitializer
  %v96 = bitcast <8 x i32> %v95 to <32 x i8>
  %v97 = xor <32 x i8> %v96, %v79
  %v98 = call <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8> %v76, <32 x i8> %v97)
  %v99 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v98, <16 x i16> splat (i16 1))
  %v100 = add <8 x i32> %v68, %v99
  call void asm sideeffect "", "v"(<8 x i32> %v100)
  %v101 = add nsw i64 %i66, 1
  %v102 = icmp slt i64 %v101, 2
  br i1 %v102, label %loop63, label %after64
after64:
  %v103 = phi <8 x i32> [%v61, %after28], [%v90, %loop63]
  %v104 = phi <8 x i32> [%v62, %after28], [%v100, %loop63]
  store <8 x i32> %v103, ptr %argument2, align 4
  %v105 = getelementptr i32, ptr %argument2, i64 8
  store <8 x i32> %v104, ptr %v105, align 4
  %v106 = add nsw i64 %i22, 1
  %v107 = icmp slt i64 %v106, %v18
  br i1 %v107, label %loop19, label %after20
after20:
  %v108 = load i32, ptr %status
  ret i32 %v108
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
  %i22 = phi i64 [%v11, %entry], [%v103, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v99, %after44]
  %v26 = phi <8 x i32> [splat (i32 0), %loop19], [%v96, %after44]
  %v27 = phi i64 [0, %loop19], [%v97, %after44]
  %v28 = phi i64 [0, %loop19], [%v98, %after44]
  %v29 = mul nsw i64 %i25, 32
  %v30 = getelementptr i8, ptr %argument1, i64 %v29
  %v31 = load <8 x i8>, ptr %v30, align 1, !invariant.load !{}
  %v32 = sext <8 x i8> %v31 to <8 x i32>
  %v33 = getelementptr i8, ptr %v30, i64 8
  %v34 = load <8 x i8>, ptr %v33, align 1, !invariant.load !{}
  %v35 = sext <8 x i8> %v34 to <8 x i32>
  %v36 = getelementptr i8, ptr %v30, i64 16
  %v37 = load <8 x i8>, ptr %v36, align 1, !invariant.load !{}
  %v38 = sext <8 x i8> %v37 to <8 x i32>
  %v39 = getelementptr i8, ptr %v30, i64 24
  %v40 = load <8 x i8>, ptr %v39, align 1, !invariant.load !{}
  %v41 = sext <8 x i8> %v40 to <8 x i32>
  %v45 = icmp slt <8 x i32> splat (i32 0), %v38
  %v46 = select <8 x i1> %v45, <8 x i32> splat (i32 0), <8 x i32> %v38
  %v47 = sub <8 x i32> splat (i32 0), %v46
  %v48 = icmp slt <8 x i32> splat (i32 0), %v41
  %v49 = select <8 x i1> %v48, <8 x i32> splat (i32 0), <8 x i32> %v41
  %v50 = sub <8 x i32> %v47, %v49
  %v51 = icmp slt <8 x i32> %v38, splat (i32 0)
  %v52 = select <8 x i1> %v51, <8 x i32> splat (i32 0), <8 x i32> %v38
  %v53 = icmp slt <8 x i32> %v41, splat (i32 0)
  %v54 = select <8 x i1> %v53, <8 x i32> splat (i32 0), <8 x i32> %v41
  %v55 = add <8 x i32> %v52, %v54
  %v56 = icmp slt <8 x i32> %v50, %v55
  %v57 = select <8 x i1> %v56, <8 x i32> %v55, <8 x i32> %v50
  %v58 = icmp slt <8 x i32> splat (i32 0), %v32
  %v59 = select <8 x i1> %v58, <8 x i32> splat (i32 0), <8 x i32> %v32
  %v60 = sub <8 x i32> splat (i32 0), %v59
  %v61 = icmp slt <8 x i32> splat (i32 0), %v35
  %v62 = select <8 x i1> %v61, <8 x i32> splat (i32 0), <8 x i32> %v35
  %v63 = sub <8 x i32> %v60, %v62
  %v64 = icmp slt <8 x i32> %v32, splat (i32 0)
  %v65 = select <8 x i1> %v64, <8 x i32> splat (i32 0), <8 x i32> %v32
  %v66 = icmp slt <8 x i32> %v35, splat (i32 0)
  %v67 = select <8 x i1> %v66, <8 x i32> splat (i32 0), <8 x i32> %v35
  %v68 = add <8 x i32> %v65, %v67
  %v69 = icmp slt <8 x i32> %v63, %v68
  %v70 = select <8 x i1> %v69, <8 x i32> %v68, <8 x i32> %v63
  %v71 = icmp slt <8 x i32> %v57, %v70
  %v72 = select <8 x i1> %v71, <8 x i32> %v70, <8 x i32> %v57
  %v73 = icmp slt <8 x i32> splat (i32 128), %v72
  %v74 = call i1 @llvm.vector.reduce.or.v8i1(<8 x i1> %v73)
  br i1 %v74, label %then42, label %else43
then42:
  %v75 = mul <8 x i32> %v32, splat (i32 127)
  %v76 = add <8 x i32> %v75, %v65
  %v77 = mul <8 x i32> %v35, splat (i32 127)
  %v78 = add <8 x i32> %v77, %v67
  %v79 = add <8 x i32> %v76, %v78
  %v80 = mul <8 x i32> %v38, splat (i32 127)
  %v81 = add <8 x i32> %v80, %v52
  %v82 = add <8 x i32> %v79, %v81
  %v83 = mul <8 x i32> %v41, splat (i32 127)
  %v84 = add <8 x i32> %v83, %v54
  %v85 = add <8 x i32> %v82, %v84
  %v86 = add <8 x i32> %v26, %v85
  %v87 = sub i64 1, %v27
  %v88 = trunc i64 %i25 to i16
  %v89 = getelementptr i16, ptr %argument4, i64 %v87
  %v90 = getelementptr i16, ptr %v89, i64 18
  store i16 %v88, ptr %v90, align 2
  %v91 = add i64 %v27, 1
  br label %after44
else43:
  %v92 = trunc i64 %i25 to i16
  %v93 = getelementptr i16, ptr %argument4, i64 %v28
  %v94 = getelementptr i16, ptr %v93, i64 18
  store i16 %v92, ptr %v94, align 2
  %v95 = add i64 %v28, 1
  br label %after44
after44:
  %v96 = phi <8 x i32> [%v86, %then42], [%v26, %else43]
  %v97 = phi i64 [%v91, %then42], [%v27, %else43]
  %v98 = phi i64 [%v28, %then42], [%v95, %else43]
  %v99 = add nsw i64 %i25, 1
  %v100 = icmp slt i64 %v99, 2
  br i1 %v100, label %loop23, label %after24
after24:
  store <8 x i32> %v96, ptr %argument4, align 4
  %v101 = trunc i64 %v98 to i32
  %v102 = getelementptr i32, ptr %argument4, i64 8
  store i32 %v101, ptr %v102, align 4
  %v103 = add nsw i64 %i22, 1
  %v104 = icmp slt i64 %v103, %v18
  br i1 %v104, label %loop19, label %after20
after20:
  %v105 = load i32, ptr %status
  ret i32 %v105
}

declare <16 x i16> @llvm.x86.avx2.pmadd.ub.sw(<32 x i8>, <32 x i8>)
declare <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16>, <16 x i16>)
declare <32 x i8> @llvm.abs.v32i8(<32 x i8>, i1)
declare i1 @llvm.vector.reduce.or.v8i1(<8 x i1>)
