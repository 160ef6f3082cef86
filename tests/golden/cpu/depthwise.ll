; conv+dequantize+quantize 1x2x3x16 * 2x2x1x16 on cpu:avx2/generic/2t: depthwise(dot=pmaddwd, lanes=8, rows=1)
define i32 @task_a04daab3e0abcfce_0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" {
entry:
  %argument0.at = getelementptr ptr, ptr %buffers, i64 0
  %argument0 = load ptr, ptr %argument0.at
  %argument5.at = getelementptr ptr, ptr %buffers, i64 5
  %argument5 = load ptr, ptr %argument5.at
  %argument2.at = getelementptr ptr, ptr %buffers, i64 2
  %argument2 = load ptr, ptr %argument2.at
  %argument3.at = getelementptr ptr, ptr %buffers, i64 3
  %argument3 = load ptr, ptr %argument3.at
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
  %i22 = phi i64 [%v11, %entry], [%v91, %after31]
  %v23 = load <16 x i8>, ptr %argument0, align 1, !invariant.load !{}
  %v24 = getelementptr i8, ptr %argument0, i64 48
  %v25 = load <16 x i8>, ptr %v24, align 1, !invariant.load !{}
  %v26 = shufflevector <16 x i8> %v23, <16 x i8> %v25, <16 x i32> <i32 0, i32 16, i32 1, i32 17, i32 2, i32 18, i32 3, i32 19, i32 4, i32 20, i32 5, i32 21, i32 6, i32 22, i32 7, i32 23>
  %v27 = shufflevector <16 x i8> %v23, <16 x i8> %v25, <16 x i32> <i32 8, i32 24, i32 9, i32 25, i32 10, i32 26, i32 11, i32 27, i32 12, i32 28, i32 13, i32 29, i32 14, i32 30, i32 15, i32 31>
  %v28 = zext <16 x i8> %v26 to <16 x i16>
  %v29 = zext <16 x i8> %v27 to <16 x i16>
  br label %loop30
loop30:
  %i32 = phi i64 [0, %loop19], [%v89, %loop30]
  %v33 = phi <16 x i16> [%v28, %loop19], [%v43, %loop30]
  %v34 = phi <16 x i16> [%v29, %loop19], [%v44, %loop30]
  %v35 = mul nsw i64 %i32, 16
  %v36 = getelementptr i8, ptr %argument0, i64 %v35
  %v37 = getelementptr i8, ptr %v36, i64 16
  %v38 = load <16 x i8>, ptr %v37, align 1, !invariant.load !{}
  %v39 = getelementptr i8, ptr %v36, i64 64
  %v40 = load <16 x i8>, ptr %v39, align 1, !invariant.load !{}
  %v41 = shufflevector <16 x i8> %v38, <16 x i8> %v40, <16 x i32> <i32 0, i32 16, i32 1, i32 17, i32 2, i32 18, i32 3, i32 19, i32 4, i32 20, i32 5, i32 21, i32 6, i32 22, i32 7, i32 23>
  %v42 = shufflevector <16 x i8> %v38, <16 x i8> %v40, <16 x i32> <i32 8, i32 24, i32 9, i32 25, i32 10, i32 26, i32 11, i32 27, i32 12, i32 28, i32 13, i32 29, i32 14, i32 30, i32 15, i32 31>
  %v43 = zext <16 x i8> %v41 to <16 x i16>
  %v44 = zext <16 x i8> %v42 to <16 x i16>
  %v45 = load <16 x i16>, ptr %argument5, align 2
  %v46 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v33, <16 x i16> %v45)
  %v47 = add <8 x i32> splat (i32 0), %v46
  %v48 = getelementptr i16, ptr %argument5, i64 16
  %v49 = load <16 x i16>, ptr %v48, align 2
  %v50 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v34, <16 x i16> %v49)
  %v51 = add <8 x i32> splat (i32 0), %v50
  %v52 = getelementptr i16, ptr %argument5, i64 32
  %v53 = load <16 x i16>, ptr %v52, align 2
  %v54 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v43, <16 x i16> %v53)
  %v55 = add <8 x i32> %v47, %v54
  %v56 = getelementptr i16, ptr %argument5, i64 48
  %v57 = load <16 x i16>, ptr %v56, align 2
  %v58 = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %v44, <16 x i16> %v57)
  %v59 = add <8 x i32> %v51, %v58
  %v60 = sitofp <8 x i32> %v55 to <8 x float>
  %v61 = sitofp <8 x i32> %v59 to <8 x float>
  %v62 = load float, ptr %argument2, align 4, !invariant.load !{}
  %v63 = insertelement <8 x float> poison, float %v62, i32 0
  %v64 = shufflevector <8 x float> %v63, <8 x float> poison, <8 x i32> zeroinitializer
  %v65 = fmul <8 x float> %v60, %v64
  %v66 = fmul <8 x float> %v61, %v64
  %v67 = fcmp olt <8 x float> splat (float 0xC100000000000000), %v65
  %v68 = fcmp olt <8 x float> splat (float 0xC100000000000000), %v66
  %v69 = select <8 x i1> %v67, <8 x float> %v65, <8 x float> splat (float 0xC100000000000000)
  %v70 = select <8 x i1> %v68, <8 x float> %v66, <8 x float> splat (float 0xC100000000000000)
  %v71 = fadd <8 x float> %v69, splat (float 0x4168000000000000)
  %v72 = fadd <8 x float> %v70, splat (float 0x4168000000000000)
  %v73 = bitcast <8 x float> %v71 to <8 x i32>
  %v74 = bitcast <8 x float> %v72 to <8 x i32>
  %v75 = load i8, ptr %argument3, align 1, !invariant.load !{}
  %v76 = uitofp i8 %v75 to float
  %v77 = fsub float 0x4168000000000000, %v76
  %v78 = bitcast float %v77 to i32
  %v79 = insertelement <8 x i32> poison, i32 %v78, i32 0
  %v80 = shufflevector <8 x i32> %v79, <8 x i32> poison, <8 x i32> zeroinitializer
  %v81 = sub <8 x i32> %v73, %v80
  %v82 = sub <8 x i32> %v74, %v80
  %v83 = call <16 x i16> @llvm.x86.avx2.packssdw(<8 x i32> %v81, <8 x i32> %v82)
  %v84 = call <32 x i8> @llvm.x86.avx2.packuswb(<16 x i16> %v83, <16 x i16> %v83)
  %v85 = shufflevector <32 x i8> %v84, <32 x i8> poison, <32 x i32> <i32 0, i32 1, i32 2, i32 3, i32 16, i32 17, i32 18, i32 19, i32 4, i32 5, i32 6, i32 7, i32 20, i32 21, i32 22, i32 23, i32 8, i32 9, i32 10, i32 11, i32 24, i32 25, i32 26, i32 27, i32 12, i32 13, i32 14, i32 15, i32 28, i32 29, i32 30, i32 31>
  %v86 = shufflevector <32 x i8> %v85, <32 x i8> poison, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %v87 = shufflevector <16 x i8> %v86, <16 x i8> %v86, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %v88 = getelementptr i8, ptr %argument4, i64 %v35
  store <16 x i8> %v87, ptr %v88, align 1
  %v89 = add nsw i64 %i32, 1
  %v90 = icmp slt i64 %v89, 2
  br i1 %v90, label %loop30, label %after31
