; matmul 2x4 * 4x16 on cpu:avx512/generic/2t: bfloat16_contraction(block=1, depth=2, dot=vdpbf16ps, panels=1, prefetch=False, rows=2, stage=False, unroll=2, vectors=1)
define i32 @task_70188ea060f2f6d4_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" "target-features"="+avx512bf16" {
entry:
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
  %i22 = phi i64 [%v11, %entry], [%v76, %loop19]
  call void asm sideeffect "", "~{xmm0},~{xmm1},~{xmm2},~{xmm3},~{xmm4},~{xmm5},~{xmm6},~{xmm7},~{xmm8},~{xmm9},~{xmm10},~{xmm11},~{xmm12},~{xmm13},~{xmm14},~{xmm15},~{xmm16},~{xmm17},~{xmm18},~{xmm19},~{xmm20},~{xmm21},~{xmm22},~{xmm23},~{xmm24},~{xmm25},~{xmm26},~{xmm27},~{xmm28},~{xmm29},~{xmm30},~{xmm31}"()
  %v23 = load <32 x i16>, ptr %argument3, align 2
  %v24 = load i32, ptr %argument0, align 2
  %v25 = insertelement <16 x i32> poison, i32 %v24, i32 0
  %v26 = shufflevector <16 x i32> %v25, <16 x i32> poison, <16 x i32> zeroinitializer
  %v27 = bitcast <16 x i32> %v26 to <32 x i16>
  %v28 = bitcast <32 x i16> %v27 to <32 x bfloat>
  %v29 = bitcast <32 x i16> %v23 to <32 x bfloat>
  %v30 = call <16 x float> @llvm.x86.avx512bf16.dpbf16ps.512(<16 x float> splat (float 0x0000000000000000), <32 x bfloat> %v28, <32 x bfloat> %v29)
  call void asm sideeffect "", "v"(<16 x float> %v30)
  %v31 = getelementptr i16, ptr %argument0, i64 4
  %v32 = load i32, ptr %v31, align 2
  %v33 = insertelement <16 x i32> poison, i32 %v32, i32 0
  %v34 = shufflevector <16 x i32> %v33, <16 x i32> poison, <16 x i32> zeroinitializer
  %v35 = bitcast <16 x i32> %v34 to <32 x i16>
  %v36 = bitcast <32 x i16> %v35 to <32 x bfloat>
  %v37 = call <16 x float> @llvm.x86.avx512bf16.dpbf16ps.512(<16 x float> splat (float 0x0000000000000000), <32 x bfloat> %v36, <32 x bfloat> %v29)
  call void asm sideeffect "", "v"(<16 x float> %v37)
  %v38 = getelementptr i16, ptr %argument3, i64 32
  %v39 = load <32 x i16>, ptr %v38, align 2
  %v40 = getelementptr i16, ptr %argument0, i64 2
  %v41 = load i32, ptr %v40, align 2
  %v42 = insertelement <16 x i32> poison, i32 %v41, i32 0
  %v43 = shufflevector <16 x i32> %v42, <16 x i32> poison, <16 x i32> zeroinitializer
  %v44 = bitcast <16 x i32> %v43 to <32 x i16>
  %v45 = bitcast <32 x i16> %v44 to <32 x bfloat>
  %v46 = bitcast <32 x i16> %v39 to <32 x bfloat>
  %v47 = call <16 x float> @llvm.x86.avx512bf16.dpbf16ps.512(<16 x float> %v30, <32 x bfloat> %v45, <32 x bfloat> %v46)
  call void asm sideeffect "", "v"(<16 x float> %v47)
  %v48 = getelementptr i16, ptr %argument0, i64 6
  %v49 = load i32, ptr %v48, align 2
  %v50 = insertelement <16 x i32> poison, i32 %v49, i32 0
  %v51 = shufflevector <16 x i32> %v50, <16 x i32> poison, <16 x i32> zeroinitializer
  %v52 = bitcast <16 x i32> %v51 to <32 x i16>
  %v53 = bitcast <32 x i16> %v52 to <32 x bfloat>
  %v54 = call <16 x float> @llvm.x86.avx512bf16.dpbf16ps.512(<16 x float> %v37, <32 x bfloat> %v53, <32 x bfloat> %v46)
  call void asm sideeffect "", "v"(<16 x float> %v54)
  %v55 = fcmp une <16 x float> %v47, %v47
  %v56 = bitcast <16 x float> %v47 to <16 x i32>
  %v57 = lshr <16 x i32> %v56, splat (i32 16)
  %v58 = or <16 x i32> %v57, splat (i32 64)
  %v59 = and <16 x i32> %v57, splat (i32 1)
  %v60 = add <16 x i32> %v56, %v59
  %v61 = add <16 x i32> %v60, splat (i32 32767)
  %v62 = lshr <16 x i32> %v61, splat (i32 16)
  %v63 = select <16 x i1> %v55, <16 x i32> %v58, <16 x i32> %v62
  %v64 = trunc <16 x i32> %v63 to <16 x i16>
  store <16 x i16> %v64, ptr %argument2, align 2
  %v65 = fcmp une <16 x float> %v54, %v54
  %v66 = bitcast <16 x float> %v54 to <16 x i32>
  %v67 = lshr <16 x i32> %v66, splat (i32 16)
  %v68 = or <16 x i32> %v67, splat (i32 64)
  %v69 = and <16 x i32> %v67, splat (i32 1)
  %v70 = add <16 x i32> %v66, %v69
  %v71 = add <16 x i32> %v70, splat (i32 32767)
  %v72 = lshr <16 x i32> %v71, splat (i32 16)
  %v73 = select <16 x i1> %v65, <16 x i32> %v68, <16 x i32> %v72
  %v74 = trunc <16 x i32> %v73 to <16 x i16>
  %v75 = getelementptr i16, ptr %argument2, i64 16
  store <16 x i16> %v74, ptr %v75, align 2
  %v76 = add nsw i64 %i22, 1
  %v77 = icmp slt i64 %v76, %v18
  br i1 %v77, label %loop19, label %after20
after20:
  %v78 = load i32, ptr %status
  ret i32 %v78
}

define i32 @task_70188ea060f2f6d4_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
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
  %i22 = phi i64 [%v11, %entry], [%v40, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v38, %loop23]
  %v26 = mul nsw i64 %i25, 32
  %v27 = getelementptr i16, ptr %argument1, i64 %v26
  %v28 = load <16 x i16>, ptr %v27, align 2, !invariant.load !{}
  %v29 = zext <16 x i16> %v28 to <16 x i32>
  %v30 = shl <16 x i32> %v29, splat (i32 0)
  %v31 = getelementptr i16, ptr %v27, i64 16
  %v32 = load <16 x i16>, ptr %v31, align 2, !invariant.load !{}
  %v33 = zext <16 x i16> %v32 to <16 x i32>
  %v34 = shl <16 x i32> %v33, splat (i32 16)
  %v35 = or <16 x i32> %v30, %v34
  %v36 = mul nsw i64 %i25, 16
  %v37 = getelementptr i32, ptr %argument3, i64 %v36
  store <16 x i32> %v35, ptr %v37, align 4
  %v38 = add nsw i64 %i25, 1
  %v39 = icmp slt i64 %v38, 2
  br i1 %v39, label %loop23, label %after24
after24:
  %v40 = add nsw i64 %i22, 1
  %v41 = icmp slt i64 %v40, %v18
  br i1 %v41, label %loop19, label %after20
after20:
  %v42 = load i32, ptr %status
  ret i32 %v42
}

declare <16 x float> @llvm.x86.avx512bf16.dpbf16ps.512(<16 x float>, <32 x bfloat>, <32 x bfloat>)