after31:
  %v91 = add nsw i64 %i22, 1
  %v92 = icmp slt i64 %v91, %v18
  br i1 %v92, label %loop19, label %after20
after20:
  %v93 = load i32, ptr %status
  ret i32 %v93
}

define i32 @task_a04daab3e0abcfce_pack0(ptr %buffers, ptr %scratch, i64 %thread, i64 %threads) nounwind "min-legal-vector-width"="512" "prefer-vector-width"="512" noinline optnone {
entry:
  %argument1.at = getelementptr ptr, ptr %buffers, i64 1
  %argument1 = load ptr, ptr %argument1.at
  %argument5.at = getelementptr ptr, ptr %buffers, i64 5
  %argument5 = load ptr, ptr %argument5.at
  %status = alloca i32
  store i32 0, ptr %status
  %v1 = sub i64 %threads, 1
  %v2 = mul i64 %thread, 16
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
  %v13 = mul i64 %v12, 16
  %v14 = add i64 %v1, %v13
  %v15 = sdiv i64 %v14, %v7
  %v16 = sub i64 0, %v14
  %v17 = select i1 %v5, i64 %v16, i64 %v15
  %v18 = select i1 %v4, i64 0, i64 %v17
  %v21 = icmp slt i64 %v11, %v18
  br i1 %v21, label %loop19, label %after20
loop19:
  %i22 = phi i64 [%v11, %entry], [%v41, %after24]
  br label %loop23
loop23:
  %i25 = phi i64 [0, %loop19], [%v39, %loop23]
  %v26 = mul nsw i64 %i25, 16
  %v27 = getelementptr i8, ptr %argument1, i64 %i22
  %v28 = getelementptr i8, ptr %v27, i64 %v26
  %v29 = load i8, ptr %v28, align 1, !invariant.load !{}
  %v30 = sext i8 %v29 to i16
  %v31 = mul nsw i64 %i22, 2
  %v32 = mul nsw i64 %i25, 32
  %v33 = getelementptr i16, ptr %argument5, i64 %v31
  %v34 = getelementptr i16, ptr %v33, i64 %v32
  store i16 %v30, ptr %v34, align 2
  %v35 = getelementptr i8, ptr %v28, i64 32
  %v36 = load i8, ptr %v35, align 1, !invariant.load !{}
  %v37 = sext i8 %v36 to i16
  %v38 = getelementptr i16, ptr %v34, i64 1
  store i16 %v37, ptr %v38, align 2
  %v39 = add nsw i64 %i25, 1
  %v40 = icmp slt i64 %v39, 2
  br i1 %v40, label %loop23, label %after24
after24:
  %v41 = add nsw i64 %i22, 1
  %v42 = icmp slt i64 %v41, %v18
  br i1 %v42, label %loop19, label %after20
after20:
  %v43 = load i32, ptr %status
  ret i32 %v43
}

declare <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16>, <16 x i16>)
declare <16 x i16> @llvm.x86.avx2.packssdw(<8 x i32>, <8 x i32>)
declare <32 x i8> @llvm.x86.avx2.packuswb(<16 x i16>, <16 x i16>)
